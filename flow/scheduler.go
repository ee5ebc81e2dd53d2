package flow

import (
	"slices"
	"sync"
	"time"
)

// timeSlice is how long a run group may keep the loop from the others.
const timeSlice = 10 * time.Millisecond

// runGroup is a set of nodes that can affect one another, through wires or shared context, and of which some may run
// long. Their code runs on the group's goroutine while the loop waits. Code that outlasts its time slice goes on in the
// background: it has the group's nodes and contexts to itself, the group's events wait in their order, and the loop
// serves the rest.
type runGroup struct {
	rt   *Runtime
	name string // the same in the next deploy, unless the group has changed

	jobs    chan func() error
	results chan error
	timeout *time.Timer
	running sync.WaitGroup

	// These belong to the loop.
	work, arrivals []event       // that wait
	resuming       bool          // a call of resume is queued
	spent          time.Duration // waited for its code since the group last gave way

	// mu guards these while code runs.
	mu         sync.Mutex
	background bool
	current    *Msg            // in Input
	changes    []contextChange // made in the background
}

type contextChange struct {
	node        *Node
	affectsFile bool
}

// inBackground reports whether the group's nodes must be left alone. It is false for a nil group.
func (g *runGroup) inBackground() bool { return g != nil && g.background }

// isBusy reports whether messages wait for the group's code.
func (g *runGroup) isBusy() bool { return g != nil && (g.background || len(g.work) > 0) }

// execute runs n's code, for m if that is set, and reports whether it has finished. If it has not,
// [runGroup.rejoin] gets its result.
func (g *runGroup) execute(n *Node, m *Msg, code func() error) (finished bool, err error) {
	if g.jobs == nil {
		g.jobs, g.results, g.timeout = make(chan func() error, 1), make(chan error, 1), time.NewTimer(timeSlice)
		go g.serve()
	}
	began := time.Now()
	g.timeout.Reset(timeSlice)
	g.running.Add(1)
	g.jobs <- code
	select {
	case err = <-g.results:
		g.spent += time.Since(began)
		return true, err
	case <-g.timeout.C:
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.background, g.current = true, m
	go func() { g.rt.loop.push(event{kind: eventRejoin, node: n, msg: m, err: <-g.results}) }()
	return false, nil
}

func (g *runGroup) serve() {
	for code := range g.jobs {
		g.results <- guard(code)
		g.running.Done()
	}
}

// contextChanged is called by n's code, on the group's goroutine.
func (g *runGroup) contextChanged(n *Node, affectsFile bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.background {
		g.rt.saver.changed(n, g.rt.dispatcher.current, affectsFile)
	} else if change := (contextChange{n, affectsFile}); !slices.Contains(g.changes, change) {
		g.changes = append(g.changes, change)
	}
}

// leaveBackground records what the code did to context. It comes before the work that has waited, which may be
// the write of rows that the code took from context.
func (g *runGroup) leaveBackground() {
	for _, change := range g.changes {
		g.rt.saver.changed(change.node, g.current, change.affectsFile)
	}
	g.background, g.current, g.changes = false, nil, nil
}

// postpone queues an event that must wait for the group, and reports whether it did.
func (g *runGroup) postpone(e event) bool {
	arrival := e.kind == eventEmit || e.kind == eventUnpack || e.kind == eventSecure
	switch {
	case arrival && (g.background || g.spent > timeSlice || len(g.arrivals) > 0):
		g.arrivals = append(g.arrivals, e)
		g.planResume()
	case g.isBusy():
		g.work = append(g.work, e)
	default:
		return false
	}
	return true
}

// afterBacklog has fn run on the loop once all that waits for the group is handled. If nothing waits, it only reports false.
func (g *runGroup) afterBacklog(fn func()) bool {
	if !g.isBusy() && len(g.arrivals) == 0 {
		return false
	}
	g.arrivals = append(g.arrivals, event{kind: eventCall, fn: fn})
	g.planResume()
	return true
}

// rejoin takes the result of code that ran in the background, and handles the work that has waited for it.
func (g *runGroup) rejoin(n *Node, m *Msg, err error) {
	g.leaveBackground()
	if !n.closed.Load() {
		g.rt.dispatcher.executed(n, m, err)
	}
	for len(g.work) > 0 && !g.background {
		g.rt.dispatcher.handle(shift(&g.work))
	}
	g.planResume()
}

// planResume queues the group behind the arrivals of the others.
func (g *runGroup) planResume() {
	if len(g.arrivals) > 0 && !g.background && !g.resuming {
		g.resuming = true
		g.rt.loop.arrive(event{kind: eventCall, fn: g.resume})
	}
}

// resume gives the group's arrivals one time slice.
func (g *runGroup) resume() {
	for g.spent = 0; len(g.arrivals) > 0 && !g.background && g.spent <= timeSlice; {
		g.rt.dispatcher.handle(shift(&g.arrivals))
		g.rt.loop.drain()
	}
	g.resuming = false
	g.planResume()
}

// close ends the goroutine of a group whose nodes have closed, and abandons what waits.
func (g *runGroup) close() {
	if g.jobs != nil {
		close(g.jobs)
	}
	for _, e := range slices.Concat(g.work, g.arrivals) {
		g.rt.dispatcher.handle(e)
	}
	g.work, g.arrivals = nil, nil
}

// shift removes and returns the first of a queue.
func shift[T any](queue *[]T) T {
	first := (*queue)[0]
	clear((*queue)[:1])
	*queue = (*queue)[1:]
	if len(*queue) == 0 {
		*queue = nil
	}
	return first
}
