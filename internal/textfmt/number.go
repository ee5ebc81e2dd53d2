// Package textfmt appends numbers, times and strings to JSON and CSV output, without allocating.
package textfmt

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
)

// AppendFloat appends the shortest number that reads back as f, which has 32 or 64 bits, spelt as JavaScript
// would. That includes NaN and Infinity, which are not JSON.
func AppendFloat(dst []byte, f float64, width int) []byte {
	size := math.Abs(f)
	// A sensor's reading has few decimals. Up to 15 digits, a decimal that reads back as f is also the shortest.
	if size < 1e8 && size != 0 && width == 64 {
		if millionths := int64(size*1e6 + 0.5); float64(millionths)/1e6 == size {
			return appendMillionths(dst, f < 0, uint64(millionths))
		}
	}
	switch {
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size == 0 || size >= 1e-6 && size < 1e21:
		return strconv.AppendFloat(dst, f, 'f', -1, width)
	}
	dst = strconv.AppendFloat(dst, f, 'e', -1, width)
	if n := len(dst); dst[n-2] == '0' && dst[n-3] == '-' {
		dst = append(dst[:n-2], dst[n-1]) // 1e-07 is 1e-7
	}
	return dst
}

func appendMillionths(dst []byte, negative bool, millionths uint64) []byte {
	if negative {
		dst = append(dst, '-')
	}
	const zeros = 0x3030303030303030
	whole, fraction := eightDigits(uint32(millionths/1e6)), eightDigits(uint32(millionths%1e6*100))
	leading := min(bits.TrailingZeros64(whole)/8, 7)
	dst = binary.LittleEndian.AppendUint64(dst, (whole|zeros)>>(8*leading))[:len(dst)+8-leading]
	if fraction == 0 {
		return dst
	}
	return binary.LittleEndian.AppendUint64(dst, (fraction|zeros)<<8|'.')[:len(dst)+9-bits.LeadingZeros64(fraction)/8]
}

// eightDigits gives each decimal digit of n a byte, the first digit lowest, by dividing all lanes of one word at once.
func eightDigits(n uint32) uint64 {
	fours := uint64(n/1e4) | uint64(n%1e4)<<32
	hundreds := fours * 10486 >> 20 & 0x0000007f0000007f
	pairs := hundreds | (fours-100*hundreds)<<16
	tens := pairs * 103 >> 10 & 0x000f000f000f000f
	return tens | (pairs-10*tens)<<8
}

func appendPair(dst []byte, n uint32) []byte { return append(dst, '0'+byte(n/10), '0'+byte(n%10)) }
