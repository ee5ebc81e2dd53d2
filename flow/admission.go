package flow

import (
	"context"
	"sync"
)

// Reasons for which the gate lets nothing in.
const (
	pausedForDeploy = 1 << iota
	pausedForContext
)

// admission admits source messages. It bounds the memory of the unsettled ones, and keeps sources that
// wait behind what the inbox has acknowledged.
type admission struct {
	limit int64
	flush chan struct{}

	mu          sync.Mutex
	count, used int64
	unflushed   int64  // bytes admitted since a flush was asked for
	fed         uint64 // the inbox's entries up to here have been admitted
	paused      int
	blocked     int // callers of enter that wait
	refusing    bool
	changed     chan struct{} // nil unless somebody waits
}

func (g *admission) init(limit int64) {
	g.limit, g.paused, g.flush = limit, pausedForDeploy, make(chan struct{}, 1)
}

// enter waits until a message may start, once the inbox has been fed up to after.
func (g *admission) enter(ctx context.Context, size int64, after uint64, waiting bool) error {
	limit := g.limit
	if waiting {
		// The inbox can always fill its share, so those who wait have more.
		limit += limit / 2
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for {
		if waiting && g.refusing {
			return ErrStopped
		}
		if g.paused == 0 && g.fed >= after && g.used < limit {
			g.add(size)
			return nil
		}
		if ctx.Err() != nil {
			return ErrBusy
		}
		if g.changed == nil {
			g.changed = make(chan struct{})
		}
		changed := g.changed
		g.blocked++
		g.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		g.mu.Lock()
		g.blocked--
	}
}

// add asks for a flush when half the memory is taken, so that the other half fills while it runs.
func (g *admission) add(size int64) {
	g.count++
	g.used += size
	g.unflushed = min(g.unflushed+size, g.used)
	if g.unflushed >= g.limit/2 {
		g.unflushed = 0
		g.wantFlush()
	}
}

func (g *admission) wantFlush() { signal(g.flush) }

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (g *admission) update(change func()) {
	g.mu.Lock()
	change()
	if g.changed != nil {
		close(g.changed)
		g.changed = nil
	}
	g.mu.Unlock()
}

// charge admits a message that a node made up, which cannot wait.
func (g *admission) charge(size int64) { g.update(func() { g.add(size) }) }
func (g *admission) leave(size int64)  { g.update(func() { g.count--; g.used -= size }) }
func (g *admission) feed(seq uint64)   { g.update(func() { g.fed = seq }) }
func (g *admission) refuse()           { g.update(func() { g.refusing = true }) }

func (g *admission) pause(reason int, on bool) {
	g.update(func() {
		g.paused &^= reason
		if on {
			g.paused |= reason
		}
	})
}

func (g *admission) load() (count, used int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.count, g.used
}

func (g *admission) position() uint64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.fed
}

// jammed reports whether a source waits because memory is full.
func (g *admission) jammed() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.blocked > 0 && g.used >= g.limit
}
