// Package group tells rows apart by the values of some columns, first within a block and then over a whole query.
package group

import (
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/parqflow/parqflow/internal/arena"
	"github.com/parqflow/parqflow/internal/store/block"
	"github.com/parqflow/parqflow/query/internal/frame"
	"github.com/parqflow/parqflow/query/internal/window"
)

// Labels number the groups among a frame's chosen rows from 0.
type Labels struct {
	// Of has the label of each chosen row.
	Of []int32
	// First has, for each label, the place of its first row among the chosen ones.
	First []int32
}

// ByColumns labels a frame's chosen rows, of which there is at least one.
// Two labels may stand for the same values, where a dictionary has them twice.
func ByColumns(f *frame.Frame, columns []frame.Column) Labels {
	var labels Labels
	for _, c := range columns {
		if !isUniform(f.Stats(c)) {
			labels = Combine(f, labels, byVector(f, f.Vector(c)))
		}
	}
	if labels.Of == nil {
		return single(f)
	}
	return labels
}

func isUniform(stats block.Stats) bool {
	b := &stats.Bounds
	same := len(b.Texts) == 2 && b.Texts[0] == b.Texts[1] || len(b.Ints) == 2 && b.Ints[0] == b.Ints[1]
	return stats.Presence == block.Empty || stats.Presence == block.Complete && same
}

func single(f *frame.Frame) Labels {
	zeros := arena.Numbers[int32](f.Memory, len(f.Rows))
	clear(zeros)
	return Labels{zeros, []int32{0}}
}

func byVector(f *frame.Frame, v *block.Vector) Labels {
	switch values := &v.Values; {
	case v.Codes != nil:
		return byCodes(f, chosen(f, v.Codes), values.Len())
	case values.Texts != nil:
		return byHash(f, func(i int) nullable[string] { return valueAt(values.Texts, values.Present, f.Rows[i]) })
	case values.Floats != nil:
		bits := unsafecast.Slice[int64](values.Floats)
		return byHash(f, func(i int) nullable[int64] { return valueAt(bits, values.Present, f.Rows[i]) })
	default:
		return byHash(f, func(i int) nullable[int64] { return valueAt(values.Ints, values.Present, f.Rows[i]) })
	}
}

type nullable[T comparable] struct {
	value T
	null  bool
}

func valueAt[T comparable](values []T, present []byte, row int32) nullable[T] {
	return nullable[T]{values[row], present != nil && present[row] == 0}
}

// byCodes labels rows by their codes, which are below size. If all codes occur, as they mostly do, they are the labels.
func byCodes(f *frame.Frame, codes []int32, size int) Labels {
	first, missing := slices.Repeat([]int32{-1}, size), size
	for i := 0; i < len(codes) && missing > 0; i++ {
		if at := &first[codes[i]]; *at < 0 {
			*at = int32(i)
			missing--
		}
	}
	if missing == 0 {
		return Labels{codes, first}
	}
	labels := Labels{Of: arena.Numbers[int32](f.Memory, len(codes))}
	labelOf := arena.Numbers[int32](f.Memory, size)
	for code, at := range first {
		if at >= 0 {
			labelOf[code], labels.First = int32(len(labels.First)), append(labels.First, at)
		}
	}
	for i, code := range codes {
		labels.Of[i] = labelOf[code]
	}
	return labels
}

// chosen returns the codes of a frame's chosen rows.
func chosen(f *frame.Frame, codes []int32) []int32 {
	if len(f.Rows) == len(codes) {
		return codes
	}
	some := arena.Numbers[int32](f.Memory, len(f.Rows))
	for i, row := range f.Rows {
		some[i] = codes[row]
	}
	return some
}

func byHash[K comparable](f *frame.Frame, key func(i int) K) Labels {
	labels := Labels{Of: arena.Numbers[int32](f.Memory, len(f.Rows))}
	known := map[K]int32{}
	for i := range labels.Of {
		k := key(i)
		label, ok := known[k]
		if !ok {
			label = int32(len(known))
			known[k], labels.First = label, append(labels.First, int32(i))
		}
		labels.Of[i] = label
	}
	return labels
}

// Combine labels rows by two labels together.
func Combine(f *frame.Frame, a, b Labels) Labels {
	pairs := int64(len(a.First)) * int64(len(b.First))
	switch {
	case len(a.First) <= 1:
		return b
	case len(b.First) <= 1:
		return a
	case pairs > 4*int64(len(a.Of))+1024:
		return byHash(f, func(i int) int64 { return int64(a.Of[i])<<32 | int64(b.Of[i]) })
	}
	codes, width := arena.Numbers[int32](f.Memory, len(a.Of)), int32(len(b.First))
	for i, second := range b.Of[:len(codes)] {
		codes[i] = a.Of[i]*width + second
	}
	return byCodes(f, codes, int(pairs))
}

// ByTime labels a frame's chosen rows by their buckets, and returns the start of each.
func ByTime(f *frame.Frame, times frame.Column, w window.Window) (labels Labels, starts []int64) {
	if bounds := f.Stats(times).Bounds.Ints; len(bounds) == 2 {
		if start, end := w.Around(bounds[0]); bounds[1] < end {
			return single(f), []int64{start}
		}
	}
	labels.Of = arena.Numbers[int32](f.Memory, len(f.Rows))
	var buckets Buckets
	var start, end int64
	var label int32
	for i, t := range f.Values(times, f.Rows).Ints {
		if t < start || t >= end {
			start, end = w.Around(t)
			label = buckets.Find(start, int32(len(starts)))
			if int(label) == len(starts) {
				labels.First, starts = append(labels.First, int32(i)), append(starts, start)
			}
		}
		labels.Of[i] = label
	}
	return labels, starts
}
