package influx

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
)

// fluxReader reads annotated CSV. Its first column holds only the names of annotations.
type fluxReader struct {
	input   *lastByte
	records *csv.Reader
	// held is a record that was read but belongs to the next table.
	held     []string
	types    []string
	defaults []string
	// previous holds the last row's texts: a repeated cell, as most are, is not parsed again.
	previous []string
	last     []Value
	table    Table
}

// NewFluxReader reads the annotated CSV that a Flux query returns.
func NewFluxReader(r io.Reader) Reader {
	input := &lastByte{Reader: r, last: '\n'}
	records := csv.NewReader(input)
	records.FieldsPerRecord = -1
	records.ReuseRecord = true
	records.TrimLeadingSpace = true // InfluxDB quotes a text that starts with one
	return &fluxReader{input: input, records: records, table: Table{Flux: true}}
}

func (f *fluxReader) Next() (*Table, error) {
	f.table.Cells = f.table.Cells[:0]
	for len(f.table.Cells) < tableCells {
		record, err := f.read()
		switch {
		case errors.Is(err, io.EOF) && len(f.table.Cells) > 0:
			return &f.table, nil
		case err != nil:
			return nil, err
		case !slices.ContainsFunc(record, func(cell string) bool { return cell != "" }):
			// A spreadsheet saves the empty line between two tables as a row of empty cells.
		case strings.HasPrefix(record[0], "#") && len(f.table.Cells) > 0:
			f.held = record
			return &f.table, nil
		case strings.HasPrefix(record[0], "#"):
			err = f.annotate(record)
		case f.table.Columns == nil:
			err = f.header(record)
		default:
			err = f.row(record)
		}
		if err != nil {
			return nil, err
		}
	}
	return &f.table, nil
}

func (f *fluxReader) read() ([]string, error) {
	if record := f.held; record != nil {
		f.held = nil
		return record, nil
	}
	record, err := f.records.Read()
	var syntax *csv.ParseError
	switch {
	case errors.As(err, &syntax):
		return nil, malformed("Flux CSV: %w", err)
	case errors.Is(err, io.EOF) && (f.input.last != '\n' || f.types != nil && f.table.Columns == nil):
		return nil, errCut
	case errors.Is(err, io.EOF) && f.isErrorTable():
		return nil, errCut
	}
	return record, err
}

func (f *fluxReader) annotate(record []string) error {
	if f.table.Columns != nil {
		f.table.Columns, f.types, f.defaults = nil, nil, nil
	}
	switch name := strings.TrimSpace(record[0]); {
	case slices.ContainsFunc(record, func(cell string) bool { return strings.Contains(cell, "\r") }):
		return f.failure("%v", errLoneReturn)
	case name == "#datatype":
		f.types = slices.Clone(record[1:])
	case name == "#default":
		f.defaults = slices.Clone(record[1:])
	case strings.HasPrefix(name, "#datatype "):
		return f.failure("these are the annotations of `influx write`, not of a query's result; `influx write dryrun` turns the file into line protocol")
	}
	return nil
}

// unpadded drops the empty cells past width, with which a spreadsheet makes all tables as wide as the widest.
func unpadded(cells []string, width int) []string {
	for len(cells) > width && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

func (f *fluxReader) header(record []string) error {
	names := unpadded(record[1:], 0)
	width := len(names)
	f.types, f.defaults = unpadded(f.types, width), unpadded(f.defaults, width)
	if width == 0 || len(f.types) != width || f.defaults != nil && len(f.defaults) != width {
		return f.failure("the header has no #datatype line of its width above it; use annotated CSV as InfluxDB writes it, with commas and no title")
	}
	if f.defaults == nil {
		f.defaults = make([]string, width)
	}
	f.table.Columns = slices.Clone(names)
	f.previous, f.last = make([]string, width), make([]Value, width)
	return nil
}

func (f *fluxReader) isErrorTable() bool {
	return slices.Equal(f.table.Columns, []string{"error", "reference"})
}

func (f *fluxReader) row(record []string) error {
	if f.isErrorTable() && len(record) > 1 {
		return &ReportedError{record[1]}
	}
	if record = unpadded(record, len(f.types)+1); len(record) != len(f.types)+1 {
		return f.failure("%d cells under a header of %d; the reply may have been cut short", len(record), len(f.types)+1)
	}
	for i, text := range record[1:] {
		if text == "" {
			text = f.defaults[i]
		}
		if text != f.previous[i] {
			value, ok := fluxValue(f.types[i], text)
			if !ok {
				return f.failure("%q in column %q is not a %s", text, f.table.Columns[i], f.types[i])
			}
			f.previous[i], f.last[i] = text, value
		}
	}
	f.table.Cells = append(f.table.Cells, f.last...)
	return nil
}

func (f *fluxReader) failure(format string, args ...any) error {
	line, _ := f.records.FieldPos(0)
	return malformed("Flux CSV, line %d: "+format, append([]any{line}, args...)...)
}

func fluxValue(datatype, text string) (Value, bool) {
	if text == "" {
		return Value{}, true
	}
	switch datatype {
	case "double":
		f, err := strconv.ParseFloat(text, 64)
		return floatValue(f), err == nil
	case "long":
		n, err := strconv.ParseInt(text, 10, 64)
		return Value{Kind: Int, Bits: n}, err == nil
	case "unsignedLong":
		n, err := strconv.ParseUint(text, 10, 64)
		return Value{Kind: Uint, Bits: int64(n)}, err == nil
	case "boolean":
		b, err := strconv.ParseBool(text)
		return boolValue(b), err == nil
	case "dateTime", "dateTime:RFC3339", "dateTime:RFC3339Nano":
		return timeValue(time.RFC3339Nano, text)
	}
	return textValue(strings.Clone(text)), true
}

// timeValue parses a time that nanoseconds since 1970 can hold, as all of InfluxDB's are.
func timeValue(layout, text string) (Value, bool) {
	t, err := time.Parse(layout, text)
	return Value{Kind: Time, Bits: t.UnixNano()}, err == nil && time.Unix(0, t.UnixNano()).Equal(t)
}

// lastByte remembers how its input ended: a whole reply ends with a line end.
type lastByte struct {
	io.Reader
	last byte
}

func (l *lastByte) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	if n > 0 {
		l.last = p[n-1]
	}
	return n, err
}
