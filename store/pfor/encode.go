package pfor

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/parquet-go/bitpack"
)

// Append appends values to dst as one page. Like any Parquet page, it must stay under 2 GiB.
func Append[T Int](dst []byte, values []T) []byte {
	dst = append(dst, version, logVectorSize, byte(valueBytes[T]()))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(values)))
	offsets := len(dst)
	vectors := (len(values) + VectorSize - 1) / VectorSize
	dst = append(dst, make([]byte, vectors*offsetBytes)...)
	distances := make([]T, min(len(values), VectorSize))
	for i := range vectors {
		binary.LittleEndian.PutUint32(dst[offsets+i*offsetBytes:], uint32(len(dst)-offsets))
		vector := values[i*VectorSize : min((i+1)*VectorSize, len(values))]
		dst = appendVector(dst, vector, distances[:len(vector)])
	}
	return dst
}

func appendVector[T Int](dst []byte, values, distances []T) []byte {
	frame := slices.Min(values)
	var needing [65]int // how many distances need each number of bits
	for i, value := range values {
		distances[i] = value - frame // may wrap; it is right when read as unsigned
		needing[bitsOf(distances[i])]++
	}
	width, exceptions := cheapestWidth(needing[:8*valueBytes[T]()+1], len(values), valueBytes[T]())

	positions := make([]uint16, 0, exceptions)
	for i := 0; len(positions) < exceptions; i++ {
		if bitsOf(distances[i]) > width {
			positions, distances[i] = append(positions, uint16(i)), 0
		}
	}
	dst = append(appendValue(dst, frame), byte(width))
	dst = binary.LittleEndian.AppendUint16(dst, uint16(exceptions))
	if width > 0 {
		start, size := len(dst), packedBytes(len(values), width)
		dst = append(dst, make([]byte, size+bitpack.PaddingInt64)...)
		bitpack.Pack(dst[start:], distances, uint(width))
		dst = dst[:start+size]
	}
	for _, position := range positions {
		dst = binary.LittleEndian.AppendUint16(dst, position)
	}
	for _, position := range positions {
		dst = appendValue(dst, values[position])
	}
	return dst
}

func bitsOf[T Int](distance T) int {
	if valueBytes[T]() == 4 {
		return bits.Len32(uint32(distance))
	}
	return bits.Len64(uint64(distance))
}

// cheapestWidth is the cost model: it picks the width at which the packed values and the exceptions take
// the fewest bytes. A tie goes to the wider one, which has fewer exceptions to patch.
func cheapestWidth(needing []int, count, valueBytes int) (width, exceptions int) {
	width = len(needing) - 1
	best, wider := packedBytes(count, width), 0
	for candidate := width - 1; candidate >= 0; candidate-- {
		wider += needing[candidate+1]
		if cost := packedBytes(count, candidate) + wider*(positionBytes+valueBytes); cost < best {
			best, width, exceptions = cost, candidate, wider
		}
	}
	return width, exceptions
}
