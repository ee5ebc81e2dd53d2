// Package writer writes Parquet. A [Writer] streams a file of any schema, from vectors or from the row groups of other
// files. A caller that lays out a file itself encodes whole chunks with a [Tuning], and puts them into a [Sink].
package writer

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/sync/errgroup"

	"github.com/parqflow/parqflow/internal/cores"
	"github.com/parqflow/parqflow/internal/parquet/codec"
	"github.com/parqflow/parqflow/internal/parquet/column"
	"github.com/parqflow/parqflow/internal/parquet/crypt"
	"github.com/parqflow/parqflow/internal/parquet/tree"
	"github.com/parqflow/parqflow/internal/parquet/wire"
)

// Options apply to a whole file. A zero size or version takes its default.
type Options struct {
	// PageVersion is 1 or 2. The default is 2, but 1 for DELTA_BINARY_PACKED, which fastparquet misreads in version 2.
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

const defaultPageSize = 1 << 20

func (o Options) withDefaults() Options {
	o.PageSize, o.DictionarySize = cmp.Or(o.PageSize, defaultPageSize), cmp.Or(o.DictionarySize, defaultPageSize)
	o.RowGroupSize = cmp.Or(o.RowGroupSize, 128<<20)
	return o
}

// Writer writes one file. It holds a row group's compressed pages in memory.
type Writer struct {
	Options
	sink    *Sink
	footer  wire.FileMetaData
	columns []*columnWriter
	// indexes holds the page indexes of each chunk of each row group, which are written last.
	indexes   []pageIndexes
	encryptor *encryptor
	// rows counts those of the row group being built, which are in the order sorted. Those to come are in nextSorted.
	rows               int64
	sorted, nextSorted []format.SortingColumn
}

type pageIndexes struct {
	chunk   *wire.ColumnChunk
	cipher  *crypt.Cipher
	bounds  *wire.ColumnIndex
	offsets *wire.OffsetIndex
}

// New starts a file. storage has an entry for each leaf; its defaults are PLAIN and SNAPPY.
func New(out io.Writer, root *tree.Node, storage []column.Storage, o Options) (*Writer, error) {
	encryptor, err := newEncryptor(o.Encryption, root)
	if err != nil {
		return nil, err
	}
	w := &Writer{Options: o.withDefaults(), sink: NewSink(out, 0), encryptor: encryptor}
	w.footer = wire.FileMetaData{
		Version: 2, Schema: root.Elements(), CreatedBy: &o.CreatedBy, KeyValues: o.KeyValues, ColumnOrders: ColumnOrders(len(root.Leaves)),
	}
	compressors := map[format.CompressionCodec]codec.Compressor{}
	for i, leaf := range root.Leaves {
		c := newColumnWriter(leaf, storage[i], &w.Options)
		c.compress = compressors[*c.storage.Codec]
		if c.compress == nil {
			c.compress, err = o.Levels.Compressor(*c.storage.Codec)
			if err != nil {
				return nil, err
			}
			compressors[*c.storage.Codec] = c.compress
		}
		w.columns = append(w.columns, c)
	}
	w.sink.Append([]byte(w.encryptor.magic()))
	return w, nil
}

// SortedBy says that a run of rows in this order begins. A row group that holds more than one run claims no order.
func (w *Writer) SortedBy(order []format.SortingColumn) { w.sorted, w.nextSorted = nil, order }

// Write adds rows, given as a vector for each leaf. It keeps none of their memory.
func (w *Writer) Write(vectors []column.Vector, rows int) error {
	vectors = slices.Clone(vectors)
	var size int64
	for i := range vectors {
		size += int64(w.columns[i].cost(&vectors[i]))
	}
	for rowSize := size/int64(max(rows, 1)) + 1; rows > 0; {
		if w.rows == 0 {
			w.startGroup()
		}
		n := int(min(int64(rows), max((w.RowGroupSize-w.groupSize())/rowSize, 1)))
		if err := w.eachColumn(func(i int, c *columnWriter) error { return c.add(vectors[i].Cut(n)) }); err != nil {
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

func (w *Writer) eachColumn(do func(int, *columnWriter) error) error {
	var work errgroup.Group
	work.SetLimit(cores.Count())
	for i, c := range w.columns {
		work.Go(func() error { return do(i, c) })
	}
	return work.Wait()
}

func (w *Writer) groupSize() (size int64) {
	for _, c := range w.columns {
		size += c.size()
	}
	return size
}

func (w *Writer) startGroup() {
	w.sorted = w.nextSorted
	for i, c := range w.columns {
		c.start(w.encryptor.cipher(len(w.footer.RowGroups), i))
	}
}

func (w *Writer) endGroup() error {
	if w.rows == 0 {
		return nil
	}
	if w.encryptor != nil && max(len(w.footer.RowGroups), len(w.columns)-1) > crypt.MaxOrdinal {
		return errors.New("an encrypted file holds at most 32768 row groups and columns; raise --row-group-size")
	}
	chunks := make([]Chunk, len(w.columns))
	err := w.eachColumn(func(i int, c *columnWriter) (err error) {
		chunks[i], err = c.finish()
		return err
	})
	if err != nil {
		return err
	}
	columns := make([]wire.ColumnChunk, len(w.columns))
	for i, c := range w.columns {
		w.put(chunks[i], nil, pageIndexes{&columns[i], c.chunk.cipher, c.chunk.stats.index(), &wire.OffsetIndex{Pages: c.chunk.places}})
	}
	for i, c := range w.columns {
		if filter := c.chunk.bloom.encode(c.chunk.cipher); filter != nil {
			columns[i].Meta.BloomFilterOffset, columns[i].Meta.BloomFilterLength = new(w.sink.Append(filter)), new(int32(len(filter)))
		}
	}
	w.addGroup(columns, w.rows, w.sorted)
	w.rows = 0
	return w.sink.Flush()
}

// put writes a chunk, and keeps its page indexes for the end.
func (w *Writer) put(c Chunk, from io.ReaderAt, p pageIndexes) {
	if p.offsets != nil {
		for i := range p.offsets.Pages {
			p.offsets.Pages[i].Offset += w.sink.Offset() - c.Start()
		}
	}
	p.chunk.Meta = w.sink.Put(c, from).Meta
	w.indexes = append(w.indexes, p)
}

func (w *Writer) addGroup(columns []wire.ColumnChunk, rows int64, sorted []format.SortingColumn) {
	group := NewRowGroup(columns, rows, sorted)
	w.encryptor.encryptGroup(&group, len(w.footer.RowGroups))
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
			p.chunk.ColumnIndexOffset, p.chunk.ColumnIndexLength = new(w.sink.Append(data)), new(int32(len(data)))
		}
	}
	for _, p := range w.indexes {
		if p.offsets != nil {
			data := p.cipher.Seal(crypt.OffsetIndex, 0, wire.Encode(p.offsets))
			p.chunk.OffsetIndexOffset, p.chunk.OffsetIndexLength = new(w.sink.Append(data)), new(int32(len(data)))
		}
	}
	_, err := w.sink.End(w.encryptor.encodeFooter(&w.footer), w.encryptor.magic())
	return err
}
