package flow

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/flow/watch"
)

const (
	// maxUnheldHops is how many nodes in a row a message may pass, none of which holds it, before it counts as in an endless cycle.
	maxUnheldHops = 2_000_000
	// maxInCycle bounds the messages of one outcome that may be going round a cycle.
	maxInCycle = 50_000
)

var (
	errEndless = errors.New("the message has gone round a loop of wires too many times; check the loop's way out")
	errRunaway = errors.New("a loop of wires keeps multiplying the message; check for two wires that lead back")
)

// dispatcher takes the loop's events to the nodes, and acts on their results. It belongs to the loop.
type dispatcher struct {
	rt       *Runtime
	open     list[outcome] // unsettled outcomes, oldest first
	current  *Msg          // the message in Input
	retiring []uint64      // gathers the entries of [Runtime.releaseTogether]
}

// route handles an event, unless its run group must wait.
func (d *dispatcher) route(e event) {
	if group := d.runGroupOf(e); group == nil || !group.postpone(e) {
		d.handle(e)
	}
}

// runGroupOf returns the group that an event is for, or nil.
func (d *dispatcher) runGroupOf(e event) *runGroup {
	switch {
	case e.kind == eventEmit || e.kind == eventUnpack:
		return d.runGroupOfSource(e.msg.roots[0])
	case e.kind == eventSecure:
		return d.runGroupOfSource(e.outcome)
	case e.kind == eventCall && e.node != nil:
		return e.node.runGroup
	case e.kind == eventDeliver || e.kind == eventInput || e.kind == eventDone || e.kind == eventFail:
		return e.msg.node.runGroup
	}
	return nil
}

func (d *dispatcher) runGroupOfSource(o *outcome) *runGroup {
	if g := d.rt.graph.Load(); len(g.runGroups) > 0 && g.byID[o.source] != nil {
		return g.byID[o.source].runGroup
	}
	return nil
}

func (d *dispatcher) handle(e event) {
	switch e.kind {
	case eventDeliver:
		if e.sentBy != nil && e.sentBy.repeats {
			e.msg.route.repeated = true
		}
		if d.track(e.msg) {
			d.deliver(e.msg)
		}
	case eventInput:
		if d.track(e.msg) {
			d.input(e.msg)
		}
	case eventDone:
		if e.msg.state == msgHeld && !e.msg.node.closed.Load() {
			d.conclude(e.msg, e.err)
		}
	case eventFail:
		if d.track(e.msg) {
			d.fail(e.msg, e.err, false)
		}
	case eventEmit:
		d.emit(e.msg)
	case eventUnpack:
		d.unpack(e.msg)
	case eventCall:
		if e.node == nil {
			e.fn()
		} else if !e.node.closed.Load() {
			d.run(e.node, nil, func() error { e.fn(); return nil })
		}
	case eventSecure:
		e.fn()
	case eventRejoin:
		e.node.runGroup.rejoin(e.node, e.msg, e.err)
	case eventIdle:
		d.rt.saver.takeRequested()
	}
}

// attempt runs node code that has no message to fail.
func (n *Node) attempt(fn func() error) {
	if err := guard(fn); err != nil {
		n.Logf(slog.LevelError, "%v", err)
	}
}

// track lists m's outcome as open, if it is new, and reports whether m's node still runs.
func (d *dispatcher) track(m *Msg) bool {
	if m.node.closed.Load() {
		for _, o := range m.roots {
			o.abandon()
		}
		return false
	}
	if o := m.roots[0]; o.link.item == nil && !o.over {
		d.open.push(o, &o.link)
	}
	return true
}

func (d *dispatcher) emit(m *Msg) {
	o := m.roots[0]
	n := d.rt.Node(o.source)
	if n == nil || n.closed.Load() {
		o.abandon()
		return
	}
	d.open.push(o, &o.link)
	o.ticket.unretained = n.unretained
	if o.retry != nil && n.handler != nil {
		n.notify(m, []*Node{n})
	} else {
		n.Send(m)
	}
	o.release()
}

func (d *dispatcher) unpack(m *Msg) {
	o := m.roots[0]
	if !o.run.IsZero() && o.retry == nil {
		d.rt.replays.Add(-1)
	}
	m.Object = &value.Object{}
	m.node = d.rt.Node(o.source)
	if m.node == nil {
		m.node = d.rt.graph.Load().missing(o.source)
	}
	m.count(1)
	if !d.track(m) {
		return
	}
	m.noteReached()
	unpacker, ok := m.node.impl.(Unpacker)
	d.run(m.node, m, func() error {
		if !ok {
			return fmt.Errorf("the node %q that took this message is no longer in the flows", o.source)
		}
		return unpacker.Unpack(m, o.data)
	})
}

func (d *dispatcher) deliver(m *Msg) {
	n := m.node
	n.meter.received.Add(1)
	n.inputs++
	m.turn = n.inputs
	m.noteReached()
	if m.offRetryPath() {
		m.finish()
		return
	}
	if n.stores {
		d.rt.saver.noteLeaving(m)
	}
	switch {
	case n.stores && d.rt.stager.needed(m):
		d.rt.stager.stage(m)
	case n.commands != nil && d.rt.stager.neededForCommand(m):
		d.rt.stager.stageCommand(m)
	case len(n.staged) > 0:
		n.staged = append(n.staged, m)
	default:
		d.dispatch(m)
	}
}

