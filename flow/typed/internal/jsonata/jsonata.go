// Package jsonata evaluates JSONata 2 expressions over message values. It works
// on them directly, so keys keep their order, integers that are not computed
// with stay exact, and a payload is parsed only if the expression names it.
package jsonata

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/memlimit"
)

// Limits that end an expression which would never finish.
const (
	timeLimit = 10 * time.Second
	maxCalls  = 10_000 // nested function calls
)

// Expression is a compiled expression. It is safe for concurrent use.
type Expression struct {
	root       node
	usesParent bool
	references []string // the variables that it names
}

// Func is a function that the caller adds to the language. Arguments that are
// undefined arrive as nil; the result is undefined unless ok is set.
type Func func(args []any) (result any, ok bool, err error)

// Bindings gives the value or Func of a $name that the expression does not define.
type Bindings func(name string) (v any, ok bool)

// failure carries an error up through the recursion of parser and evaluator.
type failure struct{ error }

func fail(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case failure:
		*err = r.error
	default:
		panic(r)
	}
}

// Compile parses an expression.
func Compile(text string) (expr *Expression, err error) {
	defer catch(&err)
	return parse(text), nil
}

// MayUse reports whether the expression may read a variable: it names it, or it names $eval.
func (e *Expression) MayUse(variable string) bool {
	return slices.Contains(e.references, variable) || slices.Contains(e.references, "eval")
}

// Evaluate runs the expression on input, which it does not change. The result
// shares nothing with input; ok is false if it is undefined. bindings may be nil.
func (e *Expression) Evaluate(input any, bindings Bindings) (result any, ok bool, err error) {
	defer catch(&err)
	run := &evaluation{root: value.Resolve(input), bindings: bindings, now: time.Now(), trackParents: e.usesParent}
	result = export(evaluate(e.root, run.root, &frame{evaluation: run}))
	if result == undefined {
		return nil, false, nil
	}
	return result, true, nil
}

// evaluation is the state of one run.
type evaluation struct {
	root         any
	bindings     Bindings
	now          time.Time
	trackParents bool
	steps, calls int
	heap         memlimit.HeapWatch
	parsed       map[member]any
}

type member struct {
	object *value.Object
	key    string
}

var errTimeout = errors.New("the expression ran for more than " + timeLimit.String() + " and was stopped")

func (e *evaluation) tick() { e.spend(1) }

// spend counts work, and checks the limits of time and memory at intervals.
func (e *evaluation) spend(steps int) {
	e.steps += steps
	if e.steps < 4096 {
		return
	}
	e.steps = 0
	if time.Since(e.now) > timeLimit {
		panic(failure{errTimeout})
	}
	check(e.heap.Check("the expression"))
}

// spendOn counts a result as work by its size, so that a few large ones cannot come between two checks of the limits.
func (e *evaluation) spendOn(result any) any {
	if items, ok := asArray(result); ok {
		e.spend(len(items) / 16)
	} else {
		e.spend(len(text(result)) / 256)
	}
	return result
}

func checkLength(n int)       { check(memlimit.CheckValue("an array", float64(n)*2*memlimit.ElementSize)) }
func checkText(bytes float64) { check(memlimit.CheckValue("a string", bytes)) }

// field reads a member. A Lazy one is parsed once in a run, and left as it is in the object.
func (e *evaluation) field(o *value.Object, key string) any {
	v, ok := o.Peek(key)
	if !ok {
		return undefined
	}
	lazy, isLazy := v.(value.Lazy)
	if !isLazy {
		return v
	}
	if e.parsed == nil {
		e.parsed = map[member]any{}
	}
	if _, done := e.parsed[member{o, key}]; !done {
		e.parsed[member{o, key}] = lazy.Value()
	}
	return e.parsed[member{o, key}]
}

// frame is a scope of variables, and the objects through which a path has come.
type frame struct {
	*evaluation
	outer     *frame
	variables []variable
	ancestors *ancestor
}

type variable struct {
	name  string
	value any
}

type ancestor struct {
	value any
	above *ancestor
}

func (f *frame) nest() *frame {
	return &frame{evaluation: f.evaluation, outer: f, ancestors: f.ancestors}
}

func (f *frame) bind(name string, v any) {
	for i := range f.variables {
		if f.variables[i].name == name {
			f.variables[i].value = v
			return
		}
	}
	f.variables = append(f.variables, variable{name, v})
}

func (f *frame) with(name string, v any) *frame {
	inner := f.nest()
	inner.bind(name, v)
	return inner
}

func (f *frame) lookup(name string) any {
	for scope := f; scope != nil; scope = scope.outer {
		for _, v := range scope.variables {
			if v.name == name {
				return v.value
			}
		}
	}
	if builtin, ok := builtins()[name]; ok {
		return builtin
	}
	if f.bindings == nil {
		return undefined
	}
	v, ok := f.bindings(name)
	if !ok {
		return undefined
	}
	if added, isFunc := v.(Func); isFunc {
		return added.function(name)
	}
	return v
}
