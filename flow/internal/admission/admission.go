// Package admission decides when a source's message may start. It bounds the memory of the unsettled messages,
// and keeps the sources that wait for an outcome behind what the inbox has acknowledged.
package admission

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/parqflow/parqflow/internal/errkind"
)

var (
	// ErrClosed is the answer to a waiting source after [Control.Close].
	ErrClosed = errkind.Temporary(errors.New("the flows are stopping or were redeployed"))
	// ErrTimeout means that the caller's context ended before there was room.
	ErrTimeout = errkind.Temporary(errors.New("too many messages are waiting to be written"))
)

// Reason is why nothing is admitted.
type Reason int

// The reasons for a pause.
const (
	Deploy Reason = 1 << iota
	ContextSave
)

// Control admits messages. It is safe for concurrent use.
type Control struct {
	limit int64
	flush chan struct{}

	mu          sync.Mutex
	count, used int64
	unflushed   int64     // bytes admitted since a flush was asked for
	flushed     time.Time // when that was
	fed         uint64    // the inbox's entries up to here have been admitted
	paused      Reason
	blocked     int // callers of Enter that wait
	closed      bool
	changed     chan struct{} // nil unless somebody waits
}

// New returns a control for so many bytes. It is paused for [Deploy].
func New(limit int64) *Control {
	return &Control{limit: limit, paused: Deploy, flush: make(chan struct{}, 1)}
}

// Enter waits until there is room for a message, and the inbox has been fed up to the entry after.
// Awaited says that its source waits for the outcome.
func (c *Control) Enter(ctx context.Context, size int64, after uint64, awaited bool) error {
	limit := c.limit
	if awaited {
		// The inbox can always fill the limit, so these have more.
		limit += limit / 2
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		if awaited && c.closed {
			return ErrClosed
		}
		if c.paused == 0 && c.fed >= after && c.used < limit {
			c.add(size)
			return nil
		}
		if ctx.Err() != nil {
			return ErrTimeout
		}
		if c.changed == nil {
			c.changed = make(chan struct{})
		}
		changed := c.changed
		c.blocked++
		c.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		c.mu.Lock()
		c.blocked--
	}
}

// add asks for a flush when most of the memory is taken, since each one rewrites files.
// In a flood it does so at half, so that the other half fills while the flush runs.
func (c *Control) add(size int64) {
	c.count++
	c.used += size
	c.unflushed = min(c.unflushed+size, c.used)
	const flood = 250 * time.Millisecond
	if c.unflushed >= c.limit/8*7 || c.unflushed >= c.limit/2 && time.Since(c.flushed) < flood {
		c.unflushed, c.flushed = 0, time.Now()
		c.RequestFlush()
	}
}

// RequestFlush asks for the paced writes to be published. It never blocks.
func (c *Control) RequestFlush() {
	select {
	case c.flush <- struct{}{}:
	default:
	}
}

// FlushRequests has a value when a flush has been asked for since the last one was taken.
func (c *Control) FlushRequests() <-chan struct{} { return c.flush }

func (c *Control) update(change func()) {
	c.mu.Lock()
	change()
	if c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
	c.mu.Unlock()
}

// Charge admits a message that cannot wait, because a node made it.
func (c *Control) Charge(size int64) { c.update(func() { c.add(size) }) }

// Leave gives back the room of a message that has settled.
func (c *Control) Leave(size int64) { c.update(func() { c.count--; c.used -= size }) }

// SetFed says that the inbox's entries up to this one have been admitted.
func (c *Control) SetFed(entry uint64) { c.update(func() { c.fed = entry }) }

// Close refuses the sources that wait for an outcome, from now on.
func (c *Control) Close() { c.update(func() { c.closed = true }) }

// Pause begins or ends a pause for one reason.
func (c *Control) Pause(reason Reason, on bool) {
	c.update(func() {
		c.paused &^= reason
		if on {
			c.paused |= reason
		}
	})
}

// Load returns the number of unsettled messages, and their bytes.
func (c *Control) Load() (count, used int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.count, c.used
}

// Fed returns the last entry that was given to SetFed.
func (c *Control) Fed() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.fed
}

// Full reports whether a source waits because there is no room.
func (c *Control) Full() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.blocked > 0 && c.used >= c.limit
}
