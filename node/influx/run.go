package influx

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/schema/influx"
)

// Sizes in cells. The long form must be held whole to be pivoted.
const (
	messageCells = 3 << 18
	pivotCells   = 4 << 20
)

const (
	shortestSpan     = time.Millisecond
	progressInterval = 10 * time.Second
)

// batch is the rows of one message.
type batch struct {
	rows        *influx.Result
	start, stop time.Time
}

func (b batch) pack() []byte {
	data := binary.LittleEndian.AppendUint64(nil, uint64(b.start.UnixNano()))
	data = binary.LittleEndian.AppendUint64(data, uint64(b.stop.UnixNano()))
	data, _ = b.rows.AppendBinary(data) // it writes plain slices to memory
	return data
}

func unpackBatch(data []byte) (batch, error) {
	const header = 16
	if len(data) < header {
		return batch{}, errors.New("the inbox entry is not a batch of InfluxDB rows")
	}
	at := func(i int) time.Time { return time.Unix(0, int64(binary.LittleEndian.Uint64(data[i:]))) }
	b := batch{rows: &influx.Result{}, start: at(0), stop: at(8)}
	return b, b.rows.UnmarshalBinary(data[header:])
}

// run is one pass from the checkpoint to the present. It reads the next slice while the last is being stored.
type run struct {
	*archive
	file        *checkpointFile
	start, stop time.Time
	// settled is as far as the checkpoint may go: later points may still be on their way to InfluxDB.
	settled time.Time

	steps           chan step
	rows            int
	saved, reported time.Time
}

// step is something that was read: a message that is on its way, the clean end of a slice, or both.
type step struct {
	ticket *flow.Ticket
	rows   int
	ends   time.Time
}

func (r *run) do(ctx context.Context) error {
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	r.steps, r.reported = make(chan step), time.Now()
	var readErr, storeErr error
	go func() {
		defer close(r.steps)
		readErr = r.read(reading)
	}()
	through := r.start
	for s := range r.steps {
		// After a failure the rest are only waited for, so that the next run does not overlap this one.
		if err := r.secure(ctx, s); storeErr == nil && err != nil {
			storeErr = err
		} else if storeErr == nil && !s.ends.IsZero() {
			through = s.ends
			storeErr = r.advance(through, s.ticket != nil)
		}
		if storeErr != nil {
			stopReading()
		}
	}
	if storeErr != nil {
		return storeErr
	}
	if err := errors.Join(readErr, r.save(through)); err != nil {
		return err
	}
	r.finish()
	return nil
}

// secure waits until a step's rows cannot be lost. Rows that were set aside as invalid count as that.
func (r *run) secure(ctx context.Context, s step) error {
	if s.ticket != nil {
		if err := s.ticket.Secure(ctx); err != nil && !flow.IsKept(err) {
			return fmt.Errorf("the rows were not stored: %w", err)
		}
	}
	r.rows += s.rows
	return nil
}

// advance notes that everything before through is stored. A string of empty slices is saved only now and then.
func (r *run) advance(through time.Time, hadRows bool) error {
	if through.Before(r.stop) {
		const percent = 100
		done := percent * through.Sub(r.start).Seconds() / r.stop.Sub(r.start).Seconds()
		progress := fmt.Sprintf("%.0f%%: %d rows read, up to %s", done, r.rows, through.UTC().Format(time.RFC3339))
		r.node.SetStatus(flow.Status{Fill: "blue", Shape: "dot", Text: progress})
		if time.Since(r.reported) >= progressInterval {
			r.reported = time.Now()
			r.node.Logf(slog.LevelInfo, "catching up, %s", progress)
		}
	}
	if !hadRows && time.Since(r.saved) < time.Second {
		return nil
	}
	return r.save(through)
}

func (r *run) save(through time.Time) error {
	next := r.file.checkpoint
	next.Through = latest(next.From, earliest(through, r.settled)).UTC()
	if next.Through.Equal(r.file.Through) || !through.After(r.start) {
		return nil
	}
	r.saved = time.Now()
	return r.file.save(next)
}

func (r *run) finish() {
	summary := fmt.Sprintf("%d rows read, up to %s", r.rows, r.stop.UTC().Format(time.RFC3339))
	r.node.SetStatus(flow.Status{Fill: "green", Shape: "dot", Text: summary})
	level := slog.LevelDebug
	if r.every >= time.Minute || r.settled.Sub(r.start) > r.every+time.Minute {
		level = slog.LevelInfo
	}
	r.node.Logf(level, "archive is current: %s", summary)
}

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
		if err := r.send(ctx, b, whole); err != nil {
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

func (r *run) send(ctx context.Context, b batch, last bool) (err error) {
	s := step{rows: b.rows.Len()}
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
