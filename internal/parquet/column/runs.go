package column

import (
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/parqflow/parqflow/internal/arena"
)

// run is a stretch of the RLE encoding: count copies of a value, or count packed values.
type run struct {
	count  int
	value  uint32
	packed []byte
}

// cutRun reads the next run, and takes at most limit values from it.
// parquet-go's decoder takes all that a run claims, which in a damaged page is gigabytes.
func cutRun(data []byte, width, limit int) (r run, rest []byte, err error) {
	header, n := binary.Uvarint(data)
	if n <= 0 || header > 1<<33 {
		return r, nil, errShort
	}
	data = data[n:]
	if header&1 == 1 {
		r.count = int(min(header>>1*8, uint64(limit)))
		size := int((int64(r.count)*int64(width) + 7) / 8)
		if size > len(data) {
			return r, nil, errShort
		}
		r.packed = data
		return r, data[size:], nil
	}
	size := (width + 7) / 8
	if size > len(data) {
		return r, nil, errShort
	}
	r.count = int(min(header>>1, uint64(limit)))
	for i, b := range data[:size] {
		r.value |= uint32(b) << (8 * i)
	}
	return r, data[size:], nil
}

// unpack fills dst from a run of at least that many values.
func (r *run) unpack(dst []int32, width int) {
	if r.packed == nil || width == 0 {
		repeat(dst, int32(r.value))
		return
	}
	// Unpack reads past its values, so those at the end of the page are unpacked from a padded copy.
	direct := min(len(dst), max(len(r.packed)-bitpack.PaddingInt32, 0)/width*8)
	if direct > 0 {
		bitpack.Unpack(dst[:direct], r.packed, uint(width))
	}
	if rest := dst[direct:]; len(rest) > 0 {
		padded := make([]byte, bitpack.ByteCount(uint(len(rest)))*width+bitpack.PaddingInt32)
		copy(padded, r.packed[direct/8*width:])
		bitpack.Unpack(rest, padded, uint(width))
	}
}

func repeat[T any](dst []T, value T) {
	if len(dst) > 0 {
		dst[0] = value
		for done := 1; done < len(dst); done *= 2 {
			copy(dst[done:], dst[:done])
		}
	}
}

var errLevel = errors.New("it holds a level that its column cannot have")

// allHighest reports whether n levels are one run of the highest, as in a page without nulls.
func allHighest(data []byte, highest byte, n int) bool {
	r, _, err := cutRun(data, bits.Len8(highest), n)
	return highest > 0 && err == nil && r.packed == nil && r.count == n && r.value == uint32(highest)
}

func decodeLevels(data []byte, highest byte, n int) ([]byte, error) {
	if highest == 0 {
		return nil, nil
	}
	width, levels := bits.Len8(highest), make([]byte, n)
	for left := levels; len(left) > 0; {
		r, rest, err := cutRun(data, width, len(left))
		if err != nil {
			return nil, err
		}
		top := byte(r.value)
		if r.packed == nil {
			repeat(left[:r.count], top)
		} else {
			top = unpackLevels(left[:r.count], r.packed, width)
		}
		if top > highest {
			return nil, errLevel
		}
		left, data = left[r.count:], rest
	}
	return levels, nil
}

// unpackLevels returns the highest level that it wrote.
func unpackLevels(dst, packed []byte, width int) (top byte) {
	var held uint
	have, mask := 0, uint(1)<<width-1
	for i := range dst {
		if have < width {
			held, have, packed = held|uint(packed[0])<<have, have+8, packed[1:]
		}
		dst[i] = byte(held & mask)
		top = max(top, dst[i])
		held, have = held>>width, have-width
	}
	return top
}

func decodeIndexes(data []byte, dictionary *Values, n int, memory *arena.Arena) ([]int32, error) {
	if dictionary == nil || len(data) == 0 || data[0] > 32 {
		return nil, errors.New("its dictionary is missing")
	}
	width, indexes := int(data[0]), arena.Numbers[int32](memory, n)
	data = data[1:]
	for left := indexes; len(left) > 0; {
		r, rest, err := cutRun(data, width, len(left))
		if err != nil {
			return nil, err
		}
		r.unpack(left[:r.count], width)
		// Packed indexes are below 1<<width, and a repeated one need be checked only once.
		doubtful := left[:min(r.count, 1)]
		if r.packed != nil && int64(dictionary.Len()) < 1<<width {
			doubtful = left[:r.count]
		}
		if !allBelow(doubtful, int32(dictionary.Len())) {
			return nil, errors.New("it points outside its dictionary")
		}
		left, data = left[r.count:], rest
	}
	return indexes, nil
}

// allBelow reports whether every index is from 0 up to size, without a branch for each.
// Adding 1<<31 - size sets the sign of an index that is too large, and two such sums fit a word.
func allBelow(indexes []int32, size int32) bool {
	var signs uint64
	lift := (1<<31 - uint64(size)) * (1<<32 + 1)
	data := unsafecast.Slice[byte](indexes)
	for ; len(data) >= 32; data = data[32:] {
		a, b := binary.NativeEndian.Uint64(data), binary.NativeEndian.Uint64(data[8:])
		c, d := binary.NativeEndian.Uint64(data[16:]), binary.NativeEndian.Uint64(data[24:])
		signs |= a | b | c | d | (a + lift) | (b + lift) | (c + lift) | (d + lift)
	}
	for _, index := range indexes[len(indexes)-len(data)/4:] {
		signs |= uint64(uint32(index | (size - 1 - index)))
	}
	return signs&(1<<63|1<<31) == 0
}
