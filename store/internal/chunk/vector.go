package chunk

import (
	"unsafe"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/parqflow/parqflow/internal/arena"
	"github.com/parqflow/parqflow/internal/parquet/column"
	"github.com/parqflow/parqflow/internal/parquet/tree"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/store/block"
	"github.com/parqflow/parqflow/schema"
)

// Vector is [Layout.Column] for a query: it keeps a dictionary, and may share the memory of the leaves.
func (l *Layout) Vector(leaves []column.Vector, rows int, memory *arena.Arena) block.Vector {
	v := &leaves[0]
	if v.Dictionary == nil && v.Values.Width == 8 && v.Count() == rows && l.Field.Type.Storage() == schema.InInts && isAligned(v.Values.Data) {
		return block.Vector{Values: schema.Column{Field: l.Field, Ints: unsafecast.Slice[int64](v.Values.Data)}}
	}
	if v.Dictionary == nil || v.Count() == 0 || l.Field.Type == schema.Foreign || l.Node.Kind == tree.Null {
		return block.Vector{Values: l.Column(leaves, rows, memory)}
	}
	size := v.Dictionary.Len()
	dictionary := l.Column([]column.Vector{{Entries: size, Values: *v.Dictionary}}, size, memory)
	if v.Count() == rows {
		return block.Vector{Values: dictionary, Codes: v.Indexes}
	}
	null := columnar.Nulls(l.Field, 1)
	dictionary.Append(&null)
	codes, next := arena.Numbers[int32](memory, rows), 0
	for row, level := range v.Def {
		codes[row] = int32(size)
		if level != 0 {
			codes[row] = v.Indexes[next]
			next++
		}
	}
	return block.Vector{Values: dictionary, Codes: codes}
}

func isAligned(data []byte) bool { return uintptr(unsafe.Pointer(unsafe.SliceData(data)))%8 == 0 }

// Extremes types the least and the greatest value as statistics spell them. It returns no rows where they do not fit the column.
func (l *Layout) Extremes(least, greatest string) schema.Column {
	values := column.Values{Width: l.Node.Width()}
	if values.Width > 0 && (len(least) != values.Width || len(greatest) != values.Width) {
		return schema.Column{}
	}
	values.Add([]byte(least))
	values.Add([]byte(greatest))
	return l.Column([]column.Vector{{Entries: 2, Values: values}}, 2, nil)
}
