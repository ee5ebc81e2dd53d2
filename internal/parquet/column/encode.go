package column

import (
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

// Suits reports whether the format lets an encoding store values of a type.
func Suits(encoding format.Encoding, physical format.Type) bool {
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

// AppendLevels appends n levels as runs. With no levels given, all are the highest.
// prefixed puts their length first, as version 1 pages do.
func AppendLevels(dst, levels []byte, highest byte, n int, prefixed bool) ([]byte, error) {
	if highest == 0 {
		return dst, nil
	}
	runs := append(binary.AppendUvarint(nil, uint64(n)<<1), highest)
	if len(levels) > 0 {
		var err error
		if runs, err = (&rle.Encoding{BitWidth: bits.Len8(highest)}).EncodeLevels(nil, levels); err != nil {
			return nil, err
		}
	}
	if prefixed {
		dst = binary.LittleEndian.AppendUint32(dst, uint32(len(runs)))
	}
	return append(dst, runs...), nil
}

// encodeIndexes takes the bit width from the dictionary's size, which spares a pass over the indexes.
func encodeIndexes(dst []byte, v *Vector) ([]byte, error) {
	if v.Dictionary == nil {
		return new(rle.DictionaryEncoding).EncodeInt32(dst, v.Indexes)
	}
	width := bits.Len(uint(max(v.Dictionary.Len(), 1) - 1))
	runs, err := (&rle.Encoding{BitWidth: width}).EncodeInt32(dst, v.Indexes)
	return slices.Insert(runs, 0, byte(width)), err
}

// Encode returns the values of a vector that was built by appending, in an encoding that suits their type.
// It uses dst's memory.
func (v *Vector) Encode(dst []byte, physical format.Type, encoding format.Encoding) ([]byte, error) {
	dst = dst[:0]
	data, offsets, width := v.Values.Data, v.Values.Offsets, v.Values.Width
	if width == 0 && len(offsets) == 0 {
		offsets = []uint32{0}
	}
	switch {
	case IsDictionary(encoding):
		return encodeIndexes(dst, v)
	case encoding == format.RLE:
		return AppendLevels(dst, data, 1, len(data), true)
	case physical == format.Boolean:
		dst = append(dst, make([]byte, (len(data)+7)/8)...)
		for i, value := range data {
			dst[i/8] |= value << (i % 8)
		}
		return dst, nil
	case encoding == format.DeltaBinaryPacked && width == 4:
		return new(delta.BinaryPackedEncoding).EncodeInt32(dst, unsafecast.Slice[int32](data))
	case encoding == format.DeltaBinaryPacked:
		return new(delta.BinaryPackedEncoding).EncodeInt64(dst, unsafecast.Slice[int64](data))
	case encoding == format.DeltaLengthByteArray:
		return new(delta.LengthByteArrayEncoding).EncodeByteArray(dst, data, offsets)
	case encoding == format.DeltaByteArray && width == 0:
		return new(delta.ByteArrayEncoding).EncodeByteArray(dst, data, offsets)
	case encoding == format.DeltaByteArray:
		return new(delta.ByteArrayEncoding).EncodeFixedLenByteArray(dst, data, width)
	case encoding == format.ByteStreamSplit && width == 8:
		return new(bytestreamsplit.Encoding).EncodeInt64(dst, unsafecast.Slice[int64](data))
	case encoding == format.ByteStreamSplit:
		return new(bytestreamsplit.Encoding).EncodeFixedLenByteArray(dst, data, width)
	case width == 0:
		return new(plain.Encoding).EncodeByteArray(dst, data, offsets)
	}
	return append(dst, data...), nil
}
