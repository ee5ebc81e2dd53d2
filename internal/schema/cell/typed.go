package cell

import (
	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/parqflow/parqflow/internal/schema/columnar"
)

// Untyped returns the column as tagged cells.
func (c *Column) Untyped() *Column {
	if typed := c.Details().Typed; typed != nil {
		return Of(typed)
	}
	return c
}

// Of returns the values of a typed column as tagged cells.
func Of(c *columnar.Column) *Column {
	n := c.Len()
	out := &Column{Name: c.Name, Tags: make([]Tag, n), Bits: c.Ints, Texts: c.Texts}
	switch {
	case c.Type.Storage() == columnar.InFloats:
		out.Bits = unsafecast.Slice[int64](c.Floats)
	case c.Type == columnar.Date || c.Type == columnar.Foreign || c.Type.IsTimestamp():
		out.Bits, out.Texts = make([]int64, n), make([]string, n)
	}
	for row := range n {
		if c.IsNull(row) {
			out.Tags[row] = TagNull
		} else {
			out.tagStored(c, row)
		}
	}
	out.Seen = KindsOf(out.Tags)
	return out
}

var storedTags = [...]Tag{columnar.Boolean: TagBool, columnar.Int32: TagInt, columnar.Int64: TagInt, columnar.Uint64: TagUint, columnar.String: TagText, columnar.Binary: TagBinary, columnar.JSON: TagJSON}

func (c *Column) tagStored(from *columnar.Column, row int) {
	switch from.Type {
	case columnar.Float, columnar.Double:
		c.Tags[row] = FloatTag(from.Floats[row])
	case columnar.Date:
		c.Set(row, TagText, 0, string(from.AppendText(nil, row)))
	case columnar.Foreign:
		c.Set(row, TagJSON, 0, string(from.AppendJSON(nil, row)))
		if c.Texts[row][0] == '"' {
			c.Set(row, TagText, 0, string(from.AppendText(nil, row)))
		}
	case columnar.TimestampMillis, columnar.Timestamp, columnar.TimestampNanos:
		reading := columnar.ReadingOf(from.Ints[row], from.Type, !from.Local)
		c.Tags[row], c.Bits[row] = TimeTag(reading)
		if c.Tags[row] == TagText {
			c.Texts[row] = reading.String()
		}
	default:
		c.Tags[row] = storedTags[from.Type]
		if from.Undecided {
			c.Tags[row] = TagNoReading
		}
	}
}
