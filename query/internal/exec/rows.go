package exec

import (
	"math"
	"slices"

	"github.com/parqflow/parqflow/query/internal/filter"
	"github.com/parqflow/parqflow/query/internal/frame"
	"github.com/parqflow/parqflow/query/internal/point"
	"github.com/parqflow/parqflow/query/internal/scan"
	"github.com/parqflow/parqflow/schema"
)

// storedRows streams one series in the order of its files.
func (r *run) storedRows() error {
	offset, left := int64(r.Offset), r.Limit
	if left == 0 {
		left = math.MaxInt
	}
	s := r.scan(r.from, r.to, scan.Stored)
	s.Offset, s.MayEnd, s.Columns = &offset, r.Limit > 0, len(r.Columns)
	continued := false
	return scan.Run(s, func(f *frame.Frame) *frame.Frame {
		for _, c := range r.Columns {
			f.Vector(c)
		}
		return f
	}, func(f *frame.Frame, _ int64) error {
		skipped := int(min(offset, int64(len(f.Rows))))
		rows := f.Rows[skipped:][:min(left, len(f.Rows)-skipped)]
		offset, left = offset-int64(skipped), left-len(rows)
		for piece := range slices.Chunk(rows, r.pieceRows) {
			if err := r.send(0, nil, f.Take(r.Columns, piece).Columns, len(piece), continued); err != nil {
				return err
			}
			continued = true
		}
		if left == 0 {
			return scan.Stop
		}
		return nil
	})
}

// sortedRows streams one series in order of time.
func (r *run) sortedRows() error {
	if r.SeriesOffset > 0 {
		return nil
	}
	defaults, continued := point.Defaults{Fill: r.Fill}, false
	return r.limitedRows(func(rows sortedRows) error {
		for from := 0; from < rows.Len; from += r.pieceRows {
			piece := sortedRows{rows.Slice(from, min(from+r.pieceRows, rows.Len))}
			if err := r.send(0, piece.times(), defaults.Apply(piece.values()), piece.Len, continued); err != nil {
				return err
			}
			continued = true
		}
		return nil
	})
}

// groupedRows gives several series, each in order of time. They are interleaved as they are read, so all are held.
func (r *run) groupedRows() error {
	var all sortedRows
	err := r.limitedRows(func(rows sortedRows) error {
		if all.Batch == nil {
			all.Batch = frame.Empty(rows.Fields())
		}
		frame.Append(all.Batch, rows.Batch)
		return r.memory.Grow(frame.Size(rows.Batch) * 5 / 4)
	})
	if err != nil || all.Batch == nil {
		return err
	}
	rowsOf := make([][]int32, r.groups.Len())
	for row, number := range all.groups() {
		rowsOf[number] = append(rowsOf[number], int32(row))
	}
	for _, number := range r.answerGroups(func(number int32) bool { return rowsOf[number] != nil }) {
		defaults, continued := point.Defaults{Fill: r.Fill}, false
		for piece := range slices.Chunk(rowsOf[number], r.pieceRows) {
			rows := sortedRows{all.Take(piece)}
			if err := r.send(number, rows.times(), defaults.Apply(rows.values()), rows.Len, continued); err != nil {
				return err
			}
			continued = true
		}
	}
	return nil
}

// limitedRows gives the plan's columns in order of time, within each group's offset and limit.
func (r *run) limitedRows(use func(sortedRows) error) error {
	s := r.scan(r.from, r.to, r.Order)
	var required *schema.Field
	if r.Required != nil {
		s.Filter = filter.All{s.Filter, anyValue(r.Required)}
		if len(r.Required) == 1 {
			required = &r.Required[0].Stored
		}
	}
	most := math.MaxInt
	var counts []int
	if r.Limit > 0 {
		most = min(r.Limit, math.MaxInt/2) + min(r.Offset, math.MaxInt/2)
		s.MayEnd = true
		s.Needless = r.newCoverage(s, required, func(number int32, _ int64) bool { return int(number) < len(counts) && counts[number] >= most }).needless
	}
	return r.sorted(s, r.Columns, most, func(rows sortedRows) error {
		counts = append(counts, make([]int, r.groups.Len()-len(counts))...)
		var kept []int32
		for row, number := range rows.groups() {
			counts[number]++
			if counts[number] > r.Offset && counts[number] <= most {
				kept = append(kept, int32(row))
			}
		}
		var err error
		if len(kept) == rows.Len {
			err = use(rows)
		} else if len(kept) > 0 {
			err = use(sortedRows{rows.Take(kept)})
		}
		if err == nil && len(r.By) == 0 && counts[0] >= most {
			return scan.Stop
		}
		return err
	})
}

func anyValue(columns []frame.Column) (some filter.Any) {
	for _, c := range columns {
		some = append(some, filter.HasValue(c))
	}
	return some
}
