package cell

import (
	"math"
	mathbits "math/bits"
	"sync"

	"github.com/parqflow/parqflow/internal/swar"
)

// FieldSlack is how many bytes of its text must follow the end of a field that a [FieldScanner] is given.
const FieldSlack = 24

// FieldScanner reads a column of numbers out of a table's text, several times faster than [ScanNumber] would.
type FieldScanner struct {
	dialect
	// longest is the length up to which scanLong takes a field.
	longest int
	// These have the form that a field may have, by which of its first eight bytes are no digits.
	// Starts are those of longer decimals, whose length ends with the mark.
	decimals, wholes, starts [256]form
}

type dialect struct {
	// mark is the decimal mark, and stop ends a field.
	mark, stop byte
	// bare says that no field may be empty or in quotes.
	bare bool
}

// form is one way in which a number and its stop fit into a word, from each byte of which '0' has been taken.
type form struct {
	// A word has the form if its bits under signs are those of want, and it has some bit under lead.
	signs, want, lead uint64
	// before and after cover the digits on either side of the mark.
	before, after uint64
	// divisor gives the value of the digits, once those before the mark have moved up. It has the number's sign.
	divisor float64
	// length counts the stop too.
	length int
	tag    Tag
}

var fieldScanners sync.Map

// FieldScannerFor returns the scanner for a decimal mark and a stop, neither of which is a digit.
func FieldScannerFor(mark, stop byte) *FieldScanner { return scannerFor(dialect{mark, stop, false}) }

// JSONScannerFor returns the scanner for the numbers of JSON that a stop follows.
func JSONScannerFor(stop byte) *FieldScanner { return scannerFor(dialect{'.', stop, true}) }

func scannerFor(key dialect) *FieldScanner {
	if known, ok := fieldScanners.Load(key); ok {
		return known.(*FieldScanner)
	}
	s := &FieldScanner{dialect: key, longest: longestField}
	if s.mark == ',' {
		s.longest = exactDigits // as in WithComma
	}
	for marks := range uint(len(s.decimals)) {
		s.addForms(marks)
	}
	fieldScanners.Store(key, s)
	return s
}

// addForms sets the forms of words that have no digit where marks has a bit. No word has the zero form.
func (s *FieldScanner) addForms(marks uint) {
	at := func(c byte, place int) uint64 { return uint64(c^'0') << (8 * place) }
	span := func(from, to int) uint64 { return 1<<(8*to) - 1<<(8*from) }
	first, rest := int(marks&1), uint8(marks&^1)
	point, end := mathbits.TrailingZeros8(rest), mathbits.TrailingZeros8(rest&(rest-1))
	if point == first || point == 8 {
		return
	}
	f := form{signs: span(0, first) | span(point, point+1), want: span(0, first) & at('-', 0), before: span(first, point), length: point + 1}
	f.divisor = float64(1-2*first) * powersOfTen[7-point]
	// Only a lone digit may be a leading zero, and -0 is no whole number. The byte after the digits is never 0.
	f.lead = span(first, first+1)
	if point == 1 {
		f.lead = f.signs
	}
	s.wholes[marks] = f
	s.wholes[marks].want |= at(s.stop, point)

	if point == first+1 {
		f.lead = f.signs
	}
	f.want, f.after = f.want|at(s.mark, point), span(point+1, end)
	if end == 8 && point < 7 {
		s.starts[marks] = f
	} else if end > point+1 {
		f.signs, f.want = f.signs|span(end, end+1), f.want|at(s.stop, end)
		f.tag, f.length = s.decimalTag(end-point-1), end+1
		s.decimals[marks] = f
	}
}

func (s *FieldScanner) decimalTag(decimals int) Tag {
	if s.mark == ',' {
		return TagDecimalComma + Tag(decimals)
	}
	return TagDecimal + Tag(decimals)
}

