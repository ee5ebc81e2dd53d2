package influx

import (
	"context"
	"errors"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/schema/influx"
)

// Sizes in cells. The long form must be held whole to be pivoted.
const (
	messageCells = 3 << 18
	pivotCells   = 4 << 20
)

const shortestSpan = time.Millisecond

var errTooDense = errors.New("too many points to pivot at once")

func (r *run) read(ctx context.Context) error {
	for start := r.start; start.Before(r.stop); {
		stop := r.sliceEnd(start)
		read, err := r.readSlice(ctx, start, stop)
		if err != nil && ctx.Err() == nil && r.shorten(stop.Sub(start), err) {
			continue
		} else if err != nil {
			return err
		}
		r.resize(stop.Sub(start), read)
		start = stop
	}
	return nil
}

// sliceEnd keeps a slice within one UTC day where it can. A flow that names the file after a
// message's first row then gets it right, and each write touches one partition.
func (r *run) sliceEnd(start time.Time) time.Time {
	const day = 24 * time.Hour
	end := earliest(r.template.align(start.Add(max(r.span, r.template.window))), r.stop)
	if r.slice <= day && day%max(r.template.window, 1) == 0 {
		return earliest(end, start.Truncate(day).Add(day))
	}
	return end
}

// shorten makes the next slice shorter where that may cure err, and reports whether to try it at once.
func (r *run) shorten(span time.Duration, err error) bool {
	_, reported := errors.AsType[*influx.ReportedError](err)
	refused, isRefusal := errors.AsType[*refusal](err)
	switch {
	case errors.Is(err, errTooDense):
		r.span = max(span/4, shortestSpan)
		return true
	case reported || errors.Is(err, errSilent) || isRefusal && refused.mayBeSize():
		// A time or point limit on the server, for one.
		r.span = min(r.slice, max(span/2, time.Second))
	}
	return false
}

// volume is how much a slice had.
type volume struct{ cells, rows, tables int }

// idealCells weighs the cost that each query has for InfluxDB against that of merging messages whose times interleave.
func (r *run) idealCells(read volume) float64 {
	const oneMessage, blockRows = messageCells * 0.9, 1000
	switch {
	case r.template.inTimeOrder:
		return 16 * messageCells
	case r.query.language == influxQL && read.rows > 0:
		// InfluxDB decodes a whole block of each series, however little of it is asked for.
		wholeBlocks := float64(read.tables) * blockRows * float64(read.cells) / float64(read.rows)
		return min(max(oneMessage, wholeBlocks), 4*oneMessage)
	}
	return oneMessage
}

// resize fits the next slice to the data. It grows by steps, since a quiet stretch says little about the next.
func (r *run) resize(span time.Duration, read volume) {
	const growth = 5
	fitting := float64(span) * r.idealCells(read) / float64(max(read.cells, 1))
	r.span = max(time.Duration(min(fitting, growth*float64(r.span), float64(r.slice))), shortestSpan)
	if r.span > time.Minute && r.span < r.slice {
		r.span = r.span.Truncate(time.Second)
	}
}

// readSlice sends on the rows of one slice.
func (r *run) readSlice(ctx context.Context, start, stop time.Time) (read volume, err error) {
	q := r.query
	q.text = r.template.fill(start, stop)
	answer, err := r.client.query(ctx, q)
	if err != nil {
		return read, err
	}
	defer answer.Close()
	tables := answer.tables()
	for whole := false; !whole; {
		b := batch{rows: &influx.Result{}, start: start, stop: stop}
		if whole, err = r.gather(b, tables); err != nil {
			return read, err
		}
		read = volume{read.cells + b.rows.Cells(), read.rows + b.rows.Len(), read.tables + b.rows.Tables()}
		if err := r.send(ctx, b, whole, answer.date); err != nil {
			return read, err
		}
	}
	return read, nil
}

func (r *run) gather(b batch, tables influx.Reader) (whole bool, err error) {
	if whole, err = b.rows.Gather(tables, messageCells); whole || err != nil || !b.rows.IsLong() {
		return whole, err
	}
	for limit := pivotCells; ; limit *= 2 {
		if whole, err = b.rows.Gather(tables, limit); whole || err != nil {
			return whole, err
		}
		if b.stop.Sub(b.start) > max(shortestSpan, r.template.window) {
			return false, errTooDense
		}
	}
}

func (r *run) send(ctx context.Context, b batch, last bool, date time.Time) (err error) {
	s := step{rows: b.rows.Len(), date: date}
	if last {
		s.ends = b.stop
	}
	if s.rows > 0 {
		if s.ticket, err = r.node.Emit(ctx, flow.Arrival{Properties: r.message(b), Pack: b.pack}); err != nil {
			return err
		}
	}
	r.steps <- s
	return nil
}
