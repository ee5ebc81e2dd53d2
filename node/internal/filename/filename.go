// Package filename checks nodes that take their file's name from msg.filename.
package filename

import (
	"bytes"
	"slices"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
)

// These nodes set msg.filename only if their properties or their code say so.
var (
	sources = []string{"inject", "mqtt in", "mqtt listener", "modbus poll", "opcua subscribe", "influxdb archive", "tcp in", "udp in", "serial in"}
	steps   = []string{"function", "change", "template", "switch", "junction", "delay", "range", "rbe", "json", "csv", "xml", "yaml", "split", "sparkplug decode"}
)

// Check reports a source whose messages reach n with no filename.
func Check(n *flow.Node) {
	seen := map[*flow.Node]bool{}
	for _, kind := range sources {
		for _, source := range n.Peers(kind) {
			if reachesUnnamed(source, n, seen) {
				n.Warn("it has no filename, and nothing sets msg.filename on the way from %s, so those messages fail", source)
				return
			}
		}
	}
}

func reachesUnnamed(from, to *flow.Node, seen map[*flow.Node]bool) bool {
	if seen[from] || bytes.Contains(value.AppendJSON(nil, from.Properties()), []byte("filename")) {
		return false
	}
	seen[from] = true
	wires, _ := from.Properties().Peek("wires")
	ports, _ := value.Resolve(wires).([]any)
	for port := range ports {
		for _, next := range from.Wired(port) {
			if next == to || slices.Contains(steps, next.Type()) && reachesUnnamed(next, to, seen) {
				return true
			}
		}
	}
	return false
}
