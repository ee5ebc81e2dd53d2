// Package value holds the JSON-like values that messages and context carry.
//
// A value is one of nil, bool, int64, uint64 (only above the int64 range),
// float64, string, []byte (a Buffer), time.Time (a Date), []any, *Object or
// Lazy. JavaScript's undefined is not a value: look-ups report it as absent.
// A value has one owner at a time; use Clone to hand a copy to another.
package value

import (
	"bytes"
	"strconv"
	"time"
	"unicode/utf16"
)

// Lazy is a value that is parsed only when a node looks inside it. A Lazy
// never changes, so clones of a message share it, also across goroutines.
// Like Raw, it may have the methods Size and Member.
type Lazy interface {
	// Value builds a fresh tree, which the caller owns and which is not itself Lazy.
	Value() any
	// AppendJSON appends the value as JSON text.
	AppendJSON(dst []byte) []byte
}

// Resolve returns v, parsed if it is Lazy. Values nested in it may still be Lazy.
func Resolve(v any) any {
	if lazy, ok := v.(Lazy); ok {
		return lazy.Value()
	}
	return v
}

// Clone returns a deep copy of v. Lazy values are shared, not copied or parsed.
func Clone(v any) any {
	switch t := v.(type) {
	case *Object:
		return t.Clone()
	case []any:
		return cloneAll(t)
	case []byte:
		return bytes.Clone(t)
	}
	return v
}

func cloneAll(values []any) []any {
	out := make([]any, len(values))
	for i, v := range values {
		out[i] = Clone(v)
	}
	return out
}

// Size estimates the bytes of memory that v holds.
func Size(v any) int {
	const slot = 24
	switch t := v.(type) {
	case string:
		return slot + len(t)
	case []byte:
		return slot + len(t)
	case *Object:
		return 2*slot + sizeAll(t.values)
	case []any:
		return slot + sizeAll(t)
	case interface{ Size() int }:
		return slot + t.Size()
	}
	return slot
}

func sizeAll(values []any) int {
	total := 0
	for _, v := range values {
		total += Size(v)
	}
	return total
}

// Equal reports whether a and b hold the same data. Numbers compare by exact
// value whatever their Go type, and the order of an object's keys does not count.
func Equal(a, b any) bool {
	a, b = Resolve(a), Resolve(b)
	switch x := a.(type) {
	case nil:
		return b == nil
	case bool, string:
		return a == b
	case int64, uint64, float64:
		order, ok := CompareNumbers(a, b)
		return ok && order == 0
	case []byte:
		y, ok := b.([]byte)
		return ok && bytes.Equal(x, y)
	case time.Time:
		y, ok := b.(time.Time)
		return ok && x.Equal(y)
	case []any:
		y, ok := b.([]any)
		return ok && equalArrays(x, y)
	case *Object:
		y, ok := b.(*Object)
		return ok && equalObjects(x, y)
	}
	return false
}

func equalArrays(a, b []any) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range a {
		if !Equal(a[i], b[i]) {
			return false
		}
	}
	return true
}

func equalObjects(a, b *Object) bool {
	if a.Len() != b.Len() {
		return false
	}
	for key, x := range a.All() {
		if y, ok := b.Peek(key); !ok || !Equal(x, y) {
			return false
		}
	}
	return true
}

// Kind names the type of v for people: null, boolean, number, string, buffer,
// date, array or object. It does not parse a Raw array or object.
func Kind(v any) string {
	switch t := v.(type) {
	case nil:
		return "null"
	case bool:
		return "boolean"
	case int64, uint64, float64:
		return "number"
	case string:
		return "string"
	case []byte:
		return "buffer"
	case time.Time:
		return "date"
	case []any:
		return "array"
	case Raw:
		return t.kind()
	case Lazy:
		return Kind(t.Value())
	}
	return "object"
}

// Member returns what v holds under one key or index, which may be Lazy. Arrays,
// buffers and strings also have a length.
func Member(v any, key string) (any, bool) {
	switch t := v.(type) {
	case *Object:
		return t.Peek(key)
	case interface{ Member(key string) (any, bool) }:
		return t.Member(key)
	case Lazy:
		return Member(t.Value(), key)
	case []any:
		return element(t, key, func(e any) any { return e })
	case []byte:
		return element(t, key, func(b byte) any { return int64(b) })
	case string:
		return element(utf16.Encode([]rune(t)), key, func(unit uint16) any { return string(rune(unit)) })
	}
	return nil, false
}

func element[E any](list []E, key string, convert func(E) any) (any, bool) {
	if key == "length" {
		return int64(len(list)), true
	}
	if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(list) {
		return convert(list[i]), true
	}
	return nil, false
}
