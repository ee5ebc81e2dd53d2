package workbook

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// Kind says what a cell holds.
type Kind uint8

// The kinds of cell. For Number, Date, TimeOfDay and Duration, the text is a number; the last three count days.
const (
	Number Kind = iota
	Date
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
}

const mostColumns = 16384

// Rows calls use with each row that has cells, and its number from 1. The slice is reused.
func (b *Book) Rows(sheet Sheet, use func(number int, cells []Cell) error) error {
	var cells []Cell
	number := 0
	return b.read(sheet.part, func(d *xml.Decoder) error {
		return each(d, "row", func(start xml.StartElement) (err error) {
			number++
			if stated, err := strconv.Atoi(attribute(start, "r")); err == nil {
				number = stated
			}
			if cells, err = b.readRow(d, cells[:0]); err != nil {
				return fmt.Errorf("row %d: %w", number, err)
			}
			if len(cells) == 0 {
				return nil
			}
			return use(number, cells)
		})
	})
}

func attribute(start xml.StartElement, name string) string {
	for _, a := range start.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// inside reads a token of an element that has yet to end.
func inside(d *xml.Decoder) (xml.Token, error) {
	token, err := d.RawToken()
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return token, err
}

func (b *Book) readRow(d *xml.Decoder, cells []Cell) ([]Cell, error) {
	for column := 0; ; {
		token, err := inside(d)
		switch token := token.(type) {
		case xml.EndElement:
			return cells, nil
		case xml.StartElement:
			var content content
			if content, err = readContent(d); err != nil || token.Name.Local != "c" {
				break
			}
			stated := columnOf(attribute(token, "r"), column)
			if stated < column || stated >= mostColumns {
				return nil, fmt.Errorf("cell %q is out of place", attribute(token, "r"))
			}
			cell := Cell{Column: stated}
			if cell.Kind, cell.Text, err = b.value(token, content); cell.Text != "" {
				cells = append(cells, cell)
			}
			column = stated + 1
		}
		if err != nil {
			return nil, err
		}
	}
}

// columnOf reads the letters of a reference such as AB12.
func columnOf(reference string, otherwise int) int {
	column := 0
	for i := 0; i < len(reference) && reference[i]-'A' < 26 && column <= mostColumns; i++ {
		column = column*26 + int(reference[i]-'A') + 1
	}
	if column == 0 {
		return otherwise
	}
	return column - 1
}

func (b *Book) value(start xml.StartElement, c content) (Kind, string, error) {
	kind := attribute(start, "t")
	switch {
	case c.text == "" && c.formula && kind != "str":
		return Uncalculated, "=", nil
	case c.text == "":
		return Text, "", nil
	case kind == "s":
		index, err := strconv.Atoi(c.text)
		if err != nil || index < 0 || index >= len(b.strings) {
			return 0, "", fmt.Errorf("cell %s points to text that the workbook lacks", attribute(start, "r"))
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
	if style, _ := strconv.Atoi(attribute(start, "s")); style >= 0 && style < len(b.styles) {
		return b.styles[style], c.text, nil
	}
	return Number, c.text, nil
}

// content is what a cell or a shared string holds.
type content struct {
	text    string
	formula bool
}

// readContent reads to the end of the element that has just started. It joins runs of rich text and leaves out phonetic guides.
func readContent(d *xml.Decoder) (c content, err error) {
	var text []byte
	wanted, phonetic := false, false
	for depth := 1; depth > 0; {
		token, err := inside(d)
		if err != nil {
			return c, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			name := token.Name.Local
			depth++
			c.formula, phonetic = c.formula || name == "f", phonetic || name == "rPh"
			wanted = (name == "v" || name == "t") && !phonetic
		case xml.EndElement:
			depth--
			wanted, phonetic = false, phonetic && token.Name.Local != "rPh"
		case xml.CharData:
			if wanted {
				text = append(text, token...)
			}
		}
	}
	c.text = string(text)
	return c, nil
}

// unescape reads the _x000D_ with which a workbook spells characters that XML cannot hold.
func unescape(text string) string {
	const size = len("_x000D_")
	if !strings.Contains(text, "_x") {
		return text
	}
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		if rest := text[i:]; len(rest) >= size && rest[:2] == "_x" && rest[size-1] == '_' {
			if code, err := strconv.ParseUint(rest[2:size-1], 16, 16); err == nil {
				out.WriteRune(rune(code))
				i += size - 1
				continue
			}
		}
		out.WriteByte(text[i])
	}
	return out.String()
}
