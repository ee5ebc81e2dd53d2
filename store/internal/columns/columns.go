// Package columns allocates, copies and compares typed columns for the packages that merge and store them.
package columns

import (
	"math"
	"sync/atomic"

	"github.com/parquet-go/bitpack/unsafecast"
	"golang.org/x/sync/errgroup"

	"github.com/parqflow/parqflow/internal/arena"
	"github.com/parqflow/parqflow/internal/cores"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/schema"
)

// New returns a column of that many rows, none of them null, whose values are yet to be set. memory may be nil.
func New(field schema.Field, rows int, memory *arena.Arena) schema.Column {
	c := schema.Column{Field: field}
	switch field.Type.Storage() {
	case schema.InInts:
		c.Ints = arena.Numbers[int64](memory, rows)
	case schema.InFloats:
		c.Floats = arena.Numbers[float64](memory, rows)
	case schema.InTexts:
		c.Texts = arena.Strings(memory, rows)
	}
	return c
}

// Empty returns a column with no rows, and room to append that many.
func Empty(field schema.Field, room int, memory *arena.Arena) schema.Column {
	c := New(field, room, memory)
	c.Ints, c.Floats, c.Texts = c.Ints[:0], c.Floats[:0], c.Texts[:0]
	return c
}

// zeros is the memory of every column of null numbers that fits in it.
var zeros [1 << 17]int64

// Nulls returns a column of nulls, which must not be changed.
func Nulls(field schema.Field, rows int) schema.Column {
	if rows > len(zeros) || field.Type.Storage() == schema.InTexts {
		return columnar.Nulls(field, rows)
	}
	c := schema.Column{Field: field, Present: unsafecast.Slice[byte](zeros[:])[:rows:rows]}
	if field.Type.Storage() == schema.InInts {
		c.Ints = zeros[:rows:rows]
	} else {
		c.Floats = unsafecast.Slice[float64](zeros[:])[:rows:rows]
	}
	return c
}

// CopyRows copies rows from..to of src into dst at row at. Dst has Present if src does.
func CopyRows(dst *schema.Column, at int, src *schema.Column, from, to int) {
	switch {
	case from == to:
	case src.Ints != nil:
		copy(dst.Ints[at:], src.Ints[from:to])
	case src.Floats != nil:
		copy(dst.Floats[at:], src.Floats[from:to])
	default:
		copy(dst.Texts[at:], src.Texts[from:to])
	}
	if src.Present != nil {
		copy(dst.Present[at:], src.Present[from:to])
	} else if dst.Present != nil {
		for row := at; row < at+to-from; row++ {
			dst.Present[row] = 1
		}
	}
}

// Equal reports whether two rows of columns of one type are both null, or have the same bits.
func Equal(a *schema.Column, i int, b *schema.Column, j int) bool {
	switch {
	case a.IsNull(i) || b.IsNull(j):
		return a.IsNull(i) == b.IsNull(j)
	case a.Floats != nil:
		return math.Float64bits(a.Floats[i]) == math.Float64bits(b.Floats[j])
	case a.Ints != nil:
		return a.Ints[i] == b.Ints[j]
	}
	return a.Texts[i] == b.Texts[j]
}

// Named picks columns by their names.
func Named(all []schema.Column, names []string) []*schema.Column {
	batch, picked := schema.Batch{Columns: all}, make([]*schema.Column, len(names))
	for i, name := range names {
		picked[i] = batch.Column(name)
	}
	return picked
}

// Each runs work for each column, on all cores if there are enough values to repay waking them.
func Each(columns, rows int, work func(column int) error) error {
	var next atomic.Int32
	run := func() error {
		for i := int(next.Add(1)) - 1; i < columns; i = int(next.Add(1)) - 1 {
			if err := work(i); err != nil {
				return err
			}
		}
		return nil
	}
	if columns*rows < 100_000 {
		return run()
	}
	var workers errgroup.Group
	for range min(columns, cores.Count()) {
		workers.Go(run)
	}
	return workers.Wait()
}
