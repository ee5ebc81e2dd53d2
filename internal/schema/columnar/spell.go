package columnar

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/parqflow/parqflow/internal/schema/clock"
	"github.com/parqflow/parqflow/internal/textfmt"
)

// AppendJSON appends one row as an object, nulls included. Package print is faster for many rows.
func (b *Batch) AppendJSON(dst []byte, row int) []byte {
	dst = append(dst, '{')
	for i := range b.Columns {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = b.Columns[i].AppendJSON(append(textfmt.AppendQuoted(dst, b.Columns[i].Name), ':'), row)
	}
	return append(dst, '}')
}

// AppendJSON appends one value. Times are RFC 3339, binary data is base64, and NaN and the infinities are strings.
func (c *Column) AppendJSON(dst []byte, row int) []byte {
	if c.IsNull(row) {
		return append(dst, "null"...)
	}
	switch c.Type {
	case Double, Float:
		if v := c.Floats[row]; !math.IsNaN(v) && !math.IsInf(v, 0) {
			return c.AppendText(dst, row)
		}
	case Boolean, Int32, Int64, Uint64:
		return c.AppendText(dst, row)
	case String:
		return textfmt.AppendQuoted(dst, c.Texts[row])
	case JSON:
		return appendStoredJSON(dst, c.Texts[row])
	case Foreign:
		return c.Codec.AppendJSON(dst, c.Texts[row])
	}
	return append(c.AppendText(append(dst, '"'), row), '"')
}

// appendStoredJSON puts JSON text on one line. Another writer may have stored text that is not JSON, which becomes a string.
func appendStoredJSON(dst []byte, text string) []byte {
	line := bytes.NewBuffer(dst)
	if !utf8.ValidString(text) || json.Compact(line, []byte(text)) != nil {
		return textfmt.AppendQuoted(dst, text)
	}
	return line.Bytes()
}

// AppendText appends one value as plain text, and nothing for a null.
func (c *Column) AppendText(dst []byte, row int) []byte {
	if c.IsNull(row) {
		return dst
	}
	switch c.Type {
	case Boolean:
		return strconv.AppendBool(dst, c.Ints[row] != 0)
	case Int32, Int64:
		return strconv.AppendInt(dst, c.Ints[row], 10)
	case Uint64:
		return strconv.AppendUint(dst, uint64(c.Ints[row]), 10)
	case Float:
		return textfmt.AppendFloat(dst, c.Floats[row], 32)
	case Double:
		return textfmt.AppendFloat(dst, c.Floats[row], 64)
	case Binary:
		return base64.StdEncoding.AppendEncode(dst, []byte(c.Texts[row]))
	case Date:
		return textfmt.AppendDate(dst, c.Ints[row])
	case TimestampMillis, Timestamp, TimestampNanos:
		return ReadingOf(c.Ints[row], c.Type, !c.Local).Append(dst, clock.OtherStyle)
	case Foreign:
		value := c.Codec.AppendJSON(nil, c.Texts[row])
		if text := ""; value[0] == '"' && json.Unmarshal(value, &text) == nil {
			return append(dst, text...)
		}
		return append(dst, value...)
	default:
		return append(dst, c.Texts[row]...)
	}
}
