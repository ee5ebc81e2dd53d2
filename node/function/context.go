package function

import (
	"log/slog"
	"slices"

	"github.com/dop251/goja"

	"github.com/parqflow/parqflow/flow/typed"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/flow/proppath"
)

// store is context, flow or global, as a node's code sees it.
type store struct {
	*function
	scope string
}

var (
	noMessage    = &value.Object{}
	storeMembers = []string{"get", "set", "keys", "flow", "global"}
)

func (f *function) newStore(scope string) *goja.Object {
	s := store{f, scope}
	o := f.engine.vm.NewDynamicObject(s)
	f.engine.check(o.SetPrototype(f.engine.addMethods(f.engine.vm.NewObject(), map[string]method{"get": s.get, "set": s.set, "keys": s.keys})))
	return o
}

// Has, Get, Set, Delete and Keys serve old code, which writes context.count in place of context.get("count").
func (s store) Has(key string) bool {
	return !slices.Contains(storeMembers, key) && s.node.ContextValues(s.scope, 0, false).Has(key)
}

func (s store) Get(key string) goja.Value {
	if !s.Has(key) {
		return nil
	}
	return s.getOne(`["` + key + `"]`)
}

func (s store) Set(key string, v goja.Value) bool {
	s.setOne(`["`+key+`"]`, v)
	return true
}

func (s store) Delete(key string) bool { return s.Set(key, goja.Undefined()) }
func (s store) Keys() []string         { return s.node.ContextValues(s.scope, 0, false).Keys() }

// callBack passes results to the callback that ends a call, if there is one after the first skip arguments.
func (s store) callBack(call goja.FunctionCall, skip int, results ...goja.Value) bool {
	if len(call.Arguments) <= skip {
		return false
	}
	callback, ok := goja.AssertFunction(call.Arguments[len(call.Arguments)-1])
	if ok {
		s.engine.call(callback, append([]goja.Value{goja.Undefined()}, results...)...)
	}
	return ok
}

func isArray(v goja.Value) bool {
	o, ok := v.(*goja.Object)
	return ok && o.ClassName() == "Array"
}

func (s store) get(call goja.FunctionCall) goja.Value {
	results := s.engine.elementsOf(call.Argument(0))
	for i, key := range results {
		results[i] = s.getOne(key.String())
	}
	switch {
	case s.callBack(call, 1, results...):
		return nil
	case isArray(call.Argument(0)):
		return s.engine.array(results)
	}
	return results[0]
}

func (s store) set(call goja.FunctionCall) goja.Value {
	values := []goja.Value{call.Argument(1)}
	if isArray(call.Argument(0)) {
		values = s.engine.elementsOf(call.Argument(1))
	}
	for i, key := range s.engine.elementsOf(call.Argument(0)) {
		if i >= len(values) {
			values = append(values, goja.Null())
		}
		s.setOne(key.String(), values[i])
	}
	s.callBack(call, 2)
	return nil
}

func (s store) keys(call goja.FunctionCall) goja.Value {
	var keys []any
	for _, key := range s.Keys() {
		keys = append(keys, key)
	}
	list := s.engine.toJS(keys)
	if s.callBack(call, 0, list) {
		return nil
	}
	return list
}

func (s store) locate(key string, write bool) (values *value.Object, path proppath.Path, name string) {
	property, err := typed.ParseProperty(s.node, s.scope, key)
	s.engine.check(err)
	values, path, err = property.Locate(s.node, noMessage, write)
	s.engine.check(err)
	name, _ = path.Head()
	return values, path, name
}

// top returns a whole value. An object is kept in context as it is, for the next get to find.
func (s store) top(values *value.Object, name string) (goja.Value, *live) {
	stored, ok := values.Peek(name)
	if !ok {
		return goja.Undefined(), nil
	}
	if l, ok := stored.(*live); ok && l.engine == s.engine {
		return l.js, l
	}
	data := value.Resolve(stored)
	if hadCode(data) != nil {
		return goja.Undefined(), nil // its data waits for setOne
	}
	v := s.engine.toJS(s.revive(data))
	o, ok := v.(*goja.Object)
	if !ok {
		return v, nil
	}
	l := &live{engine: s.engine, js: o}
	values.Set(name, l)
	return o, l
}

