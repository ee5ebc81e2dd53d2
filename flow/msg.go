package flow

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/order"
)

// Msg is one message at one node: its properties, and the outcomes that wait for it.
//
// The node owns the properties until it sends the message on. To send them twice, send a [Msg.Clone].
// A message that is sent after it has finished starts a new outcome, which no source waits for.
type Msg struct {
	*value.Object

	roots []*outcome // shared between messages, so never changed
	node  *Node      // where it was delivered
	route route

	// The rest belongs to the loop.
	state   msgState
	retried bool
	turn    uint64         // place among the node's inputs, which a retry keeps
	receipt *order.Receipt // which a retry keeps too
	link    link[Msg]
	// At a node that stores, these are as in its receipt.
	collected bool
	among     order.Late
}

// route is what a message remembers of the way that it came.
type route struct {
	hops       uint32 // nodes passed
	unheldHops uint32 // nodes passed since one held it
	stored     bool   // it has passed a node that stores
	// retried says that it has passed the node where its retry failed before.
	retried bool
	// repeated says that it reports on a message for which [Msg.Repeated] holds, or that a crash put it back in a queue.
	repeated bool
	// newRows is as [Msg.MarkNewRows].
	newRows bool
	// heldFrom is when a node first held it on the way to a file.
	heldFrom order.Position
}

type msgState uint8

const (
	msgQueued msgState = iota
	msgRunning
	msgHeld
	msgFinished
)

// NewMsg returns a message that no source waits for, with the given properties: key, value, key, value...
func NewMsg(pairs ...any) *Msg { return &Msg{Object: value.NewObject(pairs...)} }

// Derive returns a message with other properties and the same outcome. Send it before m finishes.
func (m *Msg) Derive(properties *value.Object) *Msg {
	return &Msg{Object: properties, roots: m.roots, route: m.onward()}
}

// Clone returns a message with a deep copy of the properties and the same outcome.
func (m *Msg) Clone() *Msg { return m.Derive(m.Object.Clone()) }

// Merge returns a message that carries the outcomes of all the inputs, which must not have finished.
// Send it, then call Done on each input: their sources go on waiting for the merged message.
func Merge(properties *value.Object, inputs ...*Msg) *Msg {
	merged := &Msg{Object: properties, roots: make([]*outcome, 0, len(inputs))}
	merged.route.stored = len(inputs) > 0
	seen := make(map[*outcome]struct{}, len(inputs))
	for _, input := range inputs {
		merged.route.hops = max(merged.route.hops, input.route.hops)
		merged.route.heldFrom = order.Latest(merged.route.heldFrom, input.route.heldFrom)
		merged.route.retried = merged.route.retried || input.route.retried
		merged.route.repeated = merged.route.repeated || input.route.repeated
		merged.route.newRows = merged.route.newRows || input.route.newRows
		merged.route.stored = merged.route.stored && input.route.stored
		for _, o := range input.roots {
			if _, twice := seen[o]; !twice {
				seen[o] = struct{}{}
				merged.roots = append(merged.roots, o)
			}
		}
	}
	return merged
}

// onward is the route of a message that is derived from m.
func (m *Msg) onward() route {
	r := m.route
	r.stored = r.stored || m.node != nil && m.node.stores
	return r
}

// Hold keeps m unfinished when Input returns nil, until [Msg.Done]. Call it only in Input or Unpack.
// A node that holds messages for longer than its work on them takes should be a [Releaser].
func (m *Msg) Hold() {
	if m.state == msgRunning {
		m.state = msgHeld
		m.route.unheldHops = 0
		if n := m.node; n.leadsToFile && !n.stores && m.route.heldFrom.IsZero() {
			m.route.heldFrom = n.rt.counter.Next()
		}
		m.node.held.push(m, &m.link)
	}
}

// Done finishes a held message; a nil err is success. Send what derives from m first.
// Only the first call counts. It never blocks, and is safe from any goroutine.
func (m *Msg) Done(err error) {
	m.node.rt.loop.push(event{kind: eventDone, msg: m, err: err})
}

// Payload returns msg.payload as it is stored, so it may be a value.Lazy. It is nil if there is none.
func (m *Msg) Payload() any {
	payload, _ := m.Peek("payload")
	return payload
}

// Received returns when m's source message first arrived, also in a replay. For a merged message it
// is the latest such time.
func (m *Msg) Received() time.Time {
	if len(m.roots) == 0 {
		return time.Now()
	}
	return slices.MaxFunc(m.roots, func(a, b *outcome) int { return a.received.Compare(b.received) }).received
}

// Awaited reports whether a source is waiting for m. If none is, a write may be published at a pace.
// It is safe from any goroutine.
func (m *Msg) Awaited() bool {
	return slices.ContainsFunc(m.roots, func(o *outcome) bool { return o.awaited.Load() })
}

// Replies returns the [Arrival.Reply] of each source message that m derives from.
func (m *Msg) Replies() []any {
	var replies []any
	for _, o := range m.roots {
		if o.reply != nil {
			replies = append(replies, o.reply)
		}
	}
	return replies
}

// MarkRetained says that the source message is an old one that a broker has sent again. Call it in Unpack.
func (m *Msg) MarkRetained() { m.roots[0].retained = true }

// MarkRepeated says that the source message may have come before, as when a sender repeats one that was not
// acknowledged. Call it in Unpack.
func (m *Msg) MarkRepeated() { m.roots[0].resent = true }

// Retained reports whether m derives only from messages with the mark of [Msg.MarkRetained].
// Its rows must not replace stored ones.
func (m *Msg) Retained() bool {
	return len(m.roots) > 0 && !slices.ContainsFunc(m.roots, func(o *outcome) bool { return !o.retained })
}

// MarkRestating says that the source may have sent the message's rows before. Call it in Unpack.
func (m *Msg) MarkRestating() { m.roots[0].restates = true }

// MarkNewRows undoes [Msg.MarkRestating] for m and what derives from it, since it has only rows that were not sent before.
func (m *Msg) MarkNewRows() { m.route.newRows = true }

// Restates reports whether m derives only from messages that are retained or have the mark of [Msg.MarkRestating].
// Its rows must not undo a delete.
func (m *Msg) Restates() bool {
	return len(m.roots) > 0 && !m.route.newRows && !slices.ContainsFunc(m.roots, func(o *outcome) bool { return !o.retained && !o.restates })
}

// NewID returns a random id in the form that Node-RED gives to messages and nodes.
func NewID() string {
	var raw [8]byte
	var text [16]byte
	binary.LittleEndian.PutUint64(raw[:], rand.Uint64())
	hex.Encode(text[:], raw[:])
	return string(text[:])
}
