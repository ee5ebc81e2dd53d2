package mqtt

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/mqtt/client"
	"github.com/parqflow/parqflow/internal/mqtt/protocol"
	"github.com/parqflow/parqflow/node/internal/tlsconfig"
)

const typeBroker = "mqtt-broker"

func init() {
	flow.Register(flow.Spec{
		Type:     typeBroker,
		Category: flow.CategoryConfig,
		Help: "The connection to an MQTT broker that `mqtt in` and `mqtt out` nodes share.\n\n" +
			"It reconnects by itself, and stays open through a redeploy that leaves its settings alone. " +
			"Unless told otherwise it asks the broker to keep messages while parqflow is away.",
	}, newBroker)
}

// broker is an mqtt-broker node, for one deploy. It tells the session, which lasts longer, what the nodes want.
type broker struct {
	node     *flow.Node
	settings *settings
	online   bool
	users    []*flow.Node
	sources  []*in
	session  *session
	repeats  *repeats
}

func newBroker(n *flow.Node, c *brokerConfig) (*broker, error) {
	certificates, err := tlsconfig.Find(n, c.TLS)
	if err != nil {
		return nil, err
	}
	settings, err := c.settings(*certificates)
	return &broker{node: n, settings: settings, online: c.AutoConnect}, err
}

// useBroker returns the broker with the given id, and has it show its state on n. Call it in build.
func useBroker(n *flow.Node, id string) (*broker, error) {
	b, err := flow.Config[*broker](n, id)
	if err == nil {
		b.users = append(b.users, n)
	}
	return b, err
}

func (b *broker) Start() (err error) {
	name := b.settings.URL.Host
	if l := b.local(); l != nil {
		name = l.node.ID()
	}
	b.repeats, err = repeatsAt(b.node, name)
	if err != nil {
		return err
	}
	b.session, err = flow.Keep(b.node, typeBroker+" "+b.node.ID(), func() (*session, error) { return newSession(), nil })
	return err
}

// Run hands the session its plan, once every node has started and knows what it subscribes to.
func (b *broker) Run(context.Context) { b.node.Post(func() { b.replan("#") }) }

// replan tells the session what is wanted now. Subscriptions that overlap one of the fresh filters
// are made again, so that the broker sends its retained messages.
func (b *broker) replan(fresh ...string) {
	p := &plan{broker: b.node, settings: *b.settings, online: b.online && len(b.users) > 0, users: b.users, routes: b.routes()}
	if p.settings.ClientID == "" {
		// Two gateways may run the same flow file, and some brokers take only 23 letters and digits.
		sum := sha256.Sum256([]byte(b.node.InstanceID() + b.node.ID()))
		p.settings.ClientID = fmt.Sprintf("parqflow%x", sum[:7])
	}
	for _, l := range b.listeners() {
		l.updateRoutes()
	}
	if l := b.local(); l != nil {
		b.takeFrom(l, p, fresh)
	}
	b.session.follow(p, fresh)
}

// takeFrom takes the subscriptions out of a plan, since a listener in the same flows feeds their nodes
// directly. The connection remains for publishing.
func (b *broker) takeFrom(l *listener, p *plan, fresh []string) {
	for _, r := range p.routes {
		isFresh := slices.ContainsFunc(fresh, func(filter string) bool { return protocol.Overlap(filter, r.plain) })
		if b.online && isFresh && r.RetainHandling != 2 && r.ID == 0 {
			l.server.replayRetained(r)
		}
	}
	p.users = slices.Clone(p.users)
	for _, source := range b.sources {
		p.users = slices.DeleteFunc(p.users, func(user *flow.Node) bool { return user == source.node })
		if !b.online {
			showStatus(source.node, statusDisconnected)
		} else if l.server.bound.Load() != nil {
			showStatus(source.node, statusConnected)
		}
	}
	p.routes = nil
	p.online = p.online && (len(p.users) > 0 || p.settings.birth != nil)
}

