// Package prop reads and converts the properties of messages for nodes.
package prop

import (
	"fmt"
	"log/slog"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/flow/proppath"
)

// Handler makes a node that converts one property of each message, by
// default the payload. The value may be Lazy. A message without it passes unchanged.
func Handler(n *flow.Node, property string, convert func(m *flow.Msg, v any) (result any, send bool, err error)) (flow.HandlerFunc, error) {
	if property == "" {
		property = "payload"
	}
	path, err := proppath.Parse(property)
	return func(m *flow.Msg) error {
		if v, ok := path.Peek(m.Object); ok {
			result, send, err := convert(m, v)
			if err != nil || !send {
				return err
			}
			if err := path.Set(m.Object, result); err != nil {
				return err
			}
		} else if !path.Reachable(m.Object) {
			return fmt.Errorf("cannot read msg.%s: the object that should hold it is missing", path)
		}
		n.Send(m)
		return nil
	}, err
}

// Object returns a property of parent if it is an object.
func Object(parent *value.Object, name string) (*value.Object, bool) {
	v, _ := parent.Get(name)
	object, ok := v.(*value.Object)
	return object, ok
}

// Bytes returns a buffer as it is, and any other value as text.
func Bytes(payload any) []byte {
	if buffer, ok := payload.([]byte); ok {
		return buffer
	}
	return []byte(value.Text(payload))
}

// Drop returns the result of Input for a message that Node-RED would drop with a warning. On the way to a file
// that is an error, so that the message is kept.
func Drop(n *flow.Node, format string, args ...any) error {
	if n.LeadsToFile() {
		return fmt.Errorf(format, args...)
	}
	n.Logf(slog.LevelWarn, format, args...)
	return nil
}
