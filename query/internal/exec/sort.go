package exec

import (
	"cmp"
	"errors"
	"slices"
	"sort"

	"github.com/parqflow/parqflow/internal/arena"
	"github.com/parqflow/parqflow/query/internal/frame"
	"github.com/parqflow/parqflow/query/internal/group"
	"github.com/parqflow/parqflow/query/internal/scan"
	"github.com/parqflow/parqflow/schema"
)

// sortedRows are rows in order of time. Their first two columns are the time and the number of the group.
type sortedRows struct{ *schema.Batch }

func (s sortedRows) times() []int64          { return s.Columns[0].Ints }
func (s sortedRows) groups() []int64         { return s.Columns[1].Ints }
func (s sortedRows) values() []schema.Column { return s.Columns[2:] }

// sortedBlock is a block's rows, whose groups are still the block's own labels.
type sortedBlock struct {
	sortedRows
	distinct *schema.Batch
	size     int
}

// sorted gives columns in the scan's order of time. It may leave out all but the first most rows of each group.
// Only blocks whose times overlap are held together.
func (r *run) sorted(s *scan.Scan, columns []frame.Column, most int, use func(sortedRows) error) error {
	var held []*sortedBlock
	memory := r.Budget.Share()
	defer memory.Release()
	// release gives the rows that do not follow a time.
	release := func(until int64) error {
		var due []*schema.Batch
		size := 0
		for _, b := range held {
			n := sort.Search(b.Len, func(i int) bool { return s.Order.Precedes(until, b.times()[i]) })
			if n > 0 {
				due, b.Batch = append(due, b.Slice(0, n)), b.Slice(n, b.Len)
			}
			if b.Len > 0 {
				size += b.size
			}
		}
		held = slices.DeleteFunc(held, func(b *sortedBlock) bool { return b.Len == 0 })
		if err := merge(due, s.Order, use); err != nil {
			held = nil
			return err
		}
		return memory.Set(size)
	}
	s.Columns = len(columns)
	err := scan.Run(s, func(f *frame.Frame) *sortedBlock { return r.sortBlock(f, s.Order, columns, most) }, func(b *sortedBlock, next int64) error {
		numbers, err := r.number(b.distinct)
		if err != nil {
			return err
		}
		for row, label := range b.groups() {
			b.groups()[row] = int64(numbers[label])
		}
		held = append(held, b)
		return release(next)
	})
	if err == nil {
		err = release(s.End())
	}
	if errors.Is(err, scan.Stop) {
		return nil
	}
	return err
}

func (r *run) sortBlock(f *frame.Frame, order scan.Order, columns []frame.Column, most int) *sortedBlock {
	labels := group.ByColumns(f, r.By)
	counts := make([]int, len(labels.First))
	rows, groups := arena.Numbers[int32](f.Memory, len(f.Rows))[:0], []int64(nil)
	for _, at := range inOrder(f.Values(r.Table.Time, f.Rows).Ints, order, f.Memory) {
		if label := labels.Of[at]; counts[label] < most {
			counts[label]++
			rows, groups = append(rows, f.Rows[at]), append(groups, int64(label))
		}
	}
	batch := f.Take([]frame.Column{r.Table.Time}, rows)
	batch.Columns = append(batch.Columns, schema.Column{Field: schema.Field{Type: schema.Int64}, Ints: groups})
	for some := range slices.Chunk(columns, decodedAtOnce) {
		f.Briefly(func() { batch.Columns = append(batch.Columns, f.Take(some, rows).Columns...) })
	}
	return &sortedBlock{sortedRows{batch}, group.Distinct(f, r.By, labels), frame.Size(batch)}
}

// inOrder returns the places of times in an order. Equal times keep theirs, or newest first the reverse.
func inOrder(times []int64, order scan.Order, memory *arena.Arena) []int32 {
	places := arena.Numbers[int32](memory, len(times))
	copy(places, frame.AllRows(len(times)))
	if !slices.IsSorted(times) {
		slices.SortFunc(places, func(a, b int32) int { return cmp.Or(cmp.Compare(times[a], times[b]), cmp.Compare(a, b)) })
	}
	if order == scan.NewestFirst {
		slices.Reverse(places)
	}
	return places
}

// merge gives the rows of sorted runs as one, a piece at a time.
func merge(runs []*schema.Batch, order scan.Order, use func(sortedRows) error) error {
	for len(runs) > 0 {
		// No run gives more than its share of a piece, and none goes past the end of another's.
		share := max(1, frame.PieceRows(len(runs[0].Columns))/len(runs))
		until := sortedRows{runs[0]}.times()[min(share, runs[0].Len)-1]
		for _, run := range runs[1:] {
			if end := (sortedRows{run}).times()[min(share, run.Len)-1]; order.Precedes(end, until) {
				until = end
			}
		}
		var heads []*schema.Batch
		for i, run := range runs {
			if n := sort.Search(run.Len, func(row int) bool { return order.Precedes(until, sortedRows{run}.times()[row]) }); n > 0 {
				heads, runs[i] = append(heads, run.Slice(0, n)), run.Slice(n, run.Len)
			}
		}
		if err := use(interleave(heads, order)); err != nil {
			return err
		}
		runs = slices.DeleteFunc(runs, func(run *schema.Batch) bool { return run.Len == 0 })
	}
	return nil
}

func interleave(runs []*schema.Batch, order scan.Order) sortedRows {
	if len(runs) == 1 {
		return sortedRows{runs[0]}
	}
	all := sortedRows{frame.Empty(runs[0].Fields())}
	for _, run := range runs {
		frame.Append(all.Batch, run)
	}
	return sortedRows{all.Take(ByTime(all.times(), order))}
}

// ByTime returns the places of times in an order. Equal times keep theirs.
func ByTime(times []int64, order scan.Order) []int32 {
	places := slices.Clone(frame.AllRows(len(times)))
	slices.SortFunc(places, func(a, b int32) int {
		switch {
		case times[a] == times[b]:
			return cmp.Compare(a, b)
		case order.Precedes(times[a], times[b]):
			return -1
		}
		return 1
	})
	return places
}
