// Package table finds a table among the titles, units, notes and totals that people and loggers put around it.
//
// The body comes first: it is the rows that share the commonest shape. The names are then the line above it that best
// tells its columns apart, and the footer is the rows below it that do not have its shape.
package table

import (
	"slices"
	"strings"
	"unicode"

	"github.com/parqflow/parqflow/internal/numeral"
	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/clock"
)

// Class is what a cell holds.
type Class uint8

// The classes. Those from Number on are values.
const (
	Empty Class = iota
	// Gap is a word for a missing reading.
	Gap
	Text
	Number
	// Time is a date, a time of day, or both.
	Time
	Boolean
)

func (c Class) isValue() bool { return c >= Number }

// Cell is a cell's text, without padding.
type Cell struct {
	Text  string
	Class Class
}

// CellOf returns the cell that holds some text.
func CellOf(text string) Cell {
	text = strings.TrimSpace(text)
	return Cell{text, classOf(text)}
}

func classOf(text string) Class {
	if text == "" {
		return Empty
	}
	if cell.IsJSONNumber(text) {
		return Number
	}
	if _, isDate := clock.ParseWritten(text); isDate || clock.IsTimeOfDay(text) {
		return Time
	}
	switch _, isBool := cell.ParseBool(text); {
	case isBool:
		return Boolean
	case cell.IsNoReading(text):
		return Gap
	case numeral.MayBe(strings.TrimSuffix(text, "%")) && text[0]|0x20 != 'e':
		return Number
	}
	return Text
}

// Row is one row that is not empty. Number counts from 1.
type Row struct {
	Number int
	Cells  []Cell
	// Apart marks a row with an empty one above it, and Broken one that could not be split into cells.
	Apart, Broken bool
}

// Cell returns the cell at index i, which is empty past the end of the row.
func (r Row) Cell(i int) Cell {
	if i >= 0 && i < len(r.Cells) {
		return r.Cells[i]
	}
	return Cell{}
}

// width leaves out empty cells at the end.
func (r Row) width() int {
	n := len(r.Cells)
	for n > 0 && r.Cells[n-1].Class == Empty {
		n--
	}
	return n
}

// lead is the index of the first cell that is not empty, or -1.
func (r Row) lead() int {
	return slices.IndexFunc(r.Cells, func(c Cell) bool { return c.Class != Empty })
}

// atLeast counts the cells of a class or a later one.
func (r Row) atLeast(class Class) (n int) {
	for _, c := range r.Cells {
		if c.Class >= class {
			n++
		}
	}
	return n
}

func (r Row) filled() int { return r.atLeast(Gap) }
func (r Row) values() int { return r.atLeast(Number) }

// IsEmpty reports whether no cell has text.
func (r Row) IsEmpty() bool { return r.width() == 0 }

// String shows the row in a message.
func (r Row) String() string {
	texts := make([]string, r.width())
	for i := range texts {
		texts[i] = r.Cells[i].Text
	}
	return strings.Join(texts, ", ")
}

// isComment reports whether text starts as a comment does. A lone # names a column of row numbers, and #12 is an id.
func isComment(text string) bool {
	return len(text) > 1 && (text[0] == '#' && text[1]-'0' > 9 || text[:2] == "//")
}

// isNote reports whether a row starts as a comment or a labelled setting does.
func (r Row) isNote() bool {
	first := r.Cell(r.lead()).Text
	return isComment(first) || strings.HasSuffix(first, ":")
}

var summaryWords = []string{
	"total", "totals", "grand total", "subtotal", "sum", "sums", "average", "avg", "mean", "min", "minimum", "max", "maximum",
	"summe", "gesamt", "gesamtergebnis", "mittelwert", "totaal", "totale", "somme", "moyenne", "suma", "summa",
}

// The words that, anywhere in a label, hint at a row of sums, of means, or of other statistics.
var (
	sumWords = []string{"total", "totals", "totale", "totalt", "totaal", "subtotal", "sum", "suma", "summa", "summe", "jahressumme", "monatssumme", "tagessumme", "somme", "soma",
		"gesamt", "insgesamt", "razem", "celkem", "toplam", "yhteensä", "összesen", "итого", "всего", "合计", "总计", "合計", "總計", "総計", "합계"}
	meanWords      = []string{"mean", "average", "avg", "mittelwert", "durchschnitt", "moyenne", "media", "promedio", "gemiddelde", "среднее", "平均", "평균"}
	statisticWords = []string{"sd", "std", "stdev", "stddev", "deviation", "standardabweichung", "rsd", "cv", "median", "variance", "range", "count",
		"min", "minimum", "max", "maximum"}
)

// mentions reports whether text holds one of some words.
func mentions(text string, words []string) bool {
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && r != '_' }) {
		if slices.Contains(words, word) {
			return true
		}
	}
	return false
}

// IsMean reports whether a row's label says that it holds means.
func (r Row) IsMean() bool { return mentions(r.Cell(r.lead()).Text, meanWords) }

// isSummary reports whether a row's label says that it sums up the others.
func isSummary(label string) bool {
	label = strings.TrimSuffix(label, ":")
	return label != "" && len(label) <= len("gesamtergebnis") && strings.IndexByte("tsgam", label[0]|0x20) >= 0 &&
		slices.ContainsFunc(summaryWords, func(word string) bool { return len(word) == len(label) && strings.EqualFold(word, label) })
}
