package core

import (
	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/node/internal/relay"
)

func init() {
	flow.Register(flow.Spec{
		Type: "junction", Category: "common", Inputs: 1, Outputs: 1,
		Help: "Passes each message on. It is a point at which wires meet.",
	}, func(n *flow.Node, _ *struct{}) (relay.Handler, error) {
		return relay.Handler{HandlerFunc: passOn(n)}, nil
	})
}

func passOn(n *flow.Node) flow.HandlerFunc {
	return func(m *flow.Msg) error {
		n.Send(m)
		return nil
	}
}
