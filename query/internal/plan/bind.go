package plan

import (
	"slices"

	"github.com/influxdata/influxql"

	"github.com/parqflow/parqflow/query/internal/expr"
	"github.com/parqflow/parqflow/query/internal/frame"
	"github.com/parqflow/parqflow/query/internal/scan"
	"github.com/parqflow/parqflow/schema"
)

// mostOutputs bounds the columns of an answer, which wildcards multiply.
const mostOutputs = 10_000

// binder fills in the plan of one table.
type binder struct {
	*clauses
	Names
	plan *Plan
	// callAt has the place of each call among the plan's, by its text. functions has the outermost function of each.
	callAt    map[string]int
	functions []string
	columnAt  map[frame.Column]int
	// columnSymbols are numbered once all calls are known.
	columnSymbols map[*influxql.VarRef]int
}

// bind completes a plan that has its table.
func (c *clauses) bind(plan *Plan, names Names) error {
	plan.From, plan.To, plan.Window, plan.Fill, plan.Order = c.from, c.to, c.window, c.fill, c.order
	plan.Limit, plan.Offset, plan.SeriesLimit, plan.SeriesOffset = c.Limit, c.Offset, c.SLimit, c.SOffset
	plan.TimeName = c.TimeFieldName()
	for _, name := range c.by {
		plan.By = append(plan.By, names.Tag(name))
	}
	b := &binder{clauses: c, Names: names, plan: plan, callAt: map[string]int{}, columnAt: map[frame.Column]int{}, columnSymbols: map[*influxql.VarRef]int{}}
	b.bindCondition()
	if err := b.bindOutputs(); err != nil {
		return err
	}
	if len(plan.Calls) > 0 {
		if err := b.checkCalls(); err != nil {
			return err
		}
	} else if err := b.finishRows(); err != nil {
		return err
	}
	return b.checkTime()
}

func (b *binder) bindCondition() {
	p := b.plan
	p.SeriesColumns = slices.Clone(p.By)
	var others []influxql.Expr
	for _, conjunct := range expr.Conjuncts(b.withTimes(b.condition, b.window.Zone)) {
		test, columns := b.Filter(conjunct)
		onSeries := !slices.ContainsFunc(columns, func(c frame.Column) bool {
			return !c.Absent && !p.Table.Tags[c.Stored.Name] && !slices.Contains(b.by, c.Stored.Name)
		})
		if onSeries {
			p.Series, p.SeriesColumns = append(p.Series, test), append(p.SeriesColumns, columns...)
		} else {
			others = append(others, conjunct)
		}
	}
	// Tags come first: they are quick to read, and often leave no rows.
	p.Filter = slices.Clone(p.Series)
	for _, conjunct := range others {
		test, _ := b.Filter(conjunct)
		p.Filter = append(p.Filter, test)
	}
}

func (b *binder) bindOutputs() error {
	var fields []influxql.Expr
	for _, field := range b.Fields {
		fields = append(fields, field.Expr)
		if call, ok := field.Expr.(*influxql.Call); ok && functions[call.Name].kind == ranking && len(call.Args) > 2 {
			fields = append(fields, call.Args[1:len(call.Args)-1]...)
		}
	}
	if len(fields) > mostOutputs {
		return schema.Errorf(schema.ErrTooLarge, "the answer would have %d columns, and the limit is %d", len(fields), mostOutputs)
	}
	names := b.ColumnNames()[1:]
	for i, field := range fields {
		if _, constant := field.(influxql.Literal); constant {
			return invalid("field must contain at least one variable")
		}
		e, err := b.symbolize(field)
		if err != nil {
			return err
		}
		t, err := (&influxql.TypeValuerEval{TypeMapper: sourceTables{}}).EvalType(e)
		if err != nil {
			return invalid("%s cannot be worked out: its parts have types that do not go together", untyped(field))
		}
		if dividesIntegers(e) && isNumeric(t) && t != influxql.Unsigned {
			t = influxql.Float
		}
		b.plan.Outputs = append(b.plan.Outputs, Output{schema.Field{Name: names[i], Type: expr.ColumnType(t)}, e, t == influxql.Tag})
	}
	b.numberColumns()
	return nil
}

// dividesIntegers reports whether an expression has a quotient, which is a float though the parser's package types it as its operands.
func dividesIntegers(e influxql.Expr) (divides bool) {
	influxql.WalkFunc(e, func(n influxql.Node) {
		binary, ok := n.(*influxql.BinaryExpr)
		divides = divides || ok && binary.Op == influxql.DIV
	})
	return divides
}

// numberColumns puts the columns after the calls, and gives an output that is only an input that input's type.
func (b *binder) numberColumns() {
	p := b.plan
	for symbol, at := range b.columnSymbols {
		*symbol = *expr.Symbol(len(p.Calls)+at, symbol.Type)
	}
	for i := range p.Outputs {
		output := &p.Outputs[i]
		name := output.Name
		if input, ok := expr.Input(output.Expr); ok && input < len(p.Calls) {
			output.Field = p.Calls[input].Field()
		} else if ok {
			output.Field = p.Columns[input-len(p.Calls)].Field()
		}
		output.Name = name
	}
}