// Scan reads fields that start at the given places, and are empty or a number which its tag and bits can spell.
// It moves each place past its stop, and counts the fields before the first that is neither.
func (s *FieldScanner) Scan(text string, places []int, tags []Tag, bits []int64) (n int) {
	for long := false; n < len(places); n++ {
		if long {
			n += s.scanLong(text, places[n:], tags[n:], bits[n:])
		} else {
			n += s.scanShort(text, places[n:], tags[n:], bits[n:])
		}
		if n == len(places) {
			break
		}
		quotes := swar.Is(text[places[n]], '"')
		start := places[n] + quotes
		t, value, end, spelled := ScanNumber(text, start)
		if s.mark == ',' {
			t, value, end, spelled = WithComma(text, start, t, value, end, spelled)
		}
		if spelled || s.bare && (quotes > 0 || end == start) || text[end+quotes] != s.stop || quotes > 0 && text[end] != '"' {
			break
		}
		if end == start {
			t = TagNull
		}
		tags[n], bits[n], places[n], long = t, value, end+quotes+1, end-start >= 8 && t != TagInt
	}
	return n
}

// scanShort is Scan for fields of up to seven bytes. It calls nothing, so that its variables stay in registers.
func (s *FieldScanner) scanShort(text string, places []int, tags []Tag, bits []int64) int {
	tags, bits = tags[:len(places)], bits[:len(places)]
	for i, at := range places {
		word := swar.Load(text, at) ^ '0'*swar.Ones
		marks := swar.Pack(nonDigitsOf(word))
		if f := &s.decimals[marks]; word&f.signs == f.want && word&f.lead != 0 {
			tags[i], places[i] = f.tag, at+f.length
			bits[i] = int64(math.Float64bits(float64(eightDigits(word&f.before<<8|word&f.after)) / f.divisor))
		} else if f := &s.wholes[marks]; word&f.signs == f.want && word&f.lead != 0 {
			tags[i], places[i] = TagInt, at+f.length
			bits[i] = int64(float64(eightDigits(word&f.before<<8)) / f.divisor)
		} else if byte(word) == s.stop^'0' && !s.bare {
			tags[i], places[i] = TagNull, at+1
		} else {
			return i
		}
	}
	return len(places)
}

const longestField = 20

// longFields are decimals whose digits have been read, with zeros added as if each field were [longestField] bytes long.
type longFields struct {
	numbers [32]longDecimal
	signs   [32]uint8
}

// scanLong is Scan for decimals of eight to twenty bytes, with the mark among the first seven.
func (s *FieldScanner) scanLong(text string, places []int, tags []Tag, bits []int64) (n int) {
	var f longFields
	base := s.decimalTag(0)
	for settled := len(f.numbers); settled == len(f.numbers); n += settled {
		settled = convertLong(f.numbers[:s.readLong(text, places[n:min(len(places), n+len(f.numbers))], &f)])
		places, tags, bits := places[n:][:settled], tags[n:][:settled], bits[n:][:settled]
		for i := range f.numbers[:settled] {
			number := &f.numbers[i]
			tags[i], bits[i] = base+Tag(number.decimals-number.padding), int64(number.bits)|int64(f.signs[i])<<63
			places[i] += longestField + 1 - int(number.padding)
		}
	}
	return n
}

func (s *FieldScanner) readLong(text string, places []int, fields *longFields) int {
	for i, at := range places {
		first, second, third := swar.Load3(text, at)
		first, second, third = first^'0'*swar.Ones, second^'0'*swar.Ones, third^'0'*swar.Ones
		f := &s.starts[swar.Pack(nonDigitsOf(first))]
		if first&f.signs != f.want || first&f.lead == 0 {
			return i
		}
		mantissa := eightDigits(first&f.before<<8|first&f.after) * 1e12
		// Each mask covers the digits that go on from those before.
		secondMask, thirdMask := swar.Before(nonDigitsOf(second)), swar.Before(nonDigitsOf(third)|0x80<<32)
		thirdMask &= uint64(int64(secondMask) >> 63)
		length := 8 + int((secondMask&swar.Ones+thirdMask&swar.Ones)*swar.Ones>>56)
		if text[at+length] != s.stop || length > s.longest {
			return i
		}
		number := &fields.numbers[i%32]
		number.mantissa = uint64(mantissa + eightDigits(second&secondMask)*1e4 + eightDigits(third&thirdMask<<32))
		number.decimals, number.padding, fields.signs[i%32] = uint8(longestField-f.length), uint8(longestField-length), uint8(math.Float64bits(f.divisor)>>63)
	}
	return len(places)
}
