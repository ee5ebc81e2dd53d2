package table

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/parqflow/parqflow/internal/arena"
	"github.com/parqflow/parqflow/internal/parquet/column"
	"github.com/parqflow/parqflow/internal/parquet/reader"
	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/store/block"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/chunk"
)

// A row group with more rows or bytes than these, as other programs write them, is read as several blocks.
const (
	blockRows  = 2 * fullRows
	blockBytes = 64 << 20
)

// Spans returns the first and the last time of each timestamp column whose statistics tell.
func (x *Index) Spans() map[string][2]time.Time {
	spans := map[string][2]time.Time{}
	for name, layout := range x.columns.byName {
		if !layout.Field.Type.IsTimestamp() {
			continue
		}
		if ticks := x.ticks(layout); len(ticks) > 0 {
			ends := schema.Column{Field: layout.Field, Ints: []int64{slices.Min(ticks), slices.Max(ticks)}}
			first, _ := ends.Time(0)
			last, _ := ends.Time(1)
			spans[name] = [2]time.Time{first, last}
		}
	}
	return spans
}

// ticks lists the bounds of a timestamp column in every group, or nothing if a group with values has none.
func (x *Index) ticks(layout *chunk.Layout) (ticks []int64) {
	for i := range x.groups {
		stats := x.groups[i].stats(layout)
		if stats.Presence != block.Empty && x.groups[i].rows > 0 && stats.Bounds.Len() == 0 {
			return nil
		}
		ticks = append(ticks, stats.Bounds.Ints...)
	}
	return ticks
}

// Source is an open file that an index describes.
type Source struct {
	Name string
	io.ReaderAt
	Size int64
	// Explain may reword the errors of reading.
	Explain func(error) error
}

// Blocks returns the file's rows.
func (x *Index) Blocks(source *Source) (blocks []block.Block, err error) {
	file := sync.OnceValues(func() (*File, error) { return Open(source.Name, source, source.Size) })
	for number := range x.groups {
		g := &x.groups[number]
		pieces := max((g.rows+blockRows-1)/blockRows, min(g.rows, g.uncompressed/blockBytes+1))
		switch {
		case pieces < 1:
			continue
		case pieces == 1 && !g.paged:
			blocks = append(blocks, wholeGroup(source, x.columns, g))
			continue
		case pieces > source.Size:
			return nil, fmt.Errorf("%s %w: row group %d claims %d rows", source.Name, reader.ErrDamaged, number, g.rows)
		}
		pages := newGroupPages(file, number)
		for from, step := int64(0), (g.rows+pieces-1)/pieces; from < g.rows; from += step {
			piece := groupBlock{source, x.columns, g, reader.Span{Group: number, From: from, Rows: min(step, g.rows-from)}, pages}
			if g.paged {
				blocks = append(blocks, &pagedBlock{piece})
			} else {
				blocks = append(blocks, &piece)
			}
		}
	}
	return blocks, nil
}

// groupBlock is a row group, or a span of one.
type groupBlock struct {
	source  *Source
	columns *indexColumns
	group   *indexGroup
	span    reader.Span
	// pages may be nil where the span is the whole group.
	pages *groupPages
}

func wholeGroup(source *Source, columns *indexColumns, g *indexGroup) *groupBlock {
	return &groupBlock{source: source, columns: columns, group: g, span: reader.Span{Rows: g.rows}}
}

func (b *groupBlock) Len() int { return int(b.span.Rows) }

func (b *groupBlock) Stats(field schema.Field) block.Stats {
	return statsAs(field, b.group.stats(b.columns.byName[field.Name]))
}

// statsAs gives the statistics of a stored column for the type that it is read as.
func statsAs(field schema.Field, stats block.Stats) block.Stats {
	if stats.Bounds.Len() > 0 && !columnar.SameType(stats.Bounds.Field, field) {
		stats.Bounds = schema.Column{} // a conversion need not keep the order
	}
	return stats
}

func (b *groupBlock) Read(field schema.Field, memory *arena.Arena) (block.Vector, error) {
	layout := b.columns.byName[field.Name]
	if b.group.presence(layout) == block.Empty {
		return block.Nulls(field, b.Len(), memory), nil
	}
	read := b.readChunks
	if b.span.Rows < b.group.rows {
		read = b.readSpan
	}
	leaves, err := read(layout, memory)
	if err != nil {
		return block.Vector{}, b.source.Explain(err)
	}
	v := layout.Vector(leaves, b.Len(), memory)
	v.Values, err = cell.Convert(&v.Values, field)
	if err != nil {
		return v, fmt.Errorf("%s: %w", b.source.Name, err)
	}
	return v, nil
}

func (b *groupBlock) readChunks(layout *chunk.Layout, memory *arena.Arena) (leaves []column.Vector, err error) {
	leaves = make([]column.Vector, len(layout.Node.Leaves))
	for i, leaf := range layout.Node.Leaves {
		leaves[i], err = reader.ReadChunk(b.source, leaf, b.group.chunks[leaf.First].meta(), b.Len(), memory)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", b.source.Name, err)
		}
	}
	return leaves, nil
}

func (b *groupBlock) readSpan(layout *chunk.Layout, memory *arena.Arena) ([]column.Vector, error) {
	stored, err := b.pages.group()
	if err != nil {
		return nil, err
	}
	scanner, err := stored.Scan(b.span, layout.Node.Leaves)
	parts := make([][]column.Vector, len(layout.Node.Leaves))
	for err == nil && scanner.Left > 0 {
		var batch reader.Batch
		batch, err = scanner.Next(context.Background(), scanner.Left)
		for i, leaf := range layout.Node.Leaves {
			parts[i] = append(parts[i], batch.Vectors[leaf.First])
		}
	}
	if err != nil {
		return nil, err
	}
	leaves := make([]column.Vector, len(parts))
	for i := range parts {
		leaves[i] = column.Join(parts[i], memory)
	}
	return leaves, nil
}
