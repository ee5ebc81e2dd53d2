package flow

import (
	"fmt"
	"time"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/memlimit"
)

// partOverhead estimates the memory of one of many messages that share an outcome, beyond its properties.
const partOverhead = 500

// Stream sends the many messages that derive from one, no faster than the nodes after it finish them.
type Stream struct {
	from        *Msg
	window      int64 // the bytes that may be unfinished
	unchecked   int64 // bytes sent since the last wait
	count, size int64 // of all that was sent
}

// Stream returns a stream from the first output of the node that holds m. Use it off the loop.
func (m *Msg) Stream() *Stream { return &Stream{from: m, window: m.node.rt.options.MemoryLimit / 4} }

// Send sends one message, and waits if too many are unfinished. After an error, send no more.
func (s *Stream) Send(properties *value.Object) error {
	size := int64(value.Size(properties)) + partOverhead
	s.count, s.size, s.unchecked = s.count+1, s.size+size, s.unchecked+size
	s.from.node.Send(s.from.Derive(properties))
	if s.unchecked < s.from.node.rt.options.MemoryLimit/2 {
		return nil
	}
	s.unchecked = 0
	return s.wait()
}

// wait returns when the writes are published and the rest is within the window. The window grows for a node
// that wants more before it lets go, as a join does.
func (s *Stream) wait() error {
	n, o := s.from.node, s.from.roots[0]
	var stuck stall
	for before := int32(0); !n.closed.Load(); time.Sleep(drainPoll) {
		var pending, writing int32
		var busy bool
		n.rt.loop.call(func() { pending, writing, busy = o.pending.Load(), o.writing.Load(), n.runGroup.isBusy() })
		stalls := stuck.observe(pending == before && writing == 0 && !busy, n.rt.options.Stall/10)
		before = pending
		switch {
		case writing > 0:
			n.rt.admission.RequestFlush()
		case int64(pending-1)*(s.size/s.count) <= s.window:
			return nil
		case stalls > 0 && s.window < int64(memlimit.PerMessage()):
			s.window = min(2*s.window, int64(memlimit.PerMessage()))
		case stalls >= 10*evictAfter:
			return fmt.Errorf("a later node holds %d MiB of its parts and lets none go; give a join a count", s.window>>20)
		}
	}
	return ErrStopped
}
