// Package chart reduces any number of rows to what a line chart can show. Of each slice of time it
// keeps the lowest and the highest reading, so that a spike of one row stays visible.
package chart

import (
	"context"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/influxdata/influxql"

	"github.com/parqflow/parqflow/query"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/web/internal/selection"
)

// Bounds on one chart.
const (
	maxColumns = 6
	maxSeries  = 16
	maxSlices  = 2000
)

// Chart is the reduced data. Times are in milliseconds since 1970.
type Chart struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
	// Labels has, for each series that has a line, its values of the selection's By.
	Labels [][]*string `json:"labels"`
	// Series counts all of the selection's. Where only some have a line, each panel has the extremes of all.
	Series int     `json:"series"`
	Panels []Panel `json:"panels"`
	// Omitted names the columns that could be drawn but found no room.
	Omitted []string `json:"omitted"`
}

// Panel is one column: a line for each of the chart's labels.
type Panel struct {
	Column   string `json:"column"`
	Lines    []Line `json:"lines"`
	Extremes *Line  `json:"extremes,omitempty"`
}

// Draw returns the chart of a selection, with about so many slices of time.
func Draw(ctx context.Context, engine *query.Engine, chosen *selection.Selection, sliceCount int) (*Chart, error) {
	d := &drawing{Selection: chosen, ctx: ctx, engine: engine, chart: &Chart{Labels: [][]*string{}, Omitted: []string{}}}
	if err := d.chooseColumns(); err != nil {
		return nil, err
	}
	if err := d.findSpan(min(max(sliceCount, 1), maxSlices)); err != nil {
		return nil, err
	}
	if err := d.findSeries(); err != nil {
		return nil, err
	}
	return d.chart, d.drawPanels()
}

// drawing is one call of Draw.
type drawing struct {
	*selection.Selection
	ctx     context.Context
	engine  *query.Engine
	chart   *Chart
	columns []schema.Field
	// The slices start at first, and the last of them holds last.
	first, last time.Time
	width       time.Duration
	// labelIndexes has the index among the chart's labels of each series that has a line.
	labelIndexes map[string]int
}

func (d *drawing) chooseColumns() error {
	if d.NoTime != nil {
		return schema.Errorf(schema.ErrUnusable, "a chart needs a time, and %w", d.NoTime)
	}
	for _, f := range d.Readings() {
		switch {
		case !selection.IsPlottable(f.Type):
		case len(d.columns) < maxColumns:
			d.columns = append(d.columns, f)
		default:
			d.chart.Omitted = append(d.chart.Omitted, f.Name)
		}
	}
	if d.columns == nil {
		return schema.Errorf(schema.ErrUnusable, "a chart needs a column of numbers")
	}
	return nil
}

// A chart stays within these times, whose distance still fits a duration. Rows outside come from a clock that is wrong.
var earliest, latest = time.Date(1900, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2190, 1, 1, 0, 0, 0, 0, time.UTC)

func isPlausible(t time.Time) bool { return t.After(earliest) && t.Before(latest) }

func (d *drawing) findSpan(sliceCount int) (err error) {
	_, first, last := d.Extent()
	if isPlausible(d.From) {
		first = d.From
	}
	if isPlausible(d.To) {
		last = d.To.Add(-1)
	} else if d.IsRelative() && d.Now.After(last) {
		last = d.Now // so that a sensor which has fallen silent looks so
	}
	d.first, err = d.plausibleEnd("first", first)
	if err == nil {
		d.last, err = d.plausibleEnd("last", last)
	}
	if !d.last.After(d.first) {
		d.first, d.last = d.first.Add(-time.Second), d.first.Add(time.Second)
	}
	d.width = d.last.Sub(d.first)/time.Duration(sliceCount) + 1
	d.chart.From, d.chart.To = d.first.UnixMilli(), d.last.Add(time.Millisecond-1).UnixMilli()
	return err
}

// plausibleEnd returns end, or if no chart can reach that, the first or last time that one can.
func (d *drawing) plausibleEnd(function string, end time.Time) (found time.Time, err error) {
	if isPlausible(end) {
		return end, nil
	}
	asked := url.Values{
		"select": {function + "(" + influxql.QuoteIdent(d.TimeColumn) + ")"}, "from": {earliest.Format(time.RFC3339)}, "to": {latest.Format(time.RFC3339)},
	}
	err = d.Read(d.ctx, d.engine, asked, func(rows *schema.Batch) {
		if rows.Len > 0 {
			found, _ = rows.Columns[0].Time(0)
		}
	})
	if err == nil && found.IsZero() {
		err = schema.Errorf(schema.ErrUnusable, "no row has a time to draw along")
	}
	return found, err
}

// inSpan narrows parameters to the chart's time, where the selection reaches past it.
func (d *drawing) inSpan(parameters url.Values) url.Values {
	if !isPlausible(d.From) {
		parameters.Set("from", d.first.UTC().Format(time.RFC3339Nano))
	}
	if !isPlausible(d.To) {
		parameters.Set("to", d.last.Add(1).UTC().Format(time.RFC3339Nano))
	}
	return parameters
}

func (d *drawing) findSeries() error {
	labels := [][]*string{{}}
	if len(d.By) > 0 {
		labels = nil
		asked := d.inSpan(d.Scope())
		asked.Set("latest", "true")
		asked.Set("by", selection.List(d.By))
		asked.Set("columns", selection.List(d.By))
		err := d.Read(d.ctx, d.engine, asked, func(rows *schema.Batch) {
			for row := range rows.Len {
				labels = append(labels, labelOf(rows.Columns, row))
			}
		})
		if err != nil {
			return err
		}
	}
	slices.SortFunc(labels, func(a, b []*string) int { return strings.Compare(keyOf(a), keyOf(b)) })
	d.chart.Series, d.chart.Labels = len(labels), append(d.chart.Labels, labels[:min(len(labels), maxSeries)]...)
	d.labelIndexes = map[string]int{}
	for place, label := range d.chart.Labels {
		d.labelIndexes[keyOf(label)] = place
	}
	return nil
}

