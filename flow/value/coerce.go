package value

import (
	"cmp"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/parqflow/parqflow/internal/numeral"
)

// MaxSafeInteger is the largest integer up to which a float64 holds them all.
const MaxSafeInteger = 1<<53 - 1

// String converts v as JavaScript's String(v) does.
func String(v any) string {
	switch t := Resolve(v).(type) {
	case string:
		return t
	case []byte:
		return string(t)
	case float64:
		return string(appendFloat(nil, t))
	case time.Time:
		return t.Local().Format("Mon Jan 02 2006 15:04:05 GMT-0700 (MST)")
	case *Object:
		return "[object Object]"
	case []any:
		parts := make([]string, len(t))
		for i, element := range t {
			if element != nil {
				parts[i] = String(element)
			}
		}
		return strings.Join(parts, ",")
	default:
		return string(AppendJSON(nil, t))
	}
}

// Text converts v as nodes do that send or store text: objects, arrays and
// dates become JSON, and anything else is String(v).
func Text(v any) string {
	switch Kind(v) {
	case "object", "array", "date":
		return string(Encoder{Reformat: true}.Append(nil, v))
	}
	return String(v)
}

// Number converts v as JavaScript's Number(v) does, but keeps integers exact.
// The result is an int64, a uint64 or a float64, which is NaN if v is no number.
func Number(v any) any {
	switch t := Resolve(v).(type) {
	case int64, uint64, float64:
		return t
	case nil:
		return int64(0)
	case bool:
		if t {
			return int64(1)
		}
		return int64(0)
	case time.Time:
		return t.UnixMilli()
	default:
		return textToNumber(strings.TrimSpace(String(t)))
	}
}

func textToNumber(text string) any {
	switch text {
	case "":
		return int64(0)
	case "Infinity", "+Infinity":
		return math.Inf(1)
	case "-Infinity":
		return math.Inf(-1)
	}
	if len(text) > 2 && text[0] == '0' && strings.ContainsRune("xXoObB", rune(text[1])) && !strings.Contains(text, "_") {
		if n, err := strconv.ParseUint(text, 0, 64); err == nil {
			return parseNumber(strconv.FormatUint(n, 10))
		}
	}
	if numeral.DecimalPrefix(text) != text {
		return math.NaN()
	}
	if n, ok := parseNumber(text).(float64); ok {
		return FromFloat(n)
	}
	return parseNumber(text)
}

// Float converts v as JavaScript's Number(v) does. It is NaN if v is no number.
func Float(v any) float64 {
	switch n := Number(v).(type) {
	case int64:
		return float64(n)
	case uint64:
		return float64(n)
	case float64:
		return n
	}
	return math.NaN()
}

// FromFloat returns the result of a computation as a value: an int64 if it is
// whole and safe, since JavaScript does not tell 2 from 2.0, and otherwise f.
func FromFloat(f float64) any {
	if f == math.Trunc(f) && math.Abs(f) <= MaxSafeInteger {
		return int64(f)
	}
	return f
}

// IsNumber reports whether v is an int64, a uint64 or a float64.
func IsNumber(v any) bool {
	switch v.(type) {
	case int64, uint64, float64:
		return true
	}
	return false
}

// CompareNumbers orders two numbers exactly. It reports false if either is NaN or no number.
func CompareNumbers(a, b any) (order int, ok bool) {
	if !IsNumber(a) || !IsNumber(b) {
		return 0, false
	}
	x, y := Float(a), Float(b)
	if math.IsNaN(x) || math.IsNaN(y) {
		return 0, false
	}
	if x != y || math.Abs(x) <= MaxSafeInteger {
		return cmp.Compare(x, y), true
	}
	return exact(a).Cmp(exact(b)), true
}

func exact(number any) *big.Float {
	switch n := number.(type) {
	case int64:
		return new(big.Float).SetInt64(n)
	case uint64:
		return new(big.Float).SetUint64(n)
	}
	return big.NewFloat(Float(number))
}

// Truthy reports whether JavaScript takes v as true.
func Truthy(v any) bool {
	switch t := v.(type) {
	case nil:
		return false
	case bool:
		return t
	case string:
		return t != ""
	case int64, uint64, float64:
		f := Float(t)
		return f != 0 && !math.IsNaN(f)
	case Lazy:
		kind := Kind(t)
		return kind == "object" || kind == "array" || Truthy(t.Value())
	}
	return true
}
