// Package jsonrows reads JSON, and values shaped like it, into rows.
package jsonrows

import (
	"encoding/binary"
	"strings"
	"sync"
	"time"

	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/internal/swar"
	"github.com/parqflow/parqflow/schema/internal/rowset"
)

// decoder scans JSON straight into a builder's cells. It is hand-written because devices send
// Python's bare NaN, and because rows repeat their keys: one comparison with the key that came next
// last time replaces scanning, unescaping and hashing it.
type decoder struct {
	*rowset.Builder
	scanner
	options *option.Options
	root    *jsonKey
	keys    int
	// copied is the cost of the envelopes' fields that rows have taken.
	copied int
	// inArray is set between the rows of an array.
	inArray bool
	// pack is set while that array is a SenML pack, and mayBePack while a later record may show it to be one.
	pack      pack
	mayBePack bool
	received  time.Time
	// labels holds the latest short string for each hash.
	labels [64]label
	batch  batch
}

// label is a string of one to seven bytes, none of them escaped, and the cell that it is.
type label struct {
	word uint64
	text string
	tag  cell.Tag
}

// shortString returns the bytes of a word that come before a quote, and their number, or 0 unless there are one to seven.
func shortString(word uint64) (inside uint64, length int) {
	quotes := swar.Equal(word, '"')
	return word & swar.Before(quotes), swar.First(quotes) % 8
}

func (d *decoder) labelFor(word uint64) *label { return &d.labels[word*0x9e3779b97f4a7c15>>58] }

// token is the text from the end of one value to the start of the next, such as `,"temp":`.
type token struct {
	text string
	// words and masks hold its first bytes, so that those can be compared without a call.
	words, masks [tokenBytes / 8]uint64
}

const tokenBytes = 16

func tokenOf(text string) token {
	var start, mask [tokenBytes]byte
	for i := range copy(start[:], text) {
		mask[i] = 0xff
	}
	t := token{text: text}
	for i := range t.words {
		t.words[i], t.masks[i] = binary.LittleEndian.Uint64(start[8*i:]), binary.LittleEndian.Uint64(mask[8*i:])
	}
	return t
}

// opensWords reports whether the [tokenBytes] bytes at s[i:] agree with the token.
func (t *token) opensWords(s string, i int) bool {
	first, second := swar.Load2(s, i)
	return first&t.masks[0] == t.words[0] && second&t.masks[1] == t.words[1]
}

// jsonKey is a key at one place in the rows' structure.
type jsonKey struct {
	// token is what last came before its value.
	token
	cell *rowset.Cell
	// first is the key that last opened this key's object, and next the key that last followed this one.
	first, next *jsonKey
	children    map[string]*jsonKey
	// members are the keys of the last object that [FromValues] met here, and names their names.
	members []*jsonKey
	names   []string
}

// Decoders are reused with the keys that they have learned, which is what makes one-row messages cheap.
var jsonDecoders = sync.Pool{New: func() any { return newDecoder(rowset.NewBuilder(nil), nil) }}

func newDecoder(b *rowset.Builder, o *option.Options) *decoder {
	return &decoder{Builder: b, options: o, root: &jsonKey{}, batch: batch{seen: map[*rowset.Cell]bool{}}}
}

// Decode reads a whole text.
func Decode(text string, received time.Time, o *option.Options) (*rowset.Rows, error) {
	return decodeWith(received, o, func(d *decoder) error {
		d.s = text
		return d.documents(true)
	})
}

func decodeWith(received time.Time, o *option.Options, read func(*decoder) error) (*rowset.Rows, error) {
	d := jsonDecoders.Get().(*decoder)
	d.Limits, d.options, d.copied, d.received = o.Limits.OrDefaults(), o, 0, received
	d.scanner = scanner{maxDepth: d.Limits.Depth, scratch: d.scratch}
	d.batch.pause, d.batch.lastPause, d.batch.failed = 0, 0, false
	if err := read(d); err != nil {
		return nil, err
	}
	const mostKeysKept, mostCellsKept, longestKept = 2048, 1 << 19, 4 << 20
	keep := d.keys <= mostKeysKept && d.Filled <= mostCellsKept && len(d.s) <= longestKept
	rows, err := d.Rows()
	d.s, d.options = "", nil
	if keep {
		jsonDecoders.Put(d)
	}
	return rows, err
}

