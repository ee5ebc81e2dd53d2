package schema

import (
	"math"
	"strings"
	"time"

	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/clock"
	"github.com/parqflow/parqflow/schema/internal/rowset"
)

// Builder collects rows value by value. Set any of a row's cells, call EndRow, and take the result with Rows.
// It copies the text that it is given, and is not safe for concurrent use.
type Builder struct {
	rows  *rowset.Builder
	cells map[string]*Cell
}

// NewBuilder returns an empty builder that keeps to the limits of o.
func NewBuilder(o *Options) *Builder { return &Builder{rowset.NewBuilder(o), map[string]*Cell{}} }

// Column returns the cell of the named column. The column appears when it is first set.
func (b *Builder) Column(name string) *Cell {
	c := b.cells[name]
	if c == nil {
		c = &Cell{b.rows.Column(name)}
		b.cells[c.to.Name] = c
	}
	return c
}

// Len is the number of finished rows.
func (b *Builder) Len() int { return b.rows.Row }

// Warn adds a warning, which [Rows.Bind] passes on.
func (b *Builder) Warn(format string, args ...any) { b.rows.Warn(format, args...) }

// EndRow finishes a row; cells that were not set are null. After an error, such as a passed limit, stop building.
func (b *Builder) EndRow() error { return b.rows.EndRow() }

// Rows returns the finished rows and empties the builder.
func (b *Builder) Rows() (*Rows, error) { return rowsOf(b.rows.Rows()) }

// Cell sets one column's value in the row that is being built. A second value replaces the first.
// It stays valid for the life of its builder.
type Cell struct{ to *rowset.Cell }

// Null sets no value, but makes the column known.
func (c *Cell) Null() { c.to.Null() }

// Bool sets a boolean.
func (c *Cell) Bool(v bool) { c.to.Bool(v) }

// Int sets a whole number.
func (c *Cell) Int(v int64) { c.to.Int(v) }

// Uint sets an unsigned number, which makes a new column UINT64.
func (c *Cell) Uint(v uint64) { c.to.Put(cell.TagUint, int64(v)) }

// Float sets a number that makes a new column DOUBLE, even when it is whole. NaN and the infinities are invalid values.
func (c *Cell) Float(v float64) { c.to.Put(cell.FloatTag(v), int64(math.Float64bits(v))) }

// Time sets an instant.
func (c *Cell) Time(v time.Time) { c.to.PutTime(clock.Of(v), "") }

// Text sets text that is never taken for anything else.
func (c *Cell) Text(v string) { c.to.Text(v) }

// String sets text as a JSON string does: an RFC 3339 time is a time, and all else is text.
func (c *Cell) String(v string) { c.to.PutString(strings.ToValidUTF8(v, "\uFFFD")) }

// JSON sets valid JSON text, such as an array.
func (c *Cell) JSON(v string) { c.to.PutText(cell.TagJSON, 0, v) }

// Bytes sets binary data.
func (c *Cell) Bytes(v []byte) { c.to.PutText(cell.TagBinary, 0, string(v)) }
