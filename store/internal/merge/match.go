package merge

import (
	"bytes"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/parqflow/parqflow/internal/arena"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/columns"
	"github.com/parqflow/parqflow/store/internal/rowkey"
)

// What comes before an incoming row: a stored row, by its index, or one of these.
const (
	nothing     = -1
	previousRow = -2
)

// How an incoming row differs from the row before it.
const (
	differs     = 1 << iota // in some value
	displace                // in a value that was not null
	displaceOwn             // in such a value of a row from the same writer
)

// Matching is sorted incoming rows set against the rows of one group.
type Matching struct {
	// Len is the number of rows in the result, and Inserts that of the keys that are new.
	Len, Inserts int
	// Placed has the places that incoming rows take in the result.
	Placed []Span

	in *Rows
	// before has, for each incoming row, the row with the same key that it follows.
	before []int32
	marks  []atomic.Uint32
	// inherits says that some row may keep a value of the row before it.
	inherits bool
	// Only for rules that ask for displaced rows, stored has the row that each incoming one follows,
	// and folded the incoming rows with the values that they keep.
	stored, folded []schema.Column

	// streamed says, for each incoming row, that the stored row with its key is from the same long input.
	streamed []bool
	// differing says which columns have a row with displaceOwn.
	differing []bool

	// spans make up the result.
	spans []Span
}

// Span is the rows From..To, of the stored or the incoming ones.
type Span struct {
	From, To int
	incoming bool
}

// Match finds the places of sorted rows among the stored ones, of which it takes the key's columns. streamed may be nil.
func Match(storedKey []*schema.Column, storedRows int, in *Rows, streamed *KeyRanges) *Matching {
	m := &Matching{in: in, before: make([]int32, in.Len())}
	m.align(storedKey, storedRows)
	if m.Inserts == in.Len() {
		return m
	}
	m.marks = make([]atomic.Uint32, in.Len())
	m.inherits = slices.ContainsFunc(in.rules, func(r *Rule) bool { return r.Merge || r.Partial || r.IfAbsent })
	m.streamed, m.differing = streamed.holding(m), make([]bool, len(in.Columns))
	if m.mayDisplace() {
		m.stored, m.folded = make([]schema.Column, len(in.Columns)), make([]schema.Column, len(in.Columns))
	}
	return m
}

// mayDisplace reports whether some rule may ask for a row that an incoming one replaces.
func (m *Matching) mayDisplace() bool {
	for row, rule := range m.in.rules {
		if rule.KeepDisplaced || rule.KeepOwnDisplaced && m.followsOwn(row) {
			return true
		}
	}
	return false
}

// followsOwn reports whether the row before an incoming one is from the same writer.
func (m *Matching) followsOwn(row int) bool {
	if m.in.rules[row].FollowsOwn {
		return m.before[row] != nothing
	}
	if m.before[row] == previousRow {
		return m.in.rules[row-1] == m.in.rules[row]
	}
	return m.streamed != nil && m.streamed[row]
}

// Apply returns what the incoming rows make of a stored column, and whether that differs from it.
// It is called once for each column, from any goroutine.
func (m *Matching) Apply(column int, stored *schema.Column, memory *arena.Arena) (_ schema.Column, changed bool) {
	folded := &m.in.Columns[column]
	if m.marks != nil {
		folded, changed = m.fold(column, stored)
	}
	if m.stored != nil {
		m.stored[column], m.folded[column] = stored.Take(m.storedBefore()), *folded
	}
	switch {
	case m.Inserts == 0 && !changed:
		return *stored, false
	case stored.Len() == 0 && folded.AllNull():
		return folded.Slice(0, m.Len), true
	case len(m.spans) == 1:
		return folded.Slice(m.spans[0].From, m.spans[0].To), true
	}
	return m.splice(stored, folded, memory), true
}

// storedBefore lists, for each incoming row, the stored row that it follows, or any if there is none.
func (m *Matching) storedBefore() []int32 {
	rows := make([]int32, len(m.before))
	for row, before := range m.before {
		rows[row] = max(before, 0)
	}
	return rows
}

// align finds each incoming row's place among the stored ones.
func (m *Matching) align(parts []*schema.Column, storedRows int) {
	var scratch []byte
	compare := func(storedRow int, key []byte) int {
		scratch = rowkey.Append(scratch[:0], parts, storedRow)
		return bytes.Compare(scratch, key)
	}
	next := 0 // the first stored row that is not in a span yet
	for row := 0; row < m.in.Len(); row++ {
		key := m.in.Keys.At(row)
		at, found := gallop(next, storedRows, func(i int) int { return compare(i, key) })
		m.add(Span{From: next, To: at})
		m.before[row], next = nothing, at
		if found {
			m.before[row], next = int32(at), at+1
		} else {
			m.Inserts++
		}
		for ; row+1 < m.in.Len() && bytes.Equal(m.in.Keys.At(row+1), key); row++ {
			m.before[row+1] = previousRow
		}
		m.Placed = extend(m.Placed, Span{From: m.Len, To: m.Len + 1})
		m.add(Span{row, row + 1, true})
	}
	m.add(Span{From: next, To: storedRows})
}

