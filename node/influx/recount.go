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

// The values of one period are compared in a run. The newest periods take turns in every other run, and the older ones
// in the rest. A turn takes at least twice so many runs, which is a day by default.
const newestPeriods = 24

// recounter finds the points that reached InfluxDB, or were overwritten there, after their period was read.
// Counts and sums show most of them soon and cheaply. Only reading a period again shows the others.
type recounter struct {
	runs int
	// checked has the run that last counted each period, by the Unix time of its start.
	checked map[int64]int
	// turn chooses the period to compare. No period is compared until rested.
	turn   int64
	rested time.Time
}

// check counts as many of the periods that begin before until as there is time for, and compares one.
func (c *recounter) check(ctx context.Context, r *run, until time.Time) error {
	c.runs++
	until = earliest(until, r.file.Through)
	var periods []time.Time
	for at := r.file.From; at.Before(until); {
		start, stop := r.source.slicer.period(at)
		periods, at = append(periods, start), stop
	}
	deadline := time.Now().Add(max(r.every/recountShare, leastRecount))
	for _, period := range c.mostOverdue(periods, until) {
		c.checked[period.Unix()] = c.runs
		if err := checkPeriod(ctx, r, period, false); err != nil {
			return err
		}
		if time.Now().After(deadline) {
			break
		}
	}
	return c.compareNext(ctx, r, periods)
}

// mostOverdue orders the periods so that each gets its turn, and recent ones more often.
func (c *recounter) mostOverdue(periods []time.Time, until time.Time) []time.Time {
	overdue := func(period time.Time) float64 {
		return float64(c.runs-c.checked[period.Unix()]) / (until.Sub(period) + 7*day).Hours()
	}
	return slices.SortedFunc(slices.Values(periods), func(a, b time.Time) int { return cmp.Compare(overdue(b), overdue(a)) })
}

// compareNext compares the period whose turn it is, and then rests, so that this too takes only its share of the time.
func (c *recounter) compareNext(ctx context.Context, r *run, periods []time.Time) error {
	began := time.Now()
	if began.Before(c.rested) {
		return nil
	}
	// The clock gives the first turn, so that a server which often restarts gets to every period.
	c.turn = cmp.Or(c.turn, max(began.UnixNano(), 0)/int64(r.every)) + 1
	back := c.turn / 2 % newestPeriods
	if c.turn%2 == 1 {
		back = newestPeriods + c.turn/2%int64(max(len(periods)-newestPeriods, newestPeriods))
	}
	if back >= int64(len(periods)) {
		return nil
	}
	period := periods[len(periods)-1-int(back)]
	if r.file.Points[periodName(period)] == 0 {
		return nil
	}
	err := checkPeriod(ctx, r, period, true)
	c.rested = began.Add(recountShare * time.Since(began))
	return err
}

// checkPeriod archives a period again if its count or its sums have changed, or with compare its values.
// It then records the count and the sums from before it was read.
func checkPeriod(ctx context.Context, r *run, period time.Time, compare bool) error {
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
		if !compare {
			return nil
		}
		if digest, err := r.source.digest(ctx, start, stop); err != nil || digest == r.file.Digests[name] {
			return err
		}
	}
	var digest uint64
	// Fewer points may hide new ones among deleted ones. But an aggregate of what is left must not replace the whole one.
	if points >= had || points > 0 && r.source.template.Window == 0 {
		r.node.Logf(slog.LevelInfo, "reading %s again for late or changed points: InfluxDB counts %d, and the archive has read %d", name, points, had)
		err = r.copy(ctx, start, stop, func(s slice) error {
			digest += s.digest
			return nil
		})
	} else if points > 0 {
		digest, err = r.source.digest(ctx, start, stop)
	}
	if err != nil {
		return err
	}
	r.file.Points[name], r.file.Sums[name], r.file.Digests[name], r.unsaved = points, sums, digest, true
	return nil
}
