package filter

import (
	"math"

	"github.com/influxdata/influxql"

	"github.com/parqflow/parqflow/query/internal/frame"
)

// between is met where a column of integers lies from one value to another, both included.
type between struct {
	column   frame.Column
	from, to int64
	bounds   All
}

// Between is met where a column of times lies from one time to another, both included. The ends of time are no bounds.
func Between(times frame.Column, from, to int64) Filter {
	perTick := int64(1)
	if t := times.Stored.Type; t.IsTimestamp() && !times.Absent {
		// The bounds are brought to the column's unit, which spares converting every row.
		times, perTick = frame.Column{Stored: times.Stored}, 1e9/t.TicksPerSecond()
	}
	b := &between{column: times, from: math.MinInt64, to: math.MaxInt64}
	if from > frame.MinTime {
		b.from = -floorDivide(-from, perTick)
		b.bounds = append(b.bounds, &comparison[int64]{times, ints, influxql.GTE, b.from})
	}
	if to < frame.MaxTime {
		b.to = floorDivide(to, perTick)
		b.bounds = append(b.bounds, &comparison[int64]{times, ints, influxql.LTE, b.to})
	}
	return b
}

func floorDivide(a, b int64) int64 { return a/b - int64(bit(a%b < 0)) }

func (b *between) judge(f *frame.Frame) verdict { return b.bounds.judge(f) }

// keep cuts rows off both ends. That is all it takes where they are in order of time, as they mostly are.
func (b *between) keep(f *frame.Frame, rows []int32) []int32 {
	v := f.Vector(b.column)
	if v.Codes != nil || v.Values.Present != nil {
		return b.bounds.keep(f, rows)
	}
	times, from, to := v.Values.Ints, b.from, b.to
	outside := func(row int32) bool { return times[row] < from || times[row] > to }
	for len(rows) > 0 && outside(rows[0]) {
		rows = rows[1:]
	}
	for len(rows) > 0 && outside(rows[len(rows)-1]) {
		rows = rows[:len(rows)-1]
	}
	for _, row := range rows {
		if outside(row) {
			return b.bounds.keep(f, rows)
		}
	}
	return rows
}
