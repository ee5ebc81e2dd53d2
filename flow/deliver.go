package flow

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/parqflow/parqflow/flow/value"
)

const (
	// maxSpin bounds the nodes that a message may pass without any holding it.
	maxSpin = 2_000_000
	// maxCircling bounds the messages of one outcome that may be going round a cycle.
	maxCircling = 50_000
)

var (
	errEndless = errors.New("the message has gone round a loop of wires too many times; check the loop's way out")
	errRunaway = errors.New("a loop of wires keeps multiplying the message; check for two wires that lead back")
)

func (rt *Runtime) handle(e event) {
	switch e.kind {
	case eventDeliver:
		if rt.track(e.msg) {
			rt.deliver(e.msg)
		}
	case eventDone:
		if e.msg.state == msgHeld && !e.msg.node.closed.Load() {
			rt.conclude(e.msg, e.err)
		}
	case eventFail:
		if rt.track(e.msg) {
			rt.fail(e.msg, e.err, false)
		}
	case eventEmit:
		rt.emit(e.msg)
	case eventUnpack:
		rt.unpack(e.msg)
	case eventCall:
		if e.node == nil {
			e.fn()
		} else if !e.node.closed.Load() {
			rt.run(e.node, nil, func() error { e.fn(); return nil })
		}
	case eventSecure:
		e.fn()
	case eventRejoin:
		rt.rejoin(e.node, e.msg, e.err)
	case eventQuiet:
		rt.snapshotIfWanted()
	}
}

// attempt runs node code that has no message to fail.
func (n *Node) attempt(fn func() error) {
	if err := guard(fn); err != nil {
		n.Logf(slog.LevelError, "%v", err)
	}
}

// track lists m's outcome as open, if it is new, and reports whether m's node still runs.
func (rt *Runtime) track(m *Msg) bool {
	if m.node.closed.Load() {
		for _, o := range m.roots {
			o.abandon()
		}
		return false
	}
	if o := m.roots[0]; o.link.item == nil && !o.over {
		rt.open.push(o, &o.link)
	}
	return true
}

func (rt *Runtime) emit(m *Msg) {
	o := m.roots[0]
	n := rt.Node(o.source)
	if n == nil || n.closed.Load() {
		o.abandon()
		return
	}
	rt.open.push(o, &o.link)
	o.ticket.forgotten = n.forgotten
	if o.retry != nil && n.handler != nil {
		n.notify(m, []*Node{n})
	} else {
		n.Send(m)
	}
	o.release()
}

func (rt *Runtime) unpack(m *Msg) {
	o := m.roots[0]
	m.Object = &value.Object{}
	m.node = rt.Node(o.source)
	if m.node == nil {
		m.node = rt.graph.Load().missing(o.source)
	}
	m.count(1)
	if !rt.track(m) {
		return
	}
	m.noteReached()
	unpacker, ok := m.node.impl.(Unpacker)
	rt.run(m.node, m, func() error {
		if !ok {
			return fmt.Errorf("the node %q that took this message is no longer in the flows", o.source)
		}
		return unpacker.Unpack(m, o.data)
	})
}

func (rt *Runtime) deliver(m *Msg) {
	n := m.node
	n.meter.received.Add(1)
	n.inputs++
	m.turn = n.inputs
	m.noteReached()
	switch {
	case m.strays():
		rt.finish(m)
	case n.stores && rt.needsStaging(m):
		rt.stage(m)
	case len(n.staged) > 0:
		n.staged = append(n.staged, m)
	default:
		rt.dispatch(m)
	}
}

// dispatch gives a message to its node, unless it has to wait its turn or is not needed.
func (rt *Runtime) dispatch(m *Msg) {
	n := m.node
	if n.stores {
		rt.contexts.noteWrite(m)
	}
	switch {
	case n.graph.circled(m.route) && rt.breakCycle(m):
	case len(n.retries.queue) > 0 && m.owed() && !m.Awaited():
		n.retries.add(m)
	default:
		rt.input(m)
	}
}

// breakCycle ends a message in a cycle that has run out of bounds, and reports whether it did.
// The first such message of an outcome fails, and its siblings end quietly.
func (rt *Runtime) breakCycle(m *Msg) bool {
	o := m.roots[0]
	var err error
	switch {
	case o.runaway:
		rt.finish(m)
		return true
	case m.route.spin > maxSpin:
		err = errEndless
	case o.pending.Load() > maxCircling:
		err = errRunaway
	default:
		return false
	}
	// A catch node starts afresh, so that it can still answer a request.
	o.runaway, m.route = true, route{hops: 1, stored: m.route.stored}
	rt.fail(m, err, false)
	return true
}

func (rt *Runtime) input(m *Msg) {
	rt.run(m.node, m, func() error { return m.node.handler.Input(m) })
}

// run runs n's code, for m if that is set.
func (rt *Runtime) run(n *Node, m *Msg, code func() error) {
	if m != nil {
		m.state = msgRunning
	}
	if finished, err := n.execute(m, code); finished {
		rt.executed(n, m, err)
	}
}

func (rt *Runtime) executed(n *Node, m *Msg, err error) {
	switch {
	case m != nil && (err != nil || m.state != msgHeld):
		rt.conclude(m, err)
	case err != nil:
		n.Logf(slog.LevelError, "%v", err)
	}
}

// conclude acts on a node's verdict.
func (rt *Runtime) conclude(m *Msg, err error) {
	n := m.node
	n.held.remove(&m.link)
	m.state = msgFinished
	if err != nil {
		rt.fail(m, err, !m.unpacking())
		return
	}
	if n.stores && m.mayRegroup() {
		signal(rt.urgent)
	}
	n.retries.passed(m)
	if watchers := n.watchers[WatchCompletions]; watchers != nil {
		completed := m.Clone()
		completed.Set("complete", value.NewObject("source", n.describe()))
		n.notify(completed, watchers)
	}
	rt.finish(m)
}

func (rt *Runtime) finish(m *Msg) {
	m.state = msgFinished
	m.count(-1)
	for _, o := range m.roots {
		o.release()
	}
}

// unpacking reports whether m is the message that its source fills in from an inbox entry.
func (m *Msg) unpacking() bool { return m.route.hops == 0 && m.node.id == m.roots[0].source }

// mayRegroup reports whether a replay could put m's rows into another write, where the store may not know them again.
func (m *Msg) mayRegroup() bool { return len(m.roots) > 1 || m.roots[0].epoch != 0 }

func (m *Msg) owed() bool { return slices.ContainsFunc(m.roots, (*outcome).owed) }
