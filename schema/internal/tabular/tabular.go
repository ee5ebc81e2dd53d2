// Package tabular reads CSV files and XLSX workbooks into rows.
package tabular

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/internal/delimited"
	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/clock"
	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/schema/internal/rowset"
	"github.com/parqflow/parqflow/schema/internal/table"
)

// ErrReadAgain ends a reading that has disproved its guess of the decimal mark, or of how a sheet ends. The next knows better.
var ErrReadAgain = errors.New("the input must be read again")

// Reader reads one input, as often as it takes.
type Reader struct {
	Options *option.Options
	// Emit receives the rows: once, unless Chunked is set. Note receives warnings.
	Emit    func(*rowset.Rows) error
	Note    func(string)
	Chunked bool

	// decimal is the mark that an earlier reading has found.
	decimal byte
	// sheets has what earlier readings have found by the end of each sheet.
	sheets map[string]*sheetFacts
	// dataRow is the row below a sheet's merged heading, or 0.
	dataRow int
}

func (r *Reader) notef(format string, args ...any) { r.Note(fmt.Sprintf(format, args...)) }

// reading is the state of one pass over a table.
type reading struct {
	*Reader
	*table.Layout
	// noun is what the format calls a row.
	noun               string
	names              []string
	delimiter, decimal byte
	// aligned is set for columns that stand under each other, with spaces between.
	aligned delimited.Alignment
	findings
	sums totals
	// doubted is set once the numbers so far speak against the decimal mark. No rows are then emitted.
	doubted bool
}

// findings is what reading found besides the rows.
type findings struct {
	marks             marks
	errorCells, short fault.Tally
	skipped           [table.OtherHeader]fault.Tally
}

func (f *findings) add(other *findings) {
	f.marks.Add(&other.marks.Marks)
	f.errorCells.Add(other.errorCells)
	f.short.Add(other.short)
	for i := range f.skipped {
		f.skipped[i].Add(other.skipped[i])
	}
}

// start finds the table among its first rows, and reports what it leaves out.
func (r *Reader) start(rows []table.Row, noun string, delimiter byte) (*reading, error) {
	o := r.Options
	if o.HeaderRow > 0 && (len(rows) == 0 || rows[0].Number != o.HeaderRow) {
		return nil, fault.Errorf(fault.ErrUnusable, "%s %d, which headerRow names, is empty or does not exist", noun, o.HeaderRow)
	}
	layout, err := table.Find(rows, o.HeaderRow, cmp.Or(o.DataRow, r.dataRow))
	if err != nil {
		return nil, fault.Errorf(fault.ErrUnusable, "no %s holds column names; the first is %s. Set headerRow to the number of the %[1]s with the names, or to none",
			noun, fault.Quote(rows[0].String()))
	}
	var declared []string
	for _, field := range o.Schema {
		declared = append(declared, field.Name)
	}
	t := &reading{Reader: r, Layout: layout, noun: noun, names: layout.Names(rows, declared), delimiter: delimiter, sums: totals{}}
	if limit := o.Limits.OrDefaults().Columns; len(t.names) > limit {
		return nil, fault.TooManyColumns(limit)
	}
	t.decimal = cmp.Or(o.Decimal, r.decimal, guessDecimal(rows, layout.DataRow, delimiter))
	t.reportHeading()
	return t, nil
}

func (t *reading) reportHeading() {
	if len(t.Header) > 1 {
		t.notef("the column names are joined from %ss %d and %d; headerRow chooses one", t.noun, t.Header[0].Number, t.Header[1].Number)
	}
	if len(t.Above) > 0 {
		t.notef("the column names are taken from %s %d, skipping %s above it, such as %s; headerRow overrides this",
			t.noun, t.Header[len(t.Header)-1].Number, fault.Plural(len(t.Above), t.noun), fault.Quote(t.Above[0].String()))
	}
	for i, row := range t.Below {
		if i == fault.MostNamed/2 {
			t.notef("%s skipped before the readings", fault.Plural(len(t.Below)-i, "more "+t.noun))
			break
		}
		what := "no readings"
		if t.HoldsUnits(row) {
			what = "units"
		}
		t.notef("%s %d holds %s and is skipped: %s; dataRow overrides this", t.noun, row.Number, what, fault.Quote(row.String()))
	}
	renamed := 0
	for i, given := range t.Given {
		if given.Text != "" && !strings.ContainsAny(given.Text, "\r\n") && given.Text != t.names[i] && renamed < fault.MostNamed/2 {
			t.notef("the name %q is used twice, so column %d is stored as %q", given.Text, i+1, t.names[i])
			renamed++
		}
	}
}

