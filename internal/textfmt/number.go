// Package textfmt appends numbers, times and strings to JSON and CSV output, without allocating.
package textfmt

import (
	"math"
	"strconv"
)

// AppendFloat appends the shortest number that reads back as f, which has 32 or 64 bits, spelt as JavaScript
// would. That includes NaN and Infinity, which are not JSON.
func AppendFloat(dst []byte, f float64, bits int) []byte {
	size := math.Abs(f)
	// A sensor's reading has few decimals. Up to 15 digits, a decimal that reads back as f is also the shortest.
	if size < 1e9 && size != 0 && bits == 64 {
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
		return strconv.AppendFloat(dst, f, 'f', -1, bits)
	}
	dst = strconv.AppendFloat(dst, f, 'e', -1, bits)
	if n := len(dst); dst[n-2] == '0' && dst[n-3] == '-' {
		dst = append(dst[:n-2], dst[n-1]) // 1e-07 is 1e-7
	}
	return dst
}

func appendMillionths(dst []byte, negative bool, millionths uint64) []byte {
	if negative {
		dst = append(dst, '-')
	}
	dst = strconv.AppendUint(dst, millionths/1e6, 10)
	fraction := uint32(millionths % 1e6)
	if fraction == 0 {
		return dst
	}
	dst = appendPair(appendPair(appendPair(append(dst, '.'), fraction/1e4), fraction/100%100), fraction%100)
	for dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	return dst
}

func appendPair(dst []byte, n uint32) []byte { return append(dst, '0'+byte(n/10), '0'+byte(n%10)) }
