// Package table is one Parquet file as a list of row groups: it takes rows into the groups that they touch
// and writes the next version of the file, copying the others as they are.
package table

import (
	"io"
	"slices"

	"github.com/parqflow/parqflow/internal/arena"
	"github.com/parqflow/parqflow/internal/parquet/writer"
	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/chunk"
	"github.com/parqflow/parqflow/store/internal/columns"
)

// group is a row group. Versions and drafts share groups and chunks, so neither changes once it is in a list.
type group struct {
	rows int
	// columns has one entry for each column that the group was made with. Columns past them are null.
	columns []*columnChunk
	// first and last are the keys at its ends. They are nil in a table without a key.
	first, last []byte
	// hot marks a group that took rows at its end in this draft, and scattered one that took them all over.
	hot, scattered bool
	// chunk is the oldest [Draft.Chunk] whose memory its decoded values may share, or 0 for any.
	chunk int
	// entry is the group's part of the footer. It is nil until the group is published, and again once it moves.
	entry []byte
}

// columnChunk is one column of one group: encoded, decoded, both, or still the pieces that it is to be joined from.
type columnChunk struct {
	rows   int
	layout *chunk.Layout
	// leaves has an encoded chunk for each leaf of the column. spilled says that they are in the scratch file.
	leaves  []writer.Chunk
	spilled bool
	values  *schema.Column
	pieces  []*columnChunk
	// valueBytes is the size of values, where that has been measured.
	valueBytes int
}

func decodedChunk(values schema.Column) *columnChunk {
	return &columnChunk{rows: values.Len(), values: &values, valueBytes: values.Size()}
}

// column returns a chunk of nulls for a column that the group lacks.
func (g *group) column(column int) *columnChunk {
	if column < len(g.columns) && g.columns[column] != nil {
		return g.columns[column]
	}
	return &columnChunk{rows: g.rows}
}

// encoded reports whether the group has been encoded.
func (g *group) encoded() bool { return len(g.columns) > 0 && g.column(0).leaves != nil }

// size is the group's encoded size in bytes.
func (g *group) size() (size int64) {
	for i := range g.columns {
		size += g.column(i).size()
	}
	return size
}

func (c *columnChunk) size() (size int64) {
	for _, leaf := range c.leaves {
		size += leaf.Meta.CompressedSize
	}
	return size
}

// unwritten reports whether the chunk is encoded, but in no file yet.
func (c *columnChunk) unwritten() bool { return c.leaves != nil && c.leaves[0].Pages != nil }

// held is the memory that a chunk's decoded values take.
func (c *columnChunk) held() (bytes int) {
	switch {
	case c.values != nil && c.valueBytes > 0:
		return c.valueBytes
	case c.values != nil:
		return c.values.Size()
	}
	for _, piece := range c.pieces {
		bytes += piece.held()
	}
	return bytes
}

// sources are the files that encoded chunks lie in.
type sources struct {
	base    io.ReaderAt
	scratch *Scratch
	// memory, where it is set, holds what is loaded.
	memory *arena.Arena
}

func (s sources) withArena(memory *arena.Arena) sources {
	s.memory = memory
	return s
}

func (s sources) of(c *columnChunk) io.ReaderAt {
	if c.spilled {
		return s.scratch.file.File // itself, so that the kernel can copy from it
	}
	return s.base
}

// load returns a chunk's values as the type of field.
func (s sources) load(c *columnChunk, field schema.Field) (schema.Column, error) {
	switch {
	case c.values != nil:
		return cell.Convert(c.values, field)
	case c.allNull():
		return columns.Nulls(field, c.rows), nil
	case c.leaves != nil:
		values, err := c.layout.Decode(s.of(c), c.leaves, c.rows, s.memory)
		if err != nil {
			return values, err
		}
		return cell.Convert(&values, field)
	}
	joined := columns.Empty(field, c.rows, s.memory)
	for _, piece := range c.pieces {
		values, err := s.load(piece, field)
		if err != nil {
			return values, err
		}
		joined.Append(&values)
	}
	return joined, nil
}

// allNull reports whether the chunk is known to hold no value.
func (c *columnChunk) allNull() bool {
	switch {
	case c.values != nil:
		return c.values.AllNull()
	case c.leaves != nil:
		return c.layout.Field.Type != schema.Foreign && c.leaves[0].Meta.AllNull() // an empty list counts as a null there
	}
	return !slices.ContainsFunc(c.pieces, func(piece *columnChunk) bool { return !piece.allNull() })
}

// loadAll returns every column of a group.
func (s sources) loadAll(g *group, fields []schema.Field) ([]schema.Column, error) {
	values := make([]schema.Column, len(fields))
	return values, columns.Each(len(fields), g.rows, func(i int) (err error) {
		values[i], err = s.load(g.column(i), fields[i])
		return err
	})
}
