package wire

import "github.com/parquet-go/parquet-go/format"

// PageHeader precedes each page.
type PageHeader struct {
	Type             format.PageType   `thrift:"1,required"`
	UncompressedSize int32             `thrift:"2,required"`
	CompressedSize   int32             `thrift:"3,required"`
	CRC              *int32            `thrift:"4"`
	V1               *DataPageV1       `thrift:"5"`
	Dictionary       *DictionaryHeader `thrift:"7"`
	V2               *DataPageV2       `thrift:"8"`
}

// Data returns the number of entries, nulls included, and the encoding of a data page.
// ok is false for any other page.
func (h *PageHeader) Data() (entries int, encoding format.Encoding, ok bool) {
	switch {
	case h.Type == format.DataPage && h.V1 != nil:
		return int(h.V1.NumValues), h.V1.Encoding, true
	case h.Type == format.DataPageV2 && h.V2 != nil:
		return int(h.V2.NumValues), h.V2.Encoding, true
	}
	return 0, 0, false
}

// DataPageV1 describes a page whose levels are compressed with its values.
type DataPageV1 struct {
	NumValues          int32           `thrift:"1,required"`
	Encoding           format.Encoding `thrift:"2,required"`
	DefinitionEncoding format.Encoding `thrift:"3,required"`
	RepetitionEncoding format.Encoding `thrift:"4,required"`
	Statistics         *Statistics     `thrift:"5"`
}

// DataPageV2 describes a page whose levels come first and are not compressed.
type DataPageV2 struct {
	NumValues       int32           `thrift:"1,required"`
	NumNulls        int32           `thrift:"2,required"`
	NumRows         int32           `thrift:"3,required"`
	Encoding        format.Encoding `thrift:"4,required"`
	DefinitionBytes int32           `thrift:"5,required"`
	RepetitionBytes int32           `thrift:"6,required"`
	IsCompressed    *bool           `thrift:"7"`
	Statistics      *Statistics     `thrift:"8"`
}

// DictionaryHeader describes a dictionary page.
type DictionaryHeader struct {
	NumValues int32           `thrift:"1,required"`
	Encoding  format.Encoding `thrift:"2,required"`
	IsSorted  *bool           `thrift:"3"`
}

// OffsetIndex says where each data page of a chunk starts.
type OffsetIndex struct {
	Pages          []format.PageLocation `thrift:"1,required"`
	UnencodedBytes []int64               `thrift:"2"`
}

// ColumnIndex holds the bounds of each data page of a chunk.
type ColumnIndex struct {
	NullPages            []bool               `thrift:"1,required"`
	Mins                 [][]byte             `thrift:"2,required"`
	Maxes                [][]byte             `thrift:"3,required"`
	Order                format.BoundaryOrder `thrift:"4,required"`
	NullCounts           []int64              `thrift:"5"`
	RepetitionHistograms []int64              `thrift:"6"`
	DefinitionHistograms []int64              `thrift:"7"`
}
