package influx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/node/influx/internal/client"
)

const progressInterval = 10 * time.Second

// run is one pass from the checkpoint to the present, and then over the counts of the past.
type run struct {
	*archive
	now  time.Time
	file *checkpointFile

	start, stop time.Time
	rows        int
	// advanced says that the checkpoint has moved, and unsaved that its file is behind.
	advanced, unsaved bool
	saved, reported   time.Time
}

func (r *run) do(ctx context.Context) (err error) {
	r.file, err = r.openCheckpoint(ctx, r.now)
	if err != nil {
		return err
	}
	if s := r.source; !s.template.StatesTags && (r.shape.Series || s.query.Language == client.InfluxQL) {
		if err := s.listTextFields(ctx); err != nil && s.textFields == nil && r.shape.Series && ctx.Err() == nil {
			r.node.Logf(slog.LevelWarn, "the fields cannot be listed, so the series column takes all text for tags: %v", err)
		}
	}
	readBefore := r.file.Through
	if err := errors.Join(r.catchUp(ctx), r.save()); err != nil {
		return err
	}
	if r.recounter != nil {
		if err := errors.Join(r.recounter.check(ctx, r, readBefore), r.save()); err != nil {
			return fmt.Errorf("looking for late points: %w", err)
		}
	}
	r.finish()
	return nil
}

// settled is as far as the checkpoint may go: later points may still be on their way to InfluxDB.
func (r *run) settled() time.Time {
	return r.source.template.Align(r.now.Add(-r.source.clockAhead - r.lookback))
}

// archived returns the period that holds a time, less what lies before the archive's beginning.
func (r *run) archived(at time.Time) (start, end time.Time) {
	start, end = r.source.slicer.period(at)
	return latest(start, r.source.template.Align(r.file.From)), end
}

func (r *run) catchUp(ctx context.Context) error {
	align := r.source.template.Align
	r.start, r.stop = align(latest(r.file.From, earliest(r.file.Through, r.settled()))), align(r.now)
	if r.start.Before(align(r.file.Through)) && r.start.Before(r.stop) {
		// The lookback has grown or the clock was set back. The counts from there on would take their points twice.
		first, _ := r.source.slicer.period(r.start)
		maps.DeleteFunc(r.file.Points, func(period string, _ int64) bool { return period >= periodName(first) })
		maps.DeleteFunc(r.file.Digests, func(period string, _ uint64) bool { return period >= periodName(first) })
		r.file.Through, r.unsaved = latest(r.file.From, r.start).UTC(), true
	}
	return r.copy(ctx, r.start, r.stop, r.advance)
}

// slice is a span that was read to its end.
type slice struct {
	start, stop time.Time
	// settled says that it was read a full lookback after its time. Only then are its points counted.
	settled bool
	content
	// sums is the digest of the whole period, if this is its first slice and all of it is settled.
	sums string
}

// step is a message that is on its way, or else the end of a slice.
type step struct {
	ticket *flow.Ticket
	rows   int
	ended  slice
}

// copy sends on the rows of a span, and calls stored for each slice once its rows cannot be lost.
// It reads the next slice while the last is being stored.
func (r *run) copy(ctx context.Context, start, stop time.Time, stored func(slice) error) error {
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	// A slice's end waits in the channel, so that reading need not wait for the message before it.
	steps := make(chan step, 1)
	var readErr, storeErr error
	go func() {
		defer close(steps)
		readErr = r.read(reading, start, stop, steps)
	}()
	for s := range steps {
		// After a failure the rest are only waited for, so that the next run does not overlap this one.
		if s.ticket != nil {
			storeErr = cmp.Or(storeErr, r.secure(ctx, s))
		} else if storeErr == nil {
			storeErr = stored(s.ended)
		}
		if storeErr != nil {
			stopReading()
		}
	}
	return cmp.Or(storeErr, readErr)
}

func (r *run) read(ctx context.Context, start, stop time.Time, steps chan<- step) error {
	for start.Before(stop) {
		limit := stop
		if settled := r.settled(); start.Before(settled) {
			limit = earliest(stop, settled)
		}
		s := slice{start: start, stop: r.source.slicer.end(start, limit)}
		err := r.readSlice(ctx, &s, steps)
		if err == nil {
			steps <- step{ended: s}
			start = s.stop
		} else if ctx.Err() != nil || !r.source.slicer.shorten(s.stop.Sub(start), err) {
			return err
		}
	}
	return nil
}

