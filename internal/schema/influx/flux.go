package influx

import (
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
)

// fluxReader reads annotated CSV.
type fluxReader struct {
	input   *lastByte
	records *csv.Reader
	// held is a record that was read but belongs to the next table.
	held                    []string
	types, groups, defaults []string
	// first is 1 where, as InfluxDB writes it, a column for the annotations' names comes before the data. Otherwise it is 0.
	first int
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
		f.table.Columns, f.types, f.groups, f.defaults = nil, nil, nil, nil
	}
	switch name := strings.TrimSpace(record[0]); {
	case slices.ContainsFunc(record, func(cell string) bool { return strings.Contains(cell, "\r") }):
		return f.failure("%v", errLoneReturn)
	case strings.HasPrefix(name, "#datatype "), name == "#datatype" && slices.ContainsFunc(record, isWriteDatatype):
		return f.failure("these are the annotations of `influx write`, not of a query's result; `influx write dryrun` turns the file into line protocol")
	case name == "#group":
		f.groups = slices.Clone(record[1:])
	case name == "#datatype":
		f.types = slices.Clone(record[1:])
	case name == "#default":
		f.defaults = slices.Clone(record[1:])
	}
	return nil
}

func isWriteDatatype(datatype string) bool {
	return slices.Contains([]string{"measurement", "tag", "field", "ignore", "ignored"}, datatype)
}

// unpadded drops the empty cells past width, with which a spreadsheet makes all tables as wide as the widest.
func unpadded(cells []string, width int) []string {
	for len(cells) > width && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

func (f *fluxReader) header(record []string) error {
	f.types, f.first = unpadded(f.types, 0), 1
	if record[0] != "" && len(unpadded(record, 0)) == len(f.types) {
		f.first = 0
	}
	names := unpadded(record[f.first:], 0)
	width := len(names)
	switch {
	case len(f.types) == 0:
		return f.failure("the header has no #datatype line above it; use annotated CSV as InfluxDB writes it, with commas and no title")
	case len(f.types) != width:
		return f.failure("the header has %d columns and its #datatype line %d; use annotated CSV as InfluxDB writes it", width, len(f.types))
	case len(unpadded(f.defaults, 0)) > width:
		return f.failure("the #default line is wider than the header; use annotated CSV as InfluxDB writes it")
	}
	f.defaults, f.groups = append(f.defaults, make([]string, width)...), append(f.groups, make([]string, width)...)
	f.previous, f.last = make([]string, width), make([]Value, width)
	f.nameColumns(names)
	return nil
}

// ownDatatypes has the columns that Flux itself adds, each with how its datatype begins.
// Flux does not rename a tag or field that has one of these names.
var ownDatatypes = map[string]string{
	resultColumn: "string", tableColumn: "long", "_start": "dateTime", "_stop": "dateTime", fluxTime: "dateTime", valueColumn: "",
}

// ownColumn finds Flux's own column of that name by its annotations, wherever it stands. It returns -1 if there is none.
func (f *fluxReader) ownColumn(names []string, name string) int {
	datatype, reserved := ownDatatypes[name]
	own, best := -1, 0
	for i := range names {
		if !reserved || names[i] != name || !strings.HasPrefix(f.types[i], datatype) {
			continue
		}
		score := 1
		switch grouped := strings.EqualFold(f.groups[i], "true"); {
		case name == resultColumn && f.defaults[i] != "":
			score = 3
		case !grouped:
			score = 2
		case name == resultColumn && !slices.Contains(names[:i], name) && !slices.Contains(names[i+1:], name):
			score = 0 // a tag. Older versions mark their own as grouped too, but only beside a tag of that name.
		}
		if score > best {
			own, best = i, score
		}
	}
	return own
}

// nameColumns gives each column a name of its own, and finds the tags.
func (f *fluxReader) nameColumns(names []string) {
	t := &f.table
	t.Columns, t.Tags, t.Shadowed = make([]string, len(names)), nil, nil
	for name := range ownDatatypes {
		if own := f.ownColumn(names, name); own >= 0 {
			t.Columns[own] = name
		}
	}
	own := slices.Clone(t.Columns)
	for i, name := range names {
		if own[i] != "" {
			continue
		}
		if (name == resultColumn || name == tableColumn) && !slices.Contains(t.Shadowed, name) {
			t.Shadowed = append(t.Shadowed, name)
			if at := t.index(name); at >= 0 {
				t.Columns[at] = "_" + name
			}
		}
		t.Columns[i] = freeName(cmp.Or(unicodeOf(name), "_"), t.Columns)
	}
	for i, name := range t.Columns {
		if own[i] == "" && f.types[i] == "string" && name != fieldColumn && name != FluxMeasurement && (t.IsLong() || strings.EqualFold(f.groups[i], "true")) {
			t.Tags = append(t.Tags, name)
		}
	}
	slices.Sort(t.Tags)
}

func (f *fluxReader) isErrorTable() bool {
	return slices.Equal(f.table.Columns, []string{"error", "reference"})
}

func (f *fluxReader) row(record []string) error {
	if f.isErrorTable() && len(record) > 1 {
		return &reportedError{record[f.first]}
	}
	width := f.first + len(f.types)
	record = unpadded(record, width)
	if len(record) != width {
		return f.failure("%d cells under a header of %d; the reply may have been cut short", len(record), width)
	}
	for i, text := range record[f.first:] {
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
	return textValue(unicodeOf(strings.Clone(text))), true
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
