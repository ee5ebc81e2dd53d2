package cell

import (
	"encoding/json"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/parqflow/parqflow/internal/numeral"
	"github.com/parqflow/parqflow/internal/rejection"
	"github.com/parqflow/parqflow/internal/schema/clock"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/textfmt"
)

const notFinite = rejection.NotFinite + "; to keep the row, list the value in nullValues or set onInvalid=null"

// number returns a cell as a plain tagInt, tagUint, tagBigInt or tagFloat, reading text where that spells a number.
func (c *Column) number(row int) (t Tag, bits int64, reason string) {
	t = c.Tags[row].Plain()
	switch {
	case t == TagBigInt:
		return t, 0, ""
	case t.Is(KindsFinite):
		return t, c.Bits[row], ""
	case t == TagWholeText:
		return TagInt, c.Bits[row], ""
	case t == TagOtherMark:
		return TagFloat, c.Bits[row], ""
	case t == TagNonFinite || t.Is(KindsNoReading) && IsNaNWord(c.Texts[row]):
		return 0, 0, notFinite
	case t == TagJSON && (c.Texts[row][0] == '[' || c.Texts[row][0] == '{'):
		return 0, 0, rejection.NotANumber + "; to keep such values, name the column in splitValue"
	case t.Is(KindsText | KindsTime):
		text := c.Spelling(row)
		if strings.Contains(text, ".") {
			text = numeral.Unpadded(text) // 007 is a code, but 021.5 among numbers is a reading.
		}
		if t, bits, ok := ParseNumber(text); ok {
			return t.Plain(), bits, ""
		}
	}
	return 0, 0, rejection.NotANumber
}

func (v *Conversion) boolean(row int) (int64, string) {
	c := v.From
	if t := c.Tags[row]; t == TagBool || t == TagInt && v.To.Declared && uint64(c.Bits[row]) <= 1 {
		return c.Bits[row], ""
	}
	if value, ok := ParseBool(strings.TrimSpace(c.Spelling(row))); ok {
		return BoolBits(value), ""
	}
	return 0, "is not true or false"
}

func (v *Conversion) integer(row int) (int64, string) {
	t, bits, reason := v.From.number(row)
	if t == TagFloat || t == TagBigInt {
		t, bits, reason = v.whole(row, t, math.Float64frombits(uint64(bits)))
	}
	switch {
	case reason != "":
		return 0, reason
	case v.To.Type == columnar.Int64 && t == TagUint && bits < 0:
		return 0, "is too large for int64; declare the column as uint64 or string in types"
	case t == TagBigInt,
		v.To.Type == columnar.Uint64 && t == TagInt && bits < 0,
		v.To.Type == columnar.Int32 && (bits != int64(int32(bits)) || t == TagUint && bits < 0):
		return 0, rejection.OutsideRange + v.To.Type.String()
	}
	return bits, ""
}

// whole makes an integer of a float or of a number past int64. It stays tagBigInt if no integer type holds it.
func (v *Conversion) whole(row int, t Tag, value float64) (Tag, int64, string) {
	if t == TagFloat && value != math.Trunc(value) {
		switch {
		case v.Rounds:
			v.count(&v.Rounded, row)
		case v.To.Declared && !v.stored:
			return 0, 0, rejection.NotWhole + ", and the column is declared " + v.To.Type.String() + "; in types, declare it as double"
		case v.To.Pinned && !v.stored:
			return 0, 0, rejection.NotWhole + ", and the column holds integers too large for a double"
		default:
			return 0, 0, rejection.NotWhole
		}
	}
	if t == TagFloat && math.Abs(value) < 1<<53 {
		return TagInt, int64(math.Round(value)), ""
	}
	// Past 2^53 the double may have lost digits that the spelling still has.
	exact := v.exact(row, value)
	switch {
	case exact != nil && exact.IsInt64():
		return TagInt, exact.Int64(), ""
	case exact != nil && exact.IsUint64():
		return TagUint, int64(exact.Uint64()), ""
	}
	return TagBigInt, 0, ""
}

