// Package proppath reads and follows the expressions by which Node-RED names a property of a message or of context.
package proppath

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/parqflow/parqflow/flow/value"
)

// maxGap is how far past its end an array may be set, which fills the gap with nulls.
const maxGap = 1 << 16

// Get returns the value at p, parsed if it is Lazy. It only reads: Lazy values
// in root stay as they are, so to change the result, Set it back.
func (p Path) Get(root *value.Object) (any, bool) {
	v, ok := p.Peek(root)
	return value.Resolve(v), ok
}

// Peek is Get without the last parse: the result may be Lazy. It steps through
// Raw text without building the parts that it passes.
func (p Path) Peek(root *value.Object) (v any, ok bool) {
	p, err := p.Bind(root)
	if err != nil || len(p.steps) == 0 {
		return nil, false
	}
	v = root
	for _, s := range p.steps {
		v, ok = value.Member(v, s.key)
		if !ok {
			break
		}
	}
	return v, ok
}

// Reachable reports whether everything before the last part of p exists and is
// not null. Where it is false, JavaScript throws in place of giving undefined.
func (p Path) Reachable(root *value.Object) bool {
	p, err := p.Bind(root)
	if err != nil || len(p.steps) <= 1 {
		return err == nil
	}
	parent, ok := Path{steps: p.steps[:len(p.steps)-1]}.Peek(root)
	return ok && value.Kind(parent) != "null"
}

// Bind fills in references such as [msg.topic] from msg. Get, Set and Delete do
// this with their root; a path into context needs it done first.
func (p Path) Bind(msg *value.Object) (Path, error) {
	for i, s := range p.steps {
		if s.ref == nil {
			continue
		}
		key, ok := s.ref.Get(msg)
		if !ok {
			return Path{}, fmt.Errorf("cannot find %s: %s is not set", p, s.ref)
		}
		p.steps = slices.Clone(p.steps)
		p.steps[i] = step{key: value.String(key), index: value.IsNumber(key)}
	}
	return p, nil
}

// Head returns the first key of a bound path, and whether more keys follow it.
func (p Path) Head() (key string, nested bool) {
	if len(p.steps) == 0 {
		return "", false
	}
	return p.steps[0].key, len(p.steps) > 1
}

// Len returns the number of keys in the path.
func (p Path) Len() int { return len(p.steps) }

// Key returns the i-th key of a bound path, and whether it is written as an array's index.
func (p Path) Key(i int) (key string, index bool) { return p.steps[i].key, p.steps[i].index }

// Set puts v at p, making the objects and arrays that are missing on the way.
// Lazy values are parsed only where the path leads through them.
func (p Path) Set(root *value.Object, v any) error {
	bound, err := p.Bind(root)
	if err != nil {
		return err
	}
	if len(bound.steps) == 0 {
		return fmt.Errorf("cannot set a property that has no name")
	}
	if _, err := set(root, bound.steps, v); err != nil {
		return fmt.Errorf("cannot set %s: %w", p, err)
	}
	return nil
}

// set returns parent with v at steps. It is a new value if it was parsed or has grown.
func set(parent any, steps []step, v any) (any, error) {
	parent, key := forChanging(parent), steps[0].key
	if len(steps) > 1 {
		inner, ok := value.Member(parent, key)
		if !ok && steps[1].index {
			inner = []any{}
		} else if !ok {
			inner = &value.Object{}
		}
		var err error
		v, err = set(inner, steps[1:], v)
		if err != nil {
			return nil, err
		}
	}
	return setChild(parent, key, v)
}

// mutable is an object that a function node keeps in context. It is changed in
// place, since a copy would lose what is not data.
type mutable interface {
	SetMember(key string, v any)
	DeleteMember(key string)
}

func forChanging(v any) any {
	if _, ok := v.(mutable); ok {
		return v
	}
	return value.Resolve(v)
}

func setChild(parent any, key string, v any) (any, error) {
	if m, ok := parent.(mutable); ok {
		m.SetMember(key, v)
		return m, nil
	}
	if o, ok := parent.(*value.Object); ok {
		o.Set(key, v)
		return o, nil
	}
	if i, err := strconv.Atoi(key); err == nil && i >= 0 {
		if list, ok := parent.([]any); ok && i <= len(list)+maxGap {
			list = append(list, make([]any, max(0, i+1-len(list)))...)
			list[i] = v
			return list, nil
		}
		if buffer, ok := parent.([]byte); ok && i < len(buffer) {
			buffer[i] = byte(int64(value.Float(v)))
			return buffer, nil
		}
	}
	return nil, fmt.Errorf("a value of type %s has no place for %q", value.Kind(parent), key)
}

// Delete removes the value at p, if there is one. Later elements of an array move up.
func (p Path) Delete(root *value.Object) {
	if bound, err := p.Bind(root); err == nil && len(bound.steps) > 0 {
		remove(root, bound.steps)
	}
}

func remove(parent any, steps []step) any {
	key := steps[0].key
	if _, ok := value.Member(parent, key); !ok {
		return parent
	}
	parent = forChanging(parent)
	if len(steps) > 1 {
		inner, _ := value.Member(parent, key)
		if changed, err := setChild(parent, key, remove(inner, steps[1:])); err == nil {
			return changed
		}
		return parent
	}
	switch t := parent.(type) {
	case mutable:
		t.DeleteMember(key)
	case *value.Object:
		t.Delete(key)
	case []any:
		if i, err := strconv.Atoi(key); err == nil {
			return slices.Concat(t[:i], t[i+1:])
		}
	}
	return parent
}
