package chunk

import (
	"bytes"
	"hash/crc32"
	"sync"

	"github.com/parquet-go/parquet-go/compress/gzip"
	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/internal/parquet/codec"
	"github.com/parqflow/parqflow/internal/parquet/column"
	"github.com/parqflow/parqflow/internal/parquet/tree"
	"github.com/parqflow/parqflow/internal/parquet/wire"
)

// levels are low: on dictionary indexes and deltas, higher ones cost several times as much and save about 1%.
var levels = codec.Levels{format.Gzip: 1, format.Zstd: 1, format.Brotli: 2}

var (
	compressors sync.Map
	huffmanGzip = &gzip.Codec{Level: gzip.HuffmanOnly}
	storedGzip  = &gzip.Codec{Level: gzip.NoCompression}
)

func compressor(c format.CompressionCodec) (codec.Compressor, error) {
	if known, ok := compressors.Load(c); ok {
		return known.(codec.Compressor), nil
	}
	compress, err := levels.Compressor(c)
	if err != nil {
		return nil, err
	}
	if c == format.Gzip {
		compress = cheapestGzip(compress)
	}
	compressors.Store(c, compress)
	return compress, nil
}

// cheapestGzip tries a sample of each large page. Ids and noisy readings have no repeats worth the search:
// Huffman codes alone, or no coding, are then as small and several times as fast to write and to read.
func cheapestGzip(search codec.Compressor) codec.Compressor {
	const sampleSize = 4 << 10
	candidates := []struct {
		compress codec.Compressor
		// worthwhile is the share of the best size so far at which it repays its time.
		worthwhile float64
	}{{huffmanGzip.Encode, 0.96}, {search, 0.85}}
	return func(dst, src []byte) (_ []byte, err error) {
		if len(src) < 8*sampleSize {
			return search(dst, src)
		}
		sample := src[len(src)/2:][:sampleSize]
		best, size := codec.Compressor(storedGzip.Encode), float64(sampleSize)
		for _, candidate := range candidates {
			if dst, err = candidate.compress(dst, sample); err != nil {
				return nil, err
			}
			if float64(len(dst)) < candidate.worthwhile*size {
				best, size = candidate.compress, float64(len(dst))
			}
		}
		return best(dst, src)
	}
}

// chunk writes a vector as pages.
func (e *encoder) chunk(leaf *tree.Node, v column.Vector, encoding format.Encoding) (Chunk, error) {
	compress, err := compressor(e.Codec)
	if err != nil {
		return Chunk{}, err
	}
	meta := &wire.ColumnMetaData{
		Type: *leaf.Type, Path: leaf.Path, Codec: e.Codec, NumValues: int64(v.Entries),
		Encodings: []format.Encoding{format.RLE, encoding},
	}
	e.output = e.output[:0]
	size := v.Values.Size()
	if v.Dictionary != nil {
		header, body, err := e.pager.Dictionary(meta.Type, v.Dictionary, compress)
		if err != nil {
			return Chunk{}, err
		}
		e.add(meta, header, body)
		meta.DictionaryPageOffset, meta.DataPageOffset = new(int64), int64(len(e.output))
		meta.Encodings, size = append(meta.Encodings, format.Plain), 2*len(v.Indexes)
		// Where values repeat only a few times each, their packed indexes are as good as random.
		if distinct := v.Dictionary.Len(); e.Codec == format.Gzip && distinct > 256 && len(v.Indexes) < 16*distinct {
			compress = storedGzip.Encode
		}
	}
	pages := size/e.PageSize + 1
	for rows := (v.Rows() + pages - 1) / pages; v.Entries > 0; {
		page := v.Cut(rows)
		header, body, err := e.pager.Data(leaf, &page, encoding, e.PagesV2, compress)
		if err != nil {
			return Chunk{}, err
		}
		e.add(meta, header, body)
	}
	meta.CompressedSize = int64(len(e.output))
	return Chunk{meta, bytes.Clone(e.output)}, nil
}

// add appends a page. Its checksum shows a worn card's bit flips.
func (e *encoder) add(meta *wire.ColumnMetaData, header *wire.PageHeader, body []byte) {
	header.CRC = new(int32(crc32.ChecksumIEEE(body)))
	encoded := wire.Encode(header)
	meta.UncompressedSize += int64(len(encoded)) + int64(header.UncompressedSize)
	e.output = append(append(e.output, encoded...), body...)
}
