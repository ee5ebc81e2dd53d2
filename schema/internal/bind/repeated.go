package bind

import (
	"maps"
	"slices"
	"time"

	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/clock"
	"github.com/parqflow/parqflow/internal/schema/fault"
)

// repeated is a row whose wall-clock time comes twice, because the clocks went back.
type repeated struct {
	row         int
	wall        clock.Reading
	first, last int64
	// series is the year and the rest of the row's key.
	series string
}

// inZone returns the column with its wall-clock times turned into instants.
// A time that the zone's clocks skip stays local, and so is invalid. Repeats is true if some of the times come twice.
func (b *binder) inZone(c *cell.Column, zone *time.Location) (out *cell.Column, repeats bool) {
	if c.Seen&cell.KindsLocal == 0 {
		return c, false
	}
	var twice []repeated
	out, clocks := new(*c), clock.Clocks{Zone: zone}
	out.Tags, out.Bits = slices.Clone(c.Tags), slices.Clone(c.Bits)
	for row, t := range c.Tags {
		if !t.Is(cell.KindsLocal) {
			continue
		}
		wall := c.Reading(row)
		first, last, exists := clocks.Instants(wall.Seconds)
		if t, bits := cell.TimeTag(clock.Reading{Seconds: first, Nanos: wall.Nanos, Zoned: true}); exists && t != cell.TagText {
			out.Tags[row], out.Bits[row] = t, bits
			if first != last {
				twice = append(twice, repeated{row: row, wall: wall, first: first, last: last})
			}
		}
	}
	out.Seen = cell.KindsOf(out.Tags)
	if len(twice) == 0 {
		return out, false
	}
	twice = withHourEnds(c, twice, zone)
	oldest, newest, backwards := wallSpan(c)
	if backwards {
		slices.Reverse(twice)
	}
	paired := comesInPairs(c, twice)
	for _, series := range b.bySeries(c.Name, twice) {
		second, lone := secondOfPairs(series)
		if !paired || second == nil {
			second = series[b.secondPassOf(c, series, oldest, newest, zone):]
		} else if lone != nil {
			b.guessed(c, lone)
		}
		for _, r := range series {
			out.Tags[r.row], out.Bits[r.row] = cell.TimeTag(clock.Reading{Seconds: r.first, Nanos: r.wall.Nanos, Zoned: true})
		}
		for _, r := range second {
			out.Tags[r.row], out.Bits[r.row] = cell.TimeTag(clock.Reading{Seconds: r.last, Nanos: r.wall.Nanos, Zoned: true})
		}
	}
	return out, true
}

// withHourEnds adds the rows that end the repeated hour and have that hour on both sides. Meters that name each interval
// by its end write 02:45, 03:00, 02:15, and so their 03:00 comes twice too.
func withHourEnds(c *cell.Column, twice []repeated, zone *time.Location) (all []repeated) {
	for i, r := range twice {
		all = append(all, r)
		if i+1 == len(twice) || twice[i+1].row == r.row+1 {
			continue
		}
		_, change := time.Unix(r.first, 0).In(zone).ZoneBounds()
		end := repeated{wall: clock.Reading{Seconds: r.wall.Seconds + change.Unix() - r.first}, first: change.Unix(), last: change.Unix() + r.last - r.first}
		before := len(all)
		for end.row = r.row + 1; end.row < twice[i+1].row; end.row++ {
			if !c.Tags[end.row].Is(cell.KindsLocal) || c.Reading(end.row) != end.wall {
				all = all[:before]
				break
			}
			all = append(all, end)
		}
	}
	return all
}

// secondPassOf returns how many rows of a series are in the first of the two hours.
func (b *binder) secondPassOf(c *cell.Column, series []repeated, oldest, newest int64, zone *time.Location) int {
	from, known := secondPass(series)
	if !known {
		from, known = b.lonePass(series, oldest, newest, zone)
	}
	if !known && b.steppedBack(c.Name, series[0]) {
		return 0
	}
	if !known {
		b.guessed(c, series)
	}
	return from
}

// comesInPairs reports whether a time in the repeated hour has at least twice the rows of the nearest time outside it,
// as in an export that was sorted by its wall-clock times. Otherwise equal times belong to several devices.
func comesInPairs(c *cell.Column, twice []repeated) bool {
	rowsAt := func(row int) (n int) {
		for other, t := range c.Tags {
			if t.Is(cell.KindsLocal) && c.Bits[other] == c.Bits[row] {
				n++
			}
		}
		return n
	}
	from := min(twice[0].row, twice[len(twice)-1].row)
	for _, outside := range []int{from - 1, max(twice[0].row, twice[len(twice)-1].row) + 1} {
		if outside >= 0 && outside < len(c.Tags) && c.Tags[outside].Is(cell.KindsLocal) {
			return max(rowsAt(from), rowsAt(twice[len(twice)/2].row)) >= 2*rowsAt(outside)
		}
	}
	return true
}

