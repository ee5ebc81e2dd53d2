// Package chart reduces any number of rows to what a line chart can show. Of each slice of time it
// keeps the lowest and the highest reading, so that a spike of one row stays visible.
package chart

import (
	"context"
	"iter"
	"maps"
	"math"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

// Bounds on one chart.
const (
	MaxColumns = 6
	MaxSeries  = 8
	MaxBuckets = 2000
	maxLabels  = 500
	maxReaders = 4
)

// Request says what to chart.
type Request struct {
	TimeColumn string
	Columns    []string
	// Split, if set, names a column whose every value gets a line. Only chooses among the values;
	// without it, the first [MaxSeries] that turn up are drawn.
	Split string
	Only  []string
	// From and To are both included. If From is zero, a first pass over the times finds both.
	From, To time.Time
	Buckets  int
}

// Chart is the reduced data. Times are in milliseconds.
type Chart struct {
	From float64 `json:"from"`
	To   float64 `json:"to"`
	Rows int     `json:"rows"`
	// Labels are the values of the split column, and Drawn those that have a line.
	Labels []string `json:"labels"`
	Drawn  []string `json:"drawn"`
	Panels []Panel  `json:"panels"`
}

// Panel is the lines of one column.
type Panel struct {
	Column string   `json:"column"`
	Series []Series `json:"series"`
}

// Series is one line: real readings in order of time, which counts from the chart's From.
type Series struct {
	Label  string    `json:"label"`
	Times  []float64 `json:"times"`
	Values []float64 `json:"values"`
}

// Reader reads one dataset. It is called from several goroutines.
type Reader func(context.Context, store.Query) iter.Seq2[*schema.Batch, error]

// Plottable reports whether a type's values have a place on an axis.
func Plottable(t schema.Type) bool { return t >= schema.Boolean && t <= schema.Double }

// Milliseconds counts from 1970.
func Milliseconds(t time.Time) float64 { return float64(t.Unix())*1e3 + float64(t.Nanosecond())/1e6 }

// Reduce reads the rows, a part of the time on each core, and returns their chart.
func Reduce(ctx context.Context, read Reader, request Request) (*Chart, error) {
	if err := request.settle(ctx, read); err != nil {
		return nil, err
	}
	lines := newLines(request)
	reducers := make([]*reducer, min(runtime.GOMAXPROCS(0), maxReaders))
	group, ctx := errgroup.WithContext(ctx)
	for i := range reducers {
		reducers[i] = newReducer(&request, lines)
		group.Go(func() error {
			for batch, err := range read(ctx, request.part(i, len(reducers))) {
				if err == nil {
					err = reducers[i].add(batch)
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, other := range reducers[1:] {
		reducers[0].merge(other)
	}
	return reducers[0].chart(), nil
}

func (r *Request) settle(ctx context.Context, read Reader) error {
	if len(r.Columns) == 0 || len(r.Columns) > MaxColumns {
		return schema.Errorf(schema.ErrMalformed, "a chart takes 1 to %d columns", MaxColumns)
	}
	if r.From.IsZero() {
		if err := r.findSpan(ctx, read); err != nil {
			return err
		}
	}
	if !r.To.After(r.From) {
		r.From, r.To = r.From.Add(-time.Second), r.From.Add(time.Second)
	}
	r.Buckets = min(max(r.Buckets, 1), MaxBuckets)
	return nil
}

func (r *Request) findSpan(ctx context.Context, read Reader) error {
	for batch, err := range read(ctx, store.Query{Columns: []string{r.TimeColumn}}) {
		if err != nil {
			return err
		}
		for row := range batch.Len {
			t, ok := batch.Columns[0].Time(row)
			if ok && (r.From.IsZero() || t.Before(r.From)) {
				r.From = t
			}
			if ok && t.After(r.To) {
				r.To = t
			}
		}
	}
	if r.From.IsZero() {
		return schema.Errorf(schema.ErrUnusable, "no row has a time in %q to draw along", r.TimeColumn)
	}
	return nil
}

// part is the query for the i-th of n spans of time.
func (r *Request) part(i, n int) store.Query {
	columns := append([]string{r.TimeColumn}, r.Columns...)
	if r.Split != "" {
		columns = append(columns, r.Split)
	}
	slices.Sort(columns)
	step := r.To.Sub(r.From) / time.Duration(n)
	query := store.Query{Columns: slices.Compact(columns), From: r.From.Add(step * time.Duration(i))}
	if query.To = query.From.Add(step); i == n-1 {
		query.To = r.To.Add(time.Nanosecond)
	}
	return query
}

// lines gives each label its line, the same one in every goroutine.
type lines struct {
	mu     sync.Mutex
	drawn  []string
	fixed  bool
	labels map[string]struct{}
}

const notDrawn = -1

func newLines(request Request) *lines {
	l := &lines{labels: map[string]struct{}{}, drawn: []string{}}
	if request.Split == "" {
		l.drawn, l.fixed = []string{""}, true
	} else if len(request.Only) > 0 {
		l.drawn, l.fixed = request.Only[:min(len(request.Only), MaxSeries)], true
	}
	return l
}

func (l *lines) of(label string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.labels) < maxLabels {
		l.labels[label] = struct{}{}
	}
	if !l.fixed && len(l.drawn) < MaxSeries && !slices.Contains(l.drawn, label) {
		l.drawn = append(l.drawn, label)
	}
	return slices.Index(l.drawn, label)
}

func (r *reducer) chart() *Chart {
	c := &Chart{
		From: r.from, To: Milliseconds(r.request.To), Rows: r.rows,
		Labels: slices.AppendSeq([]string{}, maps.Keys(r.lines.labels)), Drawn: slices.Clone(r.lines.drawn),
	}
	slices.Sort(c.Labels)
	slices.Sort(c.Drawn)
	for i, column := range r.request.Columns {
		panel := Panel{Column: column, Series: []Series{}}
		for _, label := range c.Drawn {
			first := slices.Index(r.lines.drawn, label) * r.request.Buckets
			if series := seriesOf(label, r.buckets[i][first:first+r.request.Buckets]); series.Times != nil {
				panel.Series = append(panel.Series, series)
			}
		}
		c.Panels = append(c.Panels, panel)
	}
	return c
}

func seriesOf(label string, buckets []bucket) Series {
	series := Series{Label: label}
	add := func(p point) {
		series.Times, series.Values = append(series.Times, math.Round(p.time*1e3)/1e3), append(series.Values, p.value)
	}
	for _, b := range buckets {
		switch {
		case b.low.value > b.high.value:
		case b.low == b.high:
			add(b.low)
		case b.low.time < b.high.time:
			add(b.low)
			add(b.high)
		default:
			add(b.high)
			add(b.low)
		}
	}
	return series
}
