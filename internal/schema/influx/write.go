package influx

import (
	"cmp"
	"errors"
	"io"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/schema"
)

// Write is a body of line protocol, or a piece of one, sorted by measurement.
type Write struct {
	// Measurements are to be stored in order. One comes a second time with its points that have text, a number
	// or a boolean where earlier ones have another of those, so that the first type holds, as in InfluxDB.
	Measurements []Measurement
	// BadLines counts the lines that could not be parsed, and Errors explains the first few.
	BadLines int
	Errors   []*LineError
}

// Measurement holds one row for each point, with the columns time, series, and the tags and fields.
type Measurement struct {
	Name string
	Rows *schema.Rows
	// Tags names the columns that hold tags.
	Tags []string
	// Numbers has the fields that hold a number in some row, each with whether an earlier point of the body gave it text.
	Numbers map[string]bool
}

const (
	maxMeasurements = 1000
	maxLineErrors   = 10
)

// WriteParser parses the bodies of write requests. It is safe for concurrent use, and its zero value has the default limits.
type WriteParser struct {
	Limits schema.Limits
	// builders keep their memory from one request to the next.
	builders sync.Pool
}

// Parse parses a body whose times count in units of precision, or whose unit is told by size if that is 0.
// A large body comes in several pieces, so that each can be stored before the next takes memory.
// A point without a time gets now. Bad lines are left out; the error is for a piece that passes a limit.
func (p *WriteParser) Parse(body []byte, precision time.Duration, now time.Time) iter.Seq2[*Write, error] {
	return func(yield func(*Write, error) bool) {
		for lines := (&lineParser{precision: precision, now: now, rest: body}); len(lines.rest) > 0; {
			if write, err := p.piece(lines); !yield(write, err) || err != nil {
				return
			}
		}
	}
}

func (p *WriteParser) piece(lines *lineParser) (*Write, error) {
	lines.series = nil // each remembers what the last writeBuilder made of it
	b := writeBuilder{parser: p, writers: map[writerKey]*measurementWriter{}, kinds: map[[2]string]Kind{}}
	for cells := 0; cells < streamCells; {
		point, err := lines.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			b.note(err)
			continue
		}
		if err := b.add(point); err != nil {
			return nil, err
		}
		cells += len(point.table.Cells)
	}
	return &b.Write, b.finish()
}

// writeBuilder fills a Write.
type writeBuilder struct {
	Write
	parser  *WriteParser
	writers map[writerKey]*measurementWriter
	// kinds has the first kind of each measurement's columns, with Float for all numbers.
	kinds map[[2]string]Kind
	// emptyCells are counted over all measurements, since each builder knows only its own.
	emptyCells int64
}

type writerKey struct {
	measurement string
	conflicting bool
}

type measurementWriter struct {
	rowWriter
	index   int
	columns map[*schema.Cell]bool
}

func (s *writeBuilder) note(err error) {
	var bad *LineError
	s.BadLines++
	if len(s.Errors) < maxLineErrors && errors.As(err, &bad) {
		s.Errors = append(s.Errors, bad)
	}
}

func (s *writeBuilder) add(point *series) error {
	retyped := point.retyped
	if retyped {
		point.retyped, point.conflicting = false, s.conflicts(point)
	}
	out, err := s.writerFor(writerKey{point.measurement, point.conflicting})
	if err != nil {
		return err
	}
	if retyped {
		s.noteNumbers(point, s.Measurements[out.index].Numbers)
	}
	rows, width, lookups := out.builder.Len(), len(point.table.Columns), out.lookups
	if err := out.row(&point.table); err != nil {
		return err
	}
	if known := len(out.columns); out.lookups > lookups {
		for _, cell := range out.cells[:width] {
			out.columns[cell] = true
		}
		m := &s.Measurements[out.index]
		for _, tag := range point.table.Tags {
			if !slices.Contains(m.Tags, tag) {
				m.Tags = append(m.Tags, tag)
			}
		}
		s.emptyCells += int64(rows) * int64(len(out.columns)-known)
	}
	s.emptyCells += int64(len(out.columns) - width)
	if limit := cmp.Or(s.parser.Limits.EmptyCells, option.DefaultMaxEmptyCells); s.emptyCells > int64(limit) {
		return schema.Errorf(schema.ErrTooLarge, "the points differ so much in their fields that more than %d cells stay empty; send fewer at a time", limit)
	}
	return nil
}

func (s *writeBuilder) noteNumbers(point *series, numbers map[string]bool) {
	for i, name := range point.table.Columns {
		if kind := point.table.Cells[i].Kind; (kind == Int || kind == Uint || kind == Float) && !numbers[name] {
			numbers[name] = s.kinds[[2]string{point.measurement, name}] == Text
		}
	}
}

func (s *writeBuilder) conflicts(point *series) bool {
	for i, name := range point.table.Columns {
		kind, column := point.table.Cells[i].Kind, [2]string{point.measurement, name}
		if kind == Int || kind == Uint {
			kind = Float
		}
		if first, known := s.kinds[column]; !known {
			s.kinds[column] = kind
		} else if kind != first {
			return true
		}
	}
	return false
}

func (s *writeBuilder) writerFor(key writerKey) (*measurementWriter, error) {
	if out := s.writers[key]; out != nil {
		return out, nil
	}
	if len(s.writers) == maxMeasurements {
		return nil, schema.Errorf(schema.ErrTooLarge, "more than %d measurements in one write; send fewer at a time", maxMeasurements)
	}
	builder, ok := s.parser.builders.Get().(*schema.Builder)
	if !ok {
		builder = schema.NewBuilder(&schema.Options{Limits: s.parser.Limits})
	}
	out := &measurementWriter{rowWriter{builder: builder}, len(s.Measurements), map[*schema.Cell]bool{}}
	s.writers[key] = out
	s.Measurements = append(s.Measurements, Measurement{Name: key.measurement, Numbers: map[string]bool{}})
	return out, nil
}

func (s *writeBuilder) finish() (err error) {
	for _, out := range s.writers {
		s.Measurements[out.index].Rows, err = out.builder.Rows()
		if err != nil {
			return err
		}
		// A builder remembers its columns, so one that served many measurements in turn would only grow.
		if len(s.writers) == 1 {
			s.parser.builders.Put(out.builder)
		}
	}
	return nil
}
