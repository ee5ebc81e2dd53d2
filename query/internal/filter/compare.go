package filter

import (
	"bytes"
	"cmp"
	"regexp"

	"github.com/influxdata/influxql"
	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/parqflow/parqflow/internal/store/block"
	"github.com/parqflow/parqflow/query/internal/frame"
	"github.com/parqflow/parqflow/schema"
)

// comparison compares a column with a constant.
type comparison[T cmp.Ordered] struct {
	column   frame.Column
	values   func(schema.Column) []T
	op       influxql.Token
	constant T
}

func ints(c schema.Column) []int64      { return c.Ints }
func unsigned(c schema.Column) []uint64 { return unsafecast.Slice[uint64](c.Ints) }
func floats(c schema.Column) []float64  { return c.Floats }
func texts(c schema.Column) []string    { return c.Texts }

// outcomes says whether the comparison is met by a value below, at and above the constant.
func (c *comparison[T]) outcomes() (below, at, above bool) {
	op := c.op
	return op == influxql.LT || op == influxql.LTE || op == influxql.NEQ,
		op == influxql.EQ || op == influxql.LTE || op == influxql.GTE,
		op == influxql.GT || op == influxql.GTE || op == influxql.NEQ
}

func (c *comparison[T]) judge(f *frame.Frame) verdict {
	stats := f.Stats(c.column)
	bounds := c.values(stats.Bounds)
	if stats.Presence == block.Empty {
		return noRows
	}
	if len(bounds) != 2 || !(bounds[0] <= bounds[1]) { //nolint:staticcheck // a bound may be NaN
		return someRows
	}
	below, at, above := c.outcomes()
	hasBelow, hasAt, hasAbove := bounds[0] < c.constant, bounds[0] <= c.constant && c.constant <= bounds[1], bounds[1] > c.constant
	mayMeet := hasBelow && below || hasAt && at || hasAbove && above
	mayFail := hasBelow && !below || hasAt && !at || hasAbove && !above
	switch {
	case !mayMeet:
		return noRows
	case mayFail || stats.Presence != block.Complete || c.column.Stored.Type.Storage() == schema.InFloats: // bounds leave NaN out
		return someRows
	}
	return allRows
}

func (c *comparison[T]) keep(f *frame.Frame, rows []int32) []int32 {
	v := f.Vector(c.column)
	values, constant := c.values(v.Values), c.constant
	below, at, above := c.outcomes()
	ifBelow, ifAt, ifAbove := bit(below), bit(at), bit(above)
	marks := make([]byte, len(values))
	for i, value := range values {
		marks[i] = bit(value < constant)&ifBelow | bit(value == constant)&ifAt | bit(value > constant)&ifAbove
	}
	return keepMarked(f, rows, v, marks)
}

func bit(b bool) byte {
	if b {
		return 1
	}
	return 0
}

func keepMarked(f *frame.Frame, rows []int32, v *block.Vector, marks []byte) []int32 {
	for i, present := range v.Values.Present {
		marks[i] &= present
	}
	switch bytes.Count(marks, []byte{1}) {
	case 0:
		return nil
	case len(marks):
		return rows
	}
	return f.Keep(rows, v, marks)
}

// match tests a column of text against a regular expression.
type match struct {
	column  frame.Column
	pattern *regexp.Regexp
	wanted  bool
}

func (m *match) judge(f *frame.Frame) verdict {
	stats := f.Stats(m.column)
	bounds := stats.Bounds.Texts
	switch uniform := len(bounds) == 2 && bounds[0] == bounds[1]; {
	case stats.Presence == block.Empty, uniform && m.pattern.MatchString(bounds[0]) != m.wanted:
		return noRows
	case uniform && stats.Presence == block.Complete:
		return allRows
	}
	return someRows
}

func (m *match) keep(f *frame.Frame, rows []int32) []int32 {
	v := f.Vector(m.column)
	marks := make([]byte, len(v.Values.Texts))
	for i, text := range v.Values.Texts {
		marks[i] = bit(m.pattern.MatchString(text) == m.wanted)
	}
	return keepMarked(f, rows, v, marks)
}
