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

// readCSV gives each field of a line to the schema's field in the same place.
func (t *table) readCSV(text *bufio.Reader) error {
	r := csv.NewReader(text)
	r.Comma, r.FieldsPerRecord, r.ReuseRecord = rune(t.delimiter(text)), -1, true
	for header := t.SkipHeader; ; {
		start := r.InputOffset()
		cells, err := r.Read()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("it is not valid CSV: %w", err)
		case len(t.root.Children) > 1 && isBlank(cells) && !t.allOptional(cells):
		case header:
			header = false
			t.checkHeader(cells)
		default:
			if err := t.addCells(cells, r.Comma); err != nil {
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

// named counts the cells that name a field, and those of them that are not in its place.
func (t *table) named(cells []string) (named, misplaced int) {
	for i, cell := range cells {
		names := func(n *tree.Node) bool { return strings.EqualFold(n.Name, strings.TrimSpace(cell)) }
		if slices.ContainsFunc(t.root.Children, names) {
			if named++; i >= len(t.root.Children) || !names(t.root.Children[i]) {
				misplaced++
			}
		}
	}
	return named, misplaced
}

func (t *table) checkHeader(cells []string) {
	if _, misplaced := t.named(cells); misplaced > 0 {
		t.Warn("the header has the schema's names in another order; columns are taken by their place, not by their name")
	}
}

func (t *table) headerHint(cells []string) string {
	if named, _ := t.named(cells); named == 0 {
		return ""
	}
	if t.SkipHeader {
		return "; this looks like a header, and --skip-header skips only the first line"
	}
	return "; if this line is a header, use --skip-header"
}

func (t *table) addCells(cells []string, delimiter rune) error {
	fields := t.root.Children
	if len(cells) < len(fields) || !isBlank(cells[len(fields):]) {
		return fmt.Errorf("it has %d fields, and the schema has %d", len(cells), len(fields))
	}
	for i, n := range fields {
		if err := t.addCell(n, cells[i], delimiter); err != nil {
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
