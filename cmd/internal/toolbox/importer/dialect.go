package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/internal/csvfile"
	"github.com/parqflow/parqflow/internal/delimited"
	"github.com/parqflow/parqflow/internal/numeral"
	"github.com/parqflow/parqflow/internal/parquet/tree"
)

// dialect is how a CSV file is written.
type dialect struct {
	// decimal is 0 where neither the user nor the first rows have settled it.
	delimiter, decimal byte
	// cellIndexes says which cell of a line each field takes, and width how many cells a line has.
	cellIndexes []int
	width       int
	// padded means that the header has a space after each delimiter, so the values have one too.
	padded bool
}

// dialectOf reads all that comes before the rows, and returns the line that they start at.
func (j *job) dialectOf(file *csvfile.File) (d dialect, line int) {
	var header delimited.Record
	if j.SkipHeader {
		header = j.findHeader(file)
	}
	d = j.layoutOf(header.Fields)
	names, _, _ := strings.Cut(file.Head[header.At:], "\n")
	d.delimiter, d.padded = file.Delimiter, j.SkipHeader && file.Delimiter != '\t' && strings.Contains(names, string(file.Delimiter)+" ")
	d.decimal = cmp.Or(j.Decimal, j.guessDecimal(file, header.Line, d.cellIndexes))
	return d, header.Line + 1
}

func (j *job) guessDelimiter(head string) byte {
	commas := delimited.Scanner{Text: head, Delimiter: ','}
	if fields := len(j.root.Children); fields == 1 || len(commas.Record()) == fields {
		return ','
	}
	return delimited.Guess(head)
}

// sampleRows is how many rows the guesses look at.
const sampleRows = 200

// findHeader returns the first line that names every field, or else the first that is not blank.
func (j *job) findHeader(file *csvfile.File) (header delimited.Record) {
	for record := range file.Records() {
		namesAll := j.indexesIn(record.Fields) != nil
		if record.Err == nil && (namesAll || header.Fields == nil && !isBlank(record.Fields)) {
			if header.Fields != nil {
				j.warn(warning{"", "the lines above the header are skipped"})
			}
			header, header.Fields = record, slices.Clone(record.Fields)
		}
		if namesAll || record.Err != nil || record.Line > sampleRows {
			break
		}
	}
	return header
}

// guessDecimal returns the mark that the first rows' numbers need, or 0 where they need neither or both.
func (j *job) guessDecimal(file *csvfile.File, headerLine int, places []int) byte {
	var marks numeral.Marks
	for record := range file.Records() {
		for i, field := range j.root.Children {
			if record.Line > headerLine && isNumeric(field) && places[i] < len(record.Fields) {
				marks.Read(record.Fields[places[i]], '.')
			}
		}
		if record.Line >= headerLine+sampleRows {
			break
		}
	}
	if (marks.Point.N == 0) == (marks.Comma.N == 0) {
		return 0
	}
	mark, _, _ := marks.Decide(file.Delimiter)
	return mark
}

func isNumeric(n *tree.Node) bool {
	return n.IsFlat() && (n.Kind == tree.Signed || n.Kind == tree.Unsigned || n.Kind == tree.Float || n.Kind == tree.Float16 || n.Kind == tree.Decimal)
}

func isBlank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
}

// cellNamed returns the place of the first cell that holds a field's name, in any letter case if need be, or -1.
func cellNamed(cells []string, n *tree.Node) int {
	if at := slices.Index(cells, n.Name); at >= 0 {
		return at
	}
	return slices.IndexFunc(cells, func(cell string) bool { return strings.EqualFold(strings.TrimSpace(cell), n.Name) })
}

// indexesIn returns the index of each field's name, or nil unless cells name them all.
func (j *job) indexesIn(cells []string) (places []int) {
	for _, n := range j.root.Children {
		at := cellNamed(cells, n)
		if at < 0 || slices.Contains(places, at) {
			return nil
		}
		places = append(places, at)
	}
	return places
}

// layoutOf goes by the header where that names every field, and else by the schema's order.
func (j *job) layoutOf(header []string) (d dialect) {
	d.cellIndexes, d.width = j.indexesIn(header), len(header)
	if d.cellIndexes != nil {
		for i, name := range header {
			if name != "" && !slices.Contains(d.cellIndexes, i) {
				j.warn(dropped(name))
			}
		}
		return d
	}
	for i, n := range j.root.Children {
		if at := cellNamed(header, n); at >= 0 && at != i {
			j.warn(warning{"order", fmt.Sprintf("the header does not name every field, so columns are taken in the schema's order: %q from column %d, though the header has it in column %d", n, i+1, at+1)})
		}
		d.cellIndexes = append(d.cellIndexes, i)
	}
	d.width = len(d.cellIndexes)
	return d
}
