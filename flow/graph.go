package flow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/parqflow/parqflow/flow/internal/flowfile"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/flow/watch"
)

// graph is a flow file made into nodes and wires.
type graph struct {
	rt         *Runtime
	file       *flowfile.File
	report     Report
	generation uint64

	nodes     []*Node // in the file's order, subflows expanded
	configs   []*Node // those that are used, in the order in which they were built
	byID      map[string]*Node
	global    *scope
	removed   map[string]*Node // on the loop
	routes    []Route
	runGroups []*runGroup
	owners    map[string]*runGroup // by the key of a context
	commands  []*Node              // the commanding nodes that flow or global context may feed

	draining      atomic.Bool
	cancelRunners context.CancelFunc
	runners       sync.WaitGroup
}

// scope is a tab, a subflow instance, or what lies outside all tabs.
type scope struct {
	id, label   string
	env         *flowfile.Env
	instance    *Node // the subflow instance's own node, in the scope around it
	ownStatus   bool  // the subflow sets its instance's status itself
	leadsToFile bool
}

// parent returns the scope around a subflow instance, and nil for any other or a nil scope.
func (s *scope) parent() *scope {
	if s == nil || s.instance == nil {
		return nil
	}
	return s.instance.scope
}

// compile builds a flow file's nodes without starting them. Path, if set, is where the file lies.
func compile(flows []byte, path string, rt *Runtime) *graph {
	g := &graph{rt: rt, byID: map[string]*Node{}, removed: map[string]*Node{}, owners: map[string]*runGroup{}}
	g.report = Report{Rev: flowfile.Revision(flows), Findings: []Finding{}}
	file, err := flowfile.Parse(flows)
	if err != nil {
		g.report.add(Finding{Severity: SeverityError, Message: err.Error()})
		return g
	}
	credentials, err := flowfile.LoadCredentials(path)
	if err != nil {
		g.report.add(Finding{Severity: SeverityRisk, Message: err.Error()})
	}
	g.file = file
	if rt != nil && rt.options.Extra != nil {
		file, err = file.With(rt.options.Extra)
		if err != nil {
			g.report.add(Finding{Severity: SeverityError, Message: err.Error()})
			return g
		}
	}
	g.addNodes(file.Expand(credentials, registered))
	for _, n := range g.nodes {
		if !n.isConfig() {
			g.build(n)
		}
	}
	for _, n := range g.nodes {
		dropWiresToSources(n)
	}
	g.connectWatchers()
	g.markPathsToFiles()
	g.markPathsToCommands()
	g.markUnretained()
	g.markLingering()
	g.findRunGroups()
	for _, n := range g.startOrder() {
		if checker, ok := n.impl.(Checker); ok {
			checker.Check()
		}
	}
	g.checkSources()
	return g
}

// addNodes gives the graph a node for each of the plan's, with its wires.
func (g *graph) addNodes(plan *flowfile.Plan) {
	g.report.addProblems(plan.Problems)
	g.global = &scope{id: plan.Global.ID, env: plan.Global.Env}
	scopes, nodes := map[*flowfile.Scope]*scope{plan.Global: g.global}, map[*flowfile.Node]*Node{}
	for _, p := range plan.Nodes {
		if s := p.Scope; scopes[s] == nil {
			scopes[s] = &scope{id: s.ID, label: s.Label, env: s.Env, instance: nodes[s.Instance], ownStatus: s.OwnStatus}
		}
		n := g.newNode(p.ID, p.Type, scopes[p.Scope])
		n.fileID, n.name, n.properties, n.groups, n.env = p.FileID, p.Name, p.Properties, p.Groups, p.Env
		switch {
		case errors.Is(p.Err, flowfile.ErrNoSubflow):
			n.setImpl(nil, Unsupported(p.Err))
		case p.Err != nil || p.Role != flowfile.Plain:
			n.setImpl(subflowEdge{n, p.Role}, p.Err)
		}
		nodes[p], g.byID[n.id] = n, n
		g.nodes = append(g.nodes, n)
	}
	for p, n := range nodes {
		n.wires = make([][]*Node, len(p.Wires))
		for port, targets := range p.Wires {
			for _, target := range targets {
				n.wires[port] = append(n.wires[port], nodes[target])
			}
		}
	}
}

func (g *graph) newNode(id, kind string, s *scope) *Node {
	n := &Node{graph: g, rt: g.rt}
	n.definition = definition{id: id, fileID: id, kind: kind, scope: s, env: s.env, properties: &value.Object{}}
	if g.rt != nil && g.rt.graph.Load() != nil && g.rt.Node(id) != nil {
		n.meter = g.rt.Node(id).meter
	} else {
		n.meter = newMeter()
	}
	return n
}

// missing returns a stand-in for a node that an inbox entry names and the flows no longer have.
func (g *graph) missing(id string) *Node {
	if g.removed[id] == nil {
		g.removed[id] = g.newNode(id, "removed node", g.global)
	}
	return g.removed[id]
}

func (n *Node) isConfig() bool {
	kind := registry[n.kind]
	return kind != nil && kind.spec().Category == CategoryConfig
}

func (g *graph) build(n *Node) {
	if n.impl != nil {
		return
	}
	var impl any
	n.building = true
	err := guard(func() (err error) {
		impl, err = construct(n)
		return err
	})
	n.building = false
	n.setImpl(impl, err)
	if n.isConfig() {
		g.configs = append(g.configs, n)
	}
}

