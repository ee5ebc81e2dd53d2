package flow

import (
	"context"
	"fmt"
	"sync"
)

const (
	// roundsPerArrival bounds how long one message's descendants keep the next waiting, so a cycle starves nobody.
	roundsPerArrival = 64
	// batchesPerSource bounds how long a source's goroutine runs the loop before it hands over.
	batchesPerSource = 2
	// keptQueue is the largest queue whose memory is reused.
	keptQueue = 16 << 10
)

type eventKind uint8

const (
	eventDeliver eventKind = iota // msg has reached its node
	eventInput                    // msg, which has waited at its node, goes ahead
	eventDone                     // a node has finished msg, which it held
	eventFail                     // a node reports a failure of msg
	eventEmit                     // msg comes from a source that waits
	eventUnpack                   // msg comes from the inbox
	eventCall                     // run fn, for node if that is set
	eventSecure                   // run fn for the source of outcome
	eventRejoin                   // node's code, which ran in the background, has returned err
	eventIdle                     // all that an arrival caused at once has been handled
)

type event struct {
	kind    eventKind
	msg     *Msg
	err     error
	node    *Node
	fn      func()
	outcome *outcome
	sentBy  *queueRun // for a delivery, if the sender leads to a command
}

// loop handles events one at a time. Work goes breadth first, as in Node-RED, and an arrival starts
// only when the work before it is done, so messages reach a node in their order of arrival.
//
// Whoever finds the loop idle owns it: a source runs it itself, anyone else wakes its goroutine.
type loop struct {
	handle func(event)
	wake   chan struct{}
	ended  chan struct{}

	mu             sync.Mutex
	owned          bool
	work, arrivals []event

	spareWork, spareArrivals []event // the owner's
}

func (l *loop) init(handle func(event)) {
	l.handle, l.wake, l.ended = handle, make(chan struct{}, 1), make(chan struct{})
}

func (l *loop) serve(ctx context.Context) {
	defer close(l.ended)
	for {
		select {
		case <-l.wake:
			for ctx.Err() == nil && l.step() {
			}
		case <-ctx.Done():
			return
		}
	}
}

// add queues events and reports whether the caller now owns the loop.
func (l *loop) add(queue *[]event, events ...event) bool {
	l.mu.Lock()
	*queue = append(*queue, events...)
	idle := !l.owned
	l.owned = true
	l.mu.Unlock()
	return idle
}

func (l *loop) push(events ...event) {
	if l.add(&l.work, events...) {
		l.wake <- struct{}{}
	}
}

func (l *loop) arrive(e event) {
	if l.add(&l.arrivals, e) {
		l.wake <- struct{}{}
	}
}

func (l *loop) arriveAndRun(e event) {
	if !l.add(&l.arrivals, e) {
		return
	}
	for range batchesPerSource {
		if !l.step() {
			return
		}
	}
	l.wake <- struct{}{}
}

// call runs fn on the loop and waits for it, unless the loop has ended.
func (l *loop) call(fn func()) {
	done := make(chan struct{})
	l.arrive(event{kind: eventCall, fn: func() {
		defer close(done)
		fn()
	}})
	select {
	case <-done:
	case <-l.ended:
	}
}

// step handles a batch of arrivals. It reports whether there is more; if not, the loop has no owner.
func (l *loop) step() bool {
	l.drain()
	arrivals := l.take(&l.arrivals, l.spareArrivals)
	for _, e := range arrivals {
		l.handle(e)
		l.drain()
	}
	l.spareArrivals = recycle(arrivals)

	l.mu.Lock()
	defer l.mu.Unlock()
	l.owned = len(l.work)+len(l.arrivals) > 0
	return l.owned
}

func (l *loop) drain() {
	for range roundsPerArrival {
		work := l.take(&l.work, l.spareWork)
		for _, e := range work {
			l.handle(e)
		}
		l.spareWork = recycle(work)
		if len(work) == 0 {
			break
		}
	}
	l.handle(event{kind: eventIdle})
}

func (l *loop) take(queue *[]event, spare []event) []event {
	l.mu.Lock()
	taken := *queue
	*queue = spare
	l.mu.Unlock()
	return taken
}

func recycle(events []event) []event {
	if cap(events) > keptQueue {
		return nil
	}
	clear(events)
	return events[:0]
}

// guard turns a node's panic into an error, so that it fails one message and not the process.
func guard(fn func() error) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("internal error: %v", fault)
		}
	}()
	return fn()
}

// signal wakes the receiver of c, unless it is already due to wake.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
