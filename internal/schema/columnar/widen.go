package columnar

import (
	"math"
	"reflect"
	"slices"
)

// SameType reports whether the values of one field are values of the other as they are.
func SameType(a, b Field) bool {
	if a.Type == Foreign && b.Type == Foreign {
		return reflect.DeepEqual(a.Codec, b.Codec)
	}
	return a.Type == b.Type && a.Local == b.Local
}

// Widen is the one rule for a column that is held in two types. It returns have in the narrowest type
// that holds the values of both exactly.
//
// A declared type of have never changes, and an undecided field gives way to the other.
// Where no type of their kind holds both, ok is false and the field is a plain string.
func Widen(have, other Field) (wider Field, ok bool) {
	wider = have
	pinned := have.Pinned || other.Pinned
	switch a, b := have.Type, other.Type; {
	case have.Declared, other.Undecided && (!have.Undecided || other.Type != String):
		return have, true
	case have.Undecided:
		other.Name = have.Name
		return other, true
	case SameType(have, other):
	case a.IsSigned() && b.IsSigned():
		wider.Type = Int64
	case a.fitsDouble() && b.fitsDouble() && !pinned:
		wider.Type = Double
	case a.IsTimestamp() && b.IsTimestamp() && have.Local == other.Local && !pinned:
		wider.Type = max(a, b)
	case min(a, b) == Date && max(a, b).IsTimestamp() && (have.Local || other.Local):
		wider.Type, wider.Local = max(a, b), true
	default:
		return Field{Name: have.Name, Type: String}, false
	}
	wider.Pinned, wider.Declared = pinned, other.Declared && wider.Type == other.Type
	return wider, true
}

// IsSigned reports whether t is int32 or int64.
func (t Type) IsSigned() bool { return t == Int32 || t == Int64 }

// fitsDouble reports whether a double holds every value of a column of this type that is not pinned.
func (t Type) fitsDouble() bool { return t.IsSigned() || t == Float || t == Double }

// Pins reports whether a column holds a value that widening would change. See [Field].
func (c *Column) Pins() bool {
	switch c.Type {
	case Int64:
		return slices.ContainsFunc(c.Ints, func(v int64) bool { return !ExactInDouble(v) })
	case Timestamp, TimestampMillis:
		limit := (math.MaxInt64/1_000_000_000 - 1) * c.Type.TicksPerSecond()
		return slices.ContainsFunc(c.Ints, func(v int64) bool { return v > limit || v < -limit })
	}
	return false
}

// ExactInDouble reports whether a double can hold v.
func ExactInDouble(v int64) bool {
	if uint64(v+1<<53) <= 1<<54 {
		return true
	}
	f := float64(v)
	return f < 1<<63 && int64(f) == v
}
