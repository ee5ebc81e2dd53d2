package columnar

import (
	"bytes"
	"slices"
)

// Column holds one value for each row, in the slice that its type's [Storage] names.
// A null row holds the zero value. Columns share memory freely, so a finished one is never changed.
type Column struct {
	Field
	// Ints holds booleans as 0 and 1, uint64 by its bits, and dates and times in their unit.
	Ints   []int64
	Floats []float64
	Texts  []string
	// Present is 1 for a row with a value and 0 for a null. It is nil when no row is null.
	Present []byte
}

// Nulls returns a column of n nulls.
func Nulls(field Field, n int) Column {
	c := Column{Field: field, Present: make([]byte, n)}
	switch field.Type.Storage() {
	case InInts:
		c.Ints = make([]int64, n)
	case InFloats:
		c.Floats = make([]float64, n)
	case InTexts:
		c.Texts = make([]string, n)
	}
	return c
}

// Len is the number of rows.
func (c *Column) Len() int { return len(c.Ints) + len(c.Floats) + len(c.Texts) }

// Holds reports whether the column has n rows, all in the slice that its type uses.
func (c *Column) Holds(n int) bool {
	lengths := [...]int{InInts: len(c.Ints), InFloats: len(c.Floats), InTexts: len(c.Texts)}
	return lengths[c.Type.Storage()] == n && c.Len() == n && (c.Present == nil || len(c.Present) == n)
}

// IsNull reports whether a row has no value.
func (c *Column) IsNull(row int) bool { return c.Present != nil && c.Present[row] == 0 }

// Float returns a row of a column of numbers.
func (c *Column) Float(row int) float64 {
	switch {
	case c.Floats != nil:
		return c.Floats[row]
	case c.Type == Uint64:
		return float64(uint64(c.Ints[row]))
	}
	return float64(c.Ints[row])
}

// AllNull reports whether the column has nulls and nothing else.
func (c *Column) AllNull() bool { return c.Present != nil && bytes.IndexByte(c.Present, 1) < 0 }

// Slice returns rows from..to, sharing their memory.
func (c *Column) Slice(from, to int) Column {
	return Column{c.Field, cut(c.Ints, from, to), cut(c.Floats, from, to), cut(c.Texts, from, to), cut(c.Present, from, to)}
}

// Take returns the given rows, in that order.
func (c *Column) Take(rows []int32) Column {
	return Column{c.Field, Pick(c.Ints, rows), Pick(c.Floats, rows), Pick(c.Texts, rows), Pick(c.Present, rows)}
}

// Append adds the rows of other, which has the same type, to a column that is still being built.
func (c *Column) Append(other *Column) {
	if c.Present != nil || other.Present != nil {
		c.Present = appendPresence(c.Present, c.Len()-len(c.Present))
		c.Present = appendPresence(append(c.Present, other.Present...), other.Len()-len(other.Present))
	}
	c.Ints = append(c.Ints, other.Ints...)
	c.Floats = append(c.Floats, other.Floats...)
	c.Texts = append(c.Texts, other.Texts...)
}

func appendPresence(present []byte, n int) []byte {
	present = slices.Grow(present, n)
	for range n {
		present = append(present, 1)
	}
	return present
}

func cut[T any](values []T, from, to int) []T {
	if len(values) == 0 {
		return nil
	}
	return values[from:to:to]
}

// Pick returns the values at the given rows, or nil where there are no values.
func Pick[T any](values []T, rows []int32) []T {
	if len(values) == 0 {
		return nil
	}
	taken := make([]T, len(rows))
	for i, row := range rows {
		taken[i] = values[row]
	}
	return taken
}

// Batch is a set of rows, held by column.
type Batch struct {
	Len     int
	Columns []Column
}

// Fields lists the columns' fields in order.
func (b *Batch) Fields() []Field {
	fields := make([]Field, len(b.Columns))
	for i := range b.Columns {
		fields[i] = b.Columns[i].Field
	}
	return fields
}

// Column returns the column of that name, or nil.
func (b *Batch) Column(name string) *Column {
	for i := range b.Columns {
		if b.Columns[i].Name == name {
			return &b.Columns[i]
		}
	}
	return nil
}

// Slice returns rows from..to, sharing their memory.
func (b *Batch) Slice(from, to int) *Batch {
	out := &Batch{Len: to - from, Columns: make([]Column, len(b.Columns))}
	for i := range b.Columns {
		out.Columns[i] = b.Columns[i].Slice(from, to)
	}
	return out
}

// Take returns the given rows, in that order.
func (b *Batch) Take(rows []int32) *Batch {
	out := &Batch{Len: len(rows), Columns: make([]Column, len(b.Columns))}
	for i := range b.Columns {
		out.Columns[i] = b.Columns[i].Take(rows)
	}
	return out
}

// Size is about the number of bytes that the column's values hold.
func (c *Column) Size() int {
	const stringHeader = 16
	size := 8*(len(c.Ints)+len(c.Floats)) + len(c.Present) + stringHeader*len(c.Texts)
	for _, text := range c.Texts {
		size += len(text)
	}
	return size
}