func (b *broker) listeners() (listeners []*listener) {
	for _, peer := range slices.Concat(b.node.Peers(typeListener), b.node.Peers(typeAedes)) {
		switch impl := peer.Impl().(type) {
		case *listener:
			listeners = append(listeners, impl)
		case aedes:
			listeners = append(listeners, impl.listener)
		}
	}
	return listeners
}

// local returns the listener in these flows that the node's address leads to, or nil.
func (b *broker) local() *listener {
	for _, l := range b.listeners() {
		if l.isAt(b.settings.URL) {
			return l
		}
	}
	return nil
}

func (b *broker) routes() (routes []route) {
	for _, source := range b.sources {
		routes = append(routes, source.routes()...)
	}
	return routes
}

// act carries out msg.action, if it is connect or disconnect.
func (b *broker) act(m *flow.Msg) error {
	switch action := m.Text("action"); action {
	case "connect":
		if err := b.override(m); err != nil {
			return err
		}
		b.online = true
	case "disconnect":
		b.online = false
	default:
		return fmt.Errorf("msg.action is %q, which this node does not know", action)
	}
	b.replan()
	return nil
}

// override lays msg.broker over the node's settings.
func (b *broker) override(m *flow.Msg) error {
	v, _ := m.Get("broker")
	changes, ok := v.(*value.Object)
	if !ok {
		return nil
	}
	if force, _ := changes.Get("force"); b.online && !value.Truthy(force) {
		return errors.New("it is connected already; disconnect first, or set msg.broker.force")
	}
	properties := b.node.Properties().Clone()
	for key, v := range changes.All() {
		if key != "passwordFile" && key != "credentials" { // a message names no file
			properties.Set(key, v)
		}
	}
	var c brokerConfig
	if err := flow.Decode(properties, &c); err != nil {
		return fmt.Errorf("msg.broker: %w", err)
	}
	if changes.Has("username") {
		c.User = changes.Text("username")
	}
	if changes.Has("password") {
		c.Password, c.PasswordFile = changes.Text("password"), ""
	}
	settings, err := c.settings(b.settings.certificates)
	if err != nil {
		return fmt.Errorf("msg.broker: %w", err)
	}
	b.settings = settings
	return nil
}

func (b *broker) Check() {
	if len(b.users) == 0 {
		return
	}
	s := b.settings
	if s.passwordFile != "" {
		if _, err := s.load(); err != nil {
			b.node.Warn("%v", err)
		}
	}
	if s.encrypted() && !s.certificates.Verify && b.node.Properties().Text("tls") == "" {
		b.node.Warn("it does not verify the broker's certificate, so anyone on the way can pose as the broker; remove verifyservercert")
	}
	for _, peer := range b.node.Peers(typeBroker) {
		other, ok := peer.Impl().(*broker)
		if ok && other != b && len(other.users) > 0 && s.ClientID != "" && s.ClientID == other.settings.ClientID && s.URL.Host == other.settings.URL.Host {
			b.node.Warn("%s has the same client id, so the broker will disconnect each in turn; give them different ones", peer)
		}
	}
	if b.local() == nil {
		b.checkOverlaps()
	}
}

func (b *broker) checkOverlaps() {
	wanted := subscriptionsOf(b.routes())
	covering := cover(wanted, func(string) bool { return false })
	for i, s := range covering {
		if !slices.ContainsFunc(wanted, func(w protocol.Subscription) bool { return w.Filter == s.Filter }) {
			b.node.Warn("some of its topics overlap in part, so it subscribes to %s and drops what no node wants; "+
				"if that is too much traffic, give one of the nodes a broker node of its own", s.Filter)
		}
		for _, other := range covering[:i] {
			plain, _ := protocol.SplitShare(s.Filter)
			if otherPlain, _ := protocol.SplitShare(other.Filter); b.settings.Version != client.V5 && protocol.Overlap(plain, otherPlain) {
				b.node.Warn("messages that match both %s and %s come twice on MQTT 3.1.1; set protocolVersion to 5", other.Filter, s.Filter)
			}
		}
	}
}
