package flow

import (
	"slices"
	"strings"
)

// MayRunLong says that the node runs code of the user's, which may take any time. Call it in build.
//
// Its Input, and the functions that it gives to [Node.After] and [Node.Post], then hold up only the nodes of its
// [Node.RunGroup]. They must not use [Node.Offload] or [Msg.Receipt], nor a shared context without [Node.UsesContext].
func (n *Node) MayRunLong() { n.slow = true }

// UsesContext says that the node may use "flow" or "global" context, so that it takes turns with the other nodes
// that do. Call it in build; package typed does so for the values that it parses. Inside a subflow, "flow" includes
// the contexts that "$parent." leads to.
func (n *Node) UsesContext(scope string) {
	if !n.building {
		return
	}
	switch scope {
	case "flow":
		n.usesFlow = true
	case "global":
		n.usesGlobal = true
	}
}

// RunGroup names the nodes that never run at the same time as this one, which called [Node.MayRunLong]:
// those that wires or shared context connect it to. Call it from Start on.
func (n *Node) RunGroup() string { return n.runGroup.name }

// unordered is a node for which it does not matter in which order the messages of different sources come.
type unordered interface{ IgnoresOrder() }

// findRunGroups gives each node that may run long, and all that can tell when it ran, a run group.
// Nodes in different groups cannot observe one another, so running them side by side changes no result.
func (g *graph) findRunGroups() {
	if !slices.ContainsFunc(g.nodes, func(n *Node) bool { return n.slow }) {
		return
	}
	neighbours := g.neighbours()
	for _, n := range g.nodes {
		if !n.slow || g.owners[n.contextKey()] != nil {
			continue
		}
		group := &runGroup{rt: g.rt, name: n.contextKey()}
		for key := range reach([]string{group.name}, func(key string) []string { return neighbours[key] }) {
			g.owners[key] = group
			if isMoreStable(key, group.name) {
				group.name = key
			}
		}
		g.runGroups = append(g.runGroups, group)
	}
	for _, n := range g.nodes {
		n.runGroup = g.owners[n.contextKey()]
	}
}

// neighbours connects nodes and shared contexts, each named by its context's key.
func (g *graph) neighbours() map[string][]string {
	neighbours := map[string][]string{}
	for _, n := range g.nodes {
		connect := func(other string) {
			neighbours[n.contextKey()] = append(neighbours[n.contextKey()], other)
			neighbours[other] = append(neighbours[other], n.contextKey())
		}
		if n.usesGlobal {
			connect(globalContextKey)
		}
		for s := n.scope; n.usesFlow && s != nil; s = s.parent() {
			connect(s.contextKey())
		}
		for _, next := range n.successors() {
			if _, free := next.impl.(unordered); !free || next.slow {
				connect(next.contextKey())
			}
		}
	}
	return neighbours
}

// isMoreStable reports whether key is less likely than other to leave its group at a deploy, and so should name the group.
// The global context comes first, and then the keys in their order.
func isMoreStable(key, other string) bool {
	return key == globalContextKey || other != globalContextKey && strings.Compare(key, other) < 0
}

// owner names the run group that may use a context, if any does.
func (g *graph) owner(key string) string {
	if group := g.owners[key]; group != nil {
		return group.name
	}
	return ""
}

func (g *graph) anyInBackground() bool {
	return slices.ContainsFunc(g.runGroups, (*runGroup).inBackground)
}

// awaitBackground waits for the code that runs in the background, so that the nodes can close.
func (g *graph) awaitBackground() {
	for _, group := range g.runGroups {
		group.running.Wait()
		group.leaveBackground()
	}
}
