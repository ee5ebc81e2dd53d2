package function

import (
	"sync/atomic"
	"time"
)

const (
	// busyRows is how long an array the code must be given for the engine to want headroom.
	busyRows     = 2000
	headroomSize = 24 << 20
	headroomTime = 10 * time.Second
)

// headroom spaces out garbage collections while code works through many rows. With an
// otherwise small heap, each such message would go through several, which cost as much
// as its own work. The collector counts these bytes as live, but nothing reads or writes them.
type headroom struct {
	bytes   atomic.Pointer[[]byte]
	release *time.Timer
}

func (h *headroom) keep() {
	if h.bytes.Load() == nil {
		h.bytes.Store(new(make([]byte, headroomSize)))
	}
	if h.release == nil {
		h.release = time.AfterFunc(headroomTime, func() { h.bytes.Store(nil) })
	}
	h.release.Reset(headroomTime)
}
