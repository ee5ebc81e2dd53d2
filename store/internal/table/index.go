package table

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/internal/parquet/tree"
	"github.com/parqflow/parqflow/internal/parquet/wire"
	"github.com/parqflow/parqflow/internal/store/block"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/chunk"
)

// Index is what a query needs of a footer: where each chunk lies, and its statistics.
// It is small enough to be kept for thousands of files.
type Index struct {
	columns *indexColumns
	groups  []indexGroup
}

// indexColumns is shared between the indexes of files that have the same columns.
type indexColumns struct {
	layouts []*chunk.Layout
	byName  map[string]*chunk.Layout
}

type indexGroup struct {
	rows, uncompressed int64
	// chunks has an entry for each leaf.
	chunks []indexChunk
	// paged says that some chunk has several pages, which may have statistics.
	paged bool
}

type indexChunk struct {
	start, size, entries int64
	// bounds is the least value and then the greatest, and split the length of the first, or -1 if they are not known.
	bounds   string
	split    int16
	codec    uint8
	presence block.Presence
}

// Index decodes the row groups' descriptions. The result shares its columns with like, which may be nil, if they are the same.
func (f *File) Index(like *Index) (*Index, error) {
	x := &Index{groups: make([]indexGroup, len(f.file.Groups))}
	if like != nil && slices.EqualFunc(like.columns.layouts, f.layouts, sameLayout) {
		x.columns = like.columns
	} else {
		x.columns = &indexColumns{f.layouts, make(map[string]*chunk.Layout, len(f.layouts))}
		for _, layout := range f.layouts {
			x.columns.byName[layout.Field.Name] = layout
		}
	}
	for number, summary := range f.file.Groups {
		stored, err := f.file.Group(number)
		if err != nil {
			return nil, err
		}
		g := indexGroup{rows: summary.Rows, uncompressed: summary.Uncompressed, chunks: make([]indexChunk, len(stored.Chunks))}
		for i, c := range stored.Chunks {
			if _, err := c.Pages(); err != nil && g.rows > 0 {
				return nil, err
			}
			g.chunks[i] = indexChunkOf(c.Leaf, c.Meta, g.rows)
			g.paged = g.paged || hasPages(c)
		}
		x.groups[number] = g
	}
	return x, nil
}

func sameLayout(a, b *chunk.Layout) bool {
	return a.Field == b.Field && reflect.DeepEqual(a.Node.SchemaElement, b.Node.SchemaElement)
}

func indexChunkOf(leaf *tree.Node, meta *wire.ColumnMetaData, rows int64) indexChunk {
	const longestBound = 256
	stats := wire.Or(meta.Statistics)
	entry := indexChunk{start: meta.Start(), size: meta.CompressedSize, entries: meta.NumValues, split: -1, codec: uint8(meta.Codec), presence: block.Partial}
	switch {
	case leaf.Def == 0, stats.NullCount != nil && *stats.NullCount == 0:
		entry.presence = block.Complete
	case wire.Or(stats.NullCount) == rows:
		entry.presence = block.Empty
	}
	if stats.Min != nil && stats.Max != nil && max(len(stats.Min), len(stats.Max)) <= longestBound {
		entry.bounds, entry.split = string(stats.Min)+string(stats.Max), int16(len(stats.Min))
	}
	return entry
}

func (c *indexChunk) meta() *wire.ColumnMetaData {
	return &wire.ColumnMetaData{DataPageOffset: c.start, CompressedSize: c.size, NumValues: c.entries, Codec: format.CompressionCodec(c.codec)}
}

// Size is about the memory that the index holds, without its columns.
func (x *Index) Size() (bytes int) {
	const perGroup, perBounds = 64, 16
	for _, g := range x.groups {
		bytes += perGroup + len(g.chunks)*(int(unsafe.Sizeof(indexChunk{}))+perBounds)
	}
	return bytes + perGroup
}

func (g *indexGroup) presence(layout *chunk.Layout) block.Presence {
	switch {
	case layout == nil || layout.Field.Undecided:
		return block.Empty
	case layout.Field.Type == schema.Foreign:
		return block.Partial
	}
	return g.chunks[layout.Node.First].presence
}

// stats describes a column in its stored type.
func (g *indexGroup) stats(layout *chunk.Layout) block.Stats {
	if presence := g.presence(layout); presence == block.Empty || layout.Field.Type == schema.Foreign {
		return block.Stats{Presence: presence}
	}
	return g.chunks[layout.Node.First].stats(layout)
}

func (c *indexChunk) stats(layout *chunk.Layout) block.Stats {
	stats := block.Stats{Presence: c.presence}
	if c.split >= 0 && c.presence != block.Empty {
		stats.Bounds = layout.Extremes(c.bounds[:c.split], c.bounds[c.split:])
	}
	return stats
}

// Presence says how fully each column is filled, over the whole file.
func (x *Index) Presence() map[string]block.Presence {
	all := make(map[string]block.Presence, len(x.columns.layouts))
	for name, layout := range x.columns.byName {
		for i := range x.groups {
			presence := x.groups[i].presence(layout)
			if i > 0 && presence != all[name] {
				presence = block.Partial
			}
			all[name] = presence
		}
	}
	return all
}
