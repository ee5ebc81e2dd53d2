package core

import (
	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/internal/flow/watch"
)

func init() {
	flow.Register(flow.Spec{
		Type: "complete", Category: "common", Outputs: 1,
		Help: "Sends a copy of each message that one of the chosen nodes has finished without an error.\n\n`msg.complete.source` names that node.",
	}, func(n *flow.Node, c *completeConfig) (flow.HandlerFunc, error) {
		if len(c.Scope) > 0 {
			n.Watch(watch.Filter{Kind: watch.Completions, Only: c.Scope})
		}
		return passOn(n), nil
	})
}

type completeConfig struct {
	Scope []string `flow:"scope" label:"Nodes" help:"Ids of the nodes to report on."`
}