func (s store) getOne(key string) goja.Value {
	values, path, name := s.locate(key, false)
	top, l := s.top(values, name)
	v := s.engine.getPath(top, path, 1)
	if _, canChange := v.(*goja.Object); canChange && l != nil {
		s.engine.watch(l, func() { s.locate(key, true) })
	}
	return v
}

func (s store) setOne(key string, v goja.Value) {
	values, path, name := s.locate(key, false)
	old, l := s.top(values, name)
	var saved *value.Object
	if stored, _ := values.Peek(name); l == nil {
		saved = hadCode(value.Resolve(stored))
	}
	if l == nil && saved == nil && path.Len() == 1 && old.SameAs(v) && value.Equal(s.engine.export(old), s.engine.export(v)) {
		return // nothing to save
	}
	if s.starting && s.node.LeadsToFile() && dropsRows(s.engine.snapshot(s.engine.getPath(old, path, 1), exporter{}), s.engine.snapshot(v, exporter{})) {
		s.node.Logf(slog.LevelInfo, "On Start did not empty %q, since it holds rows that may not be stored yet", key)
		return
	}
	values, _, _ = s.locate(key, true)
	v = s.engine.setPath(old, path, 1, v)
	if saved != nil {
		s.restore(v, saved)
	}
	switch o, isObject := v.(*goja.Object); {
	case l != nil && o == l.js:
		l.markBusy()
	case isObject:
		values.Set(name, &live{engine: s.engine, js: o})
	case goja.IsUndefined(v):
		values.Delete(name)
	default:
		values.Set(name, s.engine.export(v))
	}
}

// dropsRows reports whether fresh has an empty array where old has a filled one.
// Code written for Node-RED starts so, because there context does not outlive a restart.
func dropsRows(old, fresh any) bool {
	switch t := fresh.(type) {
	case []any:
		rows, _ := old.([]any)
		return len(t) == 0 && len(rows) > 0
	case *value.Object:
		for key, member := range t.All() {
			if before, ok := value.Member(old, key); ok && dropsRows(before, member) {
				return true
			}
		}
	}
	return false
}

// getPath follows the keys of path, from the given one on.
func (e *engine) getPath(v goja.Value, path proppath.Path, from int) goja.Value {
	for i := from; i < path.Len(); i++ {
		if isNothing(v) {
			return goja.Undefined()
		}
		key, _ := path.Key(i)
		v = v.ToObject(e.vm).Get(key)
	}
	return orUndefined(v)
}

// setPath returns parent, made if it is missing, with v at the keys of path from the given one on.
// Undefined deletes.
func (e *engine) setPath(parent goja.Value, path proppath.Path, from int, v goja.Value) goja.Value {
	if from == path.Len() {
		return v
	}
	key, index := path.Key(from)
	o, ok := parent.(*goja.Object)
	switch {
	case ok:
	case goja.IsUndefined(v) || !isNothing(parent):
		return parent
	case index:
		o = e.vm.NewArray()
	default:
		o = e.vm.NewObject()
	}
	e.setMember(o, key, e.setPath(orUndefined(o.Get(key)), path, from+1, v))
	return o
}

func (e *engine) setMember(o *goja.Object, key string, v goja.Value) {
	switch {
	case !goja.IsUndefined(v):
		must(o, o.Set(key, v))
	case isArray(o) && keyRank(key) != notAnIndex:
		e.callMethod(o, "splice", e.vm.ToValue(key), e.vm.ToValue(1))
	default:
		must(o, o.Delete(key))
	}
}

func (e *engine) array(values []goja.Value) *goja.Object {
	items := make([]any, len(values))
	for i, v := range values {
		items[i] = v
	}
	return e.vm.NewArray(items...)
}
