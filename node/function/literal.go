package function

import (
	"regexp"
	"slices"
	"sync"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"

	"github.com/parqflow/parqflow/flow/value"
)

// goja gives each object a hash map, and most of the time of code that maps
// rows goes into filling those and reading them back. So a literal that holds
// only data is compiled into calls that make an object like those of a message,
// whose rows share their keys:
//
//	{...row, a: 1, b: 2}  becomes  __fields(7, __spread(null, row), 1, 2)
const (
	fieldsName = "__fields"
	spreadName = "__spread"
)

// needsRealObjects finds code that may do to an object what only goja's own allow.
var needsRealObjects = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`Symbol|Proxy|Reflect|freeze|seal|Extensions|efinePropert|__define`)
})

// fieldList is a run of named fields in a literal.
type fieldList struct {
	names []string
	// Where the fields go when they are added to an object with the keys that the last one had.
	base, merged []string
	places       []int
	slab         value.Slab
}

// literals holds the field lists of a node's code.
type literals struct{ lists []*fieldList }

// rewrite returns the calls that stand for a data literal, and any other expression as it is.
func (l *literals) rewrite(expression ast.Expression) ast.Expression {
	if literal, ok := expression.(*ast.ObjectLiteral); ok && holdsOnlyData(literal) {
		return l.calls(literal)
	}
	return expression
}

// fieldOf returns the name and value of a plain field.
func fieldOf(property ast.Property) (name string, v ast.Expression, ok bool) {
	switch p := property.(type) {
	case *ast.PropertyShort:
		return p.Name.Name.String(), &p.Name, p.Initializer == nil
	case *ast.PropertyKeyed:
		switch p.Value.(type) {
		case *ast.FunctionLiteral, *ast.ArrowFunctionLiteral, *ast.ClassLiteral:
			return "", nil, false
		}
		if key, isText := p.Key.(*ast.StringLiteral); isText && p.Kind == ast.PropertyKindValue {
			return key.Value.String(), p.Value, key.Value != "__proto__"
		}
	}
	return "", nil, false
}

// holdsOnlyData is false for {}, which often becomes a large table.
func holdsOnlyData(literal *ast.ObjectLiteral) bool {
	return len(literal.Value) > 0 && !slices.ContainsFunc(literal.Value, func(property ast.Property) bool {
		_, isSpread := property.(*ast.SpreadElement)
		name, _, isField := fieldOf(property)
		return !isSpread && (!isField || keyRank(name) != notAnIndex)
	})
}

func (l *literals) calls(literal *ast.ObjectLiteral) ast.Expression {
	var result ast.Expression = &ast.NullLiteral{Idx: literal.LeftBrace}
	var open *ast.CallExpression // the call for the current run of fields
	for _, property := range literal.Value {
		name, v, isField := fieldOf(property)
		if !isField {
			result, open = callOf(spreadName, literal.LeftBrace, result, property.(*ast.SpreadElement).Expression), nil
			continue
		}
		if open == nil {
			open = callOf(fieldsName, literal.LeftBrace, &ast.NumberLiteral{Idx: literal.LeftBrace, Value: int64(len(l.lists))}, result)
			result, l.lists = open, append(l.lists, &fieldList{})
		}
		list := l.lists[len(l.lists)-1]
		list.names, open.ArgumentList = append(list.names, name), append(open.ArgumentList, v)
	}
	return result
}

// plan works out the keys of an object that has the base keys and then the list's.
func (list *fieldList) plan(base []string) {
	if list.places != nil && slices.Equal(base, list.base) {
		return
	}
	list.base, list.merged, list.places = base, slices.Clone(base), make([]int, len(list.names))
	for i, name := range list.names {
		if list.places[i] = slices.Index(list.merged, name); list.places[i] < 0 {
			list.places[i], list.merged = len(list.merged), append(list.merged, name)
		}
	}
}

// underConstruction returns the object that an inner call has made, or a new one.
func (e *engine) underConstruction(v goja.Value) (*goja.Object, *object) {
	if made, ok := v.(*goja.Object); ok {
		if o, ok := made.Export().(*object); ok {
			return made, o
		}
	}
	o := &object{engine: e, data: noMessage}
	return e.vm.NewDynamicObject(o), o
}

func (f *function) addFields(call goja.FunctionCall) goja.Value {
	list := f.literals.lists[call.Argument(0).ToInteger()]
	result, o := f.engine.underConstruction(call.Argument(1))
	list.plan(o.data.Keys())
	data, values := list.slab.Object(list.merged)
	for i := range o.data.Len() {
		values[i] = o.data.At(i)
	}
	for i, place := range list.places {
		values[place] = call.Argument(2 + i)
	}
	o.data, o.owned = data, true
	return result
}

func (e *engine) addSpread(call goja.FunctionCall) goja.Value {
	result, o := e.underConstruction(call.Argument(0))
	if isNothing(call.Argument(1)) {
		return result
	}
	from := call.Argument(1).ToObject(e.vm)
	if from.ExportType() != objectType {
		for _, key := range from.Keys() {
			o.Set(key, orUndefined(from.Get(key)))
		}
		return result
	}
	shared := from.Export().(*object).share()
	if o.data.Len() == 0 {
		o.data, o.owned = shared, false
		return result
	}
	for key, member := range shared.All() {
		o.own().Set(key, member)
	}
	return result
}