// cells returns the builder's cells in the order of the columns, each with what its heading says of times.
func (t *reading) cells(b *rowset.Builder) []*rowset.Cell {
	cells := make([]*rowset.Cell, len(t.names))
	for i, name := range t.names {
		cells[i] = b.Column(name)
		cells[i].Optional = name == table.Unnamed(i) && (i >= len(t.Given) || t.Given[i].Text == "")
		stated := cell.Extra{Zone: clock.ZoneIn(name, t.Options.Timezone), Order: clock.OrderIn(name)}
		for _, row := range t.Below {
			text := row.Cell(i).Text
			stated.Zone, stated.Order = cmp.Or(stated.Zone, clock.ZoneIn(" "+text, t.Options.Timezone)), cmp.Or(stated.Order, clock.OrderIn(text))
		}
		if stated != (cell.Extra{}) {
			cells[i].Extra = &stated
		}
	}
	return cells
}

// secondHeader refuses a table whose columns change their meaning.
func (t *reading) secondHeader(number int) error {
	return fault.Errorf(fault.ErrUnusable, "%s %d is a second header, with other names; save what is under it as a table of its own", t.noun, number)
}

// take emits a chunk, with what [sumsOf] gives for it. The last comes with the table's footer, whose totals are still among its rows.
func (t *reading) take(rows *rowset.Rows, sums []total, footer table.Footer) error {
	mark, _, err := t.marks.Decide(t.delimiter)
	if t.Options.Decimal == 0 && t.Reader.decimal == 0 && t.marks != (marks{}) && (mark != t.decimal || err != nil) {
		t.doubted = true
	}
	if t.doubted {
		return nil
	}
	left := footer.Notes
	if t.sums.add(rows, sums, footer.Totals) {
		rows.Truncate(rows.N - len(footer.Totals))
		left = slices.Concat(footer.Totals, left)
		t.skipped[table.PossibleTotal].N -= len(footer.Totals)
	}
	if len(left) > 0 {
		t.notef("%s of totals or notes below the table left out; the first is %s on %s %d; footerRows overrides this",
			fault.Plural(len(left), t.noun), fault.Quote(left[0].String()), t.noun, left[0].Number)
	}
	rows.Headed = true
	return t.Emit(rows)
}

// finish settles the decimal mark, and reports what was skipped.
func (t *reading) finish() error {
	if t.Options.Decimal == 0 {
		mark, note, err := t.marks.Decide(t.delimiter)
		if err != nil {
			return fault.Errorf(fault.ErrUnusable, "%w", err)
		}
		t.Reader.decimal = mark
		if t.doubted {
			return ErrReadAgain
		}
		t.Note(note)
	}
	t.report(t.errorCells, "error cell", "%s stored as null; the first is %s")
	t.report(t.skipped[table.Total], t.noun, "%s of totals skipped; the first starts with %s")
	t.report(t.skipped[table.PossibleTotal], t.noun, "%s of totals stored like any other; the first starts with %s")
	t.report(t.skipped[table.Note], "marker or comment "+t.noun, "%s skipped; the first is %s")
	t.report(t.skipped[table.HeadingAgain], t.noun, "%s skipped for repeating the header; the first starts with %s")
	t.report(t.short, t.noun, "%s with too few fields, filled with nulls; the first ends before column %s")
	return nil
}

// report words a tally. Format takes the count and the first text.
func (t *reading) report(tally fault.Tally, noun, format string) {
	if tally.N > 0 {
		t.notef(format+" on %s %d", fault.Plural(tally.N, noun), fault.Quote(tally.Text), t.noun, tally.Row)
	}
}
