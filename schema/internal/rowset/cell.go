package rowset

import (
	"math"
	"strings"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/clock"
	"github.com/parqflow/parqflow/internal/swar"
)

// Null sets no value, but makes the column known.
func (c *Cell) Null() { c.Put(cell.TagNull, 0) }

// Bool sets a boolean.
func (c *Cell) Bool(v bool) { c.Put(cell.TagBool, cell.BoolBits(v)) }

// Int sets a whole number.
func (c *Cell) Int(v int64) { c.Put(cell.TagInt, v) }

// Float sets a number that makes a new column DOUBLE, even when it is whole. NaN and the infinities are invalid values.
func (c *Cell) Float(v float64) { c.Put(cell.FloatTag(v), int64(math.Float64bits(v))) }

// Text sets text that is never taken for anything else.
func (c *Cell) Text(v string) { c.PutText(cell.TagText, 0, strings.ToValidUTF8(v, "\uFFFD")) }

// JSON sets valid JSON text, such as an array.
func (c *Cell) JSON(v string) { c.PutText(cell.TagJSON, 0, v) }

// PutString sets valid UTF-8 as a JSON string.
func (c *Cell) PutString(v string) {
	switch {
	case c.PutISOTime(v):
	case cell.IsNoReading(v):
		c.PutText(cell.TagNoReadingString, 0, v)
	default:
		c.PutText(cell.TagText, 0, v)
	}
}

// PutISOTime sets v if it is an RFC 3339 time, with or without its zone.
func (c *Cell) PutISOTime(v string) bool {
	if len(v) < clock.ShortestISO || v[4] != '-' {
		return false
	}
	last := &c.lastTime
	if v == string(last.text) {
		c.Put(last.tag, last.bits)
		return true
	}
	reading, style, ok := clock.ParseISO(v)
	if !ok {
		return false
	}
	if t, bits := cell.TimeTag(reading); style != clock.OtherStyle && (t == cell.TagTime || t == cell.TagLocal) {
		last.text, last.tag, last.bits = append(last.text[:0], v...), cell.TagStyledTime+cell.Tag(style), bits
		c.Put(last.tag, bits)
	} else {
		c.PutText(t, bits, v)
	}
	return true
}

// PutTime sets a time, with its spelling if it has one.
func (c *Cell) PutTime(reading clock.Reading, spelling string) {
	t, bits := cell.TimeTag(reading)
	if t == cell.TagText && spelling == "" {
		spelling = reading.String()
	}
	if spelling == "" {
		c.Put(t, bits)
	} else {
		c.PutText(t, bits, spelling)
	}
}

// stringStore copies text into shared blocks, and repeated text only once.
type stringStore struct {
	block  []byte
	recent [256]string
}

// slotOf hashes a text by its ends and its middle. A collision costs only a copy.
func slotOf(text string) uint8 {
	const spread = 0x9e3779b97f4a7c15
	if n := len(text); n >= 8 {
		return uint8(((swar.Load(text, 0)*spread+swar.Load(text, n/2-4))*spread + swar.Load(text, n-8)) * spread >> 56)
	}
	return uint8(swar.Short(text) * spread >> 56)
}

// longestShared is the longest text that shares a block with others.
const longestShared = 128

// Keep returns a copy of text.
func (s *stringStore) Keep(text string) string {
	if len(text) > longestShared {
		return strings.Clone(text)
	}
	slot := &s.recent[slotOf(text)]
	if *slot != text {
		*slot = s.copy(text)
	}
	return *slot
}

func (s *stringStore) copy(text string) string {
	const blockSize = 2048
	if len(s.block)+len(text) > cap(s.block) {
		s.block = make([]byte, 0, blockSize)
	}
	start := len(s.block)
	s.block = s.block[:start+len(text)]
	copy(s.block[start:], text)
	return unsafecast.String(s.block[start:])
}

// PutWritten sets text that may be a date or time in any spelling that a table has, and reports whether it is one.
func (c *Cell) PutWritten(text string) bool {
	if c.PutISOTime(text) {
		return true
	}
	if len(text) < len("1/2/06") || !clock.MayStartDate(text) {
		return false
	}
	written, ok := clock.ParseWritten(text)
	if ok {
		t, bits := cell.WrittenTag(written)
		c.PutText(t, bits, text)
	}
	return ok
}
