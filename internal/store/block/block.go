// Package block is how stored rows are shown to a query: as files of blocks, whose columns are read one at a time.
package block

import (
	"slices"
	"time"

	"github.com/parqflow/parqflow/internal/arena"
	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/schema"
)

// File is one version of a file. What it says without being opened lets a query pass it over.
type File struct {
	Name string
	Rows int64
	// First and Last bound the rows' times. Both are zero where that is not known.
	First, Last time.Time
	// Version differs between any two contents that a process has seen. It is 0 for rows that are still changing.
	Version uint64
	// Presence says how fully each column is filled. A column that it lacks is [Empty].
	Presence map[string]Presence
	// Folders are the name=value folders above the file, other than those of a partition by time.
	Folders []Folder
	// Damage is why the file cannot be read. First and Last then come from the names of its folders.
	Damage error
	// Open returns the blocks in their stored order, all of one version, and a function that ends their use.
	// A file that has been removed has none.
	Open func() (blocks []Block, release func(), err error)
}

// Folder is a name=value folder, without its escapes.
type Folder struct{ Name, Value string }

// Presence is how many of some rows have a value in a column.
type Presence uint8

// The degrees of presence. Partial also stands for not known.
const (
	Empty Presence = iota
	Partial
	Complete
)

// Block is a run of rows, usually a row group. It is safe for concurrent use.
type Block interface {
	Len() int
	// Stats describes a column without reading it.
	Stats(schema.Field) Stats
	// Read returns a column in the type of the field. One that the block lacks is null.
	// The result may be borrowed from memory, but the bytes of its texts never are.
	Read(field schema.Field, memory *arena.Arena) (Vector, error)
}

// Paged is a block whose pages have statistics of their own.
type Paged interface {
	Block
	// Narrow returns the rows from the first wanted page to the last, with the statistics of those pages, or nil if none is wanted.
	// Wanted may use only the statistics of the parts that it is shown.
	Narrow(wanted func(Block) bool) Block
}

// Stats describes one column of a block.
type Stats struct {
	Presence Presence
	// Bounds has two rows, between which all values but NaN lie, or none if they are not known.
	Bounds schema.Column
}

// Vector is one column of a block. Where Codes is set, Values is a dictionary, and each row's code is a row of that.
type Vector struct {
	Values schema.Column
	Codes  []int32
}

// Nulls returns a vector of n nulls.
func Nulls(field schema.Field, n int, memory *arena.Arena) Vector {
	codes := arena.Numbers[int32](memory, n)
	clear(codes)
	return Vector{columnar.Nulls(field, 1), codes}
}

// At returns the row of Values that holds a row's value.
func (v *Vector) At(row int32) int {
	if v.Codes != nil {
		return int(v.Codes[row])
	}
	return int(row)
}

// Take copies the values of the given rows.
func (v *Vector) Take(rows []int32, memory *arena.Arena) schema.Column {
	from, to := &v.Values, schema.Column{Field: v.Values.Field}
	switch from.Type.Storage() {
	case schema.InInts:
		to.Ints = gather(arena.Numbers[int64](memory, len(rows)), from.Ints, v.Codes, rows)
	case schema.InFloats:
		to.Floats = gather(arena.Numbers[float64](memory, len(rows)), from.Floats, v.Codes, rows)
	case schema.InTexts:
		to.Texts = gather(arena.Strings(memory, len(rows)), from.Texts, v.Codes, rows)
	}
	if from.Present != nil {
		to.Present = gather(arena.Numbers[byte](memory, len(rows)), from.Present, v.Codes, rows)
	}
	return to
}

func gather[T any](dst, values []T, codes, rows []int32) []T {
	dst = dst[:len(rows)]
	if codes == nil {
		for i, row := range rows {
			dst[i] = values[row]
		}
		return dst
	}
	for i, row := range rows {
		dst[i] = values[codes[row]]
	}
	return dst
}

// Of presents rows in memory as a block.
func Of(batch *schema.Batch) Block { return inMemory{batch} }

type inMemory struct{ batch *schema.Batch }

func (m inMemory) Len() int { return m.batch.Len }

func (m inMemory) Stats(field schema.Field) Stats {
	switch column := m.batch.Column(field.Name); {
	case column == nil || column.AllNull():
		return Stats{Presence: Empty}
	case column.Present == nil && column.Type.IsTimestamp() && column.Type == field.Type && len(column.Ints) > 0:
		return Stats{Complete, schema.Column{Field: field, Ints: []int64{slices.Min(column.Ints), slices.Max(column.Ints)}}}
	case column.Present == nil:
		return Stats{Presence: Complete}
	}
	return Stats{Presence: Partial}
}

func (m inMemory) Read(field schema.Field, memory *arena.Arena) (Vector, error) {
	column := m.batch.Column(field.Name)
	if column == nil || column.AllNull() {
		return Nulls(field, m.batch.Len, memory), nil
	}
	values, err := cell.Convert(column, field)
	return Vector{Values: values}, err
}
