package jsonrows

import (
	"strings"

	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/swar"
	"github.com/parqflow/parqflow/schema/internal/rowset"
)

// batchRows is the most rows that are read a column at a time. Tests change it; with 0, every row is read by itself.
var batchRows = 128

// batch is a run of rows that differ from the one before them only in their values. They are read a column at a time,
// so that one loop meets one kind of value, and no value has to wait for the end of the one before it.
//
// A row that differs in anything else, or has an error, ends the batch, and is then read by itself.
type batch struct {
	// fields are the values of the row that the others follow.
	fields []field
	seen   map[*rowset.Cell]bool
	// first is the builder's row for the first of the batch.
	first int
	// at has the place of each row's next value, and ends the end of its last.
	at, ends []int
	// limit is how many rows to try, and pause how many to leave alone first. After each failure, the pause is longer.
	limit, pause, lastPause int
	// failed says that a batch has met an error. Finding its line takes long, so no more are tried.
	failed bool
}

type field struct {
	key               *jsonKey
	depth, start, end int
}

// readBatches reads the rows that are laid out as the one at start..end, which has just been read. It returns the end of the last.
func (d *decoder) readBatches(start, end, depth int) int {
	const fewRows, longestPause = 8, 1024
	b := &d.batch
	if b.pause > 0 || b.failed || len(d.s)-end < fewRows*(end-start) {
		b.pause--
		return end
	}
	b.fields, b.limit = b.fields[:0], fewRows
	clear(b.seen)
	next := d.skipSpace(end)
	if d.inArray && d.at(next) == ',' {
		next = d.skipSpace(next + 1)
	} else if d.inArray {
		return end
	}
	rows := 0
	if d.listFields(d.root, start, depth) == end && len(b.fields) > 0 {
		last := b.fields[len(b.fields)-1].end
		// The joint is the text from one row's last value to the next row's first.
		joint := d.s[last:next] + d.s[start:b.fields[0].start]
		at := last
		for regular := true; regular; rows += len(b.at) {
			at, regular = d.readBatch(at, joint, 4*(end-start)+256)
		}
		end += at - last
	}
	if d.failure != nil {
		return -1
	}
	b.pause, b.lastPause = 0, min(2*b.lastPause+1, longestPause)
	if rows < fewRows {
		b.pause = b.lastPause
	} else {
		b.lastPause = 0
	}
	return end
}

// listFields goes through an object that has just been read, by the keys that it left predicted. It returns the
// object's end, or -1 where another with the same keys might be read in another way.
func (d *decoder) listFields(parent *jsonKey, i, depth int) int {
	b := &d.batch
	for key := parent.first; i >= 0 && key != nil && key.text != "" && strings.HasPrefix(d.s[i:], key.text); key = key.next {
		i = d.skipSpace(i + len(key.text))
		switch {
		case b.seen[key.cell], d.at(i) == '{' && (mayBeWrapped(d.s[i:]) || d.options.Declared(key.cell.Name) != 0):
			return -1
		case d.at(i) == '{':
			i = d.listFields(key, i, depth+1)
		default:
			b.fields = append(b.fields, field{key, depth, i, d.skipValue(i, depth+1)})
			b.seen[key.cell], i = true, b.fields[len(b.fields)-1].end
		}
	}
	if i < 0 || d.at(d.skipSpace(i)) != '}' {
		return -1
	}
	return d.skipSpace(i) + 1
}

// readBatch reads rows from the end of a row's last value. It returns that place in the last row that it has read,
// and whether all that it tried were regular.
func (d *decoder) readBatch(at int, joint string, longestRow int) (end int, regular bool) {
	b, filled := &d.batch, d.Filled
	b.first = d.Row
	d.findRows(at, joint, longestRow)
	tried := len(b.at)
	for i := 0; i < len(b.fields) && len(b.at) > 0; i++ {
		between := joint[:1]
		if i+1 < len(b.fields) {
			between = d.s[b.fields[i].end:b.fields[i+1].start]
		}
		d.readColumn(&b.fields[i], between[0])
		d.passText(between[1:])
	}
	for row, at := range b.at {
		if at != b.ends[row]+1 {
			b.at = b.at[:row]
			break
		}
	}
	rows := len(b.at)
	for i := 0; i < len(b.fields) && rows < tried; i++ {
		b.fields[i].key.cell.Unset(b.first+rows, b.first+tried)
	}
	b.failed = d.failure != nil
	d.Row, d.Filled, d.failure = b.first, filled+int64(rows*len(b.fields)), nil
	if rows == 0 {
		return at, false
	}
	b.limit, d.Row = 2*rows, b.first+rows-1
	d.failure = d.EndRow()
	return b.ends[rows-1], rows == tried && d.failure == nil
}

