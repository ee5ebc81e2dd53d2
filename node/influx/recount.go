package influx

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"
)

// A run counts for a twentieth of the time between runs, and for one period at least.
const recountShare, leastRecount = 20, 50 * time.Millisecond

// recounter finds the points that reached InfluxDB, or were overwritten there, after their period was read.
type recounter struct {
	runs int
	// checked has the run that last counted each period, by the Unix time of its start.
	checked map[int64]int
}

// check counts as many of the periods that begin before until as there is time for.
func (c *recounter) check(ctx context.Context, r *run, until time.Time) error {
	c.runs++
	deadline := time.Now().Add(max(r.every/recountShare, leastRecount))
	for _, period := range c.mostOverdue(r, earliest(until, r.file.Through)) {
		c.checked[period.Unix()] = c.runs
		if err := c.checkPeriod(ctx, r, period); err != nil || time.Now().After(deadline) {
			return err
		}
	}
	return nil
}

// mostOverdue orders the periods so that each gets its turn, and recent ones more often.
func (c *recounter) mostOverdue(r *run, until time.Time) (periods []time.Time) {
	for at := r.file.From; at.Before(until); {
		start, stop := r.source.slicer.period(at)
		periods, at = append(periods, start), stop
	}
	overdue := func(period time.Time) float64 {
		return float64(c.runs-c.checked[period.Unix()]) / (until.Sub(period) + 7*day).Hours()
	}
	slices.SortFunc(periods, func(a, b time.Time) int { return cmp.Compare(overdue(b), overdue(a)) })
	return periods
}

// checkPeriod reads a period again if its count or its sums have changed, and then records those from before it was read.
func (*recounter) checkPeriod(ctx context.Context, r *run, period time.Time) error {
	start, end := r.archived(period)
	stop := earliest(end, r.file.Through)
	points, err := r.source.count(ctx, start, stop)
	if err != nil {
		return err
	}
	name, sums := periodName(period), ""
	if stop.Equal(end) && points > 0 {
		sums = r.source.sumsDigest(ctx, start, stop)
	}
	had := r.file.Points[name]
	if points == had && (sums == "" || sums == r.file.Sums[name]) {
		return nil
	}
	// Fewer points may hide new ones among deleted ones. But an aggregate of what is left must not replace the whole one.
	if points >= had || points > 0 && r.source.template.Window == 0 {
		r.node.Logf(slog.LevelInfo, "reading %s again for late or changed points: InfluxDB counts %d, and the archive has read %d", name, points, had)
		if err := r.copy(ctx, start, stop, func(slice) error { return nil }); err != nil {
			return err
		}
	}
	r.file.Points[name], r.file.Sums[name], r.unsaved = points, sums, true
	return nil
}
