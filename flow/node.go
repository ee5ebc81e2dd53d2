package flow

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"

	"golang.org/x/time/rate"

	"github.com/parqflow/parqflow/flow/internal/flowfile"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/flow/watch"
)

// Node is a node's handle on the runtime, for one deploy.
type Node struct {
	definition
	wiring
	traits
	mailbox
	contextUse

	graph    *graph
	rt       *Runtime // nil in check
	impl     any
	handler  Handler
	building bool
	meter    *meter
	closed   atomic.Bool
	queueRun atomic.Pointer[queueRun] // while its code runs, if it may take commands from context
}

// definition is a node as the flow file has it.
type definition struct {
	id, kind, name string
	fileID         string // its id in the flow file, which differs inside a subflow
	properties     *value.Object
	scope          *scope // its tab or subflow instance
	groups         []string
	env            *flowfile.Env
}

// wiring is where a node's messages go. It is fixed once the graph is built.
type wiring struct {
	wires    [][]*Node
	links    []*Node // where SendToNode may send
	watchers [watch.Kinds][]*Node
	runGroup *runGroup // nil if no node that it is connected to is slow
	// filesAfter are the nodes that may store what it keeps in context, and commandsAfter those that it may command.
	filesAfter, commandsAfter []*Node
	leadsToFile               bool
	mayLinger                 bool
	unretained                bool // no node that its messages reach retains any part of them
}

// traits are what a node declares in build.
type traits struct {
	stores, retainsNothing, slow    bool
	usesFlow, usesGlobal, usesClock bool
	timeless, keepsNoRows           bool
	watch                           *watch.Filter
	commands                        *rate.Limiter // of the saves that its commands wait for; nil unless it is commanding
}

// mailbox has the messages that wait at a node. It belongs to the loop.
type mailbox struct {
	held      list[Msg]
	inputs    uint64
	retries   retries
	staged    []*Msg // writes that wait for a save of context, and the messages behind them
	workQueue workQueue
	repeating bool // the statuses that it announces now come from a repeated message
}

// contextUse is what a node has been seen to do with context. It belongs to the loop.
type contextUse struct {
	contexts       [3]*Context
	collects       bool   // it has changed context that may decide what reaches a file
	feedsContext   bool   // it collects, or leads to a node that does
	afterCollector bool   // rows may come to it from context
	lastChange     uint64 // to context by a node before this one, which is commanding
}

// ID returns the node's id. Inside a subflow it starts with the instance's id.
func (n *Node) ID() string { return n.id }

// Type returns the node's type.
func (n *Node) Type() string { return n.kind }

// Name returns the name that the user gave the node, which may be blank.
func (n *Node) Name() string { return n.name }

// String names the node for people.
func (n *Node) String() string { return label(n.kind, n.name, n.id) }

func label(kind, name, id string) string {
	if name != "" {
		return fmt.Sprintf("%s %q", kind, name)
	}
	return fmt.Sprintf("%s (%s)", kind, id)
}

// Properties returns the node as the flow file has it, with ${ENV} properties filled in. Do not change it.
func (n *Node) Properties() *value.Object { return n.properties }

// Env looks up an environment variable: in the node's groups, its subflow or tab, global-config, and
// the process. It is safe from any goroutine.
func (n *Node) Env(name string) (any, bool) { return n.env.Lookup(name) }

// Wired returns the nodes that an output is wired to.
func (n *Node) Wired(port int) []*Node {
	if port < 0 || port >= len(n.wires) {
		return nil
	}
	return n.wires[port]
}

// Reaches reports whether n, or a node that its messages can reach, meets a condition. It works from Check and Start on.
func (n *Node) Reaches(meets func(*Node) bool) bool {
	for other := range reach([]*Node{n}, (*Node).successors) {
		if meets(other) {
			return true
		}
	}
	return false
}

// Impl returns what the node's build function returned. All nodes have it from Check and Start on.
func (n *Node) Impl() any { return n.impl }

// MarkStoring says that this node is where data becomes durable. Call it in build.
func (n *Node) MarkStoring() { n.stores = true }

// MarkCommanding says that the node's effect must not happen twice. A message that a timer has taken out of context
// then reaches it only once that context is saved. Call it in build, and refuse what is [Msg.Repeated].
func (n *Node) MarkCommanding() {
	n.commands = rate.NewLimiter(rate.Every(commandSaveEvery), commandSaveBurst)
}

// MarkRetainsNothing says that the node keeps no part of a message once it is done with it. Call it in build.
func (n *Node) MarkRetainsNothing() { n.retainsNothing = true }

// MarkKeepsNoRows says that the context of this source has only notes of what it has sent. Call it in build.
func (n *Node) MarkKeepsNoRows() { n.keepsNoRows = true }

// LeadsToFile reports whether this node stores, or its messages can reach one that does.
// It is known from Check and Start on.
func (n *Node) LeadsToFile() bool { return n.leadsToFile }

// Stopping reports whether the flows are ending for good, and not for a deploy. It is safe from any goroutine.
func (n *Node) Stopping() bool { return n.rt.stopping.Load() }

// Config returns the config node with the given id as a T. Call it in build.
func Config[T any](n *Node, id string) (T, error) {
	var zero T
	other := n.graph.byID[id]
	if other == nil {
		return zero, fmt.Errorf("its config node %q is missing or disabled", id)
	}
	if other.building {
		return zero, errors.New("config nodes refer to each other in a circle")
	}
	n.graph.build(other)
	switch impl := other.impl.(type) {
	case T:
		return impl, nil
	case *broken:
		return zero, fmt.Errorf("its config node %s: %w", other, impl.err)
	}
	return zero, fmt.Errorf("%s is not the kind of config node that it needs", other)
}

// Route is an HTTP route that a node serves.
type Route struct {
	Method, Pattern string
	Handler         http.Handler
}

// Route asks the server to serve a route for as long as this deploy runs. Call it in build.
func (n *Node) Route(method, pattern string, handler http.Handler) {
	n.graph.routes = append(n.graph.routes, Route{method, pattern, handler})
}

// Link returns the running node with the given id, or nil, and counts it as wired after this one.
// Call it in build.
func (n *Node) Link(id string) *Node {
	target := n.graph.byID[id]
	if target != nil && !slices.Contains(n.links, target) {
		n.links = append(n.links, target)
	}
	return target
}

// Peers returns the nodes of a type in this deploy, built or not, in the file's order.
func (n *Node) Peers(kind string) []*Node {
	return slices.DeleteFunc(slices.Clone(n.graph.nodes), func(peer *Node) bool { return peer.kind != kind })
}

// Flow returns the id of the node's tab or subflow instance, and whether it is an instance.
func (n *Node) Flow() (id string, subflow bool) { return n.scope.id, n.scope.instance != nil }

// Post runs fn on the loop, unless the node has closed. It never blocks, and is safe from any goroutine.
func (n *Node) Post(fn func()) {
	n.rt.loop.push(event{kind: eventCall, node: n, fn: fn})
}

// Offload holds m and runs work off the loop, where it may block. Work, or something that it starts,
// must call m.Done. All nodes of one type share one goroutine for this, so their work keeps its order.
// Read context and take the receipt before, in Input.
func (n *Node) Offload(m *Msg, work func()) {
	m.Hold()
	n.rt.workQueue(n.kind).add(job{m, work})
}

// OffloadAlone is Offload to a goroutine that no other node shares, for work that waits on other nodes.
func (n *Node) OffloadAlone(m *Msg, work func()) {
	m.Hold()
	n.workQueue.add(job{m, work})
}
