// Package cell holds columns of values whose type is not settled, infers a type for them and converts them to it.
package cell

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/parqflow/parqflow/internal/schema/clock"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/textfmt"
)

// Column is a column whose type is not settled. A finished one is never changed.
type Column struct {
	Name string
	Tags []Tag
	// Bits holds integers, times and the bits of floats, and 0 for other cells. It is nil if no cell needs it.
	Bits []int64
	// Texts holds text, and the spelling of other values where their tag cannot give it back. It may be nil.
	Texts []string
	Seen  Kinds
	// Outer marks a field of an envelope, which is stored only where the options or the dataset ask for it.
	Outer bool
	// Optional marks a table's column without a name, which is stored only if it holds a value.
	Optional bool
	*Extra
}

// Extra holds what few columns have.
type Extra struct {
	// Typed stands in for tags, bits and texts in a column that came with a type.
	Typed *columnar.Column
	// Zone is the time zone that the column's heading states, and Order the order of day and month.
	Zone  *time.Location
	Order clock.Order
	// Survey describes the column in the whole input, of which these cells are one chunk.
	Survey *Survey
}

// Details returns the column's Extra, which may be empty.
func (c *Column) Details() Extra {
	if c.Extra == nil {
		return Extra{}
	}
	return *c.Extra
}

// Everywhere is what the column holds in the whole input.
func (c *Column) Everywhere() Kinds {
	if c.Extra != nil && c.Survey != nil {
		return c.Seen | c.Survey.Seen
	}
	return c.Seen
}

// Count returns how many cells are of the given kinds.
func (c *Column) Count(k Kinds) (n int) {
	switch c.Seen & k {
	case 0:
		return 0
	case c.Seen:
		return len(c.Tags)
	}
	for _, t := range c.Tags {
		if t.Is(k) {
			n++
		}
	}
	return n
}

// First returns the first row whose cell is of the given kinds, or -1.
func (c *Column) First(k Kinds) int {
	if c.Seen&k == 0 {
		return -1
	}
	return slices.IndexFunc(c.Tags, func(t Tag) bool { return t.Is(k) })
}

// Float returns a cell whose kind is float.
func (c *Column) Float(row int) float64 { return math.Float64frombits(uint64(c.Bits[row])) }

// Reading returns a cell whose kind is zoned or local.
func (c *Column) Reading(row int) clock.Reading {
	t, unit := c.Tags[row], columnar.Timestamp
	if t.Is(KindsNanos) {
		unit = columnar.TimestampNanos
	}
	return columnar.ReadingOf(c.Bits[row], unit, t.Is(KindsZoned))
}

// Spelling returns a value as the input had it.
func (c *Column) Spelling(row int) string {
	if c.Texts != nil && (c.Texts[row] != "" || c.Tags[row].Is(KindsVerbatim)) {
		return c.Texts[row]
	}
	if c.Tags[row] == TagBool {
		return strconv.FormatBool(c.Bits[row] != 0)
	}
	text := unsafecast.String(c.appendValue(nil, row))
	if t := c.Tags[row]; t >= TagDecimalComma && t < TagStyledTime {
		return strings.Replace(text, ".", ",", 1)
	}
	return text
}

// appendValue spells a boolean, number or time as JSON would, without quotes, whatever the input's own custom.
func (c *Column) appendValue(dst []byte, row int) []byte {
	switch t := c.Tags[row]; {
	case t >= TagStyledTime:
		return c.Reading(row).Append(dst, clock.Style(t-TagStyledTime))
	case t >= TagDecimal:
		return strconv.AppendFloat(dst, c.Float(row), 'f', int(t%(TagDecimalComma-TagDecimal)), 64)
	case t.Is(KindsZoned | KindsLocal):
		return c.Reading(row).Append(dst, clock.OtherStyle)
	case t == TagBool:
		return strconv.AppendBool(dst, c.Bits[row] != 0)
	case t == TagInt:
		return strconv.AppendInt(dst, c.Bits[row], 10)
	case t == TagUint:
		return strconv.AppendUint(dst, uint64(c.Bits[row]), 10)
	case t == TagFloat, t == TagNonFinite:
		return textfmt.AppendFloat(dst, c.Float(row), 64)
	}
	return dst
}

