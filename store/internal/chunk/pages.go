package chunk

import (
	"bytes"
	"hash/crc32"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/internal/parquet/codec"
	"github.com/parqflow/parqflow/internal/parquet/column"
	"github.com/parqflow/parqflow/internal/parquet/tree"
	"github.com/parqflow/parqflow/internal/parquet/wire"
)

// levels are low: on dictionary indexes and deltas, higher ones cost several times as much and save about 1%.
var levels = codec.Levels{format.Gzip: 1, format.Zstd: 1, format.Brotli: 2}

var compressors sync.Map

func compressor(c format.CompressionCodec) (codec.Compressor, error) {
	if known, ok := compressors.Load(c); ok {
		return known.(codec.Compressor), nil
	}
	compress, err := levels.Compressor(c)
	if err == nil {
		compressors.Store(c, compress)
	}
	return compress, err
}

// chunk writes a vector as pages.
func (e *encoder) chunk(leaf *tree.Node, v column.Vector, encoding format.Encoding) (Chunk, error) {
	meta := &wire.ColumnMetaData{
		Type: *leaf.Type, Path: leaf.Path, Codec: e.Codec, NumValues: int64(v.Entries),
		Encodings: []format.Encoding{format.RLE, encoding},
	}
	e.output = e.output[:0]
	size := v.Values.Size()
	if v.Dictionary != nil {
		if err := e.dictionaryPage(meta, v.Dictionary); err != nil {
			return Chunk{}, err
		}
		size = 2 * len(v.Indexes)
	}
	pages := size/e.PageSize + 1
	for rows := (v.Rows() + pages - 1) / pages; v.Entries > 0; {
		page := v.Cut(rows)
		if err := e.dataPage(meta, leaf, &page, encoding); err != nil {
			return Chunk{}, err
		}
	}
	meta.CompressedSize = int64(len(e.output))
	return Chunk{meta, bytes.Clone(e.output)}, nil
}

func (e *encoder) dictionaryPage(meta *wire.ColumnMetaData, values *column.Values) (err error) {
	if e.body, err = (&column.Vector{Values: *values}).Encode(e.body, meta.Type, format.Plain); err != nil {
		return err
	}
	header := wire.PageHeader{Type: format.DictionaryPage, Dictionary: &wire.DictionaryHeader{NumValues: int32(values.Len())}}
	err = e.page(meta, &header, nil, e.body)
	meta.DictionaryPageOffset, meta.DataPageOffset = new(int64), int64(len(e.output))
	meta.Encodings = append(meta.Encodings, format.Plain)
	return err
}

func (e *encoder) dataPage(meta *wire.ColumnMetaData, leaf *tree.Node, v *column.Vector, encoding format.Encoding) error {
	levels, err := column.AppendLevels(nil, v.Rep, leaf.Rep, v.Entries, !e.PagesV2)
	if err != nil {
		return err
	}
	repetitionBytes := len(levels)
	if levels, err = column.AppendLevels(levels, v.Def, leaf.Def, v.Entries, !e.PagesV2); err != nil {
		return err
	}
	if e.body, err = v.Encode(e.body, meta.Type, encoding); err != nil {
		return err
	}
	if e.PagesV2 {
		return e.page(meta, &wire.PageHeader{Type: format.DataPageV2, V2: &wire.DataPageV2{
			NumValues: int32(v.Entries), NumNulls: int32(v.Entries - v.Count()), NumRows: int32(v.Rows()), Encoding: encoding,
			DefinitionBytes: int32(len(levels) - repetitionBytes), RepetitionBytes: int32(repetitionBytes),
		}}, levels, e.body)
	}
	e.body = slices.Insert(e.body, 0, levels...)
	return e.page(meta, &wire.PageHeader{Type: format.DataPage, V1: &wire.DataPageV1{
		NumValues: int32(v.Entries), Encoding: encoding, DefinitionEncoding: format.RLE, RepetitionEncoding: format.RLE,
	}}, nil, e.body)
}

// page appends a header, then raw as it is, then body compressed. The checksum shows a worn card's bit flips.
func (e *encoder) page(meta *wire.ColumnMetaData, header *wire.PageHeader, raw, body []byte) error {
	compress, err := compressor(e.Codec)
	if err != nil {
		return err
	}
	if e.packed, err = compress(e.packed, body); err != nil {
		return err
	}
	header.UncompressedSize, header.CompressedSize = int32(len(raw)+len(body)), int32(len(raw)+len(e.packed))
	header.CRC = new(int32(crc32.Update(crc32.ChecksumIEEE(raw), crc32.IEEETable, e.packed)))
	encoded := wire.Encode(header)
	meta.UncompressedSize += int64(len(encoded)) + int64(header.UncompressedSize)
	e.output = append(append(append(e.output, encoded...), raw...), e.packed...)
	return nil
}
