package schema

import (
	"encoding/binary"
	"math"
	"strings"
	"sync"
)

// jsonDecoder scans JSON straight into a builder's cells. It is hand-written because devices send
// Python's bare NaN, and because rows repeat their keys: one comparison with the key that came next
// last time replaces scanning, unescaping and hashing it.
type jsonDecoder struct {
	*Builder
	jsonText
	options *Options
	root    *jsonKey
	keys    int
	// copied is the cost of the envelopes' fields that rows have taken.
	copied int
	// inArray is set between the rows of an array.
	inArray bool
}

// jsonKey is a key at one place in the rows' structure.
type jsonKey struct {
	// token is the text from the end of the previous value to the start of this one, such as `,"temp":`.
	token string
	// words and masks hold a token of up to 16 bytes, so that it can be compared without a call.
	words, masks [2]uint64
	cell         *Cell
	// first is the key that last opened this key's object, and next the key that last followed this one.
	first, next *jsonKey
	children    map[string]*jsonKey
}

func (k *jsonKey) predict(token string) {
	var text, mask [16]byte
	for i := range copy(text[:], token) {
		mask[i] = 0xff
	}
	k.token = strings.Clone(token)
	for i := range k.words {
		k.words[i], k.masks[i] = binary.LittleEndian.Uint64(text[8*i:]), binary.LittleEndian.Uint64(mask[8*i:])
	}
}

// Decoders are reused with the keys that they have learned, which is what makes one-row messages cheap.
var jsonDecoders = sync.Pool{New: func() any { return newJSONDecoder(NewBuilder(nil), nil) }}

func newJSONDecoder(b *Builder, o *Options) *jsonDecoder {
	return &jsonDecoder{Builder: b, options: o, root: &jsonKey{}}
}

func decodeJSON(text string, o *Options) (*Rows, error) {
	d := jsonDecoders.Get().(*jsonDecoder)
	d.limits, d.options, d.copied = o.Limits.orDefaults(), o, 0
	d.jsonText = jsonText{s: text, maxDepth: d.limits.Depth, scratch: d.scratch}
	if err := d.documents(true); err != nil {
		return nil, err
	}
	rows, err := d.Rows()
	const mostKeysKept, largestKept = 2048, 4 << 20
	if d.s, d.options = "", nil; d.keys <= mostKeysKept && len(text) <= largestKept {
		jsonDecoders.Put(d)
	}
	return rows, err
}

// documents reads any number of objects and arrays of objects. Unless the text is the last of its input, it may stop after any row.
func (d *jsonDecoder) documents(last bool) error {
	for i := d.skipSpace(0); i < len(d.s) || last && d.inArray; i = d.skipSpace(i) {
		switch c := d.at(i); {
		case d.inArray && c == ']':
			i, d.inArray = i+1, false
		case d.inArray && c == ',':
			i = d.item(d.skipSpace(i+1), 2)
		case d.inArray:
			i = d.expected(i, "a comma or ]")
		case c == '[':
			if i, d.inArray = d.skipSpace(i+1), true; d.at(i) != ']' {
				i = d.item(i, 2)
			}
		default:
			i = d.item(i, 1)
		}
		if i < 0 {
			return d.failure
		}
	}
	return nil
}

// item reads a row or, under the rows option, an envelope of them.
func (d *jsonDecoder) item(i, depth int) int {
	if d.options.Rows != "" && d.at(i) == '{' {
		return d.envelope(i, depth)
	}
	return d.endRow(d.row(i, depth))
}

func (d *jsonDecoder) row(i, depth int) int {
	if d.at(i) == '{' {
		return d.object(d.root, i, depth)
	}
	end := d.skipValue(i, depth)
	if end < 0 {
		return end
	}
	return d.fail(ErrUnusable, i, `a row must be a JSON object, such as {"temp": 21.5}, but here is `+quote(d.s[i:end]))
}

func (d *jsonDecoder) endRow(i int) int {
	if i >= 0 {
		if d.failure = d.EndRow(); d.failure != nil {
			return -1
		}
	}
	return i
}

