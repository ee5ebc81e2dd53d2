package jsonata

import (
	"cmp"
	"math"
	"slices"

	"github.com/parqflow/parqflow/flow/value"
)

// node is a part of an expression. Its result may be a sequence, which is not yet collapsed.
type node interface {
	eval(input any, f *frame) any
}

func evaluate(n node, input any, f *frame) any {
	f.tick()
	return collapse(n.eval(input, f))
}

type literal struct{ value any }

func (l literal) eval(any, *frame) any { return l.value }

// reference is a variable, without its dollar sign.
type reference string

func (r reference) eval(input any, f *frame) any {
	switch r {
	case "":
		return input
	case "$":
		return f.root
	}
	return f.lookup(string(r))
}

type assignment struct {
	name  string
	value node
}

func (a assignment) eval(input any, f *frame) any {
	v := evaluate(a.value, input, f)
	f.bind(a.name, v)
	return v
}

// block is (a; b; c), a scope whose value is that of its last expression.
type block []node

func (b block) eval(input any, f *frame) any {
	result, scope := undefined, f.nest()
	for _, n := range b {
		result = evaluate(n, input, scope)
	}
	return result
}

type condition struct{ test, then, otherwise node }

func (c *condition) eval(input any, f *frame) any {
	if truthy(evaluate(c.test, input, f)) {
		return evaluate(c.then, input, f)
	}
	return evaluate(c.otherwise, input, f)
}

// fallback is first ?? second, or with ifFalsy, first ?: second.
type fallback struct {
	first, second node
	ifFalsy       bool
}

func (n fallback) eval(input any, f *frame) any {
	if v := evaluate(n.first, input, f); v != undefined && (!n.ifFalsy || truthy(v)) {
		return v
	}
	return evaluate(n.second, input, f)
}

type negation struct{ operand node }

func (n negation) eval(input any, f *frame) any {
	v := evaluate(n.operand, input, f)
	if whole, ok := v.(int64); ok && whole != math.MinInt64 {
		return -whole
	}
	return arithmetic("-", int64(0), v)
}

type binary struct {
	operator    string
	left, right node
}

func (b *binary) eval(input any, f *frame) any {
	left := evaluate(b.left, input, f)
	switch b.operator {
	case "and":
		return truthy(left) && truthy(evaluate(b.right, input, f))
	case "or":
		return truthy(left) || truthy(evaluate(b.right, input, f))
	}
	right := evaluate(b.right, input, f)
	switch b.operator {
	case "=", "!=":
		return left != undefined && right != undefined && equal(left, right) == (b.operator == "=")
	case "in":
		return left != undefined && slices.ContainsFunc(itemsOf(right), func(v any) bool { return equal(left, v) })
	case "&":
		first, second := stringOf(left, ""), stringOf(right, "")
		checkText(float64(len(first) + len(second)))
		return f.spendOn(first + second)
	case "<", "<=", ">", ">=":
		return comparison(b.operator, left, right)
	}
	return arithmetic(b.operator, left, right)
}

func equal(a, b any) bool { return value.Equal(plain(a), plain(b)) }

func arithmetic(operator string, left, right any) any {
	for _, v := range [...]any{left, right} {
		if v != undefined && !value.IsNumber(v) {
			fail("%s needs numbers, not %s", operator, describe(v))
		}
	}
	if left == undefined || right == undefined {
		return undefined
	}
	a, b := value.Float(left), value.Float(right)
	finite(a)
	finite(b)
	switch operator {
	case "+":
		return value.FromFloat(a + b)
	case "-":
		return value.FromFloat(a - b)
	case "*":
		return value.FromFloat(a * b)
	case "/":
		return value.FromFloat(a / b)
	}
	return value.FromFloat(math.Mod(a, b))
}

func comparison(operator string, left, right any) any {
	if left == undefined || right == undefined {
		for _, v := range [...]any{left, right} {
			if v != undefined {
				compare(v, v) // refuses a type that has no order
			}
		}
		return undefined
	}
	order := compare(left, right)
	if order == 0 {
		return len(operator) == 2
	}
	return (order < 0) == (operator[0] == '<')
}

// compare orders two numbers or two strings.
func compare(a, b any) int {
	if order, ok := value.CompareNumbers(a, b); ok {
		return order
	}
	x, isText := a.(string)
	y, bothText := b.(string)
	if !isText || !bothText {
		fail("only two numbers or two strings can be compared, not %s and %s", describe(a), describe(b))
	}
	return cmp.Compare(x, y)
}

// toInt truncates f to a range that is safe for lengths and positions.
func toInt(f float64) int {
	if math.IsNaN(f) {
		return 0
	}
	return int(max(min(f, 1<<29), -1<<29))
}
