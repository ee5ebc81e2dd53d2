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
	// TaskRows, unless it is 0, lets small blocks be worked on together until they have so many rows.
	// Handing each to another core would take about as long as the work.
	TaskRows int
	// UseOnCore says that using a result takes a core, as working it out does.
	UseOnCore bool
}

// TaskValues is about how many values are worth a task.
const TaskValues = 16 << 10

// mostPerTask bounds the blocks of a task, since each may keep a file open.
const mostPerTask = 16

// Stop is returned by the user of a scan's results to end it without a fault.
var Stop = errors.New("the scan has given enough") //nolint:staticcheck // like fs.SkipAll, it is no error

// Run calls work, on any core, with each block in which rows are chosen. Then it calls use with the results, one at a time
// and in order. No row of a later block precedes the time next. A frame lasts until work returns, or if it is the result, until use does.
func Run[T any](s *Scan, work func(*frame.Frame) T, use func(result T, next int64) error) error {
	r := &run[T]{Scan: s, work: work, use: use, next: &task[T]{}}
	r.filter = filter.All{filter.Between(s.Time, s.From, s.To), s.Filter}
	if s.Order != Stored {
		r.filter = append(r.filter, filter.HasValue(s.Time))
	}
	err := r.all()
	for _, t := range r.ahead {
		<-t.done
		t.end()
	}
	r.next.end()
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
	// ahead has the tasks that are started and not yet used, and next is the one that is being filled.
	ahead []*task[T]
	next  *task[T]
	used  int
}

// task is the blocks that one goroutine works on.
type task[T any] struct {
	blocks []taskBlock[T]
	rows   int
	done   chan struct{}
}

type taskBlock[T any] struct {
	visit
	result T
	err    error
	free   func()
}

func (b *taskBlock[T]) end() {
	b.visit.end()
	b.free()
}

func (t *task[T]) end() {
	for i := range t.blocks {
		t.blocks[i].end()
	}
}

func (r *run[T]) all() error {
	visits := r.stored
	if r.Stream != nil {
		visits = r.streamed
	}
	if err := visits(r.filter, r.start); err != nil {
		return err
	}
	return r.flush()
}

// width is how many tasks may be in hand.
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
	idle := len(r.ahead) == 0 && len(r.next.blocks) == 0
	if r.Offset != nil && idle && *r.Offset >= int64(len(v.frame.Rows)) && filter.Passes(r.filter, v.frame) {
		*r.Offset -= int64(len(v.frame.Rows))
		v.end()
		return nil
	}
	free, err := r.Budget.HoldCells(r.cellsOf(v), r.flush)
	if err != nil {
		v.end()
		return err
	}
	t := r.next
	t.blocks, t.rows = append(t.blocks, taskBlock[T]{visit: v, free: free}), t.rows+len(v.frame.Rows)
	if t.rows < r.TaskRows && len(t.blocks) < mostPerTask {
		return nil
	}
	r.launch(r.width() == 1)
	return r.drain(r.width() - 1)
}

// launch starts the next task, on this goroutine if the scan would only wait for it.
func (r *run[T]) launch(here bool) {
	t := r.next
	t.done = make(chan struct{})
	r.ahead, r.next = append(r.ahead, t), &task[T]{blocks: make([]taskBlock[T], 0, len(t.blocks))}
	if here {
		r.perform(t)
		return
	}
	go func() {
		stack.Grow()
		r.perform(t)
	}()
}

func (r *run[T]) perform(t *task[T]) {
	defer close(t.done)
	r.Budget.OnCore(func() {
		for i := range t.blocks {
			r.workOn(&t.blocks[i])
		}
	})
}

func (r *run[T]) workOn(b *taskBlock[T]) {
	defer func() {
		// No caller could recover from a panic in this goroutine, and a query must not end the process that takes the writes.
		if fault := recover(); fault != nil {
			b.err = fmt.Errorf("internal error in a query: %v\n%s", fault, debug.Stack())
		}
	}()
	b.frame.Check = r.Budget.Check
	filter.Apply(r.filter, b.frame)
	if len(b.frame.Rows) > 0 && !b.frame.Stopped() {
		b.result = r.work(b.frame)
	}
	if any(b.result) != any(b.frame) {
		b.frame.Free()
	}
	b.err = b.frame.Err()
}

// flush uses the results of all blocks so far.
func (r *run[T]) flush() error {
	if len(r.next.blocks) > 0 {
		r.launch(true)
	}
	return r.drain(0)
}

// drain uses results until at most that many tasks are in hand.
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

func (r *run[T]) finish(t *task[T]) (err error) {
	<-t.done
	defer t.end()
	useAll := func() {
		for i := 0; i < len(t.blocks) && err == nil; i++ {
			b := &t.blocks[i]
			err = b.err
			if err == nil && len(b.frame.Rows) > 0 {
				err = r.use(b.result, b.next)
			}
		}
	}
	if r.UseOnCore {
		r.Budget.OnCore(useAll)
	} else {
		useAll()
	}
	return err
}
