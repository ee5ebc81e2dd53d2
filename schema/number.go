package schema

import (
	"math"
	"strconv"
	"strings"
)

// Up to 15 digits are exact in a double, and so is their quotient by one of these, rounded.
const exactDigits = 15

var powersOfTen = [exactDigits + 1]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// scanNumber reads the JSON number at s[at:]. Where there is none, end equals at.
// Spelled means that the tag and bits do not give the text back.
func scanNumber(s string, at int) (t tag, bits int64, end int, spelled bool) {
	i := at
	negative := i < len(s) && s[i] == '-'
	if negative {
		i++
	}
	start := i
	var mantissa uint64
	for ; i < len(s) && s[i]-'0' <= 9; i++ {
		mantissa = mantissa*10 + uint64(s[i]-'0')
	}
	digits, decimals := i-start, 0
	if digits == 0 || digits > 1 && s[start] == '0' {
		return 0, 0, at, false
	}
	if i+1 < len(s) && s[i] == '.' && s[i+1]-'0' <= 9 {
		i++
		for start = i; i < len(s) && s[i]-'0' <= 9; i++ {
			mantissa = mantissa*10 + uint64(s[i]-'0')
		}
		decimals = i - start
	}
	switch {
	case i < len(s) && s[i]|0x20 == 'e', decimals > 0 && digits+decimals > exactDigits:
		return scanLongFloat(s, at, i)
	case decimals > 0:
		v := float64(int64(mantissa)) / powersOfTen[decimals]
		if negative {
			v = -v
		}
		return tagDecimal + tag(decimals), int64(math.Float64bits(v)), i, false
	case digits > 18:
		v, err := strconv.ParseInt(s[at:i], 10, 64)
		if err != nil {
			return tagBigInt, 0, i, true
		}
		return tagInt, v, i, false
	case negative:
		return tagInt, -int64(mantissa), i, mantissa == 0
	}
	return tagInt, int64(mantissa), i, false
}

// scanLongFloat finishes a number whose digits end at i, before any exponent.
func scanLongFloat(s string, at, i int) (t tag, bits int64, end int, spelled bool) {
	if i < len(s) && s[i]|0x20 == 'e' {
		if i++; i < len(s) && (s[i] == '+' || s[i] == '-') {
			i++
		}
		start := i
		for i < len(s) && s[i]-'0' <= 9 {
			i++
		}
		if i == start {
			return 0, 0, at, false
		}
	}
	v, _ := strconv.ParseFloat(s[at:i], 64) // An overflow gives an infinity.
	return floatTag(v), int64(math.Float64bits(v)), i, true
}

func isJSONNumber(s string) bool {
	_, _, end, _ := scanNumber(s, 0)
	return end == len(s) && end > 0
}

// parseNumber reads text that is one finite number: as JSON spells it, or as +1.5, .5 or 5. do.
// Leading zeros mark a code and not a number, and so does an exponent past the range of a double.
func parseNumber(s string) (t tag, bits int64, ok bool) {
	t, bits, end, _ := scanNumber(s, 0)
	if end != len(s) {
		s = asJSONNumber(s)
		t, bits, end, _ = scanNumber(s, 0)
	}
	return t, bits, end == len(s) && end > 0 && t != tagNonFinite
}

func asJSONNumber(s string) string {
	const phoneDigits = 8
	sign, rest := "", strings.TrimSpace(s)
	if after, found := strings.CutPrefix(rest, "+"); found {
		if rest = after; len(rest) >= phoneDigits && !strings.Contains(rest, ".") {
			return ""
		}
	} else if after, found = strings.CutPrefix(rest, "\u2212"); found {
		sign, rest = "-", after
	} else if after, found = strings.CutPrefix(rest, "-"); found {
		sign, rest = "-", after
	}
	switch {
	case len(rest) > 1 && rest[0] == '.' && rest[1]-'0' <= 9:
		return sign + "0" + rest
	case rest == "" || rest[0]-'0' > 9:
		return ""
	case rest[len(rest)-1] == '.':
		return sign + rest + "0"
	}
	return sign + rest
}

// isNaNWord reports whether text spells NaN or an infinity.
func isNaNWord(s string) bool {
	if s != "" && (s[0] == '+' || s[0] == '-') {
		s = s[1:]
	}
	return len(s) == 3 && (strings.EqualFold(s, "nan") || strings.EqualFold(s, "inf")) || len(s) == 8 && strings.EqualFold(s, "infinity")
}

// parseBool reads true or false in any letter case.
func parseBool(s string) (v, ok bool) {
	v = len(s) == 4 && strings.EqualFold(s, "true")
	return v, v || len(s) == 5 && strings.EqualFold(s, "false")
}

// exactInDouble reports whether a double can hold v.
func exactInDouble(v int64) bool {
	if uint64(v+1<<53) <= 1<<54 {
		return true
	}
	f := float64(v)
	return f < 1<<63 && int64(f) == v
}
