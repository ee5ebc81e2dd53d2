package schema

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/parqflow/parqflow/schema/internal/clock"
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
// A time that the zone's clocks skip stays local, and so is invalid.
func (b *binder) inZone(c *cells, zone *time.Location) *cells {
	if c.seen&kindsLocal == 0 {
		return c
	}
	var twice []repeated
	out, clocks := new(*c), clock.Clocks{Zone: zone}
	out.tags, out.bits = slices.Clone(c.tags), slices.Clone(c.bits)
	for row, t := range c.tags {
		if !t.is(kindsLocal) {
			continue
		}
		wall := c.reading(row)
		first, last, exists := clocks.Instants(wall.Seconds)
		if t, bits := timeTag(clock.Reading{Seconds: first, Nanos: wall.Nanos, Zoned: true}); exists && t != tagText {
			if out.tags[row], out.bits[row] = t, bits; first != last {
				twice = append(twice, repeated{row: row, wall: wall, first: first, last: last})
			}
		}
	}
	out.seen = kindsOf(out.tags)
	if b.repeats = len(twice) > 0; !b.repeats {
		return out
	}
	oldest, newest, backwards := wallSpan(c)
	if backwards {
		slices.Reverse(twice)
	}
	for _, series := range b.bySeries(c.name, twice) {
		from, known := secondPass(series)
		if !known {
			from, known = b.lonePass(series, oldest, newest, zone)
		}
		if !known && b.options.passes.steppedBack(b.rows, c.name, series[0]) {
			from, known = 0, true
		}
		if !known {
			b.guessed(c, series)
		}
		for _, r := range series[from:] {
			out.tags[r.row], out.bits[r.row] = timeTag(clock.Reading{Seconds: r.last, Nanos: r.wall.Nanos, Zoned: true})
		}
	}
	return out
}

// wallSpan returns a column's range of wall-clock seconds, and whether it lists the newest first.
func wallSpan(c *cells) (oldest, newest int64, backwards bool) {
	var previous int64
	steps, started := 0, false
	for row, t := range c.tags {
		if !t.is(kindsLocal) {
			continue
		}
		wall := c.reading(row).Seconds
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
	var others []*cells
	for _, name := range b.options.Key {
		if other := b.rows.column(name); other != nil && name != timeColumn {
			others = append(others, other.untyped())
		}
	}
	groups := map[string][]repeated{}
	for _, r := range twice {
		id := r.wall.Time().AppendFormat(nil, "2006")
		for _, other := range others {
			if other.tags != nil {
				id = other.appendJSON(append(id, ','), r.row)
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
	latest, arrived := series[len(series)-1], b.rows.received.Unix()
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

func (b *binder) guessed(c *cells, series []repeated) {
	if len(b.Unsure) == 0 {
		b.warn("column %q: %s comes twice when the clocks go back, and neither the order of the rows nor their arrival says which is meant; the first is assumed",
			c.name, quote(c.spelling(series[0].row)))
	}
	for _, r := range series {
		b.Unsure = append(b.Unsure, int32(r.row))
	}
}

// passMemory carries the order of arrival from one message to the next, for a backlog that arrives long after the hour.
// It goes by the times of arrival and not by the order of calls, so that binding a message again gives the same answer.
type passMemory struct {
	mu     sync.Mutex
	series map[[3]string]*pass
}

type pass struct {
	// latest is the latest wall-clock time so far, and arrived when its message came.
	latest, arrived time.Time
	// back is when the first message with an earlier time came after it.
	back time.Time
}

// steppedBack reports whether a topic's times have started the repeated hour again, with this message or before it.
func (m *passMemory) steppedBack(message *Rows, column string, r repeated) bool {
	const mostSeries = 100_000
	if m == nil || message.topic == "" || message.received.IsZero() {
		return false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.series == nil || len(m.series) >= mostSeries {
		m.series = map[[3]string]*pass{}
	}
	id, wall := [3]string{message.topic, column, r.series}, r.wall.Time()
	switch p := m.series[id]; {
	case p == nil, p.back.IsZero() && wall.After(p.latest):
		m.series[id] = &pass{latest: wall, arrived: message.received}
	case p.back.IsZero() && wall.Before(p.latest) && message.received.After(p.arrived):
		p.back = message.received
		return true
	case !p.back.IsZero():
		return !message.received.Before(p.back)
	}
	return false
}
