package modbus

import (
	"context"
	"time"

	"github.com/parqflow/parqflow/node/internal/timeutil"
	"github.com/parqflow/parqflow/node/modbus/internal/bus"
)

// grid is the times that are a whole number of intervals after 1970.
type grid time.Duration

// floor returns the last time on the grid that is not after t.
func (g grid) floor(t time.Time) time.Time {
	return time.Unix(0, t.UnixNano()-t.UnixNano()%int64(g))
}

// await returns the time on the grid that the clock is at, once that is another than last. Times that have
// passed are not made up, since their readings are gone. It returns early if a sleep is cut short.
func (g grid) await(sleep func(time.Duration) bool, last time.Time) time.Time {
	for {
		now := time.Now()
		if slot := g.floor(now); !slot.Equal(last) {
			return slot
		}
		if !sleep(last.Add(time.Duration(g)).Sub(now)) {
			return last
		}
	}
}

// lag is how much longer the latest polls have taken than their interval. Quick polls work it off.
type lag time.Duration

// longLag is more than a busy gateway causes by itself.
const longLag = lag(250 * time.Millisecond)

func (l *lag) add(overrun time.Duration) { *l = min(max(*l+lag(overrun), 0), 2*longLag) }

func (l *lag) isLong() bool { return *l > longLag }

// backoff spaces the polls of a device that is away.
type backoff struct {
	rest     time.Duration
	failures int
}

// wait pauses after a poll that ended with err. A refused connection costs little, and is soon tried again.
// Silence holds up the other devices on the line.
func (b *backoff) wait(ctx context.Context, err error) {
	const redialAfter = 100 * time.Millisecond
	b.failures++
	switch failure := bus.FailureOf(err); {
	case err == nil:
		b.failures = 0
	case failure == bus.Unreachable:
		b.failures = 0
		timeutil.Sleep(ctx, redialAfter)
	case failure == bus.Silent && b.failures > 1:
		timeutil.Sleep(ctx, b.rest)
	}
}

// untilDone runs work, and returns as soon as ctx ends. A request cannot be interrupted, and a deploy
// must not wait for a device that is away.
func untilDone(ctx context.Context, work func()) {
	go work()
	<-ctx.Done()
}
