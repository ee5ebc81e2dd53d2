package aggregate

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"unsafe"

	"github.com/parqflow/parqflow/internal/arena"
	"github.com/parqflow/parqflow/query/internal/frame"
	"github.com/parqflow/parqflow/query/internal/point"
	"github.com/parqflow/parqflow/schema"
)

// lists is the state of the functions that need many of a cell's values. Top, bottom and sample keep their best few.
// The others keep each distinct value once, with its count and its earliest row.
type lists[T ordered] struct {
	kind[T]
	call *Call
	// compute, where it is set, works the result out, in place of choosing entries.
	compute func(sorted []entry[T]) point.Value
	// order puts the entries that are to be kept first.
	order func(x, y entry[T]) int
	cells []list[T]
	size  int
}

type list[T ordered] struct {
	entries []entry[T]
	// compacted is how many entries there were after the last compaction.
	compacted int
	// results replace the entries once the cell is sealed.
	results []point.Point
	size    int
}

type entry[T ordered] struct {
	value T
	time  int64
	// count is the number of rows with this value. In a sample it is the entry's lot.
	count int64
	row   *[]point.Value
	// at is the entry's place in its block's input.
	at int32
}

func newLists[T ordered](c *Call, k kind[T], compute func([]entry[T]) point.Value) *lists[T] {
	if c.Name == CountDistinct {
		compute = func(sorted []entry[T]) point.Value { return point.Int(int64(len(sorted))) }
	}
	a := &lists[T]{kind: k, call: c, compute: compute, order: byValue[T]}
	switch c.Name {
	case "top":
		a.order = func(x, y entry[T]) int { return cmp.Or(cmp.Compare(y.value, x.value), byTime(x, y)) }
	case "sample":
		a.order = func(x, y entry[T]) int { return cmp.Compare(x.count, y.count) }
	}
	return a
}

func (a *lists[T]) reduce(in *input, cells int) {
	a.cells = make([]list[T], cells)
	if a.call.Count > 0 {
		a.keepBest(in)
	} else {
		a.countValues(in)
	}
	for i := range a.cells {
		for at := range a.cells[i].entries {
			e := &a.cells[i].entries[at]
			e.value, e.row = detached(e.value), in.row(e.at)
		}
	}
}

func (a *lists[T]) keepBest(in *input) {
	times, draws := in.times(), a.call.Name == "sample"
	for i, v := range a.values(in) {
		e := entry[T]{value: v, time: times[i], at: int32(i)}
		if draws {
			e.count = rand.Int64()
		}
		l := &a.cells[in.cells[i]]
		if l.compacted == a.call.Count && a.order(e, l.entries[l.compacted-1]) >= 0 {
			continue
		}
		if len(a.call.Per) > 0 {
			e.row = in.row(e.at)
		}
		l.entries = append(l.entries, e)
		a.compactIfDoubled(l)
	}
	for i := range a.cells {
		a.compact(&a.cells[i])
	}
}

func (a *lists[T]) countValues(in *input) {
	values, times := a.values(in), in.times()
	for _, i := range a.ascending(in, values) {
		l := &a.cells[in.cells[i]]
		if len(l.entries) == 0 || l.entries[len(l.entries)-1].value != values[i] {
			l.entries = append(l.entries, entry[T]{value: values[i], time: times[i], at: i})
			l.compacted++
		}
		e := &l.entries[len(l.entries)-1]
		e.count++
		if times[i] < e.time {
			e.time, e.at = times[i], i
		}
	}
}

// ascending returns the places of an input's values in their order. With a dictionary, only that is sorted.
func (k kind[T]) ascending(in *input, values []T) []int32 {
	sorted := func(values []T) []int32 {
		places := slices.Clone(frame.AllRows(len(values)))
		slices.SortFunc(places, func(a, b int32) int { return cmp.Compare(values[a], values[b]) })
		return places
	}
	v := in.frame.Vector(in.call.Input)
	if v.Codes == nil {
		return sorted(values)
	}
	// next is first the number of rows with each code, and then where the next of them goes.
	next, places := make([]int32, v.Values.Len()), arena.Numbers[int32](in.frame.Memory, len(values))
	for _, row := range in.rows {
		next[v.Codes[row]]++
	}
	var before int32
	for _, code := range sorted(k.slice(&v.Values)) {
		next[code], before = before, before+next[code]
	}
	for i, row := range in.rows {
		places[next[v.Codes[row]]] = int32(i)
		next[v.Codes[row]]++
	}
	return places
}

// compactIfDoubled compacts a list that has doubled, and reports whether it did.
func (a *lists[T]) compactIfDoubled(l *list[T]) bool {
	due := len(l.entries) >= 2*l.compacted+256
	if due {
		a.compact(l)
	}
	return due
}

func (a *lists[T]) compact(l *list[T]) {
	if len(l.entries) == l.compacted {
		return
	}
	slices.SortFunc(l.entries, a.order)
	if len(a.call.Per) > 0 {
		l.entries = a.firstOfEach(l.entries)
	}
	if a.call.Count > 0 {
		l.entries = l.entries[:min(len(l.entries), a.call.Count)]
	} else {
		l.entries = counted(l.entries)
	}
	l.compacted = len(l.entries)
}

