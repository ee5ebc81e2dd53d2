package exec

import (
	"slices"

	"github.com/parqflow/parqflow/internal/store/block"
	"github.com/parqflow/parqflow/query/internal/aggregate"
	"github.com/parqflow/parqflow/query/internal/budget"
	"github.com/parqflow/parqflow/query/internal/filter"
	"github.com/parqflow/parqflow/query/internal/frame"
	"github.com/parqflow/parqflow/query/internal/group"
	"github.com/parqflow/parqflow/query/internal/plan"
	"github.com/parqflow/parqflow/query/internal/point"
	"github.com/parqflow/parqflow/query/internal/scan"
	"github.com/parqflow/parqflow/schema"
)

// reduction is the aggregates and selectors that one scan works out. A cell is one group in one bucket.
type reduction struct {
	*run
	calls  []*plan.Call
	states []aggregate.Accumulator
	// buckets has the cells of each group.
	buckets []group.Buckets
	cells   int
	// unsealed has the cells that may still get rows, if any call holds many values for one.
	unsealed []group.Bucket
	sealers  []aggregate.Sealer
	held     *budget.Share
}

// reducedBlock is the state of a block's own cells.
type reducedBlock struct {
	distinct *schema.Batch
	// groups has each cell's row of distinct, and starts the start of its bucket.
	groups []int32
	starts []int64
	states []aggregate.Accumulator
	// held is what the states take past freeBlockBytes.
	held *budget.Share
}

// decodedAtOnce is how many columns of a block are decoded at a time. A wildcard may name thousands.
const decodedAtOnce = 4

// freeBlockBytes is as much as the states of a block may take without counting, like its decoded columns.
const freeBlockBytes = 2 << 20

func (r *run) reduce(calls []*plan.Call, from, to int64) (*reduction, error) {
	d := &reduction{run: r, calls: calls, held: r.Budget.Share()}
	r.shares = append(r.shares, d.held)
	var inputs []frame.Column
	for _, call := range calls {
		state := call.New()
		d.states, inputs = append(d.states, state), append(inputs, call.Input)
		if sealer, ok := state.(aggregate.Sealer); ok && r.Window.Width > 0 {
			d.sealers = append(d.sealers, sealer)
		}
	}
	order := min(r.Order, scan.OldestFirst)
	onlyFirst, onlyLast := r.Window.Width == 0 && d.all("first"), r.Window.Width == 0 && d.all("last")
	if onlyLast {
		order = scan.NewestFirst
	}
	s := r.scan(from, to, order)
	s.Filter = filter.All{s.Filter, filter.ByStatistics{Filter: anyValue(inputs)}}
	if onlyFirst || onlyLast {
		d.endEarly(s)
	} else if r.Subqueries == nil {
		s.TaskRows = scan.TaskValues / len(calls)
	}
	s.UseOnCore = true // with many series or values, merging is as much work as reducing
	return d, scan.Run(s, d.reduceBlock, d.merge)
}

func (d *reduction) all(function string) bool {
	return !slices.ContainsFunc(d.calls, func(c *plan.Call) bool { return c.Name != function })
}

// endEarly passes over the rows that come after every series' first in the scan's order.
func (d *reduction) endEarly(s *scan.Scan) {
	var coverages []*coverage
	var found []point.Point
	for i, call := range d.calls {
		if call.Input.Absent {
			continue
		}
		coverages = append(coverages, d.newCoverage(s, &call.Input.Stored, func(number int32, from int64) bool {
			found = found[:0]
			for _, bucket := range d.bucketsOf(number) {
				found = d.states[i].Points(found, bucket.Number)
			}
			return len(found) > 0 && s.Order.Precedes(found[0].Time, from)
		}))
	}
	s.MayEnd = true
	s.Needless = func(file *block.File, from int64) (bool, error) {
		for _, c := range coverages {
			if needless, err := c.needless(file, from); !needless {
				return false, err
			}
		}
		return true, nil
	}
}

