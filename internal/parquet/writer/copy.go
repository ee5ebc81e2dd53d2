package writer

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/parqflow/parqflow/internal/parquet/reader"
	"github.com/parqflow/parqflow/internal/parquet/wire"
)

// CanCopy reports whether a row group means the same in a file of ours: neither file is encrypted, and its statistics
// are in the order that our footer will state. Pages that some readers are known to misread are not copied either.
func (w *Writer) CanCopy(g *reader.Group) bool {
	orders := g.File.Footer.ColumnOrders
	return w.encryptor == nil && !g.File.IsEncrypted() && len(orders) == len(w.columns) &&
		!slices.ContainsFunc(orders, func(o wire.ColumnOrder) bool { return o.TypeDefined == nil }) &&
		!(wire.Or(g.File.Footer.CreatedBy) == wire.CreatedByStore1 && slices.ContainsFunc(g.Chunks, func(c *reader.Chunk) bool { return c.Meta.HasDeltas() }))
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
	columns, from := make([]wire.ColumnChunk, len(g.Chunks)), &cancellable{ctx, g.File.Source}
	for i, c := range g.Chunks {
		if err := c.Readable(); err != nil {
			return err
		}
		meta := *c.Meta
		meta.IndexPageOffset, meta.BloomFilterOffset, meta.BloomFilterLength = nil, nil, nil
		if !meta.HasDictionary() {
			meta.DictionaryPageOffset = nil
		}
		w.put(Chunk{Meta: &meta}, from, pageIndexes{chunk: &columns[i], bounds: bounds[i], offsets: places[i]})
	}
	for i, c := range g.Chunks {
		offset, size, err := c.BloomRange()
		if err != nil {
			return err
		}
		if size > 0 {
			columns[i].Meta.BloomFilterOffset, columns[i].Meta.BloomFilterLength = new(w.sink.Offset()), new(int32(size))
			w.sink.Copy(from, offset, size)
		}
	}
	w.addGroup(columns, g.NumRows, g.SortingColumns)
	if err := w.sink.Flush(); err != nil {
		return fmt.Errorf("copying from %s: %w", g.File.Name, err)
	}
	return nil
}

// cancellable is a file whose reads fail once a context is done.
type cancellable struct {
	ctx  context.Context
	file io.ReaderAt
}

func (c *cancellable) ReadAt(p []byte, offset int64) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.file.ReadAt(p, offset)
}