// object reads the members of the object that opens at i. Like all the scanning methods,
// it returns the position after what it read, or -1 once failure is set.
func (d *jsonDecoder) object(parent *jsonKey, i, depth int) int {
	if depth > d.maxDepth {
		return d.tooDeep(i)
	}
	s, expected := d.s, &parent.first
	for {
		key := *expected
		if key != nil && len(key.token) <= 16 && i+16 <= len(s) && load8(s[i:i+8])&key.masks[0] == key.words[0] && load8(s[i+8:i+16])&key.masks[1] == key.words[1] ||
			key != nil && strings.HasPrefix(s[i:], key.token) {
			i += len(key.token)
		} else {
			start := i
			var name string
			var more bool
			if name, i, more = d.member(i, expected == &parent.first); !more {
				return i
			}
			if key = d.child(parent, name, d.s[start:i]); key == nil {
				return -1
			}
			*expected = key
		}
		expected = &key.next
		// Most values are plain numbers, in a column that has room. They are worth sparing two calls.
		if c, row := key.cell, d.rows; i < len(s) && s[i]-'-' <= '9'-'-' && row < len(c.tags) && c.tags[row] == tagAbsent {
			if t, bits, end, spelled := scanNumber(s, i); end > i && !spelled {
				c.tags[row], c.bits[row], i = t, bits, end
				d.filled++
				continue
			}
		}
		if i = d.value(key, i, depth); i < 0 {
			return i
		}
	}
}

// child finds a key's place, and has it predict the given token, if any.
func (d *jsonDecoder) child(parent *jsonKey, name, token string) *jsonKey {
	// A key that opens its object is apart from the same key after a comma, as their tokens differ.
	d.lookup = append(append(d.lookup[:0], byte(boolBits(strings.HasPrefix(token, "{")))), name...)
	key := parent.children[string(d.lookup)]
	if key == nil {
		if d.keys++; d.keys > 16*d.limits.Columns+4096 {
			d.failure = tooManyColumns(d.limits.Columns)
			return nil
		}
		if parent.cell != nil {
			name = parent.cell.name + "." + name
		}
		const longestName = 1024
		if len(name) > longestName {
			d.failure = Errorf(ErrTooLarge, "the field name %s is longer than %d bytes", quote(name), longestName)
			return nil
		}
		if parent.children == nil {
			parent.children = map[string]*jsonKey{}
		}
		key = &jsonKey{cell: d.Column(name)}
		parent.children[string(d.lookup)] = key
	}
	if token != "" && key.token != token {
		key.predict(token)
	}
	return key
}

func (d *jsonDecoder) value(key *jsonKey, i, depth int) int {
	s, c := d.s, key.cell
	first := d.at(i)
	if first == '{' {
		return d.nested(key, i, depth+1)
	}
	if c.isSet() {
		d.Warn("field %q appears twice in one row; the last value is kept", c.name)
	}
	switch first {
	case '"':
		text, end := d.string(i)
		c.putString(text)
		return end
	case 't', 'f', 'n':
		t, bits, end := d.word(i)
		c.put(t, bits)
		return end
	case '[':
		return d.array(c, i, depth+1)
	case ' ', '\t', '\r', '\n':
		return d.value(key, d.skipSpace(i), depth)
	}
	t, bits, end, spelled := scanNumber(s, i)
	if end == i {
		t, bits, end = d.word(i)
	}
	if spelled {
		c.putText(t, bits, s[i:end])
	} else {
		c.put(t, bits)
	}
	return end
}

func (d *jsonDecoder) nested(key *jsonKey, i, depth int) int {
	if t, bits, data, size := unwrap(d.s[i:]); size > 0 {
		key.cell.putText(t, bits, data)
		return i + size
	}
	if d.options.declared(key.cell.name) != 0 {
		return d.verbatim(key.cell, i, depth)
	}
	return d.object(key, i, depth)
}

func (d *jsonDecoder) array(c *Cell, i, depth int) int {
	if !c.isListed() && d.options.Rows == "" && d.at(d.skipSpace(i+1)) == '{' && d.options.declared(c.name) == 0 {
		d.Warn("field %q is an array of objects and is stored as JSON text; for a row from each, set rows=%s", c.name, c.name)
	}
	return d.verbatim(c, i, depth)
}

// verbatim keeps an array or object as JSON text.
func (d *jsonDecoder) verbatim(c *Cell, i, depth int) int {
	end := d.skipValue(i, depth)
	if end >= 0 {
		c.JSON(d.compact(i, end))
	}
	return end
}

var jsonWords = [...]struct {
	text string
	tag  tag
	bits uint64
}{
	{"true", tagBool, 1}, {"false", tagBool, 0}, {"null", tagNull, 0},
	{"NaN", tagNonFinite, math.Float64bits(math.NaN())},
	{"Infinity", tagNonFinite, math.Float64bits(math.Inf(1))},
	{"-Infinity", tagNonFinite, math.Float64bits(math.Inf(-1))},
}