// setImpl records the result of building n. A node that failed gets a stand-in.
func (n *Node) setImpl(impl any, err error) {
	if err != nil {
		impl = &broken{n, err}
		if !has[unsupported](err) {
			n.find(SeverityError, err.Error())
		}
	}
	n.impl = impl
	n.handler, _ = impl.(Handler)
}

func construct(n *Node) (any, error) {
	kind := registry[n.kind]
	switch {
	case kind == nil && (strings.HasPrefix(n.kind, "ui_") || strings.HasPrefix(n.kind, "ui-")):
		return dashboard{n}, nil
	case kind == nil:
		return nil, Unsupported(fmt.Errorf("parqflow has no node of type %q", n.kind))
	case kind.spec().Strict:
		if err := refuseUndeclared(n.properties, kind.spec()); err != nil {
			return nil, err
		}
	}
	return kind.build(n)
}

// editorProperties are those that Node-RED's editor gives to any node.
var editorProperties = strings.Fields("id type z g d l x y w h name info icon wires inputs outputs inputLabels outputLabels credentials _users")

func refuseUndeclared(properties *value.Object, spec Spec) error {
	var known []string
	for _, p := range spec.Properties {
		known = append(known, p.Name)
	}
	for _, key := range properties.Keys() {
		if slices.Contains(known, key) || slices.Contains(editorProperties, key) {
			continue
		}
		if i := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, key) }); i >= 0 {
			return fmt.Errorf("unknown property %q; did you mean %q?", key, known[i])
		}
		return fmt.Errorf("unknown property %q; remove it or use one of: %s", key, strings.Join(known, ", "))
	}
	return nil
}

// successors returns the nodes that n's messages can go to next.
func (n *Node) successors() []*Node {
	return slices.Concat(slices.Concat(n.wires...), n.links, n.watchers[watch.Completions])
}

// reach returns all that can be reached from the starts, them included.
func reach[T comparable](starts []T, next func(T) []T) map[T]bool {
	reached := map[T]bool{}
	for queue := slices.Clone(starts); len(queue) > 0; queue = queue[1:] {
		if n := queue[0]; !reached[n] {
			reached[n] = true
			queue = append(queue, next(n)...)
		}
	}
	return reached
}

// upstream returns the nodes whose messages can reach one of ends, those included.
func (g *graph) upstream(ends ...*Node) map[*Node]bool {
	before := map[*Node][]*Node{}
	for _, n := range g.nodes {
		for _, next := range n.successors() {
			before[next] = append(before[next], n)
		}
	}
	return reach(ends, func(n *Node) []*Node { return before[n] })
}

func (g *graph) markPathsToFiles() {
	storing := slices.DeleteFunc(slices.Clone(g.nodes), func(n *Node) bool { return !n.stores })
	for n := range g.upstream(storing...) {
		n.leadsToFile, n.scope.leadsToFile, g.global.leadsToFile = true, true, true
	}
	for _, file := range storing {
		for n := range g.upstream(file) {
			n.filesAfter = append(n.filesAfter, file)
		}
	}
	for _, n := range g.nodes {
		if !n.leadsToFile {
			n.filesAfter = storing // by way of shared context
		}
	}
}

func (g *graph) markPathsToCommands() {
	for _, command := range g.nodes {
		if command.commands == nil {
			continue
		}
		shares := false
		for n := range g.upstream(command) {
			n.commandsAfter, shares = append(n.commandsAfter, command), shares || n.sharesContext()
		}
		if shares {
			g.commands = append(g.commands, command)
		}
	}
}

// mayQueueCommands reports whether what n puts into context may come out as a command.
func (n *Node) mayQueueCommands() bool {
	return len(n.commandsAfter) > 0 || len(n.graph.commands) > 0 && n.sharesContext()
}

func (n *Node) sharesContext() bool { return n.usesFlow || n.usesGlobal }

// mayTakeCommands reports whether what n takes out of context may go on as a command. A commanding node counts among its own.
func (n *Node) mayTakeCommands() bool {
	return len(n.commandsAfter) > 1 || len(n.commandsAfter) == 1 && n.commands == nil
}

// markUnretained finds the nodes whose messages can reach only nodes that keep no part of them.
func (g *graph) markUnretained() {
	keeps := func(n *Node) bool { return !n.retainsNothing }
	retained := g.upstream(slices.DeleteFunc(slices.Clone(g.nodes), func(n *Node) bool {
		return !slices.ContainsFunc(n.successors(), keeps) && n.watchers[watch.Failures] == nil
	})...)
	for _, n := range g.nodes {
		n.unretained = !retained[n]
	}
}

// inCycle reports whether a message has passed so many nodes that it must have gone round a cycle.
func (g *graph) inCycle(r route) bool { return int64(r.hops) > 2*int64(len(g.nodes)) }

// broken stands in for a node that is unknown, or could not be built or started.
type broken struct {
	node *Node
	err  error
}

func (b *broken) Input(*Msg) error { return errors.New(b.err.Error()) }

func (b *broken) Start() error {
	b.node.SetStatus(Status{"red", "ring", "not supported"})
	return nil
}

func (b *broken) Check() {
	if has[unsupported](b.err) {
		b.node.find(SeverityUnsupported, b.err.Error()+consequence(b.node, "messages that reach it fail"))
	}
}

// dashboard stands in for a node of Node-RED's dashboards.
type dashboard struct{ node *Node }

func (dashboard) Input(*Msg) error { return nil }

func (d dashboard) Check() {
	if d.node.properties.Has("wires") {
		d.node.find(SeverityUnsupported, "dashboard nodes show nothing and send nothing"+consequence(d.node, ""))
	}
}
