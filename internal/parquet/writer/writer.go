// Package writer writes Parquet files of any schema, from vectors or by copying the row groups of other files.
package writer

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"runtime"
	"slices"

	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/sync/errgroup"

	"github.com/parqflow/parqflow/internal/parquet/codec"
	"github.com/parqflow/parqflow/internal/parquet/column"
	"github.com/parqflow/parqflow/internal/parquet/crypt"
	"github.com/parqflow/parqflow/internal/parquet/tree"
	"github.com/parqflow/parqflow/internal/parquet/wire"
)

// Options apply to a whole file. A zero size or version takes its default.
type Options struct {
	// PageVersion is 1 or 2.
	PageVersion int
	// The sizes are in bytes before compression.
	PageSize, DictionarySize int
	RowGroupSize             int64
	// BoundLength shortens the least and greatest values of text and binary columns. 0 leaves them whole.
	BoundLength int
	Checksums   bool
	Levels      codec.Levels
	Encryption  *Encryption
	CreatedBy   string
	KeyValues   []wire.KeyValue
}

func (o Options) withDefaults() Options {
	o.PageVersion, o.PageSize = cmp.Or(o.PageVersion, 2), cmp.Or(o.PageSize, 1<<20)
	o.DictionarySize, o.RowGroupSize = cmp.Or(o.DictionarySize, 1<<20), cmp.Or(o.RowGroupSize, 128<<20)
	return o
}

// Writer writes one file. It holds a row group's compressed pages in memory.
type Writer struct {
	Options
	out    *bufio.Writer
	offset int64
	footer wire.FileMetaData
	chunks []*chunk
	// indexes holds the page indexes of each chunk of each row group, which are written last.
	indexes []pageIndexes
	sealer  *sealer
	// rows counts those of the row group being built, which are in the order sorted. Those to come are in nextSorted.
	rows               int64
	sorted, nextSorted []format.SortingColumn
}

type pageIndexes struct {
	chunk  *wire.ColumnChunk
	cipher *crypt.Cipher
	bounds *wire.ColumnIndex
	places *wire.OffsetIndex
}

// New starts a file. storage has an entry for each leaf; its defaults are PLAIN and SNAPPY.
func New(out io.Writer, root *tree.Node, storage []column.Storage, o Options) (*Writer, error) {
	w := &Writer{Options: o.withDefaults(), out: bufio.NewWriterSize(struct{ io.Writer }{out}, 1<<20)}
	w.footer = wire.FileMetaData{Version: 2, Schema: root.Elements(), CreatedBy: &o.CreatedBy, KeyValues: o.KeyValues}
	var err error
	if w.sealer, err = newSealer(o.Encryption, root); err != nil {
		return nil, err
	}
	compressors := map[format.CompressionCodec]codec.Compressor{}
	for i, leaf := range root.Leaves {
		c := newChunk(leaf, storage[i], &w.Options)
		if compressors[c.codec] == nil {
			if compressors[c.codec], err = o.Levels.Compressor(c.codec); err != nil {
				return nil, err
			}
		}
		c.compress = compressors[c.codec]
		w.chunks = append(w.chunks, c)
		w.footer.ColumnOrders = append(w.footer.ColumnOrders, wire.ColumnOrder{TypeDefined: &wire.Empty{}})
	}
	w.put([]byte(w.sealer.magic()))
	return w, nil
}

// put writes data, and returns where. A failure shows at the next flush of the buffer.
func (w *Writer) put(data []byte) (offset int64) {
	_, _ = w.out.Write(data)
	w.offset += int64(len(data))
	return w.offset - int64(len(data))
}

// SortedBy says that a run of rows in this order begins. A row group that holds more than one run claims no order.
func (w *Writer) SortedBy(order []format.SortingColumn) { w.sorted, w.nextSorted = nil, order }

