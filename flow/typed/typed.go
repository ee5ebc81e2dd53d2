// Package typed implements Node-RED's typed values: a node's property together
// with a type that says whether it is a constant, a property of the message or
// of context, an environment variable, the time, or a JSONata expression.
package typed

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/jsregexp"
	"github.com/parqflow/parqflow/internal/momentjs"
)

// Scope is what a typed value can see besides the message. A *flow.Node is one.
type Scope interface {
	// Env looks up an environment variable.
	Env(name string) (any, bool)
	// UsesContext is told, when a value is parsed, of each context that it may use.
	UsesContext(scope string)
	// UsesClock is called, when a value is parsed, if it may read the present time.
	UsesClock()
	// ContextValues returns the "node", "flow" or "global" context. For a flow
	// context, up counts the subflows to step out of. Write says that it will be changed.
	ContextValues(scope string, up int, write bool) *value.Object
}

// Value is a typed value that is ready to evaluate. The zero Value is undefined.
type Value struct {
	eval     func(s Scope, msg *value.Object) (any, bool, error)
	property Property // if that is what it reads
}

// Parse checks text as a value of the given type: str (or blank), num, bool,
// json, bin, re, date, env, cred, msg, flow, global or jsonata. A regular
// expression evaluates to its pattern.
func Parse(s Scope, kind, text string) (Value, error) {
	switch kind {
	case "msg", "flow", "global":
		property, err := ParseProperty(s, kind, text)
		return Value{property: property, eval: func(s Scope, msg *value.Object) (any, bool, error) {
			v, ok := property.Copy(s, msg)
			return v, ok, nil
		}}, err
	case "jsonata":
		expr, err := Compile(s, text)
		return Value{eval: func(s Scope, msg *value.Object) (any, bool, error) { return expr.Eval(s, msg, nil) }}, err
	case "env":
		return Value{eval: func(s Scope, _ *value.Object) (any, bool, error) { return envValue(s, text), true, nil }}, nil
	case "date":
		s.UsesClock()
		return Value{eval: func(Scope, *value.Object) (any, bool, error) { return date(time.Now(), text), true, nil }}, nil
	}
	v, err := parseConstant(kind, text)
	return Constant(v), err
}

// Constant returns a Value that evaluates to a copy of v.
func Constant(v any) Value {
	return Value{eval: func(Scope, *value.Object) (any, bool, error) { return value.Clone(v), true, nil }}
}

// Eval returns the value, which the caller owns and which may be a value.Lazy;
// ok is false if it is undefined. msg may be nil where there is no message.
func (v Value) Eval(s Scope, msg *value.Object) (result any, ok bool, err error) {
	if v.eval == nil {
		return nil, false, nil
	}
	if msg == nil {
		msg = &value.Object{}
	}
	return v.eval(s, msg)
}

// Reachable is false if the value is a property of the message whose parent is missing too.
func (v Value) Reachable(msg *value.Object) bool { return v.property.Reachable(msg) }

// Text is Eval for a name, such as that of a file. Undefined and null give "".
func (v Value) Text(s Scope, msg *value.Object) (string, error) {
	result, ok, err := v.Eval(s, msg)
	if !ok || value.Kind(result) == "null" {
		return "", err
	}
	return value.Text(result), nil
}

func parseConstant(kind, text string) (any, error) {
	switch kind {
	case "", "str", "cred":
		return text, nil
	case "num":
		return value.Number(text), nil
	case "bool":
		return strings.EqualFold(text, "true"), nil
	case "json":
		return value.Parse([]byte(text))
	case "bin":
		return parseBuffer(text)
	case "re":
		_, err := jsregexp.Compile(text, "")
		return text, err
	}
	return nil, fmt.Errorf("%q is not a type of value; use str, num, bool, json, bin, date, env, msg, flow, global or jsonata", kind)
}

func parseBuffer(text string) (any, error) {
	v, _ := value.Parse([]byte(text))
	switch t := v.(type) {
	case string:
		return []byte(t), nil
	case []any:
		buffer := make([]byte, len(t))
		for i, n := range t {
			buffer[i] = byte(int64(value.Float(n)))
		}
		return buffer, nil
	}
	return nil, errors.New("a buffer must be a JSON array of bytes, such as [1, 255], or a JSON string")
}

func date(now time.Time, format string) any {
	now = now.Truncate(time.Millisecond)
	switch format {
	case "":
		return now.UnixMilli()
	case "object":
		return now
	case "iso":
		return value.FormatTime(now)
	}
	return momentjs.Format(now, format)
}

var envReference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{[^}]+\}`) })

// envValue evaluates a value of type env. NAME and ${NAME} give the variable with its
// own type, other text has each ${NAME} filled in, and a missing variable is "".
func envValue(s Scope, text string) any {
	if !strings.Contains(text, "${") {
		return envOrBlank(s, text)
	}
	name := func(reference string) string { return reference[2 : len(reference)-1] }
	if envReference().FindString(text) == text {
		return envOrBlank(s, name(text))
	}
	return envReference().ReplaceAllStringFunc(text, func(reference string) string {
		return value.String(envOrBlank(s, name(reference)))
	})
}

func envOrBlank(s Scope, name string) any {
	if v, ok := s.Env(name); ok {
		return value.Clone(v)
	}
	return ""
}
