package influx

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/parqflow/parqflow/schema"
)

// LineError is a line that is not line protocol. It matches schema.ErrMalformed.
type LineError struct {
	// Line counts from 1.
	Line   int
	Text   string
	Reason error
}

const quotedLineBytes = 200

// Error has InfluxDB's wording, which Telegraf looks for.
func (e *LineError) Error() string {
	text := e.Text
	if len(text) > quotedLineBytes {
		text = text[:quotedLineBytes] + "..."
	}
	return "unable to parse '" + strings.ToValidUTF8(text, "?") + "': " + e.Reason.Error() + " (line " + strconv.Itoa(e.Line) + ")"
}

// BadLine returns Line.
func (e *LineError) BadLine() int { return e.Line }

func (e *LineError) Unwrap() error { return schema.ErrMalformed }

var (
	errNoFields   = errors.New("missing fields")
	errFieldForm  = errors.New("invalid field format")
	errOpenQuote  = errors.New("unbalanced quotes")
	errTimestamp  = errors.New("bad timestamp")
	errTimeRange  = errors.New("time outside range; is the precision right?")
	errLoneReturn = errors.New("lines end in a carriage return alone; save the file with LF or CRLF line ends")
)

// lineParser parses line protocol into tables of one row.
type lineParser struct {
	// precision is the unit of times. Zero means that each time's size tells its unit.
	precision time.Duration
	// now is the time of a point that has none.
	now time.Time
	// file adds the measurement to each row, and passes over the statements that influx_inspect export writes.
	file bool

	rest   []byte
	line   int
	series map[string]*series
	texts  texts
}

// next returns the series of the next point, whose table holds the point until the next call.
// After a *LineError the parser is at the following line.
func (p *lineParser) next() (*series, error) {
	for len(p.rest) > 0 {
		p.line++
		text := bytes.TrimLeft(p.rest, " \t\r\x00")
		var problem error
		if len(text) > 0 && text[0] != '\n' && text[0] != '#' {
			s, rest, err := p.point(text)
			if err == nil {
				p.rest = rest
				return s, nil
			}
			problem = err
		}
		text, p.rest, _ = bytes.Cut(text, newline)
		text, _, loneReturn := bytes.Cut(bytes.TrimSpace(text), []byte{'\r'})
		if loneReturn && !errors.Is(problem, errOpenQuote) {
			problem = errLoneReturn // a comment would otherwise swallow the whole file
		}
		if problem != nil && (!p.file || !startsWith(text, "CREATE DATABASE ")) {
			return nil, &LineError{Line: p.line, Text: string(text), Reason: problem}
		}
	}
	return nil, io.EOF
}

// Lines are the points of one measurement, as they were written.
type Lines struct {
	Measurement string
	Text        []byte
}

// Split sorts line protocol by measurement, in order of first appearance. It leaves out bad lines, and returns the first as its error.
func Split(body []byte) (parts []Lines, firstBad error) {
	parser, indexes := lineParser{rest: body}, map[string]int{}
	for {
		text := parser.rest
		point, err := parser.next()
		if errors.Is(err, io.EOF) {
			return parts, firstBad
		} else if err != nil {
			firstBad = cmp.Or(firstBad, err)
			continue
		}
		at, known := indexes[point.measurement]
		if !known {
			at, indexes[point.measurement] = len(parts), len(parts)
			parts = append(parts, Lines{Measurement: point.measurement})
		}
		parts[at].Text = append(parts[at].Text, text[:len(text)-len(parser.rest)]...)
	}
}

var newline = []byte{'\n'}

func (p *lineParser) point(text []byte) (s *series, rest []byte, err error) {
	end := scan(text, &endsSeries)
	if end == len(text) || text[end] != ' ' {
		return nil, nil, errNoFields
	}
	s, err = p.seriesOf(text[:end])
	if err != nil {
		return nil, nil, err
	}
	rest, err = p.fields(s, skipSpaces(text[end:]))
	if err != nil {
		return nil, nil, err
	}
	stamp, rest, _ := bytes.Cut(rest, newline)
	nanos, err := p.timestamp(bytes.TrimSpace(stamp))
	s.table.Cells[0] = Value{Kind: Time, Bits: nanos}
	return s, rest, err
}

// fields reads a field set into the series' row. It is quickest when the series' last point had the same fields.
func (p *lineParser) fields(s *series, text []byte) (rest []byte, err error) {
	for n := 0; ; n++ {
		if n >= len(s.fields) || !startsWith(text, s.fields[n].prefix) {
			end := scan(text, &endsName)
			if end == 0 || end == len(text) || text[end] != '=' {
				return nil, errFieldForm
			}
			s.keepFields(n)
			if err := s.addField(p.texts.raw(text[:end+1])); err != nil {
				return nil, err
			}
		}
		field := &s.fields[n]
		cell := &s.table.Cells[field.cell]
		kind := cell.Kind
		*cell, text, err = p.value(text[len(field.prefix):])
		if err != nil {
			return nil, err
		}
		s.retyped = s.retyped || cell.Kind != kind
		if len(text) == 0 || text[0] != ',' {
			s.keepFields(n + 1)
			return text, nil
		}
		text = text[1:]
	}
}

func startsWith(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

func (p *lineParser) timestamp(text []byte) (int64, error) {
	if len(text) == 0 {
		return p.now.Truncate(p.precision).UnixNano(), nil
	}
	count, ok := parseInt(text)
	if !ok {
		return 0, errTimestamp
	}
	unit := int64(p.precision)
	if unit == 0 {
		unit = unitOf(count)
	}
	if unit > 1 && (count > math.MaxInt64/unit || count < math.MinInt64/unit) {
		return 0, errTimeRange
	}
	return count * unit, nil
}

// unitOf finds the unit in which a count is a time between 1973 and 2262, or else gives nanoseconds.
func unitOf(count int64) int64 {
	const earliest = 1e17
	for unit := int64(time.Second); unit > 1; unit /= 1000 {
		if count >= earliest/unit && count <= math.MaxInt64/unit {
			return unit
		}
	}
	return 1
}

// stops is a set of bytes at which a scan ends.
type stops [256]bool

var (
	endsSeries = stops{' ': true, '\n': true}
	endsTag    = stops{',': true}
	endsName   = stops{'=': true, ',': true, ' ': true, '\n': true}
	endsValue  = stops{',': true, ' ': true, '\n': true, '\r': true}
)

// scan returns the index of the first stop that no backslash escapes, or the length of text.
func scan(text []byte, ends *stops) int {
	for i, c := range text {
		if ends[c] && (i == 0 || text[i-1] != '\\' || c == '\n') {
			return i
		}
	}
	return len(text)
}

func skipSpaces(text []byte) []byte {
	for len(text) > 0 && text[0] == ' ' {
		text = text[1:]
	}
	return text
}
