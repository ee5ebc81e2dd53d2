// Package influx holds the InfluxDB nodes.
package influx
