package tabular

import (
	"cmp"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/schema/internal/rowset"
	"github.com/parqflow/parqflow/schema/internal/table"
	"github.com/parqflow/parqflow/schema/internal/workbook"
)

// sheetReader reads the rows of one sheet.
type sheetReader struct {
	reader   *Reader
	from1904 bool
	builder  *rowset.Builder
	// held are the rows that wait: the first until the table is found in the sample, and later ones in case they are its footer.
	held   []sheetRow
	sample table.Sample
	// The reading is nil until then.
	*reading
	cells                          []*rowset.Cell
	uncalculated, merged, duration fault.Tally
	// found is what this reading has seen so far. Known is the whole of it from an earlier one, or nil.
	found sheetFacts
	known *sheetFacts
	// spanning are the merged cells that reach below the last row.
	spanning []spanningCell
}

type sheetRow struct {
	number int
	cells  []workbook.Cell
	apart  bool
}

func (s *sheetReader) row(number int, cells []workbook.Cell) error {
	o := s.reader.Options
	if !slices.ContainsFunc(cells, isFilled) || number < o.HeaderRow {
		return nil
	}
	row := sheetRow{number, slices.Clone(cells), len(s.held) > 0 && number > s.held[len(s.held)-1].number+1}
	s.dropPlaceholders(row.cells)
	s.held = append(s.held, row)
	if s.reading == nil {
		if s.sample.Add(s.tableRow(row)) || number <= o.DataRow {
			return nil
		}
		return s.start()
	}
	if len(s.held) < 2*table.MostFooterRows {
		return nil
	}
	return s.putHeld(table.MostFooterRows)
}

func isFilled(c workbook.Cell) bool { return strings.TrimSpace(c.Text) != "" }

func (s *sheetReader) tableRow(row sheetRow) table.Row {
	out := table.Row{Number: row.number, Apart: row.apart, Cells: make([]table.Cell, row.cells[len(row.cells)-1].Column+1)}
	for _, c := range row.cells {
		to := table.CellOf(c.Text)
		switch reading, isDate := s.date(c); {
		case isDate:
			to = table.Cell{Text: strings.TrimSuffix(reading.String(), "T00:00:00"), Class: table.Time}
		case c.Kind == workbook.TimeOfDay:
			to = table.Cell{Text: timeOfDay(c), Class: table.Time}
		case c.Kind == workbook.Error || c.Kind == workbook.Uncalculated:
			to.Class = table.Gap
		case c.Kind == workbook.Boolean:
			to.Class = table.Boolean
		}
		out.Cells[c.Column] = to
	}
	return out
}

// start finds the table.
func (s *sheetReader) start() (err error) {
	s.reader.dataRow = s.belowMergedHeading()
	s.reading, err = s.reader.start(s.sample.Rows, "row", 0)
	if err != nil {
		return err
	}
	// Only text cells have a decimal mark, and the sample does not tell those from numbers.
	s.reading.decimal, s.cells = cmp.Or(s.Options.Decimal, s.reader.decimal, '.'), s.reading.cells(s.builder)
	s.held = slices.DeleteFunc(s.held, func(row sheetRow) bool { return row.number < s.DataRow })
	if s.Chunked {
		s.builder.Flush = func(rows *rowset.Rows) error { return s.take(rows, sumsOf(rows, nil), table.Footer{}) }
	}
	return nil
}

// putHeld reads all but the last few of the rows that wait.
func (s *sheetReader) putHeld(keep int) error {
	n := max(0, len(s.held)-keep)
	for _, row := range s.held[:n] {
		if err := s.put(row); err != nil {
			return err
		}
	}
	s.held = slices.Delete(s.held, 0, n)
	return nil
}

func (s *sheetReader) put(row sheetRow) error {
	if at := slices.IndexFunc(row.cells, isFilled); row.cells[at].Kind == workbook.Text {
		first, alone := strings.TrimSpace(row.cells[at].Text), !slices.ContainsFunc(row.cells[at+1:], isFilled)
		switch verdict := s.Judge(first, row.cells[at].Column, alone, func() table.Row { return s.tableRow(row) }); verdict {
		case table.Data:
		case table.OtherHeader:
			return s.secondHeader(row.number)
		default:
			s.skipped[verdict].Add(fault.Tally{N: 1, Row: row.number, Text: first})
			if verdict != table.PossibleTotal {
				return nil
			}
		}
	}
	for i := 0; s.builder.Row == 0 && i < len(s.names); i++ {
		s.cells[i].Null()
	}
	for _, c := range s.withMerged(row) {
		for len(s.cells) <= c.Column {
			name := table.Unnamed(len(s.cells))
			for slices.Contains(s.names, name) {
				name += "_"
			}
			s.cells = append(s.cells, s.builder.Column(name))
		}
		s.putCell(s.cells[c.Column], c, row.number)
		// A workbook holds each text once, however many cells show it.
		if int64(s.builder.Bytes) > s.builder.Limits.Bytes+int64(rowset.ChunkBytes) {
			return workbook.ErrTooLarge
		}
	}
	return s.builder.EndRow()
}

// close reads the rows that still wait, less the footer.
func (s *sheetReader) close() error {
	if s.reading == nil && len(s.held) == 0 {
		return nil
	}
	if s.reading == nil {
		if err := s.start(); err != nil {
			return err
		}
	}
	footer := s.Footer(func(yield func(table.Row) bool) {
		for _, row := range slices.Backward(s.held) {
			if !yield(s.tableRow(row)) {
				return
			}
		}
	}, s.Options.FooterRows)
	if err := s.putHeld(len(footer.Notes) + len(footer.Totals)); err != nil {
		return err
	}
	s.builder.Flush = nil // The totals must be in the last chunk.
	if err := s.putHeld(len(footer.Notes)); err != nil {
		return err
	}
	rows, err := s.builder.Rows()
	if err == nil {
		err = s.take(rows, sumsOf(rows, footer.Totals), footer)
	}
	if err != nil {
		return err
	}
	s.report(s.uncalculated, "formula", "%s with no saved result stored as null (open and save the workbook to calculate them); the first is in column %s")
	s.report(s.merged, "cell", "%s given the value of the merged cell above; the first is in column %s")
	s.report(s.duration, "duration", "%s stored as a number of days; the first is in column %s")
	return s.finish()
}
