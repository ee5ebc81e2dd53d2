package tabular

import (
	"strings"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/parqflow/parqflow/internal/delimited"
	"github.com/parqflow/parqflow/internal/numeral"
	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/clock"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/swar"
	"github.com/parqflow/parqflow/schema/internal/rowset"
)

// This file has the loops that read one column of a batch from a line on. Each takes fields that end in the byte stop,
// and returns the first line whose field it does not take.

// readTimes takes times in ISO 8601 that are as long as the column's last.
func (p *csvParser) readTimes(c *rowset.Cell, line int, stop byte) int {
	b, text, length := &p.batch, p.Text, c.TimeLength
	for previous := ""; line < len(b.at); line++ {
		start, row := b.at[line], b.first+line
		quotes := swar.Is(text[start], '"')
		end := start + length + 2*quotes
		if end > b.ends[line] || text[end] != stop || quotes > 0 && text[end-1] != '"' {
			break
		}
		field := text[start+quotes : end-quotes]
		if field == previous && c.Tags[row-1] >= cell.TagStyledTime {
			c.Tags[row], c.Bits[row] = c.Tags[row-1], c.Bits[row-1]
		} else {
			p.builder.Row = row
			if !c.PutISOTime(field) {
				break
			}
		}
		b.at[line], previous = end+1, field
	}
	return line
}

// word is a field that is no number, and the cell that it was read as under a declared type.
type word struct {
	// hash tells apart all fields of one length below eight bytes.
	hash     uint64
	text     string
	tag      cell.Tag
	declared columnar.Type
	value    byte
	// spelled says that the cell keeps the text.
	spelled bool
}

// words holds the latest word for each top byte of a hash.
type words [256]word

const wordMultiplier = 0x9e3779b97f4a7c15

// unrepeated is how many new words in a row mark a column of serial numbers or the like. Those are not remembered,
// as they would push out the words that do come again.
const unrepeated = 32

// readWords takes fields without padding or escapes that cannot be numbers.
func (p *csvParser) readWords(column, line int, stop byte) int {
	b, text, c, declared := &p.batch, p.Text, p.cells[column], p.declared[column]
	// Each batch gives the column's words a new chance.
	misses := &b.misses[column]
	*misses = min(*misses, unrepeated-4)
	for short := true; line < len(b.at); line++ {
		if short {
			line = p.recallShortWords(c, declared, line, stop)
		} else if *misses >= unrepeated && !takesText(declared) {
			line = p.readLongWords(c, line, stop)
		}
		if line == len(b.at) {
			break
		}
		start, quotes, closer := b.at[line], 0, p.delimiter
		if text[start] == '"' {
			start, quotes, closer = start+1, 1, '"'
		}
		end := delimited.FieldEnd(text, start, closer)
		if end+quotes > b.ends[line] || text[end+quotes] != stop || quotes > 0 && text[end] != '"' {
			break
		}
		field := text[start:end]
		p.builder.Row = b.first + line
		if field != "" && (field[0] <= ' ' || field[len(field)-1] <= ' ') {
			break
		}
		switch {
		case p.recall(c, field, hashOf(text, start, end), declared):
			*misses = 0
		case mayLeaveFinding(field, declared):
			return line
		default:
			p.put(c, field, declared)
			*misses++
			if *misses < unrepeated {
				p.remember(c, field, hashOf(text, start, end), declared)
			}
		}
		b.at[line], short = end+quotes+1, len(field) < 8 && quotes == 0 && *misses < unrepeated
	}
	return line
}

// isLongWord reports whether a field can be nothing but the text that it is: no number, boolean or date, and nothing to trim.
func isLongWord(field string) bool {
	return len(field) > len("false") && field[len(field)-1]-'!' <= '~'-'!' && (startsWord(field) && !clock.MayStartDate(field) || isUUID(field))
}

