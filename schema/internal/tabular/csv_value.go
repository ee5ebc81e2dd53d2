package tabular

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/clock"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/schema/internal/rowset"
)

// takesText reports whether a declared type leaves nothing to guess.
func takesText(declared columnar.Type) bool {
	return declared == columnar.String || declared == columnar.Binary
}

// isFootnote reports whether text is such as (4), which is a negative number only in a column that is declared to hold numbers.
func isFootnote(text string) bool { return text[0] == '(' && !strings.ContainsAny(text, ".,") }

// startsWord reports whether text starts with a letter of ASCII, or with a sign that no number has.
func startsWord(text string) bool { return text[0] >= 'A' && text[0] < utf8.RuneSelf }

// isUUID reports whether text has the length and the dashes of a UUID, as no number or date has.
func isUUID(text string) bool {
	return len(text) == 36 && text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-' && (text[0]-'0' <= 9 || startsWord(text))
}

// put sets a field as the value that it spells.
func (p *csvParser) put(c *rowset.Cell, field string, declared columnar.Type) {
	value := strings.TrimSpace(field)
	switch {
	case value == "":
		c.Null()
	case len(value) >= 3 && value[:2] == `="` && value[len(value)-1] == '"': // How exporters keep Excel from dropping zeros.
		c.PutText(cell.TagText, 0, value[2:len(value)-1])
	case takesText(declared), declared == 0 && isFootnote(value):
		c.PutText(cell.TagText, 0, field)
	case isUUID(value):
		c.PutText(textTag(value, p.Options), 0, field)
	case startsWord(value):
		p.putWord(c, value, field)
	case len(value) >= clock.ShortestISO && c.PutISOTime(value):
		c.TimeLength = len(value)
	case value[0] == '#' && slices.Contains(spreadsheetErrors, value):
		p.count(&p.found.errorCells, p.At-1, value)
		c.Null()
	case p.putNumber(c, value):
	case !c.PutWritten(value):
		t, bits := textOrOtherMark(value, p.decimal, p.Options)
		c.PutText(t, bits, field)
	}
}

func (p *csvParser) putWord(c *rowset.Cell, word, field string) {
	switch value, isBool := cell.ParseBool(word); {
	case isBool && (word == "true" || word == "false"):
		c.Bool(value)
	case isBool:
		c.PutText(cell.TagBool, cell.BoolBits(value), word)
	case !c.PutWritten(word):
		c.PutText(textTag(word, p.Options), 0, field)
	}
}

func (p *csvParser) putNumber(c *rowset.Cell, text string) bool {
	t, bits, spelled, ok := p.found.marks.number(text, p.decimal)
	if !ok {
		return false
	}
	// A decimal comma between commas is read only once its quotes are off.
	c.Numeric = p.decimal != p.delimiter
	if spelled {
		c.PutText(t, bits, text)
	} else {
		c.Put(t, bits)
	}
	return true
}

// spreadsheetErrors are Excel's error values in English, German, French, Spanish, Italian and Dutch.
var spreadsheetErrors = []string{
	"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!",
	"#NV", "#WERT!", "#BEZUG!", "#ZAHL!", "#VALEUR!", "#NOM?", "#NOMBRE!", "#N/D", "#¡DIV/0!", "#¡VALOR!", "#¡REF!", "#¡NUM!", "#¿NOMBRE?",
	"#VALORE!", "#RIF!", "#NOME?", "#N/B", "#DEEL/0!", "#WAARDE!", "#VERW!", "#NAAM?", "#GETAL!",
}
