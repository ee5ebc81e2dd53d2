// Package sparkplug holds the node that decodes Sparkplug B.
package sparkplug
