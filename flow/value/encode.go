package value

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parqflow/parqflow/internal/textfmt"
)

// AppendJSON appends v as JavaScript's JSON.stringify writes it, except that
// integers are exact and a Lazy value writes its own text.
func AppendJSON(dst []byte, v any) []byte { return Encoder{}.Append(dst, v) }

// Encoder writes values as JSON. The zero Encoder is AppendJSON.
type Encoder struct {
	// Indent, if set, puts each member on its own line, indented by this for each level.
	Indent string
	// Reformat writes Lazy values like any other, in place of their own text and spacing.
	Reformat bool
	// KeepFloats keeps what a column's type depends on: a whole float64 is
	// written as 1.0, and NaN and Infinity as those bare words in place of null.
	KeepFloats bool
}

// Append appends v as JSON.
func (e Encoder) Append(dst []byte, v any) []byte { return e.append(dst, v, 0) }

func (e *Encoder) append(dst []byte, v any, depth int) []byte {
	switch t := v.(type) {
	case nil:
		return append(dst, "null"...)
	case string:
		return textfmt.AppendQuoted(dst, t)
	case int64:
		return strconv.AppendInt(dst, t, 10)
	case float64:
		return e.float(dst, t)
	case uint64:
		return strconv.AppendUint(dst, t, 10)
	case bool:
		return strconv.AppendBool(dst, t)
	case *Object:
		return e.container(dst, "{}", t.keys, t.values, depth)
	case []any:
		return e.container(dst, "[]", nil, t, depth)
	case time.Time:
		return textfmt.AppendQuoted(dst, FormatTime(t))
	case []byte:
		return e.append(dst, NewObject("type", "Buffer", "data", byteValues(t)), depth)
	case Lazy:
		if e.Reformat || e.Indent != "" {
			return e.append(dst, t.Value(), depth)
		}
		return t.AppendJSON(dst)
	}
	// A node written in Go may have put any Go value in the message.
	text, err := json.Marshal(v)
	if err != nil {
		return append(dst, "null"...)
	}
	return append(dst, text...)
}

const (
	sampledMembers = 64
	maxReserved    = 16 << 20
)

func (e *Encoder) container(dst []byte, brackets string, keys []string, values []any, depth int) []byte {
	if len(values) == 0 {
		return append(dst, brackets...)
	}
	dst = append(dst, brackets[0])
	for start, i := len(dst), 0; i < len(values); i++ {
		if i == sampledMembers { // the rest are likely to be as long
			dst = slices.Grow(dst, int(min(float64(len(dst)-start)/sampledMembers*float64(len(values))*1.1, maxReserved)))
		}
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = e.newline(dst, depth+1)
		if keys != nil {
			dst = append(textfmt.AppendQuoted(dst, keys[i]), ':')
			if e.Indent != "" {
				dst = append(dst, ' ')
			}
		}
		dst = e.append(dst, values[i], depth+1)
	}
	return append(e.newline(dst, depth), brackets[1])
}

func (e *Encoder) newline(dst []byte, depth int) []byte {
	if e.Indent == "" {
		return dst
	}
	return append(append(dst, '\n'), strings.Repeat(e.Indent, depth)...)
}

func (e *Encoder) float(dst []byte, f float64) []byte {
	if !e.KeepFloats && (math.IsNaN(f) || math.IsInf(f, 0)) {
		return append(dst, "null"...)
	}
	dst = appendFloat(dst, f)
	if e.KeepFloats && f == math.Trunc(f) && math.Abs(f) < 1e21 {
		dst = append(dst, ".0"...)
	}
	return dst
}

// FormatTime writes t in UTC as Date.toISOString does, with more than three
// decimals only where t needs them.
func FormatTime(t time.Time) string {
	if t.Nanosecond()%int(time.Millisecond) != 0 {
		return t.UTC().Format(time.RFC3339Nano)
	}
	return t.UTC().Format("2006-01-02T15:04:05.000Z")
}

// byteValues returns a buffer's bytes as an array of numbers.
func byteValues(buffer []byte) []any {
	numbers := make([]any, len(buffer))
	for i, b := range buffer {
		numbers[i] = int64(b)
	}
	return numbers
}

func appendFloat(dst []byte, f float64) []byte {
	if f == 0 {
		f = 0 // JavaScript does not show the sign of -0
	}
	return textfmt.AppendFloat(dst, f, 64)
}
