package cell

import (
	"math"
	mathbits "math/bits"
	"strconv"

	"github.com/parqflow/parqflow/internal/numeral"
	"github.com/parqflow/parqflow/internal/swar"
)

// Up to 15 digits are exact in a double, and so is their quotient by one of these, rounded.
const exactDigits = 15

var powersOfTen = [wordDigits + 1]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19}

// ScanNumber reads the JSON number at s[at:]. Where there is none, end equals at.
// Spelled means that the tag and bits do not give the text back.
//
// A reading mostly fits in eight bytes, which are taken at once: a loop would mispredict at each change of length.
func ScanNumber(s string, at int) (t Tag, bits int64, end int, spelled bool) {
	var word uint64
	if at+8 <= len(s) {
		word = swar.Load(s, at)
	} else if at < len(s) {
		word = swar.Short(s[at:])
	}
	word ^= '0' * swar.Ones
	nonDigits := nonDigitsOf(word)
	whole := uint(mathbits.TrailingZeros64(nonDigits)) &^ 7 // in bits, like length
	if whole == 0 || whole == 64 || byte(word) == 0 && whole > 8 {
		return scanAnyNumber(s, at)
	}
	const point, exponent = '.' ^ '0', ('e' ^ '0') | 0x20
	if after := byte(word >> (whole & 63)); after != point {
		if after|0x20 == exponent {
			return scanAnyNumber(s, at)
		}
		return TagInt, eightDigits(word << (-whole & 63)), at + int(whole/8), false
	}
	length := uint(mathbits.TrailingZeros64(nonDigits&(nonDigits-1))) &^ 7
	decimals := (length-whole)/8 - 1
	if length == 64 || decimals == 0 || byte(word>>(length&63))|0x20 == exponent {
		return scanAnyNumber(s, at)
	}
	beforePoint := uint64(1)<<(whole&63) - 1
	digits := (word&beforePoint | word>>8&^beforePoint) << ((8 - length) & 63)
	value := float64(eightDigits(digits)) / powersOfTen[decimals&7]
	return TagDecimal + Tag(decimals), int64(math.Float64bits(value)), at + int(length/8), false
}

// nonDigitsOf sets the top bit of each byte that is not from 0 to 9.
func nonDigitsOf(word uint64) uint64 { return ((word + 0x76*swar.Ones) | word) & swar.Tops }

// eightDigits joins the digits in a word's bytes, of which the lowest is the first.
func eightDigits(word uint64) int64 {
	word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return int64(word * (10000<<32 + 1) >> 32)
}

// scanAnyNumber is scanNumber for numbers of any length and sign.
func scanAnyNumber(s string, at int) (t Tag, bits int64, end int, spelled bool) {
	i := at
	negative := i < len(s) && s[i] == '-'
	if negative {
		i++
	}
	first := i
	mantissa, i := moreDigits(s, i, 0)
	digits, decimals := i-first, 0
	if digits == 0 || digits > 1 && s[first] == '0' {
		return 0, 0, at, false
	}
	if i+1 < len(s) && s[i] == '.' && s[i+1]-'0' <= 9 {
		i++
		start := i
		mantissa, i = moreDigits(s, i, mantissa)
		decimals = i - start
	}
	switch {
	case i < len(s) && s[i]|0x20 == 'e', decimals > 0 && digits+decimals > wordDigits+int(BoolBits(s[first] == '0')):
		return scanLongFloat(s, at, i)
	case decimals > 0:
		v := float64(int64(mantissa)) / powersOfTen[decimals]
		if digits+decimals > exactDigits && mantissa > 0 {
			long := [1]longDecimal{{mantissa: mantissa, decimals: uint8(decimals)}}
			if convertLong(long[:]) == 0 {
				return scanLongFloat(s, at, i)
			}
			v = math.Float64frombits(long[0].bits)
		}
		if negative {
			v = -v
		}
		return TagDecimal + Tag(decimals), int64(math.Float64bits(v)), i, false
	case digits > 18:
		v, err := strconv.ParseInt(s[at:i], 10, 64)
		if err != nil {
			return TagBigInt, 0, i, true
		}
		return TagInt, v, i, false
	case negative:
		return TagInt, -int64(mantissa), i, mantissa == 0
	}
	return TagInt, int64(mantissa), i, false
}

// moreDigits adds the digits at s[i:] to a number, which may overflow, and returns where they end.
func moreDigits(s string, i int, number uint64) (uint64, int) {
	for ; i+8 <= len(s); i += 8 {
		word := swar.Load(s, i) ^ '0'*swar.Ones
		if nonDigits := nonDigitsOf(word); nonDigits != 0 {
			length := mathbits.TrailingZeros64(nonDigits) & 56
			return number*wholePowersOfTen[length/8] + uint64(eightDigits(word<<8<<(56-length))), i + length/8
		}
		number = number*1e8 + uint64(eightDigits(word))
	}
	for ; i < len(s) && s[i]-'0' <= 9; i++ {
		number = number*10 + uint64(s[i]-'0')
	}
	return number, i
}

