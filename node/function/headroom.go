package function

import (
	"sync"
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
	mu      sync.Mutex
	bytes   []byte
	release *time.Timer
}

var sharedHeadroom headroom

func (h *headroom) keep() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.bytes == nil {
		h.bytes = make([]byte, headroomSize)
	}
	if h.release == nil {
		h.release = time.AfterFunc(headroomTime, h.drop)
	}
	h.release.Reset(headroomTime)
}

func (h *headroom) drop() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.bytes = nil
}
