package plan

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/influxdata/influxql"

	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/query/internal/catalog"
	"github.com/parqflow/parqflow/query/internal/expr"
	"github.com/parqflow/parqflow/query/internal/frame"
	"github.com/parqflow/parqflow/query/internal/point"
	"github.com/parqflow/parqflow/query/internal/scan"
	"github.com/parqflow/parqflow/query/internal/window"
	"github.com/parqflow/parqflow/schema"
)

// Planner plans InfluxQL statements as InfluxDB reads them.
type Planner struct {
	Catalog   *catalog.Catalog
	Namespace catalog.Namespace
	Now       time.Time
	// Strict refuses a measurement or a column that does not exist, for which InfluxDB gives an empty answer.
	Strict bool
}

// Select returns a plan for each measurement, in the order of the answer.
func (p *Planner) Select(ctx context.Context, statement *influxql.SelectStatement) ([]*Plan, error) {
	statement = statement.Clone()
	tables := sourceTables{}
	if err := p.prepare(ctx, statement, tables, p.spanOf(statement)); err != nil {
		return nil, err
	}
	statement, err := statement.RewriteFields(tables)
	if err != nil {
		return nil, invalid("%v", err)
	}
	return p.plans(statement, tables, nil)
}

// spanOf bounds the times that a statement may read, before it is planned. Each call may reach one bucket further.
func (p *Planner) spanOf(s *influxql.SelectStatement) (span catalog.Span) {
	_, from, to, err := SplitTime(influxql.CloneExpr(s.Condition), p.Now, s.Location)
	if err != nil {
		return span
	}
	c, calls := clauses{SelectStatement: s}, 0
	influxql.WalkFunc(s, func(n influxql.Node) {
		if _, ok := n.(*influxql.Call); ok {
			calls++
		}
	})
	if c.readDimensions(p.Now) != nil {
		return span
	}
	return catalog.Span{From: time.Unix(0, c.window.Step(from, -calls)), To: time.Unix(0, c.window.Step(to, calls))}
}

// prepare gives a statement and its subqueries their plain form, and finds their tables.
func (p *Planner) prepare(ctx context.Context, s *influxql.SelectStatement, tables sourceTables, span catalog.Span) error {
	if s.Target != nil {
		return invalid("SELECT INTO is not supported: a query cannot change data")
	}
	var own []*catalog.Table
	for _, source := range s.Sources {
		var err error
		switch source := source.(type) {
		case *influxql.SubQuery:
			err = p.prepare(ctx, source.Statement, tables, span)
		case *influxql.Measurement:
			tables[source.String()], err = p.Tables(ctx, source, span)
			own = append(own, tables[source.String()]...)
		}
		if err != nil {
			return err
		}
	}
	renameTimeColumns(s, own)
	s.RewriteDistinct()
	s.RewriteTimeFields()
	if len(s.Fields) == 0 {
		return invalid("at least 1 non-time field must be queried")
	}
	for _, field := range s.Fields {
		field.Expr = influxql.Reduce(field.Expr, expr.Math{})
	}
	return checkFields(s)
}

// renameTimeColumns lets a statement call the time by its column's name, unless one of its tables has a tag or field of that name.
func renameTimeColumns(s *influxql.SelectStatement, tables []*catalog.Table) {
	refs := expr.Refs(s.Condition)
	for _, field := range s.Fields {
		if ref, ok := field.Expr.(*influxql.VarRef); ok {
			refs = append(refs, ref)
		}
	}
	for _, ref := range refs {
		var isTime, isMember bool
		for _, table := range tables {
			_, found := table.Member(ref.Val)
			isTime, isMember = isTime || table.IsTime(ref.Val), isMember || found
		}
		if isTime && !isMember {
			ref.Val = "time"
		}
	}
}

// checkFields refuses what the parser accepts and its package then panics on: a call with no arguments, or a constant with no value.
func checkFields(s *influxql.SelectStatement) (err error) {
	influxql.WalkFunc(s.Fields, func(n influxql.Node) {
		switch n := n.(type) {
		case *influxql.NilLiteral:
			err = invalid("a constant in %s has no value", s.Fields)
		case *influxql.Call:
			if len(n.Args) == 0 {
				err = invalid("%s needs a field as its argument", n)
			}
		}
	})
	return err
}