func labelOf(by []schema.Column, row int) []*string {
	label := make([]*string, len(by))
	for i := range by {
		if !by[i].IsNull(row) {
			label[i] = new(string(by[i].AppendText(nil, row)))
		}
	}
	return label
}

// keyOf is the same for a null and for empty text, as they are to a query's groups.
func keyOf(label []*string) string {
	var key strings.Builder
	for _, part := range label {
		if part != nil {
			key.WriteString(*part)
		}
		key.WriteByte(0)
	}
	return key.String()
}

func (d *drawing) drawPanels() error {
	for _, column := range d.columns {
		panel := Panel{Column: d.ResultName(column.Name), Lines: make([]Line, len(d.chart.Labels))}
		if d.chart.Series > len(d.chart.Labels) {
			panel.Extremes = &Line{}
		}
		d.chart.Panels = append(d.chart.Panels, panel)
	}
	switch {
	case d.chart.Series == 0:
		return nil
	case d.Every > 0:
		return d.drawBuckets()
	case d.chart.Series == len(d.chart.Labels):
		return d.drawReadings(d.By, "", d.lineOf)
	}
	extremes := func(panel int, _ []schema.Column, _ int) *Line { return d.chart.Panels[panel].Extremes }
	if err := d.drawReadings(nil, "", extremes); err != nil {
		return err
	}
	return d.drawReadings(d.By, d.drawnSeries(), d.lineOf)
}

// lineFinder returns the line in a panel that a row belongs to, or nil. By are the row's columns that tell series apart.
type lineFinder func(panel int, by []schema.Column, row int) *Line

func (d *drawing) lineOf(panel int, by []schema.Column, row int) *Line {
	if place, drawn := d.labelIndexes[keyOf(labelOf(by, row))]; drawn {
		return &d.chart.Panels[panel].Lines[place]
	}
	return nil
}

// drawnSeries is the condition for the rows of the series that have a line.
func (d *drawing) drawnSeries() string {
	var series []string
	for _, label := range d.chart.Labels {
		var tests []string
		for i, name := range d.By {
			tests = append(tests, selection.Spells(name, label[i]))
		}
		series = append(series, strings.Join(tests, " AND "))
	}
	return "(" + strings.Join(series, " OR ") + ")"
}

// drawBuckets draws the selection's own answer, which comes in order of time.
func (d *drawing) drawBuckets() error {
	buckets, err := d.Buckets(d.ctx, d.engine)
	for _, rows := range buckets {
		for row := range rows.Len {
			at, _ := rows.Columns[0].Time(row)
			if !isPlausible(at) || at.After(d.last) {
				continue
			}
			d.chart.From = min(d.chart.From, at.UnixMilli()) // the first bucket may start before the selection
			for i, panel := range d.chart.Panels {
				for _, line := range []*Line{d.lineOf(i, rows.Columns[1:1+len(d.By)], row), panel.Extremes} {
					line.add(d.sliceOf(at), at, rows.Column(panel.Column), row)
				}
			}
		}
	}
	return err
}

func (d *drawing) sliceOf(at time.Time) int64 { return int64(at.Sub(d.first) / d.width) }

// drawReadings reads all columns in one pass. A column with an infinity, which hides the extremes of its slice, is read again without.
func (d *drawing) drawReadings(by []string, condition string, find lineFinder) error {
	all := make([]int, len(d.columns))
	for i := range all {
		all[i] = i
	}
	infinite, err := d.readExtremes(all, by, []string{condition}, find)
	for _, panel := range infinite {
		finite := fmt.Sprintf("%s > -%s AND %[1]s < %[2]s", influxql.QuoteIdent(d.columns[panel].Name), strconv.FormatFloat(math.MaxFloat64, 'f', 1, 64))
		if err == nil {
			_, err = d.readExtremes([]int{panel}, by, []string{condition, finite}, find)
		}
	}
	return err
}

func (d *drawing) readExtremes(panels []int, by, conditions []string, find lineFinder) (infinite []int, err error) {
	var extremes []string
	for _, panel := range panels {
		extremes = append(extremes, fmt.Sprintf(`min(%s) AS " low %d", max(%[1]s) AS " high %[2]d"`, influxql.QuoteIdent(d.columns[panel].Name), panel))
	}
	asked := d.inSpan(d.Scope())
	asked.Set("select", strings.Join(extremes, ", "))
	asked.Set("where", strings.Join(slices.DeleteFunc(append(conditions, d.Where()), func(c string) bool { return c == "" }), " AND "))
	request, err := selection.Request(asked)
	if err != nil {
		return nil, err
	}
	request.By, request.Every, request.Origin, request.OwnTimes = by, d.width, d.first, true
	err = d.Ask(d.ctx, d.engine, request, func(rows *schema.Batch) {
		for i, values := range rows.Columns[1+len(by):] {
			panel := panels[i/2]
			for row := range rows.Len {
				if values.IsNull(row) {
					continue
				}
				at, _ := rows.Columns[0].Time(row)
				find(panel, rows.Columns[1:1+len(by)], row).add(d.sliceOf(at), at, &values, row)
				if math.IsInf(values.Float(row), 0) && !slices.Contains(infinite, panel) {
					infinite = append(infinite, panel)
				}
			}
		}
	})
	return infinite, err
}