// Write adds rows, given as a vector for each leaf. It keeps none of their memory.
func (w *Writer) Write(vectors []column.Vector, rows int) error {
	vectors = slices.Clone(vectors)
	var size int64
	for i := range vectors {
		size += int64(w.chunks[i].cost(&vectors[i]))
	}
	for rowSize := size/int64(max(rows, 1)) + 1; rows > 0; {
		if w.rows == 0 {
			w.startGroup()
		}
		n := int(min(int64(rows), max((w.RowGroupSize-w.groupSize())/rowSize, 1)))
		if err := w.eachChunk(func(i int, c *chunk) error { return c.add(vectors[i].Cut(n)) }); err != nil {
			return err
		}
		rows, w.rows = rows-n, w.rows+int64(n)
		if w.groupSize()+rowSize > w.RowGroupSize {
			if err := w.endGroup(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Writer) eachChunk(do func(int, *chunk) error) error {
	var work errgroup.Group
	work.SetLimit(runtime.GOMAXPROCS(0))
	for i, c := range w.chunks {
		work.Go(func() error { return do(i, c) })
	}
	return work.Wait()
}

func (w *Writer) groupSize() (size int64) {
	for _, c := range w.chunks {
		size += c.size()
	}
	return size
}

func (w *Writer) startGroup() {
	w.sorted = w.nextSorted
	for i, c := range w.chunks {
		c.start(w.sealer.cipher(len(w.footer.RowGroups), i))
	}
}

func (w *Writer) endGroup() error {
	if w.rows == 0 {
		return nil
	}
	if w.sealer != nil && max(len(w.footer.RowGroups), len(w.chunks)-1) > crypt.MaxOrdinal {
		return errors.New("an encrypted file holds at most 32768 row groups and columns; raise --row-group-size")
	}
	if err := w.eachChunk(func(_ int, c *chunk) error { return c.finish() }); err != nil {
		return err
	}
	columns := make([]wire.ColumnChunk, len(w.chunks))
	for i, c := range w.chunks {
		columns[i].Meta = new(c.meta)
		w.place(pageIndexes{&columns[i], c.cipher, c.stats.index(), &wire.OffsetIndex{Pages: c.places}}, w.offset)
		for _, piece := range c.pieces {
			w.put(piece)
		}
		c.pieces = nil
	}
	for i, c := range w.chunks {
		if filter := c.bloom.encode(c.cipher); filter != nil {
			columns[i].Meta.BloomFilterOffset, columns[i].Meta.BloomFilterLength = new(w.put(filter)), new(int32(len(filter)))
		}
	}
	w.addGroup(columns, w.rows, w.sorted)
	w.rows = 0
	return w.out.Flush()
}

// place moves a chunk's offsets by shift, and keeps its page indexes for the end.
func (w *Writer) place(p pageIndexes, shift int64) {
	meta := p.chunk.Meta
	meta.DataPageOffset += shift
	if meta.DictionaryPageOffset != nil {
		meta.DictionaryPageOffset = new(*meta.DictionaryPageOffset + shift)
	}
	if p.places != nil {
		for i := range p.places.Pages {
			p.places.Pages[i].Offset += shift
		}
	}
	w.indexes = append(w.indexes, p)
}

func (w *Writer) addGroup(columns []wire.ColumnChunk, rows int64, sorted []format.SortingColumn) {
	group := wire.RowGroup{
		Columns: columns, NumRows: rows, SortingColumns: sorted,
		FileOffset: new(columns[0].Meta.Start()), TotalCompressedSize: new(int64),
	}
	for _, c := range columns {
		group.TotalByteSize += c.Meta.UncompressedSize
		*group.TotalCompressedSize += c.Meta.CompressedSize
	}
	w.sealer.sealGroup(&group, len(w.footer.RowGroups))
	w.footer.RowGroups = append(w.footer.RowGroups, group)
	w.footer.NumRows += rows
}

// Close writes the last row group and the footer.
func (w *Writer) Close() error {
	if err := w.endGroup(); err != nil {
		return err
	}
	for _, p := range w.indexes {
		if p.bounds != nil {
			data := p.cipher.Seal(crypt.ColumnIndex, 0, wire.Encode(p.bounds))
			p.chunk.ColumnIndexOffset, p.chunk.ColumnIndexLength = new(w.put(data)), new(int32(len(data)))
		}
	}
	for _, p := range w.indexes {
		if p.places != nil {
			data := p.cipher.Seal(crypt.OffsetIndex, 0, wire.Encode(p.places))
			p.chunk.OffsetIndexOffset, p.chunk.OffsetIndexLength = new(w.put(data)), new(int32(len(data)))
		}
	}
	footer := w.sealer.encodeFooter(&w.footer)
	w.put(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), w.sealer.magic()...))
	return w.out.Flush()
}
