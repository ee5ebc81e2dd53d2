package jsonata

import (
	"slices"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/jsregexp"
)

// function is a built-in, a lambda or a regular expression.
type function struct {
	name      string
	arity     int       // how many of value, index and array $map and its kin pass
	signature signature // nil takes any arguments
	body      func(f *frame, input any, args []any) any
	regexp    *jsregexp.Regexp
}

func (fn *function) apply(f *frame, input any, args ...any) any {
	f.calls++
	if f.calls > maxCalls {
		fail("functions call each other more than %d levels deep", maxCalls)
	}
	f.tick()
	if fn.signature != nil {
		args = fn.signature.fit(fn.name, args, input)
	}
	result := fn.body(f, input, args)
	f.calls--
	return f.spendOn(result)
}

// invoke calls fn with as many of args as it has parameters.
func (fn *function) invoke(f *frame, args ...any) any {
	return collapse(fn.apply(f, undefined, args[:min(fn.arity, len(args))]...))
}

func argument(args []any, i int) any {
	if i < len(args) {
		return args[i]
	}
	return undefined
}

func (added Func) function(name string) *function {
	return &function{name: name, arity: 1, body: func(_ *frame, _ any, args []any) any {
		result, ok, err := added(mapped(args, plain))
		if must(ok, err) {
			return value.Resolve(result)
		}
		return undefined
	}}
}

// call is callee(args). A nil argument is a ? that makes it a partial application.
type call struct {
	callee node
	args   []node
}

func (c *call) partial() bool {
	return slices.ContainsFunc(c.args, func(n node) bool { return n == nil })
}

func (c *call) eval(input any, f *frame) any {
	fn, ok := evaluate(c.callee, input, f).(*function)
	if !ok {
		c.failNoFunction()
	}
	args := make([]any, len(c.args))
	var open []int
	for i, arg := range c.args {
		if arg == nil {
			open = append(open, i)
		} else {
			args[i] = evaluate(arg, input, f)
		}
	}
	if open == nil {
		return fn.apply(f, input, args...)
	}
	return &function{name: fn.name, arity: len(open), body: func(f *frame, input any, given []any) any {
		all := slices.Clone(args)
		for i, at := range open {
			all[at] = argument(given, i)
		}
		return fn.apply(f, input, all...)
	}}
}

func (c *call) failNoFunction() {
	switch callee := c.callee.(type) {
	case reference:
		fail("$%s is not a function", string(callee))
	case *path:
		if field, ok := callee.last().expr.(name); ok {
			fail("%s is not a function here; built-in ones start with a dollar sign, as in $%[1]s", string(field))
		}
	}
	fail("only a function can be called")
}

type lambda struct {
	params    []string
	signature signature
	body      node
}

func (l *lambda) eval(input any, f *frame) any {
	return &function{name: "function", arity: len(l.params), signature: l.signature, body: func(_ *frame, _ any, args []any) any {
		scope := f.nest()
		scope.variables = make([]variable, len(l.params))
		for i, param := range l.params {
			scope.variables[i] = variable{param, argument(args, i)}
		}
		return evaluate(l.body, input, scope)
	}}
}

// application is left ~> right where right is not written as a call. Two functions compose.
type application struct{ left, right node }

func (a application) eval(input any, f *frame) any {
	left := evaluate(a.left, input, f)
	second, ok := evaluate(a.right, input, f).(*function)
	if !ok {
		fail("the right side of ~> must be a function")
	}
	first, composes := left.(*function)
	if !composes {
		return second.apply(f, undefined, left)
	}
	return &function{name: first.name, arity: 1, body: func(f *frame, _ any, args []any) any {
		return second.apply(f, undefined, collapse(first.apply(f, undefined, argument(args, 0))))
	}}
}
