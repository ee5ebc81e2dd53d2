package typed

import (
	"fmt"
	"strings"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/flow/proppath"
)

// Property is a place that can be read and written: in the message, or in context.
type Property struct {
	scope string
	up    int
	path  proppath.Path
}

// ParseProperty reads a path in "msg" (or blank), "node", "flow" or "global".
// There is one context store, so a store's name, as in #:(file)::key, is ignored.
func ParseProperty(s Scope, scope, text string) (Property, error) {
	p := Property{scope: scope}
	switch scope {
	case "", "msg":
		p.scope = "msg"
	case "node", "flow", "global":
		s.UsesContext(scope)
		if _, key, named := strings.Cut(text, ")::"); named && strings.HasPrefix(text, "#:(") {
			text = key
		}
		for ; scope == "flow" && strings.HasPrefix(text, "$parent."); p.up++ {
			text = text[len("$parent."):]
		}
		if strings.HasPrefix(text, "msg.") { // here msg is a key like any other
			text = `["msg"]` + text[len("msg"):]
		}
	default:
		return p, fmt.Errorf("%q is not a place for a property; use msg, flow or global", scope)
	}
	var err error
	p.path, err = proppath.Parse(text)
	return p, err
}

// String returns the property as Node-RED shows it.
func (p Property) String() string { return p.scope + "." + strings.TrimPrefix(p.path.String(), "msg.") }

// Locate returns the object that holds the property, and the path within it.
func (p Property) Locate(s Scope, msg *value.Object, write bool) (*value.Object, proppath.Path, error) {
	if p.scope == "msg" {
		return msg, p.path, nil
	}
	path, err := p.path.Bind(msg)
	return s.ContextValues(p.scope, p.up, write), path, err
}

// Peek returns the value for reading at once: it may be Lazy, and must be neither changed nor kept.
func (p Property) Peek(s Scope, msg *value.Object) (any, bool) {
	root, path, _ := p.Locate(s, msg, false)
	v, ok := path.Peek(root)
	if text, is := v.(interface{ Check() any }); is { // text that may be JSON, and is then a value.Raw
		v = text.Check()
	}
	if _, raw := v.(value.Raw); !raw && p.scope != "msg" {
		v = value.Resolve(v) // what a function keeps in context goes on changing
	}
	return v, ok
}

// Copy returns a copy of the value, which the caller owns. It may be Lazy.
func (p Property) Copy(s Scope, msg *value.Object) (any, bool) {
	v, ok := p.Peek(s, msg)
	return value.Clone(v), ok
}

// Reachable reports whether the object that should hold the property exists. In context it always does.
func (p Property) Reachable(msg *value.Object) bool { return p.scope != "msg" || p.path.Reachable(msg) }

// Set stores v, which it takes over.
func (p Property) Set(s Scope, msg *value.Object, v any) error {
	root, path, err := p.Locate(s, msg, true)
	if err != nil {
		return err
	}
	return path.Set(root, v)
}

// Delete removes the value, if there is one.
func (p Property) Delete(s Scope, msg *value.Object) {
	root, path, _ := p.Locate(s, msg, true)
	path.Delete(root)
}
