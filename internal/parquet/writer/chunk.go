package writer

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/internal/arena"
	"github.com/parqflow/parqflow/internal/parquet/codec"
	"github.com/parqflow/parqflow/internal/parquet/column"
	"github.com/parqflow/parqflow/internal/parquet/crypt"
	"github.com/parqflow/parqflow/internal/parquet/tree"
	"github.com/parqflow/parqflow/internal/parquet/wire"
)

// Chunk is an encoded column chunk, in memory or in a file.
type Chunk struct {
	Meta *wire.ColumnMetaData
	// Pages is nil for a chunk in a file. Otherwise Meta's offsets count from the start of its first page.
	Pages [][]byte
}

// Start is the offset of the first page.
func (c Chunk) Start() int64 {
	if c.Pages != nil {
		return 0
	}
	return c.Meta.Start()
}

// at returns the chunk as it is once its pages lie at offset in a file.
func (c Chunk) at(offset int64) Chunk {
	if offset == c.Start() {
		return Chunk{Meta: c.Meta}
	}
	meta := *c.Meta
	meta.DataPageOffset += offset - c.Start()
	if meta.DictionaryPageOffset != nil {
		meta.DictionaryPageOffset = &offset
	}
	return Chunk{Meta: &meta}
}

// chunkOptions say how the pages of a chunk are written.
type chunkOptions struct {
	codec         format.CompressionCodec
	compress      codec.Compressor
	v2, checksums bool
	// indexed asks for the statistics and the place of each page.
	indexed bool
	// wideDeltas keeps DELTA_BINARY_PACKED for values that fastparquet misreads in it. Otherwise those are PLAIN.
	wideDeltas bool
	// Each of these may be nil.
	cipher *crypt.Cipher
	stats  *statistics
	bloom  *bloomFilter
	memory *arena.Arena
}

// chunkWriter builds one column chunk after another, a page at a time.
type chunkWriter struct {
	chunkOptions
	leaf *tree.Node
	// dictionary is what the indexes of the pages point into.
	dictionary dictionary

	meta   *wire.ColumnMetaData
	pages  [][]byte
	places []format.PageLocation
	rows   int64
	// wroteWide says that some page, of this chunk or an earlier one, needed wideDeltas.
	wroteWide bool
}

var pagers = sync.Pool{New: func() any { return new(column.Pager) }}

func (c *chunkWriter) start(leaf *tree.Node, o chunkOptions) {
	c.chunkOptions, c.leaf, c.pages, c.places, c.rows = o, leaf, nil, nil, 0
	c.meta = &wire.ColumnMetaData{Type: *leaf.Type, Path: leaf.Path, Codec: o.codec, Encodings: append(make([]format.Encoding, 0, 3), format.RLE)}
}

// shortestDeltaPage is how many values a page of deltas must hold, on average, to repay its header.
const shortestDeltaPage = 64

// write adds whole rows as one page, or as several where deltas jump.
func (c *chunkWriter) write(v column.Vector, encoding format.Encoding) error {
	if encoding != format.DeltaBinaryPacked || c.cipher != nil {
		return c.writePage(&v, encoding)
	}
	most := 1
	if c.leaf.Rep == 0 {
		most += v.Count() / shortestDeltaPage
	}
	counts := column.NarrowDeltaPages(&v.Values, most)
	if counts == nil && c.wideDeltas {
		c.wroteWide = true
	} else if counts == nil {
		encoding = format.Plain
	}
	for ; len(counts) > 1; counts = counts[1:] {
		if err := c.writePage(new(v.CutValues(counts[0])), encoding); err != nil {
			return err
		}
	}
	return c.writePage(&v, encoding)
}

