package sequence

import (
	"cmp"
	"math"
	"slices"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/typed"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/flow/proppath"
	"github.com/parqflow/parqflow/node/internal/pending"
	"github.com/parqflow/parqflow/node/internal/prop"
	"github.com/parqflow/parqflow/node/internal/seq"
)

func init() {
	flow.Register(flow.Spec{
		Type: "sort", Category: "sequence", Inputs: 1, Outputs: 1,
		Help: "Sorts an array in a message, or the messages of a sequence.\n\n" +
			"Equal keys keep their order, and what has no key goes last. A sequence is sent once it is whole, or at a stop or redeploy.",
	}, newSort)
}

type sortConfig struct {
	TargetType string `flow:"targetType" label:"Sort" default:"seq" choices:"msg,seq" help:"An array in the message, or a sequence."`
	Target     string `flow:"target" label:"Array" default:"payload" help:"For msg: the property that holds it."`
	MsgKeyType string `flow:"msgKeyType" label:"Key of an element" default:"elem" choices:"elem,jsonata" help:"The element itself, or an expression on it."`
	MsgKey     string `flow:"msgKey,code=jsonata" label:"Expression"`
	SeqKeyType string `flow:"seqKeyType" label:"Key of a message" default:"msg" choices:"msg,jsonata"`
	SeqKey     string `flow:"seqKey" label:"Property or expression" default:"payload"`
	Order      string `flow:"order" label:"Order" default:"ascending" choices:"ascending,descending"`
	AsNumbers  bool   `flow:"as_num" label:"Compare as numbers"`
}

type sortNode struct {
	node   *flow.Node
	config *sortConfig
	// expression gives the key, if it is set. Otherwise a message's key is at path, and an element is its own.
	expression *typed.Expression
	// path is that of the array, or of a message's key.
	path      proppath.Path
	sequences map[string]*heldSequence
}

func newSort(n *flow.Node, c *sortConfig) (s *sortNode, err error) {
	s = &sortNode{node: n, config: c, sequences: map[string]*heldSequence{}}
	path, keyType, key := c.SeqKey, c.SeqKeyType, c.SeqKey
	if c.TargetType == "msg" {
		path, keyType, key = c.Target, c.MsgKeyType, c.MsgKey
	}
	if keyType == "jsonata" {
		n.MayRunLong()
		s.expression, err = typed.Compile(n, key)
		if err != nil || c.TargetType == "seq" {
			return s, err
		}
	}
	s.path, err = proppath.Parse(cmp.Or(path, "payload"))
	return s, err
}

func (s *sortNode) Input(m *flow.Msg) error {
	if s.config.TargetType == "msg" {
		return s.sortArray(m)
	}
	parts := seq.Parts(m.Object)
	if parts == nil || !parts.Has("id") || !parts.Has("index") {
		return prop.Drop(s.node, "the message is not part of a sequence: it needs msg.parts with an id and an index")
	}
	if id, whole := hold(s.sequences, m); whole {
		s.send(id)
	}
	return nil
}

func (s *sortNode) sortArray(m *flow.Msg) error {
	v, _ := s.path.Peek(m.Object)
	items, ok := value.Resolve(v).([]any)
	if !ok {
		return prop.Drop(s.node, "msg.%s is not an array", s.path)
	}
	err := sortBy(s.config, items, func(item any) (any, bool, error) {
		if s.expression == nil {
			return item, true, nil
		}
		return s.expression.Eval(s.node, item, nil)
	})
	if err == nil {
		err = s.path.Set(m.Object, items)
	}
	if err == nil {
		s.node.Send(m)
	}
	return err
}

func (s *sortNode) send(id string) {
	messages := s.sequences[id].messages
	delete(s.sequences, id)
	err := sortBy(s.config, messages, func(m *flow.Msg) (any, bool, error) {
		if s.expression == nil {
			key, ok := s.path.Peek(m.Object)
			return key, ok, nil
		}
		return s.expression.Eval(s.node, m.Object, nil)
	})
	for i, m := range messages {
		if err == nil {
			seq.Parts(m.Object).Set("index", i)
			s.node.Send(m)
		}
		m.Done(err)
	}
}

// Release sorts and sends the unfinished sequences, oldest first.
func (s *sortNode) Release() {
	for _, id := range pending.OldestFirst(s.sequences) {
		s.send(id)
	}
}

// sortBy sorts items in place. After an error they are as they were.
func sortBy[T any](c *sortConfig, items []T, keyOf func(T) (key any, ok bool, err error)) error {
	type keyed struct {
		item T
		key  any
	}
	var sortable, last []keyed
	for _, item := range items {
		key, ok, err := keyOf(item)
		if err != nil {
			return err
		}
		key = value.Resolve(key)
		ok = ok && key != nil
		if c.AsNumbers {
			key = value.Number(key)
		}
		if number, isFloat := key.(float64); !ok || isFloat && math.IsNaN(number) {
			last = append(last, keyed{item, key})
		} else {
			sortable = append(sortable, keyed{item, key})
		}
	}
	// Text that spells a number counts as one beside other kinds of keys. Deciding that for each pair gives no one order.
	if slices.ContainsFunc(sortable, func(k keyed) bool { return value.Kind(k.key) != "string" }) {
		for i, k := range sortable {
			if number := value.Number(k.key); !math.IsNaN(value.Float(number)) {
				sortable[i].key = number
			}
		}
	}
	slices.SortStableFunc(sortable, func(a, b keyed) int {
		if c.Order == "descending" {
			a, b = b, a
		}
		return compareKeys(a.key, b.key)
	})
	for i, k := range append(sortable, last...) {
		items[i] = k.item
	}
	return nil
}

// compareKeys puts numbers before other keys, which it compares as text.
func compareKeys(a, b any) int {
	switch {
	case value.IsNumber(a) && value.IsNumber(b):
		order, _ := value.CompareNumbers(a, b) // neither is NaN
		return order
	case value.IsNumber(a):
		return -1
	case value.IsNumber(b):
		return 1
	}
	return cmp.Compare(value.String(a), value.String(b))
}
