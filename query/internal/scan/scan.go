// Package scan walks the blocks of a table that a query needs, works on them on all cores, and hands on the results in order.
package scan

import (
	"errors"
	"fmt"
	"iter"
	"runtime/debug"

	"github.com/parqflow/parqflow/internal/query/stack"
	"github.com/parqflow/parqflow/internal/store/block"
	"github.com/parqflow/parqflow/query/internal/budget"
	"github.com/parqflow/parqflow/query/internal/filter"
	"github.com/parqflow/parqflow/query/internal/frame"
	"github.com/parqflow/parqflow/schema"
)

// Order is the order in which blocks are visited.
type Order int

// The orders. Those of time go by each block's earliest or latest row.
const (
	Stored Order = iota
	OldestFirst
	NewestFirst
)

// Precedes reports whether time a comes strictly before time b.
func (o Order) Precedes(a, b int64) bool { return a != b && a < b != (o == NewestFirst) }

// Scan says which rows to visit.
type Scan struct {
	Budget *budget.Budget
	Files  []*block.File
	// Stream, where it is set, gives the rows in place of files, as a subquery does. Sorted says that they come in the scan's order.
	Stream iter.Seq2[*schema.Batch, error]
	Sorted bool

	Time frame.Column
	// From and To are both included.
	From, To int64
	Filter   filter.Filter
	Order    Order
	// Offset is the number of chosen rows that the caller will drop. [Run] takes off those that it can pass over unread.
	Offset *int64
	// Needless, where it is set, reports that the rows of a file from a time on, in the scan's order, cannot change the answer.
	Needless func(file *block.File, from int64) (bool, error)
	// MayEnd says that the first blocks are likely to be enough, so that working ahead would be wasted.
	MayEnd bool
	// Columns is how many of them a block's result holds. The more, the fewer blocks are in hand at a time.
	Columns int
}

// Stop is returned by the user of a scan's results to end it without a fault.
var Stop = errors.New("the scan has given enough") //nolint:staticcheck // like fs.SkipAll, it is no error

// Run calls work, on any core, with each block in which rows are chosen. Then it calls use with the results, one at a time
// and in order. No row of a later block precedes the time next. A frame lasts until work returns, or if it is the result, until use does.
func Run[T any](s *Scan, work func(*frame.Frame) T, use func(result T, next int64) error) error {
	r := &run[T]{Scan: s, work: work, use: use}
	r.filter = filter.All{filter.Between(s.Time, s.From, s.To), s.Filter}
	if s.Order != Stored {
		r.filter = append(r.filter, filter.HasValue(s.Time))
	}
	err := r.all()
	for _, t := range r.ahead {
		<-t.done
		t.end()
	}
	if errors.Is(err, Stop) {
		return nil
	}
	return err
}

type run[T any] struct {
	*Scan
	filter filter.All
	work   func(*frame.Frame) T
	use    func(T, int64) error
	// ahead has the blocks that are started and not yet used.
	ahead []*task[T]
	used  int
}

type task[T any] struct {
	visit
	done   chan struct{}
	result T
	err    error
	free   func()
}

func (t *task[T]) end() {
	t.visit.end()
	t.free()
}

func (r *run[T]) all() error {
	visits := r.stored
	if r.Stream != nil {
		visits = r.streamed
	}
	if err := visits(r.filter, r.start); err != nil {
		return err
	}
	return r.drain(0)
}

// width is how many blocks may be in hand.
func (r *run[T]) width() int {
	most := r.Budget.Blocks()
	const cellsPerRow = 64
	if r.Columns > 0 {
		most = max(1, min(2, cellsPerRow/r.Columns))
	}
	if r.MayEnd {
		return min(most, r.used/2+1)
	}
	return most
}

// cellsOf is how many values are decoded for a block's result. A subquery's rows are in memory already.
func (r *run[T]) cellsOf(v visit) int64 {
	if r.Stream != nil {
		return 0
	}
	return int64(len(v.frame.Rows)) * int64(r.Columns)
}

func (r *run[T]) start(v visit) error {
	if r.Offset != nil && len(r.ahead) == 0 && *r.Offset >= int64(len(v.frame.Rows)) && filter.Passes(r.filter, v.frame) {
		*r.Offset -= int64(len(v.frame.Rows))
		v.end()
		return nil
	}
	free, err := r.Budget.HoldCells(r.cellsOf(v), func() error { return r.drain(0) })
	if err != nil {
		v.end()
		return err
	}
	t := &task[T]{visit: v, done: make(chan struct{}), free: free}
	r.ahead = append(r.ahead, t)
	if r.width() == 1 {
		r.perform(t)
	} else {
		go func() {
			stack.Grow()
			r.perform(t)
		}()
	}
	return r.drain(r.width() - 1)
}

func (r *run[T]) perform(t *task[T]) {
	defer close(t.done)
	defer func() {
		// No caller could recover from a panic in this goroutine, and a query must not end the process that takes the writes.
		if fault := recover(); fault != nil {
			t.err = fmt.Errorf("internal error in a query: %v\n%s", fault, debug.Stack())
		}
	}()
	r.Budget.OnCore(func() {
		t.frame.Check = r.Budget.Check
		filter.Apply(r.filter, t.frame)
		if len(t.frame.Rows) > 0 && !t.frame.Stopped() {
			t.result = r.work(t.frame)
		}
		if any(t.result) != any(t.frame) {
			t.frame.Free()
		}
		t.err = t.frame.Err()
	})
}

// drain uses results until at most that many blocks are in hand.
func (r *run[T]) drain(most int) error {
	for len(r.ahead) > most {
		t := r.ahead[0]
		r.ahead[0], r.ahead = nil, r.ahead[1:]
		r.used++
		if err := r.finish(t); err != nil {
			return err
		}
	}
	return nil
}

func (r *run[T]) finish(t *task[T]) error {
	<-t.done
	defer t.end()
	if t.err != nil || len(t.frame.Rows) == 0 {
		return t.err
	}
	return r.use(t.result, t.next)
}
