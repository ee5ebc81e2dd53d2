package expr

import (
	"math"
	"slices"

	"github.com/influxdata/influxql"

	"github.com/parqflow/parqflow/schema"
)

// evaluateFloats works out the usual arithmetic on readings, and a comparison of it, a column at a time.
// It gives what evaluateRows would, and reports false for any other expression.
func evaluateFloats(e influxql.Expr, inputs []schema.Column, n int, field schema.Field) (schema.Column, bool) {
	f, result := &floatColumns{inputs: inputs, n: n}, schema.Column{Field: field}
	if binary, ok := e.(*influxql.BinaryExpr); ok && field.Type == schema.Boolean && comparisons[binary.Op] != nil {
		a, b, ok := f.operands(binary)
		if !ok {
			return result, false
		}
		holds := comparisons[binary.Op]
		result.Ints = make([]int64, n)
		for i := range result.Ints {
			if holds(a[i], b[i]) && (f.present == nil || f.present[i] == 1) {
				result.Ints[i] = 1
			}
		}
		return result, true
	}
	if field.Type != schema.Double {
		return result, false
	}
	values, isFloat, ok := f.of(e)
	if !ok || !isFloat {
		return result, false
	}
	for i, v := range values {
		if math.IsNaN(v) {
			f.drop(i)
		}
		if f.present != nil && f.present[i] == 0 {
			values[i] = 0
		}
	}
	result.Floats, result.Present = values, f.present
	return result, true
}

var comparisons = map[influxql.Token]func(a, b float64) bool{
	influxql.EQ: func(a, b float64) bool { return a == b }, influxql.NEQ: func(a, b float64) bool { return a != b },
	influxql.LT: func(a, b float64) bool { return a < b }, influxql.LTE: func(a, b float64) bool { return a <= b },
	influxql.GT: func(a, b float64) bool { return a > b }, influxql.GTE: func(a, b float64) bool { return a >= b },
}

// floatColumns evaluates the parts of one expression.
type floatColumns struct {
	inputs []schema.Column
	n      int
	// present marks the rows in which no column so far was null. It is nil while that is all of them.
	present []byte
}

func (f *floatColumns) drop(row int) {
	if f.present == nil {
		f.present = slices.Repeat([]byte{1}, f.n)
	}
	f.present[row] = 0
}

// of returns values that the caller may change. IsFloat is false where they stand for whole numbers.
func (f *floatColumns) of(e influxql.Expr) (values []float64, isFloat, ok bool) {
	switch e := e.(type) {
	case *influxql.ParenExpr:
		return f.of(e.Expr)
	case *influxql.NumberLiteral:
		return slices.Repeat([]float64{e.Val}, f.n), true, true
	case *influxql.IntegerLiteral:
		return slices.Repeat([]float64{float64(e.Val)}, f.n), false, true
	case *influxql.VarRef:
		input, _ := Input(e)
		return f.column(&f.inputs[input])
	case *influxql.BinaryExpr:
		a, b, ok := f.operands(e)
		return a, true, ok && calculate(e.Op, a, b)
	}
	return nil, false, false
}

func (f *floatColumns) column(c *schema.Column) (values []float64, isFloat, ok bool) {
	for row, present := range c.Present {
		if present == 0 {
			f.drop(row)
		}
	}
	switch c.Type {
	case schema.Float, schema.Double:
		return slices.Clone(c.Floats), true, true
	case schema.Int32, schema.Int64:
		values = make([]float64, f.n)
		for i, v := range c.Ints {
			values[i] = float64(v)
		}
		return values, false, true
	}
	return nil, false, false
}

// operands reports false for two whole numbers, which have an arithmetic of their own.
func (f *floatColumns) operands(e *influxql.BinaryExpr) (a, b []float64, ok bool) {
	a, aIsFloat, ok := f.of(e.LHS)
	if !ok {
		return nil, nil, false
	}
	b, bIsFloat, ok := f.of(e.RHS)
	return a, b, ok && (aIsFloat || bIsFloat)
}

// calculate leaves its results in a, and reports whether it knows the operation.
func calculate(op influxql.Token, a, b []float64) bool {
	switch op {
	case influxql.ADD:
		for i, v := range b {
			a[i] += v
		}
	case influxql.SUB:
		for i, v := range b {
			a[i] -= v
		}
	case influxql.MUL:
		for i, v := range b {
			a[i] *= v
		}
	case influxql.DIV:
		for i, v := range b {
			a[i] /= v
			if v == 0 {
				a[i] = 0
			}
		}
	default:
		return false
	}
	return true
}
