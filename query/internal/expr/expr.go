// Package expr evaluates InfluxQL's arithmetic over columns.
package expr

import (
	"math"
	"strconv"

	"github.com/influxdata/influxql"

	"github.com/parqflow/parqflow/query/internal/point"
	"github.com/parqflow/parqflow/schema"
)

// DataType is what InfluxQL takes a column's type for. All that are neither numbers nor booleans are strings.
func DataType(t schema.Type) influxql.DataType {
	switch t {
	case schema.Boolean:
		return influxql.Boolean
	case schema.Int32, schema.Int64:
		return influxql.Integer
	case schema.Uint64:
		return influxql.Unsigned
	case schema.Float, schema.Double:
		return influxql.Float
	}
	return influxql.String
}

// ColumnType is the type of a column that holds values of an InfluxQL type.
func ColumnType(t influxql.DataType) schema.Type {
	switch t {
	case influxql.Boolean:
		return schema.Boolean
	case influxql.Integer:
		return schema.Int64
	case influxql.Unsigned:
		return schema.Uint64
	case influxql.String, influxql.Tag:
		return schema.String
	}
	return schema.Double
}

// Symbol stands in an expression for the input column with that number.
func Symbol(input int, t influxql.DataType) *influxql.VarRef {
	return &influxql.VarRef{Val: strconv.Itoa(input), Type: t}
}

// Input is the number of the column that an expression is, if it is only a [Symbol].
func Input(e influxql.Expr) (int, bool) {
	switch e := e.(type) {
	case *influxql.ParenExpr:
		return Input(e.Expr)
	case *influxql.VarRef:
		input, err := strconv.Atoi(e.Val)
		return input, err == nil
	}
	return 0, false
}

// Evaluate works out an expression of symbols for each of n rows. NaN becomes null.
func Evaluate(e influxql.Expr, inputs []schema.Column, n int, field schema.Field) schema.Column {
	if input, ok := Input(e); ok {
		column := inputs[input]
		column.Name = field.Name
		return column
	}
	if column, ok := evaluateFloats(e, inputs, n, field); ok {
		return column
	}
	return evaluateRows(e, inputs, n, field)
}

func evaluateRows(e influxql.Expr, inputs []schema.Column, n int, field schema.Field) schema.Column {
	values := &rowValues{inputs: inputs}
	evaluator := influxql.ValuerEval{Valuer: values, IntegerFloatDivision: true}
	column := schema.Column{Field: field}
	for row := range n {
		values.row = row
		valueOf(evaluator.Eval(e), field.Type).AppendTo(&column)
	}
	return column
}

func valueOf(v any, t schema.Type) point.Value {
	if f, ok := number(v); ok && t == schema.Double && !math.IsNaN(f) {
		return point.Float(f)
	}
	switch v := v.(type) {
	case int64:
		return point.Int(v)
	case uint64:
		return point.Int(int64(v))
	case bool:
		if v {
			return point.Int(1)
		}
		return point.Int(0)
	}
	return point.Value{}
}

// rowValues gives the evaluator one row.
type rowValues struct {
	Math
	inputs []schema.Column
	row    int
}

func (r *rowValues) Value(symbol string) (any, bool) {
	input, _ := strconv.Atoi(symbol) // Symbol made it
	c := &r.inputs[input]
	if c.IsNull(r.row) {
		return nil, true
	}
	switch c.Type {
	case schema.Boolean:
		return c.Ints[r.row] != 0, true
	case schema.Int32, schema.Int64:
		return c.Ints[r.row], true
	case schema.Uint64:
		return uint64(c.Ints[r.row]), true
	case schema.Float, schema.Double:
		return c.Floats[r.row], true
	case schema.String:
		return c.Texts[r.row], true
	}
	return string(c.AppendText(nil, r.row)), true
}

// Refs lists the columns that an expression names.
func Refs(e influxql.Expr) (refs []*influxql.VarRef) {
	influxql.WalkFunc(e, func(n influxql.Node) {
		if ref, ok := n.(*influxql.VarRef); ok {
			refs = append(refs, ref)
		}
	})
	return refs
}

// Size counts the names, constants and operations in an expression.
func Size(e influxql.Expr) (nodes int) {
	influxql.WalkFunc(e, func(influxql.Node) { nodes++ })
	return nodes
}

// Conjuncts lists the conditions that AND joins at the top of e, which may be nil.
func Conjuncts(e influxql.Expr) []influxql.Expr {
	switch e := e.(type) {
	case nil:
		return nil
	case *influxql.ParenExpr:
		return Conjuncts(e.Expr)
	case *influxql.BinaryExpr:
		if e.Op == influxql.AND {
			return append(Conjuncts(e.LHS), Conjuncts(e.RHS)...)
		}
	}
	return []influxql.Expr{e}
}

// Comparison takes apart an expression that compares a column with something, and puts the column first.
func Comparison(e influxql.Expr) (ref *influxql.VarRef, op influxql.Token, other influxql.Expr, ok bool) {
	binary, ok := e.(*influxql.BinaryExpr)
	if !ok || binary.Op.Precedence() != influxql.EQ.Precedence() {
		return nil, 0, nil, false
	}
	if ref, ok := binary.LHS.(*influxql.VarRef); ok {
		return ref, binary.Op, binary.RHS, true
	}
	ref, ok = binary.RHS.(*influxql.VarRef)
	mirrored := map[influxql.Token]influxql.Token{
		influxql.LT: influxql.GT, influxql.GT: influxql.LT, influxql.LTE: influxql.GTE, influxql.GTE: influxql.LTE,
	}
	op = binary.Op
	if mirrored[op] != 0 {
		op = mirrored[op]
	}
	return ref, op, binary.LHS, ok
}
