// Package mqtt holds the MQTT nodes.
package mqtt
