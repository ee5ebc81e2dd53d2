package influx

import (
	"errors"
	"io"
	"time"

	"github.com/parqflow/parqflow/schema"
)

// Write is a body of line protocol, sorted by measurement.
type Write struct {
	Measurements []Measurement
	// BadLines counts the lines that could not be parsed, and Errors explains the first few.
	BadLines int
	Errors   []*LineError
}

// Measurement holds one row for each point, with the columns time, series, and the tags and fields.
type Measurement struct {
	Name string
	Rows *schema.Rows
}

const (
	maxMeasurements = 1000
	maxLineErrors   = 10
)

// ParseWrite parses a body whose times count in units of precision. A point without a time gets now.
// Bad lines are left out; the error is for a body that passes a limit.
func ParseWrite(body []byte, precision time.Duration, now time.Time, o *schema.Options) (*Write, error) {
	parser := lineParser{precision: precision, now: now, rest: body}
	write := &Write{}
	feeders := map[string]*feeder{}
	for {
		point, err := parser.next()
		if errors.Is(err, io.EOF) {
			return write, write.finish(feeders)
		} else if err != nil {
			write.note(err)
			continue
		}
		out := feeders[point.measurement]
		if out == nil {
			if len(feeders) == maxMeasurements {
				return nil, schema.Errorf(schema.ErrTooLarge, "more than %d measurements in one write; send fewer at a time", maxMeasurements)
			}
			out = &feeder{builder: schema.NewBuilder(o)}
			feeders[point.measurement] = out
			write.Measurements = append(write.Measurements, Measurement{Name: point.measurement})
		}
		if err := out.row(&point.table); err != nil {
			return nil, err
		}
	}
}

func (w *Write) note(err error) {
	var bad *LineError
	if w.BadLines++; len(w.Errors) < maxLineErrors && errors.As(err, &bad) {
		w.Errors = append(w.Errors, bad)
	}
}

func (w *Write) finish(feeders map[string]*feeder) (err error) {
	for i := range w.Measurements {
		m := &w.Measurements[i]
		if m.Rows, err = feeders[m.Name].builder.Rows(); err != nil {
			return err
		}
	}
	return nil
}