// documents reads any number of objects and arrays of objects. Unless the text is the last of its input, it may stop after any row.
func (d *decoder) documents(last bool) error {
	for i := d.skipSpace(0); i < len(d.s) || last && d.inArray; i = d.skipSpace(i) {
		switch c := d.at(i); {
		case d.inArray && c == ']':
			i, d.inArray = i+1, false
		case d.inArray && c == ',':
			i = d.item(d.skipSpace(i+1), 2)
		case d.inArray:
			i = d.expected(i, "a comma or ]")
		case c == 0: // Firmware may send the NUL that ends a string in C.
			i++
		case c == '[':
			i, d.inArray = d.skipSpace(i+1), true
			d.pack, d.mayBePack = nil, d.options.Rows == ""
			if d.at(i) != ']' {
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
func (d *decoder) item(i, depth int) int {
	if d.options.Rows != "" && d.options.Rows != "$" && d.at(i) == '{' {
		return d.envelope(i, depth)
	}
	if d.inArray && d.mayBePack {
		d.pack, d.mayBePack = d.openPack(i)
	}
	if d.inArray && d.pack != nil && d.at(i) == '{' {
		return d.record(i, depth)
	}
	end := d.endRow(d.row(i, depth))
	if end < 0 || d.inArray && d.mayBePack {
		return end
	}
	return d.readBatches(i, end, depth)
}

func (d *decoder) row(i, depth int) int {
	if d.at(i) == '{' {
		return d.object(d.root, i, depth)
	}
	end := d.skipValue(i, depth)
	if end < 0 {
		return end
	}
	return d.fail(fault.ErrUnusable, i, `a row must be a JSON object, such as {"temp": 21.5}, but here is `+fault.Quote(d.s[i:end]))
}

func (d *decoder) endRow(i int) int {
	if i >= 0 {
		d.failure = d.EndRow()
		if d.failure != nil {
			return -1
		}
	}
	return i
}

// object reads the members of the object that opens at i. Like all the scanning methods,
// it returns the position after what it read, or -1 once failure is set.
func (d *decoder) object(parent *jsonKey, i, depth int) int {
	if depth > d.maxDepth {
		return d.tooDeep(i)
	}
	s, expected := d.s, &parent.first
	for {
		key := *expected
		if key != nil && (len(key.text) <= tokenBytes && i+tokenBytes <= len(s) && key.opensWords(s, i) || strings.HasPrefix(s[i:], key.text)) {
			i += len(key.text)
		} else {
			start := i
			var name string
			var more bool
			name, i, more = d.member(i, expected == &parent.first)
			if !more {
				return i
			}
			key = d.child(parent, name, d.s[start:i])
			if key == nil {
				return -1
			}
			*expected = key
		}
		expected = &key.next
		// Most values are plain numbers, in a column that has room. They are worth sparing two calls.
		if c, row := key.cell, d.Row; i < len(s) && s[i]-'-' <= '9'-'-' && row < len(c.Tags) && c.Tags[row] == cell.TagAbsent {
			if t, bits, end, spelled := cell.ScanNumber(s, i); end > i && !spelled {
				c.Tags[row], c.Bits[row], i = t, bits, end
				d.Filled++
				continue
			}
		}
		i = d.value(key, i, depth)
		if i < 0 {
			return i
		}
	}
}

// child finds a key's place, and has it predict the given token, if any.
func (d *decoder) child(parent *jsonKey, name, token string) *jsonKey {
	// A key that opens its object is apart from the same key after a comma, as their tokens differ.
	d.lookup = append(append(d.lookup[:0], byte(cell.BoolBits(strings.HasPrefix(token, "{")))), name...)
	key := parent.children[string(d.lookup)]
	if key == nil {
		d.keys++
		if d.keys > 16*d.Limits.Columns+4096 {
			d.failure = fault.TooManyColumns(d.Limits.Columns)
			return nil
		}
		if parent.cell != nil {
			name = parent.cell.Name + "." + name
		}
		const longestName = 1024
		if len(name) > longestName {
			d.failure = fault.Errorf(fault.ErrTooLarge, "the field name %s is longer than %d bytes", fault.Quote(name), longestName)
			return nil
		}
		if parent.children == nil {
			parent.children = map[string]*jsonKey{}
		}
		key = &jsonKey{cell: d.Column(name)}
		parent.children[string(d.lookup)] = key
	}
	if token != "" && key.text != token {
		key.token = tokenOf(strings.Clone(token))
	}
	return key
}

func (d *decoder) value(key *jsonKey, i, depth int) int {
	s, c := d.s, key.cell
	first := d.at(i)
	if first == '{' {
		return d.nested(key, i, depth+1)
	}
	if c.IsSet() {
		d.Warn("field %q appears twice in one row; the last value is kept", c.Name)
	}
	switch first {
	case '"':
		return d.stringValue(c, i)
	case 't', 'f', 'n':
		t, bits, end := d.word(i)
		c.Put(t, bits)
		return end
	case '[':
		return d.array(c, i, depth+1)
	case ' ', '\t', '\r', '\n':
		return d.value(key, d.skipSpace(i), depth)
	}
	t, bits, end, spelled := cell.ScanNumber(s, i)
	if end == i {
		t, bits, end = d.word(i)
	}
	if spelled {
		c.PutText(t, bits, s[i:end])
	} else {
		c.Put(t, bits)
	}
	return end
}

// stringValue reads the string that opens at i. Most are names and states that have come before.
func (d *decoder) stringValue(c *rowset.Cell, i int) int {
	var word uint64
	length := 0
	if i+9 <= len(d.s) {
		word, length = shortString(swar.Load(d.s, i+1))
	}
	known, row := d.labelFor(word), d.Row
	if length > 0 && known.word == word && len(known.text) == length {
		c.PutKept(known.tag, 0, known.text)
		return i + length + 2
	}
	text, end := d.string(i)
	c.PutString(text)
	if length > 0 && len(text) == length && end == i+length+2 && row < len(c.Texts) && c.Texts[row] == text {
		*known = label{word, c.Texts[row], c.Tags[row]}
	}
	return end
}

func (d *decoder) nested(key *jsonKey, i, depth int) int {
	if t, bits, data, size := unwrap(d.s[i:]); size > 0 {
		key.cell.PutText(t, bits, data)
		return i + size
	}
	if d.options.Declared(key.cell.Name) != 0 {
		return d.verbatim(key.cell, i, depth)
	}
	return d.object(key, i, depth)
}

func (d *decoder) array(c *rowset.Cell, i, depth int) int {
	if !c.IsListed() && d.options.Rows == "" && d.at(d.skipSpace(i+1)) == '{' && d.options.Declared(c.Name) == 0 {
		d.Warn("field %q is an array of objects and is stored as JSON text; for a row from each, set rows=%s", c.Name, c.Name)
	}
	return d.verbatim(c, i, depth)
}

// verbatim keeps an array or object as JSON text.
func (d *decoder) verbatim(c *rowset.Cell, i, depth int) int {
	end := d.skipValue(i, depth)
	if end >= 0 {
		c.JSON(d.compact(i, end))
	}
	return end
}
