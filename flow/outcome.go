package flow

import (
	"sync/atomic"
	"time"

	"github.com/parqflow/parqflow/flow/internal/inbox"
	"github.com/parqflow/parqflow/internal/order"
)

// messageOverhead estimates the memory of an unsettled message, beyond its data: that of its
// outcome, its properties and its write.
const messageOverhead = 2000

// outcome is the fate of one source message. It settles when its last message has finished.
type outcome struct {
	rt   *Runtime
	self [1]*outcome // the roots of a message that derives from this one alone

	pending     atomic.Int32 // unfinished messages; it never rises again from 0
	writing     atomic.Int32 // those at a node that stores
	beforeWrite atomic.Int32 // those elsewhere on the way to a file
	awaited     atomic.Bool

	// These are fixed before the first message is sent.
	retained bool
	restates bool
	resent   bool           // its sender may have delivered it before
	retried  bool           // it is a retry, or the replay of one
	run      order.Position // marks a replay or retry, and is zero otherwise
	retry    *retryRun
	received time.Time
	source   string
	size     int64
	staged   uint64 // the number of the staged write that it is for, or 0
	ticket   *Ticket
	reply    any

	// The rest belongs to the loop.
	over, syncing bool
	runaway       bool           // its messages were cut out of a cycle
	timed         bool           // a timer has changed context for it
	gathered      bool           // it has changed the context of a node that keeps messages back
	position      order.Position // zero until it is needed
	pack          func() []byte
	data          []byte     // of its inbox entry
	seq           uint64     // of its inbox entry, or 0
	loggedAt      uint64     // how many outcomes had settled when that entry was new
	epoch         uint64     // in which the context store began to track it, or 0
	waitForSync   []*outcome // those that stay open until its entry is synced
	link          link[outcome]
}

func (o *outcome) init(rt *Runtime, received time.Time) *outcome {
	if received.IsZero() {
		received = time.Now()
	}
	o.rt, o.received, o.self[0] = rt, received, o
	o.pending.Store(1)
	return o
}

// sourced reports whether a source brought the message, rather than a timer or a button.
func (o *outcome) sourced() bool { return o.source != "" }

// mustKeep reports whether data would be lost if a failure were only reported to whoever waits.
func (o *outcome) mustKeep() bool { return o.ticket == nil || o.seq != 0 || o.epoch != 0 }

func (o *outcome) retain(count int) bool {
	for {
		pending := o.pending.Load()
		if pending <= 0 {
			return false
		}
		if o.pending.CompareAndSwap(pending, pending+int32(count)) {
			return true
		}
	}
}

func (o *outcome) release() { o.rt.releaseTogether(o.self[:]) }

// releaseTogether retires the entries of the outcomes that settle in one step. If a checkpoint had only some of
// those whose rows were written together, a replay would put the others into a write that the store does not know.
func (rt *Runtime) releaseTogether(outcomes []*outcome) {
	for _, o := range outcomes {
		o.countDown()
	}
	if d := &rt.dispatcher; len(d.retiring) > 0 {
		rt.inbox.Retire(d.retiring...)
		d.retiring = d.retiring[:0]
	}
}

// awaitSyncs keeps outcomes open until the entries of them all are synced, so that they can settle together.
func awaitSyncs(outcomes []*outcome) {
	var last *outcome
	for _, o := range outcomes {
		if o.syncing && (last == nil || o.seq > last.seq) {
			last = o
		}
	}
	if last == nil {
		return
	}
	for _, o := range outcomes {
		o.pending.Add(1)
	}
	last.waitForSync = append(last.waitForSync, outcomes...)
}

func (o *outcome) countDown() {
	if o.over {
		return
	}
	if o.pending.Add(-1) > 0 {
		if o.ticket != nil {
			o.ticket.secure()
		}
		return
	}
	if o.staged != 0 {
		o.rt.contexts.Unstage(o.staged)
	}
	if o.epoch != 0 {
		o.rt.contexts.Settle(o.epoch, o.seq)
	} else if o.seq != 0 {
		o.rt.dispatcher.retiring = append(o.rt.dispatcher.retiring, o.seq)
	}
	o.rt.settled.Add(1)
	o.end()
}

