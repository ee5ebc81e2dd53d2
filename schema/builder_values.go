package schema

import (
	"hash/maphash"
	"math"
	"strings"
	"time"
	"unsafe"

	"github.com/parqflow/parqflow/schema/internal/clock"
)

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
	last := &c.lastTime
	if v == string(last.text) {
		c.put(last.tag, last.bits)
		return true
	}
	reading, style, ok := clock.ParseISO(v)
	if !ok {
		return false
	}
	if t, bits := timeTag(reading); style != clock.OtherStyle && (t == tagTime || t == tagLocal) {
		last.text, last.tag, last.bits = append(last.text[:0], v...), tagStyledTime+tag(style), bits
		c.put(last.tag, bits)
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

// slotOf hashes short texts, which most labels are, without a call. A collision costs only a copy.
func slotOf(text string) uint8 {
	const spread = 0x9e3779b97f4a7c15
	switch n := len(text); {
	case n > 16:
		return uint8(maphash.String(stringSeed, text))
	case n >= 8:
		return uint8((load8(text)*spread + load8(text[n-8:])) * spread >> 56)
	}
	var word uint64
	for i := range len(text) {
		word = word<<8 | uint64(text[i])
	}
	return uint8(word * spread >> 56)
}

func (s *stringStore) keep(text string) string {
	const blockSize, longest = 2048, 128
	if len(text) > longest {
		return strings.Clone(text)
	}
	slot := &s.recent[slotOf(text)]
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