// firstOfEach keeps one entry for each set of values in the Per columns.
func (a *lists[T]) firstOfEach(entries []entry[T]) []entry[T] {
	var kept []entry[T]
	for _, e := range entries {
		repeats := slices.ContainsFunc(kept, func(other entry[T]) bool {
			return !slices.ContainsFunc(a.call.Per, func(i int) bool { return (*e.row)[i] != (*other.row)[i] })
		})
		if !repeats && len(kept) < a.call.Count {
			kept = append(kept, e)
		}
	}
	return kept
}

func byTime[T ordered](x, y entry[T]) int { return cmp.Compare(x.time, y.time) }

func byValue[T ordered](x, y entry[T]) int {
	switch {
	case x.value < y.value:
		return -1
	case x.value > y.value:
		return 1
	}
	return byTime(x, y)
}

// counted joins the neighbours that have the same value.
func counted[T ordered](sorted []entry[T]) []entry[T] {
	joined := sorted[:1]
	for _, e := range sorted[1:] {
		if last := &joined[len(joined)-1]; last.value == e.value {
			last.count += e.count
		} else {
			joined = append(joined, e)
		}
	}
	return joined
}

func (a *lists[T]) Merge(block Accumulator, into []int32, cells int) {
	a.cells = grown(a.cells, cells)
	for i, part := range block.(*lists[T]).cells {
		l := &a.cells[into[i]]
		if l.entries == nil {
			l.entries, l.compacted = part.entries, part.compacted
		} else {
			l.entries = append(l.entries, part.entries...)
		}
		if a.compactIfDoubled(l) {
			a.resize(l, entriesSize(l.entries))
		} else {
			a.resize(l, l.size+entriesSize(part.entries))
		}
	}
}

func entriesSize[T ordered](entries []entry[T]) (bytes int) {
	for i := range entries {
		bytes += int(unsafe.Sizeof(entries[i]))*5/4 + textSize(entries[i].value) + rowSize(entries[i].row)
	}
	return bytes
}

func (a *lists[T]) resize(l *list[T], size int) {
	a.size += size - l.size
	l.size = size
}

func (a *lists[T]) Size() int { return int(unsafe.Sizeof(list[T]{}))*cap(a.cells) + a.size }

// Seal implements [Sealer].
func (a *lists[T]) Seal(cell int32) {
	l := &a.cells[cell]
	if len(l.entries) == 0 {
		return
	}
	a.compact(l)
	if a.compute != nil {
		l.results = append(l.results, point.Point{Value: a.compute(l.entries)})
	} else {
		for _, e := range a.choose(l.entries) {
			l.results = append(l.results, point.Point{Time: e.time, Value: a.value(e.value), Row: e.row})
		}
	}
	l.entries, l.compacted = nil, 0
	size := 0
	for _, p := range l.results {
		size += int(unsafe.Sizeof(p)) + len(p.Text) + rowSize(p.Row)
	}
	a.resize(l, size)
}

func (a *lists[T]) Points(dst []point.Point, cell int32) []point.Point {
	a.Seal(cell)
	return append(dst, a.cells[cell].results...)
}

// choose returns the compacted entries that are results, in order of time.
func (a *lists[T]) choose(entries []entry[T]) []entry[T] {
	switch a.call.Name {
	case "percentile":
		n := rowsOf(entries)
		rank := math.Floor(float64(n)*a.call.Percent/100 + 0.5)
		if rank < 1 || rank > float64(n) {
			return nil
		}
		return []entry[T]{nth(entries, int64(rank)-1)}
	case "mode":
		return []entry[T]{commonest(entries, a.call.Input.Field().Type == schema.Boolean)}
	}
	slices.SortStableFunc(entries, byTime)
	return entries
}

func rowsOf[T ordered](entries []entry[T]) (n int64) {
	for _, e := range entries {
		n += e.count
	}
	return n
}

// nth returns the entry of the row with that rank, from 0.
func nth[T ordered](sorted []entry[T], rank int64) entry[T] {
	for rank >= sorted[0].count {
		rank, sorted = rank-sorted[0].count, sorted[1:]
	}
	return sorted[0]
}

func median[T number](sorted []entry[T]) point.Value {
	n := rowsOf(sorted)
	low, high := float64(nth(sorted, (n-1)/2).value), float64(nth(sorted, n/2).value)
	return point.Float(low + (high-low)/2)
}

// commonest breaks a tie as InfluxDB does: for true among booleans, for the least value where none repeats, else for the earliest.
func commonest[T ordered](sorted []entry[T], boolean bool) entry[T] {
	best := sorted[0]
	for _, e := range sorted[1:] {
		if e.count > best.count || e.count == best.count && (boolean || e.count > 1 && e.time < best.time) {
			best = e
		}
	}
	return best
}
