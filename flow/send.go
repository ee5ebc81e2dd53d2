package flow

import (
	"log/slog"
	"slices"
	"time"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/flow/watch"
)

// Send sends m from the first output. It never blocks, and is safe from any goroutine.
func (n *Node) Send(m *Msg) { n.SendTo(0, m) }

// SendTo is Send for the output with the given index. An output that has no wire drops the message.
func (n *Node) SendTo(port int, m *Msg) { n.send(m, n.Wired(port)) }

// SendToNode is Send to nodes that [Node.Link] returned.
func (n *Node) SendToNode(m *Msg, targets ...*Node) { n.send(m, targets) }

func (n *Node) send(m *Msg, targets []*Node) {
	n.meter.sent.Add(1)
	n.notify(m, targets)
}

// notify is send for messages that are about the node and not from it.
func (n *Node) notify(m *Msg, targets []*Node) {
	if len(targets) == 0 || n.closed.Load() {
		return
	}
	if !m.Has("_msgid") {
		m.Set("_msgid", NewID())
	}
	next := m.onward()
	roots := m.roots
	if n.graph.inCycle(next) && !slices.ContainsFunc(roots, (*outcome).sourced) {
		// A flow that loops for ever starts afresh now and then, so that its outcomes settle.
		if n.graph.draining.Load() {
			return
		}
		if next.unheldHops == 0 {
			roots, next = nil, route{}
		}
	}
	next.hops++
	next.unheldHops++
	roots = n.claim(roots, len(targets), m.Object)

	var few [4]event
	events := few[:0]
	for i, target := range targets {
		properties := m.Object
		// A complete node gets the original when it finishes here.
		if i > 0 || n.watchers[watch.Completions] != nil {
			properties = properties.Clone()
		}
		events = append(events, event{kind: eventDeliver, msg: target.address(properties, roots, next), sentBy: n.queueRun.Load()})
	}
	n.rt.loop.push(events...)
}

// claim adds count messages to each of the outcomes that has not settled, and returns those.
// If there is none, it starts one.
func (n *Node) claim(roots []*outcome, count int, properties *value.Object) []*outcome {
	for i, o := range roots {
		if !o.retain(count) {
			open := slices.Clone(roots[:i])
			for _, o := range roots[i+1:] {
				if o.retain(count) {
					open = append(open, o)
				}
			}
			roots = open
			break
		}
	}
	if len(roots) > 0 {
		return roots
	}
	o := new(outcome).init(n.rt, time.Time{})
	o.pending.Store(int32(count))
	o.size = messageOverhead + int64(value.Size(properties))
	n.rt.admission.Charge(o.size)
	if n.leadsToFile {
		// A timer may just have taken these rows out of context.
		o.epoch = n.rt.contexts.Track(0)
	}
	return o.self[:]
}

// Fail reports a failure of m without finishing it: catch nodes get a copy, and the outcome fails.
// The node keeps its own properties. It is safe from any goroutine that owns m.
func (n *Node) Fail(m *Msg, err error) {
	failed := n.address(m.Object.Clone(), n.claim(m.roots, 1, m.Object), m.route)
	n.rt.loop.push(event{kind: eventFail, msg: failed, err: err})
}

// Report logs and counts an error that fails no outcome. Catch nodes get a copy of properties, which
// may be nil. It is safe from any goroutine that owns them.
func (n *Node) Report(properties *value.Object, err error) {
	m := NewMsg()
	if properties != nil {
		m.Object = properties.Clone()
	}
	n.meter.failed.Add(1)
	n.Post(func() {
		if !n.announceFailure(m, err) {
			n.noteError(err)
			n.Logf(slog.LevelError, "%v", err)
		}
	})
}

// address returns a message for n. The outcomes must already count it as pending.
func (n *Node) address(properties *value.Object, roots []*outcome, r route) *Msg {
	m := &Msg{Object: properties, roots: roots, node: n, route: r}
	m.count(1)
	return m
}

// count tells m's outcomes that it has come to, or gone from, a node on the way to a file.
func (m *Msg) count(change int32) {
	if !m.node.leadsToFile {
		return
	}
	for _, o := range m.roots {
		if m.node.stores {
			o.writing.Add(change)
		} else {
			o.beforeWrite.Add(change)
		}
	}
}

// finish ends m, on the loop. An outcome settles with its last message.
func (m *Msg) finish() {
	m.state = msgFinished
	m.count(-1)
	m.node.rt.releaseTogether(m.roots)
}