// gallop finds the first index in from..to that does not compare below zero, in steps that double.
func gallop(from, to int, compare func(int) int) (at int, found bool) {
	for step := 1; from < to; step *= 2 {
		probe := min(from+step, to) - 1
		order := compare(probe)
		if order == 0 {
			return probe, true
		}
		if order > 0 {
			at, found = sort.Find(probe-from, func(i int) int { return -compare(from + i) })
			return from + at, found
		}
		from = probe + 1
	}
	return to, false
}

func (m *Matching) add(s Span) {
	if s.To > s.From {
		m.spans, m.Len = extend(m.spans, s), m.Len+s.To-s.From
	}
}

func extend(spans []Span, s Span) []Span {
	if last := len(spans) - 1; last >= 0 && spans[last].incoming == s.incoming && spans[last].To == s.From {
		spans[last].To = s.To
		return spans
	}
	return append(spans, s)
}

// fold applies the rows of one column in order, marking those that differ from the row before them.
// It returns the incoming values with those that they keep, and whether a stored row ends up with another value.
func (m *Matching) fold(column int, stored *schema.Column) (folded *schema.Column, changed bool) {
	own := &m.in.Columns[column]
	if own.AllNull() && (stored.Len() == 0 || stored.AllNull()) {
		return own, false
	}
	folded = own
	if m.inherits {
		folded = new(columnar.Nulls(own.Field, own.Len()))
		columns.CopyRows(folded, 0, own, 0, own.Len())
	}
	first := nothing  // the stored row under the present key
	ownValue := false // the writer of the row before has itself set this column
	for row, before := range m.before {
		source, at := stored, int(before)
		if before == previousRow {
			source, at = folded, row-1
		} else {
			first, ownValue = at, true
		}
		if before == nothing {
			continue
		}
		ownValue = ownValue && m.followsOwn(row)
		rule := m.in.rules[row]
		keeps := m.inherits && (rule.Merge && own.IsNull(row) || !rule.brings(column))
		if !keeps && !columns.Equal(own, row, source, at) {
			switch {
			case source.IsNull(at):
				m.mark(row, differs)
			case ownValue && rule.KeepOwnDisplaced && !rule.keepsStored(first):
				m.mark(row, differs|displace|displaceOwn)
				m.differing[column] = true
			default:
				m.mark(row, differs|displace)
			}
		}
		ownValue = ownValue || !keeps
		if keeps || rule.keepsStored(first) {
			columns.CopyRows(folded, row, source, at, at+1)
		}
		wins := row+1 == len(m.before) || m.before[row+1] != previousRow
		changed = changed || wins && first != nothing && !columns.Equal(folded, row, stored, first)
	}
	return folded, changed
}

func (m *Matching) mark(row int, bits uint32) {
	if m.marks[row].Load()&bits != bits {
		m.marks[row].Or(bits)
	}
}

// Count tells each rule what its rows did, once every column is applied.
func (m *Matching) Count() {
	first := nothing
	for row, rule := range m.in.rules {
		before := m.before[row]
		if before != previousRow {
			first = int(before)
		}
		switch {
		case before == nothing:
			m.in.countAdded(row)
		case m.marks[row].Load() == 0:
			rule.Unchanged++
		case rule.keepsStored(first):
			rule.Withheld = append(rule.Withheld, oneRow(m.in.Columns, row))
		default:
			rule.Replaced++
			m.keepDisplaced(row, rule)
		}
	}
}

func (m *Matching) keepDisplaced(row int, rule *Rule) {
	marks := m.marks[row].Load()
	if marks&displaceOwn == 0 && (marks&displace == 0 || !rule.KeepDisplaced) {
		return
	}
	values, at := m.stored, row
	if m.before[row] == previousRow {
		values, at = m.folded, row-1
	}
	if marks&displaceOwn == 0 {
		rule.Displaced = append(rule.Displaced, oneRow(values, at))
		return
	}
	rule.OwnDisplaced = append(rule.OwnDisplaced, oneRow(values, at))
	for i, differs := range m.differing {
		if name := values[i].Name; differs && !slices.Contains(rule.Differing, name) && !columns.Equal(&values[i], at, &m.folded[i], row) {
			rule.Differing = append(rule.Differing, name)
		}
	}
}

func oneRow(values []schema.Column, row int) *schema.Batch {
	return (&schema.Batch{Columns: values}).Take([]int32{int32(row)})
}

func (m *Matching) splice(stored, folded *schema.Column, memory *arena.Arena) schema.Column {
	out := columns.New(stored.Field, m.Len, memory)
	if len(stored.Present) > 0 || folded.Present != nil {
		out.Present = arena.Numbers[byte](memory, m.Len)
	}
	at := 0
	for _, s := range m.spans {
		source := stored
		if s.incoming {
			source = folded
		}
		columns.CopyRows(&out, at, source, s.From, s.To)
		at += s.To - s.From
	}
	return out
}