// secondOfPairs returns the later half of each run of equal times, and the rows that have no partner.
// Second is nil unless the times ascend and most come in pairs.
func secondOfPairs(series []repeated) (second, lone []repeated) {
	pairs := 0
	for len(series) > 0 {
		n := slices.IndexFunc(series, func(r repeated) bool { return r.wall != series[0].wall })
		if n < 0 {
			n = len(series)
		}
		switch {
		case n < len(series) && series[n].wall.Time().Before(series[0].wall.Time()):
			return nil, nil
		case n%2 == 0:
			second, pairs = append(second, series[n/2:n]...), pairs+1
		default:
			lone = append(lone, series[:n]...)
		}
		series = series[n:]
	}
	if pairs <= len(lone) {
		return nil, nil
	}
	return second, lone
}

// wallSpan returns a column's range of wall-clock seconds, and whether it lists the newest first.
func wallSpan(c *cell.Column) (oldest, newest int64, backwards bool) {
	var previous int64
	steps, started := 0, false
	for row, t := range c.Tags {
		if !t.Is(cell.KindsLocal) {
			continue
		}
		wall := c.Reading(row).Seconds
		switch {
		case !started:
			oldest, newest, started = wall, wall, true
		case wall > previous:
			steps++
		case wall < previous:
			steps--
		}
		oldest, newest, previous = min(oldest, wall), max(newest, wall), wall
	}
	// One step back is the change of the clocks itself.
	return oldest, newest, steps < -1
}

// bySeries groups rows by year and by the rest of their key, since each device passes through the hour on its own.
func (b *binder) bySeries(timeColumn string, twice []repeated) [][]repeated {
	var others []*cell.Column
	for _, name := range b.options.Key {
		if other := b.rows.Column(name); other != nil && name != timeColumn {
			others = append(others, other.Untyped())
		}
	}
	groups := map[string][]repeated{}
	for _, r := range twice {
		id := r.wall.Time().AppendFormat(nil, "2006")
		for _, other := range others {
			if other.Tags != nil {
				id = other.AppendJSON(append(id, ','), r.row)
			}
		}
		r.series = string(id)
		groups[r.series] = append(groups[r.series], r)
	}
	return slices.SortedFunc(maps.Values(groups), func(a, b []repeated) int { return a[0].row - b[0].row })
}

// secondPass finds where a series starts the hour again: at a step back or, for hourly readings, half way through equal times.
func secondPass(series []repeated) (from int, known bool) {
	for i := 1; i < len(series); i++ {
		if series[i].wall.Time().Before(series[i-1].wall.Time()) {
			return i, true
		}
	}
	n := len(series)
	return n / 2, n%2 == 0 && series[0].wall == series[n-1].wall
}

// lonePass decides which hour a series that passes through it only once is in:
// by the time of arrival where that is near, else by the side on which the input goes on.
func (b *binder) lonePass(series []repeated, oldest, newest int64, zone *time.Location) (from int, known bool) {
	const clockError = 10 * 60
	latest, arrived := series[len(series)-1], b.rows.Received.Unix()
	shift := latest.last - latest.first
	near := func(instant int64) bool { return arrived >= instant-clockError && arrived < instant+shift-clockError }
	once := func(wall int64) bool {
		first, last, _ := clock.Instants(wall, zone)
		return first == last
	}
	switch before, after := once(oldest), once(newest); {
	case before != after && before, before == after && near(latest.first):
		return len(series), true
	case before != after, near(latest.last):
		return 0, true
	}
	return len(series), false
}

func (b *binder) guessed(c *cell.Column, series []repeated) {
	if len(b.Unsure) == 0 {
		b.warn("column %q: %s comes twice when the clocks go back, and neither the order of the rows nor their arrival says which is meant; the first is assumed",
			c.Name, fault.Quote(c.Spelling(series[0].row)))
	}
	for _, r := range series {
		b.Unsure = append(b.Unsure, int32(r.row))
	}
}

// steppedBack reports whether the topic's messages have started the repeated hour again.
func (b *binder) steppedBack(column string, r repeated) bool {
	arrivals, message := b.options.Arrivals(), b.rows
	return arrivals != nil && message.Topic != "" && !message.Received.IsZero() &&
		arrivals.SteppedBack([3]string{message.Topic, column, r.series}, r.wall.Time(), message.Received)
}
