package schema

import (
	"fmt"
	"slices"
	"strings"
)

// Builder collects rows value by value. Set any of a row's cells, call EndRow, and take the result with Rows.
// It copies the text that it is given, and is not safe for concurrent use.
type Builder struct {
	limits  Limits
	byName  map[string]*Cell
	columns []*Cell // those that the present rows mention, in order of appearance
	rows    int
	filled  int64 // cells that were set
	bytes   int   // of text
	err     error
	notes   []string
	strings stringStore
	// reserved, where set, is about how many rows will come. Their memory is then handed over instead of copied.
	reserved int
	// flush, where set, takes the rows each time that they fill a chunk.
	flush func(*Rows) error
}

// The bounds of one chunk of a [Source]. Tests lower them.
var (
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
	// The slices of cells are longer than the rows, and zero past them, so an absent field costs no work.
	cells
	builder *Builder
	// What CSV has given this column, and so tries first: a number, or a time of some length.
	numeric    bool
	timeLength int
	// lastTime spares the reading of a time that the row before had, as the rows of one scan do.
	lastTime struct {
		text []byte
		tag  tag
		bits int64
	}
}

// Column returns the cell of the named column. The column appears when it is first set.
func (b *Builder) Column(name string) *Cell {
	c := b.byName[name]
	if c == nil {
		c = &Cell{cells: cells{name: strings.Clone(name)}, builder: b}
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
	if b.checkCells(); b.err != nil {
		return nil, b.err
	}
	n, numeric, textual := b.rows, 0, 0
	for _, c := range b.columns {
		c.tags, c.bits = extend(c.tags, n), extend(c.bits, n)
		if c.seen = kindsOf(c.tags[:n]); c.seen&kindsInBits != 0 {
			numeric++
		}
		if len(c.texts) > 0 {
			textual++
		}
	}
	rows := &Rows{n: n, notes: b.notes, textBytes: b.bytes, filled: b.filled}
	var all slabs
	if size := n * len(b.columns); b.reserved == 0 && size < chunkCells {
		rows.memory = newRowMemory(len(b.columns), size, n*numeric, n*textual)
		rows.columns, all = rows.memory.columns, rows.memory.slabs
	}
	for _, c := range b.columns {
		rows.columns = append(rows.columns, c.finish(&all, n))
	}
	return rows, nil
}

func (c *Cell) finish(all *slabs, n int) cells {
	out := cells{name: c.name, seen: c.seen, outer: c.outer, optional: c.optional, extra: c.extra, tags: carve(&all.tags, &c.tags, n)}
	if c.seen&kindsInBits != 0 {
		out.bits = carve(&all.bits, &c.bits, n)
	}
	if len(c.texts) > 0 {
		out.texts = carve(&all.texts, &c.texts, n)
	}
	return out
}

// carve copies n values into the next part of a slab. Where there is no slab, it takes the values themselves.
func carve[T any](slab, values *[]T, n int) (part []T) {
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
		used := b.rows + 1
		c.tags, c.bits, c.texts, c.outer = wipe(c.tags, used), wipe(c.bits, used), wipe(c.texts, used), false
	}
	b.columns, b.rows, b.filled, b.bytes, b.notes, b.err = b.columns[:0], 0, 0, 0, nil, nil
}

func (b *Builder) checkCells() {
	switch cells := int64(b.rows) * int64(len(b.columns)); {
	case b.err != nil:
	case b.limits.cells > 0 && cells > int64(b.limits.cells):
		b.err = ErrTooLarge
	case cells-b.filled > int64(b.limits.EmptyCells):
		b.err = tooManyEmptyCells(b.rows, len(b.columns), b.limits.EmptyCells)
	}
}

func tooManyEmptyCells(rows, columns, limit int) error {
	return Errorf(ErrTooLarge, "%d rows with %d different fields leave more than %d cells empty; send fewer rows at a time", rows, columns, limit)
}

// grow makes room for the present row, and reports whether the limits allow that.
func (c *Cell) grow() bool {
	b := c.builder
	if b.err == nil && !c.isListed() {
		if b.columns = append(b.columns, c); len(b.columns) > b.limits.Columns {
			b.err = tooManyColumns(b.limits.Columns)
		}
	}
	if b.checkCells(); b.err != nil {
		return false
	}
	if b.reserved > 0 && cap(c.tags) == 0 {
		// Large arrays all start on a page, so a row's cells would compete for one set of the processor's cache.
		const cacheLine = 64
		offset := len(b.columns) % 32 * cacheLine
		c.tags = make([]tag, offset+b.reserved)[offset:]
		if cap(c.bits) < b.reserved {
			c.bits = make([]int64, offset/8+b.reserved)[offset/8:]
		}
	}
	c.tags = extend(c.tags, b.rows+1)
	c.bits = extend(c.bits, len(c.tags))
	return true
}

func tooManyColumns(limit int) error {
	return Errorf(ErrTooLarge, "there are more than %d columns; where field names hold ids or times, send those as values instead", limit)
}

// isListed reports whether the column is among those of the present rows.
func (c *Cell) isListed() bool { return len(c.tags) > 0 }

// isSet reports whether the present row has this cell.
func (c *Cell) isSet() bool {
	row := c.builder.rows
	return row < len(c.tags) && c.tags[row] != tagAbsent
}

func (c *Cell) put(t tag, bits int64) {
	b := c.builder
	row := b.rows
	if row >= len(c.tags) && !c.grow() {
		return
	}
	if row < len(c.texts) && c.tags[row] != tagAbsent {
		c.texts[row] = ""
	}
	c.tags[row], c.bits[row] = t, bits
	b.filled++
}

// putText sets a value along with its spelling.
func (c *Cell) putText(t tag, bits int64, text string) {
	c.putKept(t, bits, c.builder.strings.keep(text))
}

// putKept is putText for text that is not part of the input.
func (c *Cell) putKept(t tag, bits int64, text string) {
	b := c.builder
	if c.put(t, bits); b.err != nil {
		return
	}
	if b.rows >= len(c.texts) {
		c.texts = extend(c.texts, len(c.tags))
	}
	c.texts[b.rows] = text
	b.bytes += len(text)
}
