package flow

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

const (
	firstRetry = 100 * time.Millisecond
	lastRetry  = 5 * time.Second
)

// retries holds a node's messages from a temporary failure on, in order. The first is tried alone,
// after a growing pause, and once it is through the rest follow.
type retries struct {
	queue []*Msg
	trial *Msg
	pause time.Duration
	timer *Timer
}

func (r *retries) add(m *Msg) {
	if m.node.stores {
		m.Receipt() // it has been let go, and takes its place now
	}
	m.state, m.retried = msgQueued, true
	i, _ := slices.BinarySearchFunc(r.queue, m, func(a, b *Msg) int { return cmp.Compare(a.turn, b.turn) })
	r.queue = slices.Insert(r.queue, i, m)
}

func (r *retries) failed(m *Msg, err error) {
	n := m.node
	n.rt.faults.set(n.id, fmt.Errorf("%w (messages wait and are retried)", err))
	if r.trial == m {
		r.trial, m.state = nil, msgQueued
	} else {
		r.add(m)
	}
	if r.timer == nil && r.trial == nil {
		r.pause = min(max(firstRetry, 2*r.pause), lastRetry)
		r.timer = n.After(r.pause, r.try)
	}
}

func (r *retries) try() {
	r.timer.Stop()
	r.timer = nil
	if r.trial == nil && len(r.queue) > 0 {
		r.trial = r.queue[0]
		r.trial.node.rt.dispatcher.input(r.trial)
	}
}

// passed is told of each message that has succeeded or failed for good.
func (r *retries) passed(m *Msg) {
	if r.trial != m {
		return
	}
	rt := m.node.rt
	rt.faults.set(m.node.id, nil)
	waiting := slices.DeleteFunc(r.queue, func(other *Msg) bool { return other == m })
	*r = retries{}
	for _, next := range waiting {
		if len(r.queue) > 0 {
			r.add(next)
		} else {
			rt.dispatcher.input(next)
		}
	}
}
