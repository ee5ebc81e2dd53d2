package httpio

import (
	"context"
	"io"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/parqflow/parqflow/internal/arena"
	"github.com/parqflow/parqflow/internal/heap"
)

const (
	// smallBody divides the memory in two pools, so that a slow large upload never keeps a sensor's readings out.
	smallBody = 1 << 20
	// tinyBody needs no share, so that a reading always gets in. The limit on connections bounds their sum.
	tinyBody = 4 << 10
	// progress is how much of a body must arrive to earn another stall timeout.
	progress = 1 << 10
	// memoryWait is how long a request queues for memory before it is told to come back.
	memoryWait = 3 * time.Second
	// lingerTime is how long the rest of a refused body is read and dropped.
	lingerTime = 3 * time.Second
)

// Limits bound what requests may cost.
type Limits struct {
	// MaxBody is the largest body in bytes, before and after decompression.
	MaxBody int64
	// Memory is the budget for large bodies in flight. Small ones get an eighth as much again.
	Memory int64
	// Stall is how long a client may send next to nothing.
	Stall time.Duration
	// Answer is how long a flow may take to answer.
	Answer time.Duration
}

// Intake admits request bodies within one memory budget.
type Intake struct {
	limits       Limits
	small, large pool
}

// pool is memory that bodies queue for.
type pool struct {
	free *semaphore.Weighted
	// growing bounds the bodies that hold some of the pool while they wait for more, as one that
	// is being inflated does, so that they are never all waiting for each other.
	growing *semaphore.Weighted
}

// NewIntake returns an Intake. The budget always has room for one body of the largest size.
func NewIntake(limits Limits) *Intake {
	limits.Memory = max(limits.Memory, limits.MaxBody)
	small := max(limits.Memory/8, 2*smallBody)
	return &Intake{
		limits: limits,
		small:  pool{semaphore.NewWeighted(small), semaphore.NewWeighted(small - smallBody)},
		large:  pool{semaphore.NewWeighted(limits.Memory), semaphore.NewWeighted(limits.Memory)},
	}
}

// Limit lets next call [ReadBody], and gives the body's memory back when next returns.
func (in *Intake) Limit(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		b := &body{ReadCloser: r.Body, intake: in, writer: w, ctx: r.Context(), releaseHeap: func() {}}
		// The original stays as it is: net/http looks at its body to decide how to end the exchange.
		limited := *r
		limited.Body = b
		defer func() {
			b.releaseHeap()
			b.release()
			if !b.ended && r.ContentLength != 0 {
				b.linger()
			}
		}()
		next.ServeHTTP(w, &limited)
	})
}

// LimitsOf returns the limits of a request that came through [Intake.Limit].
func LimitsOf(r *http.Request) Limits { return r.Body.(*body).intake.limits }

// Reserve counts memory that answering a request takes against the same budget, until it is answered.
func Reserve(r *http.Request, size int64) error { return r.Body.(*body).reserve(size) }

// body is a request body with the memory that is reserved for it.
type body struct {
	io.ReadCloser
	intake        *Intake
	writer        http.ResponseWriter
	ctx           context.Context
	small, large  int64 // bytes reserved in each pool
	sinceDeadline int   // bytes read since the deadline last moved
	ended         bool
	memory        *arena.Arena
	releaseHeap   func()
}

// Read moves the read deadline on for as long as the client makes progress.
func (b *body) Read(p []byte) (int, error) {
	if b.sinceDeadline >= progress && !b.ended {
		b.sinceDeadline = 0
		b.allow(b.intake.limits.Stall)
	}
	n, err := b.ReadCloser.Read(p)
	b.sinceDeadline += n
	b.ended = b.ended || err != nil
	return n, err
}

func (b *body) allow(d time.Duration) {
	_ = http.NewResponseController(b.writer).SetReadDeadline(time.Now().Add(d)) // only a test recorder has no deadline
}

// reserve raises the body's share of the budget to size bytes.
func (b *body) reserve(size int64) error {
	// Bodies that still grow must leave room in the small pool for any one body, and must all fit the large pool at full size.
	from, held, claim := b.intake.small, &b.small, b.small
	if size > smallBody {
		size = min(size, b.intake.limits.Memory)
		from, held, claim = b.intake.large, &b.large, size
	}
	more := size - *held
	if more <= 0 || size <= tinyBody {
		return nil
	}
	if *held == 0 {
		claim = 0
	}
	if !from.free.TryAcquire(more) && !b.await(from, more, claim) {
		return errBusy()
	}
	*held += more
	if held == &b.large {
		b.intake.small.release(&b.small)
	}
	return nil
}

func errBusy() error {
	return Errorf(http.StatusServiceUnavailable, "the server is busy with other requests; send this one again in a moment")
}

// claimHeap waits for the memory of a large body and its rows. It gives up an earlier claim first, so that bodies never wait for each other's.
func (b *body) claimHeap(size int64) error {
	if size <= smallBody {
		return nil
	}
	b.releaseHeap()
	ctx, cancel := context.WithTimeout(b.ctx, memoryWait)
	defer cancel()
	b.sinceDeadline = progress
	var ok bool
	b.releaseHeap, ok = heap.Claim(ctx, heap.WithRows(size))
	if !ok {
		return errBusy()
	}
	return nil
}

// await queues for more of a pool, and reports whether it got it.
func (b *body) await(from pool, more, claim int64) bool {
	if !from.growing.TryAcquire(claim) {
		return false
	}
	defer from.growing.Release(claim)
	ctx, cancel := context.WithTimeout(b.ctx, memoryWait)
	defer cancel()
	b.sinceDeadline = progress // waiting for memory does not count as the client stalling
	return from.free.Acquire(ctx, more) == nil
}

func (p pool) release(held *int64) {
	if *held > 0 {
		p.free.Release(*held)
		*held = 0
	}
}

func (b *body) release() {
	b.intake.small.release(&b.small)
	b.intake.large.release(&b.large)
}

// linger sends the reply and drops the rest of the body. Closing on unread data would reset the
// connection, and a client that sends its whole body before it reads would never see the refusal.
func (b *body) linger() {
	if http.NewResponseController(b.writer).Flush() == nil {
		b.allow(lingerTime)
		_, _ = io.Copy(io.Discard, b.ReadCloser)
	}
}
