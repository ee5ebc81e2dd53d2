package writer

import (
	"cmp"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/internal/parquet/codec"
	"github.com/parqflow/parqflow/internal/parquet/column"
	"github.com/parqflow/parqflow/internal/parquet/crypt"
	"github.com/parqflow/parqflow/internal/parquet/tree"
	"github.com/parqflow/parqflow/internal/parquet/wire"
)

// columnWriter gathers one column's rows into pages, for one row group after another.
type columnWriter struct {
	*Options
	leaf     *tree.Node
	storage  column.Storage
	compress codec.Compressor
	// wanted is the encoding that each row group starts with. encoding becomes PLAIN when the dictionary is full.
	wanted, encoding format.Encoding
	// page holds the entries that are not yet encoded.
	page  column.Vector
	chunk chunkWriter
}

func newColumnWriter(leaf *tree.Node, storage column.Storage, o *Options) *columnWriter {
	storage.Codec = cmp.Or(storage.Codec, new(format.Snappy))
	c := &columnWriter{Options: o, leaf: leaf, storage: storage, wanted: wire.Or(storage.Encoding), page: column.Empty(leaf)}
	switch {
	case !column.Supports(c.wanted, *leaf.Type):
		c.wanted = format.Plain
	case column.IsDictionary(c.wanted) && *leaf.Type == format.Boolean:
		c.wanted = format.RLE // Arrow cannot read a dictionary of booleans
	case c.wanted == format.PlainDictionary && o.PageVersion != 1:
		c.wanted = format.RLEDictionary
	}
	c.encoding = c.wanted
	return c
}

func (c *columnWriter) start(cipher *crypt.Cipher) {
	c.encoding = c.wanted
	c.chunk.start(c.leaf, chunkOptions{
		codec: *c.storage.Codec, compress: c.compress, checksums: c.Checksums, indexed: true, cipher: cipher,
		v2:         c.PageVersion == 2 || c.PageVersion == 0 && c.wanted != format.DeltaBinaryPacked,
		wideDeltas: !c.storage.Inherited,
		stats:      newStatistics(c.leaf, c.BoundLength, c.storage.OmitStats),
		bloom:      newBloomFilter(c.leaf, c.storage.Bloom),
	})
	if column.IsDictionary(c.wanted) {
		c.chunk.dictionary.reset(c.leaf.Width(), c.DictionarySize, math.MaxInt32, 1<<13)
	}
}

// cost is roughly the memory that entries take until their page is encoded.
func (c *columnWriter) cost(v *column.Vector) int {
	levels := len(v.Rep) + len(v.Def)
	if column.IsDictionary(c.encoding) {
		return levels + 4*v.Count()
	}
	return levels + v.Size()
}

// size is roughly the chunk's size so far, before compression.
func (c *columnWriter) size() int64 {
	return c.chunk.meta.UncompressedSize + int64(c.cost(&c.page)+c.chunk.dictionary.values.Size())
}

// add takes whole rows, and ends pages between them.
func (c *columnWriter) add(v column.Vector) error {
	for v.Entries > 0 {
		rows := v.Rows()
		rowSize := c.cost(&v)/rows + 1
		piece := v.Cut(min(rows, max((c.PageSize-c.cost(&c.page))/rowSize, 1)))
		if err := c.append(&piece); err != nil {
			return err
		}
		if c.cost(&c.page)+rowSize > c.PageSize {
			if err := c.endPage(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *columnWriter) append(v *column.Vector) error {
	if column.IsDictionary(c.encoding) {
		had := len(c.page.Indexes)
		indexes := slices.Grow(c.page.Indexes, v.Count())[:had+v.Count()]
		if c.chunk.dictionary.index(indexes[had:], v) {
			c.page.Dictionary, c.page.Indexes = &c.chunk.dictionary.values, indexes
			c.page.AddLevels(v)
			return nil
		}
		if err := c.endPage(); err != nil {
			return err
		}
		c.encoding = format.Plain
	}
	c.page.Dictionary = nil
	c.page.AddLevels(v)
	c.page.AddValues(v)
	return nil
}

func (c *columnWriter) endPage() error {
	if c.page.Entries == 0 {
		return nil
	}
	defer c.page.Reset()
	return c.chunk.write(c.page, c.encoding)
}

// finish returns the chunk of the row group.
func (c *columnWriter) finish() (Chunk, error) {
	if err := c.endPage(); err != nil {
		return Chunk{}, err
	}
	chunk, err := c.chunk.finish()
	if err == nil && chunk.Meta.Statistics != nil && column.IsDictionary(c.encoding) && c.chunk.stats.spellsEachOnce() {
		chunk.Meta.Statistics.DistinctCount = new(int64(c.chunk.dictionary.values.Len()))
	}
	return chunk, err
}