// readLongWords takes long words. It copies all of them into one piece of memory.
func (p *csvParser) readLongWords(c *rowset.Cell, line int, stop byte) int {
	b, text, from := &p.batch, p.Text, line
	if len(c.Texts) < b.first+len(b.at) {
		return line
	}
	texts, size := c.Texts[b.first:][:len(b.at)], 0
	for ; line < len(b.at); line++ {
		quotes := swar.Is(text[b.at[line]], '"')
		start, closer := b.at[line]+quotes, [2]byte{p.delimiter, '"'}[quotes&1]
		end := delimited.FieldEnd(text, start, closer)
		field := text[start:end]
		if end+quotes > b.ends[line] || text[end+quotes] != stop || quotes > 0 && text[end] != '"' || !isLongWord(field) {
			break
		}
		texts[line], b.at[line], size = field, end+quotes+1, size+len(field)
	}
	copies, tags := make([]byte, 0, size), c.Tags[b.first+from:]
	for i, field := range texts[from:line] {
		copies = append(copies, field...)
		tags[i], texts[from+i] = textTag(field, p.Options), unsafecast.String(copies[len(copies)-len(field):])
	}
	p.builder.Bytes += size
	return line
}

// hashOf hashes text[start:end], which at least eight bytes follow.
func hashOf(text string, start, end int) uint64 {
	if length := end - start; length < 8 {
		return swar.Load(text, start) & (1<<(8*length) - 1) * wordMultiplier
	}
	return (swar.Load(text, start)*wordMultiplier + swar.Load(text, (start+end)/2-4) ^ swar.Load(text, end-8)>>1) * wordMultiplier
}

// recallShortWords takes known words of up to seven bytes. It calls nothing, so that its variables stay in registers.
func (p *csvParser) recallShortWords(c *rowset.Cell, declared columnar.Type, line int, stop byte) int {
	text, at := p.Text, p.batch.at
	tags, bits := c.Tags[p.batch.first:][:len(at)], c.Bits[p.batch.first:][:len(at)]
	texts, bytes := c.Texts[min(p.batch.first, len(c.Texts)):], 0
	for ; uint(line) < uint(len(at)); line++ {
		start := at[line]
		field := swar.Load(text, start)
		stops := swar.Equal(field, stop)
		hash := field & swar.Before(stops) * wordMultiplier
		known, length := &p.words[hash>>56], swar.First(stops)
		if known.hash != hash || len(known.text) != length || stops == 0 || known.declared != declared || known.tag == cell.TagAbsent {
			break
		}
		if known.spelled {
			if line >= len(texts) {
				break
			}
			texts[line], bytes = known.text, bytes+length
		}
		tags[line], bits[line], at[line] = known.tag, int64(known.value), start+length+1
	}
	p.builder.Bytes += bytes
	return line
}

// recall sets a field that is a known word, and reports whether it is one.
func (p *csvParser) recall(c *rowset.Cell, field string, hash uint64, declared columnar.Type) bool {
	switch known := &p.words[hash>>56]; {
	case known.hash != hash || known.text != field || known.declared != declared || known.tag == cell.TagAbsent:
		return false
	case known.spelled:
		c.PutKept(known.tag, int64(known.value), known.text)
	default:
		c.Put(known.tag, int64(known.value))
	}
	return true
}

// mayLeaveFinding reports whether a field may be a number, or an error of a spreadsheet.
func mayLeaveFinding(field string, declared columnar.Type) bool {
	if field == "" || startsWord(field) || isUUID(field) || takesText(declared) {
		return false
	}
	value := strings.TrimSpace(field)
	return strings.HasPrefix(value, "#") || strings.HasPrefix(value, widePrefix) || numeral.MayBe(value)
}

// remember keeps the field that the present cell was just read from, if that is a word, and the same word outside quotes.
func (p *csvParser) remember(c *rowset.Cell, field string, hash uint64, declared columnar.Type) {
	row, text := p.builder.Row, ""
	if row < len(c.Texts) {
		text = c.Texts[row]
	}
	w := word{hash, text, c.Tags[row], declared, byte(c.Bits[row]), text != ""}
	switch {
	case !w.tag.Is(cell.KindsString | cell.KindsGap | 1<<cell.TagBool | 1<<cell.TagNull), len(field) < 8 && strings.IndexByte(field, p.delimiter) >= 0:
	case len(text) == len(field):
		p.words[hash>>56] = w
	case w.tag == cell.TagBool && !w.spelled:
		w.text = p.builder.Strings.Keep(field)
		p.words[hash>>56] = w
	}
}
