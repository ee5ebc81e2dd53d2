package function

import (
	"errors"
	"fmt"
	"slices"
	"time"
	"unsafe"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"github.com/parqflow/parqflow/flow/value"
)

const maxCallDepth = 10_000

// engine is the JavaScript runtime of one run group, which takes turns with it.
type engine struct {
	vm       *goja.Runtime
	builtins *goja.Object // the prototype of each node's global object
	watchdog watchdog
	enter    goja.Callable // calls task
	task     func()

	objectPrototype, bufferPrototype *goja.Object
	libraries                        map[string]*goja.Object
	exact                            map[unsafe.Pointer]any // see integer.go
	zones                            map[string]*time.Location

	// The state of a turn.
	slab         value.Slab
	extendedKeys [8][]string // the latest results of keysWith
	current      *invocation
	outer        *invocation // current, while a promise's callback runs
	touched      []*invocation
	unhandled    []rejection
	watched      []watch
}

type rejection struct {
	promise *goja.Promise
	owner   *invocation
}

func newEngine() *engine {
	vm := goja.New()
	e := &engine{vm: vm, builtins: vm.GlobalObject(), objectPrototype: vm.NewObject().Prototype(), libraries: map[string]*goja.Object{}, zones: map[string]*time.Location{}}
	e.watchdog.vm = vm
	e.enter = e.callable(e.native(func(goja.FunctionCall) goja.Value { e.task(); return nil }))
	vm.SetMaxCallStackSize(maxCallDepth)
	vm.SetParserOptions(parser.WithDisableSourceMaps)
	vm.SetAsyncContextTracker(e)
	vm.SetPromiseRejectionTracker(e.trackRejection)
	e.addGlobals()
	return e
}

// Close has nothing to do: an idle engine holds only memory.
func (e *engine) Close() error { return nil }

// Grab, Resumed and Exited follow an invocation through its promises.
func (e *engine) Grab() any { return e.current }

func (e *engine) Resumed(grabbed any) {
	e.outer = e.current
	if in, _ := grabbed.(*invocation); in != nil {
		e.switchTo(in)
	}
}

func (e *engine) Exited() {
	if e.outer != nil {
		e.switchTo(e.outer)
	}
}

func (e *engine) switchTo(in *invocation) {
	e.current = in
	e.vm.SetGlobalObject(in.function.globals)
	e.touch(in)
}

// touch marks in, so that the end of the turn checks whether it has finished.
func (e *engine) touch(in *invocation) {
	if !in.touched {
		in.touched, e.touched = true, append(e.touched, in)
	}
}

func (e *engine) trackRejection(p *goja.Promise, operation goja.PromiseRejectionOperation) {
	if operation == goja.PromiseRejectionReject {
		e.unhandled = append(e.unhandled, rejection{p, e.current})
	} else {
		e.unhandled = slices.DeleteFunc(e.unhandled, func(r rejection) bool { return r.promise == p })
	}
}

// turn runs task for an invocation, then the promise callbacks that follow from it.
func (in *invocation) turn(task func()) {
	e := in.function.engine
	e.switchTo(in)
	e.watchdog.begin(in.function.timeout)
	e.attempt(task)
	for unhandled := e.unhandled; len(unhandled) > 0; unhandled = unhandled[1:] {
		e.switchTo(unhandled[0].owner)
		e.attempt(func() { panic(unhandled[0].promise.Result()) })
	}
	e.noteContextChanges()
	in.turnEnded(e.watchdog.end())
	e.forgetIntegers()
	e.slab = value.Slab{}

	touched := e.touched
	e.current, e.outer, e.touched, e.unhandled = nil, nil, nil, nil
	for _, in := range touched {
		in.touched = false
	}
	for _, in := range touched {
		in.finishIfDone()
	}
}

// attempt fails the current invocation if task throws or is interrupted.
func (e *engine) attempt(task func()) {
	err := e.run(func() {
		if exception := e.vm.Try(task); exception != nil {
			e.current.fail(e.errorOf(exception.Value(), exception.Stack()...))
		}
	})
	if err != nil {
		e.current.fail(err)
	}
}

// run calls task from within the runtime, so that it may throw by panicking with a JavaScript value.
func (e *engine) run(task func()) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("the JavaScript engine failed: %v", r)
		}
	}()
	e.task = task
	_, err = e.enter(nil)
	e.task = nil // it refers to the whole message
	if interrupted, ok := errors.AsType[*goja.InterruptedError](err); ok {
		return interrupted.Unwrap()
	}
	if _, ok := errors.AsType[*goja.StackOverflowError](err); ok {
		return errors.New("RangeError: Maximum call stack size exceeded")
	}
	if err != nil {
		return errors.New("the code threw something that cannot be shown")
	}
	return nil
}

// must rethrows what a call into the runtime threw.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// check throws a Go error as a JavaScript one that exposes nothing but its text.
func (e *engine) check(err error) {
	if err != nil {
		panic(e.construct("Error", e.vm.ToValue(err.Error())))
	}
}

func (e *engine) builtin(name string) *goja.Object { return e.builtins.Get(name).ToObject(e.vm) }

func (e *engine) prototypeOf(class string) *goja.Object {
	return e.builtin(class).Get("prototype").ToObject(e.vm)
}

func (e *engine) construct(class string, args ...goja.Value) *goja.Object {
	return must(e.vm.New(e.builtin(class), args...))
}

func (e *engine) call(fn goja.Callable, args ...goja.Value) goja.Value {
	return must(fn(goja.Undefined(), args...))
}

func (e *engine) callMethod(o *goja.Object, name string, args ...goja.Value) goja.Value {
	return must(e.callable(o.Get(name))(o, args...))
}

func (e *engine) callable(v goja.Value) goja.Callable {
	fn, ok := goja.AssertFunction(v)
	if !ok {
		panic(e.vm.NewTypeError("%s is not a function", e.text(v)))
	}
	return fn
}

// method is a function written in Go. It may return nil for undefined.
type method = func(call goja.FunctionCall) goja.Value

func (e *engine) native(m method) goja.Value {
	return e.vm.ToValue(func(call goja.FunctionCall) goja.Value { return orUndefined(m(call)) })
}

func (e *engine) addMethods(o *goja.Object, methods map[string]method) *goja.Object {
	for name, m := range methods {
		e.define(o, name, e.native(m))
	}
	return o
}

// define adds a property that, like a built-in one, is not enumerable.
func (e *engine) define(o *goja.Object, name string, v goja.Value) {
	e.check(o.DefineDataProperty(name, v, goja.FLAG_TRUE, goja.FLAG_TRUE, goja.FLAG_FALSE))
}

func orUndefined(v goja.Value) goja.Value {
	if v == nil {
		return goja.Undefined()
	}
	return v
}

func isNothing(v goja.Value) bool { return v == nil || goja.IsUndefined(v) || goja.IsNull(v) }
