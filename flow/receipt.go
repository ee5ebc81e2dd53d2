package flow

import (
	"math/rand/v2"
	"slices"

	"github.com/parqflow/parqflow/internal/order"
)

// Receipt returns the receipt for writing m. Call it in Input.
func (m *Msg) Receipt() order.Receipt {
	if m.receipt == nil {
		m.receipt = m.newReceipt()
	}
	receipt := *m.receipt
	receipt.Repeat = receipt.Repeat || m.retried
	receipt.KeepsPlace = receipt.KeepsPlace || m.retried
	return receipt
}

func (m *Msg) newReceipt() *order.Receipt {
	counter := m.node.rt.counter
	r := &order.Receipt{Writer: m.node.id, Serial: rand.Uint64(), Messages: make([]order.Position, len(m.roots))}
	// A replay can only make the same group of a join if all of it is in the inbox.
	logged := slices.ContainsFunc(m.roots, func(o *outcome) bool { return o.seq != 0 })
	for i, o := range m.roots {
		if logged {
			o.moveToInbox()
		}
		if o.position.IsZero() {
			o.position = counter.Next()
		}
		r.Messages[i], r.Run = o.position, order.Latest(r.Run, o.run)
		r.KeepsPlace = r.KeepsPlace || o.mustKeep() || o.retried
		r.MayRepeat = r.MayRepeat || o.seq != 0 || o.staged != 0
		r.Retry = r.Retry || o.retried
	}
	slices.SortFunc(r.Messages, order.Position.Compare)
	r.Position, r.Repeat = r.Messages[len(r.Messages)-1], !r.Run.IsZero()
	r.MayRepeat = r.MayRepeat || m.transformed()
	r.Collected, r.Among = m.collected, m.among
	switch {
	case m.mayCarryNewerRows(r.Retry):
		r.HeldFrom, r.HeldUntil = r.Position, counter.Next()
	case m.route.heldFrom.IsZero() || r.Retry:
	case r.Repeat: // it may have been let go once already, so it passes nothing while it is held again
		r.HeldFrom, r.HeldUntil = m.route.heldFrom, m.route.heldFrom
	default:
		r.HeldFrom, r.HeldUntil = m.route.heldFrom, counter.Next()
	}
	return r
}

// mayCarryNewerRows reports whether m may have taken rows of later messages out of context. It can when it
// reached that context out of turn, because it was held or is retried. Those rows must not give way with it.
func (m *Msg) mayCarryNewerRows(retried bool) bool {
	return (retried || !m.route.heldFrom.IsZero()) && slices.ContainsFunc(m.roots, m.mayHaveEmptiedContext)
}

// Repeated reports whether m may have reached this node before: it comes from a replay of the inbox or from
// a retry, or has the mark of [Msg.MarkRepeated]. A node whose effect must not happen twice, such as a command to
// a machine, refuses such a message.
func (m *Msg) Repeated() bool {
	return m.retried || m.route.repeated || m.Late() || slices.ContainsFunc(m.roots, func(o *outcome) bool { return o.resent })
}

// Late reports whether m comes from a replay or a retry, so that its place in the order is before that of new messages.
func (m *Msg) Late() bool {
	return slices.ContainsFunc(m.roots, func(o *outcome) bool { return o.retried || !o.run.IsZero() })
}

// Retried reports whether m comes from a message that was set aside and is being retried.
func (m *Msg) Retried() bool {
	return slices.ContainsFunc(m.roots, func(o *outcome) bool { return o.retried })
}