// Tables describes the measurements that a source names.
func (p *Planner) Tables(ctx context.Context, source *influxql.Measurement, span catalog.Span) ([]*catalog.Table, error) {
	tables, err := p.Catalog.Tables(ctx, p.Namespace, source, span)
	if err == nil && len(tables) == 0 && p.Strict && source.Regex == nil {
		known, _ := p.Catalog.Measurements(catalog.Namespace{Database: cmp.Or(source.Database, p.Namespace.Database)})
		err = unknownMeasurement(source.Name, known)
	}
	return tables, err
}

// plans plans a statement whose wildcards are expanded. Outer is the statement that it is a subquery of, or nil.
func (p *Planner) plans(s *influxql.SelectStatement, tables sourceTables, outer *clauses) ([]*Plan, error) {
	c, err := p.clausesOf(s, outer)
	if err != nil {
		return nil, err
	}
	sources, err := p.sources(c, tables)
	if err != nil {
		return nil, err
	}
	if len(sources) == 0 {
		// A statement that is wrong is refused whether or not it has anything to read.
		return nil, c.bind(&Plan{Table: &catalog.Table{}}, NamesOf(&catalog.Table{}))
	}
	if p.Strict {
		if err := checkNames(c, sources); err != nil {
			return nil, err
		}
	}
	for _, plan := range sources {
		if err := c.bind(plan, NamesOf(plan.Table)); err != nil {
			return nil, err
		}
	}
	if c.order == scan.NewestFirst {
		slices.Reverse(sources)
	}
	return sources, nil
}

// sources starts a plan for each measurement, in order. The subqueries of one measurement give one table.
func (p *Planner) sources(c *clauses, tables sourceTables) ([]*Plan, error) {
	byName := map[string]*Plan{}
	for _, source := range c.Sources {
		var found []*Plan
		switch source := source.(type) {
		case *influxql.Measurement:
			for _, table := range tables[source.String()] {
				if table.NoTime == nil || source.Regex == nil {
					found = append(found, &Plan{Table: table})
				}
			}
		case *influxql.SubQuery:
			inner, err := p.plans(source.Statement, tables, c)
			if err != nil {
				return nil, err
			}
			for _, subquery := range inner {
				found = append(found, &Plan{Table: subquery.Table, Subqueries: []*Plan{subquery}})
			}
		}
		for _, plan := range found {
			switch known := byName[plan.Table.Name]; {
			case known == nil:
				byName[plan.Table.Name] = plan
			case known.Subqueries != nil && plan.Subqueries != nil:
				known.Subqueries = append(known.Subqueries, plan.Subqueries...)
			default:
				return nil, invalid("reading the measurement %q twice in one FROM is not supported, except in subqueries", plan.Table.Name)
			}
		}
	}
	var plans []*Plan
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		plan := byName[name]
		if plan.Subqueries != nil {
			table, err := resultOf(name, plan.Subqueries)
			if err != nil {
				return nil, err
			}
			plan.Table = table
		}
		plans = append(plans, plan)
	}
	return plans, nil
}

// SubqueryTime is the column of times in the rows of a subquery.
var SubqueryTime = schema.Field{Name: "time", Type: schema.TimestampNanos}

// resultOf describes the rows of subqueries: their time, their tags and their outputs.
func resultOf(name string, subqueries []*Plan) (t *catalog.Table, err error) {
	t = catalog.NewTable(name, []schema.Field{SubqueryTime}, SubqueryTime.Name)
	add := func(field schema.Field, isTag bool) {
		if at := columnar.IndexOf(t.Fields, field.Name); at >= 0 {
			wider, ok := columnar.Widen(t.Fields[at], field)
			if !ok {
				err = invalid("the subqueries give %q as both %s and %s", field.Name, t.Fields[at].Type, field.Type)
			}
			t.Fields[at] = wider
		} else {
			t.Fields, t.Tags[field.Name] = append(t.Fields, field), isTag
		}
	}
	for _, subquery := range subqueries {
		for _, tag := range subquery.By {
			add(tag.Field(), true)
		}
		for _, output := range subquery.Outputs {
			add(schema.Field{Name: output.Name, Type: output.Type}, output.IsTag)
		}
	}
	return t, err
}

