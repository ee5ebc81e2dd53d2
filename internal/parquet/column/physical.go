package column

import (
	"encoding/binary"
	"math"
	"math/big"

	"github.com/x448/float16"
)

// Int reads an INT32 or an INT64.
func Int(value []byte) int64 {
	if len(value) == 4 {
		return int64(int32(binary.LittleEndian.Uint32(value)))
	}
	return int64(binary.LittleEndian.Uint64(value))
}

// Uint reads an INT32 or an INT64 without a sign.
func Uint(value []byte) uint64 {
	if len(value) == 4 {
		return uint64(binary.LittleEndian.Uint32(value))
	}
	return binary.LittleEndian.Uint64(value)
}

// AppendInt appends an integer of 4 or 8 bytes.
func AppendInt(dst []byte, n int64, width int) []byte {
	if width == 4 {
		return binary.LittleEndian.AppendUint32(dst, uint32(n))
	}
	return binary.LittleEndian.AppendUint64(dst, uint64(n))
}

// Float reads a FLOAT16, a FLOAT or a DOUBLE.
func Float(value []byte) float64 {
	switch len(value) {
	case 8:
		return math.Float64frombits(binary.LittleEndian.Uint64(value))
	case 4:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(value)))
	}
	return float64(float16.Frombits(binary.LittleEndian.Uint16(value)).Float32())
}

// AppendFloat appends a float of 2, 4 or 8 bytes.
func AppendFloat(dst []byte, f float64, width int) []byte {
	switch width {
	case 8:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f))
	case 4:
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(f)))
	}
	return binary.LittleEndian.AppendUint16(dst, float16.Fromfloat32(float32(f)).Bits())
}

// CoverZeros changes the least and the greatest of some floats so that a zero stands for both zeros, as the format asks.
func CoverZeros(least, greatest []byte) {
	if Float(least) == 0 {
		least[len(least)-1] = 0x80
	}
	if Float(greatest) == 0 {
		clear(greatest)
	}
}

// BigInt reads the big-endian two's complement in which a decimal's digits are stored as bytes.
func BigInt(value []byte) *big.Int {
	n := new(big.Int).SetBytes(value)
	if len(value) > 0 && value[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), 8*uint(len(value))))
	}
	return n
}

const (
	julianEpoch  = 2440588
	microsPerDay = 86400_000_000
)

// Int96 reads an INT96 as microseconds since 1970 and the nanoseconds left over.
// Spark lets its arithmetic overflow for far dates, and overflowing in the same way undoes that.
func Int96(value []byte) (micros, nanos int64) {
	clock, day := Int(value[:8]), Int(value[8:])
	micros, nanos = (day-julianEpoch)*microsPerDay+clock/1000, clock%1000
	if nanos < 0 {
		return micros - 1, nanos + 1000
	}
	return micros, nanos
}

// AppendInt96 is the reverse of Int96.
func AppendInt96(dst []byte, micros, nanos int64) []byte {
	day, clock := micros/microsPerDay, micros%microsPerDay
	if clock < 0 {
		day, clock = day-1, clock+microsPerDay
	}
	return AppendInt(AppendInt(dst, clock*1000+nanos, 8), day+julianEpoch, 4)
}
