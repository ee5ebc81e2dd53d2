package schema

import (
	"encoding/binary"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/parqflow/parqflow/internal/textfmt"
	"github.com/parqflow/parqflow/schema/internal/clock"
)

// tag says what one cell holds. The styled tags also say how it was spelled, which saves keeping the text.
type tag uint8

const (
	tagAbsent tag = iota
	tagNull
	tagBool
	tagInt
	tagUint
	tagFloat
	tagTime      // microseconds
	tagTimeNanos // only where microseconds would lose digits
	tagLocal
	tagLocalNanos
	tagBigInt    // a whole number outside int64
	tagNonFinite // a number that is NaN or infinite
	tagNaNWord   // a CSV cell that spells one; text among other text
	tagNaNString // a JSON string that spells one; text unless it is among numbers
	tagText
	tagJSON
	tagBinary
	// These dates wait for their whole column to settle the order of day and month.
	tagDayFirst
	tagMonthFirst
	tagEitherOrder
	tagEitherDotted

	tagDecimal      tag = 64  // plus the digits after the point
	tagDecimalComma tag = 96  // plus the digits after the comma
	tagStyledTime   tag = 128 // plus a clock.Style
)

// kinds is a set of plain tags.
type kinds uint32

const (
	kindsNull     kinds = 1<<tagAbsent | 1<<tagNull
	kindsZoned    kinds = 1<<tagTime | 1<<tagTimeNanos
	kindsLocal    kinds = 1<<tagLocal | 1<<tagLocalNanos
	kindsNanos    kinds = 1<<tagTimeNanos | 1<<tagLocalNanos
	kindsDated    kinds = 1<<tagDayFirst | 1<<tagMonthFirst | 1<<tagEitherOrder | 1<<tagEitherDotted
	kindsTime           = kindsZoned | kindsLocal | kindsDated
	kindsFinite   kinds = 1<<tagInt | 1<<tagUint | 1<<tagFloat | 1<<tagBigInt
	kindsNumber         = kindsFinite | 1<<tagNonFinite | 1<<tagNaNWord
	kindsText     kinds = 1<<tagText | 1<<tagJSON | 1<<tagBinary
	kindsInBits         = 1<<tagBool | 1<<tagInt | 1<<tagUint | 1<<tagFloat | 1<<tagNonFinite | kindsZoned | kindsLocal
	kindsVerbatim       = kindsText | kindsDated | 1<<tagNaNWord | 1<<tagNaNString
	// kindFraction is no tag. In a survey of a whole input, it notes a number that is not whole.
	kindFraction kinds = 1 << 31
)

// within reports whether every kind in k, nulls aside, is among allowed.
func (k kinds) within(allowed kinds) bool { return k&^(allowed|kindsNull|kindFraction) == 0 }

// plain strips the style from a tag.
func (t tag) plain() tag {
	switch {
	case t < tagDecimal:
		return t
	case t < tagStyledTime:
		return tagFloat
	case t < tagStyledTime+tag(clock.LocalStyle):
		return tagTime
	}
	return tagLocal
}

func (t tag) is(k kinds) bool { return k&(1<<t.plain()) != 0 }

func kindsOf(tags []tag) (seen kinds) {
	// A column mostly repeats one tag, or mixes only decimals, and eight tags show that at once.
	for last := uint64(math.MaxUint64); len(tags) >= 8; tags = tags[8:] {
		switch word := binary.LittleEndian.Uint64(unsafecast.Slice[byte](tags)); {
		case word&(0xc0*ones) == uint64(tagDecimal)*ones:
			seen |= 1 << tagFloat
		case word != last:
			for _, t := range tags[:8] {
				seen |= 1 << t.plain()
			}
			last = word
		}
	}
	for _, t := range tags {
		seen |= 1 << t.plain()
	}
	return seen
}

// cells is a column whose type is not settled. A finished one is never changed.
type cells struct {
	name string
	tags []tag
	// bits holds integers, times and the bits of floats, and 0 for other cells. It is nil if no cell needs it.
	bits []int64
	// texts holds text, and the spelling of other values where their tag cannot give it back. It may be nil.
	texts []string
	seen  kinds
	// outer marks a field of an envelope, which is stored only where the options or the dataset ask for it.
	outer bool
	// optional marks a table's column without a name, which is stored only if it holds a value.
	optional bool
	*extra
}

// extra holds what few columns have.
type extra struct {
	// typed stands in for tags, bits and texts in a column that came with a type.
	typed *Column
	// zone is the time zone that the column's heading states.
	zone *time.Location
	// survey describes the column in the whole input, of which these cells are one chunk.
	survey *survey
}

