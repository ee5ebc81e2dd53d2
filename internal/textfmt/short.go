package textfmt

import (
	"encoding/binary"
	"math"
	"sync"
)

// Short is a text of up to seven bytes. They are the low bytes of the word, and its highest is their number.
type Short uint64

// ShortOf returns a text of up to seven bytes.
func ShortOf(text []byte) Short {
	word := [8]byte{7: byte(len(text))}
	copy(word[:7], text)
	return Short(binary.LittleEndian.Uint64(word[:]))
}

// Len is the number of bytes.
func (s Short) Len() int { return int(s >> 56) }

// Append appends the text.
func (s Short) Append(dst []byte) []byte {
	return binary.LittleEndian.AppendUint64(dst, uint64(s))[:len(dst)+s.Len()]
}

// numberParts has the spellings on either side of the point, for the numbers that most readings are.
type numberParts struct {
	wholes      [10_000]Short
	thousandths [1000]Short
}

var parts = sync.OnceValue(func() *numberParts {
	p, text := new(numberParts), make([]byte, 0, 32)
	for n := range p.wholes {
		p.wholes[n] = ShortOf(AppendFloat(text, float64(n), 64))
	}
	for n := range p.thousandths {
		p.thousandths[n] = ShortOf(AppendFloat(text, float64(n)/1000, 64)[len("0"):])
	}
	return p
})

// ShortFloats sets each of out to what [AppendFloat] gives for the next little-endian double of data, several times as fast.
// It leaves 0 for a number that is over 9,999, has over three decimals or takes over seven bytes.
func ShortFloats[S ~uint64](out []S, data []byte) {
	p := parts()
	for i := range out {
		bits := binary.LittleEndian.Uint64(data[8*i : 8*i+8 : 8*i+8])
		size, sign := math.Float64frombits(bits&math.MaxInt64), Short(bits>>63)
		scaled := uint64(int64(size*1000 + 0.5))
		if scaled >= uint64(1000*len(p.wholes)) || float64(int64(scaled))/1000 != size {
			out[i] = 0
			continue
		}
		const text = 1<<56 - 1
		whole, fraction := p.wholes[uint32(scaled)/1000], p.thousandths[uint32(scaled)%1000]
		length := whole>>56 + fraction>>56 + sign
		if length > 7 {
			out[i] = 0
			continue
		}
		spelling := whole&text | fraction<<(whole>>53&56)
		out[i] = S(spelling<<(8*sign&8) | -sign&'-' | length<<56)
	}
}
