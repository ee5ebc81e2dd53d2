// Package workbook streams the cells of one sheet of an XLSX file, with the types and digits that the file gives them.
package workbook

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
)

// ErrTooLarge means that a part of the workbook unpacks to more than was allowed.
var ErrTooLarge = errors.New("the workbook expands past the limit")

// Sheet is one sheet of a workbook.
type Sheet struct {
	Name string `xml:"name,attr"`
	// State is empty or "visible" unless the sheet is hidden.
	State string `xml:"state,attr"`
	ID    string `xml:"id,attr"`
	part  string
}

// Book is an open workbook.
type Book struct {
	// Sheets lists those that hold cells, in order.
	Sheets []Sheet
	// From1904 is set where days count from 1904 and not from 1900.
	From1904 bool

	parts   map[string]*zip.File
	budget  uint64
	strings []string
	styles  []Kind
}

type relationships struct {
	List []struct {
		ID     string `xml:"Id,attr"`
		Type   string `xml:"Type,attr"`
		Target string `xml:"Target,attr"`
	} `xml:"Relationship"`
}

// Open reads all but the sheets. Budget bounds the unpacked size of all that is read.
func Open(r io.ReaderAt, size int64, budget uint64) (*Book, error) {
	archive, err := zip.NewReader(r, size)
	if err != nil {
		return nil, err
	}
	b := &Book{parts: map[string]*zip.File{}, budget: budget}
	for _, file := range archive.File {
		b.parts[strings.ToLower(strings.ReplaceAll(file.Name, `\`, "/"))] = file
	}
	var book struct {
		Properties struct {
			Date1904 string `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets []Sheet `xml:"sheets>sheet"`
	}
	var links relationships
	if err := b.decode("xl/workbook.xml", &book); err != nil {
		return nil, err
	}
	if err := b.decode("xl/_rels/workbook.xml.rels", &links); err != nil {
		return nil, err
	}
	b.From1904 = book.Properties.Date1904 == "1" || book.Properties.Date1904 == "true"
	sheetParts := map[string]string{}
	for _, link := range links.List {
		part, absolute := strings.CutPrefix(link.Target, "/")
		if !absolute {
			part = path.Join("xl", part)
		}
		switch path.Base(link.Type) {
		case "worksheet":
			sheetParts[link.ID] = part
		case "sharedStrings":
			err = b.readStrings(part)
		case "styles":
			err = b.readStyles(part)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, sheet := range book.Sheets {
		if sheet.part = sheetParts[sheet.ID]; sheet.part != "" {
			b.Sheets = append(b.Sheets, sheet)
		}
	}
	return b, nil
}

// read passes a part to use. The zip reader holds a part to its stated size, so that is all that needs checking.
func (b *Book) read(name string, use func(*xml.Decoder) error) error {
	file := b.parts[strings.ToLower(name)]
	if file == nil {
		return fmt.Errorf("the zip file has no %s", name)
	}
	if file.UncompressedSize64 > b.budget {
		return ErrTooLarge
	}
	b.budget -= file.UncompressedSize64
	part, err := file.Open()
	if err != nil {
		return err
	}
	defer func() { _ = part.Close() }()
	return use(xml.NewDecoder(part))
}

func (b *Book) decode(name string, into any) error {
	return b.read(name, func(d *xml.Decoder) error { return d.Decode(into) })
}

// each calls use at the start of every element of the given name.
func each(d *xml.Decoder, name string, use func(start xml.StartElement) error) error {
	for {
		token, err := d.RawToken()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if start, ok := token.(xml.StartElement); ok && start.Name.Local == name {
			err = use(start)
		}
		if err != nil {
			return err
		}
	}
}

func (b *Book) readStrings(part string) error {
	return b.read(part, func(d *xml.Decoder) error {
		return each(d, "si", func(xml.StartElement) error {
			content, err := readContent(d)
			b.strings = append(b.strings, unescape(content.text))
			return err
		})
	})
}

func (b *Book) readStyles(part string) error {
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var styles struct {
		Formats []format `xml:"numFmts>numFmt"`
		Cells   []format `xml:"cellXfs>xf"`
	}
	if err := b.decode(part, &styles); err != nil {
		return err
	}
	custom := map[int]Kind{}
	for _, f := range styles.Formats {
		custom[f.ID] = kindOfCode(f.Code)
	}
	for _, style := range styles.Cells {
		kind, isCustom := custom[style.ID]
		if !isCustom {
			kind = kindOfBuiltIn(style.ID)
		}
		b.styles = append(b.styles, kind)
	}
	return nil
}

// kindOfBuiltIn knows the number formats of ECMA-376 part 1, 18.8.30, those for East Asia included.
func kindOfBuiltIn(id int) Kind {
	switch {
	case id >= 18 && id <= 21, id == 32, id == 33, id == 45, id == 47:
		return TimeOfDay
	case id == 46:
		return Duration
	case id >= 14 && id <= 22, id >= 27 && id <= 36, id >= 50 && id <= 58:
		return Date
	}
	return Number
}

// kindOfCode says what a number format shows, from the letters that are not literal text.
func kindOfCode(code string) Kind {
	var letters strings.Builder
	code = strings.ToLower(code)
	for i := 0; i < len(code) && code[i] != ';'; i++ {
		switch c := code[i]; c {
		case '\\', '_', '*':
			i++
		case '"':
			inside, _, _ := strings.Cut(code[i+1:], `"`)
			i += len(inside) + 1
		case '[':
			inside, _, _ := strings.Cut(code[i+1:], "]")
			if i += len(inside) + 1; inside != "" && strings.Trim(inside, "hms") == "" {
				return Duration
			}
		default:
			letters.WriteByte(c)
		}
	}
	// Zeros are digits of a number, unless they are those of a second.
	switch shown := strings.Replace(letters.String(), "s.0", "s", 1); {
	case strings.ContainsAny(shown, "#?") || strings.Contains(shown, "general") || strings.HasPrefix(shown, "0"):
		return Number
	case strings.ContainsAny(shown, "yd"):
		return Date
	case strings.ContainsAny(shown, "hs"):
		return TimeOfDay
	case strings.Contains(shown, "m"):
		return Date
	}
	return Number
}
