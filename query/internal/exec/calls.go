package exec

import (
	"math"
	"slices"
	"unsafe"

	"github.com/influxdata/influxql"

	"github.com/parqflow/parqflow/query/internal/aggregate"
	"github.com/parqflow/parqflow/query/internal/filter"
	"github.com/parqflow/parqflow/query/internal/frame"
	"github.com/parqflow/parqflow/query/internal/plan"
	"github.com/parqflow/parqflow/query/internal/point"
	"github.com/parqflow/parqflow/schema"
)

// results streams a call's points for a group, after all rows have been read. It may be called more than once.
type results func(number int32) point.Stream

// calls answers a plan that has functions over many rows.
func (r *run) calls() error {
	fills := slices.ContainsFunc(r.Calls, func(c *plan.Call) bool { return c.Fills })
	if fills && r.from > frame.MinTime && r.to < frame.MaxTime && r.from <= r.to {
		if err := r.Budget.Buckets(r.filledCount(r.from, r.to)); err != nil {
			return err
		}
	}
	all, err := r.compute()
	if err != nil {
		return err
	}
	numbers := r.answerGroups(func(number int32) bool {
		return slices.ContainsFunc(all, func(of results) bool {
			_, ok := of(number)()
			return ok
		})
	})
	filled := 0.0
	if fills {
		filled = r.mostFilled(all, numbers)
	}
	err = r.Budget.Buckets(filled)
	for i := 0; err == nil && i < len(numbers); i++ {
		err = r.sendCalls(all, numbers[i])
	}
	return err
}

// filledCount is about the number of buckets that one series has between two times.
func (r *run) filledCount(from, to int64) float64 {
	n := r.Window.Count(from, to)
	if r.Limit > 0 && !slices.ContainsFunc(r.Calls, func(c *plan.Call) bool { return c.Transforms != nil }) {
		return min(n, float64(r.Limit)+float64(r.Offset))
	}
	return n
}

// mostFilled is about the number of buckets in the answer.
func (r *run) mostFilled(all []results, numbers []int32) (total float64) {
	for _, number := range numbers {
		most := 0.0
		for i, call := range r.Calls {
			if from, to, ok := r.filledSpan(all[i], number, r.from, r.to); ok && call.Fills {
				most = max(most, r.filledCount(from, to))
			}
		}
		total += most
	}
	return total
}

// filledSpan is the time over which a series is filled: the range, or where that has no bound, its first or last point.
func (r *run) filledSpan(of results, number int32, from, to int64) (first, last int64, ok bool) {
	first, last = math.MaxInt64, math.MinInt64
	next := of(number)
	for p, more := next(); more; p, more = next() {
		first, last, ok = min(first, p.Time), max(last, p.Time), true
		if from > frame.MinTime && to < frame.MaxTime {
			break
		}
	}
	if from > frame.MinTime {
		first = from
	}
	if to < frame.MaxTime {
		last = to
	}
	return first, last, ok
}

// span is the range with the buckets that lead up to it.
func (r *run) span(lead int) (from, to int64) {
	from, to = r.from, r.to
	if r.Descending() && to < frame.MaxTime {
		to = min(r.Window.Step(to, lead), frame.MaxTime)
	} else if !r.Descending() && from > frame.MinTime {
		from = max(r.Window.Step(from, -lead), frame.MinTime)
	}
	return from, to
}

