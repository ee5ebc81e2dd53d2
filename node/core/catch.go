package core

import (
	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/internal/flow/watch"
)

func init() {
	flow.Register(flow.Spec{
		Type: "catch", Category: "common", Outputs: 1,
		Help: "Sends a copy of each message that fails on its tab, with `msg.error.message` and `msg.error.source`.\n\n" +
			"Catching does not undo the failure: a message that did not reach its file is still refused, retried or set aside. " +
			"A failure that nothing in a subflow catches goes to the tab around it.",
	}, func(n *flow.Node, c *catchConfig) (flow.HandlerFunc, error) {
		watch := c.watch(watch.Failures)
		watch.Fallback = c.Uncaught
		n.Watch(watch)
		return passOn(n), nil
	})
}

type catchConfig struct {
	watchScope
	Uncaught bool `flow:"uncaught" label:"Only uncaught" help:"Leave out the failures that another catch node takes."`
}

// watchScope is the property with which a node chooses the others that it reports on.
type watchScope struct {
	Scope []string `flow:"scope" label:"Nodes" help:"Ids of the nodes to report on, or group for those in its group. Unset means the whole tab."`
}

func (s watchScope) watch(kind watch.Kind) watch.Filter {
	if len(s.Scope) == 1 && s.Scope[0] == "group" {
		return watch.Filter{Kind: kind, Group: true}
	}
	return watch.Filter{Kind: kind, Only: s.Scope}
}
