package cell

import (
	"math"

	"github.com/parqflow/parqflow/internal/schema/columnar"
)

// Infer gives a new column the type that all its values share. InTime says that it is the time column or part
// of the key, where a stray value among times is invalid and does not turn the column into text.
func Infer(name string, seen Kinds, inTime, hasZone bool) columnar.Field {
	field, values := columnar.Field{Name: name, Type: columnar.String}, seen&^KindsGap
	if seen&KindsNumber != 0 && seen&(1<<TagNoReadingString) != 0 {
		values = values&^KindsNoReading | 1<<TagNonFinite
	}
	switch {
	case seen.Within(0):
		field.Type, field.Undecided = columnar.Double, true
	case seen.Within(1 << TagNaNWord):
		field.Type = columnar.Double
	case seen.Within(KindsNoReading):
		field.Undecided = !inTime
	case values.Within(1 << TagBool):
		field.Type = columnar.Boolean
	case values.Within(1<<TagInt | 1<<TagBigInt):
		field.Type = columnar.Int64
	case values.Within(1<<TagInt | 1<<TagBigInt | 1<<TagUint):
		field.Type = columnar.Uint64
	case values.Within(KindsNumber), values.Within(KindsNumber|KindsNumberText) && seen&(1<<TagFloat) != 0:
		field.Type = columnar.Double
	case values.Within(1 << TagBinary):
		field.Type = columnar.Binary
	case values.Within(KindsDay):
		field.Type = columnar.Date
	case seen&KindsTime&^KindsDay != 0 && inTime, values.Within(KindsTime) && (hasZone || seen&kindsWithZone == 0 || values.Within(kindsWithZone)):
		field.Type, field.Local = columnar.Timestamp, IsLocal(seen, hasZone)
		if seen&KindsNanos != 0 {
			field.Type = columnar.TimestampNanos
		}
	}
	return field
}

// IsLocal reports whether a column's times are in no known zone.
func IsLocal(seen Kinds, hasZone bool) bool {
	return !hasZone && seen&kindsWithZone == 0 && seen&KindsTime != 0
}

// WidenFor returns the type that a stored column needs for these cells, where its stored values allow that.
func WidenFor(field columnar.Field, c *Column) columnar.Field {
	needed := field
	switch seen := c.Everywhere(); {
	case field.Declared || field.Pinned:
		return field
	case field.Type.IsTimestamp() && seen&KindsNanos != 0:
		needed.Type = columnar.TimestampNanos
	case field.Type == columnar.TimestampMillis && c.hasMicros():
		needed.Type = columnar.Timestamp
	case field.Type == columnar.Date && c.hasTimeOfDay():
		needed.Type, needed.Local = columnar.Timestamp, true
	case field.Type.IsSigned() && (seen&KindFraction != 0 || c.HasFraction()):
		needed.Type = columnar.Double
	default:
		return field
	}
	wider, _ := columnar.Widen(field, needed)
	return wider
}

func (c *Column) hasMicros() bool {
	for row, t := range c.Tags {
		if t.Is(KindsZoned|KindsLocal) && c.Bits[row]%1000 != 0 {
			return true
		}
	}
	return false
}

// hasTimeOfDay reports whether a wall-clock time is not midnight.
func (c *Column) hasTimeOfDay() bool {
	for row, t := range c.Tags {
		if t.Is(KindsLocal) && c.Reading(row).Seconds%columnar.SecondsPerDay != 0 {
			return true
		}
	}
	return false
}

// HasFraction reports whether a number, or text that spells one, is not whole.
func (c *Column) HasFraction() bool {
	if c.Seen&(1<<TagFloat|KindsString) == 0 {
		return false
	}
	for row := range c.Tags {
		if t, bits, _ := c.number(row); t == TagFloat {
			if v := math.Float64frombits(uint64(bits)); v != math.Trunc(v) {
				return true
			}
		}
	}
	return false
}
