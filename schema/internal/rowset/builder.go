package rowset

import (
	"fmt"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/internal/arena"
	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/internal/schema/option"
)

// Builder collects rows value by value. Set any of a row's cells, call EndRow, and take the result with Rows.
// It copies the text that it is given, and is not safe for concurrent use.
type Builder struct {
	Limits  option.Limits
	byName  map[string]*Cell
	columns []*Cell // those that the present rows mention, in order of appearance
	Row     int
	Filled  int64 // cells that were set
	Bytes   int   // of text
	err     error
	notes   []string
	Strings stringStore
	// Reserved, where set, is about how many rows will come. Their memory is then handed over instead of copied.
	Reserved int
	// arena holds that memory.
	arena *arena.Arena
	// Flush, where set, takes the rows each time that they fill a chunk.
	Flush func(*Rows) error
}

// The bounds of one chunk of a [Source]. Tests lower them.
var (
	ChunkRows  = 64 << 10
	ChunkCells = 1 << 20
	ChunkBytes = 8 << 20
)

// NewBuilder returns an empty builder that keeps to the limits of o.
func NewBuilder(o *option.Options) *Builder {
	return &Builder{Limits: o.OrDefaults().Limits.OrDefaults(), byName: map[string]*Cell{}}
}

// Cell sets one column's value in the row that is being built. A second value replaces the first.
// It stays valid for the life of its builder.
type Cell struct {
	// The slices of cells are longer than the rows, and zero past them, so an absent field costs no work.
	cell.Column
	builder *Builder
	// What CSV has given this column, and so tries first: a number, or a time of some length.
	Numeric    bool
	TimeLength int
	// lastTime spares the reading of a time that the row before had, as the rows of one scan do.
	lastTime struct {
		text []byte
		tag  cell.Tag
		bits int64
	}
}

// Column returns the cell of the named column. The column appears when it is first set.
func (b *Builder) Column(name string) *Cell {
	c := b.byName[name]
	if c == nil {
		c = &Cell{Column: cell.Column{Name: strings.Clone(name)}, builder: b}
		b.byName[c.Name] = c
	}
	return c
}

// Warn adds a warning, which binding passes on.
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
	b.Row++
	if b.Flush != nil && b.err == nil && (b.Row >= ChunkRows || b.Row*len(b.columns) >= ChunkCells || b.Bytes >= ChunkBytes) {
		var rows *Rows
		rows, b.err = b.Rows()
		if b.err == nil {
			b.err = b.Flush(rows)
		}
	}
	return b.err
}

// Rows returns the finished rows and empties the builder.
func (b *Builder) Rows() (*Rows, error) {
	defer b.reset()
	b.checkCells()
	if b.err != nil {
		return nil, b.err
	}
	n, numeric, textual := b.Row, 0, 0
	for _, c := range b.columns {
		c.Tags, c.Bits = extend(c.Tags, n), extend(c.Bits, n)
		c.Seen = cell.KindsOf(c.Tags[:n])
		if c.Seen&kindsWithBits != 0 {
			numeric++
		}
		if len(c.Texts) > 0 {
			textual++
		}
	}
	rows := &Rows{N: n, Notes: b.notes, TextBytes: b.Bytes, Filled: b.Filled}
	var all slabs
	if size := n * len(b.columns); b.Reserved == 0 && size < ChunkCells {
		const addedLater = 2 // topicColumn and receivedColumn
		rows.memory = newRowMemory(len(b.columns)+addedLater, size, n*numeric, n*textual)
		rows.Columns, all = rows.memory.columns, rows.memory.slabs
	} else if b.arena != nil {
		rows.memory = &rowMemory{arena: b.arena}
	}
	for _, c := range b.columns {
		rows.Columns = append(rows.Columns, c.finish(&all, n))
	}
	return rows, nil
}

func (c *Cell) finish(all *slabs, n int) cell.Column {
	out := cell.Column{Name: c.Name, Seen: c.Seen, Outer: c.Outer, Optional: c.Optional, Extra: c.Extra, Tags: copyToSlab(&all.tags, &c.Tags, n)}
	if c.Seen&kindsWithBits != 0 {
		out.Bits = copyToSlab(&all.bits, &c.Bits, n)
	}
	if len(c.Texts) > 0 {
		out.Texts = copyToSlab(&all.texts, &c.Texts, n)
	}
	return out
}

// copyToSlab copies n values into the next part of a slab. Where there is no slab, it takes the values themselves.
func copyToSlab[T any](slab, values *[]T, n int) (part []T) {
	if *slab == nil {
		part, *values = extend(*values, n)[:n:n], nil
		return part
	}
	from := len(*slab)
	*slab = (*slab)[:from+n]
	part = (*slab)[from : from+n : from+n]
	clear(part[copy(part, *values):])
	return part
}

