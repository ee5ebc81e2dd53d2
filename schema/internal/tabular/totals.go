package tabular

import (
	"math"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/schema/internal/rowset"
	"github.com/parqflow/parqflow/schema/internal/table"
)

// totals adds up each column of a table, by name, to tell a row of sums from a reading.
type totals map[string]*total

type total struct {
	sum float64
	// count counts the numbers, and terms those that are not 0, up to a few.
	count, terms int
}

// sumsOf adds up each column of the rows but for the last, which may be totals.
func sumsOf(rows *rowset.Rows, last []table.Row) []total {
	sums := make([]total, len(rows.Columns))
	for i := range sums {
		if c, n := &rows.Columns[i], rows.N-len(last); n >= 0 && c.Seen&numbers != 0 {
			sums[i].add(c, n)
		}
	}
	return sums
}

// add takes in the sums of some rows, and reports whether one of the last rows sums up a column so far.
func (t totals) add(rows *rowset.Rows, sums []total, last []table.Row) (summed bool) {
	n := rows.N - len(last)
	for i := range rows.Columns {
		c := &rows.Columns[i]
		if n < 0 || c.Seen&numbers == 0 {
			continue
		}
		if t[c.Name] == nil {
			t[c.Name] = new(total)
		}
		column := t[c.Name]
		*column = total{column.sum + sums[i].sum, column.count + sums[i].count, column.terms + sums[i].terms}
		for row := n; row < rows.N && column.terms > 1; row++ {
			want := column.sum
			if last[row-n].IsMean() {
				want /= float64(column.count)
			}
			// The rows may be rounded, and a count of rows reaches its own sum at 3.
			v := numberAt(c, row)
			counts := v == 3 && row > 0 && numberAt(c, row-1) == 2
			summed = summed || want != 0 && math.Abs(v-want) <= 0.002*math.Abs(want) && !counts
		}
	}
	return summed
}

const numbers cell.Kinds = 1<<cell.TagInt | 1<<cell.TagFloat

func (t *total) add(c *cell.Column, n int) {
	t.count += n
	for row := 0; row < n && c.Seen&^numbers != 0; row++ {
		if !c.Tags[row].Is(numbers | cell.KindsNumberText) {
			t.count--
		}
	}
	row := 0
	for ; row < n && t.terms < 2; row++ {
		if v := numberAt(c, row); v != 0 {
			t.sum, t.terms = t.sum+v, t.terms+1
		}
	}
	switch {
	case c.Seen.Within(1 << cell.TagFloat):
		t.sum += sum(unsafecast.Slice[float64](c.Bits[row:n]))
		return
	case c.Seen.Within(1 << cell.TagInt):
		t.sum += sum(c.Bits[row:n])
		return
	}
	for ; row < n; row++ {
		t.sum += numberAt(c, row)
	}
}

// sum keeps four sums at once, which hides the time that an addition takes.
func sum[T int64 | float64](values []T) float64 {
	var a, b, c, d float64
	for ; len(values) >= 4; values = values[4:] {
		a, b, c, d = a+float64(values[0]), b+float64(values[1]), c+float64(values[2]), d+float64(values[3])
	}
	for _, v := range values {
		a += float64(v)
	}
	return a + b + c + d
}

func numberAt(c *cell.Column, row int) float64 {
	switch c.Tags[row].Plain() {
	case cell.TagInt, cell.TagWholeText:
		return float64(c.Bits[row])
	case cell.TagFloat, cell.TagOtherMark:
		return c.Float(row)
	}
	return 0
}
