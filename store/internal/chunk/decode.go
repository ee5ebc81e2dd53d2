package chunk

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/parqflow/parqflow/internal/arena"
	"github.com/parqflow/parqflow/internal/parquet/column"
	"github.com/parqflow/parqflow/internal/parquet/reader"
	"github.com/parqflow/parqflow/internal/parquet/tree"
	"github.com/parqflow/parqflow/internal/parquet/writer"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/schema"
)

// Decode reads a column's chunks from a file.
func (l *Layout) Decode(file io.ReaderAt, chunks []writer.Chunk, rows int, memory *arena.Arena) (_ schema.Column, err error) {
	var pages arena.Arena
	defer pages.Free()
	vectors := make([]column.Vector, len(chunks))
	for i, c := range chunks {
		vectors[i], err = reader.ReadChunk(file, l.Node.Leaves[i], c.Meta, rows, &pages)
		if err != nil {
			return schema.Column{}, err
		}
	}
	return l.Column(vectors, rows, memory), nil
}

// Column types the vectors of a column's leaves, which hold that many rows.
// The result shares nothing with them, and the bytes of its texts never lie in the arena.
func (l *Layout) Column(vectors []column.Vector, rows int, memory *arena.Arena) schema.Column {
	if foreign, ok := l.Field.Codec.(*Foreign); ok {
		return foreign.pack(l, vectors, rows)
	}
	v := &vectors[0]
	if v.Count() == 0 || l.Node.Kind == tree.Null {
		return columnar.Nulls(l.Field, rows)
	}
	c := schema.Column{Field: l.Field}
	if v.Count() < rows {
		c.Present = bytes.Clone(v.Def)
	}
	switch l.Field.Type.Storage() {
	case schema.InInts:
		c.Ints = expand(arena.Numbers[int64](memory, rows), v, l.ints)
	case schema.InFloats:
		c.Floats = expand(arena.Numbers[float64](memory, rows), v, floats)
	case schema.InTexts:
		c.Texts = expand(arena.Strings(memory, rows), v, texts)
	}
	return c
}

// expand gives each row its value, through the dictionary if there is one.
func expand[T any](out []T, v *column.Vector, typed func(dst []T, from *column.Values)) []T {
	if v.Dictionary == nil {
		typed(out[:v.Count()], &v.Values)
	} else {
		dictionary := make([]T, v.Dictionary.Len())
		typed(dictionary, v.Dictionary)
		for i, index := range v.Indexes {
			out[i] = dictionary[index]
		}
	}
	var null T
	column.InsertNulls(out, v.Def, v.Count(), null)
	return out
}

func (l *Layout) ints(dst []int64, from *column.Values) {
	unsigned := l.Node.Kind == tree.Unsigned
	if from.Width == 8 {
		copy(unsafecast.Slice[byte](dst), from.Data)
		return
	}
	for i := range dst {
		switch {
		case from.Width == 1:
			dst[i] = int64(from.Data[i])
		case unsigned:
			dst[i] = int64(binary.LittleEndian.Uint32(from.Data[4*i:]))
		default:
			dst[i] = int64(int32(binary.LittleEndian.Uint32(from.Data[4*i:])))
		}
	}
}

func floats(dst []float64, from *column.Values) {
	if from.Width == 8 {
		copy(unsafecast.Slice[byte](dst), from.Data)
		return
	}
	for i := range dst {
		dst[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(from.Data[4*i:])))
	}
}

func texts(dst []string, from *column.Values) {
	start := from.Offsets[0]
	all := string(from.Data[start:from.Offsets[len(dst)]])
	for i := range dst {
		dst[i] = all[from.Offsets[i]-start : from.Offsets[i+1]-start]
	}
}