// exact returns a large number in full, or nil if it is not whole or is longer than any double.
func (v *Conversion) exact(row int, value float64) *big.Int {
	const longest = 400
	text := strings.TrimSpace(v.From.digits(row))
	if v.From.Tags[row] == TagFloat && v.stored {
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

func (v *Conversion) count(counter *int, row int) {
	*counter++
	if *counter == 1 {
		v.First = row
	}
}

func (v *Conversion) float(row int) (float64, string) {
	if v.stored && v.From.Tags[row] == TagNonFinite {
		return v.From.Float(row), ""
	}
	t, bits, reason := v.From.number(row)
	value, exact := math.Float64frombits(uint64(bits)), true
	switch t {
	case TagInt:
		value, exact = float64(bits), columnar.ExactInDouble(bits)
	case TagUint:
		value = float64(uint64(bits))
		exact = value < 1<<64 && uint64(value) == uint64(bits)
	case TagBigInt:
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
	case !exact, v.To.Type == columnar.Float && narrow != value && (t != TagFloat || v.stored):
		return 0, "cannot be held exactly as a " + v.To.Type.String()
	case v.To.Type == columnar.Double:
		return value, ""
	case math.IsInf(narrow, 0):
		return 0, rejection.OutsideRange + "float"
	case narrow != value && !v.To.Declared && strconv.FormatFloat(narrow, 'g', -1, 32) != strconv.FormatFloat(value, 'g', -1, 64):
		return 0, rejection.MoreDigits + "a float holds; in types, declare the column as double to widen it or as float to round"
	}
	return narrow, ""
}

func (v *Conversion) time(row int) (int64, string) {
	switch t := v.From.Tags[row]; {
	case v.TimeFormat != "" && !t.Is(KindsZoned|KindsLocal):
		return 0, "does not fit timeFormat=" + v.TimeFormat
	case t.Is(KindsFinite):
		return 0, "is no plausible epoch time; say what it counts in timeFormat: epoch_s, epoch_ms, epoch_us, epoch_ns, excel, excel_1e6, filetime, dotnet_ticks or a pattern such as %Y%m%d%H%M%S"
	case t.Is(KindsDated):
		return 0, "is not a time in the column's order of day and month; timeFormat=dmy or timeFormat=mdy sets that"
	case !t.Is(KindsZoned | KindsLocal):
		return 0, "is not a time in a known spelling; timeFormat can describe one"
	}
	reading := v.From.Reading(row)
	switch {
	case v.To.Type == columnar.Date && (reading.Seconds%columnar.SecondsPerDay != 0 || reading.Nanos != 0):
		return 0, "has a time of day, which a date cannot hold"
	case v.To.Type == columnar.Date:
		return reading.Seconds / columnar.SecondsPerDay, ""
	case reading.Zoned && v.To.Local:
		return 0, "states a zone, but the column holds local times; set timezone to their zone"
	case !reading.Zoned && !v.To.Local && v.HasZone:
		return 0, "does not exist in the timezone: the clocks went forward over it"
	case !reading.Zoned && !v.To.Local:
		return 0, "states no zone, but the column holds instants; set timezone"
	}
	return v.ticks(reading, row)
}

func (v *Conversion) ticks(reading clock.Reading, row int) (int64, string) {
	ticks, inRange := columnar.TicksOf(reading, v.To.Type)
	switch {
	case !inRange && reading.Time().IsZero() && !v.stored: // How OPC UA and Go say "no time".
		v.count(&v.Unset, row)
		return 0, ""
	case !inRange:
		return 0, rejection.OutsideRange + v.To.Type.String()
	case columnar.ReadingOf(ticks, v.To.Type, reading.Zoned) != reading:
		return 0, rejection.MoreDigits + v.To.Type.String() + " holds"
	}
	return ticks, ""
}

func (v *Conversion) text(row int) (string, string) {
	c := v.From
	t, text := c.Tags[row], c.Spelling(row)
	switch {
	case t == TagNonFinite && !v.stored && !IsJSONNumber(text):
		return "", notFinite
	case v.To.Type == columnar.Foreign:
		if t.Is(KindsFinite) {
			text = c.digits(row)
		}
		stored, err := v.To.Codec.Parse(text)
		if err != nil {
			return "", "does not fit the column: " + err.Error()
		}
		return stored, ""
	case t == TagBinary && v.To.Type != columnar.Binary && !utf8.ValidString(text):
		return "", "is binary data, not text"
	case v.To.Type == columnar.JSON && t.Is(KindsText) && isJSONContainer(text):
		return text, ""
	case v.To.Type == columnar.JSON && t == TagBinary:
		return unsafecast.String(textfmt.AppendQuoted(nil, text)), ""
	case v.To.Type == columnar.JSON:
		return unsafecast.String(c.AppendJSON(nil, row)), ""
	}
	return text, ""
}

func isJSONContainer(text string) bool {
	return text != "" && (text[0] == '[' || text[0] == '{') && json.Valid([]byte(text))
}
