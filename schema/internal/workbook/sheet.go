package workbook

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"unicode"

	"github.com/orisano/gosax"
)

// Kind says what a cell holds.
type Kind uint8

// The kinds of cell. For Number, Date, Day, TimeOfDay and Duration, the text is a number; the last four count days.
const (
	Number Kind = iota
	Date
	// Day is a date that is shown without a time of day.
	Day
	TimeOfDay
	Duration
	Text
	Boolean // 0 or 1
	ISODate
	Error
	// Uncalculated is a formula that was saved without its result.
	Uncalculated
)

// Cell is a cell that is not empty.
type Cell struct {
	Column int // from 0
	Kind   Kind
	Text   string
	// Doubtful marks the result of a formula that is to be calculated when the workbook is opened. Some libraries save 0 for each.
	Doubtful bool
}

const mostColumns = 16384

// Merge is a range of cells that show as one. Only the first holds the value.
type Merge struct{ Column, FirstRow, LastRow int }

// Rows calls use with each row that has cells, and its number from 1; the slice is reused. Then it calls merged with each range.
func (b *Book) Rows(sheet Sheet, use func(number int, cells []Cell) error, merged func(Merge)) error {
	var cells []Cell
	var start tag
	number := 0
	return b.read(sheet.part, func(part io.Reader) error {
		t := newTokens(part)
		return t.each(func() error {
			isRow := string(t.name) == "row"
			if !isRow && string(t.name) != "mergeCell" {
				return nil
			}
			if err := t.readTag(&start); err != nil {
				return err
			}
			if !isRow {
				first, last, _ := bytes.Cut(start.r, []byte(":"))
				merged(Merge{columnOf(first, 0), rowOf(first, 0), rowOf(last, 0)})
				return nil
			}
			var err error
			number = rowOf(start.r, number+1)
			cells, err = b.readRow(t, &start, cells[:0])
			if err != nil {
				return fmt.Errorf("row %d: %w", number, err)
			}
			if len(cells) == 0 {
				return nil
			}
			return use(number, cells)
		})
	})
}

// rowOf reads the digits of a reference such as AB12.
func rowOf(reference []byte, otherwise int) int {
	if row, err := strconv.Atoi(string(bytes.TrimLeftFunc(reference, unicode.IsLetter))); err == nil {
		return row
	}
	return otherwise
}

// readRow uses the memory of start for each cell's attributes.
func (b *Book) readRow(t *tokens, start *tag, cells []Cell) ([]Cell, error) {
	for column := 0; ; {
		if err := t.nextInside(); err != nil || t.kind == gosax.EventEnd {
			return cells, err
		}
		if t.kind != gosax.EventStart {
			continue
		}
		isCell := string(t.name) == "c"
		if err := t.readTag(start); err != nil {
			return nil, err
		}
		content, err := t.readContent()
		if err != nil {
			return nil, err
		}
		if !isCell {
			continue
		}
		cell := Cell{Column: columnOf(start.r, column), Doubtful: b.uncalculated && content.formula && content.text != ""}
		if cell.Column < column || cell.Column >= mostColumns {
			return nil, fmt.Errorf("cell %q is out of place", start.r)
		}
		cell.Kind, cell.Text, err = b.value(start, content)
		if err != nil {
			return nil, err
		}
		column = cell.Column + 1
		if cell.Text != "" {
			cells = append(cells, cell)
		}
	}
}

// columnOf reads the letters of a reference such as AB12.
func columnOf(reference []byte, otherwise int) int {
	column := 0
	for i := 0; i < len(reference) && reference[i]-'A' < 26 && column <= mostColumns; i++ {
		column = column*26 + int(reference[i]-'A') + 1
	}
	if column == 0 {
		return otherwise
	}
	return column - 1
}

func (b *Book) value(start *tag, c content) (Kind, string, error) {
	kind := string(start.t)
	switch {
	case c.text == "" && c.formula && kind != "str":
		return Uncalculated, "=", nil
	case c.text == "":
		return Text, "", nil
	case kind == "s":
		index, err := strconv.Atoi(c.text)
		if err != nil || index < 0 || index >= len(b.strings) {
			return 0, "", fmt.Errorf("cell %s points to text that the workbook lacks", start.r)
		}
		return Text, b.strings[index], nil
	case kind == "str" || kind == "inlineStr":
		return Text, unescape(c.text), nil
	case kind == "b":
		return Boolean, c.text, nil
	case kind == "e":
		return Error, c.text, nil
	case kind == "d":
		return ISODate, c.text, nil
	}
	style := 0
	if len(start.s) > 0 {
		style, _ = strconv.Atoi(string(start.s))
	}
	if style >= 0 && style < len(b.styles) {
		return b.styles[style], c.text, nil
	}
	return Number, c.text, nil
}
