// Package column holds the decoded values of one Parquet column, and turns pages into them and back.
package column

import (
	"bytes"
	"slices"

	"github.com/parqflow/parqflow/internal/arena"
	"github.com/parqflow/parqflow/internal/parquet/tree"
)

// Values is a list of physical values, each as its little-endian bytes. A boolean is one byte.
type Values struct {
	// Width is the size of each value, or 0 where Offsets gives them.
	Width int
	Data  []byte
	// Offsets has one more entry than there are values, or none.
	Offsets []uint32
}

// Len is the number of values.
func (v *Values) Len() int {
	if v.Width > 0 {
		return len(v.Data) / v.Width
	}
	return max(len(v.Offsets)-1, 0)
}

// At returns a value.
func (v *Values) At(i int) []byte {
	if v.Width > 0 {
		return v.Data[i*v.Width : (i+1)*v.Width]
	}
	return v.Data[v.Offsets[i]:v.Offsets[i+1]]
}

// Add appends a value.
func (v *Values) Add(value []byte) { v.Extend(append(v.Data, value...)) }

// Extend takes data, which is Data with one more value appended.
func (v *Values) Extend(data []byte) {
	v.Data = data
	if v.Width == 0 {
		if len(v.Offsets) == 0 {
			v.Offsets = append(v.Offsets, 0)
		}
		v.Offsets = append(v.Offsets, uint32(len(data)))
	}
}

// Size is the number of bytes that the values take when they are stored plainly.
func (v *Values) Size() int {
	if n := len(v.Offsets); n > 0 {
		return int(v.Offsets[n-1]-v.Offsets[0]) + 4*(n-1)
	}
	return len(v.Data)
}

// Reset empties the list and keeps its memory.
func (v *Values) Reset() { v.Data, v.Offsets = v.Data[:0], v.Offsets[:0] }

func (v *Values) slice(from, to int) Values {
	switch {
	case v.Width > 0:
		return Values{Width: v.Width, Data: v.Data[from*v.Width : to*v.Width]}
	case from == to:
		return Values{}
	}
	return Values{Data: v.Data, Offsets: v.Offsets[from : to+1]}
}

// Vector is a run of a column's entries. An entry is a value, a null or an empty list.
// Vectors share memory, so only one that is being built may be changed.
type Vector struct {
	// Entries is the number of entries.
	Entries int
	// Rep holds each entry's repetition level, or is empty for a column that does not repeat.
	Rep []byte
	// Def holds each entry's definition level, or is empty when all entries are values.
	Def []byte
	// MaxDef is the definition level of a value.
	MaxDef byte
	// Values holds the values, unless Dictionary is set: then Indexes point into that.
	Values     Values
	Dictionary *Values
	Indexes    []int32
}

// Count is the number of values.
func (v *Vector) Count() int {
	if v.Dictionary != nil {
		return len(v.Indexes)
	}
	return v.Values.Len()
}

// Value returns the value with that number, counting only values.
func (v *Vector) Value(i int) []byte {
	if v.Dictionary != nil {
		return v.Dictionary.At(int(v.Indexes[i]))
	}
	return v.Values.At(i)
}

// Level returns an entry's definition level.
func (v *Vector) Level(entry int) byte {
	if len(v.Def) == 0 {
		return v.MaxDef
	}
	return v.Def[entry]
}

// Rows is the number of rows that start in the vector.
func (v *Vector) Rows() int {
	if len(v.Rep) == 0 {
		return v.Entries
	}
	return bytes.Count(v.Rep, []byte{0})
}

// Size is roughly the number of bytes that the values take when they are stored plainly.
func (v *Vector) Size() int {
	if d := v.Dictionary; d != nil {
		return int(int64(d.Size()) * int64(len(v.Indexes)) / int64(max(d.Len(), 1)))
	}
	return v.Values.Size()
}

// Cut removes and returns everything before the start of the row with that number, counted from 0.
func (v *Vector) Cut(rows int) Vector {
	entries := min(rows, v.Entries)
	if len(v.Rep) > 0 {
		for entries = 0; entries < len(v.Rep); entries++ {
			if v.Rep[entries] == 0 {
				rows--
				if rows < 0 {
					break
				}
			}
		}
	}
	head, count := *v, entries
	head.Entries, v.Entries = entries, v.Entries-entries
	if len(v.Rep) > 0 {
		head.Rep, v.Rep = v.Rep[:entries], v.Rep[entries:]
	}
	if len(v.Def) > 0 {
		head.Def, v.Def = v.Def[:entries], v.Def[entries:]
		count = bytes.Count(head.Def, []byte{v.MaxDef})
	}
	if v.Dictionary != nil {
		head.Indexes, v.Indexes = v.Indexes[:count], v.Indexes[count:]
	} else {
		head.Values, v.Values = v.Values.slice(0, count), v.Values.slice(count, v.Values.Len())
	}
	return head
}

