// Package frame is a block of rows while a query works on it: the rows that are still chosen, and the columns decoded so far.
package frame

import (
	"cmp"
	"math/bits"
	"slices"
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
	// Check, unless it is nil, fails once the work on the frame should end.
	Check func() error
	// File is where a scan found the block. It is nil for rows in memory.
	File *block.File

	block block.Block
	// remembered is nil until it is needed, and again once the frame is freed.
	remembered *remembered
	keeps      int
	err        error
}

// remembered is what a frame has worked out. It is reused, since for a small block it is larger than the values.
type remembered struct {
	vectors map[Column]*block.Vector
	// decoded has the keys of vectors, oldest first.
	decoded []Column
	// taken and stats have the first few answers, which are asked for again and again.
	taken []takenValues
	stats []knownStats
}

var spareRemembered = sync.Pool{New: func() any { return &remembered{vectors: map[Column]*block.Vector{}} }}

func (f *Frame) known() *remembered {
	if f.remembered == nil {
		f.remembered = spareRemembered.Get().(*remembered)
	}
	return f.remembered
}

// truncate forgets all but the first so many vectors and values.
func (r *remembered) truncate(decoded, taken int) {
	for _, c := range r.decoded[decoded:] {
		delete(r.vectors, c)
	}
	r.decoded, r.taken = slices.Delete(r.decoded, decoded, len(r.decoded)), slices.Delete(r.taken, taken, len(r.taken))
}

// mostRemembered keeps the search of a frame's lists short.
const mostRemembered = 8

type takenValues struct {
	column Column
	rows   []int32
	values schema.Column
}

type knownStats struct {
	column Column
	block.Stats
}

// New returns a frame with all rows chosen.
func New(b block.Block) *Frame {
	return &Frame{Rows: AllRows(b.Len()), Memory: new(arena.Arena), block: b}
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

// Err is the first error of the work on the frame.
func (f *Frame) Err() error { return f.err }

// Fail records an error, which may be nil.
func (f *Frame) Fail(err error) { f.err = cmp.Or(f.err, err) }

// Stopped reports whether the work has failed or should end. Work of many steps asks before each, since its result will not be used.
func (f *Frame) Stopped() bool {
	if f.err == nil && f.Check != nil {
		f.err = f.Check()
	}
	return f.err != nil
}

// Free ends the use of the frame and of all that it has lent.
func (f *Frame) Free() {
	f.Memory.Free()
	if known := f.remembered; known != nil {
		known.truncate(0, 0)
		known.stats, f.remembered = slices.Delete(known.stats, 0, len(known.stats)), nil
		spareRemembered.Put(known)
	}
}

// Briefly runs work, and then frees the memory that it borrowed and the columns that it decoded.
func (f *Frame) Briefly(work func()) {
	known := f.known()
	memory, decoded, taken := f.Memory, len(known.decoded), len(known.taken)
	f.Memory = new(arena.Arena)
	work()
	f.Memory.Free()
	f.Memory = memory
	known.truncate(decoded, taken)
}

// Stats describes a column of the whole block without reading it.
func (f *Frame) Stats(c Column) block.Stats {
	known := f.known()
	for i := range known.stats {
		if known.stats[i].column == c {
			return known.stats[i].Stats
		}
	}
	stats := f.readStats(c)
	if len(known.stats) < mostRemembered {
		known.stats = append(known.stats, knownStats{c, stats})
	}
	return stats
}

func (f *Frame) readStats(c Column) block.Stats {
	var stats block.Stats
	if stored := c.asStored(); c != stored {
		stats = f.Stats(stored)
	} else if !c.Absent {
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
	known := f.known()
	v := known.vectors[c]
	if v != nil {
		return v
	}
	if stored := c.asStored(); c != stored {
		from := f.Vector(stored)
		v = &block.Vector{Values: c.cast(from.Values, f.Memory), Codes: from.Codes}
	} else {
		v = f.read(c)
	}
	known.vectors[c], known.decoded = v, append(known.decoded, c)
	return v
}

func (f *Frame) read(c Column) *block.Vector {
	if !c.Absent {
		v, err := f.block.Read(c.Stored, f.Memory)
		if err == nil {
			return &v
		}
		f.Fail(err)
	}
	return new(block.Nulls(c.Stored, f.block.Len(), f.Memory))
}

// Values lends a column's values in the given rows, which are in ascending order.
func (f *Frame) Values(c Column, rows []int32) schema.Column {
	known := f.known()
	for i := range known.taken {
		if t := &known.taken[i]; t.column == c && len(t.rows) == len(rows) && (len(rows) == 0 || &t.rows[0] == &rows[0]) {
			return t.values
		}
	}
	values := f.values(c, rows)
	if len(known.taken) < mostRemembered {
		known.taken = append(known.taken, takenValues{c, rows, values})
	}
	return values
}

func (f *Frame) values(c Column, rows []int32) schema.Column {
	stored := f.Vector(c.asStored())
	switch {
	case stored.Codes != nil:
		return f.Vector(c).Take(rows, f.Memory)
	case len(rows) == f.block.Len():
		return f.Vector(c).Values
	}
	return c.cast(stored.Take(rows, f.Memory), f.Memory) // only the chosen rows are cast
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
	if len(rows) > len(marks) && len(marks) <= shortCodes && v.Codes != nil && int(rows[len(rows)-1]-rows[0]) == len(rows)-1 {
		var table arena.Arena
		defer table.Free()
		padded := (*[shortCodes]byte)(arena.Numbers[byte](&table, shortCodes))
		copy(padded[:], marks)
		return keepRun(kept, rows[0], v.Codes[rows[0]:][:len(rows)], padded)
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

// shortCodes is how many codes fit 16 bits. A table of that size needs no bounds checks.
const shortCodes = 1 << 16

// keepRun is Keep for consecutive rows, from first on. It tests eight at a time, and stores only those that are marked.
func keepRun(kept []int32, first int32, codes []int32, marks *[shortCodes]byte) []int32 {
	n, row := 0, first
	for ; len(codes) >= 8; codes, row = codes[8:], row+8 {
		c := codes[:8]
		found := marks[uint16(c[0])] | marks[uint16(c[1])]<<1 | marks[uint16(c[2])]<<2 | marks[uint16(c[3])]<<3 |
			marks[uint16(c[4])]<<4 | marks[uint16(c[5])]<<5 | marks[uint16(c[6])]<<6 | marks[uint16(c[7])]<<7
		for ; found != 0; found &= found - 1 {
			kept[n] = row + int32(bits.TrailingZeros8(found))
			n++
		}
	}
	for i, code := range codes {
		kept[n] = row + int32(i)
		n += int(marks[code])
	}
	return kept[:n]
}
