package schema

import (
	"slices"
	"time"

	"github.com/parqflow/parqflow/schema/internal/clock"
)

// belongTogether reports whether two chunks should be one: where either is no more than notes,
// or where the cut falls in the hour that repeats, since the order of its rows says which hour each is in.
func (p *planner) belongTogether(a, b *Rows) bool {
	if a.n == 0 || b.n == 0 {
		return true
	}
	const mostJoined = 64 << 20
	zone := p.options.Timezone
	if zone == nil || a.Size() > mostJoined || (a.n+b.n)*(len(a.columns)+len(b.columns)) > 16*chunkCells {
		return false
	}
	isTyped := func(c cells) bool { return c.tags == nil }
	if slices.ContainsFunc(a.columns, isTyped) || slices.ContainsFunc(b.columns, isTyped) {
		return false
	}
	repeats := func(r *Rows, row int) bool {
		return slices.ContainsFunc(r.columns, func(c cells) bool { return c.repeats(row, zone) })
	}
	return repeats(a, a.n-1) || repeats(b, 0)
}

func (c *cells) repeats(row int, zone *time.Location) bool {
	twice := func(wall clock.Reading) bool {
		first, last, exists := clock.Instants(wall.Seconds, zone)
		return exists && first != last
	}
	if c.tags[row].is(kindsDated) {
		written, _ := clock.ParseWritten(c.texts[row])
		return twice(written.DayFirst) || twice(written.MonthFirst)
	}
	return c.tags[row].is(kindsLocal) && twice(c.reading(row))
}

// join returns the rows of a and then of b.
func join(a, b *Rows) *Rows {
	if a.n == 0 {
		b.notes = append(a.notes, b.notes...)
		return b
	}
	if a.notes = append(a.notes, b.notes...); b.n == 0 {
		return a
	}
	for _, c := range b.columns {
		if a.column(c.name) == nil {
			a.columns = append(a.columns, cells{name: c.name, outer: c.outer, optional: c.optional, extra: c.extra})
		}
	}
	for i := range a.columns {
		c, more := &a.columns[i], b.column(a.columns[i].name)
		if more == nil {
			more = &cells{}
		}
		c.tags = concat(c.tags, a.n, more.tags, b.n)
		c.bits, c.texts = concat(c.bits, a.n, more.bits, b.n), concat(c.texts, a.n, more.texts, b.n)
		c.seen = kindsOf(c.tags)
	}
	a.n, a.textBytes = a.n+b.n, a.textBytes+b.textBytes
	return a
}

// concat joins slices of the stated lengths, where nil stands for zeros.
func concat[T any](a []T, aLen int, b []T, bLen int) []T {
	if a == nil && b == nil {
		return nil
	}
	both := make([]T, aLen+bLen)
	copy(both, a)
	copy(both[aLen:], b)
	return both
}
