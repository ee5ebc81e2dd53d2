// Package filter chooses the rows that meet a condition. It asks a block's statistics first, and tests each entry of
// a dictionary once. A null or NaN meets no comparison.
package filter

import (
	"slices"

	"github.com/influxdata/influxql"

	"github.com/parqflow/parqflow/internal/arena"
	"github.com/parqflow/parqflow/internal/store/block"
	"github.com/parqflow/parqflow/query/internal/expr"
	"github.com/parqflow/parqflow/query/internal/frame"
	"github.com/parqflow/parqflow/schema"
)

// Filter is a condition that is ready to run. It is safe for concurrent use.
type Filter interface {
	// judge decides for a whole block, without reading it.
	judge(*frame.Frame) verdict
	// keep returns those of rows that meet the condition.
	keep(f *frame.Frame, rows []int32) []int32
}

// verdict is how many of a block's rows meet a condition.
type verdict int

const (
	noRows verdict = iota
	someRows
	allRows
)

// Apply narrows a frame's rows.
func Apply(filter Filter, f *frame.Frame) { f.Rows = apply(filter, f, f.Rows) }

// Excludes reports whether statistics show that no row of the frame meets the condition.
func Excludes(filter Filter, f *frame.Frame) bool { return filter.judge(f) == noRows }

// Passes reports whether statistics show that every row of the frame meets the condition.
func Passes(filter Filter, f *frame.Frame) bool { return filter.judge(f) == allRows }

func apply(filter Filter, f *frame.Frame, rows []int32) []int32 {
	switch v := filter.judge(f); {
	case v == noRows || len(rows) == 0:
		return nil
	case v == allRows:
		return rows
	case f.Stopped():
		return nil
	}
	return filter.keep(f, rows)
}

// All is met where each of its filters is.
type All []Filter

func (all All) judge(f *frame.Frame) verdict {
	v := allRows
	for _, filter := range all {
		v = min(v, filter.judge(f))
	}
	return v
}

func (all All) keep(f *frame.Frame, rows []int32) []int32 {
	for _, filter := range all {
		rows = apply(filter, f, rows)
	}
	return rows
}

// Any is met where one of its filters is.
type Any []Filter

func (some Any) judge(f *frame.Frame) verdict {
	v := noRows
	for _, filter := range some {
		v = max(v, filter.judge(f))
	}
	return v
}

func (some Any) keep(f *frame.Frame, rows []int32) []int32 {
	met := arena.Numbers[byte](f.Memory, int(rows[len(rows)-1])+1)
	clear(met)
	for _, filter := range some {
		for _, row := range apply(filter, f, rows) {
			met[row] = 1
		}
	}
	return f.Keep(rows, &block.Vector{}, met)
}

// HasValue is met where a column is not null.
type HasValue frame.Column

func (h HasValue) judge(f *frame.Frame) verdict {
	return [...]verdict{block.Empty: noRows, block.Partial: someRows, block.Complete: allRows}[f.Stats(frame.Column(h)).Presence]
}

func (h HasValue) keep(f *frame.Frame, rows []int32) []int32 {
	if v := f.Vector(frame.Column(h)); v.Values.Present != nil {
		return f.Keep(rows, v, v.Values.Present)
	}
	return rows
}

// expression is any condition, evaluated row by row.
type expression struct {
	// condition has symbols for the columns.
	condition influxql.Expr
	columns   []frame.Column
	// step is how many rows are evaluated at a time.
	step int
}

func (*expression) judge(*frame.Frame) verdict { return someRows }

func (e *expression) keep(f *frame.Frame, rows []int32) []int32 {
	if len(e.columns) == 1 {
		if v := f.Vector(e.columns[0]); v.Values.Len() < len(rows) {
			return f.Keep(rows, v, e.marks(f, []schema.Column{v.Values}, v.Values.Len()))
		}
	}
	inputs := make([]schema.Column, len(e.columns))
	for i, c := range e.columns {
		inputs[i] = f.Values(c, rows)
	}
	marks := e.marks(f, inputs, len(rows))
	kept := make([]int32, 0, len(rows))
	for i, row := range rows {
		if marks[i] == 1 {
			kept = append(kept, row)
		}
	}
	return kept
}

func (e *expression) marks(f *frame.Frame, inputs []schema.Column, n int) []byte {
	marks, all := make([]byte, n), &schema.Batch{Len: n, Columns: inputs}
	for from := 0; from < n && !f.Stopped(); from += e.step {
		some := all.Slice(from, min(from+e.step, n))
		for i, v := range expr.Evaluate(e.condition, some.Columns, some.Len, schema.Field{Type: schema.Boolean}).Ints {
			marks[from+i] = byte(v)
		}
	}
	return marks
}

func newExpression(condition influxql.Expr, bind func(*influxql.VarRef) frame.Column) *expression {
	e := &expression{condition: influxql.CloneExpr(condition), step: frame.PieceRows(expr.Size(condition))}
	for _, ref := range expr.Refs(e.condition) {
		column := bind(ref)
		if !slices.Contains(e.columns, column) {
			e.columns = append(e.columns, column)
		}
		*ref = *expr.Symbol(slices.Index(e.columns, column), ref.Type)
	}
	return e
}

// ByStatistics passes over the blocks that statistics rule out for its filter, and keeps every row of the others.
type ByStatistics struct{ Filter Filter }

func (b ByStatistics) judge(f *frame.Frame) verdict {
	if b.Filter.judge(f) == noRows {
		return noRows
	}
	return allRows
}

func (ByStatistics) keep(_ *frame.Frame, rows []int32) []int32 { return rows }
