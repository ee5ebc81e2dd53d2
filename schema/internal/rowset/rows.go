// Package rowset holds decoded rows, builds them value by value, and applies the options that reshape them.
package rowset

import (
	"errors"
	"slices"
	"time"
	"unsafe"

	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/textfmt"
)

// Rows are decoded columns whose types are not yet settled. They never change once they are shaped.
type Rows struct {
	N       int
	Columns []cell.Column
	// First is the index of the first row in the whole input.
	First int
	// Known counts the first rows that an earlier write has had. They only help to read the others.
	Known     int
	TextBytes int
	// Filled counts the cells that the input had.
	Filled   int64
	Topic    string
	Received time.Time
	Notes    []string
	// Shaped records that the options which act on rows have been applied.
	Shaped bool
	// Surveyed marks one chunk of several, whose types are those of the whole input.
	Surveyed bool
	// Headed marks the rows of a table, whose names people type.
	Headed bool
	memory *rowMemory
}

// Len is the number of rows.
func (r *Rows) Len() int { return r.N }

// Size is about the number of bytes that the rows hold.
func (r *Rows) Size() int {
	size := int(unsafe.Sizeof(*r)) + len(r.Columns)*int(unsafe.Sizeof(cell.Column{})) + r.TextBytes
	for i := range r.Columns {
		c := &r.Columns[i]
		size += len(c.Tags) + 8*len(c.Bits) + int(unsafe.Sizeof(""))*len(c.Texts)
		if typed := c.Details().Typed; typed != nil {
			size += typed.Size()
		}
	}
	return size
}

// Column returns the column of that name, or nil.
func (r *Rows) Column(name string) *cell.Column {
	for i := range r.Columns {
		if r.Columns[i].Name == name {
			return &r.Columns[i]
		}
	}
	return nil
}

// Clone returns rows whose columns may be replaced. They share their values with r.
func (r *Rows) Clone() *Rows {
	out := *r
	out.memory = nil
	out.Columns, out.Notes = slices.Clone(r.Columns), slices.Clip(r.Notes)
	return &out
}

// ErrRestart is how a [Source] says that a later row disproved a guess:
// drop the chunks that it has given, and call Next again to get them from the start.
var ErrRestart = errors.New("a later row changed a column's type: read the rows again")

// Source gives rows in chunks of bounded size.
type Source interface {
	// Next returns the next chunk, or io.EOF after the last. It may also return [ErrRestart].
	Next() (*Rows, error)
}

// FromBatch presents typed columns as incoming rows, sharing their memory. A new column keeps its type.
func FromBatch(b *columnar.Batch) *Rows {
	r := &Rows{N: b.Len, Columns: make([]cell.Column, len(b.Columns))}
	for i := range b.Columns {
		r.Columns[i] = cell.Column{Name: b.Columns[i].Name, Extra: &cell.Extra{Typed: &b.Columns[i]}}
	}
	return r
}

// AppendJSON appends one row as a flat object, in the input's own spelling as far as JSON allows.
func (r *Rows) AppendJSON(dst []byte, row int) []byte {
	dst = append(dst, '{')
	for i := range r.Columns {
		c := &r.Columns[i]
		typed := c.Details().Typed
		if typed == nil && (c.Tags == nil || c.Tags[row] == cell.TagAbsent || c.Optional && c.Tags[row] == cell.TagNull) {
			continue
		}
		if dst[len(dst)-1] != '{' {
			dst = append(dst, ',')
		}
		dst = append(textfmt.AppendQuoted(dst, c.Name), ':')
		if typed != nil {
			one := typed.Slice(row, row+1)
			dst = cell.Of(&one).AppendJSON(dst, 0)
		} else {
			dst = c.AppendJSON(dst, row)
		}
	}
	return append(dst, '}')
}

// Truncate keeps the first n of rows that were just built.
func (r *Rows) Truncate(n int) {
	r.N = n
	for i := range r.Columns {
		c := &r.Columns[i]
		c.Tags, c.Bits, c.Texts = c.Tags[:n], c.Bits[:min(n, len(c.Bits))], c.Texts[:min(n, len(c.Texts))]
		c.Seen = cell.KindsOf(c.Tags)
	}
}

// Renamed renames and drops columns.
func (r *Rows) Renamed(name func(string) (string, bool)) *Rows {
	out := r.Clone()
	out.Columns, out.Shaped = nil, false
	for _, c := range r.Columns {
		renamed, stays := name(c.Name)
		if stays {
			c.Name = renamed
			out.Columns = append(out.Columns, c)
		}
	}
	return out
}
