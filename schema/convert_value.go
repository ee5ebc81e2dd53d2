package schema

import (
	"encoding/json"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/parqflow/parqflow/internal/textfmt"
	"github.com/parqflow/parqflow/schema/internal/clock"
)

const notFinite = "is not a finite number; to keep the row, list the value in nullValues or set onInvalid=null"

// number returns a cell as a plain tagInt, tagUint, tagBigInt or tagFloat, reading text where that spells a number.
func (c *cells) number(row int) (t tag, bits int64, reason string) {
	switch t = c.tags[row].plain(); {
	case t == tagBigInt:
		return t, 0, ""
	case t.is(kindsFinite):
		return t, c.bits[row], ""
	case t == tagNonFinite || t == tagNaNWord || t == tagNaNString:
		return 0, 0, notFinite
	case t == tagJSON && (c.texts[row][0] == '[' || c.texts[row][0] == '{'):
		return 0, 0, "is not a number; to keep such values, name the column in splitValue"
	case t.is(kindsText | kindsTime):
		text := c.spelling(row)
		if strings.Contains(text, ".") {
			text = withoutPadding(text) // 007 is a code, but 021.5 among numbers is a reading.
		}
		if t, bits, ok := parseNumber(text); ok {
			return t.plain(), bits, ""
		}
	}
	return 0, 0, "is not a number"
}

func (v *conversion) boolean(row int) (int64, string) {
	c := v.from
	if t := c.tags[row]; t == tagBool || t == tagInt && v.to.Declared && uint64(c.bits[row]) <= 1 {
		return c.bits[row], ""
	}
	if value, ok := parseBool(strings.TrimSpace(c.spelling(row))); ok {
		return boolBits(value), ""
	}
	return 0, "is not true or false"
}

func (v *conversion) integer(row int) (int64, string) {
	t, bits, reason := v.from.number(row)
	if t == tagFloat || t == tagBigInt {
		t, bits, reason = v.whole(row, t, math.Float64frombits(uint64(bits)))
	}
	switch {
	case reason != "":
		return 0, reason
	case v.to.Type == Int64 && t == tagUint && bits < 0:
		return 0, "is too large for int64; declare the column as uint64 or string in types"
	case t == tagBigInt,
		v.to.Type == Uint64 && t == tagInt && bits < 0,
		v.to.Type == Int32 && (bits != int64(int32(bits)) || t == tagUint && bits < 0):
		return 0, "is outside the range of " + v.to.Type.String()
	}
	return bits, ""
}

// whole makes an integer of a float or of a number past int64. It stays tagBigInt if no integer type holds it.
func (v *conversion) whole(row int, t tag, value float64) (tag, int64, string) {
	if t == tagFloat && value != math.Trunc(value) {
		switch {
		case v.to.Declared && !v.stored:
			v.count(&v.rounded, row)
		case v.to.Pinned && !v.stored:
			return 0, 0, "is not a whole number, and the column holds integers too large for a double"
		default:
			return 0, 0, "is not a whole number"
		}
	}
	if t == tagFloat && math.Abs(value) < 1<<53 {
		return tagInt, int64(math.Round(value)), ""
	}
	// Past 2^53 the double may have lost digits that the spelling still has.
	exact := v.exact(row, value)
	switch {
	case exact != nil && exact.IsInt64():
		return tagInt, exact.Int64(), ""
	case exact != nil && exact.IsUint64():
		return tagUint, int64(exact.Uint64()), ""
	}
	return tagBigInt, 0, ""
}

// exact returns a large number in full, or nil if it is not whole or is longer than any double.
func (v *conversion) exact(row int, value float64) *big.Int {
	const longest = 400
	text := strings.TrimSpace(v.from.digits(row))
	if v.from.tags[row] == tagFloat && v.stored {
		text = strconv.FormatFloat(value, 'f', 0, 64)
	}
	if len(text) > longest {
		return nil
	}
	if n, ok := new(big.Rat).SetString(text); ok && n.IsInt() {
		return n.Num()
	}
	return nil
}

func (v *conversion) count(counter *int, row int) {
	if *counter++; *counter == 1 {
		v.first = row
	}
}