func (c *chunkWriter) writePage(v *column.Vector, encoding format.Encoding) error {
	if c.cipher != nil && len(c.pages) > crypt.MaxOrdinal {
		return fmt.Errorf("column %q needs more pages than an encrypted row group can have; raise --page-size", c.leaf)
	}
	pager := pagers.Get().(*column.Pager)
	defer pagers.Put(pager)
	header, body, err := pager.Data(c.leaf, v, encoding, c.v2, c.compress)
	if err != nil {
		return fmt.Errorf("column %q: %w", c.leaf, err)
	}
	c.summarize(header, v)
	page := c.seal(header, body, crypt.DataPageHeader, crypt.DataPage)
	if c.indexed {
		offset := c.meta.CompressedSize - int64(len(page))
		c.places = append(c.places, format.PageLocation{Offset: offset, CompressedPageSize: int32(len(page)), FirstRowIndex: c.rows})
	}
	c.pages = append(c.pages, page)
	c.count(header.Type, encoding)
	c.rows += int64(v.Rows())
	c.meta.NumValues += int64(v.Entries)
	return nil
}

// summarize adds a page's values to the statistics and the bloom filter.
func (c *chunkWriter) summarize(header *wire.PageHeader, v *column.Vector) {
	values, nulls := &v.Values, v.Entries-v.Count()
	if !c.indexed {
		c.stats.add(values, nulls) // finish adds the values of a dictionary
		return
	}
	if v.Dictionary != nil {
		values = c.dictionary.used(v.Indexes)
	}
	c.bloom.add(values)
	stats := c.stats.addPage(values, nulls)
	if header.V1 != nil {
		header.V1.Statistics = stats
	} else {
		header.V2.Statistics = stats
	}
}

// seal returns a finished page, and counts its size.
func (c *chunkWriter) seal(header *wire.PageHeader, body []byte, headerPart, bodyPart crypt.Part) []byte {
	body = c.cipher.Seal(bodyPart, len(c.pages), body)
	header.CompressedSize = int32(len(body))
	if c.checksums {
		header.CRC = new(int32(crc32.ChecksumIEEE(body)))
	}
	head := c.cipher.Seal(headerPart, len(c.pages), wire.Encode(header))
	c.meta.CompressedSize += int64(len(head) + len(body))
	c.meta.UncompressedSize += int64(len(head)) + int64(header.UncompressedSize)
	if c.memory == nil {
		return bytes.Join([][]byte{head, body}, nil)
	}
	return append(append(arena.Numbers[byte](c.memory, len(head)+len(body))[:0], head...), body...)
}

func (c *chunkWriter) count(kind format.PageType, encoding format.Encoding) {
	if !slices.Contains(c.meta.Encodings, encoding) {
		c.meta.Encodings = append(c.meta.Encodings, encoding)
	}
	counts := c.meta.EncodingStats
	switch last := len(counts) - 1; {
	case !c.indexed:
	case last >= 0 && counts[last].PageType == kind && counts[last].Encoding == encoding:
		counts[last].Count++
	default:
		c.meta.EncodingStats = append(counts, format.PageEncodingStats{PageType: kind, Encoding: encoding, Count: 1})
	}
}

// finish returns the chunk, with a dictionary page ahead of the pages that need one.
func (c *chunkWriter) finish() (Chunk, error) {
	if slices.ContainsFunc(c.meta.Encodings, column.IsDictionary) {
		if err := c.prependDictionary(); err != nil {
			return Chunk{}, err
		}
	}
	c.meta.Statistics, c.meta.Geospatial = c.stats.total()
	chunk := Chunk{c.meta, c.pages}
	c.pages = nil
	return chunk, nil
}

func (c *chunkWriter) prependDictionary() error {
	pager := pagers.Get().(*column.Pager)
	defer pagers.Put(pager)
	header, body, err := pager.Dictionary(*c.leaf.Type, &c.dictionary.values, c.compress)
	if err != nil {
		return err
	}
	page := c.seal(header, body, crypt.DictionaryPageHeader, crypt.DictionaryPage)
	c.pages = slices.Insert(c.pages, 0, page)
	c.count(format.DictionaryPage, format.Plain)
	c.meta.DictionaryPageOffset, c.meta.DataPageOffset = new(int64), int64(len(page))
	for i := range c.places {
		c.places[i].Offset += int64(len(page))
	}
	if !c.indexed {
		c.stats.add(&c.dictionary.values, 0)
	}
	return nil
}
