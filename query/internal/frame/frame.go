// Package frame is a block of rows while a query works on it: the rows that are still chosen, and the columns decoded so far.
package frame

import (
	"cmp"
	"maps"
	"sync"

	"github.com/parqflow/parqflow/internal/arena"
	"github.com/parqflow/parqflow/internal/store/block"
	"github.com/parqflow/parqflow/schema"
)

// Frame decodes each column once, when it is first needed. One that cannot be read is null, and sets [Frame.Err].
type Frame struct {
	// Rows are the chosen rows, in ascending order. The slice is replaced, never changed.
	Rows []int32
	// Memory lends what lasts until [Frame.Free].
	Memory *arena.Arena

	block   block.Block
	vectors map[Column]*block.Vector
	keeps   int
	err     error
}

// New returns a frame with all rows chosen.
func New(b block.Block) *Frame {
	return &Frame{Rows: AllRows(b.Len()), Memory: new(arena.Arena), block: b, vectors: map[Column]*block.Vector{}}
}

var commonRows = sync.OnceValue(func() []int32 { return sequence(1 << 17) })

// AllRows returns the numbers below n, in a slice that must not be changed.
func AllRows(n int) []int32 {
	if common := commonRows(); n <= len(common) {
		return common[:n:n]
	}
	return sequence(n)
}

func sequence(n int) []int32 {
	rows := make([]int32, n)
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}

// Err is the first error of reading.
func (f *Frame) Err() error { return f.err }

// Free ends the use of the frame and of all that it has lent.
func (f *Frame) Free() { f.Memory.Free() }

// Briefly runs work, and then frees the memory that it borrowed and the columns that it decoded.
func (f *Frame) Briefly(work func()) {
	memory, vectors := f.Memory, f.vectors
	f.Memory, f.vectors = new(arena.Arena), maps.Clone(vectors)
	work()
	f.Memory.Free()
	f.Memory, f.vectors = memory, vectors
}

// Stats describes a column of the whole block without reading it.
func (f *Frame) Stats(c Column) block.Stats {
	var stats block.Stats
	if !c.Absent {
		stats = f.block.Stats(c.Stored)
	}
	switch {
	case c.Blank && stats.Presence != block.Complete:
		return block.Stats{Presence: block.Complete}
	case c.As == schema.TimestampNanos && !c.Stored.Type.IsTimestamp():
		stats.Presence = min(stats.Presence, block.Partial) // text may not be a time
	}
	if stats.Bounds.Len() == 0 || !c.keepsOrder() {
		return block.Stats{Presence: stats.Presence}
	}
	return block.Stats{Presence: stats.Presence, Bounds: c.cast(stats.Bounds, nil)}
}

// Vector returns a column of the whole block.
func (f *Frame) Vector(c Column) *block.Vector {
	v := f.vectors[c]
	if v != nil {
		return v
	}
	if stored := (Column{Stored: c.Stored, Absent: c.Absent}); c != stored {
		from := f.Vector(stored)
		v = &block.Vector{Values: c.cast(from.Values, f.Memory), Codes: from.Codes}
	} else {
		v = f.read(c)
	}
	f.vectors[c] = v
	return v
}

func (f *Frame) read(c Column) *block.Vector {
	if !c.Absent {
		v, err := f.block.Read(c.Stored, f.Memory)
		if err == nil {
			return &v
		}
		f.err = cmp.Or(f.err, err)
	}
	return new(block.Nulls(c.Stored, f.block.Len(), f.Memory))
}

// Values lends a column's values in the given rows, which are in ascending order.
func (f *Frame) Values(c Column, rows []int32) schema.Column {
	v := f.Vector(c)
	if v.Codes == nil && len(rows) == f.block.Len() {
		return v.Values
	}
	return v.Take(rows, f.Memory)
}

// Take copies rows out of the frame.
func (f *Frame) Take(columns []Column, rows []int32) *schema.Batch {
	batch := &schema.Batch{Len: len(rows), Columns: make([]schema.Column, len(columns))}
	for i, c := range columns {
		batch.Columns[i] = f.Vector(c).Take(rows, nil)
	}
	return batch
}

// Keep returns those of rows whose value has a 1 in marks, which has an entry for each row of the vector's Values.
func (f *Frame) Keep(rows []int32, v *block.Vector, marks []byte) []int32 {
	// A condition may have thousands of terms, so only the first few get memory that lasts as long as the frame.
	const mostLent = 4
	memory := f.Memory
	f.keeps++
	if f.keeps > mostLent {
		memory = nil
	}
	kept, n := arena.Numbers[int32](memory, len(rows)), 0
	if len(v.Codes) == len(rows) {
		for row, code := range v.Codes {
			kept[n] = int32(row)
			n += int(marks[code])
		}
		return kept[:n]
	}
	if codes := v.Codes; codes != nil {
		for _, row := range rows {
			kept[n] = row
			n += int(marks[codes[row]])
		}
		return kept[:n]
	}
	for _, row := range rows {
		kept[n] = row
		n += int(marks[row])
	}
	return kept[:n]
}
