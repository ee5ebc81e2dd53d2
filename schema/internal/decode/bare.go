package decode

import (
	"math"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/schema/internal/jsonrows"
	"github.com/parqflow/parqflow/schema/internal/rowset"
)

// mostBareValues bounds the array of values in one message.
const mostBareValues = 1 << 20

// bareRows makes a row of a single value, or of each in an array: a number goes into value, and all else into value_text.
func bareRows(payload string, o *option.Options) *rowset.Rows {
	payload = strings.TrimSpace(strings.TrimRight(payload, "\x00"))
	items := jsonrows.Scalars(payload, mostBareValues)
	if items == nil {
		items = []string{payload}
	}
	rows := &rowset.Rows{N: len(items), Columns: make([]cell.Column, 0, 2), TextBytes: len(payload)}
	for row, item := range items {
		name, t, bits, text := bareValue(item, o)
		c := rows.Column(name)
		if c == nil {
			rows.Columns = append(rows.Columns, cell.Column{Name: name, Tags: make([]cell.Tag, rows.N), Bits: make([]int64, rows.N), Texts: make([]string, rows.N)})
			c = &rows.Columns[len(rows.Columns)-1]
		}
		c.Set(row, t, bits, strings.Clone(text))
	}
	for i := range rows.Columns {
		rows.Columns[i].Seen = cell.KindsOf(rows.Columns[i].Tags)
	}
	return rows
}

func bareValue(item string, o *option.Options) (column string, t cell.Tag, bits int64, text string) {
	t, bits, isNumber := cell.ParseNumber(item)
	switch {
	case isNumber && t != cell.TagBigInt:
		return "value", t, bits, item
	case cell.IsNaNWord(item):
		return "value", cell.TagNonFinite, int64(math.Float64bits(math.NaN())), item
	case item == "null" || slices.Contains(o.NullValues, item):
		return "value", cell.TagNull, 0, ""
	}
	return "value_text", cell.TagText, 0, jsonrows.Unquote(item)
}
