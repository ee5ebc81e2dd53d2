package web

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// roomyHeap is the size up to which the heap may double between collections, as Go lets it.
const roomyHeap = 160 << 20

// keepHeapTight makes a large heap grow by a seventh between collections. Left to double, the bodies that the
// memory budget admits would get a gateway with 256 MB killed. GOMEMLIMIT and a cgroup's limit still hold.
func keepHeapTight(ctx context.Context) {
	// The rest of a cgroup's limit is for the program's code. Outside a cgroup, nothing changes.
	ceiling, _ := memlimit.Set(memlimit.WithRatio(0.7))
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	var limit int64
	var adjust func(struct{})
	adjust = func(struct{}) {
		if ctx.Err() != nil {
			debug.SetMemoryLimit(ceiling)
			return
		}
		metrics.Read(samples)
		const bookkeeping = 12 << 20
		needed := int64(samples[0].Value.Uint64()*8/7+samples[1].Value.Uint64()) + bookkeeping
		if wanted := min(max(needed, roomyHeap), ceiling); wanted != limit {
			limit = wanted
			debug.SetMemoryLimit(limit)
		}
		// The next collection frees this, and so calls again.
		runtime.AddCleanup(new([32]byte), adjust, struct{}{})
	}
	adjust(struct{}{})
}
