package contextstore

import (
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/order"
)

// lateKey is the context that has, by the id of a node that stores, the late messages whose rows may wait in context for it.
const lateKey = "late"

// NoteLate says that a replayed or retried message may have left rows in context which a node will store.
func (s *Store) NoteLate(node string, message order.Late) {
	if late := s.late[node].With(message); late != s.late[node] {
		s.late[node], s.dirty = late, true
		s.Values(lateKey).Set(node, encodeLate(late))
		s.setFloor(order.Earliest(s.Floor(), late.First()))
	}
}

// Late returns what has been noted for a node.
func (s *Store) Late(node string) order.Late { return s.late[node] }

// ForgetLate drops what has been noted for a node.
func (s *Store) ForgetLate(node string) {
	if _, noted := s.late[node]; noted {
		delete(s.late, node)
		s.Values(lateKey).Delete(node)
		s.dirty = true
	}
}

// ForgetAllLate drops what has been noted for any node.
func (s *Store) ForgetAllLate() {
	for node := range s.late {
		s.ForgetLate(node)
	}
}

func encodeLate(late order.Late) *value.Object {
	return value.NewObject("replayed", late.Replayed.String(), "retried", late.Retried.String())
}

// decodeLate takes a position that is missing for none.
func decodeLate(saved *value.Object) (late order.Late) {
	_ = late.Replayed.UnmarshalText([]byte(saved.Text("replayed")))
	_ = late.Retried.UnmarshalText([]byte(saved.Text("retried")))
	return late
}
