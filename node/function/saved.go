package function

import (
	"errors"
	"slices"

	"github.com/dop251/goja"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
)

// In saved context, an object that is more than data has a mark of its kind. A Map or Set comes back after a restart.
// Code cannot: an object with methods reads as undefined, so that `context.get("x") || new X()` makes it again, and
// the new object that is set in its place gets its rows. Rows that find no such place are set aside.
const (
	savedKind    = "$js"
	savedEntries = "entries"
	savedCode    = "code"
)

var savedCollections = []string{
	"Map", "Set", "Int8Array", "Uint8Array", "Int16Array", "Uint16Array", "Int32Array", "Uint32Array", "Float32Array", "Float64Array",
}

func (x *exporter) savedInstance(o *goja.Object, depth int) any {
	for _, class := range savedCollections {
		if o.Prototype() == x.prototypeOf(class) {
			entries := x.callMethod(x.builtin("Array"), "from", o)
			return value.NewObject(savedKind, class, savedEntries, x.value(entries, depth+1))
		}
	}
	fields := x.fields(o, depth)
	fields.Set(savedKind, savedCode)
	return fields
}

// hadCode returns v if it is the saved form of an object with methods, and otherwise nil.
func hadCode(v any) *value.Object {
	if saved, ok := v.(*value.Object); ok && saved.Text(savedKind) == savedCode {
		return saved
	}
	return nil
}

// revive replaces the marked objects in a value from context, which it takes over.
func (s store) revive(v any) any {
	if saved := hadCode(v); saved != nil {
		s.setAsideRows(saved)
		return goja.Undefined()
	}
	switch t := v.(type) {
	case []any:
		for i, item := range t {
			t[i] = s.revive(item)
		}
	case *value.Object:
		kind := t.Text(savedKind)
		for key, member := range t.All() {
			t.Set(key, s.revive(member))
		}
		if entries, ok := t.Peek(savedEntries); ok && slices.Contains(savedCollections, kind) {
			return s.engine.construct(kind, s.engine.toJS(entries))
		}
	}
	return v
}

// restore gives fresh, which takes the place of an object that had methods, the data that was saved of that. It does
// so only where fresh is still empty of the rows that the other held, since the two states would not add up.
func (s store) restore(fresh goja.Value, saved *value.Object) {
	current := hadCode(s.engine.snapshot(fresh, exporter{saving: true}))
	if current == nil || !dropsRows(saved, current) {
		s.setAsideRows(saved)
		return
	}
	o := fresh.ToObject(s.engine.vm)
	for key, member := range saved.All() {
		if inner := hadCode(member); inner != nil {
			s.restore(orUndefined(o.Get(key)), inner)
		} else if key != savedKind && (len(current.List(key)) > 0 || o.Set(key, s.engine.toJS(s.revive(member))) != nil) {
			s.setAsideRows(member)
		}
	}
}

var errOwnerGone = errors.New("context held these rows in an object with methods, which a restart cannot bring back; " +
	"keep rows in a plain object or array")

// setAsideRows fails the arrays in saved data that is about to be dropped, so that they are kept as rejected rows.
func (s store) setAsideRows(saved any) {
	switch t := saved.(type) {
	case []any:
		if len(t) > 0 && s.node.LeadsToFile() {
			s.node.ContextValues(s.scope, 0, true)
			s.node.Fail(flow.NewMsg("payload", t), errOwnerGone)
		}
	case *value.Object:
		for _, member := range t.All() {
			s.setAsideRows(member)
		}
	}
}

// live is a JavaScript object in context. Unlike other Lazy values it changes,
// so it is never put in a message, and is used on the loop only.
type live struct {
	engine *engine
	js     *goja.Object
	// Code may change an object that it got without setting it again. To notice that, it is
	// compared with before. One that is large, or was changed lately, is simply taken to change.
	before  any
	busy    int // gets until it is compared again
	watched bool
	large   bool // it has had too many members for an outline
}

const (
	maxCompared = 5000
	busyGets    = 100
	maxOutlined = 100
)

func (l *live) Value() any                   { return l.engine.snapshot(l.js, exporter{saving: true}) }
func (l *live) AppendJSON(dst []byte) []byte { return value.AppendJSON(dst, l.Value()) }

// Member lets other nodes look into a large table without copying all of it.
func (l *live) Member(key string) (any, bool) {
	var member goja.Value
	l.engine.ignoreThrows(func() { member = l.js.Get(key) })
	if o, ok := member.(*goja.Object); ok {
		return &live{engine: l.engine, js: o}, true
	}
	if member == nil || goja.IsUndefined(member) {
		return nil, false
	}
	return l.engine.snapshot(member, exporter{}), true
}

// Outline gives the length of an array, and else the members, so that a queue can be watched without a copy of it.
func (l *live) Outline() (length int, members *value.Object) {
	if l.large {
		return 0, nil
	}
	var keys []string
	l.engine.ignoreThrows(func() {
		if isArray(l.js) {
			length = int(l.js.Get("length").ToInteger())
		} else {
			keys, members = l.js.Keys(), &value.Object{}
		}
	})
	l.large = len(keys) > maxOutlined
	if l.large {
		return 0, nil
	}
	for _, key := range keys {
		member, _ := l.Member(key)
		members.Set(key, member)
	}
	return length, members
}

// SetMember and DeleteMember let other nodes change the object without replacing it.
func (l *live) SetMember(key string, v any) {
	l.engine.ignoreThrows(func() { l.engine.setMember(l.js, key, l.engine.toJS(v)) })
}

func (l *live) DeleteMember(key string) {
	l.engine.ignoreThrows(func() { l.engine.setMember(l.js, key, goja.Undefined()) })
}

func (l *live) sample() any {
	return l.engine.snapshot(l.js, exporter{saving: true, limit: maxCompared})
}

func (l *live) markBusy() { l.before, l.busy = nil, busyGets }

// watch is an object that code got from context in this turn.
type watch struct {
	live    *live
	changed func()
}

// watch calls changed, now or at the end of the turn, if the code may have changed l.
func (e *engine) watch(l *live, changed func()) {
	if l.busy == 0 && l.before == nil {
		l.before = l.sample()
		if l.before == nil {
			l.markBusy()
		}
	}
	if l.busy > 0 {
		l.busy--
		changed()
	} else if !l.watched {
		l.watched, e.watched = true, append(e.watched, watch{l, changed})
	}
}

func (e *engine) noteContextChanges() {
	for _, w := range e.watched {
		var now any
		w.live.watched = false
		if w.live.before != nil {
			e.attempt(func() { now = w.live.sample() })
		}
		if !value.Equal(w.live.before, now) {
			w.live.markBusy()
			w.changed()
		}
	}
	e.watched = nil
}
