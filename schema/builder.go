package schema

import (
	"fmt"
	"hash/maphash"
	"math"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/parqflow/parqflow/schema/internal/clock"
)

// Builder collects rows value by value. Set any of a row's cells, call EndRow, and take the result with Rows.
// It copies the text that it is given, and is not safe for concurrent use.
type Builder struct {
	limits  Limits
	byName  map[string]*Cell
	columns []*Cell // those that the present rows mention, in order of appearance
	rows    int
	padded  int // cells that were filled in as absent
	bytes   int // of text
	err     error
	notes   []string
	strings stringStore
	// flush, where set, takes the rows each time that they fill a chunk.
	flush func(*Rows) error
}

// The bounds of one chunk of a [Source].
const (
	chunkRows  = 64 << 10
	chunkCells = 1 << 20
	chunkBytes = 8 << 20
)

// NewBuilder returns an empty builder that keeps to the limits of o.
func NewBuilder(o *Options) *Builder {
	return &Builder{limits: o.orDefaults().Limits.orDefaults(), byName: map[string]*Cell{}}
}

// Cell sets one column's value in the row that is being built. A second value replaces the first.
// It stays valid for the life of its builder.
type Cell struct {
	cells
	builder *Builder
	// next is the row that can be appended without padding, or -1 while the column is not among the builder's.
	next int
	// optional drops the column where it holds only nulls.
	optional bool
	// timeLength is the length of the last time that CSV gave this column.
	timeLength int
}

// Column returns the cell of the named column. The column appears when it is first set.
func (b *Builder) Column(name string) *Cell {
	c := b.byName[name]
	if c == nil {
		c = &Cell{cells: cells{name: strings.Clone(name)}, builder: b, next: -1}
		b.byName[c.name] = c
	}
	return c
}

// Len is the number of finished rows.
func (b *Builder) Len() int { return b.rows }

// Warn adds a warning, which [Rows.Bind] passes on.
func (b *Builder) Warn(format string, args ...any) {
	const most = 20
	if len(b.notes) < most {
		if note := fmt.Sprintf(format, args...); !slices.Contains(b.notes, note) {
			b.notes = append(b.notes, note)
		}
	}
}

// EndRow finishes a row; cells that were not set are null. After an error, such as a passed limit, stop building.
func (b *Builder) EndRow() error {
	b.rows++
	if b.flush != nil && b.err == nil && (b.rows >= chunkRows || b.rows*len(b.columns) >= chunkCells || b.bytes >= chunkBytes) {
		var rows *Rows
		if rows, b.err = b.Rows(); b.err == nil {
			b.err = b.flush(rows)
		}
	}
	return b.err
}

// Rows returns the finished rows and empties the builder.
func (b *Builder) Rows() (*Rows, error) {
	defer b.reset()
	numeric, textual := 0, 0
	for _, c := range b.columns {
		if b.err != nil || !c.padTo(b.rows) {
			return nil, b.err
		}
		c.seen = kindsOf(c.tags)
		if c.seen&kindsInBits != 0 {
			numeric++
		}
		if len(c.texts) > 0 {
			textual++
		}
	}
	if b.err != nil {
		return nil, b.err
	}
	// All columns share three allocations, which is most of what a one-row message costs.
	n := b.rows
	tags, bits, texts := make([]tag, 0, n*len(b.columns)), make([]int64, 0, n*numeric), make([]string, 0, n*textual)
	rows := &Rows{n: n, columns: make([]cells, 0, len(b.columns)), notes: b.notes, textBytes: b.bytes}
	for _, c := range b.columns {
		if c.optional && c.seen.within(0) {
			continue
		}
		rows.columns = append(rows.columns, cells{name: c.name, seen: c.seen, outer: c.outer, extra: c.extra, tags: carve(&tags, c.tags, n)})
		out := &rows.columns[len(rows.columns)-1]
		if c.seen&kindsInBits != 0 {
			out.bits = carve(&bits, c.bits, n)
		}
		if len(c.texts) > 0 {
			out.texts = carve(&texts, c.texts, n)
		}
	}
	return rows, nil
}

// carve takes the next n elements of a slab and copies values into them.
func carve[T any](slab *[]T, values []T, n int) []T {
	from := len(*slab)
	*slab = (*slab)[:from+n]
	part := (*slab)[from : from+n : from+n]
	copy(part, values)
	return part
}

func (b *Builder) reset() {
	for _, c := range b.columns {
		clear(c.texts)
		c.tags, c.bits, c.texts, c.next, c.outer = c.tags[:0], c.bits[:0], c.texts[:0], -1, false
	}
	b.columns, b.rows, b.padded, b.bytes, b.notes, b.err = b.columns[:0], 0, 0, 0, nil, nil
}

