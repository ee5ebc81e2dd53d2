// Package chart reduces any number of rows to what a line chart can show. Of each slice of time it
// keeps the lowest and the highest reading, so that a spike of one row stays visible.
package chart

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/influxdata/influxql"

	"github.com/parqflow/parqflow/query"
	"github.com/parqflow/parqflow/schema"
)

// Bounds on one chart.
const (
	MaxColumns = 6
	MaxSeries  = 8
	MaxBuckets = 2000
	maxLabels  = 500
)

// Request says what to chart.
type Request struct {
	Dataset string
	Columns []string
	// Split, if set, names a column whose every value gets a line. Only chooses among the values;
	// without it, the first [MaxSeries] are drawn.
	Split string
	Only  []string
	// From and To are both included. Each that is zero is the dataset's own.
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

// Plottable reports whether a type's values have a place on an axis.
func Plottable(t schema.Type) bool { return t >= schema.Boolean && t <= schema.Double }

// Milliseconds counts from 1970.
func Milliseconds(t time.Time) float64 { return float64(t.Unix())*1e3 + float64(t.Nanosecond())/1e6 }

// Draw returns the chart of a dataset.
func Draw(ctx context.Context, engine *query.Engine, request Request) (*Chart, error) {
	if len(request.Columns) == 0 || len(request.Columns) > MaxColumns {
		return nil, schema.Errorf(schema.ErrMalformed, "a chart takes 1 to %d columns", MaxColumns)
	}
	columns, err := engine.Prepare(ctx, request.Dataset, query.Request{Columns: request.Columns})
	if err != nil {
		return nil, err
	}
	timeColumn, err := columns.TimeColumn()
	if err != nil {
		return nil, err
	}
	d := &drawing{Request: request, engine: engine, time: influxql.QuoteIdent(timeColumn)}
	if err := d.findSpan(ctx); err != nil {
		return nil, err
	}
	d.chart = &Chart{From: Milliseconds(d.From), To: Milliseconds(d.To), Labels: []string{}}
	if err := d.findLines(ctx); err != nil {
		return nil, err
	}
	for _, column := range columns.Fields() {
		if err := d.addPanel(ctx, column); err != nil {
			return nil, err
		}
	}
	return d.chart, nil
}

// drawing is one call of Draw.
type drawing struct {
	Request
	engine *query.Engine
	chart  *Chart
	// time is the quoted name of the time column. Another column may be called time.
	time string
}

// ask calls use with each row of an answer. The parameters are names and values in turn.
func (d *drawing) ask(ctx context.Context, request query.Request, use func(rows *schema.Batch, row int), parameters ...string) error {
	for pair := range slices.Chunk(parameters, 2) {
		if err := request.Set(pair[0], pair[1]); err != nil {
			return err
		}
	}
	for batch, err := range d.engine.Read(ctx, d.Dataset, request) {
		if err != nil {
			return err
		}
		for row := range batch.Len {
			use(batch, row)
		}
	}
	return nil
}

// askInSpan is ask for the chart's time, with a group for each line.
func (d *drawing) askInSpan(ctx context.Context, request query.Request, use func(rows *schema.Batch, row int), parameters ...string) error {
	if d.Split != "" {
		request.By = []string{d.Split}
	}
	from, to := d.From.UTC().Format(time.RFC3339Nano), d.To.Add(1).UTC().Format(time.RFC3339Nano)
	return d.ask(ctx, request, use, append(parameters, "from", from, "to", to)...)
}

// A chart stays within these times, whose distance still fits a duration. Rows outside come from a clock that is wrong.
var earliest, latest = time.Date(1900, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2190, 1, 1, 0, 0, 0, 0, time.UTC)

func (d *drawing) findSpan(ctx context.Context) error {
	for function, end := range map[string]*time.Time{"first": &d.From, "last": &d.To} {
		if end.After(earliest) && end.Before(latest) {
			continue
		}
		*end = time.Time{}
		err := d.ask(ctx, query.Request{}, func(rows *schema.Batch, row int) { *end, _ = rows.Columns[0].Time(row) },
			"select", function+"("+d.time+")", "from", earliest.Format(time.RFC3339), "to", latest.Format(time.RFC3339))
		if err == nil && end.IsZero() {
			err = schema.Errorf(schema.ErrUnusable, "no row has a time to draw along")
		}
		if err != nil {
			return err
		}
	}
	if !d.To.After(d.From) {
		d.From, d.To = d.From.Add(-time.Second), d.From.Add(time.Second)
	}
	return nil
}

// label is the line of a row of an answer that has the split column in that place.
func (d *drawing) label(rows *schema.Batch, place, row int) string {
	if d.Split == "" {
		return ""
	}
	return string(rows.Columns[place].AppendText(nil, row))
}

func (d *drawing) findLines(ctx context.Context) error {
	c := d.chart
	err := d.askInSpan(ctx, query.Request{}, func(rows *schema.Batch, row int) {
		c.Rows += int(rows.Columns[len(rows.Columns)-1].Ints[row])
		if d.Split != "" && len(c.Labels) < maxLabels {
			c.Labels = append(c.Labels, d.label(rows, 0, row))
		}
	}, "select", "count("+d.time+`) AS " rows"`)
	slices.Sort(c.Labels)
	c.Labels = slices.Compact(c.Labels)
	switch {
	case d.Split == "":
		c.Drawn = []string{""}
	case len(d.Only) > 0:
		c.Drawn = slices.Sorted(slices.Values(d.Only[:min(len(d.Only), MaxSeries)]))
	default:
		c.Drawn = c.Labels[:min(len(c.Labels), MaxSeries)]
	}
	return err
}

func (d *drawing) addPanel(ctx context.Context, field schema.Field) error {
	column, name, t := field.Name, influxql.QuoteIdent(field.Name), field.Type
	if !Plottable(t) {
		return schema.Errorf(schema.ErrUnusable, "column %q holds %s values, which cannot be drawn", column, t)
	}
	lines := map[string]*Series{}
	request := query.Request{Every: d.To.Sub(d.From)/time.Duration(min(max(d.Buckets, 1), MaxBuckets)) + 1, Origin: d.From, OwnTimes: true}
	err := d.askInSpan(ctx, request, func(rows *schema.Batch, row int) {
		label := d.label(rows, 1, row)
		lines[label] = cmp.Or(lines[label], &Series{Label: label})
		d.addPoints(lines[label], rows, row)
	}, "select", fmt.Sprintf(`min(%s) AS " low", max(%[1]s) AS " high"`, name), "where", d.condition(name, t))
	panel := Panel{Column: column, Series: []Series{}}
	for _, label := range d.chart.Drawn {
		if line := lines[label]; line != nil {
			panel.Series = append(panel.Series, *line)
		}
	}
	d.chart.Panels = append(d.chart.Panels, panel)
	return err
}

// condition chooses the rows of the drawn lines whose values have a place on an axis.
func (d *drawing) condition(name string, t schema.Type) string {
	var all, lines []string
	if t.Storage() == schema.InFloats {
		all = append(all, fmt.Sprintf("%s > -%s AND %[1]s < %[2]s", name, strconv.FormatFloat(math.MaxFloat64, 'f', 1, 64)))
	}
	if d.Split != "" && len(d.chart.Drawn) > 0 && !slices.Equal(d.chart.Drawn, d.chart.Labels) {
		for _, label := range d.chart.Drawn {
			lines = append(lines, influxql.QuoteIdent(d.Split)+"::tag = "+influxql.QuoteString(label))
		}
		all = append(all, "("+strings.Join(lines, " OR ")+")")
	}
	return strings.Join(all, " AND ")
}

// addPoints adds a row's lowest and highest reading, of which it has one or both.
func (d *drawing) addPoints(line *Series, rows *schema.Batch, row int) {
	at, _ := rows.Columns[0].Time(row)
	offset, first := math.Round((Milliseconds(at)-d.chart.From)*1e3)/1e3, len(line.Values)
	for _, c := range rows.Columns[len(rows.Columns)-2:] {
		if c.IsNull(row) {
			continue
		}
		var v float64
		switch {
		case c.Floats != nil:
			v = c.Floats[row]
		case c.Type == schema.Uint64:
			v = float64(uint64(c.Ints[row]))
		default:
			v = float64(c.Ints[row])
		}
		if !slices.Contains(line.Values[first:], v) {
			line.Times, line.Values = append(line.Times, offset), append(line.Values, v)
		}
	}
}