// clauses is a statement with what does not depend on its tables worked out.
type clauses struct {
	*influxql.SelectStatement
	// condition lacks the bounds on time.
	condition influxql.Expr
	from, to  int64
	// ends says that this statement, or one around it, has a last time.
	ends   bool
	by     []string
	window window.Window
	// inherited marks a window that comes from the outer statement.
	inherited bool
	fill      point.Fill
	order     scan.Order
	// ownTimes gives every selector the times of its rows.
	ownTimes bool
}

func (p *Planner) clausesOf(s *influxql.SelectStatement, outer *clauses) (c *clauses, err error) {
	c = &clauses{SelectStatement: s, fill: point.Fill{Option: s.Fill, Number: s.FillValue}, order: scan.OldestFirst}
	if !s.TimeAscending() {
		c.order = scan.NewestFirst
	}
	c.condition, c.from, c.to, err = SplitTime(s.Condition, p.Now, s.Location)
	if err != nil {
		return nil, err
	}
	if err := c.readDimensions(p.Now); err != nil {
		return nil, err
	}
	if outer != nil {
		if err := c.inherit(outer); err != nil {
			return nil, err
		}
	}
	c.ends = c.to < frame.MaxTime || outer != nil && outer.ends
	if c.window.Width > 0 && !c.ends {
		c.to, c.ends = p.Now.UnixNano(), true
	}
	slices.Sort(c.by)
	c.by = slices.Compact(c.by)
	return c, nil
}

// inherit gives a subquery the groups, buckets and order of the statement around it.
func (c *clauses) inherit(outer *clauses) error {
	if len(c.SortFields) > 0 && c.order != outer.order {
		return invalid("subqueries must be ordered in the same direction as the query itself")
	}
	c.order, c.by = outer.order, append(c.by, outer.by...)
	if c.window.Width == 0 {
		c.window.Width, c.window.Offset, c.inherited = outer.window.Width, outer.window.Offset, true
	}
	c.window.Zone = cmp.Or(c.window.Zone, outer.window.Zone)
	if Aggregates(c.Fields) && c.fill.Option == influxql.NullFill {
		c.fill.Option = influxql.NoFill
	}
	return nil
}

func (c *clauses) readDimensions(now time.Time) error {
	c.window.Zone = c.Location
	for _, dimension := range c.Dimensions {
		switch d := influxql.Reduce(dimension.Expr, &influxql.NowValuer{Now: now, Location: c.Location}).(type) {
		case *influxql.VarRef:
			if isTimeName(d.Val) {
				return invalid("time() is a function and expects at least one argument")
			}
			c.by = append(c.by, d.Val)
		case *influxql.Call:
			if err := c.readWindow(d); err != nil {
				return err
			}
		default:
			return invalid("only time() and tags are allowed in GROUP BY, not %s", dimension)
		}
	}
	return nil
}

func (c *clauses) readWindow(call *influxql.Call) error {
	if call.Name != "time" || len(call.Args) < 1 || len(call.Args) > 2 || c.window.Width != 0 {
		return invalid("GROUP BY takes one time(width) or time(width, offset), not %s", call)
	}
	width, ok := call.Args[0].(*influxql.DurationLiteral)
	if !ok || width.Val <= 0 {
		return invalid("the width in %s must be a duration above zero, such as 1h", call)
	}
	c.window.Width = int64(width.Val)
	if len(call.Args) == 1 {
		return nil
	}
	switch offset := call.Args[1].(type) {
	case *influxql.DurationLiteral:
		c.window.Offset = int64(offset.Val % width.Val)
	case *influxql.TimeLiteral:
		c.window.Offset = int64(offset.Val.Sub(offset.Val.Truncate(width.Val)))
	default:
		return invalid("the offset in %s must be a duration or now()", call)
	}
	return nil
}
