package flow

import (
	"slices"
	"sync"
	"time"
)

// timeSlice is how long an island may keep the loop from the others.
const timeSlice = 10 * time.Millisecond

// worker runs an island's slow code on a goroutine of its own, while the loop waits. If the code
// outlasts its time slice, the worker is away: it has the island's nodes and contexts to itself.
type worker struct {
	jobs    chan func() error
	results chan error
	timeout *time.Timer
	running sync.WaitGroup
	spent   time.Duration // on the loop: waited for it since the island last gave way

	// mu guards these while code runs.
	mu      sync.Mutex
	away    bool
	current *Msg            // in Input
	changes []contextChange // made while it is away
}

type contextChange struct {
	node *Node
	tie  bool
}

// isAway reports whether the island's nodes must be left alone. A nil island never is.
func (i *runGroup) isAway() bool { return i != nil && i.away }

// isBusy reports whether messages wait for the island's slow code.
func (i *runGroup) isBusy() bool { return i != nil && (i.away || len(i.work) > 0) }

func (g *graph) anyAway() bool { return slices.ContainsFunc(g.runGroups, (*runGroup).isAway) }

// execute runs n's code, for m if that is set, and reports whether it has finished. If it has not,
// [Runtime.rejoin] gets its result.
func (n *Node) execute(m *Msg, code func() error) (finished bool, err error) {
	rt, i := n.rt, n.runGroup
	rt.current = m
	if !n.slow {
		err = guard(code)
		rt.current = nil
		return true, err
	}
	if i.jobs == nil {
		i.jobs, i.results, i.timeout = make(chan func() error, 1), make(chan error, 1), time.NewTimer(timeSlice)
		go i.serve()
	}
	began := time.Now()
	i.timeout.Reset(timeSlice)
	i.running.Add(1)
	i.jobs <- code
	select {
	case err = <-i.results:
		rt.current, i.spent = nil, i.spent+time.Since(began)
		return true, err
	case <-i.timeout.C:
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	i.away, i.current, rt.current = true, m, nil
	go func() { rt.loop.push(event{kind: eventRejoin, node: n, msg: m, err: <-i.results}) }()
	return false, nil
}

func (w *worker) serve() {
	for code := range w.jobs {
		w.results <- guard(code)
		w.running.Done()
	}
}

// halt waits for the code that is away, so that the nodes can close.
func (g *graph) halt() {
	for _, i := range g.runGroups {
		i.running.Wait()
		g.rt.takeBack(i)
	}
}

// contextChanged is called by n's code, on the loop or on its worker.
func (n *Node) contextChanged(tie bool) {
	rt, i := n.rt, n.runGroup
	if n.slow {
		i.mu.Lock()
		defer i.mu.Unlock()
	}
	if !n.slow || !i.away {
		rt.contexts.changed(n, rt.current, tie)
	} else if change := (contextChange{n, tie}); !slices.Contains(i.changes, change) {
		i.changes = append(i.changes, change)
	}
}

// takeBack ends a worker's time away. It comes before the work that has waited, which may be the write of
// rows that the code took from context.
func (rt *Runtime) takeBack(i *runGroup) {
	for _, change := range i.changes {
		rt.contexts.changed(change.node, i.current, change.tie)
	}
	i.away, i.current, i.changes = false, nil, nil
}

// islandOf returns the island that an event is for, or nil.
func (rt *Runtime) islandOf(e event) *runGroup {
	switch {
	case e.kind == eventEmit || e.kind == eventUnpack:
		return rt.islandOfSource(e.msg.roots[0])
	case e.kind == eventSecure:
		return rt.islandOfSource(e.outcome)
	case e.kind == eventCall && e.node != nil:
		return e.node.runGroup
	case e.kind == eventDeliver || e.kind == eventDone || e.kind == eventFail:
		return e.msg.node.runGroup
	}
	return nil
}

func (rt *Runtime) islandOfSource(o *outcome) *runGroup {
	if g := rt.graph.Load(); len(g.runGroups) > 0 && g.byID[o.source] != nil {
		return g.byID[o.source].runGroup
	}
	return nil
}

// route handles an event, unless its island must wait.
func (rt *Runtime) route(e event) {
	i := rt.islandOf(e)
	arrival := e.kind == eventEmit || e.kind == eventUnpack || e.kind == eventSecure
	switch {
	case i != nil && arrival && (i.away || i.spent > timeSlice || len(i.arrivals) > 0):
		i.arrivals = append(i.arrivals, e)
		rt.planResume(i)
	case i.isBusy():
		i.work = append(i.work, e)
	default:
		rt.handle(e)
	}
}

// rejoin takes the result of code that was away, and handles the work that has waited for it.
func (rt *Runtime) rejoin(n *Node, m *Msg, err error) {
	i := n.runGroup
	rt.takeBack(i)
	if !n.closed.Load() {
		rt.executed(n, m, err)
	}
	for len(i.work) > 0 && !i.away {
		rt.handle(shift(&i.work))
	}
	rt.planResume(i)
}

// planResume queues the island behind the arrivals of the others.
func (rt *Runtime) planResume(i *runGroup) {
	if len(i.arrivals) > 0 && !i.away && !i.resuming {
		i.resuming = true
		rt.loop.arrive(event{kind: eventCall, fn: func() { rt.resume(i) }})
	}
}

// resume gives an island's arrivals one time slice.
func (rt *Runtime) resume(i *runGroup) {
	for i.spent = 0; len(i.arrivals) > 0 && !i.away && i.spent <= timeSlice; {
		rt.handle(shift(&i.arrivals))
		rt.loop.drain()
	}
	i.resuming = false
	rt.planResume(i)
}

func shift(queue *[]event) event {
	e := (*queue)[0]
	(*queue)[0] = event{}
	*queue = (*queue)[1:]
	if len(*queue) == 0 {
		*queue = nil
	}
	return e
}

// dismiss ends the worker of an island whose nodes have closed, and abandons what waits.
func (rt *Runtime) dismiss(i *runGroup) {
	if i.jobs != nil {
		close(i.jobs)
	}
	for _, e := range slices.Concat(i.work, i.arrivals) {
		rt.handle(e)
	}
	i.work, i.arrivals = nil, nil
}
