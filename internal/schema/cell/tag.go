package cell

import (
	"encoding/binary"
	"math"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/parqflow/parqflow/internal/schema/clock"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/swar"
)

// Tag says what one cell holds. The styled tags also say how it was spelled, which saves keeping the text.
type Tag uint8

// The tags.
const (
	TagAbsent Tag = iota
	TagNull
	TagBool
	TagInt
	TagUint
	TagFloat
	TagTime      // microseconds
	TagTimeNanos // only where microseconds would lose digits
	TagLocal
	TagLocalNanos
	TagBigInt    // a whole number outside int64
	TagNonFinite // a number that is NaN or infinite
	TagNaNWord   // a table's cell that spells one
	TagNoReading // a table's cell such as n/a
	// TagNoReadingString is a JSON string such as "NaN" or "unavailable": text, but invalid among numbers.
	TagNoReadingString
	TagText
	TagWord      // a table's text that does not start as a number does
	TagWholeText // a workbook's text that spells the whole number in its bits
	TagOtherMark // a table's text that spells the double in its bits, with the decimal mark that the table does not use
	TagJSON
	TagBinary
	// tagWritten is the first of the tags for dates that wait for their whole column. Add a form and an order.
	tagWritten

	TagDecimal      Tag = 64  // plus the digits after the point
	TagDecimalComma Tag = 96  // plus the digits after the comma
	TagStyledTime   Tag = 128 // plus a clock.Style
)

// What a written date says about the order of its day and month.
const (
	anyOrder Tag = iota
	dayFirst
	monthFirst
	eitherOrder
	eitherDotted
	orders
)

// What follows a written date: a time of day, that and a zone, or nothing.
const (
	formLocal Tag = iota * orders
	formZoned
	formDay
)

// TagDay is a date without a time of day, whose text is in ISO 8601.
const TagDay = tagWritten + formDay + anyOrder

// Kinds is a set of plain tags.
type Kinds uint64

// The sets of tags that are treated alike.
const (
	KindsNull      Kinds = 1<<TagAbsent | 1<<TagNull
	KindsZoned     Kinds = 1<<TagTime | 1<<TagTimeNanos
	KindsLocal     Kinds = 1<<TagLocal | 1<<TagLocalNanos
	KindsNanos     Kinds = 1<<TagTimeNanos | 1<<TagLocalNanos
	kindsWithZone        = KindsZoned | everyOrder<<formZoned
	KindsDay             = everyOrder << formDay
	KindsDated           = everyOrder<<formLocal | everyOrder<<formZoned | KindsDay
	KindsTime            = KindsZoned | KindsLocal | KindsDated
	KindsFinite    Kinds = 1<<TagInt | 1<<TagUint | 1<<TagFloat | 1<<TagBigInt
	KindsNumber          = KindsFinite | 1<<TagNonFinite | 1<<TagNaNWord
	KindsGap       Kinds = 1<<TagNaNWord | 1<<TagNoReading
	KindsNoReading       = KindsGap | 1<<TagNoReadingString
	KindsString    Kinds = 1<<TagText | 1<<TagWord | KindsNumberText
	KindsText            = KindsString | 1<<TagJSON | 1<<TagBinary
	KindsInBits          = 1<<TagBool | 1<<TagInt | 1<<TagUint | 1<<TagFloat | 1<<TagNonFinite | KindsZoned | KindsLocal
	KindsVerbatim        = KindsText | KindsDated | KindsNoReading
	// KindsNumberText are text, except among decimal fractions.
	KindsNumberText Kinds = 1<<TagWholeText | 1<<TagOtherMark
	// KindFraction is no tag. In a survey of a whole input, it notes a number that is not whole.
	KindFraction Kinds = 1 << 63

	// everyOrder is shifted by a form, and everyForm by an order.
	everyOrder Kinds = (1<<orders - 1) << tagWritten
	everyForm  Kinds = (1<<formLocal | 1<<formZoned | 1<<formDay) << tagWritten
)

// Within reports whether every kind in k, nulls aside, is among allowed.
func (k Kinds) Within(allowed Kinds) bool { return k&^(allowed|KindsNull|KindFraction) == 0 }

// Plain strips the style from a tag.
func (t Tag) Plain() Tag {
	switch {
	case t < TagDecimal:
		return t
	case t < TagStyledTime:
		return TagFloat
	case t < TagStyledTime+Tag(clock.LocalStyle):
		return TagTime
	}
	return TagLocal
}

// IsDecimal reports whether the tag is that of a number whose decimals it counts.
func (t Tag) IsDecimal() bool { return t >= TagDecimal && t < TagStyledTime }

// CountDecimals returns how many tags are [Tag.IsDecimal].
func CountDecimals(tags []Tag) (n int) {
	for ; len(tags) >= 8; tags = tags[8:] {
		word := binary.LittleEndian.Uint64(unsafecast.Slice[byte](tags))
		n += int(word >> 6 &^ (word >> 7) & swar.Ones * swar.Ones >> 56)
	}
	for _, t := range tags {
		n += int(BoolBits(t.IsDecimal()))
	}
	return n
}

// Is reports whether the tag is of one of the kinds.
func (t Tag) Is(k Kinds) bool { return k&(1<<t.Plain()) != 0 }

// KindsOf returns the kinds among tags.
func KindsOf(tags []Tag) (seen Kinds) {
	// A column mostly repeats one tag, or mixes only decimals, and eight tags show that at once.
	for last := uint64(math.MaxUint64); len(tags) >= 8; tags = tags[8:] {
		switch word := binary.LittleEndian.Uint64(unsafecast.Slice[byte](tags)); {
		case word&(0xc0*swar.Ones) == uint64(TagDecimal)*swar.Ones:
			seen |= 1 << TagFloat
		case word != last:
			for _, t := range tags[:8] {
				seen |= 1 << t.Plain()
			}
			last = word
		}
	}
	for _, t := range tags {
		seen |= 1 << t.Plain()
	}
	return seen
}

// FloatTag tells finite numbers from the others.
func FloatTag(v float64) Tag {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return TagNonFinite
	}
	return TagFloat
}

// TimeTag returns the cell for a time, or TagText if no unit can hold it.
func TimeTag(r clock.Reading) (Tag, int64) {
	t, unit := TagLocal, columnar.Timestamp
	if r.Zoned {
		t = TagTime
	}
	if r.Nanos%1000 != 0 {
		t, unit = t+1, columnar.TimestampNanos
	}
	if ticks, ok := columnar.TicksOf(r, unit); ok {
		return t, ticks
	}
	return TagText, 0
}
