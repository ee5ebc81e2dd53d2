package clock

import (
	"sync"
	"time"
)

// Arrivals follows series of messages through the hour that repeats, for a backlog that arrives long after it.
// It goes by the times of arrival and not by the order of calls, so a replayed message gets the same answer.
// It is safe for concurrent use.
type Arrivals struct {
	mu     sync.Mutex
	series map[[3]string]*progress
}

type progress struct {
	// latest is the latest wall-clock time so far, and arrived when its message came.
	latest, arrived time.Time
	// back is when the first message with an earlier time came after it.
	back time.Time
}

// SteppedBack reports whether a series has started the repeated hour again, with this message or before it.
func (a *Arrivals) SteppedBack(series [3]string, wall, received time.Time) bool {
	const mostSeries = 100_000
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.series == nil || len(a.series) >= mostSeries {
		a.series = map[[3]string]*progress{}
	}
	switch p := a.series[series]; {
	case p == nil, p.back.IsZero() && wall.After(p.latest):
		a.series[series] = &progress{latest: wall, arrived: received}
	case p.back.IsZero() && wall.Before(p.latest) && received.After(p.arrived):
		p.back = received
		return true
	case !p.back.IsZero():
		return !received.Before(p.back)
	}
	return false
}
