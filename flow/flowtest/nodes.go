package flowtest

import (
	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
)

func init() {
	flow.Register(flow.Spec{Type: "test in", Category: "test", Help: "Sends a test's messages.", Outputs: 1},
		func(n *flow.Node, _ *struct{}) (source, error) { return source{n}, nil })
	flow.Register(flow.Spec{Type: "test out", Category: "test", Help: "Keeps messages for a test.", Inputs: 1}, newSink)
}

type source struct{ node *flow.Node }

func (s source) Unpack(m *flow.Msg, data []byte) error {
	if err := m.UnmarshalJSON(data); err != nil {
		return err
	}
	s.node.Send(m)
	return nil
}

type sinkConfig struct {
	Stores bool `flow:"stores"`
	Hold   bool `flow:"hold"`
}

func newSink(n *flow.Node, c *sinkConfig) (flow.HandlerFunc, error) {
	if c.Stores {
		n.MarkStoring()
	}
	return func(m *flow.Msg) error {
		f, _ := flow.Service[*Flow](n)
		if c.Hold {
			m.Hold()
		} else {
			m = m.Clone()
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		f.outputs[n.ID()] = append(f.outputs[n.ID()], m)
		return nil
	}, nil
}

// pack gives the bytes that source.Unpack reads.
func pack(properties *value.Object) []byte {
	return value.Encoder{KeepFloats: true}.Append(nil, properties)
}
