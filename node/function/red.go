package function

import (
	"github.com/dop251/goja"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/typed"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/flow/proppath"
)

// addRED adds RED.util.
func (e *engine) addRED() {
	red := e.vm.NewObject()
	e.define(e.builtins, "RED", red)
	e.define(red, "util", e.addMethods(e.vm.NewObject(), map[string]method{
		"cloneMessage": func(call goja.FunctionCall) goja.Value {
			if _, ok := call.Argument(0).(*goja.Object); !ok {
				return call.Argument(0)
			}
			return e.toJS(e.export(call.Argument(0)))
		},
		"generateId": func(goja.FunctionCall) goja.Value { return e.vm.ToValue(flow.NewID()) },
		"compareObjects": func(call goja.FunctionCall) goja.Value {
			return e.vm.ToValue(value.Equal(e.export(call.Argument(0)), e.export(call.Argument(1))))
		},
		"ensureString": func(call goja.FunctionCall) goja.Value { return e.vm.ToValue(e.text(call.Argument(0))) },
		"ensureBuffer": func(call goja.FunctionCall) goja.Value { return e.toJS([]byte(e.text(call.Argument(0)))) },
		"getSetting":   func(call goja.FunctionCall) goja.Value { return e.current.function.env(call.Argument(1).String()) },

		"getMessageProperty": e.getProperty, "getObjectProperty": e.getProperty,
		"setMessageProperty": e.setProperty, "setObjectProperty": e.setProperty,
		"evaluateNodeProperty": func(call goja.FunctionCall) goja.Value {
			return e.evaluate(call.Argument(1).String(), call.Argument(0).String(), call.Argument(3), call.Argument(4))
		},
		"prepareJSONataExpression": func(call goja.FunctionCall) goja.Value {
			_, err := typed.Compile(e.current.function.node, call.Argument(0).String())
			e.check(err)
			return call.Argument(0)
		},
		"evaluateJSONataExpression": func(call goja.FunctionCall) goja.Value {
			return e.evaluate("jsonata", call.Argument(0).String(), call.Argument(1), call.Argument(2))
		},
	}))
}

func (e *engine) messageOf(v goja.Value) *value.Object {
	if message, ok := e.export(v).(*value.Object); ok {
		return message
	}
	return &value.Object{}
}

func (e *engine) pathIn(message, text goja.Value) proppath.Path {
	path, err := proppath.Parse(text.String())
	e.check(err)
	if bound, err := path.Bind(noMessage); err == nil {
		return bound // it refers to nothing, so the message need not be copied
	}
	path, err = path.Bind(e.messageOf(message))
	e.check(err)
	return path
}

func (e *engine) getProperty(call goja.FunctionCall) goja.Value {
	return e.getPath(call.Argument(0), e.pathIn(call.Argument(0), call.Argument(1)), 0)
}

func (e *engine) setProperty(call goja.FunctionCall) goja.Value {
	message, path, v := call.Argument(0), e.pathIn(call.Argument(0), call.Argument(1)), call.Argument(2)
	e.setPath(message, path, 0, v)
	return e.vm.ToValue(goja.IsUndefined(v) || e.getPath(message, path, 0).SameAs(v))
}

// evaluate returns a typed value, or passes it to callback if that is a function.
func (e *engine) evaluate(kind, text string, message, callback goja.Value) goja.Value {
	result := goja.Undefined()
	thrown := e.vm.Try(func() {
		source, err := typed.Parse(e.current.function.node, kind, text)
		e.check(err)
		v, ok, err := source.Eval(e.current.function.node, e.messageOf(message))
		e.check(err)
		if ok {
			result = e.toJS(v)
		}
	})
	switch fn, hasCallback := goja.AssertFunction(callback); {
	case hasCallback && thrown != nil:
		e.call(fn, thrown.Value())
	case hasCallback:
		e.call(fn, goja.Null(), result)
	case thrown != nil:
		panic(thrown)
	default:
		return result
	}
	return nil
}
