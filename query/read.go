package query

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/influxdata/influxql"

	"github.com/parqflow/parqflow/internal/query/timeparam"
	"github.com/parqflow/parqflow/query/internal/catalog"
	"github.com/parqflow/parqflow/query/internal/expr"
	"github.com/parqflow/parqflow/query/internal/plan"
	"github.com/parqflow/parqflow/query/internal/point"
	"github.com/parqflow/parqflow/query/internal/scan"
	"github.com/parqflow/parqflow/query/internal/window"
	"github.com/parqflow/parqflow/schema"
)

// Read yields the rows that a request asks for. Every batch has the same fields, and there is at least one. It ends after an error.
func (e *Engine) Read(ctx context.Context, dataset string, r Request) iter.Seq2[*schema.Batch, error] {
	answer, err := e.Prepare(ctx, dataset, r)
	if err != nil {
		return func(yield func(*schema.Batch, error) bool) { yield(nil, err) }
	}
	return answer.Rows(ctx)
}

// Prepare checks a request against a file or a dataset, and reads no rows yet.
// A name that the dataset lacks gives an error that matches [schema.ErrMalformed].
func (e *Engine) Prepare(ctx context.Context, dataset string, r Request) (*Answer, error) {
	table, err := e.catalog.Dataset(ctx, dataset, r.span())
	if err != nil {
		return nil, err
	}
	p, err := r.plan(table, time.Now())
	if err != nil {
		return nil, err
	}
	answer := newAnswer(e, &r, p)
	if r.fields != nil {
		err = checkUnique(answer.Fields())
	}
	return answer, err
}

// span has all the times that the request may read: a transform may reach a few buckets back, and a clock be a day off.
func (r *Request) span() (span catalog.Span) {
	now, margin := time.Now(), 24*time.Hour
	if r.Every > 0 && r.fields != nil {
		margin += min(r.Every, 1000*week) * 2
	}
	if from, err := timeparam.Parse(r.from, now, time.UTC); r.from != "" && err == nil {
		span.From = from.Add(-2 * margin)
	}
	if to, err := timeparam.Parse(r.to, now, time.UTC); r.to != "" && err == nil {
		span.To = to.Add(2 * margin)
	}
	return span
}

func (r *Request) aggregates() bool { return r.Every > 0 || plan.Aggregates(r.fields) }

func (r *Request) check(table *catalog.Table) error {
	switch aggregates := r.aggregates(); {
	case r.Columns != nil && r.fields != nil:
		return malformed("columns and select both choose what to give; use one of them")
	case r.latest && aggregates:
		return malformed("latest gives whole rows, so it takes neither every nor functions; select=last(COLUMN) gives the latest value in each bucket")
	case r.By != nil && !r.latest && !aggregates:
		return malformed("by needs latest=true, every, or a function in select such as mean(COLUMN)")
	case r.Every > 0 && r.fields != nil && !plan.Aggregates(r.fields):
		return malformed("with every, select needs a function such as mean(COLUMN)")
	case aggregates && slices.ContainsFunc(r.fields, func(f *influxql.Field) bool { return slices.Contains(r.By, f.Alias) }):
		return malformed("select gives a result the name of a column in by; choose another")
	case r.Every > 0 && slices.ContainsFunc(r.fields, func(f *influxql.Field) bool { return table.IsTime(f.Alias) }):
		return malformed("select gives a result the name of the time column; choose another")
	case r.fill != nil && r.Every == 0:
		return malformed("fill needs every, the width of the buckets")
	}
	return nil
}

