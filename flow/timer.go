package flow

import (
	"sync/atomic"
	"time"
)

// Timer is a call that [Node.After] has planned.
type Timer struct {
	node    *Node
	fn      func()
	timer   atomic.Pointer[time.Timer]
	stopped atomic.Bool
}

// After runs fn on the loop after d, unless the timer is stopped by then.
//
// A node that holds no message can only start new work, so its timers wait while the flows have no
// memory left, and are dropped once the flows are stopping.
func (n *Node) After(d time.Duration, fn func()) *Timer {
	t := &Timer{node: n, fn: fn}
	t.arm(d)
	return t
}

func (t *Timer) arm(d time.Duration) {
	t.timer.Store(time.AfterFunc(d, func() { t.node.Post(t.fire) }))
}

func (t *Timer) fire() {
	n := t.node
	idle := n.held.empty() && len(n.retries.queue) == 0
	switch _, used := n.rt.admission.Load(); {
	case t.stopped.Load(), idle && n.graph.draining.Load():
	case idle && used >= 2*n.rt.options.MemoryLimit:
		t.arm(tickEvery)
	default:
		t.fn()
	}
}

// Stop cancels the call; on the loop it is never too late for that. A nil Timer may be stopped.
func (t *Timer) Stop() {
	if t != nil {
		t.stopped.Store(true)
		t.timer.Load().Stop()
	}
}
