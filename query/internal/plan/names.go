package plan

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/influxdata/influxql"

	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/query/internal/catalog"
	"github.com/parqflow/parqflow/query/internal/expr"
	"github.com/parqflow/parqflow/query/internal/filter"
	"github.com/parqflow/parqflow/query/internal/frame"
	"github.com/parqflow/parqflow/schema"
)

// Names finds the columns of one table that a statement's names stand for.
type Names struct {
	table *catalog.Table
	// flat shows each column as it is stored. Otherwise there are tags, which are text, and fields of InfluxQL's five types.
	flat bool
}

// NamesOf reads names as InfluxQL does.
func NamesOf(table *catalog.Table) Names { return Names{table: table} }

// column binds a name whose type is known.
func (n Names) column(ref *influxql.VarRef) frame.Column {
	if n.flat {
		field, _ := n.table.Field(ref.Val)
		return frame.Column{Stored: field}
	}
	field, found := n.table.Member(ref.Val)
	own, wanted := expr.DataType(field.Type), expr.ColumnType(ref.Type)
	switch {
	case !found:
	case ref.Type == influxql.Tag && (n.table.Tags[ref.Val] || !n.table.LineProtocol), ref.Type == influxql.String && own == ref.Type:
		return frame.Column{Stored: field, As: schema.String}
	case ref.Type == own:
		return frame.Column{Stored: field}
	case isNumeric(ref.Type) && isNumeric(own):
		return frame.Column{Stored: field, As: wanted}
	}
	return frame.Absent(ref.Val, wanted)
}

func isNumeric(t influxql.DataType) bool {
	return t == influxql.Float || t == influxql.Integer || t == influxql.Unsigned
}

// Tag binds a name to group by. A row without the tag has the empty text.
func (n Names) Tag(name string) frame.Column {
	column := n.column(&influxql.VarRef{Val: name, Type: influxql.Tag})
	column.Blank = !n.flat
	if name != column.Stored.Name {
		column.Name = name
	}
	return column
}

// operand binds a name in a condition, where one that does not exist is a tag that no row has.
func (n Names) operand(ref *influxql.VarRef) frame.Column {
	if !n.flat && (ref.Type == influxql.Tag || ref.Type == influxql.Unknown) {
		return n.Tag(ref.Val)
	}
	column := n.column(ref)
	if ref.Type == influxql.Tag {
		return frame.Column{Stored: column.Stored, As: schema.String, Blank: true}
	}
	return column
}

// Filter compiles a condition, which may be nil. It returns the columns that the condition reads, too.
func (n Names) Filter(condition influxql.Expr) (all filter.All, columns []frame.Column) {
	condition = influxql.RewriteExpr(influxql.CloneExpr(condition), n.withoutPseudoColumns)
	influxql.WalkFunc(condition, func(node influxql.Node) {
		e, _ := node.(influxql.Expr)
		if ref, _, other, ok := expr.Comparison(e); ok {
			ref.Type = n.comparedAs(ref, other)
		}
	})
	for _, ref := range expr.Refs(condition) {
		columns = append(columns, n.operand(ref))
	}
	return filter.Compiler{Bind: n.operand, OrdersText: n.flat}.Compile(expr.Conjuncts(condition)...), columns
}

// comparedAs returns the type in which a column meets a value. A tag that is stored as a number or a boolean can be compared
// as one. Where any column may be grouped by, one of whole numbers or booleans can be compared as the text that its groups show.
func (n Names) comparedAs(ref *influxql.VarRef, value influxql.Expr) influxql.DataType {
	field, found := n.table.Member(ref.Val)
	own, given := expr.DataType(field.Type), influxql.EvalType(value, nil, nil)
	_, isPattern := value.(*influxql.RegexLiteral)
	anyIsTag := !n.flat && !n.table.LineProtocol && n.table.Files != nil
	switch {
	case !found:
	case ref.Type == influxql.Tag && field.Type != schema.String && (isNumeric(given) || given == influxql.Boolean):
		return own
	case anyIsTag && own != influxql.Float && own != influxql.String && (isPattern || given == influxql.String):
		return influxql.Tag
	}
	return ref.Type
}

// withTimes reads the text that a column of further times is compared with as a time. As text, no row would meet < or >.
func (n Names) withTimes(condition influxql.Expr, zone *time.Location) influxql.Expr {
	return influxql.RewriteExpr(influxql.CloneExpr(condition), func(e influxql.Expr) influxql.Expr {
		ref, op, other, ok := expr.Comparison(e)
		text, isText := other.(*influxql.StringLiteral)
		if !ok || !isText || ref.Type != influxql.String || !holdsTimes(n.column(ref).Stored) {
			return e
		}
		at, err := text.ToTimeLiteral(zone)
		if err != nil {
			return e
		}
		return Clock{Zone: cmp.Or(zone, time.UTC)}.compare(n.column(ref).Stored, op, at.Val)
	})
}

// withoutPseudoColumns gives _name the measurement's name, and decides a comparison of two names that do not exist.
func (n Names) withoutPseudoColumns(e influxql.Expr) influxql.Expr {
	isMissing := func(e influxql.Expr) bool {
		ref, ok := e.(*influxql.VarRef)
		return ok && !n.flat && n.operand(ref).Absent
	}
	if ref, ok := e.(*influxql.VarRef); ok && ref.Val == "_name" && isMissing(e) {
		return &influxql.StringLiteral{Val: n.table.Name}
	}
	if ref, op, other, ok := expr.Comparison(e); ok && op == influxql.EQ && isMissing(ref) && isMissing(other) {
		return &influxql.BooleanLiteral{}
	}
	return e
}

// checkNames refuses a name that no table has.
func checkNames(c *clauses, plans []*Plan) error {
	var members []schema.Field
	for _, plan := range plans {
		members = append(members, plan.Table.Members()...)
	}
	names := slices.Clone(c.by)
	for _, field := range c.Fields {
		names = appendNames(names, field.Expr)
	}
	for _, name := range appendNames(names, c.condition) {
		if columnar.IndexOf(members, name) < 0 {
			return unknownColumn(plans[0].Table, name, members)
		}
	}
	return nil
}

func appendNames(names []string, e influxql.Expr) []string {
	for _, ref := range expr.Refs(e) {
		names = append(names, ref.Val)
	}
	return names
}

func unknownColumn(table *catalog.Table, name string, fields []schema.Field) error {
	return invalid("%s: %v", table.Name, columnar.UnknownColumn("the", name, fields))
}

func unknownMeasurement(name string, known []string) error {
	if len(known) == 0 {
		return schema.Errorf(fs.ErrNotExist, "the measurement %q does not exist, and this database has none; SHOW DATABASES lists the folders that do", name)
	}
	return schema.Errorf(fs.ErrNotExist, "the measurement %q does not exist. Measurements: %s", name, strings.Join(known[:min(len(known), 100)], ", "))
}
