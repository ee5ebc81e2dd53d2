package chart

import (
	"math"
	"slices"

	"github.com/parqflow/parqflow/schema"
)

type point struct{ time, value float64 }

// bucket is one slice of time on one line. While it is empty, low is above high.
type bucket struct{ low, high point }

func (b *bucket) add(p point) {
	if math.IsInf(p.value, 0) {
		return
	}
	if p.value < b.low.value {
		b.low = p
	}
	if p.value > b.high.value {
		b.high = p
	}
}

// reducer takes the batches of one goroutine.
type reducer struct {
	request *Request
	lines   *lines
	known   map[string]int // lines.of, without its lock
	from    float64
	rows    int
	// buckets has, for each column, the buckets of one line after those of another.
	buckets [][]bucket

	// For each row of the current batch: its time, and its bucket or notDrawn.
	times  []float64
	places []int32
}

func newReducer(request *Request, lines *lines) *reducer {
	r := &reducer{request: request, lines: lines, known: map[string]int{}, from: Milliseconds(request.From)}
	empty := []bucket{{point{value: math.Inf(1)}, point{value: math.Inf(-1)}}}
	for range request.Columns {
		r.buckets = append(r.buckets, slices.Repeat(empty, MaxSeries*request.Buckets))
	}
	return r
}

func (r *reducer) add(batch *schema.Batch) error {
	r.rows += batch.Len
	r.placeInTime(batch.Column(r.request.TimeColumn))
	if r.request.Split != "" {
		r.placeOnLines(batch.Column(r.request.Split))
	}
	for i, name := range r.request.Columns {
		switch column := batch.Column(name); {
		case !Plottable(column.Type):
			return schema.Errorf(schema.ErrUnusable, "column %q holds %s values, which cannot be drawn", name, column.Type)
		case column.Type == schema.Uint64:
			addValues(r, r.buckets[i], column, column.Ints, func(n int64) float64 { return float64(uint64(n)) })
		case column.Type.Storage() == schema.InFloats:
			addValues(r, r.buckets[i], column, column.Floats, nil)
		default:
			addValues(r, r.buckets[i], column, column.Ints, nil)
		}
	}
	return nil
}

func addValues[T int64 | float64](r *reducer, buckets []bucket, column *schema.Column, values []T, convert func(T) float64) {
	for row, place := range r.places {
		if place == notDrawn || column.IsNull(row) {
			continue
		}
		p := point{r.times[row], float64(values[row])}
		if convert != nil {
			p.value = convert(values[row])
		}
		buckets[place].add(p)
	}
}

func (r *reducer) placeInTime(column *schema.Column) {
	n := column.Len()
	r.times, r.places = slices.Grow(r.times[:0], n)[:n], slices.Grow(r.places[:0], n)[:n]
	if column.Type.IsTimestamp() {
		tick := 1e3 / float64(column.Type.TicksPerSecond())
		for row, ticks := range column.Ints {
			r.times[row] = float64(ticks)*tick - r.from
		}
	} else {
		for row := range n {
			t, _ := column.Time(row) // the read has left out rows without a time
			r.times[row] = Milliseconds(t) - r.from
		}
	}
	last := int32(r.request.Buckets - 1)
	scale := float64(r.request.Buckets) / (Milliseconds(r.request.To) - r.from)
	for row, time := range r.times {
		r.places[row] = max(0, min(int32(time*scale), last))
	}
}

func (r *reducer) placeOnLines(column *schema.Column) {
	var text []byte
	for row := range r.places {
		var line int
		var known bool
		if column.Type == schema.String {
			line, known = r.known[column.Texts[row]]
		} else {
			text = column.AppendText(text[:0], row)
			line, known = r.known[string(text)]
		}
		if !known {
			line = r.learn(string(column.AppendText(nil, row)))
		}
		if line == notDrawn {
			r.places[row] = notDrawn
		} else {
			r.places[row] += int32(line * r.request.Buckets)
		}
	}
}

func (r *reducer) learn(label string) int {
	line := r.lines.of(label)
	if len(r.known) < 20*maxLabels {
		r.known[label] = line
	}
	return line
}

func (r *reducer) merge(other *reducer) {
	r.rows += other.rows
	for i, buckets := range other.buckets {
		for j, b := range buckets {
			r.buckets[i][j].add(b.low)
			r.buckets[i][j].add(b.high)
		}
	}
}
