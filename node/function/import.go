package function

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dop251/goja"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/memlimit"
)

var (
	objectType  = reflect.TypeFor[*object]()
	timerType   = reflect.TypeFor[*timerHandle]()
	promiseType = reflect.TypeFor[*goja.Promise]()
)

// toJS gives the code a message value, which it never changes.
func (e *engine) toJS(v any) goja.Value {
	switch t := v.(type) {
	case nil, bool, string, float64:
		return e.vm.ToValue(v)
	case int64, uint64:
		return e.integer(v)
	case *value.Object:
		return e.wrap(t)
	case []any:
		items := make([]any, len(t))
		for i, item := range t {
			items[i] = e.toJS(item)
		}
		return e.vm.NewArray(items...)
	case goja.Value:
		return t
	case []byte:
		return e.callMethod(e.library("buffer"), "wrap", e.vm.ToValue(e.vm.NewArrayBuffer(bytes.Clone(t))))
	case time.Time:
		return e.construct("Date", e.vm.ToValue(t.UnixMilli()))
	case *live:
		if t.engine == e {
			return t.js
		}
		return e.toJS(t.Value())
	case *instance:
		if t.engine == e {
			return t.js
		}
		return e.toJS(t.Value())
	case value.Lazy:
		return e.toJS(t.Value())
	}
	return e.toJS(value.Raw(value.AppendJSON(nil, v)))
}

// maxSharedKeys bounds the objects that are copied to gain a key. A larger one is a table, which grows in place.
const maxSharedKeys = 30

// object shows a value.Object to the code. A member is converted only when it
// is read, so one that is not stays as it was: unparsed, or a float, or exact.
type object struct {
	engine *engine
	// data is shared until the first change. From then on its members may also be goja.Values.
	data  *value.Object
	owned bool
}

func (e *engine) wrap(data *value.Object) *goja.Object {
	return e.vm.NewDynamicObject(&object{engine: e, data: data})
}

// keysWith returns keys and one more. Rows of one shape that gain the same key go on sharing their keys.
func (e *engine) keysWith(keys []string, key string) []string {
	for _, known := range e.extendedKeys {
		if len(known) == len(keys)+1 && known[len(keys)] == key && slices.Equal(known[:len(keys)], keys) {
			return known
		}
	}
	extended := append(slices.Clip(keys), key)
	copy(e.extendedKeys[1:], e.extendedKeys[:])
	e.extendedKeys[0] = extended
	return extended
}

func (e *engine) emptyObject() object { return object{engine: e, data: &value.Object{}, owned: true} }

func (o *object) own() *value.Object {
	if !o.owned {
		o.data, o.owned = o.data.ShallowClone(), true
	}
	return o.data
}

func (o *object) Get(key string) goja.Value {
	stored, ok := o.data.Peek(key)
	if !ok {
		return o.requestMethod(key)
	}
	v := o.engine.toJS(stored)
	if _, isObject := v.(*goja.Object); isObject && stored != any(v) {
		o.own().Set(key, v) // it has an identity now, and may be changed
	}
	return v
}

// requestMethod gives msg.req the get and header methods that it has in Node-RED.
func (o *object) requestMethod(name string) goja.Value {
	if (name != "get" && name != "header") || !o.Has("originalUrl") || !o.Has("headers") {
		return nil
	}
	return o.engine.native(func(call goja.FunctionCall) goja.Value {
		return o.Get("headers").ToObject(o.engine.vm).Get(strings.ToLower(call.Argument(0).String()))
	})
}

func (o *object) Set(key string, v goja.Value) bool {
	if o.data.Has(key) || o.data.Len() >= maxSharedKeys {
		o.own().Set(key, v)
		return true
	}
	grown, values := o.engine.slab.Object(o.engine.keysWith(o.data.Keys(), key))
	for i := range o.data.Len() {
		values[i] = o.data.At(i)
	}
	values[len(values)-1] = v
	o.data, o.owned = grown, true
	return true
}

func (o *object) Has(key string) bool { return o.data.Has(key) }

func (o *object) Delete(key string) bool {
	o.own().Delete(key)
	return true
}

// Keys lists whole numbers first, in ascending order, as JavaScript does.
func (o *object) Keys() []string {
	keys := o.data.Keys()
	if !slices.ContainsFunc(keys, func(key string) bool { return keyRank(key) != notAnIndex }) {
		return keys
	}
	return slices.SortedStableFunc(slices.Values(keys), func(a, b string) int { return cmp.Compare(keyRank(a), keyRank(b)) })
}

const notAnIndex = 1 << 32

func keyRank(key string) uint64 {
	if key == "" || key[0] > '9' || (key[0] == '0' && key != "0") {
		return notAnIndex
	}
	if index, err := strconv.ParseUint(key, 10, 32); err == nil {
		return index
	}
	return notAnIndex
}

// elementsOf returns the elements of an array, or else just v.
func (e *engine) elementsOf(v goja.Value) []goja.Value {
	array, ok := v.(*goja.Object)
	if !ok || array.ClassName() != "Array" {
		return []goja.Value{v}
	}
	items := make([]goja.Value, e.length(array))
	for i := range items {
		items[i] = orUndefined(array.GetIdx(int64(i)))
	}
	return items
}

// length refuses a sparse array that would fill the memory once written out.
func (e *engine) length(array *goja.Object) int {
	length := lengthOf(array)
	e.check(memlimit.Check("an array", length*memlimit.ElementSize))
	return int(length)
}