func (v *conversion) float(row int) (float64, string) {
	if v.stored && v.from.tags[row] == tagNonFinite {
		return v.from.float(row), ""
	}
	t, bits, reason := v.from.number(row)
	value, exact := math.Float64frombits(uint64(bits)), true
	switch t {
	case tagInt:
		value, exact = float64(bits), exactInDouble(bits)
	case tagUint:
		value = float64(uint64(bits))
		exact = value < 1<<64 && uint64(value) == uint64(bits)
	case tagBigInt:
		var accuracy big.Accuracy
		n := v.exact(row, 0)
		if n != nil {
			value, accuracy = n.Float64()
		}
		exact = n != nil && accuracy == big.Exact
	}
	narrow := float64(float32(value))
	switch {
	case reason != "":
		return 0, reason
	case !exact, v.to.Type == Float && narrow != value && (t != tagFloat || v.stored):
		return 0, "cannot be held exactly as a " + v.to.Type.String()
	case v.to.Type == Double:
		return value, ""
	case math.IsInf(narrow, 0):
		return 0, "is outside the range of float"
	case narrow != value && !v.to.Declared && strconv.FormatFloat(narrow, 'g', -1, 32) != strconv.FormatFloat(value, 'g', -1, 64):
		return 0, "has more digits than a float holds; in types, declare the column as double to widen it or as float to round"
	}
	return narrow, ""
}

func (v *conversion) time(row int) (int64, string) {
	switch t := v.from.tags[row]; {
	case t.is(kindsFinite):
		return 0, "is not an epoch time between 1973 and 2286; say what it counts in timeFormat: epoch_s, epoch_ms, epoch_us, epoch_ns, excel, excel_1e6 or a pattern such as %Y%m%d%H%M%S"
	case t.is(kindsDated):
		return 0, "is not a time in the column's order of day and month; timeFormat=dmy or timeFormat=mdy sets that"
	case !t.is(kindsZoned | kindsLocal):
		return 0, "is not a time in a known spelling; timeFormat can describe one"
	}
	reading := v.from.reading(row)
	switch {
	case v.to.Type == Date && (reading.Seconds%secondsPerDay != 0 || reading.Nanos != 0):
		return 0, "has a time of day, which a date cannot hold"
	case v.to.Type == Date:
		return reading.Seconds / secondsPerDay, ""
	case reading.Zoned && v.to.Local:
		return 0, "states a zone, but the column holds local times; set timezone to their zone"
	case !reading.Zoned && !v.to.Local && v.hasZone:
		return 0, "does not exist in the timezone: the clocks went forward over it"
	case !reading.Zoned && !v.to.Local:
		return 0, "states no zone, but the column holds instants; set timezone"
	}
	return v.ticks(reading, row)
}

func (v *conversion) ticks(reading clock.Reading, row int) (int64, string) {
	ticks, inRange := ticksOf(reading, v.to.Type)
	switch {
	case !inRange && reading.Time().IsZero() && !v.stored: // How OPC UA and Go say "no time".
		v.count(&v.unset, row)
		return 0, ""
	case !inRange:
		return 0, "is outside the range of " + v.to.Type.String()
	case readingOf(ticks, v.to.Type, reading.Zoned) != reading:
		return 0, "has more digits than " + v.to.Type.String() + " holds"
	}
	return ticks, ""
}

func (v *conversion) text(row int) (string, string) {
	c := v.from
	t, text := c.tags[row], c.spelling(row)
	switch {
	case t == tagNonFinite && !v.stored && !isJSONNumber(text):
		return "", notFinite
	case v.to.Type == Foreign:
		if t.is(kindsFinite) {
			text = c.digits(row)
		}
		stored, err := v.to.Codec.Parse(text)
		if err != nil {
			return "", "does not fit the column: " + err.Error()
		}
		return stored, ""
	case t == tagBinary && v.to.Type != Binary && !utf8.ValidString(text):
		return "", "is binary data, not text"
	case v.to.Type == JSON && t.is(kindsText) && isJSONContainer(text):
		return text, ""
	case v.to.Type == JSON && t == tagBinary:
		return view(textfmt.AppendQuoted(nil, text)), ""
	case v.to.Type == JSON:
		return view(c.appendJSON(nil, row)), ""
	}
	return text, ""
}

func isJSONContainer(text string) bool {
	return text != "" && (text[0] == '[' || text[0] == '{') && json.Valid([]byte(text))
}
