package schema

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parqflow/parqflow/schema/internal/clock"
	"github.com/parqflow/parqflow/schema/internal/table"
	"github.com/parqflow/parqflow/schema/internal/workbook"
)

func (r *reading) readWorkbook(source io.ReaderAt, size int64) error {
	// A file may be of any size, but no real workbook is packed as tightly as this.
	const tightestPacking = 100
	budget := r.options.Limits.orDefaults().Bytes
	if r.chunked && !r.isBody {
		budget = max(budget, tightestPacking*size)
	}
	book, err := workbook.Open(source, size, uint64(budget))
	if err == nil {
		err = r.readSheet(book)
	}
	_, aboutData := errors.AsType[*dataError](err)
	_, aboutFile := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil, aboutData, aboutFile, errors.Is(err, errStopped):
		return err
	case errors.Is(err, workbook.ErrTooLarge):
		return Errorf(ErrTooLarge, "the workbook expands past the limit of %d bytes; save the sheet as CSV, or raise the limit", budget)
	}
	return Errorf(ErrMalformed, "the input is not an XLSX workbook, or is damaged: %v", err)
}

// readSheet reads the sheet that the options name, or else the first that is visible and not empty.
func (r *reading) readSheet(book *workbook.Book) error {
	var names []string
	for _, sheet := range book.Sheets {
		names = append(names, fmt.Sprintf("%q", sheet.Name))
	}
	wanted := r.options.Sheet
	for i, sheet := range book.Sheets {
		if wanted == "" && sheet.State != "" && sheet.State != "visible" || wanted != "" && !strings.EqualFold(wanted, sheet.Name) {
			continue
		}
		s := &sheetReader{reading: r, from1904: book.From1904, builder: r.builder()}
		if others := slices.Delete(slices.Clone(names), i, i+1); len(others) > 0 {
			s.builder.Warn("sheet %s was read, and not %s; the sheet option chooses another", names[i], listNames(others))
		}
		if err := book.Rows(sheet, s.row); err != nil {
			return fmt.Errorf("sheet %s: %w", names[i], err)
		}
		if len(s.sample) > 0 || s.heading != nil || wanted != "" {
			return s.close()
		}
	}
	if wanted != "" {
		return Errorf(ErrUnusable, "the workbook has no sheet %q. Sheets: %s", wanted, listNames(names))
	}
	r.note("no visible sheet has any cells; the sheet option chooses among " + listNames(names))
	return nil
}

type sheetReader struct {
	*reading
	from1904 bool
	builder  *Builder
	// sample holds the first rows until the heading is known.
	sample                                                   []sheetRow
	heading                                                  *heading
	cells                                                    []*Cell
	errorCells, uncalculated, duration, summaries, headlines tally
}

type sheetRow struct {
	number int
	cells  []workbook.Cell
}

func (s *sheetReader) row(number int, cells []workbook.Cell) error {
	if !slices.ContainsFunc(cells, func(c workbook.Cell) bool { return strings.TrimSpace(c.Text) != "" }) || number < s.options.HeaderRow {
		return nil
	}
	if s.heading != nil {
		return s.put(sheetRow{number, cells})
	}
	if s.sample = append(s.sample, sheetRow{number, slices.Clone(cells)}); len(s.sample) < table.SampleRows {
		return nil
	}
	return s.start()
}

// start finds the heading, and reads the rows that waited for it.
func (s *sheetReader) start() (err error) {
	rows := make([]table.Row, len(s.sample))
	for i, row := range s.sample {
		rows[i] = table.Row{Number: row.number, Cells: make([]table.Cell, row.cells[len(row.cells)-1].Column+1)}
		for _, c := range row.cells {
			text := strings.TrimSpace(c.Text)
			rows[i].Cells[c.Column] = table.Cell{Text: text, Value: c.Kind != workbook.Text || spellsValue(text)}
			if reading, ok := s.date(c); ok {
				rows[i].Cells[c.Column].Text = strings.TrimSuffix(reading.String(), "T00:00:00")
			}
		}
	}
	if s.heading, err = findHeading(rows, "row", s.options); err != nil {
		return err
	}
	s.note(s.heading.notes...)
	s.cells = s.heading.cells(s.builder)
	for _, row := range s.sample {
		if err := s.put(row); err != nil {
			return err
		}
	}
	s.sample = nil
	return nil
}