// dispatch gives a message to its node, unless it has to wait its turn or is not needed.
func (d *dispatcher) dispatch(m *Msg) {
	n := m.node
	if n.stores {
		d.rt.saver.noteWrite(m)
	}
	switch {
	case n.graph.inCycle(m.route) && d.breakCycle(m):
	case len(n.retries.queue) > 0 && m.mustKeep() && !m.Awaited():
		n.retries.add(m)
	case n.commands != nil && d.rt.queues.hold(m):
	default:
		d.input(m)
	}
}

// breakCycle ends a message in a cycle that has run out of bounds, and reports whether it did.
// The first such message of an outcome fails, and its siblings end quietly.
func (d *dispatcher) breakCycle(m *Msg) bool {
	o := m.roots[0]
	var err error
	switch {
	case o.runaway:
		m.finish()
		return true
	case m.route.unheldHops > maxUnheldHops:
		err = errEndless
	case o.pending.Load() > maxInCycle:
		err = errRunaway
	default:
		return false
	}
	// A catch node starts afresh, so that it can still answer a request.
	o.runaway, m.route = true, route{hops: 1, stored: m.route.stored}
	d.fail(m, err, false)
	return true
}

func (d *dispatcher) input(m *Msg) {
	m.markStatuses(true)
	d.run(m.node, m, func() error { return m.node.handler.Input(m) })
}

// run runs n's code, for m if that is set.
func (d *dispatcher) run(n *Node, m *Msg, code func() error) {
	if m != nil {
		m.state = msgRunning
	}
	if n.mayTakeCommands() {
		d.rt.queues.begin(n, m)
	}
	d.current = m
	var err error
	finished := true
	if n.slow {
		finished, err = n.runGroup.execute(n, m, code)
	} else {
		err = guard(code)
	}
	d.current = nil
	if finished {
		d.executed(n, m, err)
	}
}

func (d *dispatcher) executed(n *Node, m *Msg, err error) {
	if run := n.queueRun.Load(); run != nil {
		n.queueRun.Store(nil)
		d.rt.queues.end(n, m, run)
	}
	if m != nil {
		m.markStatuses(false)
	}
	switch {
	case m != nil && (err != nil || m.state != msgHeld):
		d.conclude(m, err)
	case err != nil:
		n.Logf(slog.LevelError, "%v", err)
	}
}

// conclude acts on a node's result for m.
func (d *dispatcher) conclude(m *Msg, err error) {
	n := m.node
	n.held.remove(&m.link)
	m.state = msgFinished
	if err != nil {
		d.fail(m, err, !m.unpacking())
		return
	}
	if n.stores && m.mayRegroup() {
		awaitSyncs(m.roots)
		defer signal(d.rt.urgent)
	}
	n.retries.passed(m)
	if watchers := n.watchers[watch.Completions]; watchers != nil {
		completed := m.Clone()
		completed.Set("complete", value.NewObject("source", n.describe()))
		n.notify(completed, watchers)
	}
	m.finish()
}

// unpacking reports whether m is the message that its source fills in from an inbox entry.
func (m *Msg) unpacking() bool { return m.route.hops == 0 && m.node.id == m.roots[0].source }

// mayRegroup reports whether a replay could put m's rows into another write, where the store may not know them again.
func (m *Msg) mayRegroup() bool { return len(m.roots) > 1 || m.roots[0].epoch != 0 }

func (m *Msg) mustKeep() bool { return slices.ContainsFunc(m.roots, (*outcome).mustKeep) }

// fail reports a failure, and then retries the message, sets it aside or finishes it.
func (d *dispatcher) fail(m *Msg, err error, mayRetry bool) {
	n := m.node
	m.state = msgFinished
	n.meter.failed.Add(1)
	retry := mayRetry && n.leadsToFile && IsTemporary(err) && m.mustKeep()
	announced := retry && m.retried
	caught := !announced && n.announceFailure(m, err)
	if !caught {
		n.noteError(err)
	}
	if !caught || n.stores {
		n.Logf(slog.LevelError, "%v", err)
	}

	located := &NodeError{n.id, n.kind, n.name, err}
	_, isBroken := n.handler.(*broken)
	for _, o := range m.roots {
		if o.ticket != nil {
			o.ticket.fail(located, n.stores || (!caught || o.retry != nil) && (n.leadsToFile || isBroken || m.unpacking()))
			if retry {
				o.ticket.resolve()
			}
		}
	}
	if retry {
		n.retries.failed(m, located)
		return
	}
	n.retries.passed(m)

	// A node with no wire to a file may still have been the way to one.
	hidden := (isBroken || n.collects || m.unpacking()) && !m.route.stored && slices.ContainsFunc(m.roots, (*outcome).sourced)
	if m.mustKeep() && !IsKept(err) && (n.leadsToFile || hidden) {
		d.rt.setAside(m, err)
	} else {
		m.finish()
	}
}