func (c *cells) details() extra {
	if c.extra == nil {
		return extra{}
	}
	return *c.extra
}

// everywhere is what the column holds in the whole input.
func (c *cells) everywhere() kinds {
	if c.extra != nil && c.survey != nil {
		return c.seen | c.survey.seen
	}
	return c.seen
}

func (c *cells) count(k kinds) (n int) {
	for _, t := range c.tags {
		if t.is(k) {
			n++
		}
	}
	return n
}

func (c *cells) float(row int) float64 { return math.Float64frombits(uint64(c.bits[row])) }

// reading returns a cell whose kind is zoned or local.
func (c *cells) reading(row int) clock.Reading {
	t, unit := c.tags[row], Timestamp
	if t.is(kindsNanos) {
		unit = TimestampNanos
	}
	return readingOf(c.bits[row], unit, t.is(kindsZoned))
}

// spelling returns a value as the input had it.
func (c *cells) spelling(row int) string {
	if c.texts != nil && (c.texts[row] != "" || c.tags[row].is(kindsVerbatim)) {
		return c.texts[row]
	}
	if c.tags[row] == tagBool {
		return strconv.FormatBool(c.bits[row] != 0)
	}
	text := view(c.appendValue(nil, row))
	if t := c.tags[row]; t >= tagDecimalComma && t < tagStyledTime {
		return strings.Replace(text, ".", ",", 1)
	}
	return text
}

// appendValue spells a boolean, number or time as JSON would, without quotes, whatever the input's own custom.
func (c *cells) appendValue(dst []byte, row int) []byte {
	switch t := c.tags[row]; {
	case t >= tagStyledTime:
		return c.reading(row).Append(dst, clock.Style(t-tagStyledTime))
	case t >= tagDecimal:
		return strconv.AppendFloat(dst, c.float(row), 'f', int(t%(tagDecimalComma-tagDecimal)), 64)
	case t.is(kindsZoned | kindsLocal):
		return c.reading(row).Append(dst, clock.OtherStyle)
	case t == tagBool:
		return strconv.AppendBool(dst, c.bits[row] != 0)
	case t == tagInt:
		return strconv.AppendInt(dst, c.bits[row], 10)
	case t == tagUint:
		return strconv.AppendUint(dst, uint64(c.bits[row]), 10)
	case t == tagFloat, t == tagNonFinite:
		return textfmt.AppendFloat(dst, c.float(row), 64)
	}
	return dst
}

// digits returns a number's spelling where that is plain JSON, and else its value in that form.
func (c *cells) digits(row int) string {
	if text := c.spelling(row); !c.tags[row].is(kindsInBits) || isJSONNumber(text) {
		return text
	}
	return view(c.appendValue(nil, row))
}

// editable returns a copy with bits and texts of full length.
func (c *cells) editable() cells {
	out, n := *c, len(c.tags)
	out.tags, out.bits, out.texts = make([]tag, n), make([]int64, n), make([]string, n)
	copy(out.tags, c.tags)
	copy(out.bits, c.bits)
	copy(out.texts, c.texts)
	return out
}

func (c *cells) set(row int, t tag, bits int64, text string) {
	c.tags[row], c.bits[row], c.texts[row] = t, bits, text
}

func (c *cells) take(rows []int32) cells {
	out := *c
	out.tags, out.bits, out.texts = take(c.tags, rows), take(c.bits, rows), take(c.texts, rows)
	out.seen = kindsOf(out.tags)
	return out
}

// presence returns the Present slice of a [Column].
func (c *cells) presence() []byte {
	if c.seen&kindsNull == 0 {
		return nil
	}
	present := make([]byte, len(c.tags))
	for i, t := range c.tags {
		present[i] = byte(boolBits(t > tagNull))
	}
	return present
}

func boolBits(v bool) int64 {
	if v {
		return 1
	}
	return 0
}

func floatTag(v float64) tag {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return tagNonFinite
	}
	return tagFloat
}

// timeTag returns the cell for a time, or tagText if no unit can hold it.
func timeTag(r clock.Reading) (tag, int64) {
	t, unit := tagLocal, Timestamp
	if r.Zoned {
		t = tagTime
	}
	if r.Nanos%1000 != 0 {
		t, unit = t+1, TimestampNanos
	}
	if ticks, ok := ticksOf(r, unit); ok {
		return t, ticks
	}
	return tagText, 0
}
