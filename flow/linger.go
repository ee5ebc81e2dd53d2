package flow

import (
	"slices"

	"github.com/parqflow/parqflow/flow/internal/inbox"
	"github.com/parqflow/parqflow/internal/flow/watch"
)

// MaxLinger is the longest that a message waits for others to share its sync.
const MaxLinger = inbox.MaxLinger

// UsesClock says that the node may ask for the present time, which overrides [Node.MarkTimeless]. Call it in build;
// package typed does so for the values that it parses.
func (n *Node) UsesClock() {
	if n.building {
		n.usesClock = true
	}
}

// MarkTimeless says that the node gives the same result however late it gets a message, unless it calls [Node.UsesClock].
// Nodes that store, and those of the categories common and parser, need no mark. Call it in build.
func (n *Node) MarkTimeless() { n.timeless = true }

// MayLinger reports whether the node's messages reach only timeless nodes, so that [Delivery.Linger] applies to them.
// Any other node might stamp a late message with a wrong time, or have someone waiting for its output. It is known from Check and Start on.
func (n *Node) MayLinger() bool { return n.mayLinger }

// EndLinger has the messages that linger synced now. It is safe from any goroutine.
func (n *Node) EndLinger() { n.rt.inbox.Hurry() }

// IsEnd reports whether no node sees the messages that this one sends or completes.
func (n *Node) IsEnd() bool {
	return len(n.links)+len(n.watchers[watch.Completions]) == 0 && !slices.ContainsFunc(n.wires, func(to []*Node) bool { return len(to) > 0 })
}

func (g *graph) markLingering() {
	timely := g.upstream(slices.DeleteFunc(slices.Clone(g.nodes), (*Node).ignoresClock)...)
	for _, n := range g.nodes {
		n.mayLinger = !slices.ContainsFunc(n.successors(), func(next *Node) bool { return timely[next] })
	}
}

func (n *Node) ignoresClock() bool {
	if n.stores {
		return true
	}
	kind := registry[n.kind]
	plain := kind != nil && (kind.spec().Category == "common" || kind.spec().Category == "parser")
	return (plain || n.timeless) && !n.usesClock
}
