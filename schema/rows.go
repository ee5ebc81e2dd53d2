package schema

import (
	"errors"
	"io"
	"slices"
	"time"
	"unsafe"

	"github.com/parqflow/parqflow/internal/textfmt"

	"github.com/parquet-go/bitpack/unsafecast"
)

// Rows are decoded columns whose types are not yet settled: [Rows.Bind] settles them against a dataset's.
// Rows never change, and share no memory with the input that they were decoded from.
type Rows struct {
	n       int
	columns []cells
	// first is the index of the first row in the whole input.
	first     int
	textBytes int
	// filled counts the cells that the input had.
	filled   int64
	topic    string
	received time.Time
	notes    []string
	// shaped records that the options which act on rows have been applied.
	shaped bool
	// surveyed marks one chunk of several, whose types are those of the whole input.
	surveyed bool
	memory   *rowMemory
}

// Len is the number of rows.
func (r *Rows) Len() int { return r.n }

// Size is about the number of bytes that the rows hold.
func (r *Rows) Size() int {
	size := int(unsafe.Sizeof(*r)) + len(r.columns)*int(unsafe.Sizeof(cells{})) + r.textBytes
	for i := range r.columns {
		c := &r.columns[i]
		size += len(c.tags) + 8*len(c.bits) + int(unsafe.Sizeof(""))*len(c.texts)
		if typed := c.details().typed; typed != nil {
			size += typed.Size()
		}
	}
	return size
}

func (r *Rows) column(name string) *cells {
	for i := range r.columns {
		if r.columns[i].name == name {
			return &r.columns[i]
		}
	}
	return nil
}

func (r *Rows) clone() *Rows {
	out := *r
	out.memory = nil
	out.columns, out.notes = slices.Clone(r.columns), slices.Clip(r.notes)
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

// Source returns a source whose one chunk is r.
func (r *Rows) Source() Source { return &oneChunk{r} }

type oneChunk struct{ rows *Rows }

func (s *oneChunk) Next() (*Rows, error) {
	rows := s.rows
	if s.rows = nil; rows == nil {
		return nil, io.EOF
	}
	return rows, nil
}

// FromBatch presents typed columns as incoming rows, sharing their memory. A new column keeps its type.
func FromBatch(b *Batch) *Rows {
	r := &Rows{n: b.Len, columns: make([]cells, len(b.Columns))}
	for i := range b.Columns {
		r.columns[i] = cells{name: b.Columns[i].Name, extra: &extra{typed: &b.Columns[i]}}
	}
	return r
}

// untyped returns the column as tagged cells.
func (c *cells) untyped() *cells {
	if typed := c.details().typed; typed != nil {
		return cellsOf(typed)
	}
	return c
}

func cellsOf(c *Column) *cells {
	n := c.Len()
	out := &cells{name: c.Name, tags: make([]tag, n), bits: c.Ints, texts: c.Texts}
	switch {
	case c.Type.Storage() == InFloats:
		out.bits = unsafecast.Slice[int64](c.Floats)
	case c.Type == Date || c.Type == Foreign || c.Type.IsTimestamp():
		out.bits, out.texts = make([]int64, n), make([]string, n)
	}
	for row := range n {
		if c.IsNull(row) {
			out.tags[row] = tagNull
		} else {
			out.tagStored(c, row)
		}
	}
	out.seen = kindsOf(out.tags)
	return out
}

var storedTags = [...]tag{Boolean: tagBool, Int32: tagInt, Int64: tagInt, Uint64: tagUint, String: tagText, Binary: tagBinary, JSON: tagJSON}

func (c *cells) tagStored(from *Column, row int) {
	switch from.Type {
	case Float, Double:
		c.tags[row] = floatTag(from.Floats[row])
	case Date:
		c.set(row, tagText, 0, string(from.AppendText(nil, row)))
	case Foreign:
		if c.set(row, tagJSON, 0, string(from.AppendJSON(nil, row))); c.texts[row][0] == '"' {
			c.set(row, tagText, 0, string(from.AppendText(nil, row)))
		}
	case TimestampMillis, Timestamp, TimestampNanos:
		reading := readingOf(from.Ints[row], from.Type, !from.Local)
		if c.tags[row], c.bits[row] = timeTag(reading); c.tags[row] == tagText {
			c.texts[row] = reading.String()
		}
	default:
		c.tags[row] = storedTags[from.Type]
	}
}

// appendJSON appends one row as a flat object, in the input's own spelling as far as JSON allows.
func (r *Rows) appendJSON(dst []byte, row int) []byte {
	dst = append(dst, '{')
	for i := range r.columns {
		c := &r.columns[i]
		typed := c.details().typed
		if typed == nil && (c.tags == nil || c.tags[row] == tagAbsent || c.optional && c.tags[row] == tagNull) {
			continue
		}
		if dst[len(dst)-1] != '{' {
			dst = append(dst, ',')
		}
		if dst = append(textfmt.AppendQuoted(dst, c.name), ':'); typed != nil {
			one := typed.Slice(row, row+1)
			dst = cellsOf(&one).appendJSON(dst, 0)
		} else {
			dst = c.appendJSON(dst, row)
		}
	}
	return append(dst, '}')
}

func (c *cells) appendJSON(dst []byte, row int) []byte {
	switch t := c.tags[row]; {
	case t.is(kindsNull):
		return append(dst, "null"...)
	case t == tagBool:
		return c.appendValue(dst, row)
	case t == tagJSON:
		return append(dst, c.texts[row]...)
	case t == tagBinary:
		return appendBuffer(dst, c.texts[row])
	case t.is(kindsFinite), t == tagNonFinite && isJSONNumber(c.spelling(row)):
		return append(dst, c.digits(row)...)
	}
	return textfmt.AppendQuoted(dst, c.spelling(row))
}
