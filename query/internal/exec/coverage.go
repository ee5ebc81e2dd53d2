package exec

import (
	"github.com/parqflow/parqflow/internal/store/block"
	"github.com/parqflow/parqflow/query/internal/filter"
	"github.com/parqflow/parqflow/query/internal/frame"
	"github.com/parqflow/parqflow/query/internal/index"
	"github.com/parqflow/parqflow/query/internal/scan"
	"github.com/parqflow/parqflow/schema"
)

// coverage finds the files in which every series already has its answer, when only the first or last rows are wanted.
type coverage struct {
	*run
	// required, unless it is nil, is a column without which a row does not count.
	required *schema.Field
	// done reports that a group needs no rows from a time on. Once it is true for a group, it stays so.
	done   func(number int32, from int64) bool
	lookup *index.Lookup
	// waiting has the groups of each list of series that were not done when last asked.
	waiting map[*schema.Batch][]int32
	file    *block.File
	series  *schema.Batch
}

func (r *run) newCoverage(s *scan.Scan, required *schema.Field, done func(number int32, from int64) bool) *coverage {
	lookup := r.Index.Lookup(r.Budget, r.SeriesColumns, required)
	lookup.Expect(s.Visited)
	return &coverage{run: r, required: required, done: done, lookup: lookup, waiting: map[*schema.Batch][]int32{}}
}

// needless is a scan's Needless.
func (c *coverage) needless(file *block.File, from int64) (bool, error) {
	switch {
	case c.required != nil && file.Damage == nil && file.Presence[c.required.Name] == block.Empty:
		return true, nil
	case c.groups.Len() == 0:
		return false, nil
	case len(c.By) == 0:
		return c.done(0, from), nil
	}
	if file != c.file {
		series, err := c.lookup.In(file)
		if err != nil {
			return false, err
		}
		c.file, c.series = file, series
	}
	waiting, known := c.waiting[c.series]
	if !known {
		waiting = c.groupsOf(c.series)
	}
	for len(waiting) > 0 && c.done(waiting[0], from) {
		waiting = waiting[1:]
	}
	if len(c.waiting) >= mostLists {
		clear(c.waiting)
	}
	c.waiting[c.series] = waiting
	return len(waiting) == 0, nil
}

// mostLists bounds the memory of a dataset whose files all have other series.
const mostLists = 16

func (c *coverage) groupsOf(series *schema.Batch) []int32 {
	f := frame.New(block.Of(series))
	defer f.Free()
	filter.Apply(c.Series, f)
	return c.groups.Add(f.Take(c.By, f.Rows))
}
