package heap

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// Bodies, queries and the inbox each have a budget of their own, but a small machine has no room for all of them at once.
// So their large pieces of work also claim a part of one common budget.

// unclaimed is what a busy server takes without any large work.
const unclaimed = 48 << 20

type claims struct {
	size int64
	free *semaphore.Weighted
}

var common atomic.Pointer[claims]

func newClaims(ceiling int64) *claims {
	size := max(1, ceiling-unclaimed)
	return &claims{size, semaphore.NewWeighted(size)}
}

// Claim waits its turn for size bytes of the common budget, or all of it if that is less. It reports false if ctx ends first.
// Either way release must be called once. There is no such budget unless the program has called [Manage].
func Claim(ctx context.Context, size int64) (release func(), ok bool) {
	c := common.Load()
	if c == nil {
		return func() {}, true
	}
	size = min(size, c.size)
	if !c.free.TryAcquire(size) && c.free.Acquire(ctx, size) != nil {
		return func() {}, false
	}
	return func() { c.free.Release(size) }, true
}

// TryClaim is [Claim] without the wait.
func TryClaim(size int64) (release func(), ok bool) {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	return Claim(ended, size)
}

// WithRows adds to the size of a large input what its rows take while they are stored, a few chunks at a time.
func WithRows(size int64) int64 {
	const mostDecoded = 40 << 20
	return size + min(2*size, mostDecoded)
}
