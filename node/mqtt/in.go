package mqtt

import (
	"fmt"
	"slices"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/internal/mqtt/protocol"
)

func init() {
	flow.Register(flow.Spec{
		Type:     "mqtt in",
		Category: "network",
		Outputs:  1,
		Help: "Subscribes to a topic on an MQTT broker.\n\n" +
			"A message is acknowledged once it is synced to the inbox, and is then sent on with `topic`, `payload`, " +
			"`qos` and `retain`, and on MQTT 5 with `contentType`, `responseTopic`, `correlationData`, " +
			"`messageExpiryInterval` and `userProperties`.\n\n" +
			"With `inputs` set to 1 it takes its topics from messages whose `action` is `subscribe` or `unsubscribe`, " +
			"lists them for `getSubscriptions`, and obeys `connect` and `disconnect`.",
	}, newIn)
}

type inConfig struct {
	Broker string `flow:"broker,required,config=mqtt-broker" label:"Server" help:"The broker."`
	subscriptionConfig
	Retained string `flow:"retained" default:"auto" choices:"auto,new,all,none" label:"Retained messages" help:"Which to send on when the broker replays them: only new ones, all or none. auto is new on the way to a file, else all."`
	Inputs   int    `flow:"inputs" default:"0" choices:"0,1" label:"Inputs" help:"1 takes the topics from messages."`
}

type subscriptionConfig struct {
	Topic             string `flow:"topic" label:"Topic" help:"+ stands for one level and # for the rest. $share/GROUP/TOPIC shares the messages within a group."`
	QoS               byte   `flow:"qos" default:"1" choices:"0,1,2" label:"QoS" help:"With 0, messages are lost while parqflow is away."`
	DataType          string `flow:"datatype" default:"auto-detect" choices:"auto-detect,json,auto,utf8,buffer,base64" label:"Payload" help:"auto-detect gives JSON, else text, else a buffer. auto gives text, else a buffer."`
	NoLocal           bool   `flow:"nl" label:"No local" help:"MQTT 5: leave out what this connection publishes."`
	RetainAsPublished bool   `flow:"rap" label:"Retain as published" help:"MQTT 5: set msg.retain on live messages too. It applies only where all retained messages are sent on and none goes to a file."`
	RetainHandling    byte   `flow:"rh" default:"0" choices:"0,1,2" label:"Retain handling" help:"MQTT 5: the broker replays retained messages at each subscribe (0), the first (1) or never (2)."`
}

// in is an mqtt in node.
type in struct {
	node          *flow.Node
	broker        *broker
	config        *inConfig
	subscriptions []subscriptionConfig
	unrenewed     map[string]bool // topics of dynamic subscriptions from before the start
}

func newIn(n *flow.Node, c *inConfig) (*in, error) {
	b, err := useBroker(n, c.Broker)
	if err != nil {
		return nil, err
	}
	source := &in{node: n, broker: b, config: c}
	if c.Inputs == 0 {
		if err := protocol.CheckFilter(c.Topic); err != nil {
			return nil, fmt.Errorf(`property "topic": %w`, err)
		}
		source.subscriptions = []subscriptionConfig{c.subscriptionConfig}
	}
	b.sources = append(b.sources, source)
	return source, nil
}

func (s *in) Check() {
	isParser := func(next *flow.Node) bool { return next.Type() == "json" && next.Properties().Text("action") == "" }
	if !s.node.Properties().Has("datatype") && slices.ContainsFunc(s.node.Wired(0), isParser) {
		s.node.Warn("it has no datatype, so it parses JSON itself, and the json node after it turns that back into text; set datatype to utf8")
	}
	if !s.node.LeadsToFile() || s.broker.local() != nil {
		return
	}
	if s.broker.settings.CleanSession {
		s.node.Warn("it feeds a file, but %s has a clean session, so what is published while parqflow is away is lost; set cleansession to false", s.broker.node)
	}
	if s.config.Inputs == 0 && s.config.QoS == 0 {
		s.node.Warn("it feeds a file with QoS 0, so messages are lost whenever parqflow is away or slow; set qos to 1")
	}
}

// retained says which of the retained messages that the broker replays are sent on.
func (s *in) retained() string {
	switch {
	case s.config.Retained != "auto":
		return s.config.Retained
	case s.config.RetainHandling == 2:
		return "none"
	case s.node.LeadsToFile():
		return "new"
	}
	return "all"
}

func (s *in) routes() (routes []route) {
	for _, c := range s.subscriptions {
		plain, shared := protocol.SplitShare(c.Topic)
		routes = append(routes, route{node: s.node, plain: plain, Subscription: protocol.Subscription{
			Filter: c.Topic, QoS: c.QoS, ID: shareID(c.Topic), RetainHandling: c.RetainHandling,
			NoLocal: c.NoLocal && !shared, // the protocol forbids both together
			// With it, nothing tells a replay from a live message.
			RetainAsPublished: c.RetainAsPublished && s.retained() == "all" && !s.node.LeadsToFile(),
		}})
	}
	return routes
}

func (s *in) Unpack(m *flow.Msg, data []byte) error {
	got, err := parseEntry(data)
	if err != nil {
		return err
	}
	s.broker.repeats.mark(s.node, m, &got)
	if !s.admit(&got.Message) {
		return nil
	}
	if got.Retain {
		m.MarkRetained()
	}
	err = fillMessage(m, &got, s.dataType(got.Topic))
	if got.TooLarge {
		return fmt.Errorf("the payload is too large, and only its start was kept; raise maximumPacketSize (%d bytes) on %s",
			s.broker.settings.MaxPayload, s.broker.node)
	}
	if err == nil {
		err = s.broker.repeats.checkRedelivery(s.node, m, &got)
	}
	if err == nil {
		s.node.Send(m)
	}
	return err
}

func (s *in) admit(m *protocol.Message) bool {
	switch s.retained() {
	case "new":
		return noteMessage(s.node.Context(flow.ScopeNode), m.Topic, m.Payload) || !m.Retain
	case "none":
		return !m.Retain
	}
	return true
}

func (s *in) dataType(topic string) string {
	if s.config.Inputs == 1 {
		for _, c := range s.subscriptions {
			if plain, _ := protocol.SplitShare(c.Topic); protocol.Overlap(plain, topic) {
				return c.DataType
			}
		}
	}
	return s.config.DataType
}
