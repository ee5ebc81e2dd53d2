package decode

import (
	"slices"

	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/schema/internal/rowset"
)

// belongTogether reports whether two chunks should be one: where either is no more than notes,
// or where the cut falls in the hour that repeats, since the order of its rows says which hour each is in.
func (p *planner) belongTogether(a, b *rowset.Rows) bool {
	if a.N == 0 || b.N == 0 {
		return true
	}
	const mostJoined = 64 << 20
	zone := p.options.Timezone
	if zone == nil || a.Size() > mostJoined || (a.N+b.N)*(len(a.Columns)+len(b.Columns)) > 16*rowset.ChunkCells {
		return false
	}
	isTyped := func(c cell.Column) bool { return c.Tags == nil }
	if slices.ContainsFunc(a.Columns, isTyped) || slices.ContainsFunc(b.Columns, isTyped) {
		return false
	}
	repeats := func(r *rowset.Rows, row int) bool {
		return slices.ContainsFunc(r.Columns, func(c cell.Column) bool { return c.Repeats(row, zone) })
	}
	return repeats(a, a.N-1) || repeats(b, 0)
}

// join returns the rows of a and then of b.
func join(a, b *rowset.Rows) *rowset.Rows {
	if a.N == 0 {
		b.Notes = append(a.Notes, b.Notes...)
		return b
	}
	a.Notes = append(a.Notes, b.Notes...)
	if b.N == 0 {
		return a
	}
	for _, c := range b.Columns {
		if a.Column(c.Name) == nil {
			a.Columns = append(a.Columns, cell.Column{Name: c.Name, Outer: c.Outer, Optional: c.Optional, Extra: c.Extra})
		}
	}
	for i := range a.Columns {
		c, more := &a.Columns[i], b.Column(a.Columns[i].Name)
		if more == nil {
			more = &cell.Column{}
		}
		c.Tags = concat(c.Tags, a.N, more.Tags, b.N)
		c.Bits, c.Texts = concat(c.Bits, a.N, more.Bits, b.N), concat(c.Texts, a.N, more.Texts, b.N)
		c.Seen = cell.KindsOf(c.Tags)
	}
	a.N, a.TextBytes = a.N+b.N, a.TextBytes+b.TextBytes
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
