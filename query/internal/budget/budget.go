// Package budget holds queries to their limits of time, size and memory, and shares the cores between them.
package budget

import (
	"cmp"
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/semaphore"

	"github.com/parqflow/parqflow/internal/cores"
	"github.com/parqflow/parqflow/internal/heap"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

// Limits bound what queries may cost.
type Limits struct {
	// Time is how long a query may work without giving a row.
	Time time.Duration
	// Buckets bounds the time buckets that are filled in, over all series.
	Buckets int
	Series  int
	// Memory bounds what all running queries hold of their answers.
	Memory int64
}

// mostRunning bounds the queries that hold decoded blocks. Further ones wait their turn.
const mostRunning = 6

// Pool is what the queries of one process share.
type Pool struct {
	limits         Limits
	held           atomic.Int64
	running, cores chan struct{}
	// unclaimed is held by the one query that runs without a claim on the heap.
	unclaimed chan struct{}
	// fewerCores is taken as well while writing reports that rows are arriving.
	fewerCores chan struct{}
	writing    func() bool
	// cells is the room for wide blocks.
	cells *semaphore.Weighted
}

// NewPool returns a pool in which no query runs.
func NewPool(limits Limits, writing func() bool) *Pool {
	count := cores.Count()
	return &Pool{
		limits: limits, writing: writing, running: make(chan struct{}, mostRunning), unclaimed: make(chan struct{}, 1),
		cores: make(chan struct{}, count), fewerCores: make(chan struct{}, max(1, count-1)), cells: semaphore.NewWeighted(mostCells),
	}
}

// Budget is one query's part of a pool. Its workers may check it, take cores, and each use shares of their own.
type Budget struct {
	ctx   context.Context
	pool  *Pool
	held  atomic.Int64
	began time.Time
	// deadline counts from began.
	deadline     atomic.Int64
	turnReleased bool
	releaseHeap  func()
}

// Start waits for a query's turn. [Budget.End] must follow.
func (p *Pool) Start(ctx context.Context) (*Budget, error) {
	if err := p.awaitTurn(ctx, p.running); err != nil {
		return nil, err
	}
	release, err := p.claimHeap(ctx)
	if err != nil {
		<-p.running
		return nil, err
	}
	b := &Budget{ctx: ctx, pool: p, began: time.Now(), releaseHeap: release}
	b.Progress()
	return b, nil
}

func (p *Pool) awaitTurn(ctx context.Context, turns chan<- struct{}) error {
	select {
	case turns <- struct{}{}:
		return nil
	default: // only a query that must wait sets a timer, which wakes another thread
	}
	select {
	case turns <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(max(p.limits.Time, time.Second)):
		return schema.Errorf(store.ErrBusy, "other queries are running; try again in a moment")
	}
}

// claimHeap finds memory for a query's blocks. Where there is none to claim, queries run one at a time, so that large writes keep none out.
func (p *Pool) claimHeap(ctx context.Context) (release func(), err error) {
	const blockMemory = 40 << 20
	if len(p.running) > 1 {
		if release, ok := heap.TryClaim(blockMemory); ok {
			return release, nil
		}
	}
	return func() { <-p.unclaimed }, p.awaitTurn(ctx, p.unclaimed)
}

// End gives back all that the query holds.
func (b *Budget) End() {
	b.pool.held.Add(-b.held.Load())
	b.ReleaseTurn()
}

// ReleaseTurn gives the query's turn to the next, once it will read no more blocks. A slow client then holds up no one.
func (b *Budget) ReleaseTurn() {
	if !b.turnReleased {
		b.turnReleased = true
		b.releaseHeap()
		<-b.pool.running
	}
}

// Check fails once the client has left or the time is up.
func (b *Budget) Check() error {
	if time.Since(b.began) > time.Duration(b.deadline.Load()) {
		return schema.Errorf(schema.ErrTooLarge, "the query took longer than %v; ask about a shorter time, or raise --query-timeout", b.pool.limits.Time)
	}
	return b.ctx.Err()
}

// Pause stops the time while rows are being given, which takes as long as the client does.
func (b *Budget) Pause() { b.deadline.Store(math.MaxInt64) }

// Progress starts the time anew, after rows have been given.
func (b *Budget) Progress() {
	spent := time.Since(b.began)
	b.deadline.Store(int64(spent + min(b.pool.limits.Time, math.MaxInt64-spent)))
}

// OnCore runs work when a core is free of other queries' work. With all cores busy, each step of a write would wait
// for a block to be finished. So while rows are arriving, only a short query that runs alone may have them all.
func (b *Budget) OnCore(work func()) {
	const short = 25 * time.Millisecond
	if (len(b.pool.running) > 1 || time.Since(b.began) > short) && b.pool.writing() {
		b.pool.fewerCores <- struct{}{}
		defer func() { <-b.pool.fewerCores }()
	}
	b.pool.cores <- struct{}{}
	defer func() { <-b.pool.cores }()
	work()
}

// Blocks is how many blocks the query may have in hand. Alone it has several for each core, so that one large block
// leaves none of them idle. Beside other queries the cores are busy anyway, and more would only take memory.
func (b *Budget) Blocks() int {
	const most = 8
	return max(2, min(4*cap(b.pool.cores), most)/max(1, len(b.pool.running)))
}

// Blocks of more than freeCells decoded values share room for mostCells, which is the widest row group that the store writes.
const freeCells, mostCells = 1 << 20, 8 << 20

// HoldCells waits for room to decode that many values, and returns a function that frees it.
// Before it waits it calls makeRoom, which must free all the room that the query holds.
func (b *Budget) HoldCells(cells int64, makeRoom func() error) (free func(), err error) {
	if cells <= freeCells {
		return func() {}, nil
	}
	cells = min(cells, mostCells)
	free = func() { b.pool.cells.Release(cells) }
	if b.pool.cells.TryAcquire(cells) {
		return free, nil
	}
	if err := makeRoom(); err != nil {
		return nil, err
	}
	waiting, cancel := context.WithDeadline(b.ctx, b.began.Add(time.Duration(b.deadline.Load())))
	defer cancel()
	if b.pool.cells.Acquire(waiting, cells) != nil {
		return nil, cmp.Or(b.ctx.Err(), schema.Errorf(store.ErrBusy, "other queries are reading wide rows; try again in a moment, or ask for fewer columns"))
	}
	return free, nil
}

// Series fails if an answer may not have that many series.
func (b *Budget) Series(n int) error {
	if most := b.pool.limits.Series; n > most {
		return schema.Errorf(schema.ErrTooLarge, "the query has more than %d series; group by fewer columns, add a condition, or raise --query-series", most)
	}
	return nil
}

// Buckets fails if an answer may not have that many time buckets.
func (b *Budget) Buckets(n float64) error {
	if most := b.pool.limits.Buckets; n > float64(most) {
		return schema.Errorf(schema.ErrTooLarge, "the query has %.0f time buckets, and the limit is %d; use wider buckets or a shorter time, "+
			"leave empty buckets out with fill(none), or raise --query-buckets", n, most)
	}
	return nil
}

// Share is the memory of one part of a query.
type Share struct {
	budget *Budget
	held   int64
}

// Share returns a share that holds nothing yet.
func (b *Budget) Share() *Share { return &Share{budget: b} }

// Grow adds to the share, and fails as [Share.Set] does.
func (s *Share) Grow(bytes int) error { return s.Set(int(s.held) + bytes) }

// Set states how much the part holds now. It fails if that is more than before, and more than is free.
func (s *Share) Set(bytes int) error {
	b, more := s.budget, int64(bytes)-s.held
	s.held += more
	own := b.held.Add(more)
	switch most, all := b.pool.limits.Memory, b.pool.held.Add(more); {
	case more <= 0:
		return nil
	case own > most:
		return schema.Errorf(schema.ErrTooLarge, "the query needs more than %s of memory; ask for fewer rows, buckets or series, or raise --query-memory", humanize.IBytes(uint64(most)))
	case all > most && own > most/(4*mostRunning): // a small query is never turned away for a large one
		return schema.Errorf(store.ErrBusy, "other queries are using the memory that this one needs; try again in a moment")
	}
	return nil
}

// Release gives the share's memory back.
func (s *Share) Release() { _ = s.Set(0) } // only growth can fail