// CutValues removes and returns the entries up to the last of the first n values, in a column that does not repeat.
func (v *Vector) CutValues(n int) Vector {
	if len(v.Def) == 0 {
		return v.Cut(n)
	}
	rows := 0
	for ; n > 0; rows++ {
		if v.Def[rows] == v.MaxDef {
			n--
		}
	}
	return v.Cut(rows)
}

// AddEntry appends the levels of one entry of a leaf, but not its value.
func (v *Vector) AddEntry(leaf *tree.Node, rep, def byte) {
	if leaf.Rep > 0 {
		v.Rep = append(v.Rep, rep)
	}
	if len(v.Def) > 0 {
		v.Def = append(v.Def, def)
	} else if def != leaf.Def {
		v.Def = append(fill(v.Def, v.Entries, leaf.Def), def)
	}
	v.Entries++
}

// AddLevels appends the levels of other's entries, but not their values.
func (v *Vector) AddLevels(other *Vector) {
	v.Rep = append(v.Rep, other.Rep...)
	if len(v.Def)+len(other.Def) > 0 {
		v.Def = append(fill(v.Def, v.Entries, v.MaxDef), other.Def...)
		v.Def = fill(v.Def, v.Entries+other.Entries, v.MaxDef)
	}
	v.Entries += other.Entries
}

// fill pads levels to a length.
func fill(levels []byte, length int, level byte) []byte {
	levels = slices.Grow(levels, length-len(levels))
	for len(levels) < length {
		levels = append(levels, level)
	}
	return levels
}

// AddValues appends other's values, taking them out of their dictionary.
func (v *Vector) AddValues(other *Vector) {
	to, from := &v.Values, &other.Values
	switch {
	case other.Dictionary != nil:
		for i := range other.Count() {
			to.Add(other.Value(i))
		}
	case to.Width > 0:
		to.Data = append(to.Data, from.Data...)
	case from.Len() > 0:
		if len(to.Offsets) == 0 {
			to.Offsets = append(to.Offsets, 0)
		}
		shift := uint32(len(to.Data)) - from.Offsets[0]
		for _, offset := range from.Offsets[1:] {
			to.Offsets = append(to.Offsets, offset+shift)
		}
		to.Data = append(to.Data, from.Data[from.Offsets[0]:from.Offsets[from.Len()]]...)
	}
}

// InsertNulls moves the first count items to the rows of a flat column whose level in def is not 0, and gives the other rows null.
func InsertNulls[T any](items []T, def []byte, count int, null T) {
	for row, next := len(items)-1, count-1; row > next; row-- {
		if def[row] == 0 {
			items[row] = null
		} else {
			items[row], next = items[next], next-1
		}
	}
}

// Reset empties a vector that is being built, and keeps its memory.
func (v *Vector) Reset() {
	v.Entries, v.Rep, v.Def, v.Indexes = 0, v.Rep[:0], v.Def[:0], v.Indexes[:0]
	v.Values.Reset()
}

// Join returns the parts, of which there is at least one, as one vector.
func Join(parts []Vector, memory *arena.Arena) Vector {
	first := parts[0]
	if len(parts) == 1 {
		return first
	}
	whole := Vector{MaxDef: first.MaxDef, Values: Values{Width: first.Values.Width}, Dictionary: first.Dictionary}
	if slices.ContainsFunc(parts, func(part Vector) bool { return part.Dictionary != first.Dictionary }) {
		whole.Dictionary = nil
	}
	count, size := 0, 0
	for i := range parts {
		count, size = count+parts[i].Count(), size+parts[i].Size()
	}
	if whole.Dictionary != nil {
		whole.Indexes = arena.Numbers[int32](memory, count)[:0]
	} else {
		whole.Values.Data = arena.Numbers[byte](memory, size)[:0]
	}
	if whole.Dictionary == nil && whole.Values.Width == 0 {
		whole.Values.Offsets = arena.Numbers[uint32](memory, count+1)[:0]
	}
	for i := range parts {
		whole.AddLevels(&parts[i])
		if whole.Dictionary != nil {
			whole.Indexes = append(whole.Indexes, parts[i].Indexes...)
		} else {
			whole.AddValues(&parts[i])
		}
	}
	return whole
}
