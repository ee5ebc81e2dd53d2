package cell

import (
	"math"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/internal/schema/clock"
)

// NullMarkers are the values of the nullValues option. A number matches by value, so -7999 matches -7999.0.
type NullMarkers struct {
	texts     []string
	ints      []int64
	floats    []float64
	nonFinite []string
	// spelled is the kinds that could match by their spelling.
	spelled Kinds
}

// NewNullMarkers reads the values of the option.
func NewNullMarkers(values []string) *NullMarkers {
	m := &NullMarkers{texts: values, spelled: KindsVerbatim | 1<<TagBigInt}
	for _, text := range values {
		t, bits, isNumber := ParseNumber(text)
		_, isBool := ParseBool(text)
		_, isTime := clock.ParseWritten(text)
		switch {
		case isNumber && t == TagInt:
			m.ints, m.floats = append(m.ints, bits), append(m.floats, float64(bits))
		case isNumber && t != TagBigInt:
			v := math.Float64frombits(uint64(bits))
			m.floats = append(m.floats, v)
			if v == float64(int64(v)) {
				m.ints = append(m.ints, int64(v))
			}
		case IsNaNWord(text):
			m.nonFinite = append(m.nonFinite, nonFiniteName(text))
		case isBool:
			m.spelled |= 1 << TagBool
		case isTime:
			m.spelled |= KindsTime
		case strings.ContainsAny(text, "0123456789"): // A number in a local spelling.
			m.spelled |= KindsFinite
		}
	}
	return m
}

// nonFiniteName gives NaN and each infinity one spelling.
func nonFiniteName(text string) string {
	name := strings.TrimSuffix(strings.ToLower(strings.TrimPrefix(text, "+")), "inity")
	return strings.Replace(name, "-nan", "nan", 1)
}

func (m *NullMarkers) matches(c *Column, row int) bool {
	switch t := c.Tags[row]; {
	case t == TagInt && slices.Contains(m.ints, c.Bits[row]), t.Plain() == TagFloat && slices.Contains(m.floats, c.Float(row)):
		return true
	case t == TagNonFinite || t.Is(KindsNoReading) && IsNaNWord(c.Texts[row]):
		return slices.Contains(m.nonFinite, nonFiniteName(c.Spelling(row)))
	default:
		return t.Is(m.spelled) && slices.Contains(m.texts, c.Spelling(row))
	}
}

// Apply returns the column with nulls in place of the markers.
func (m *NullMarkers) Apply(c *Column) *Column {
	return c.Without(^KindsNull, func(row int) bool { return m.matches(c, row) })
}