func (s *sheetReader) put(row sheetRow) error {
	if row.number < s.heading.dataRow {
		return nil
	}
	if first := row.cells[0]; first.Column == 0 && table.IsSummary(strings.TrimSpace(first.Text)) {
		if s.summaries.add(tally{1, row.number, s.cells[0].name}); s.heading.timeFirst {
			return nil
		}
	}
	if s.repeatsHeader(row) {
		s.headlines.add(tally{1, row.number, s.cells[0].name})
		return nil
	}
	for i := 0; s.builder.rows == 0 && i < len(s.heading.names); i++ {
		s.cells[i].Null()
	}
	for _, c := range row.cells {
		for len(s.cells) <= c.Column {
			name := table.Unnamed(len(s.cells))
			for slices.Contains(s.heading.names, name) {
				name += "_"
			}
			s.cells = append(s.cells, s.builder.Column(name))
		}
		// A workbook holds each text once, however many cells show it.
		if s.putCell(s.cells[c.Column], c, row.number); int64(s.builder.bytes) > s.builder.limits.Bytes+int64(chunkBytes) {
			return workbook.ErrTooLarge
		}
	}
	return s.builder.EndRow()
}

func (s *sheetReader) repeatsHeader(row sheetRow) bool {
	header := table.Row{Cells: s.heading.given}
	return len(row.cells) > 1 && !slices.ContainsFunc(row.cells, func(c workbook.Cell) bool {
		return c.Kind != workbook.Text || strings.TrimSpace(c.Text) != header.Cell(c.Column).Text
	})
}

// date reads a cell that is formatted as one. A time of day with days in it is a date too.
func (s *sheetReader) date(c workbook.Cell) (clock.Reading, bool) {
	if c.Kind != workbook.Date && c.Kind != workbook.TimeOfDay {
		return clock.Reading{}, false
	}
	days, isNumber := sheetFloat(c.Text)
	reading, ok := clock.Serial(days, s.from1904)
	const fewestDays = 366
	return reading, ok && isNumber && (c.Kind == workbook.Date || days > fewestDays)
}

func (s *sheetReader) putCell(to *Cell, c workbook.Cell, row int) {
	one := tally{1, row, to.name}
	switch text := strings.TrimSpace(c.Text); c.Kind {
	case workbook.Text, workbook.ISODate:
		switch written, isDate := clock.ParseWritten(text); {
		case isDate && c.Kind == workbook.ISODate && written.Certain():
			to.putTime(written.DayFirst, text)
		case text == "":
			to.Null()
		case isNaNWord(text):
			to.putText(tagNaNString, 0, text)
		case !to.putWritten(text):
			to.putKept(tagText, 0, c.Text)
		}
	case workbook.Boolean:
		to.Bool(text == "1" || text == "true")
	case workbook.Error:
		s.errorCells.add(one)
		to.Null()
	case workbook.Uncalculated:
		s.uncalculated.add(one)
		to.Null()
	default:
		s.putNumber(to, c, one)
	}
}

func (s *sheetReader) putNumber(to *Cell, c workbook.Cell, where tally) {
	value, isNumber := sheetFloat(c.Text)
	reading, isDate := s.date(c)
	switch {
	case !isNumber:
		to.Text(c.Text)
	case isDate:
		to.putTime(reading, "")
	case c.Kind == workbook.TimeOfDay && value >= 0:
		elapsed := time.Duration(math.Round(value*secondsPerDay*1000)) * time.Millisecond
		to.Text(fmt.Sprintf("%02d:%s", int(elapsed.Hours()), time.Time{}.Add(elapsed).Format("04:05.999")))
	case c.Kind == workbook.Duration:
		s.duration.add(where)
		to.Float(value)
	case value != math.Trunc(value) || math.Abs(value) >= 1<<63:
		to.Float(value)
	case math.Abs(value) < 1<<53:
		to.Int(int64(value))
	default: // The file's digits may be more than a double holds.
		if exact, ok := new(big.Rat).SetString(c.Text); ok && exact.IsInt() && exact.Num().IsInt64() {
			to.Int(exact.Num().Int64())
		} else {
			to.Float(value)
		}
	}
}

func sheetFloat(text string) (float64, bool) {
	const longest = 400
	value, err := strconv.ParseFloat(text, 64)
	return value, err == nil && len(text) <= longest
}

func (s *sheetReader) close() error {
	if len(s.sample) > 0 {
		if err := s.start(); err != nil {
			return err
		}
	}
	warn := func(t tally, noun, format string) {
		if t.n > 0 {
			s.builder.Warn(format+"; the first is in column %q, row %d", plural(t.n, noun), t.text, t.row)
		}
	}
	warn(s.errorCells, "error cell", "%s stored as null")
	warn(s.uncalculated, "formula", "%s with no saved result stored as null (open and save the workbook to calculate them)")
	warn(s.duration, "duration", "%s stored as a number of days")
	warn(s.headlines, "row", "%s skipped for repeating the header")
	if s.heading != nil {
		warn(s.summaries, "row", "%s of totals "+s.heading.summaryFate())
	}
	return s.finish(s.builder)
}
