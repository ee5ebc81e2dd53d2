package writer

import (
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/internal/parquet/codec"
	"github.com/parqflow/parqflow/internal/parquet/column"
	"github.com/parqflow/parqflow/internal/parquet/crypt"
	"github.com/parqflow/parqflow/internal/parquet/tree"
	"github.com/parqflow/parqflow/internal/parquet/wire"
)

// chunk builds one column's pages, for one row group after another. Its offsets count from its first page.
type chunk struct {
	*Options
	leaf     *tree.Node
	storage  column.Storage
	codec    format.CompressionCodec
	compress codec.Compressor
	// wanted is the encoding that each row group starts with. encoding becomes PLAIN when the dictionary is full.
	wanted, encoding format.Encoding

	cipher     *crypt.Cipher
	dictionary *dictionary
	stats      *statistics
	bloom      *bloomFilter
	// page holds the entries that are not yet encoded.
	page column.Vector
	rows int64
	// pieces are the headers and bodies of the finished pages.
	pieces [][]byte
	places []format.PageLocation
	meta   wire.ColumnMetaData
	pager  column.Pager
}

func newChunk(leaf *tree.Node, storage column.Storage, o *Options) *chunk {
	c := &chunk{Options: o, leaf: leaf, storage: storage, codec: format.Snappy, wanted: wire.Or(storage.Encoding), page: column.Empty(leaf)}
	if storage.Codec != nil {
		c.codec = *storage.Codec
	}
	switch {
	case !column.Suits(c.wanted, *leaf.Type):
		c.wanted = format.Plain
	case column.IsDictionary(c.wanted) && *leaf.Type == format.Boolean:
		c.wanted = format.RLE // Arrow cannot read a dictionary of booleans
	case c.wanted == format.PlainDictionary && o.PageVersion == 2:
		c.wanted = format.RLEDictionary
	}
	c.encoding = c.wanted
	return c
}

func (c *chunk) start(cipher *crypt.Cipher) {
	c.cipher, c.encoding, c.rows, c.places, c.dictionary = cipher, c.wanted, 0, nil, nil
	c.meta = wire.ColumnMetaData{Type: *c.leaf.Type, Path: c.leaf.Path, Codec: c.codec, Encodings: []format.Encoding{format.RLE}}
	c.stats, c.bloom = newStatistics(c.leaf, c.BoundLength, c.storage.OmitStats), newBloomFilter(c.leaf, c.storage.Bloom)
	if column.IsDictionary(c.wanted) {
		c.dictionary = newDictionary(c.leaf.Width(), c.DictionarySize)
	}
}

// cost is roughly the memory that entries take until their page is encoded.
func (c *chunk) cost(v *column.Vector) int {
	levels := len(v.Rep) + len(v.Def)
	if column.IsDictionary(c.encoding) {
		return levels + 4*v.Count()
	}
	return levels + v.Size()
}

// size is roughly the chunk's size so far, before compression.
func (c *chunk) size() int64 {
	size := c.meta.UncompressedSize + int64(c.cost(&c.page))
	if c.dictionary != nil {
		size += int64(c.dictionary.values.Size())
	}
	return size
}

// add takes whole rows, and ends pages between them.
func (c *chunk) add(v column.Vector) error {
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

func (c *chunk) append(v *column.Vector) error {
	if column.IsDictionary(c.encoding) {
		if indexes, fit := c.dictionary.appendIndexes(c.page.Indexes, v); fit {
			c.page.Dictionary, c.page.Indexes = &c.dictionary.values, indexes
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

func (c *chunk) endPage() error {
	v := &c.page
	if v.Entries == 0 {
		return nil
	}
	if c.cipher != nil && len(c.places) > crypt.MaxOrdinal {
		return fmt.Errorf("column %q needs more pages than an encrypted row group can have; raise --page-size", c.leaf)
	}
	distinct := &v.Values
	if v.Dictionary != nil {
		distinct = c.dictionary.used(v.Indexes)
	}
	c.bloom.add(distinct)
	header, body, err := c.pager.Data(c.leaf, v, c.encoding, c.PageVersion == 2, c.compress)
	if err != nil {
		return fmt.Errorf("column %q: %w", c.leaf, err)
	}
	if stats := c.stats.addPage(distinct, v.Entries-v.Count()); header.V1 != nil {
		header.V1.Statistics = stats
	} else {
		header.V2.Statistics = stats
	}
	offset := c.meta.CompressedSize
	c.pieces = append(c.pieces, c.seal(header, body, crypt.DataPageHeader, crypt.DataPage)...)
	c.places = append(c.places, format.PageLocation{Offset: offset, CompressedPageSize: int32(c.meta.CompressedSize - offset), FirstRowIndex: c.rows})
	c.count(header.Type, c.encoding)
	c.rows += int64(v.Rows())
	c.meta.NumValues += int64(v.Entries)
	v.Reset()
	return nil
}

// seal finishes a page and counts its size.
func (c *chunk) seal(header *wire.PageHeader, body []byte, headerPart, bodyPart crypt.Part) [][]byte {
	body = c.cipher.Seal(bodyPart, len(c.places), slices.Clone(body))
	if header.CompressedSize = int32(len(body)); c.Checksums {
		header.CRC = new(int32(crc32.ChecksumIEEE(body)))
	}
	head := c.cipher.Seal(headerPart, len(c.places), wire.Encode(header))
	c.meta.CompressedSize += int64(len(head) + len(body))
	c.meta.UncompressedSize += int64(len(head)) + int64(header.UncompressedSize)
	return [][]byte{head, body}
}

func (c *chunk) count(kind format.PageType, encoding format.Encoding) {
	if !slices.Contains(c.meta.Encodings, encoding) {
		c.meta.Encodings = append(c.meta.Encodings, encoding)
	}
	counts := c.meta.EncodingStats
	if last := len(counts) - 1; last >= 0 && counts[last].PageType == kind && counts[last].Encoding == encoding {
		counts[last].Count++
	} else {
		c.meta.EncodingStats = append(counts, format.PageEncodingStats{PageType: kind, Encoding: encoding, Count: 1})
	}
}

// finish ends the last page, and puts the dictionary before the first.
func (c *chunk) finish() error {
	if err := c.endPage(); err != nil {
		return err
	}
	c.meta.Statistics, c.meta.Geospatial = c.stats.total()
	if !slices.ContainsFunc(c.meta.Encodings, column.IsDictionary) {
		return nil
	}
	if c.meta.Statistics != nil && column.IsDictionary(c.encoding) && c.stats.spellsEachOnce() {
		c.meta.Statistics.DistinctCount = new(int64(c.dictionary.values.Len()))
	}
	header, body, err := c.pager.Dictionary(*c.leaf.Type, &c.dictionary.values, c.compress)
	if err != nil {
		return err
	}
	before := c.meta.CompressedSize
	c.pieces = append(c.seal(header, body, crypt.DictionaryPageHeader, crypt.DictionaryPage), c.pieces...)
	c.count(format.DictionaryPage, format.Plain)
	c.meta.DictionaryPageOffset, c.meta.DataPageOffset = new(int64), c.meta.CompressedSize-before
	for i := range c.places {
		c.places[i].Offset += c.meta.DataPageOffset
	}
	return nil
}
