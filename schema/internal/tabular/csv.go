package tabular

import (
	"cmp"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/internal/csvfile"
	"github.com/parqflow/parqflow/internal/delimited"
	"github.com/parqflow/parqflow/internal/numeral"
	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/internal/textblock"
	"github.com/parqflow/parqflow/schema/internal/table"
)

// ReadCSV reads CSV text. Declared says that a name or content type calls it that, so that one line is a header.
func (r *Reader) ReadCSV(text *textblock.Reader, declared bool) error {
	file, err := csvfile.Open(text, r.Options.Delimiter, r.guessDelimiter)
	if err != nil {
		return err
	}
	t, err := r.startCSV(file, text.Ended(), declared)
	if t == nil {
		return err
	}
	err = csvfile.Read(file, t.DataRow, func() *csvParser { return newCSVParser(t) }, func(p *csvParser) error {
		if p.failure != nil {
			return p.failure
		}
		t.findings.add(&p.found)
		return t.take(p.parsed, p.sums, p.footer)
	})
	if errors.Is(err, csvfile.ErrLongRecord) {
		return fault.Errorf(fault.ErrMalformed, "CSV %w", err)
	}
	if err != nil {
		return err
	}
	return t.finish()
}

// guessDelimiter takes numbers with commas under a single name for one column, since as two they would have no names.
func (r *Reader) guessDelimiter(head string) byte {
	guess := delimited.Guess(head)
	if guess != ',' || r.Options.HeaderRow != 0 || r.Options.Decimal == '.' {
		return guess
	}
	name := delimited.Line(head)
	if strings.ContainsAny(name, ",;") || table.CellOf(name).Class != table.Text || !strings.Contains(head, ",") {
		return guess
	}
	for line := range strings.Lines(head[len(name):]) {
		line = strings.TrimSpace(line)
		if strings.Contains(line, ";") || strings.Contains(line, ",") && numeral.Plain(line, ',') == "" {
			return guess
		}
	}
	return ';'
}

// startCSV reads all that comes before the data. For an empty file it returns nil and no error.
func (r *Reader) startCSV(file *csvfile.File, whole, declared bool) (*reading, error) {
	if isMarkup(file.Head) {
		return nil, fault.Errorf(fault.ErrMalformed, "the input is HTML or XML, whatever its name says; open it in a spreadsheet and save it as .xlsx or CSV")
	}
	rows, broken := sampleRows(file, r.Options)
	oneLine := len(rows) == 1 && whole && r.Options.HeaderRow == 0
	switch {
	case errors.Is(broken, fault.ErrTooLarge), broken != nil && rows[0].Broken && (len(rows) == 1 || r.Options.HeaderRow > 0):
		return nil, broken
	case len(rows) == 0 && !whole:
		return nil, fault.Errorf(fault.ErrMalformed, "CSV: no whole line is in the first megabyte; a quote may be unclosed")
	case len(rows) == 0 && (r.Options.HeaderRow <= 0 || file.Head == ""):
		return nil, nil
	case oneLine && !declared:
		return nil, fault.Errorf(fault.ErrMalformed, "the input is not JSON, nor CSV with rows under a header (curl -d drops line ends; --data-binary keeps them): %s", fault.Quote(strings.TrimSpace(file.Head)))
	}
	t, err := r.start(rows, "line", file.Delimiter)
	if err != nil {
		return nil, cmp.Or(broken, err)
	}
	if slices.ContainsFunc(t.Header, func(r table.Row) bool { return r.Broken }) || len(t.Above) > 0 && t.Above[len(t.Above)-1].Broken && len(rows) == len(t.Above)+1 {
		return nil, broken
	}
	if file.Delimiter == ' ' {
		t.aligned = delimited.Align(linesBetween(file, t.DataRow, rows[len(rows)-1].Number), len(t.names))
	}
	if oneLine {
		r.Note("there are no rows under the header")
	}
	if len(t.names) == 1 && strings.ContainsAny(t.names[0], " \t,;|") && r.Options.Delimiter == 0 {
		r.notef("the file is read as one column, %s; if it has more, set delimiter", fault.Quote(t.names[0]))
	}
	return t, nil
}

