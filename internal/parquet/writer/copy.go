package writer

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/parqflow/parqflow/internal/parquet/reader"
	"github.com/parqflow/parqflow/internal/parquet/wire"
)

// CanCopy reports whether a file's row groups mean the same in a file of ours: neither is encrypted,
// and its statistics are in the order that our footer will state.
func (w *Writer) CanCopy(f *reader.File) bool {
	orders := f.Footer.ColumnOrders
	return w.sealer == nil && !f.IsEncrypted() && len(orders) == len(w.chunks) &&
		!slices.ContainsFunc(orders, func(o wire.ColumnOrder) bool { return o.TypeDefined == nil })
}

// Copy adds a row group of the same schema as it is stored, with its statistics, indexes and bloom filters.
func (w *Writer) Copy(ctx context.Context, g *reader.Group) error {
	if err := w.endGroup(); err != nil {
		return err
	}
	bounds, err := reader.ColumnIndexes(g.Chunks...)
	if err != nil {
		return err
	}
	places, err := reader.OffsetIndexes(g.Chunks...)
	if err != nil {
		return err
	}
	columns := make([]wire.ColumnChunk, len(g.Chunks))
	for i, c := range g.Chunks {
		pages, err := c.Stored()
		if err != nil {
			return err
		}
		meta := *c.Meta
		if meta.IndexPageOffset = nil; !meta.HasDictionary() {
			meta.DictionaryPageOffset = nil
		}
		columns[i].Meta = &meta
		w.place(pageIndexes{chunk: &columns[i], bounds: bounds[i], places: places[i]}, w.offset-meta.Start())
		if err := w.transfer(ctx, g.File, pages); err != nil {
			return err
		}
	}
	for i, c := range g.Chunks {
		if err := w.copyBloom(ctx, g.File, c, columns[i].Meta); err != nil {
			return err
		}
	}
	w.addGroup(columns, g.NumRows, g.SortingColumns)
	return nil
}

func (w *Writer) copyBloom(ctx context.Context, from *reader.File, c *reader.Chunk, meta *wire.ColumnMetaData) error {
	meta.BloomFilterOffset, meta.BloomFilterLength = nil, nil
	filter, err := c.StoredBloom()
	if filter == nil {
		return err
	}
	meta.BloomFilterOffset, meta.BloomFilterLength = new(w.offset), new(int32(filter.Size()))
	return w.transfer(ctx, from, filter)
}

func (w *Writer) transfer(ctx context.Context, from *reader.File, section *io.SectionReader) error {
	const step = 16 << 20 // between looks at ctx
	for left := section.Size(); left > 0 && ctx.Err() == nil; left -= step {
		n, err := io.CopyN(w.out, section, min(left, step))
		if w.offset += n; err != nil {
			return fmt.Errorf("copying from %s: %w", from.Name, err)
		}
	}
	return ctx.Err()
}