// symbolize returns an expression with symbols for its calls and columns, which it adds to the plan.
func (b *binder) symbolize(e influxql.Expr) (_ influxql.Expr, err error) {
	switch e := e.(type) {
	case *influxql.VarRef:
		symbol := &influxql.VarRef{Type: e.Type}
		b.columnSymbols[symbol] = b.addColumn(e)
		return symbol, nil
	case *influxql.ParenExpr:
		return b.symbolize(e.Expr)
	case *influxql.BinaryExpr:
		out := &influxql.BinaryExpr{Op: e.Op}
		out.LHS, err = b.symbolize(e.LHS)
		if err == nil {
			out.RHS, err = b.symbolize(e.RHS)
		}
		return out, err
	case *influxql.Call:
		if expr.MathArguments(e.Name) == 0 {
			return b.addCall(e)
		}
		out := &influxql.Call{Name: e.Name, Args: make([]influxql.Expr, len(e.Args))}
		for i := 0; i < len(e.Args) && err == nil; i++ {
			out.Args[i], err = b.symbolize(e.Args[i])
		}
		return out, err
	case *influxql.NumberLiteral, *influxql.IntegerLiteral, *influxql.UnsignedLiteral, *influxql.BooleanLiteral:
		return e, nil
	}
	return nil, invalid("%s cannot be used in an expression of the SELECT clause", e)
}

func (b *binder) addColumn(ref *influxql.VarRef) int {
	column := b.column(ref)
	at, known := b.columnAt[column]
	if !known {
		at = len(b.plan.Columns)
		b.columnAt[column], b.plan.Columns = at, append(b.plan.Columns, column)
		if ref.Type != influxql.Tag && !b.flat {
			b.plan.Required = append(b.plan.Required, column)
		}
	}
	return at
}

func (b *binder) addCall(e *influxql.Call) (influxql.Expr, error) {
	at, known := b.callAt[e.String()]
	if !known {
		call, err := b.call(e)
		if err != nil {
			return nil, err
		}
		at = len(b.plan.Calls)
		b.callAt[e.String()], b.plan.Calls, b.functions = at, append(b.plan.Calls, call), append(b.functions, e.Name)
	}
	return expr.Symbol(at, expr.DataType(b.plan.Calls[at].Field().Type)), nil
}

// finishRows completes a plan that has no calls.
func (b *binder) finishRows() error {
	p := b.plan
	switch {
	case p.Window.Width > 0 && !b.inherited:
		return invalid("GROUP BY requires at least one aggregate function")
	case !b.flat && (p.Fill.Option == influxql.NoFill || p.Fill.Option == influxql.LinearFill):
		return invalid("fill(none) and fill(linear) must be used with a function")
	case p.Subqueries != nil:
		p.Required = nil
	case !b.flat && p.Required == nil:
		p.Required = []frame.Column{frame.Absent("", schema.Double)} // tags alone make no rows
	}
	return nil
}

// checkCalls checks that the calls and the columns go together.
func (b *binder) checkCalls() error {
	p := b.plan
	for _, name := range b.functions {
		switch kind := functions[name].kind; {
		case kind == ranking && len(p.Calls) > 1:
			return invalid("selector function %s() cannot be combined with other functions", name)
		case name == "distinct" && len(p.Calls)+len(p.Columns) > 1:
			return invalid("aggregate function distinct() cannot be combined with other functions or fields")
		case len(p.Columns) > 0 && (kind == summary || kind == transform):
			return invalid("mixing aggregate and non-aggregate queries is not supported")
		case len(p.Columns) > 0 && len(p.Calls) > 1:
			return invalid("mixing multiple selector functions with tags or fields is not supported")
		}
	}
	for i, call := range p.Calls {
		call.Row = p.Columns
		if functions[b.functions[i]].kind == selector && (b.ownTimes || len(p.Calls) == 1 && p.Window.Width == 0) {
			call.OwnTimes, call.Fills = true, false
		}
	}
	p.Required = nil
	return nil
}

// checkTime refuses what has no meaning for rows without a time. InfluxQL may still ask about all of them, at the time 0.
func (b *binder) checkTime() error {
	p := b.plan
	inOrder := p.Window.Width > 0 || slices.ContainsFunc(p.Calls, func(c *Call) bool { return c.Name == "first" || c.Name == "last" || c.Transforms != nil })
	if inOrder && p.Order == scan.Stored {
		p.Order = scan.OldestFirst
	}
	needed := inOrder || p.From > frame.MinTime || p.To < frame.MaxTime || b.flat && p.Order != scan.Stored
	if needed {
		return p.Table.RequireTime()
	}
	return nil
}
