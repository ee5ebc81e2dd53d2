package function

import (
	"fmt"
	"runtime/metrics"
	"sync"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/dop251/goja"
)

const (
	watchInterval = 50 * time.Millisecond
	// maxGrowth is how much memory one turn may take.
	maxGrowth = 1 << 30
)

// An interrupt cannot reach into a regular expression that backtracks, so that needs its own limit.
func init() { regexp2.DefaultMatchTimeout = defaultTimeout + time.Second }

// watchdog interrupts a turn that takes too long or too much memory. Its timer
// runs only while there are turns, and a turn costs it no more than a lock.
type watchdog struct {
	vm *goja.Runtime

	mu     sync.Mutex
	limit  time.Duration // 0 between turns
	armed  bool
	seen   time.Time // when the timer first found this turn
	heap   uint64    // then
	reason error
}

func (w *watchdog) begin(limit time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.limit, w.seen = limit, time.Time{}
	if !w.armed {
		w.armed = true
		time.AfterFunc(watchInterval, w.look)
	}
}

func (w *watchdog) end() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.limit, w.reason = 0, nil
	w.vm.ClearInterrupt()
}

// verdict returns why the turn must end, if it must.
func (w *watchdog) verdict() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.reason
}

func (w *watchdog) look() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.armed = w.limit > 0; !w.armed {
		return
	}
	time.AfterFunc(watchInterval, w.look)
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	switch heap := sample[0].Value.Uint64(); {
	case w.reason != nil:
	case w.seen.IsZero():
		w.seen, w.heap = time.Now(), heap
	case time.Since(w.seen) >= w.limit:
		w.reason = fmt.Errorf("the code timed out after %v and was stopped; look for an endless loop, or raise the node's timeout", w.limit)
	case heap > w.heap+maxGrowth:
		w.reason = fmt.Errorf("the code took more than %d MiB of memory and was stopped; look for an endless loop", maxGrowth>>20)
	}
	if w.reason != nil {
		w.vm.Interrupt(w.reason)
	}
}
