package flow

import (
	"github.com/parqflow/parqflow/flow/internal/flowfile"
	"github.com/parqflow/parqflow/flow/value"
)

const typeSubflowPort = flowfile.PortType

// subflowEdge takes messages into or out of a subflow instance.
type subflowEdge struct {
	node *Node
	role flowfile.Role
}

func (e subflowEdge) Input(m *Msg) error {
	switch n := e.node; e.role {
	case flowfile.Instance:
		n.notify(m, n.Wired(0))
	case flowfile.OutputPort:
		n.scope.instance.meter.sent.Add(1)
		n.Send(m)
	default:
		n.scope.instance.SetStatus(statusIn(m))
	}
	return nil
}

// Relays implements [relay].
func (subflowEdge) Relays() (links []*Node, changed []string) { return nil, nil }

// statusIn reads a message at a subflow's status port: a text or status in its payload, or else msg.status.
func statusIn(m *Msg) Status {
	v, ok := m.Get("payload")
	if !ok {
		v, _ = m.Get("status")
	}
	status, ok := v.(*value.Object)
	if !ok || !status.Has("text") && !status.Has("fill") && !status.Has("shape") && m.Has("payload") && status.Len() > 0 {
		return Status{Text: value.Text(v)}
	}
	text := ""
	if v, ok := status.Get("text"); ok {
		text = value.Text(v)
	}
	return Status{status.Text("fill"), status.Text("shape"), text}
}