// padTo makes the column n rows long, within the limit on empty cells.
func (c *Cell) padTo(n int) bool {
	b := c.builder
	if len(c.tags) >= n {
		c.tags, c.bits = c.tags[:n], c.bits[:n]
		if len(c.texts) > n {
			c.texts[n] = ""
			c.texts = c.texts[:n]
		}
		return true
	}
	missing := n - len(c.tags)
	if b.padded += missing; b.padded > b.limits.EmptyCells {
		b.err = Errorf(ErrTooLarge, "%d rows with %d different fields leave more than %d cells empty; send fewer rows at a time", b.rows, len(b.columns), b.limits.EmptyCells)
		return false
	}
	c.tags, c.bits = append(c.tags, make([]tag, missing)...), append(c.bits, make([]int64, missing)...)
	return true
}

// align readies the column for the present row, and reports whether the limits allow that.
func (c *Cell) align() bool {
	b := c.builder
	if b.err != nil {
		return false
	}
	if c.next < 0 {
		if len(b.columns) >= b.limits.Columns {
			b.err = tooManyColumns(b.limits.Columns)
			return false
		}
		b.columns = append(b.columns, c)
	}
	c.next = b.rows
	return c.padTo(b.rows)
}

func tooManyColumns(limit int) error {
	return Errorf(ErrTooLarge, "there are more than %d columns; where field names hold ids or times, send those as values instead", limit)
}

// isSet reports whether the present row has this cell.
func (c *Cell) isSet() bool { return c.next > c.builder.rows }

func (c *Cell) put(t tag, bits int64) {
	if c.next == c.builder.rows || c.align() {
		c.tags = append(c.tags, t)
		c.bits = append(c.bits, bits)
		c.next++
	}
}

// putText sets a value along with its spelling.
func (c *Cell) putText(t tag, bits int64, text string) {
	c.put(t, bits)
	b := c.builder
	if b.err != nil {
		return
	}
	if missing := b.rows - len(c.texts); missing > 0 {
		c.texts = append(c.texts, make([]string, missing)...)
	}
	c.texts = append(c.texts, b.strings.keep(text))
	b.bytes += len(text)
}

// Null sets no value, but makes the column known.
func (c *Cell) Null() { c.put(tagNull, 0) }

// Bool sets a boolean.
func (c *Cell) Bool(v bool) { c.put(tagBool, boolBits(v)) }

// Int sets a whole number.
func (c *Cell) Int(v int64) { c.put(tagInt, v) }

// Uint sets an unsigned number, which makes a new column UINT64.
func (c *Cell) Uint(v uint64) { c.put(tagUint, int64(v)) }

// Float sets a number that makes a new column DOUBLE, even when it is whole. NaN and the infinities are invalid values.
func (c *Cell) Float(v float64) { c.put(floatTag(v), int64(math.Float64bits(v))) }

// Time sets an instant.
func (c *Cell) Time(v time.Time) { c.putTime(clock.Of(v), "") }

// Text sets text that is never taken for anything else.
func (c *Cell) Text(v string) { c.putText(tagText, 0, strings.ToValidUTF8(v, "\uFFFD")) }

// String sets text as a JSON string does: an RFC 3339 time is a time, and all else is text.
func (c *Cell) String(v string) { c.putString(strings.ToValidUTF8(v, "\uFFFD")) }

// JSON sets valid JSON text, such as an array.
func (c *Cell) JSON(v string) { c.putText(tagJSON, 0, v) }

// Bytes sets binary data.
func (c *Cell) Bytes(v []byte) { c.putText(tagBinary, 0, view(v)) }

func (c *Cell) putString(v string) {
	switch {
	case c.putISOTime(v):
	case v == "NaN" || v == "Infinity" || v == "-Infinity":
		c.putText(tagNaNString, 0, v)
	default:
		c.putText(tagText, 0, v)
	}
}

// putISOTime sets v if it is an RFC 3339 time, with or without its zone.
func (c *Cell) putISOTime(v string) bool {
	if len(v) < clock.ShortestISO || v[4] != '-' {
		return false
	}
	reading, style, ok := clock.ParseISO(v)
	if !ok {
		return false
	}
	if t, bits := timeTag(reading); style != clock.OtherStyle && (t == tagTime || t == tagLocal) {
		c.put(tagStyledTime+tag(style), bits)
	} else {
		c.putText(t, bits, v)
	}
	return true
}

func (c *Cell) putTime(reading clock.Reading, spelling string) {
	t, bits := timeTag(reading)
	if t == tagText && spelling == "" {
		spelling = reading.String()
	}
	if spelling == "" {
		c.put(t, bits)
	} else {
		c.putText(t, bits, spelling)
	}
}

// stringStore copies text into shared blocks, and repeated text only once.
type stringStore struct {
	block  []byte
	recent [256]string
}

var stringSeed = maphash.MakeSeed()

func (s *stringStore) keep(text string) string {
	const blockSize, longest = 2048, 128
	if len(text) > longest {
		return strings.Clone(text)
	}
	slot := &s.recent[uint8(maphash.String(stringSeed, text))]
	if *slot != text {
		if len(s.block)+len(text) > cap(s.block) {
			s.block = make([]byte, 0, blockSize)
		}
		s.block = append(s.block, text...)
		*slot = view(s.block[len(s.block)-len(text):])
	}
	return *slot
}

// view reads bytes as a string without copying. They must not change while the string is in use.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