// extend returns values with a length of at least n. It relies on their spare capacity being zero.
func extend[T any](values []T, n int) []T {
	if n <= cap(values) {
		return values[:cap(values)]
	}
	grown := make([]T, max(n, 2*cap(values), 16))
	copy(grown, values)
	return grown
}

// wipe empties values, of which only the first n can have been set.
func wipe[T any](values []T, n int) []T {
	clear(values[:min(n, len(values))])
	return values[:0]
}

func (b *Builder) reset() {
	for _, c := range b.columns {
		if b.arena != nil {
			c.Tags, c.Bits, c.Texts = nil, nil, nil
		}
		used := b.Row + 1
		c.Tags, c.Bits, c.Texts, c.Outer = wipe(c.Tags, used), wipe(c.Bits, used), wipe(c.Texts, used), false
	}
	b.columns, b.Row, b.Filled, b.Bytes, b.notes, b.err = b.columns[:0], 0, 0, 0, nil, nil
	b.arena = nil
}

func (b *Builder) checkCells() {
	switch cells := int64(b.Row) * int64(len(b.columns)); {
	case b.err != nil:
	case b.Limits.Cells > 0 && cells > int64(b.Limits.Cells):
		b.err = fault.ErrTooLarge
	case cells-b.Filled > int64(b.Limits.EmptyCells):
		b.err = fault.TooManyEmptyCells(b.Row, len(b.columns), b.Limits.EmptyCells)
	}
}

// grow makes room for the present row, and reports whether the limits allow that.
func (c *Cell) grow() bool {
	b := c.builder
	if b.err == nil && !c.IsListed() {
		b.columns = append(b.columns, c)
		if len(b.columns) > b.Limits.Columns {
			b.err = fault.TooManyColumns(b.Limits.Columns)
		}
	}
	b.checkCells()
	if b.err != nil {
		return false
	}
	if b.Reserved > 0 && cap(c.Tags) == 0 {
		c.borrow()
	}
	c.Tags = extend(c.Tags, b.Row+1)
	c.Bits = extend(c.Bits, len(c.Tags))
	return true
}

// borrow takes room for the reserved rows.
func (c *Cell) borrow() {
	b := c.builder
	if b.arena == nil {
		b.arena = new(arena.Arena)
	}
	// Large arrays all start on a page, so a row's cells would compete for one set of the processor's cache.
	const cacheLine, large = 64, 1024
	offset := 0
	if b.Reserved >= large {
		offset = len(b.columns) % 32 * cacheLine
	}
	c.Tags, c.Bits = arena.Numbers[cell.Tag](b.arena, offset+b.Reserved)[offset:], arena.Numbers[int64](b.arena, offset/8+b.Reserved)[offset/8:]
	clear(c.Tags)
	clear(c.Bits)
}

// IsListed reports whether the column is among those of the present rows.
func (c *Cell) IsListed() bool { return len(c.Tags) > 0 }

// IsSet reports whether the present row has this cell.
func (c *Cell) IsSet() bool {
	row := c.builder.Row
	return row < len(c.Tags) && c.Tags[row] != cell.TagAbsent
}

// Unset takes back what was set in the rows from..to.
func (c *Cell) Unset(from, to int) {
	clear(c.Tags[from:to])
	clear(c.Bits[from:to])
	texts := c.Texts[min(from, len(c.Texts)):min(to, len(c.Texts))]
	for _, text := range texts {
		c.builder.Bytes -= len(text)
	}
	clear(texts)
}

// Put sets a value that its tag and bits can spell.
func (c *Cell) Put(t cell.Tag, bits int64) {
	b := c.builder
	row := b.Row
	if row >= len(c.Tags) && !c.grow() {
		return
	}
	if row < len(c.Texts) && c.Tags[row] != cell.TagAbsent {
		c.Texts[row] = ""
	}
	c.Tags[row], c.Bits[row] = t, bits
	b.Filled++
}

// PutText sets a value along with its spelling.
func (c *Cell) PutText(t cell.Tag, bits int64, text string) {
	c.PutKept(t, bits, c.builder.Strings.Keep(text))
}

// PutKept is putText for text that is not part of the input.
func (c *Cell) PutKept(t cell.Tag, bits int64, text string) {
	b := c.builder
	if row := b.Row; row < len(c.Tags) && row < len(c.Texts) {
		c.Tags[row], c.Bits[row], c.Texts[row] = t, bits, text
		b.Filled, b.Bytes = b.Filled+1, b.Bytes+len(text)
		return
	}
	c.Put(t, bits)
	if b.err != nil {
		return
	}
	if b.arena != nil && cap(c.Texts) == 0 {
		c.Texts = arena.Strings(b.arena, len(c.Tags))
	}
	if b.Row >= len(c.Texts) {
		c.Texts = extend(c.Texts, len(c.Tags))
	}
	c.Texts[b.Row] = text
	b.Bytes += len(text)
}

const kindsWithBits = cell.KindsInBits | cell.KindsNumberText