// digits returns a number's spelling where that is plain JSON, and else its value in that form.
func (c *Column) digits(row int) string {
	if text := c.Spelling(row); !c.Tags[row].Is(KindsInBits) || IsJSONNumber(text) {
		return text
	}
	return unsafecast.String(c.appendValue(nil, row))
}

// Editable returns a copy with bits and texts of full length.
func (c *Column) Editable() Column {
	out, n := *c, len(c.Tags)
	out.Tags, out.Bits, out.Texts = make([]Tag, n), make([]int64, n), make([]string, n)
	copy(out.Tags, c.Tags)
	copy(out.Bits, c.Bits)
	copy(out.Texts, c.Texts)
	return out
}

// Set changes one cell of an editable column.
func (c *Column) Set(row int, t Tag, bits int64, text string) {
	c.Tags[row], c.Bits[row], c.Texts[row] = t, bits, text
}

// Take returns the given rows, in that order.
func (c *Column) Take(rows []int32) Column {
	out := *c
	out.Tags, out.Bits, out.Texts = columnar.Pick(c.Tags, rows), columnar.Pick(c.Bits, rows), columnar.Pick(c.Texts, rows)
	out.Seen = KindsOf(out.Tags)
	return out
}

// presence returns the Present slice of a [columnar.Column].
func (c *Column) presence() []byte {
	if c.Seen&KindsNull == 0 {
		return nil
	}
	present := make([]byte, len(c.Tags))
	for i, t := range c.Tags {
		present[i] = byte(BoolBits(t > TagNull))
	}
	return present
}

// BoolBits returns 1 for true and 0 for false.
func BoolBits(v bool) int64 {
	if v {
		return 1
	}
	return 0
}

func appendBuffer(dst []byte, data string) []byte {
	dst = append(dst, `{"type":"Buffer","data":[`...)
	for i := range len(data) {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = strconv.AppendUint(dst, uint64(data[i]), 10)
	}
	return append(dst, "]}"...)
}

// AppendJSON appends a value in the input's own spelling, as far as JSON allows.
func (c *Column) AppendJSON(dst []byte, row int) []byte {
	switch t := c.Tags[row]; {
	case t.Is(KindsNull):
		return append(dst, "null"...)
	case t == TagBool:
		return c.appendValue(dst, row)
	case t == TagJSON:
		return append(dst, c.Texts[row]...)
	case t == TagBinary:
		return appendBuffer(dst, c.Texts[row])
	case t.Is(KindsFinite), t == TagNonFinite && IsJSONNumber(c.Spelling(row)):
		return append(dst, c.digits(row)...)
	}
	return textfmt.AppendQuoted(dst, c.Spelling(row))
}

// Edit replaces the column by what change makes of it. A typed column that does not change stays typed.
func (c *Column) Edit(change func(*Column) *Column) {
	before := c.Untyped()
	if after := change(before); after != before {
		*c = *after
	}
}

// Without returns the column with nulls in place of the cells for which drop is true.
func (c *Column) Without(from Kinds, drop func(row int) bool) *Column {
	out := c.Retag(from, func(row int) (Tag, int64, bool) { return TagNull, 0, drop == nil || drop(row) })
	for row := 0; out != c && row < len(out.Tags); row++ {
		if out.Tags[row] == TagNull {
			out.Texts[row] = ""
		}
	}
	return out
}

// Retag returns the column with each cell of the given kinds replaced by what read makes of it. Spellings stay.
func (c *Column) Retag(from Kinds, read func(row int) (t Tag, bits int64, ok bool)) *Column {
	out := c
	for row := 0; c.Seen&from != 0 && row < len(c.Tags); row++ {
		if !c.Tags[row].Is(from) {
			continue
		}
		if t, bits, ok := read(row); ok {
			if out == c {
				edited := c.Editable()
				out = &edited
			}
			out.Set(row, t, bits, c.Spelling(row))
		}
	}
	if out != c {
		out.Seen = KindsOf(out.Tags)
	}
	return out
}
