package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/sys/cpu"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/csvfile"
	"github.com/parqflow/parqflow/internal/delimited"
	"github.com/parqflow/parqflow/internal/numeral"
	"github.com/parqflow/parqflow/internal/parquet/tree"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/internal/textblock"
)

// csvParser reads blocks of whole records.
type csvParser struct {
	*table
	dialect
	skipsHeader bool
	// numeric marks the fields whose cells may have a decimal comma, thousands marks or a sign behind.
	numeric []bool
	cells   []string
	_       cpu.CacheLinePad // another core writes to the next parser
}

func (j *job) readCSV() error {
	file, err := csvfile.Open(j.text, j.Delimiter, j.guessDelimiter)
	if err != nil {
		return err
	}
	d, line := j.dialectOf(file)
	newParser := func() *csvParser {
		p := &csvParser{table: newTable(j.root, j.Options.Options), dialect: d, skipsHeader: j.SkipHeader}
		for _, n := range j.root.Children {
			p.numeric = append(p.numeric, isNumeric(n))
		}
		return p
	}
	return csvfile.Read(file, line, newParser, func(p *csvParser) error { return j.take(p.table) })
}

// Parse implements [textblock.Parser].
func (p *csvParser) Parse(block textblock.Block) {
	p.reset()
	s := delimited.Scanner{Text: block.Text, Delimiter: p.delimiter, KeepsPadding: !p.padded}
	for p.failure = nil; !s.Done() && p.failure == nil; {
		start := s.At
		p.cells = s.AppendRecord(p.cells[:0])
		switch {
		case s.Err != nil:
			p.failure = fmt.Errorf("line %d is not valid CSV: %w", block.LineAt(s.At), s.Err)
		case block.Text[start] == '\n' || block.Text[start] == '\r':
		case len(p.root.Children) > 1 && isBlank(p.cells) && !p.takesBlanks():
		default:
			if err := p.addCells(); err != nil {
				p.failure = fmt.Errorf("line %d: %w%s", block.LineAt(start), err, p.headerHint())
			}
			p.rows++
		}
	}
}

// takesBlanks reports whether blank cells make a row. Otherwise they are a spreadsheet's empty line.
func (p *csvParser) takesBlanks() bool {
	return len(p.cells) == len(p.root.Children) && !slices.ContainsFunc(p.root.Children, func(n *tree.Node) bool {
		return n.Is(format.Required) && n.Kind != tree.Text
	})
}

func (p *csvParser) headerHint() string {
	switch {
	case !slices.ContainsFunc(p.root.Children, func(n *tree.Node) bool { return cellNamed(p.cells, n) >= 0 }):
		return ""
	case p.skipsHeader:
		return "; this looks like a header, and --skip-header skips only one"
	}
	return "; if this line is a header, use --skip-header"
}

func (p *csvParser) addCells() error {
	if len(p.cells) < p.width || !isBlank(p.cells[p.width:]) {
		return fmt.Errorf("it has %d fields, where %d are expected", len(p.cells), p.width)
	}
	for i, n := range p.root.Children {
		var err error
		if cell := p.cells[p.cellIndexes[i]]; p.numeric[i] && cell != "" {
			err = p.addNumber(n, cell)
		} else {
			err = p.addCell(n, cell)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addCell takes an empty cell as null, and a nested field as JSON.
func (p *csvParser) addCell(n *tree.Node, cell string) error {
	switch {
	case cell == "" && !n.Is(format.Required):
		p.addAbsent(n, 0)
		return nil
	case !n.IsFlat():
		if err := value.Validate([]byte(cell), option.DefaultMaxDepth); err != nil {
			return fmt.Errorf("field %q is nested, and its cell is not JSON: %w", n, err)
		}
		return p.addField(n, value.Raw(strings.TrimSpace(cell)), 0)
	case cell == "" && n.Kind != tree.Text && n.Kind != tree.Binary:
		return required(n)
	}
	return p.add(n, 0, cell)
}

// addNumber reads a number by the file's decimal mark. Where that is not settled, the number must have only one reading.
func (p *csvParser) addNumber(n *tree.Node, cell string) error {
	takesPoints := p.decimal == '.' || p.decimal == 0 && p.delimiter != ';'
	if takesPoints && p.add(n, 0, cell) == nil {
		return nil
	}
	cell = strings.TrimSpace(cell)
	if cell == "" {
		return p.addCell(n, cell)
	}
	plain := numeral.Plain(cell, cmp.Or(p.decimal, '.'))
	if p.decimal == 0 {
		asComma := numeral.Plain(cell, ',')
		if plain != "" && asComma != "" && plain != asComma {
			return fmt.Errorf("column %q: %q could hold a decimal mark or a thousands mark; set -o decimal=point or -o decimal=comma", n, cell)
		}
		plain = cmp.Or(plain, asComma)
	}
	if plain == "" && p.decimal == ',' && strings.Contains(cell, ".") {
		return fmt.Errorf("column %q: %q is not a number with a decimal comma, as the file's others are", n, cell)
	}
	return p.add(n, 0, cmp.Or(plain, cell))
}
