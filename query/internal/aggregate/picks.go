package aggregate

import (
	"slices"
	"strings"
	"unsafe"

	"github.com/parqflow/parqflow/query/internal/point"
)

// pickRule is how a selector chooses one row.
type pickRule uint8

const (
	least pickRule = iota
	greatest
	earliest
	latest
)

var pickRules = map[string]pickRule{"min": least, "max": greatest, "first": earliest, "last": latest}

// isBetter reports whether a value at a time replaces the best so far.
// Of equal values the earliest counts, and of equal times the greatest value.
func isBetter[T ordered](rule pickRule, v T, t int64, best T, bestTime int64) bool {
	if rule >= earliest {
		return t == bestTime && v > best || t != bestTime && t < bestTime == (rule == earliest)
	}
	return v == best && t < bestTime || v != best && v < best == (rule == least)
}

// picks is the state of min, max, first and last.
type picks[T ordered] struct {
	kind[T]
	rule  pickRule
	cells []pick[T]
	// extra is the memory of the picks' texts and rows.
	extra int
}

type pick[T ordered] struct {
	value T
	time  int64
	row   *[]point.Value
	// at is the pick's place in its block's input, from 1. It is 0 while there is none.
	at int32
}

func (a *picks[T]) reduce(in *input, cells int) {
	best, values, times, rule := make([]pick[T], cells), a.values(in), in.times(), a.rule
	// Most rows are plainly worse than their cell's best, which one comparison shows.
	switch rule {
	case least, greatest:
		for i, cell := range in.cells {
			p, v := &best[cell], values[i]
			if p.at == 0 || (rule == least && v <= p.value || rule == greatest && v >= p.value) && (v != p.value || times[i] < p.time) {
				p.value, p.time, p.at = v, times[i], int32(i+1)
			}
		}
	case earliest:
		for i, cell := range in.cells {
			if p, t := &best[cell], times[i]; p.at == 0 || t <= p.time && isBetter(rule, values[i], t, p.value, p.time) {
				p.value, p.time, p.at = values[i], t, int32(i+1)
			}
		}
	case latest:
		for i, cell := range slices.Backward(in.cells) { // of equal rows, the first counts
			if p, t := &best[cell], times[i]; p.at == 0 || t >= p.time && !isBetter(rule, p.value, p.time, values[i], t) {
				p.value, p.time, p.at = values[i], t, int32(i+1)
			}
		}
	}
	for i := range best {
		if p := &best[i]; p.at > 0 {
			p.value, p.row = detached(p.value), in.row(p.at-1)
		}
	}
	a.cells = best
}

// detached copies text, which would otherwise keep its whole column in memory.
func detached[T ordered](v T) T {
	if text, ok := any(&v).(*string); ok {
		*text = strings.Clone(*text)
	}
	return v
}

func textSize[T ordered](v T) int {
	if text, ok := any(&v).(*string); ok {
		return len(*text)
	}
	return 0
}

func (a *picks[T]) Merge(block Accumulator, into []int32, cells int) {
	a.cells = grown(a.cells, cells)
	for i, part := range block.(*picks[T]).cells {
		if p := &a.cells[into[i]]; part.at > 0 && (p.at == 0 || isBetter(a.rule, part.value, part.time, p.value, p.time)) {
			a.extra += rowSize(part.row) + textSize(part.value) - rowSize(p.row) - textSize(p.value)
			*p = part
		}
	}
}

func (a *picks[T]) Points(dst []point.Point, cell int32) []point.Point {
	if p := &a.cells[cell]; p.at > 0 {
		dst = append(dst, point.Point{Time: p.time, Value: a.value(p.value), Row: p.row})
	}
	return dst
}

func (a *picks[T]) Size() int { return int(unsafe.Sizeof(pick[T]{}))*cap(a.cells) + a.extra }