// wordDigits is how many digits always fit in 64 bits.
const wordDigits = 19

var wholePowersOfTen = [wordDigits + 1]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19}

// longDecimal is mantissa / 10^decimals. The last so many digits of padding were not in its text.
type longDecimal struct {
	mantissa          uint64
	decimals, padding uint8
	// bits are those of the nearest double.
	bits uint64
}

// convertLong sets the bits of some numbers. It counts those before the first of which it is not sure, or whose digits the
// double would not give back. Programs print doubles with 17 digits, which strconv reads at a third of this speed.
func convertLong(numbers []longDecimal) int {
	// This rounds twice, and so may be a step off. A core overlaps more turns of two short loops than of a long one.
	for i := range numbers {
		n := &numbers[i]
		n.bits = math.Float64bits(float64(n.mantissa) / powersOfTen[n.decimals])
	}
	for i := range numbers {
		n := &numbers[i]
		shift := 1075 - n.bits/hidden - uint64(n.decimals)
		// Times 10^decimals and 2^shift, the double and the true value are whole, and neighbouring doubles are step apart.
		// The two are so close that the low 64 bits give their difference.
		step := powersOfFive[n.decimals]
		off := 2 * ((n.bits%hidden+hidden)*step - n.mantissa<<(shift&63))
		correction := uint64(int64(step-off)>>63 - int64(step+off)>>63)
		off += 2 * correction * step
		n.bits += correction
		// It must be within half a step, and within half of the last digit. Should that overflow, the test only gets stricter.
		limit := min(step, wholePowersOfTen[n.padding]<<(shift&63)-1)
		// At a power of two, the step changes.
		if off+limit-1 >= 2*limit-1 || shift-1 >= 62 || n.bits%hidden-2 >= hidden-4 {
			return i
		}
	}
	return len(numbers)
}

// hidden is the bit of a double's mantissa that is not stored. In its place is the lowest of the exponent.
const hidden = 1 << 52

var powersOfFive = func() (powers [wordDigits + 1]uint64) {
	for i := range powers {
		powers[i] = wholePowersOfTen[i] >> i
	}
	return powers
}()

// scanLongFloat finishes a number whose digits end at i, before any exponent.
func scanLongFloat(s string, at, i int) (t Tag, bits int64, end int, spelled bool) {
	if i < len(s) && s[i]|0x20 == 'e' {
		i++
		if i < len(s) && (s[i] == '+' || s[i] == '-') {
			i++
		}
		start := i
		for i < len(s) && s[i]-'0' <= 9 {
			i++
		}
		if i == start {
			return 0, 0, at, false
		}
	}
	v, _ := strconv.ParseFloat(s[at:i], 64) // An overflow gives an infinity.
	return FloatTag(v), int64(math.Float64bits(v)), i, true
}

// IsJSONNumber reports whether all of s is one number as JSON spells it.
func IsJSONNumber(s string) bool {
	_, _, end, _ := ScanNumber(s, 0)
	return end == len(s) && end > 0
}

// ParseNumber reads text that is one finite number: as JSON spells it, or as +1.5, .5 or 5. do.
// Leading zeros mark a code and not a number, and so does an exponent past the range of a double.
func ParseNumber(s string) (t Tag, bits int64, ok bool) {
	t, bits, end, _ := ScanNumber(s, 0)
	if end != len(s) {
		s = numeral.AsJSON(s)
		t, bits, end, _ = ScanNumber(s, 0)
	}
	return t, bits, end == len(s) && end > 0 && t != TagNonFinite
}

// WithComma carries on from [ScanNumber] in a table whose decimal mark is a comma. It takes only whole numbers and those with a comma.
func WithComma(s string, at int, t Tag, bits int64, end int, spelled bool) (Tag, int64, int, bool) {
	switch {
	case t != TagInt:
		return 0, 0, at, false
	case end >= len(s) || s[end] != ',':
		return t, bits, end, spelled
	}
	digits, first := max(bits, -bits), end+1
	for end = first; end < len(s) && s[end]-'0' <= 9; end++ {
		digits = digits*10 + int64(s[end]-'0')
	}
	if end == first || end-at > exactDigits {
		return 0, 0, at, false
	}
	value := float64(digits) / powersOfTen[end-first]
	if s[at] == '-' {
		value = -value
	}
	return TagDecimalComma + Tag(end-first), int64(math.Float64bits(value)), end, false
}

// ParseDecimal quickly reads a finite number as JSON spells it, and reports whether text is one.
func ParseDecimal(text string) (float64, bool) {
	t, bits, end, spelled := ScanNumber(text, 0)
	if t == TagInt {
		return float64(bits), end == len(text) && !spelled
	}
	return math.Float64frombits(uint64(bits)), end == len(text) && t.Plain() == TagFloat
}
