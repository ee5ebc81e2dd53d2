package rowset

import (
	"slices"
	"sync"

	"github.com/parqflow/parqflow/internal/arena"
	"github.com/parqflow/parqflow/internal/schema/cell"
)

// slabs let all columns share three allocations.
type slabs struct {
	tags  []cell.Tag
	bits  []int64
	texts []string
}

// rowMemory is what decoded rows lie in. Allocating it is most of what a one-row message costs,
// so a small one is used again as it is, and a large one borrows.
type rowMemory struct {
	columns []cell.Column
	slabs
	arena *arena.Arena
}

const fewCells = 256

var smallRowMemory = sync.Pool{New: func() any { return new(rowMemory) }}

// newRowMemory returns empty slices with that much room.
func newRowMemory(columns, tags, bits, texts int) *rowMemory {
	if tags > fewCells {
		l := new(arena.Arena)
		return &rowMemory{make([]cell.Column, 0, columns), slabs{arena.Numbers[cell.Tag](l, tags)[:0], arena.Numbers[int64](l, bits)[:0], arena.Strings(l, texts)[:0]}, l}
	}
	m := smallRowMemory.Get().(*rowMemory)
	m.columns, m.tags, m.bits, m.texts = roomFor(m.columns, columns), roomFor(m.tags, tags), roomFor(m.bits, bits), roomFor(m.texts, texts)
	return m
}

// roomFor keeps a slice unless it is too small, or so large that [Rows.Size] would be far off.
func roomFor[T any](empty []T, n int) []T {
	if cap(empty) > 2*n {
		empty = nil
	}
	return slices.Grow(empty, max(n, 1))
}

// Release lets later rows reuse the memory of these, which is faster than leaving it to the collector.
// Neither they nor a batch that was bound from them may be used again.
func (r *Rows) Release() {
	m := r.memory
	r.memory = nil
	switch {
	case m == nil:
	case m.arena != nil:
		m.arena.Free()
	default:
		clear(m.columns[:cap(m.columns)])
		clear(m.texts[:cap(m.texts)])
		smallRowMemory.Put(m)
	}
}