func (d *reduction) reduceBlock(f *frame.Frame) *reducedBlock {
	groups := group.ByColumns(f, d.By)
	cells, buckets, starts := groups, group.Labels{}, []int64(nil)
	if d.Window.Width > 0 {
		buckets, starts = group.ByTime(f, d.Table.Time, d.Window)
		cells = group.Combine(f, buckets, groups)
	}
	n := len(cells.First)
	b := &reducedBlock{distinct: group.Distinct(f, d.By, groups), groups: make([]int32, n), starts: make([]int64, n), held: d.Budget.Share()}
	for cell, at := range cells.First {
		b.groups[cell] = groups.Of[at]
		if starts != nil {
			b.starts[cell] = starts[buckets.Of[at]]
		}
	}
	size := 0
	for calls := range slices.Chunk(d.calls, decodedAtOnce) {
		if f.Stopped() {
			break
		}
		f.Briefly(func() {
			for _, call := range calls {
				state := call.Reduce(f, cells.Of, n)
				b.states, size = append(b.states, state), size+state.Size()
			}
		})
		f.Fail(b.held.Set(max(0, size-freeBlockBytes)))
	}
	return b
}

func (d *reduction) merge(b *reducedBlock, next int64) error {
	const perGroup, perCell = 32, 20
	b.held.Release()
	numbers, err := d.number(b.distinct)
	if err != nil {
		return err
	}
	d.buckets = append(d.buckets, make([]group.Buckets, d.groups.Len()-len(d.buckets))...)
	into := make([]int32, len(b.groups))
	for cell, label := range b.groups {
		into[cell] = d.buckets[numbers[label]].Find(b.starts[cell], int32(d.cells))
		if int(into[cell]) < d.cells {
			continue
		}
		d.cells++
		if d.sealers != nil {
			_, end := d.Window.Around(b.starts[cell])
			d.unsealed = append(d.unsealed, group.Bucket{Start: end, Number: into[cell]})
		}
	}
	for i, state := range d.states {
		state.Merge(b.states[i], into, d.cells)
	}
	d.seal(next)
	size := perGroup*len(d.buckets) + perCell*d.cells
	for _, state := range d.states {
		size += state.Size()
	}
	return d.held.Set(size)
}

// seal finishes the cells whose buckets end by a time that no row to come precedes.
func (d *reduction) seal(next int64) {
	d.unsealed = slices.DeleteFunc(d.unsealed, func(following group.Bucket) bool {
		if following.Start > next {
			return false
		}
		for _, sealer := range d.sealers {
			sealer.Seal(following.Number)
		}
		return true
	})
}

func (d *reduction) bucketsOf(number int32) []group.Bucket {
	if int(number) >= len(d.buckets) {
		return nil
	}
	return d.buckets[number].Sorted()
}

// points streams the results of a call for one group, in the order of the answer. Start is the time of a plan with no buckets.
func (d *reduction) points(call int, number int32, start int64) point.Stream {
	buckets, descending := d.bucketsOf(number), d.Descending()
	var ready, rest []point.Point
	return func() (point.Point, bool) {
		for len(rest) == 0 {
			if len(buckets) == 0 {
				return point.Point{}, false
			}
			bucket := buckets[0]
			if last := len(buckets) - 1; descending {
				bucket, buckets = buckets[last], buckets[:last]
			} else {
				buckets = buckets[1:]
			}
			if d.Window.Width == 0 {
				bucket.Start = start
			}
			ready = d.states[call].Points(ready[:0], bucket.Number)
			rest = d.timed(ready, d.calls[call], bucket.Start)
		}
		p := rest[0]
		rest = rest[1:]
		return p, true
	}
}

func (d *reduction) timed(points []point.Point, call *plan.Call, start int64) []point.Point {
	if d.Descending() {
		slices.Reverse(points)
	}
	for i := 0; i < len(points) && !call.OwnTimes; i++ {
		points[i].Time = start
	}
	return points
}