// linesBetween yields the lines of a file's head whose numbers lie in a range.
func linesBetween(file *csvfile.File, first, last int) iter.Seq[string] {
	return func(yield func(string) bool) {
		for record := range file.Records() {
			if record.Line > last || record.Line >= first && !yield(delimited.Line(file.Head[record.At:])) {
				return
			}
		}
	}
}

// isMarkup recognises the web pages and XML that some programs save under the name of a spreadsheet.
func isMarkup(head string) bool {
	start := strings.ToLower(strings.TrimSpace(head[:min(len(head), 64)]))
	return slices.ContainsFunc([]string{"<?xml", "<!doctype", "<html", "<table"}, func(tag string) bool { return strings.HasPrefix(start, tag) })
}

// sampleRows reads the first rows that are not empty. The error is that of the first with bad quotes, or of one that is too wide.
func sampleRows(file *csvfile.File, o *option.Options) (rows []table.Row, err error) {
	var sample table.Sample
	limit, next := o.Limits.OrDefaults().Columns, 0
	for record := range file.Records() {
		if record.Line < o.HeaderRow || isBlank(record.Fields) {
			continue
		}
		if len(record.Fields) > limit && !isBlank(record.Fields[limit:]) {
			return nil, fault.TooManyColumns(limit)
		}
		if record.Err != nil && err == nil {
			err = badLine(record.Line, ": %w", record.Err)
		}
		record.Fields = record.Fields[:min(len(record.Fields), limit)]
		row := rowOf(record)
		row.Apart, next = next > 0 && record.Line > next, lineAfter(record)
		if !sample.Add(row) && record.Line > o.DataRow {
			break
		}
	}
	return sample.Rows, err
}

func isBlank(fields []string) bool {
	return !slices.ContainsFunc(fields, func(field string) bool { return strings.TrimSpace(field) != "" })
}

func rowOf(record delimited.Record) table.Row {
	row := table.Row{Number: record.Line, Cells: make([]table.Cell, len(record.Fields)), Broken: record.Err != nil}
	for i, field := range record.Fields {
		row.Cells[i] = table.CellOf(strings.Clone(field))
	}
	return row
}

func lineAfter(record delimited.Record) int {
	line := record.Line + 1
	for _, field := range record.Fields {
		line += delimited.Lines(field)
	}
	return line
}

// cutFooter finds the footer of the last block, and takes its notes off the text.
func (p *csvParser) cutFooter() {
	type place struct {
		line, at int
		apart    bool
	}
	const window = 16 << 10
	var places []place
	from, next := delimited.Cut(p.Text[:max(0, len(p.Text)-window)], p.delimiter), 0
	for record := range delimited.Records(p.Text[from:], p.block.LineAt(from), p.delimiter) {
		if !isBlank(record.Fields) {
			places, next = append(places, place{record.Line, from + record.At, next > 0 && record.Line > next}), lineAfter(record)
		}
	}
	p.footer = p.Footer(func(yield func(table.Row) bool) {
		for _, place := range slices.Backward(places) {
			if !yield(p.rowAt(place.at, place.line, place.apart)) {
				return
			}
		}
	}, p.Options.FooterRows)
	if n := len(p.footer.Notes); n > 0 {
		p.Text = p.Text[:places[len(places)-n].at]
	}
}

// rowAt returns the record at a position. A time with no delimiter or line end after it is where the file was cut, and so only text.
func (p *csvParser) rowAt(at, line int, apart bool) (row table.Row) {
	for record := range delimited.Records(p.Text[at:], line, p.delimiter) {
		row = rowOf(record)
		break
	}
	row.Apart = apart
	if len(row.Cells) == 1 && row.Cells[0].Text == p.Text[at:] && row.Cells[0].Class == table.Time {
		row.Cells[0].Class = table.Text
	}
	return row
}
