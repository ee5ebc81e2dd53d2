package flow

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	firstRetry = 100 * time.Millisecond
	lastRetry  = 5 * time.Second
)

// fail reports a failure, and then retries the message, sets it aside or finishes it.
func (rt *Runtime) fail(m *Msg, err error, mayRetry bool) {
	n := m.node
	m.state = msgFinished
	n.meter.failed.Add(1)
	retry := mayRetry && n.leadsToFile && IsTemporary(err) && m.owed()
	announced := retry && m.retried
	caught := !announced && n.announceFailure(m, err)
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
	if m.owed() && !IsKept(err) && (n.leadsToFile || hidden) {
		rt.setAside(m, err)
	} else {
		rt.finish(m)
	}
}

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
		r.trial.node.rt.input(r.trial)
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
			rt.input(next)
		}
	}
}

// faultSet holds the failures that are being retried, by where they are.
type faultSet struct {
	mu     sync.Mutex
	errors map[string]error
}

// set records or, for nil, clears a failure, and reports whether it is a new one.
func (t *faultSet) set(where string, err error) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil {
		delete(t.errors, where)
		return false
	}
	if t.errors == nil {
		t.errors = map[string]error{}
	}
	known := t.errors[where] != nil
	t.errors[where] = err
	return !known
}

func (t *faultSet) err() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	var all []error
	for _, where := range slices.Sorted(maps.Keys(t.errors)) {
		all = append(all, t.errors[where])
	}
	return errors.Join(all...)
}

// noteFault records the result of one of the runtime's own duties, and logs when it starts to fail.
func (rt *Runtime) noteFault(duty string, err error) {
	if rt.faults.set("runtime: "+duty, err) {
		rt.log.Error(err.Error())
	}
}
