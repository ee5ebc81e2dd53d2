package core

import (
	"errors"
	"slices"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/node/internal/linkcall"
	"github.com/parqflow/parqflow/node/internal/relay"
)

func init() {
	flow.Register(flow.Spec{
		Type: "link in", Category: "common", Outputs: 1,
		Help: "Sends what `link out` and `link call` nodes pass to it, from any tab.",
	}, func(n *flow.Node, _ *linkInConfig) (relay.Handler, error) {
		return relay.Handler{HandlerFunc: passOn(n)}, nil
	})
	flow.Register(flow.Spec{
		Type: "link out", Category: "common", Inputs: 1,
		Help: "Passes each message to `link in` nodes on any tab, or back to the `link call` node that it came from.",
	}, newLinkOut)
}

type linkInConfig struct {
	Links []string `flow:"links" label:"From" help:"Ids of link out nodes. A link counts if either end lists the other."`
}

type linkOutConfig struct {
	Mode  string   `flow:"mode" default:"link" choices:"link,return" label:"Mode" help:"Send to the links, or return to the calling node."`
	Links []string `flow:"links" label:"To" help:"Ids of link in nodes."`
}

func newLinkOut(n *flow.Node, c *linkOutConfig) (flow.Handler, error) {
	if c.Mode == "return" {
		return newLinkReturn(n), nil
	}
	var targets []*flow.Node
	for _, peer := range n.Peers("link in") {
		var other linkInConfig
		if err := flow.Decode(peer.Properties(), &other); err != nil {
			continue // the peer reports it
		}
		if slices.Contains(c.Links, peer.ID()) || slices.Contains(other.Links, n.ID()) {
			targets = append(targets, n.Link(peer.ID()))
		}
	}
	if len(targets) == 0 {
		n.Warn("it is linked to no running link in node, so messages end here")
	} else if len(targets) < len(c.Links) {
		n.Warn("some of its links lead to nodes that are missing or disabled")
	}
	return relay.Handler{Links: targets, HandlerFunc: func(m *flow.Msg) error {
		n.SendToNode(m, targets...)
		return nil
	}}, nil
}

func newLinkReturn(n *flow.Node) flow.HandlerFunc {
	callers := map[string]*flow.Node{}
	for _, peer := range slices.Concat(n.Peers("link call"), n.Peers("function")) {
		callers[peer.ID()] = peer
	}
	return func(m *flow.Msg) error {
		call, id := linkcall.Pop(m.Object)
		if node := callers[id]; node != nil {
			if caller, ok := node.Impl().(linkcall.Caller); ok {
				caller.Returned(call, m)
				return nil
			}
		}
		return errors.New("the message did not come from a link call, or has lost its msg._linkSource")
	}
}