func (r *Request) plan(table *catalog.Table, now time.Time) (*plan.Plan, error) {
	if err := r.check(table); err != nil {
		return nil, err
	}
	f := &plan.Flat{
		Fields: r.selected(table), Where: r.where, By: r.By, Order: r.order, OwnTimes: r.OwnTimes,
		Fill: *cmp.Or(r.fill, &point.Fill{Option: influxql.NoFill}), Window: window.Window{Width: int64(r.Every), Zone: r.zone},
	}
	if r.latest {
		f.Order = scan.NewestFirst
	}
	if !r.Origin.IsZero() && r.Every > 0 {
		f.Window.Offset = r.Origin.UnixNano() % int64(r.Every)
	} else if r.Every > 0 && r.Every%week == 0 {
		f.Window.Offset = int64(firstMonday)
	}
	f.Clock = plan.Clock{Now: now, Zone: cmp.Or(r.zone, time.UTC), Parse: timeparam.Parse}
	bound := func(text string) *time.Time {
		if text == "" {
			return nil
		}
		at, _ := timeparam.Parse(text, now, f.Clock.Zone) // Set has checked it
		return &at
	}
	f.From, f.To = bound(r.from), bound(r.to)
	return safely(func() (*plan.Plan, error) { return f.Plan(table) })
}

// Weeks start on Monday, as in ISO 8601. 1970 began on a Thursday.
const (
	week        = 7 * 24 * time.Hour
	firstMonday = 4 * 24 * time.Hour
)

// selected returns the expressions to work out. With every and no select, they are the means of the numbers.
func (r *Request) selected(table *catalog.Table) (fields influxql.Fields) {
	all := func(keep func(schema.Field) bool) (names []string) {
		for _, field := range table.Fields {
			if keep(field) && (!slices.Contains(table.Folders, field.Name) || slices.Contains(r.By, field.Name)) {
				names = append(names, field.Name)
			}
		}
		return names
	}
	names := r.Columns
	switch {
	case r.fields != nil && r.aggregates():
		// The answer has the groups and the buckets' times anyway, but SQL's habit is to select them.
		return slices.DeleteFunc(slices.Clone(r.fields), func(f *influxql.Field) bool {
			ref, ok := f.Expr.(*influxql.VarRef)
			return ok && f.Alias == "" && (slices.Contains(r.By, ref.Val) || r.Every > 0 && (table.IsTime(ref.Val) || ref.Val == "time"))
		})
	case r.fields != nil:
		return r.withIdentity(table, all(func(schema.Field) bool { return true }))
	case names == nil && r.Every > 0:
		names = all(func(f schema.Field) bool { return point.IsNumber(f.Type) && !table.Tags[f.Name] })
	case names == nil:
		names = all(func(schema.Field) bool { return true })
	}
	for _, name := range names {
		field := &influxql.Field{Expr: &influxql.VarRef{Val: name}, Alias: name}
		if r.Every > 0 {
			field.Expr = &influxql.Call{Name: "mean", Args: []influxql.Expr{field.Expr}}
		}
		if r.Every == 0 || !table.IsTime(name) && !slices.Contains(r.By, name) {
			fields = append(fields, field)
		}
	}
	return fields
}

// withIdentity puts the row's time and groups before the expressions of plain rows, unless those have them. A * is all columns.
func (r *Request) withIdentity(table *catalog.Table, all []string) (fields influxql.Fields) {
	column := func(name string) *influxql.Field { return &influxql.Field{Expr: &influxql.VarRef{Val: name}} }
	for _, field := range r.fields {
		if star, ok := field.Expr.(*influxql.Wildcard); !ok || star.Type != influxql.ILLEGAL {
			fields = append(fields, field)
			continue
		}
		for _, name := range all {
			fields = append(fields, column(name))
		}
	}
	identity := slices.Clone(r.By)
	if table.NoTime == nil {
		identity = slices.Insert(identity, 0, table.Time.Stored.Name)
	}
	for _, name := range slices.Backward(identity) {
		has := slices.ContainsFunc(fields, func(f *influxql.Field) bool {
			refs := expr.Refs(f.Expr)
			return f.Name() == name || table.IsTime(name) && len(refs) == 1 && refs[0] == f.Expr && (refs[0].Val == "time" || refs[0].Val == name)
		})
		if !has {
			fields = slices.Insert(fields, 0, column(name))
		}
	}
	return fields
}
