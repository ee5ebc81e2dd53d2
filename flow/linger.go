package flow

import (
	"regexp"
	"slices"

	"github.com/parqflow/parqflow/flow/internal/inbox"
	"github.com/parqflow/parqflow/flow/value"
)

// MaxLinger is the longest that a message waits for others to share its sync.
const MaxLinger = inbox.MaxLinger

// readsClock finds the ways in which a node's properties can ask for the present time: a value of the type date,
// JSONata's functions, and JavaScript's. A false alarm costs only syncs.
var readsClock = regexp.MustCompile(`^date$|\$(now|millis|moment)\b|\b(setTimeout|setInterval|performance)\b|\bDate\b\s*(\.\s*now|\(\s*\)|[^.(\s]|$)`)

// MarkTimeless says that it makes no difference when the node gets a message, unless its properties read the clock.
// Nodes that store, and those of the categories common and parser, need no mark. Call it in build.
func (n *Node) MarkTimeless() { n.timeless = true }

// MayLinger reports whether the node's messages reach only timeless nodes, so that [Delivery.Linger] applies to them.
// Any other might stamp a late message with a wrong time, or be awaited. It is known from Check and Start on.
func (n *Node) MayLinger() bool { return n.mayLinger }

// IsEnd reports whether no node sees the messages that this one sends or completes.
func (n *Node) IsEnd() bool {
	return len(n.links)+len(n.watchers[WatchCompletions]) == 0 && !slices.ContainsFunc(n.wires, func(to []*Node) bool { return len(to) > 0 })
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
	return (plain || n.timeless) && n.properties != nil && !mentionsClock(n.properties)
}

func mentionsClock(property any) bool {
	switch v := value.Resolve(property).(type) {
	case string:
		return readsClock.MatchString(v)
	case []any:
		return slices.ContainsFunc(v, mentionsClock)
	case *value.Object:
		for i := range v.Keys() {
			if mentionsClock(v.At(i)) {
				return true
			}
		}
	}
	return false
}
