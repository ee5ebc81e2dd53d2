package value

import (
	"hash/maphash"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/parqflow/parqflow/internal/jsonstring"
)

// Parse turns JSON text into a value that shares no memory with it. A number
// without fraction or exponent becomes an integer if 64 bits hold it; any other
// becomes a float64. Its error is a *SyntaxError.
func Parse(data []byte) (any, error) {
	raw, err := NewRaw(data)
	if err != nil {
		return nil, err
	}
	return raw.Value(), nil
}

// parser builds values from text that is known to be valid.
type parser struct {
	data   []byte
	pos    int
	stack  []any   // members of the containers that are open
	shapes []shape // by depth
	slab   Slab
	recent []any // strings, by hash: rows repeat their tags and times
}

const (
	recentStrings = 256
	recentFrom    = 4 << 10 // bytes of text
)

var recentSeed = maphash.MakeSeed()

func (p *parser) stringValue() any {
	text := p.text()
	if len(p.data) < recentFrom {
		return string(text)
	}
	if p.recent == nil {
		p.recent = make([]any, recentStrings)
	}
	slot := &p.recent[maphash.Bytes(recentSeed, text)%recentStrings]
	if known, ok := (*slot).(string); !ok || known != string(text) {
		*slot = string(text)
	}
	return *slot
}

// next consumes and returns the next byte that is not space.
func (p *parser) next() byte {
	p.pos = skipSpace(p.data, p.pos) + 1
	return byteAt(p.data, p.pos-1)
}

// more steps to the next member of the open container, or past its end.
func (p *parser) more() bool {
	switch p.next() {
	case ',':
		return true
	case ']', '}', 0:
		return false
	}
	p.pos--
	return true
}

func (p *parser) value(depth int) any {
	switch p.next() {
	case '"':
		return p.stringValue()
	case '{':
		return p.object(depth)
	case '[':
		return p.array(depth)
	case 't':
		p.pos += len("true") - 1
		return true
	case 'f':
		p.pos += len("false") - 1
		return false
	case 'n':
		p.pos += len("null") - 1
		return nil
	case '-':
		return p.number(p.pos-1, true)
	case 0:
		return nil
	}
	p.pos--
	return p.number(p.pos, false)
}

func (p *parser) push(v any) {
	if p.stack == nil {
		p.stack = make([]any, 0, 16)
	} else if len(p.stack) == cap(p.stack) {
		p.stack = slices.Grow(p.stack, len(p.stack)) // append would grow a long one by a quarter
	}
	p.stack = append(p.stack, v)
}

func (p *parser) array(depth int) []any {
	base := len(p.stack)
	for p.more() {
		p.push(p.value(depth + 1))
	}
	elements := append(make([]any, 0, len(p.stack)-base), p.stack[base:]...)
	p.stack = p.stack[:base]
	return elements
}

// shape is the keys of the last object at some depth, which the next one usually repeats.
type shape struct {
	keys []string
	// spellings has the text before each value, from the end of the one before. Matching it is quicker than reading a key.
	spellings []string
}

func (p *parser) object(depth int) *Object {
	for len(p.shapes) <= depth {
		p.shapes = append(p.shapes, shape{})
	}
	base, keys, known := len(p.stack), p.shapes[depth].keys, true
	spellings := p.shapes[depth].spellings
	for n := 0; ; n++ {
		start := p.pos
		if known && n < len(spellings) && strings.HasPrefix(textFrom(p.data, start), spellings[n]) {
			p.pos += len(spellings[n])
		} else if !p.more() {
			break
		} else if key := p.key(); !known {
			keys = append(keys, string(key))
		} else if n == len(keys) || keys[n] != string(key) {
			keys, known = append(append(make([]string, 0, n+8), keys[:n]...), string(key)), false
		} else if n == len(spellings) {
			spellings = append(spellings, textFrom(p.data, start)[:p.pos-start])
		}
		p.push(p.value(depth + 1))
	}
	o, values := p.slab.Object(keys[:len(p.stack)-base])
	copy(values, p.stack[base:])
	p.stack = p.stack[:base]
	if known {
		p.shapes[depth].spellings = spellings
		return o
	}
	if o.repeatsKey() {
		o = withoutRepeats(keys, values)
	}
	p.shapes[depth] = shape{keys: o.keys}
	return o
}

func (o *Object) repeatsKey() bool {
	if o.index != nil {
		return len(o.index) < len(o.keys)
	}
	for i, key := range o.keys {
		if slices.Contains(o.keys[:i], key) {
			return true
		}
	}
	return false
}

func withoutRepeats(keys []string, values []any) *Object {
	o := &Object{}
	for i, key := range keys {
		o.Set(key, values[i])
	}
	return o
}

// key reads a name and its colon.
func (p *parser) key() []byte {
	p.next()
	name := p.text()
	p.next()
	return name
}

// text reads a string whose opening quote has been consumed.
func (p *parser) text() []byte {
	var unescaped []byte
	for {
		start := p.pos
		p.pos = skipPlain(p.data, start) + 1
		plain := p.data[start : p.pos-1]
		if byteAt(p.data, p.pos-1) == '\\' {
			unescaped = utf8.AppendRune(append(unescaped, plain...), p.escape())
		} else if unescaped == nil {
			return plain
		} else {
			return append(unescaped, plain...)
		}
	}
}

// escape reads one whose backslash has been consumed.
func (p *parser) escape() rune {
	r, size := jsonstring.Unescape(textFrom(p.data, p.pos-1))
	p.pos += max(size-1, 0)
	return r
}

// digits adds the digits at the position to n, and counts them.
func (p *parser) digits(n uint64) (uint64, int) {
	data, i := p.data, p.pos
	for ; i < len(data) && isDigit(data[i]); i++ {
		n = n*10 + uint64(data[i]-'0')
	}
	count := i - p.pos
	p.pos = i
	return n, count
}

func (p *parser) number(start int, negative bool) any {
	n, whole := p.digits(0)
	fraction := 0
	if byteAt(p.data, p.pos) == '.' {
		p.pos++
		n, fraction = p.digits(n)
	}
	exponent := byteAt(p.data, p.pos)|0x20 == 'e'
	if exponent {
		p.pos += 2 // the letter, and a sign or the first digit
		p.digits(0)
	}
	signed := int64(n)
	if negative {
		signed = -signed
	}
	switch {
	case exponent || (negative && n == 0):
	case fraction == 0 && whole <= 18:
		return signed
	case fraction > 0 && whole+fraction <= 15:
		// Both operands are exact, so the one rounding of the division is the right one.
		return float64(signed) / math.Pow10(fraction)
	}
	return parseNumber(string(p.data[start:p.pos]))
}

// parseNumber reads a decimal number as the narrowest type that is exact.
func parseNumber(text string) any {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && (n != 0 || text[0] != '-') {
		return n
	}
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return n
	}
	f, _ := strconv.ParseFloat(text, 64) // out of range gives an infinity, as in JavaScript
	return f
}
