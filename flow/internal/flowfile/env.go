package flowfile

import (
	"fmt"
	"os"
	"strings"

	"github.com/parqflow/parqflow/flow/typed"
	"github.com/parqflow/parqflow/flow/value"
)

// Env is one level of environment variables. Above the last level is the process.
type Env struct {
	variables map[string]any
	parent    *Env
	isFlow    bool // a tab or subflow instance, which "$parent." steps out of
}

// envScope is the [typed.Scope] of variables that refer to others. No context exists when they are evaluated.
type envScope struct{ env *Env }

func (s envScope) Env(name string) (any, bool)                 { return s.env.Lookup(name) }
func (envScope) UsesClock()                                    {}
func (envScope) UsesContext(string)                            {}
func (envScope) ContextValues(string, int, bool) *value.Object { return &value.Object{} }

// Lookup returns a copy of the variable's value at the innermost level that defines it.
func (e *Env) Lookup(name string) (any, bool) {
	if rest, ok := strings.CutPrefix(name, "$parent."); ok {
		for e != nil && !e.isFlow {
			e = e.parent
		}
		if e != nil {
			e = e.parent
		}
		return e.Lookup(rest)
	}
	for ; e != nil; e = e.parent {
		if v, ok := e.variables[name]; ok {
			return value.Clone(v), true
		}
	}
	if text, ok := os.LookupEnv(name); ok {
		return text, true
	}
	return nil, false
}

// define adds the "env" lists of definitions; a later one overrides an earlier. Variables that refer to
// others come last, and see the plain ones of their own level. One that fails stays unset.
func (e *Env) define(definitions ...*value.Object) (failures []error) {
	variables, credentials := &value.Object{}, &value.Object{}
	for _, definition := range definitions {
		for _, item := range definition.List("env") {
			variables.Set(value.AsObject(item).Text("name"), item)
		}
		for name, secret := range definition.Child("credentials").All() {
			credentials.Set(name, secret)
		}
	}
	for _, referring := range []bool{false, true} {
		for name, item := range variables.All() {
			if kind := value.AsObject(item).Text("type"); (kind == "env" || kind == "jsonata") != referring {
				continue
			}
			if v, ok, err := e.evaluate(value.AsObject(item), credentials); err != nil {
				failures = append(failures, fmt.Errorf("environment variable %q stays unset: %w", name, err))
			} else if ok {
				e.variables[name] = v
			}
		}
	}
	return failures
}

func (e *Env) evaluate(variable, credentials *value.Object) (v any, ok bool, err error) {
	v, ok = variable.Get("value")
	text := ""
	if v != nil {
		text = value.Text(v)
	}
	switch kind := variable.Text("type"); kind {
	case "num", "bool", "json", "bin", "env", "jsonata":
		source, err := typed.Parse(envScope{e}, kind, text)
		if err != nil {
			return nil, false, err
		}
		return source.Eval(envScope{e}, nil)
	case "cred":
		if credentials.Has(variable.Text("name")) {
			v, ok = credentials.Get(variable.Text("name"))
		}
		v = e.parent.substitute(v)
	default:
		v = e.parent.substitute(value.Clone(v))
	}
	return v, ok, nil
}

// variableName returns NAME if text is exactly ${NAME} or $(NAME).
func variableName(text string) (string, bool) {
	if len(text) < 4 || text[0] != '$' {
		return "", false
	}
	brackets, name := text[1:2]+text[len(text)-1:], text[2:len(text)-1]
	return name, (brackets == "{}" || brackets == "()") && !strings.ContainsAny(name, " \t\n{}()")
}

// substitute replaces, in place, each string in v that is exactly a reference to a variable that is set.
func (e *Env) substitute(v any) any {
	return MapStrings(v, func(text string) any {
		if name, ok := variableName(text); ok {
			if v, ok := e.Lookup(name); ok {
				return v
			}
		}
		return text
	})
}

// MapStrings replaces, in place, each string in v with what change returns.
func MapStrings(v any, change func(string) any) any {
	switch v := v.(type) {
	case string:
		return change(v)
	case []any:
		for i, item := range v {
			v[i] = MapStrings(item, change)
		}
	case *value.Object:
		for i, key := range v.Keys() {
			v.Set(key, MapStrings(v.At(i), change))
		}
	}
	return v
}
