package flow

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/parqflow/parqflow/flow/internal/flowfile"
	"github.com/parqflow/parqflow/flow/value"
)

// runGroup is a set of nodes that can affect one another, through wires or shared context, and of which
// some may run long. While one does, the island's events wait in their order and the loop serves the rest.
type runGroup struct {
	name string // the same in the next deploy, unless the island has changed
	worker

	// These belong to the loop.
	work, arrivals []event // that wait
	resuming       bool    // an eventResume is queued
}

// MayRunLong says that the node runs code of the user's, which may take any time. Call it in build.
//
// Its Input, and the functions that it gives to [Node.After] and [Node.Post], then hold up only the nodes of
// its [Node.Island]. They must not use [Node.Offload] or [Msg.Receipt], nor flow or global context unless
// the node's properties name it.
func (n *Node) MayRunLong() { n.slow = true }

// RunGroup names the nodes that never run at the same time as this one, which called [Node.MayRunLong]:
// those that wires or shared context connect it to. Call it from Start on.
func (n *Node) RunGroup() string { return n.runGroup.name }

// MemoryLow reports whether unsettled messages take half the memory that they may. It is safe from any goroutine.
func (n *Node) MemoryLow() bool {
	_, used := n.rt.admission.load()
	return used >= n.rt.options.MemoryLimit/2
}

// contextWords finds where a property may lead to shared context. With eval, it may be either kind.
var contextWords = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(flow|global)(?:Context)?\b|\beval(?:uate\w+)?\b|\$parent`)
})

// sharedContexts returns the keys of the contexts that n's properties name.
func (n *Node) sharedContexts() (keys []string) {
	var words []string
	for key, v := range n.properties.All() {
		if !slices.Contains(editorProperties, key) {
			flowfile.MapStrings(value.Clone(v), func(text string) any {
				for _, match := range contextWords().FindAllStringSubmatch(text, -1) {
					words = append(words, cmp.Or(match[1], "any"))
				}
				return text
			})
		}
	}
	anywhere := slices.Contains(words, "any")
	if anywhere || slices.Contains(words, "flow") {
		keys = append(keys, n.scope.contextKey())
	}
	for s := n.scope; anywhere && s.instance != nil; s = s.instance.scope {
		keys = append(keys, s.instance.scope.contextKey())
	}
	if anywhere || slices.Contains(words, "global") {
		keys = append(keys, globalContextKey)
	}
	return keys
}

// isOutlet reports whether n only lets messages out, as a debug node does. Sharing one joins no nodes.
func (n *Node) isOutlet() bool { return !n.stores && !n.slow && len(n.successors()) == 0 }

// findIslands gives each node that may run long, and all that it is connected to, an island.
func (g *graph) findIslands() {
	if !slices.ContainsFunc(g.nodes, func(n *Node) bool { return n.slow }) {
		return
	}
	neighbours := g.neighbours()
	for _, n := range g.nodes {
		if !n.slow || g.owners[n.contextKey()] != nil {
			continue
		}
		i := &runGroup{name: n.contextKey()}
		for key := range reach([]string{i.name}, func(key string) []string { return neighbours[key] }) {
			g.owners[key] = i
			if outranks(key, i.name) {
				i.name = key
			}
		}
		g.runGroups = append(g.runGroups, i)
	}
	for _, n := range g.nodes {
		n.runGroup = g.owners[n.contextKey()]
	}
}

// neighbours connects nodes and shared contexts, each named by its context's key.
func (g *graph) neighbours() map[string][]string {
	neighbours := map[string][]string{}
	for _, n := range g.nodes {
		others := n.sharedContexts()
		for _, next := range n.successors() {
			if !next.isOutlet() {
				others = append(others, next.contextKey())
			}
		}
		for _, other := range others {
			neighbours[n.contextKey()] = append(neighbours[n.contextKey()], other)
			neighbours[other] = append(neighbours[other], n.contextKey())
		}
	}
	return neighbours
}

// outranks prefers the key that is least likely to leave an island: global, then a flow's.
func outranks(key, other string) bool {
	return key == globalContextKey || other != globalContextKey && strings.Compare(key, other) < 0
}

// owner names the island that may use a context, if any does.
func (g *graph) owner(key string) string {
	if i := g.owners[key]; i != nil {
		return i.name
	}
	return ""
}

// inheritContext turns into plain data what a node keeps alive in a context that passes to another island.
func (g *graph) inheritContext(old *graph) {
	for key, values := range g.rt.contexts.contexts {
		if g.owner(key) != old.owner(key) {
			for _, name := range values.Keys() {
				values.Get(name)
			}
		}
	}
}
