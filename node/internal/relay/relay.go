// Package relay lets a source see through the nodes that pass every message on.
package relay

import "github.com/parqflow/parqflow/flow"

// Any stands for a property whose name is known only when a message comes.
const Any = "*"

// Node is a node that sends on each message that does not fail, from its first output and to its links.
type Node interface {
	// Relays returns those links, and the properties of a message that the node may change.
	Relays() (links []*flow.Node, changed []string)
}

// Handler makes a function a [Node].
type Handler struct {
	flow.HandlerFunc
	Links   []*flow.Node
	Changed []string
}

// Relays implements [Node].
func (h Handler) Relays() ([]*flow.Node, []string) { return h.Links, h.Changed }
