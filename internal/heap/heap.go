// Package heap keeps a program within a machine with little memory.
package heap

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	// smallHeap is the size up to which a heap is left room, and slack the least room that it is left.
	// Go would collect a small heap after every few requests.
	smallHeap = 100 << 20
	slack     = 48 << 20
	// A server that allocates less than quietBytes in quietTime hands its spare memory back.
	quietTime  = 10 * time.Second
	quietBytes = 1 << 20
)

var (
	managed  atomic.Bool
	reserved atomic.Int64
)

// Reserve adds to the memory that is held only because the machine has plenty, and returns the sum.
// The heap is left as much room again, which spares it many collections while it grows.
func Reserve(bytes int64) int64 { return reserved.Add(bytes) }

// Manage lets a small heap grow freely between collections, and a large one only by a seventh. Left to double, the
// bodies that the memory budget admits would get a gateway with 256 MB killed. GOMEMLIMIT and a cgroup's limit still hold.
// It lasts until ctx ends. Only commands call it: a library leaves the collector to its program.
func Manage(ctx context.Context) {
	// The rest of a cgroup's or the machine's memory is for the program's code.
	ceiling, _ := memlimit.Set(memlimit.WithRatio(0.7), memlimit.WithProvider(memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)))
	common.Store(newClaims(ceiling))
	managed.Store(true)
	var adjust func(struct{})
	adjust = func(struct{}) {
		if ctx.Err() != nil {
			managed.Store(false)
			common.Store(nil)
			debug.SetMemoryLimit(ceiling)
			debug.SetGCPercent(100)
			return
		}
		const bookkeeping, smallest = 12 << 20, 4 << 20
		live := max(measure("/gc/heap/live:bytes"), smallest)
		needed := live*8/7 + measure("/memory/classes/heap/stacks:bytes") + bookkeeping + reserved.Load()
		debug.SetMemoryLimit(min(max(needed, smallHeap), ceiling))
		debug.SetGCPercent(int(max(100, 100*slack/live)))
		// The next collection frees this, and so calls again.
		runtime.AddCleanup(new([32]byte), adjust, struct{}{})
	}
	adjust(struct{}{})
	go releaseWhenQuiet(ctx)
}

// MakeRoom is called before an allocation. If that is huge, it collects first, since the last such one may be garbage
// by now. It does nothing unless the program has called [Manage].
func MakeRoom(size int64) {
	const huge = 24 << 20
	if size > huge && managed.Load() {
		runtime.GC()
	}
}

func releaseWhenQuiet(ctx context.Context) {
	const allocated = "/gc/heap/allocs:bytes"
	for before, released := int64(0), int64(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(quietTime):
		}
		now := measure(allocated)
		if now-before < quietBytes && now-released > 8*quietBytes {
			runtime.GC() // pools give up their buffers only at the second collection
			debug.FreeOSMemory()
			released = now
		}
		before = now
	}
}

func measure(name string) int64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