// readSlice counts before it reads, so that a point which arrives in between is read again and not missed.
func (r *run) readSlice(ctx context.Context, s *slice, steps chan<- step) (err error) {
	s.settled = !s.stop.After(r.settled())
	if start, end := r.archived(s.start); r.recounter != nil && s.start.Equal(start) && !end.After(r.settled()) {
		s.sums = r.source.sumsDigest(ctx, start, end)
	}
	countsFirst := s.settled && r.recounter != nil && !r.source.readsWhatItCounts()
	if countsFirst {
		s.points, err = r.source.countSlice(ctx, s.start, s.stop)
		if err != nil {
			return err
		}
	}
	read, err := r.source.readSlice(ctx, s.start, s.stop, func(b batch) error {
		ticket, err := r.node.Emit(ctx, flow.Arrival{Properties: r.message(b), Pack: b.pack, Restates: true})
		if err == nil {
			steps <- step{ticket: ticket, rows: b.rows.Len()}
		}
		return err
	})
	s.digest = read.digest
	if !countsFirst {
		s.points = read.points
	}
	s.settled = s.settled && !s.stop.After(r.settled()) // the reply may have shown that the clock is ahead
	return err
}

// secure waits until a message's rows cannot be lost. Rows that were set aside as invalid count as that.
func (r *run) secure(ctx context.Context, s step) error {
	if err := s.ticket.Secure(ctx); err != nil && !flow.IsKept(err) {
		return fmt.Errorf("the rows were not stored: %w", err)
	}
	r.rows += s.rows
	return nil
}

// advance moves the checkpoint past a slice that follows it. A string of empty slices is saved only now and then.
func (r *run) advance(s slice) error {
	if s.stop.Before(r.stop) {
		r.showProgress(s.stop)
	}
	if !s.settled || s.start.After(r.file.Through) {
		return nil
	}
	period, _ := r.source.slicer.period(s.start)
	r.file.Points[periodName(period)] += s.points
	r.file.Digests[periodName(period)] += s.digest
	if s.sums != "" {
		r.file.Sums[periodName(period)] = s.sums
	}
	r.file.Through, r.advanced, r.unsaved = latest(r.file.From, s.stop).UTC(), true, true
	if s.points == 0 && time.Since(r.saved) < time.Second {
		return nil
	}
	return r.save()
}

func (r *run) save() error {
	if !r.unsaved {
		return nil
	}
	r.unsaved, r.saved = false, time.Now()
	return r.file.save()
}

func (r *run) showProgress(through time.Time) {
	const percent = 100
	done := percent * through.Sub(r.start).Seconds() / r.stop.Sub(r.start).Seconds()
	progress := fmt.Sprintf("%.0f%%: %d rows read, up to %s", done, r.rows, through.UTC().Format(time.RFC3339))
	r.node.SetStatus(flow.Status{Fill: "blue", Shape: "dot", Text: progress})
	if time.Since(r.reported) >= progressInterval {
		r.reported = time.Now()
		r.node.Logf(slog.LevelInfo, "catching up, %s", progress)
	}
}

func (r *run) finish() {
	if r.file.From.Sub(r.now) > clockSlack {
		r.node.SetStatus(flow.Status{Fill: "yellow", Shape: "ring", Text: "waiting for this machine's clock to reach " + r.file.From.Format(time.RFC3339)})
		r.node.Logf(slog.LevelWarn, "the archive begins at %s, and this machine's clock says %s", timeText(r.file.From), timeText(r.now))
		return
	}
	summary := fmt.Sprintf("%d rows read, up to %s", r.rows, r.stop.UTC().Format(time.RFC3339))
	r.node.SetStatus(flow.Status{Fill: "green", Shape: "dot", Text: summary})
	level := slog.LevelDebug
	if r.every >= time.Minute || r.settled().Sub(r.start) > r.every+time.Minute {
		level = slog.LevelInfo
	}
	r.node.Logf(level, "archive is current: %s", summary)
}
