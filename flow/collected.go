package flow

import (
	"slices"
	"time"

	"github.com/parqflow/parqflow/internal/order"
)

// Rows in context are parted from their messages, and take their place when they are let go. So that those of a replay
// or a retry undo nothing, the next write out of context tells the store which late messages may be among its rows.

// maxLateAge is how long a late message is remembered while no write out of context follows it.
const maxLateAge = 2 * time.Hour

// noteLate remembers a late message that has changed context at n, for each file that its rows may come to.
func (s *contextSaver) noteLate(o *outcome, n *Node) {
	late := order.Late{Replayed: o.position}
	switch {
	case o.retried:
		late = order.Late{Retried: o.position}
	case o.run.IsZero():
		return
	}
	for _, file := range n.filesAfter {
		s.rt.contexts.NoteLate(file.id, late)
	}
	s.lateFrom, s.lateAge = s.rt.settled.Load(), stall{}
}

// noteLeaving tells m, at a node that stores, which late messages may be among its rows.
func (s *contextSaver) noteLeaving(m *Msg) {
	n := m.node
	if !n.afterCollector || !slices.ContainsFunc(m.roots, func(o *outcome) bool { return o.epoch != 0 }) {
		return
	}
	m.collected = m.mayHoldOtherRows()
	late := s.rt.contexts.Late(n.id)
	if late.First().IsZero() {
		return
	}
	if m.collected {
		m.among = late
	}
	s.left = append(s.left, n)
}

// forgetLeft runs between two source messages, since one flush may be many writes.
func (s *contextSaver) forgetLeft() {
	for _, n := range s.left {
		s.rt.contexts.ForgetLate(n.id)
	}
	s.left = nil
}

// expireLate forgets the late messages that no write has followed for so long that the store's history would grow large.
func (s *contextSaver) expireLate() {
	if s.lateAge.observe(true, maxLateAge) > 0 || s.rt.settled.Load()-s.lateFrom > maxLag {
		s.rt.contexts.ForgetAllLate()
	}
}

// mayHoldOtherRows reports whether m may have taken rows of other messages out of context.
func (m *Msg) mayHoldOtherRows() bool {
	return slices.ContainsFunc(m.roots, func(o *outcome) bool {
		byTimer := o.epoch != 0 && (!o.sourced() || o.timed)
		return byTimer || m.mayHaveEmptiedContext(o)
	})
}

func (m *Msg) mayHaveEmptiedContext(o *outcome) bool {
	return m.mayComeFromContext(o) && (o.gathered || m.node.rt.contexts.HasArrays())
}
