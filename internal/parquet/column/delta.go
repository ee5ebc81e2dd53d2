package column

import (
	"encoding/binary"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/format"
)

func decodeDeltas(v *Values, encoding format.Encoding, data []byte, n int) (err error) {
	rest, ok := skipDeltas(data, n)
	if ok && encoding == format.DeltaByteArray {
		_, ok = skipDeltas(rest, n)
	}
	switch {
	case !ok:
		return errShort
	case encoding == format.DeltaLengthByteArray:
		v.Data, v.Offsets, err = new(delta.LengthByteArrayEncoding).DecodeByteArray(nil, data, nil)
	case encoding == format.DeltaByteArray:
		v.Data, v.Offsets, err = new(delta.ByteArrayEncoding).DecodeByteArray(nil, data, nil)
		if v.Width > 0 {
			v.Offsets = nil
		}
	case v.Width == 4:
		var values []int32
		values, err = new(delta.BinaryPackedEncoding).DecodeInt32(nil, data)
		v.Data = unsafecast.Slice[byte](values)
	default:
		var values []int64
		values, err = new(delta.BinaryPackedEncoding).DecodeInt64(nil, data)
		v.Data = unsafecast.Slice[byte](values)
	}
	return err
}

// skipDeltas checks that data starts with exactly n delta-packed integers, and returns what follows them.
// parquet-go allocates for the count in the header before it has seen the blocks.
func skipDeltas(data []byte, n int) (rest []byte, ok bool) {
	ok = true
	varint := func() uint64 {
		value, size := binary.Uvarint(data)
		ok = ok && size > 0
		data = data[max(size, 0):]
		return value
	}
	blockSize, miniblocks, count := varint(), varint(), varint()
	varint() // the first value
	if !ok || count != uint64(n) || miniblocks == 0 || blockSize < miniblocks || blockSize > 1<<20 {
		return nil, false
	}
	each := int(blockSize / miniblocks)
	for left := n - 1; left > 0; {
		if varint(); !ok || int(miniblocks) > len(data) {
			return nil, false
		}
		widths := data[:miniblocks]
		data = data[miniblocks:]
		for ; len(widths) > 0 && left > 0; widths, left = widths[1:], left-each {
			if widths[0] > 64 {
				return nil, false
			}
			data = data[min(each*int(widths[0])/8, len(data)):]
		}
	}
	return data, true
}
