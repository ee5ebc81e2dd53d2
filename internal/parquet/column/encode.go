package column

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/plain"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"
)

// IsDictionary reports whether an encoding stores indexes into a dictionary.
func IsDictionary(encoding format.Encoding) bool {
	return encoding == format.RLEDictionary || encoding == format.PlainDictionary
}

// Supports reports whether the format lets an encoding store values of a type.
func Supports(encoding format.Encoding, physical format.Type) bool {
	switch encoding {
	case format.Plain, format.RLEDictionary, format.PlainDictionary:
		return true
	case format.RLE:
		return physical == format.Boolean
	case format.DeltaBinaryPacked:
		return physical == format.Int32 || physical == format.Int64
	case format.DeltaLengthByteArray:
		return physical == format.ByteArray
	case format.DeltaByteArray:
		return physical == format.ByteArray || physical == format.FixedLenByteArray
	case format.ByteStreamSplit:
		return physical != format.Boolean && physical != format.Int96 && physical != format.ByteArray
	default:
		return false
	}
}

// appendLevels appends n levels as runs. With no levels given, all are the highest.
// prefixed puts their length first, as version 1 pages do.
func appendLevels(dst, levels []byte, highest byte, n int, prefixed bool) ([]byte, error) {
	if highest == 0 {
		return dst, nil
	}
	start := len(dst)
	if prefixed {
		dst = append(dst, 0, 0, 0, 0)
	}
	if len(levels) == 0 {
		dst = append(binary.AppendUvarint(dst, uint64(n)<<1), highest)
	}
	for _, part := range padLevels(levels) {
		runs, err := (&rle.Encoding{BitWidth: bits.Len8(highest)}).EncodeLevels(nil, part)
		if err != nil {
			return nil, err
		}
		dst = append(dst, runs...)
	}
	if prefixed {
		binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	}
	return dst, nil
}

// padLevels fills a mixed last group of levels up to eight, so that it is packed and not written as short runs.
// In a version 2 page, fastparquet stops reading levels once they have taken a byte for each entry.
func padLevels(levels []byte) [2][]byte {
	head, tail := levels[:len(levels)&^7], levels[len(levels)&^7:]
	if len(tail) > 0 && bytes.Count(tail, tail[:1]) < len(tail) {
		tail = append(slices.Clip(tail), make([]byte, 8-len(tail))...)
	}
	return [2][]byte{head, tail}
}

// appendValues appends a vector's values, in an encoding that suits their type.
func (v *Vector) appendValues(dst []byte, physical format.Type, encoding format.Encoding) (_ []byte, err error) {
	data, offsets, width := v.Values.Data, v.Values.Offsets, v.Values.Width
	if width == 0 && len(offsets) == 0 {
		offsets = []uint32{0}
	}
	if IsDictionary(encoding) {
		dst = append(dst, byte(indexWidth(v.Dictionary)))
	}
	// parquet-go's encoders overwrite the slice that they are given, so they get the room past the end.
	encoded := dst[len(dst):]
	switch {
	case IsDictionary(encoding):
		encoded, err = (&rle.Encoding{BitWidth: indexWidth(v.Dictionary)}).EncodeInt32(encoded, v.Indexes)
	case encoding == format.RLE:
		return appendLevels(dst, data, 1, len(data), true)
	case physical == format.Boolean:
		return appendBooleans(dst, data), nil
	case encoding == format.DeltaBinaryPacked && width == 4:
		return appendDeltas(dst, unsafecast.Slice[int32](data)), nil
	case encoding == format.DeltaBinaryPacked:
		return appendDeltas(dst, unsafecast.Slice[int64](data)), nil
	case encoding == format.DeltaLengthByteArray:
		encoded, err = new(delta.LengthByteArrayEncoding).EncodeByteArray(encoded, data, offsets)
	case encoding == format.DeltaByteArray && width == 0:
		encoded, err = new(delta.ByteArrayEncoding).EncodeByteArray(encoded, data, offsets)
	case encoding == format.DeltaByteArray:
		encoded, err = new(delta.ByteArrayEncoding).EncodeFixedLenByteArray(encoded, data, width)
	case encoding == format.ByteStreamSplit && width == 8:
		encoded, err = new(bytestreamsplit.Encoding).EncodeInt64(encoded, unsafecast.Slice[int64](data))
	case encoding == format.ByteStreamSplit:
		encoded, err = new(bytestreamsplit.Encoding).EncodeFixedLenByteArray(encoded, data, width)
	case width == 0:
		dst = slices.Grow(dst, v.Values.Size())
		encoded, err = new(plain.Encoding).EncodeByteArray(dst[len(dst):], data, offsets)
	default:
		encoded = data
	}
	return append(dst, encoded...), err
}

// indexWidth is the number of bits in an index into a dictionary, which may be nil.
func indexWidth(dictionary *Values) int {
	if dictionary == nil {
		return 0
	}
	return bits.Len(uint(max(dictionary.Len(), 1) - 1))
}

func appendBooleans(dst, values []byte) []byte {
	start := len(dst)
	dst = append(dst, make([]byte, (len(values)+7)/8)...)
	for i, value := range values {
		dst[start+i/8] |= value << (i % 8)
	}
	return dst
}
