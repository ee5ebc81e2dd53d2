package schema

import (
	"math"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/schema/internal/clock"
)

// nullMarkers are the values of the nullValues option. A number matches by value, so -7999 matches -7999.0.
type nullMarkers struct {
	texts     []string
	ints      []int64
	floats    []float64
	nonFinite []string
	// spelled is the kinds that could match by their spelling.
	spelled kinds
}

func newNullMarkers(values []string) *nullMarkers {
	m := &nullMarkers{texts: values, spelled: kindsVerbatim | 1<<tagBigInt}
	for _, text := range values {
		t, bits, isNumber := parseNumber(text)
		_, isBool := parseBool(text)
		_, isTime := clock.ParseWritten(text)
		switch {
		case isNumber && t == tagInt:
			m.ints, m.floats = append(m.ints, bits), append(m.floats, float64(bits))
		case isNumber && t != tagBigInt:
			v := math.Float64frombits(uint64(bits))
			if m.floats = append(m.floats, v); v == float64(int64(v)) {
				m.ints = append(m.ints, int64(v))
			}
		case isNaNWord(text):
			m.nonFinite = append(m.nonFinite, nonFiniteName(text))
		case isBool:
			m.spelled |= 1 << tagBool
		case isTime:
			m.spelled |= kindsTime
		case strings.ContainsAny(text, "0123456789"): // A number in a local spelling.
			m.spelled |= kindsFinite
		}
	}
	return m
}

// nonFiniteName gives NaN and each infinity one spelling.
func nonFiniteName(text string) string {
	name := strings.TrimSuffix(strings.ToLower(strings.TrimPrefix(text, "+")), "inity")
	return strings.Replace(name, "-nan", "nan", 1)
}

func (m *nullMarkers) matches(c *cells, row int) bool {
	switch t := c.tags[row]; {
	case t == tagInt && slices.Contains(m.ints, c.bits[row]), t.plain() == tagFloat && slices.Contains(m.floats, c.float(row)):
		return true
	case t == tagNonFinite || t == tagNaNWord || t == tagNaNString:
		return slices.Contains(m.nonFinite, nonFiniteName(c.spelling(row)))
	default:
		return t.is(m.spelled) && slices.Contains(m.texts, c.spelling(row))
	}
}

func (m *nullMarkers) apply(c *cells) *cells {
	out := c.retag(^kindsNull, func(row int) (tag, int64, bool) { return tagNull, 0, m.matches(c, row) })
	for row := 0; out != c && row < len(out.tags); row++ {
		if out.tags[row] == tagNull {
			out.texts[row] = ""
		}
	}
	return out
}