// abandon gives up on an outcome whose nodes have closed. Its entry stays in the inbox.
func (o *outcome) abandon() {
	if o.over {
		return
	}
	o.pending.Store(0)
	if o.ticket != nil {
		o.ticket.fail(ErrStopped, o.seq == 0 || o.syncing)
	}
	if o.epoch != 0 {
		// Context is restored before the next snapshot, or a closing node started the outcome.
		o.seq = 0
		o.rt.contexts.Settle(o.epoch, 0)
	}
	o.end()
}

func (o *outcome) end() {
	o.over, o.data, o.pack = true, nil, nil
	o.rt.dispatcher.open.remove(&o.link)
	o.rt.admission.Leave(o.size)
	if o.ticket != nil {
		o.ticket.resolve()
	}
}

// moveToInbox moves a waiting source's message into the inbox, if it is not there and can be.
func (o *outcome) moveToInbox() {
	if o.seq != 0 || o.pack == nil || o.over {
		return
	}
	err := guard(func() error { o.data = o.pack(); return nil })
	o.pack = nil
	if err != nil {
		o.ticket.fail(err, true)
		return
	}
	if o.position.IsZero() {
		o.position = o.rt.counter.Next()
	}
	o.log()
}

// log writes the message to the inbox as a new entry, which takes the place of its old one, if any.
// The outcome cannot settle meanwhile.
func (o *outcome) log() {
	rt, old := o.rt, o.seq
	synced := func(err error) {
		o.syncing = false
		if err == nil && old != 0 {
			rt.inbox.Retire(old)
			signal(rt.urgent) // until then a replay would bring both
		} else if err != nil {
			o.seq = old
			if o.ticket != nil && old == 0 {
				o.ticket.fail(Temporary(err), true)
				o.ticket.resolve()
			}
		}
		waited := o.waitForSync
		o.waitForSync = nil
		rt.releaseTogether(append(waited, o))
		if waited != nil {
			signal(rt.urgent)
		}
	}
	o.syncing, o.loggedAt = true, rt.settled.Load()
	o.pending.Add(1)
	report := func(err error) { rt.loop.push(event{kind: eventCall, fn: func() { synced(err) }}) }
	var err error
	o.seq, err = rt.inbox.Adopt(inbox.Entry{Source: o.source, Received: o.received, Position: o.position, Data: o.data, Retried: o.retried}, report)
	if err != nil {
		report(err)
	}
}

// fail records a failure. It is unsafe if it means that the data may not have been stored.
func (t *Ticket) fail(err error, unsafe bool) {
	if t.resolved {
		return
	}
	t.err = worseFailure(t.err, err)
	if unsafe {
		t.safeErr = worseFailure(t.safeErr, err)
	}
}

// worseFailure prefers the first failure, unless its data was kept and that of the second was not.
func worseFailure(first, second error) error {
	if first == nil || IsKept(first) && !IsKept(second) {
		return second
	}
	return first
}

// resolve tells the source the outcome. That comes before the outcome settles if a write is being retried.
func (t *Ticket) resolve() {
	if !t.resolved {
		t.resolved = true
		t.awaited.Store(false)
		close(t.done)
		t.secure()
	}
}

// mayEndInContext reports whether a message that is still held may end in context, which no wire shows.
func (o *outcome) mayEndInContext() bool {
	source := o.rt.Node(o.source)
	return source != nil && source.feedsContext && o.pending.Load() > o.writing.Load()
}

// secure answers the callers of Secure if nothing can be lost any more, and works towards that if not.
func (t *Ticket) secure() {
	if len(t.securing) == 0 {
		return
	}
	if !t.resolved {
		if t.beforeWrite.Load() > 0 || t.mayEndInContext() {
			t.moveToInbox()
		}
		inInbox := t.seq != 0 && !t.syncing
		exposed := t.beforeWrite.Load() > 0 && !inInbox
		if t.syncing || exposed && t.safeErr == nil || t.writing.Load() > 0 && t.awaited.Load() {
			return
		}
		if t.writing.Load() > 0 && !inInbox {
			// The write is paced, so hurry it.
			t.awaited.Store(true)
			t.rt.admission.RequestFlush()
			return
		}
		t.awaited.Store(false)
	}
	for _, answer := range t.securing {
		answer <- t.safeErr
	}
	t.securing = nil
}