// findRows starts a batch with the rows that lie between joints. What only looks like a joint makes its row irregular.
func (d *decoder) findRows(at int, joint string, longestRow int) {
	b, text := &d.batch, d.s[:max(0, len(d.s)-cell.FieldSlack)]
	most := min(b.limit, batchRows)
	if d.Flush != nil {
		most = min(most, rowset.ChunkRows-b.first)
	}
	for i := range b.fields {
		most = min(most, len(b.fields[i].key.cell.Tags)-b.first)
	}
	b.at, b.ends = b.at[:0], b.ends[:0]
	// A search is quickest for text whose first byte is rare.
	brace := strings.IndexByte(joint, '}')
	for len(b.at) < most && at < len(text) && strings.HasPrefix(text[at:], joint) {
		start := at + len(joint)
		length := strings.Index(text[start:min(len(text), start+longestRow)], joint[brace:]) - brace
		if length <= 0 || !strings.HasPrefix(text[start+length:], joint[:brace]) {
			break
		}
		at = start + length
		b.at, b.ends = append(b.at, start), append(b.ends, at)
	}
}

// readColumn reads the next value of each row, and the byte stop after it. It cuts the batch short before a row that proves irregular.
func (d *decoder) readColumn(f *field, stop byte) {
	b, c, numbers := &d.batch, f.key.cell, cell.JSONScannerFor(stop)
	for row, before := 0, ""; row < len(b.at); row++ {
		switch d.s[b.at[row]] {
		case '"':
			row = d.readLabels(c, d.readRepeats(c, row, before), stop)
		case 't', 'f':
			row = d.readBools(c, row, stop)
		default:
			row += numbers.Scan(d.s, b.at[row:], c.Tags[b.first+row:], c.Bits[b.first+row:])
		}
		if row == len(b.at) {
			break
		}
		start, end := b.at[row], -1
		if d.s[start] > ' ' && d.s[start] != '{' {
			d.Row = b.first + row
			end = d.value(f.key, start, f.depth)
		}
		if end < 0 || end > b.ends[row] || d.s[end] != stop {
			b.at = b.at[:row]
			break
		}
		b.at[row], before = end+1, d.s[start:end+1]
	}
}

// readLabels takes short strings that have come before. Like the next two loops, it returns the first row that it does not take.
func (d *decoder) readLabels(c *rowset.Cell, row int, stop byte) int {
	s, at, first := d.s, d.batch.at, d.batch.first
	if len(c.Texts) < first+len(at) {
		return row
	}
	tags, texts, bytes := c.Tags[first:][:len(at)], c.Texts[first:][:len(at)], 0
	for ; uint(row) < uint(len(at)); row++ {
		start := at[row]
		word, length := shortString(swar.Load(s, start+1))
		known := d.labelFor(word)
		if length == 0 || known.word != word || len(known.text) != length || s[start] != '"' || s[start+length+2] != stop {
			break
		}
		tags[row], texts[row], at[row], bytes = known.tag, known.text, start+length+3, bytes+length
	}
	d.Bytes += bytes
	return row
}

// readRepeats takes values that are spelled as in the row before, as the times of one scan are. That text includes the stop.
func (d *decoder) readRepeats(c *rowset.Cell, row int, before string) int {
	b := &d.batch
	for ; before != "" && row < len(b.at) && strings.HasPrefix(d.s[b.at[row]:b.ends[row]+1], before); row++ {
		to := b.first + row
		c.Tags[to], c.Bits[to] = c.Tags[to-1], c.Bits[to-1]
		if to <= len(c.Texts) && c.Texts[to-1] != "" {
			d.Row = to
			c.PutKept(c.Tags[to], c.Bits[to], c.Texts[to-1])
		}
		b.at[row] += len(before)
	}
	return row
}

// readBools takes true and false.
func (d *decoder) readBools(c *rowset.Cell, row int, stop byte) int {
	s, at := d.s, d.batch.at
	tags, bits := c.Tags[d.batch.first:][:len(at)], c.Bits[d.batch.first:][:len(at)]
	words := [2]uint64{swar.Short("false") | uint64(stop)<<40, swar.Short("true") | uint64(stop)<<32}
	for ; uint(row) < uint(len(at)); row++ {
		word := swar.Load(s, at[row])
		value := swar.Is(byte(word), 't') & 1
		length := len("false,") - value
		if word&(1<<(8*length&63)-1) != words[value] {
			break
		}
		tags[row], bits[row], at[row] = cell.TagBool, int64(value), at[row]+length
	}
	return row
}

// passText moves each row past some text. It cuts the batch short before a row that has other text there, or that is past its end.
func (d *decoder) passText(text string) {
	b, s, token := &d.batch, d.s, tokenOf(text)
	if text == "" {
		return
	}
	ends := b.ends[:len(b.at)]
	for row, at := range b.at {
		if at+len(text) >= ends[row] || !token.opensWords(s, at) || len(text) > tokenBytes && s[at:at+len(text)] != text {
			b.at = b.at[:row]
			return
		}
		b.at[row] = at + len(text)
	}
}
