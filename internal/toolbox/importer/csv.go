package importer

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/parquet/tree"
	"github.com/parqflow/parqflow/schema"
)

func (t *table) readCSV(text *bufio.Reader) error {
	r := csv.NewReader(text)
	r.Comma, r.FieldsPerRecord, r.ReuseRecord = rune(t.delimiter(text)), -1, true
	for header, layout := t.SkipHeader, t.layoutOf(nil); ; {
		start := r.InputOffset()
		cells, err := r.Read()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("it is not valid CSV: %w", err)
		case len(t.root.Children) > 1 && isBlank(cells) && !t.allOptional(cells):
		case header:
			header, layout = false, t.layoutOf(cells)
			r.TrimLeadingSpace = r.Comma != '\t' && len(cells) > 1 && strings.HasPrefix(cells[1], " ")
		default:
			if err := t.addCells(cells, layout, r.Comma); err != nil {
				line, _ := r.FieldPos(0)
				return fmt.Errorf("line %d: %w%s", line, err, t.headerHint(cells))
			}
			if err := t.endRow(int(r.InputOffset() - start)); err != nil {
				return err
			}
		}
	}
}

// delimiter also takes the line "sep=;" with which Excel states it.
func (t *table) delimiter(text *bufio.Reader) byte {
	head, _ := text.Peek(text.Size()) // a failure shows again when the rows are read
	first, _, _ := strings.Cut(string(head), "\n")
	if stated, ok := strings.CutPrefix(strings.TrimSuffix(first, "\r"), "sep="); ok && len(stated) == 1 {
		_, _ = text.Discard(len(first))
		return stated[0]
	}
	if fields, _ := csv.NewReader(strings.NewReader(string(head))).Read(); len(fields) == len(t.root.Children) || len(t.root.Children) == 1 {
		return cmp.Or(t.Delimiter, ',')
	}
	return cmp.Or(t.Delimiter, schema.GuessDelimiter(head))
}

func isBlank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
}

// allOptional reports whether blank cells make a row. Otherwise they are a spreadsheet's empty line.
func (t *table) allOptional(cells []string) bool {
	return len(cells) == len(t.root.Children) && !slices.ContainsFunc(t.root.Children, func(n *tree.Node) bool {
		return n.Is(format.Required) && n.Kind != tree.Text
	})
}

// cellNamed returns the place of the first cell that holds a field's name, in any letter case if need be, or -1.
func cellNamed(cells []string, n *tree.Node) int {
	if at := slices.Index(cells, n.Name); at >= 0 {
		return at
	}
	return slices.IndexFunc(cells, func(cell string) bool { return strings.EqualFold(strings.TrimSpace(cell), n.Name) })
}

// cellLayout says which cell of a line each field takes, and how many cells a line has.
type cellLayout struct {
	places []int
	width  int
}

// layoutOf goes by the header where that names every field, and else by the schema's order.
func (t *table) layoutOf(header []string) cellLayout {
	byName, inOrder := cellLayout{width: len(header)}, cellLayout{width: len(t.root.Children)}
	for i, n := range t.root.Children {
		if at := cellNamed(header, n); at >= 0 && !slices.Contains(byName.places, at) {
			byName.places = append(byName.places, at)
		}
		inOrder.places = append(inOrder.places, i)
	}
	if len(byName.places) < len(inOrder.places) {
		return inOrder
	}
	for i, name := range header {
		if name != "" && !slices.Contains(byName.places, i) {
			t.warnDropped(name)
		}
	}
	return byName
}

func (t *table) headerHint(cells []string) string {
	switch {
	case !slices.ContainsFunc(t.root.Children, func(n *tree.Node) bool { return cellNamed(cells, n) >= 0 }):
		return ""
	case t.SkipHeader:
		return "; this looks like a header, and --skip-header skips only the first line"
	}
	return "; if this line is a header, use --skip-header"
}

func (t *table) addCells(cells []string, layout cellLayout, delimiter rune) error {
	if len(cells) < layout.width || !isBlank(cells[layout.width:]) {
		return fmt.Errorf("it has %d fields, where %d are expected", len(cells), layout.width)
	}
	for i, n := range t.root.Children {
		if err := t.addCell(n, cells[layout.places[i]], delimiter); err != nil {
			return err
		}
	}
	return nil
}

// addCell takes an empty cell as null, and a nested field as JSON.
func (t *table) addCell(n *tree.Node, cell string, delimiter rune) error {
	switch {
	case cell == "" && !n.Is(format.Required):
		t.addAbsent(n, 0)
		return nil
	case !n.IsFlat():
		if err := value.Validate([]byte(cell), schema.DefaultMaxDepth); err != nil {
			return fmt.Errorf("field %q is nested, and its cell is not JSON: %w", n, err)
		}
		return t.addField(n, value.Raw(strings.TrimSpace(cell)), 0)
	case cell == "" && n.Kind != tree.Text && n.Kind != tree.Binary:
		return required(n)
	case delimiter != ',' && (n.Kind == tree.Float || n.Kind == tree.Float16 || n.Kind == tree.Decimal):
		cell = t.withPoint(cell)
	}
	return t.add(n, 0, cell)
}

// withPoint turns a decimal comma into a point. Unless the user has said so, 1,250 is left to be refused.
func (t *table) withPoint(number string) string {
	whole, fraction, found := strings.Cut(number, ",")
	mayBeThousands := len(fraction) == 3 && strings.Trim(whole, " -0") != ""
	if t.Decimal == ',' {
		whole = strings.ReplaceAll(whole, ".", "")
	} else if !found || mayBeThousands || t.Decimal == '.' {
		return number
	}
	return strings.TrimSuffix(whole+"."+fraction, ".")
}