// compute reads the rows: once for all aggregates over the same span, and once for each transform of the rows themselves.
func (r *run) compute() (all []results, err error) {
	all = make([]results, len(r.Calls))
	for i, call := range r.Calls {
		from, to := r.span(call.Lead)
		switch {
		case all[i] != nil:
		case call.Name == "":
			all[i], err = r.transformRows(call, from, to)
		default:
			err = r.reduceAlike(all, call.Lead, from, to)
		}
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (r *run) reduceAlike(all []results, lead int, from, to int64) error {
	var calls []*plan.Call
	var places []int
	for place, call := range r.Calls {
		if call.Name != "" && call.Lead == lead {
			calls, places = append(calls, call), append(places, place)
		}
	}
	d, err := r.reduce(calls, from, to)
	if from == frame.MinTime {
		from = 0
	}
	for at, place := range places {
		all[place] = func(number int32) point.Stream { return d.points(at, number, from) }
	}
	return err
}

// transformRows applies a call's first transform to the rows as they are read.
func (r *run) transformRows(call *plan.Call, from, to int64) (results, error) {
	var steps []point.Step
	var points [][]point.Point
	s := r.scan(from, to, r.Order)
	s.Filter = filter.All{s.Filter, filter.HasValue(call.Input)}
	err := r.sorted(s, []frame.Column{call.Input}, math.MaxInt, func(rows sortedRows) error {
		for len(steps) < r.groups.Len() {
			steps, points = append(steps, call.Transforms[0].Start()), append(points, nil)
		}
		added := 0
		for row, number := range rows.groups() {
			p := point.Point{Time: rows.times()[row], Value: point.ValueAt(&rows.values()[0], row)}
			if math.IsNaN(p.Float) || r.Limit > 0 && len(call.Transforms) == 1 && len(points[number])-r.Offset >= r.Limit {
				continue
			}
			if out, ok := steps[number](p); ok {
				points[number] = append(points[number], out)
				added++
			}
		}
		return r.memory.Grow(added * int(unsafe.Sizeof(point.Point{})))
	})
	for number, step := range steps {
		if out, ok := step(point.Point{}); ok {
			points[number] = append(points[number], out)
		}
	}
	return func(number int32) point.Stream {
		if int(number) >= len(points) {
			return point.Of(nil)
		}
		return point.Of(points[number])
	}, err
}

// finished streams a call's points for a group, filled, transformed and limited.
func (r *run) finished(call *plan.Call, of results, number int32) point.Stream {
	next, transforms := of(number), call.Transforms
	if call.Name == "" {
		transforms = transforms[1:]
	}
	if call.Fills {
		from, to := r.span(call.Lead)
		first, last, _ := r.filledSpan(of, number, from, to)
		gaps := &point.Gaps{Fill: r.Fill, Window: r.Window, Descending: r.Descending(), Type: call.Reduced()}
		if gaps.Descending {
			first, last = last, first
		}
		gaps.First, _ = r.Window.Around(first)
		gaps.Last, _ = r.Window.Around(last)
		if r.Fill.Option == influxql.NullFill && (call.Name == "count" || call.Name == aggregate.CountDistinct) {
			gaps.Fill = point.Fill{Option: influxql.NumberFill}
		}
		next = gaps.Filled(next)
	}
	for _, transform := range transforms {
		next = transform.Apply(next)
	}
	return point.Limit(next, r.Offset, r.Limit)
}

func (r *run) sendCalls(all []results, number int32) error {
	streams := make([]point.Stream, len(r.Calls))
	var fields []schema.Field
	for i, call := range r.Calls {
		streams[i], fields = r.finished(call, all[i], number), append(fields, call.Field())
	}
	fields = append(fields, frame.Fields(r.Columns)...)
	rows, defaults := point.NewJoin(streams, fields, r.Descending()), point.Defaults{Fill: r.Fill}
	for continued := false; ; continued = true {
		times, inputs := rows.Next(r.pieceRows)
		if len(times) == 0 {
			return nil
		}
		inputs = defaults.Apply(inputs)
		for i := range r.Calls {
			dropNaN(&inputs[i])
		}
		if err := r.send(number, times, inputs, len(times), continued); err != nil {
			return err
		}
	}
}

// dropNaN makes nulls of the results that are no numbers. Unlike other nulls, they are not filled.
func dropNaN(c *schema.Column) {
	if !slices.ContainsFunc(c.Floats, math.IsNaN) {
		return
	}
	kept := schema.Column{Field: c.Field}
	for row, f := range c.Floats {
		if math.IsNaN(f) {
			point.Value{}.AppendTo(&kept)
		} else {
			point.ValueAt(c, row).AppendTo(&kept)
		}
	}
	*c = kept
}
