package column

import (
	"fmt"
	"math"

	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/internal/parquet/codec"
	"github.com/parqflow/parqflow/internal/parquet/tree"
	"github.com/parqflow/parqflow/internal/parquet/wire"
)

// Pager turns vectors into pages. Its zero value is ready. Each body that it returns lasts until its next call.
type Pager struct{ levels, values, packed []byte }

// Data returns a data page of version 1, or with v2 of version 2. Its header has neither statistics nor a checksum.
func (p *Pager) Data(leaf *tree.Node, v *Vector, encoding format.Encoding, v2 bool, compress codec.Compressor) (_ *wire.PageHeader, body []byte, err error) {
	if p.levels, err = AppendLevels(p.levels[:0], v.Rep, leaf.Rep, v.Entries, !v2); err != nil {
		return nil, nil, err
	}
	reps := len(p.levels)
	if p.levels, err = AppendLevels(p.levels, v.Def, leaf.Def, v.Entries, !v2); err != nil {
		return nil, nil, err
	}
	if p.values, err = v.Encode(p.values, *leaf.Type, encoding); err != nil {
		return nil, nil, err
	}
	if !v2 {
		header := &wire.DataPageV1{NumValues: int32(v.Entries), Encoding: encoding, DefinitionEncoding: format.RLE, RepetitionEncoding: format.RLE}
		p.levels = append(p.levels, p.values...)
		return p.pack(&wire.PageHeader{Type: format.DataPage, V1: header}, nil, p.levels, compress)
	}
	header := &wire.DataPageV2{
		NumValues: int32(v.Entries), NumNulls: int32(v.Entries - v.Count()), NumRows: int32(v.Rows()), Encoding: encoding,
		RepetitionBytes: int32(reps), DefinitionBytes: int32(len(p.levels) - reps), IsCompressed: new(len(p.values) > 0),
	}
	if len(p.values) == 0 {
		compress = func(dst, _ []byte) ([]byte, error) { return dst[:0], nil } // some readers fail on compressed emptiness
	}
	return p.pack(&wire.PageHeader{Type: format.DataPageV2, V2: header}, p.levels, p.values, compress)
}

// Dictionary returns a dictionary page.
func (p *Pager) Dictionary(physical format.Type, values *Values, compress codec.Compressor) (_ *wire.PageHeader, body []byte, err error) {
	if p.values, err = (&Vector{Values: *values}).Encode(p.values, physical, format.Plain); err != nil {
		return nil, nil, err
	}
	header := &wire.DictionaryHeader{NumValues: int32(values.Len()), Encoding: format.Plain}
	return p.pack(&wire.PageHeader{Type: format.DictionaryPage, Dictionary: header}, nil, p.values, compress)
}

// pack returns raw as it is, followed by plain compressed.
func (p *Pager) pack(header *wire.PageHeader, raw, plain []byte, compress codec.Compressor) (_ *wire.PageHeader, body []byte, err error) {
	if size := len(raw) + len(plain); size > math.MaxInt32/2 {
		return nil, nil, fmt.Errorf("%d bytes are too many for one page", size)
	}
	if p.packed, err = compress(p.packed[:cap(p.packed)], plain); err != nil {
		return nil, nil, err
	}
	if body = p.packed; len(raw) > 0 {
		p.levels = append(raw, p.packed...)
		body = p.levels
	}
	header.UncompressedSize, header.CompressedSize = int32(len(raw)+len(plain)), int32(len(body))
	return header, body, nil
}
