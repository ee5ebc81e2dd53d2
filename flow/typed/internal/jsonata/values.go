package jsonata

import (
	"math"
	"strconv"
	"time"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/memlimit"
)

// Besides message values, the evaluator handles undefined, *sequence, built,
// *function and instant. Only the last two may be stored in a []any or an object.

type nothing struct{}

var undefined any = nothing{}

// sequence is the result of a query. Unlike an array, it stands for its only
// item, and for undefined if it has none.
type sequence struct {
	items []any
	keep  bool // stays an array even with one item
}

// built is an array written as the end of a path, which the path does not flatten.
type built []any

func sequenceOf(items []any) *sequence { return &sequence{items: items} }

// collapse turns an empty sequence into undefined, and one of a single item into that item.
func collapse(v any) any {
	s, ok := v.(*sequence)
	switch {
	case !ok:
		return v
	case len(s.items) == 0:
		return undefined
	case len(s.items) == 1 && !s.keep:
		return value.Resolve(s.items[0])
	}
	return v
}

// asArray returns the items of any kind of array. They may be Lazy.
func asArray(v any) ([]any, bool) {
	switch t := v.(type) {
	case []any:
		return t, true
	case *sequence:
		return t.items, true
	case built:
		return t, true
	}
	return nil, false
}

// itemsOf treats a single value as an array of one, and undefined as an empty one.
func itemsOf(v any) []any {
	if items, ok := asArray(v); ok {
		return resolved(items)
	}
	if v == undefined {
		return nil
	}
	return []any{v}
}

func resolved(items []any) []any {
	for _, item := range items {
		if _, lazy := item.(value.Lazy); lazy {
			return mapped(items, value.Resolve)
		}
	}
	return items
}

func mapped[A, B any](items []A, convert func(A) B) []B {
	out := make([]B, len(items))
	for i, item := range items {
		out[i] = convert(item)
	}
	return out
}

// plain turns v into something that an array or object may hold.
func plain(v any) any {
	switch t := v.(type) {
	case nothing:
		return nil
	case *sequence:
		return mapped(t.items, plain)
	case built:
		return []any(t)
	}
	return v
}

// export copies a result into message values. Functions are left out.
func export(v any) any { return new(exporter).export(v, 0) }

// exporter counts a part each time that it is referred to.
type exporter struct{ bytes float64 }

func (x *exporter) export(v any, depth int) any {
	x.bytes += 2*memlimit.ElementSize + float64(len(text(v)))
	check(memlimit.Check("the result", x.bytes))
	if depth > value.MaxDepth {
		fail("the result is nested more than %d levels deep", value.MaxDepth)
	}
	if items, ok := asArray(v); ok {
		return mapped(items, func(item any) any { return plain(x.export(item, depth+1)) })
	}
	switch t := v.(type) {
	case *function:
		return undefined
	case instant:
		return time.Time(t)
	case *value.Object:
		return rebuild(t, func(member any) any { return x.export(member, depth+1) })
	}
	return value.Clone(v)
}

// rebuild converts each member, leaving out those that become undefined.
func rebuild(o *value.Object, convert func(any) any) *value.Object {
	values := make([]any, o.Len())
	for i := range values {
		values[i] = convert(o.At(i))
	}
	out := value.ObjectOf(o.Keys(), values)
	for _, key := range o.Keys() {
		if v, _ := out.Peek(key); v == undefined {
			out.Delete(key)
		}
	}
	return out
}

func truthy(v any) bool {
	if items, ok := asArray(v); ok {
		for _, item := range items {
			if truthy(value.Resolve(item)) {
				return true
			}
		}
		return false
	}
	switch t := v.(type) {
	case nothing, *function:
		return false
	case *value.Object:
		return t.Len() > 0
	}
	return value.Truthy(v)
}

// stringOf casts as $string does, which shows 15 significant digits.
func stringOf(v any, indent string) string {
	switch t := v.(type) {
	case string:
		return t
	case nothing, *function:
		return ""
	case float64:
		finite(t)
	}
	return string(value.Encoder{Indent: indent, Reformat: true}.Append(nil, rounded(export(v))))
}

func rounded(v any) any {
	switch t := value.Resolve(v).(type) {
	case float64:
		if t == math.Trunc(t) {
			return t
		}
		short, _ := strconv.ParseFloat(strconv.FormatFloat(t, 'g', 15, 64), 64)
		return short
	case []any:
		return mapped(t, rounded)
	case *value.Object:
		return rebuild(t, rounded)
	default:
		return t
	}
}

func finite(f float64) any {
	if math.IsInf(f, 0) || math.IsNaN(f) {
		fail("the number is out of range: %s", value.String(f))
	}
	return value.FromFloat(f)
}

// describe shows a value in an error.
func describe(v any) string {
	if kind := typeOf(v); kind == "undefined" || kind == "function" || kind == "array" || kind == "object" {
		return kind
	}
	text := []rune(string(value.AppendJSON(nil, v)))
	if len(text) > 40 {
		return string(text[:40]) + "..."
	}
	return string(text)
}

func typeOf(v any) string {
	switch v.(type) {
	case nothing:
		return "undefined"
	case *function:
		return "function"
	case *sequence, built:
		return "array"
	case []byte, time.Time:
		return "object"
	}
	return value.Kind(v)
}
