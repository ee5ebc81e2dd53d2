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

const (
	progressInterval = 10 * time.Second
	// clockSlack is how far this machine's clock may be ahead of InfluxDB's before that counts.
	clockSlack = time.Minute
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
	// date is the time of the reply by InfluxDB's clock, or zero.
	date time.Time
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
			r.heedClock(s.date)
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

// heedClock keeps the checkpoint from passing points that have yet to be written, when this machine's clock is ahead.
func (r *run) heedClock(date time.Time) {
	if settled := date.Add(-r.lookback); !date.IsZero() && r.settled.Sub(settled) > clockSlack {
		r.node.Logf(slog.LevelWarn, "this machine's clock is %s ahead of InfluxDB's; set them right. Until then the checkpoint goes by InfluxDB's",
			r.settled.Sub(settled).Round(time.Second))
		r.settled = settled
	}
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
