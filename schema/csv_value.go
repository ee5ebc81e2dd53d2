package schema

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/parqflow/parqflow/schema/internal/clock"
)

// plainValue is the quick way for a time as long as the column's last, or a word that has come before.
// It returns where the field ends, or 0 for any other.
func (p *csvParser) plainValue(c *Cell, column int) (end int) {
	start, text := p.At, p.Text
	switch {
	case start >= len(text) || takesText(p.declared[column]):
		return 0
	case text[start]|0x20-'a' < 26:
		return p.knownWord(c)
	}
	if end = start + c.timeLength; end == start || !p.endsAt(end) || p.delimiter == ' ' || !c.putISOTime(text[start:end]) {
		return 0
	}
	return end
}

// numbers is the quickest way, for a run of plain numbers in columns that have had one before.
// It returns the column after them, and whether the record has ended.
func (p *csvParser) numbers(column int) (next int, last bool) {
	text, at, row, sure := p.Text, p.At, p.builder.rows, &p.marks.point
	if p.decimal == ',' {
		sure = &p.marks.comma
	}
	for _, c := range p.cells[column:] {
		if !c.numeric || row >= len(c.tags) || at >= len(text) {
			break
		}
		start := at
		if text[at] == '"' {
			start++
		}
		t, bits, end, spelled := scanNumber(text, start)
		if p.decimal != '.' {
			t, bits, end, spelled = withComma(text, start, t, bits, end, spelled)
		}
		after := end + start - at // the closing quote
		if end == start || !p.endsAt(after) || after > end && text[end] != '"' || spelled && t != tagFloat {
			break
		}
		if decimals := t % (tagDecimalComma - tagDecimal); t >= tagDecimal && decimals != 3 && sure.n > 0 {
			sure.n++
		} else if t != tagInt {
			p.marks.count(text[start:end], t)
		}
		if spelled {
			c.putText(t, bits, text[start:end])
		} else {
			c.tags[row], c.bits[row] = t, bits
			p.builder.filled++
		}
		if at, column = after+1, column+1; text[after] != p.delimiter {
			p.EndField(after)
			return column, true
		}
	}
	p.At = at
	return column, false
}

func (p *csvParser) endsAt(end int) bool {
	return end < len(p.Text) && (p.Text[end] == p.delimiter || p.Text[end] == '\n' || p.Text[end] == '\r')
}

// word is a field that starts with a letter, and the value that it was read as.
type word struct {
	text string
	tag  tag
	bits int64
}

func (p *csvParser) knownWord(c *Cell) (end int) {
	text, delimiter, hash := p.Text, p.delimiter, uint32(0)
	for end = p.At; end < len(text) && text[end] != delimiter && text[end] > '\r'; end++ {
		hash = hash*31 + uint32(text[end])
	}
	known, field := &p.words[uint8(hash^hash>>8)], text[p.At:end]
	switch {
	case !p.endsAt(end) || field == "" || field[len(field)-1] == ' ' || field[len(field)-1] >= utf8.RuneSelf:
		return 0
	case known.text != field:
		p.put(c, field, 0)
		if row := p.builder.rows; c.isSet() && c.tags[row].is(1<<tagText|1<<tagBool) {
			*known = word{p.builder.strings.keep(field), c.tags[row], c.bits[row]}
		}
	case known.tag == tagBool && (field == "true" || field == "false"):
		c.put(tagBool, known.bits)
	default:
		c.putKept(known.tag, known.bits, known.text)
	}
	return end
}

// takesText reports whether a declared type leaves nothing to guess.
func takesText(declared Type) bool { return declared == String || declared == Binary }

// isFootnote reports whether text is such as (4), which is a negative number only in a column that is declared to hold numbers.
func isFootnote(text string) bool { return text[0] == '(' && !strings.ContainsAny(text, ".,") }

// put sets a field as the value that it spells.
func (p *csvParser) put(c *Cell, field string, declared Type) {
	value := strings.TrimSpace(field)
	switch {
	case value == "":
		c.Null()
	case len(value) >= 3 && value[:2] == `="` && value[len(value)-1] == '"': // How exporters keep Excel from dropping zeros.
		c.putText(tagText, 0, value[2:len(value)-1])
	case takesText(declared), declared == 0 && isFootnote(value):
		c.putText(tagText, 0, field)
	case value[0] >= 'A' && value[0] < 0x80:
		p.putWord(c, value, field)
	case len(value) >= clock.ShortestISO && c.putISOTime(value):
		c.timeLength = len(value)
	case value[0] == '#' && slices.Contains(spreadsheetErrors, value):
		p.count(&p.errorCells, p.At-1, value)
		c.Null()
	case p.putNumber(c, value):
	case value[0] < '0' && isNaNWord(value):
		c.putText(tagNaNWord, 0, value)
	case !c.putWritten(value):
		c.putText(tagText, 0, field)
	}
}

func (p *csvParser) putWord(c *Cell, word, field string) {
	switch value, isBool := parseBool(word); {
	case isBool && (word == "true" || word == "false"):
		c.Bool(value)
	case isBool:
		c.putText(tagBool, boolBits(value), word)
	case isNaNWord(word):
		c.putText(tagNaNWord, 0, word)
	case !c.putWritten(word):
		c.putText(tagText, 0, field)
	}
}

// putNumber leaves as text what is too large for a number, such as a 20-digit serial or the hex id 41E2209.
func (p *csvParser) putNumber(c *Cell, text string) bool {
	t, bits, spelled := p.marks.number(text, p.decimal)
	if t == tagAbsent || t == tagBigInt || t == tagNonFinite {
		return false
	}
	// A decimal comma between commas is read only once its quotes are off.
	if c.numeric = p.decimal != p.delimiter; spelled {
		c.putText(t, bits, text)
	} else {
		c.put(t, bits)
	}
	return true
}

// spreadsheetErrors are Excel's error values in English, German, French, Spanish, Italian and Dutch.
var spreadsheetErrors = []string{
	"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!",
	"#NV", "#WERT!", "#BEZUG!", "#ZAHL!", "#VALEUR!", "#NOM?", "#NOMBRE!", "#N/D", "#¡DIV/0!", "#¡VALOR!", "#¡REF!", "#¡NUM!", "#¿NOMBRE?",
	"#VALORE!", "#RIF!", "#NOME?", "#N/B", "#DEEL/0!", "#WAARDE!", "#VERW!", "#NAAM?", "#GETAL!",
}
