package mqtt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	mqttbroker "github.com/parqflow/parqflow/internal/mqtt/broker"
	"github.com/parqflow/parqflow/internal/mqtt/protocol"
	"github.com/parqflow/parqflow/internal/node"
	"github.com/parqflow/parqflow/node/internal/tlsconfig"
)

const (
	typeListener = "mqtt listener"
	// rebindPause is the wait before trying again for a port that is in use.
	rebindPause = time.Second
)

func init() {
	flow.Register(flow.Spec{
		Type:     typeListener,
		Category: "network",
		Outputs:  2,
		Help: "An MQTT broker to which devices connect directly.\n\n" +
			"A device's message is acknowledged once it is synced to the inbox, and then leaves the first output as from " +
			"`mqtt in`, with the device's id in `clientId`. Clients may subscribe as at any broker, and a slow one holds up no reading.\n\n" +
			"The second output tells when a client is `connected`, `disconnected`, `refused`, `subscribed` or `unsubscribed`, " +
			"or has a `problem`. On any address but loopback the node needs a password.",
	}, func(n *flow.Node, c *listenerConfig) (*listener, error) {
		certificates, err := tlsconfig.Find(n, c.TLS)
		if err != nil {
			return nil, err
		}
		if c.TLS == "" {
			certificates = nil
		}
		return newListener(n, c, certificates, nativeOutputs{c.DataType})
	})
}

type listenerConfig struct {
	Host               string `flow:"host" label:"Address" help:"Blank means this machine only, unless serve has --bind. 0.0.0.0 means every network, and needs a password."`
	Port               uint16 `flow:"port" default:"1883" label:"Port" help:"The usual ones are 1883, and 8883 with TLS. 0 means none."`
	WebSocketPort      uint16 `flow:"websocketPort" label:"WebSocket port" help:"A second port, for MQTT over WebSockets. Blank means none."`
	Topic              string `flow:"topic" label:"Topic" help:"Only messages that match it are sent on; the others only go to subscribers. Blank means all."`
	DataType           string `flow:"datatype" default:"auto-detect" choices:"auto-detect,storable,json,auto,utf8,buffer,base64" label:"Payload" help:"As for mqtt in. storable is auto-detect, but a file takes a payload that holds no rows as value_text or value_base64."`
	User               string `flow:"user,credential" label:"User name" help:"Blank accepts any."`
	Password           string `flow:"password,secret" label:"Password" help:"What every client must give. Write ${NAME} to take it from the environment."`
	PasswordFile       string `flow:"passwordFile" label:"Password file" help:"A file that holds the password. It is read at each deploy."`
	TLS                string `flow:"tls,config=tls-config" label:"Certificates" help:"The broker's certificate and key, for both ports. Blank means no encryption."`
	ClientCertificates bool   `flow:"clientCertificates" label:"Require client certificates" help:"Each client must also show a certificate that the CA certificate has signed."`
	MaxPacket          uint32 `flow:"maximumPacketSize" default:"16777216" label:"Largest packet" help:"Bytes, with the topic and header. A client that sends a larger one is disconnected."`
	ShareSyncs         bool   `flow:"shareSyncs" label:"Share syncs" help:"Spares flash memory where many devices each send a few messages a second or fewer. Their acknowledgements then come up to half a second later."`
}

// outputs is the form in which a kind of listener node sends on what the broker gives it.
type outputs interface {
	// ports returns the outputs for messages and for events.
	ports() (messages, events int)
	fill(m *flow.Msg, d protocol.Delivery) error
	describe(e mqttbroker.Event) []*flow.Msg
}

// listener is an mqtt listener or aedes broker node, for one deploy. Its server lasts longer.
type listener struct {
	node     *flow.Node
	settings serverSettings
	topic    string
	outputs  outputs
	server   *server
	repeats  *repeats
	// shareSyncs is not among the settings, so that a change of it keeps the connections.
	shareSyncs bool
}

func newListener(n *flow.Node, c *listenerConfig, certificates *tlsconfig.Config, out outputs) (*listener, error) {
	policy, _ := flow.Service[node.Policy](n)
	l := &listener{node: n, topic: c.Topic, outputs: out, shareSyncs: c.ShareSyncs, settings: serverSettings{
		host: cmp.Or(strings.Trim(c.Host, " []"), policy.Bind, "127.0.0.1"), port: c.Port, webSocketPort: c.WebSocketPort,
		user: c.User, password: c.Password, passwordFile: c.PasswordFile,
		certificates: certificates, clientCertificates: c.ClientCertificates, maxPacket: int(min(c.MaxPacket, protocol.MaxPacket)),
	}}
	if c.Topic != "" {
		if err := protocol.CheckFilter(c.Topic); err != nil {
			return nil, fmt.Errorf(`property "topic": %w`, err)
		}
	}
	switch {
	case c.MaxPacket == 0:
		return nil, errors.New(`property "maximumPacketSize": it must be above zero`)
	case c.ClientCertificates && certificates == nil:
		return nil, errors.New(`property "clientCertificates": it needs a tls-config node with a CA certificate`)
	case c.Password == "" && c.PasswordFile == "":
		return l, l.settings.checkPassword()
	}
	return l, nil
}

// Check reports files and variables that cannot be used now. They may yet be in place when the flows run.
func (l *listener) Check() {
	if _, _, err := l.settings.load(); err != nil {
		l.node.Warn("%v", err)
	}
}

// Start takes the ports if it can, so that a client which connects before Run waits and is not refused.
func (l *listener) Start() (err error) {
	l.repeats, err = repeatsAt(l.node, l.node.ID())
	if err != nil {
		return err
	}
	l.server, err = flow.Keep(l.node, typeListener+" "+l.node.ID(), func() (*server, error) { return newServer(), nil })
	if err == nil {
		l.node.SetHealth(l.server.bind(l)) // Run tries again, and logs it
	}
	return err
}

// Run serves once all the nodes that take messages are known, so that none is acknowledged and given to nobody.
func (l *listener) Run(ctx context.Context) {
	routed := make(chan struct{})
	l.node.Post(func() {
		l.updateRoutes()
		close(routed)
	})
	select {
	case <-routed:
	case <-ctx.Done():
		return
	}
	for logged := ""; ; {
		err := l.server.bind(l)
		l.node.SetHealth(err)
		if err == nil {
			break
		}
		l.show(flow.Status{Fill: "red", Shape: "ring", Text: err.Error()}, disconnectedBy(err))
		if logged != err.Error() {
			logged = err.Error()
			l.node.Logf(slog.LevelError, "it cannot listen: %v; trying again", err)
		}
		select {
		case <-time.After(rebindPause):
		case <-ctx.Done():
			return
		}
	}
	l.server.serve()
	l.show(l.listening(), statusConnected)
}

func (l *listener) listening() flow.Status {
	where := "no port of its own"
	if port := cmp.Or(l.settings.port, l.settings.webSocketPort); port != 0 {
		where = l.settings.address(port)
	}
	return flow.Status{Fill: "green", Shape: "dot", Text: fmt.Sprintf("listening on %s; %d connected", where, l.server.clients.Load())}
}

// show sets the node's status, and that of the mqtt in nodes that it feeds.
func (l *listener) show(own, fed flow.Status) {
	l.node.SetStatus(own)
	for _, r := range *l.server.routes.Load() {
		if r.node != l.node {
			showStatus(r.node, fed)
		}
	}
}

// isAt reports whether a client on this machine that dials an address reaches this listener.
func (l *listener) isAt(address *url.URL) bool {
	host, own := address.Hostname(), l.settings.host
	port, _ := strconv.Atoi(address.Port())
	sameHost := host == own || mqttbroker.IsLoopback(host) && (mqttbroker.IsLoopback(own) || net.ParseIP(own).IsUnspecified())
	return sameHost && port != 0 && (port == int(l.settings.port) || port == int(l.settings.webSocketPort))
}

// updateRoutes tells the server which nodes take messages: this one, and the mqtt in nodes whose broker it is.
// Those get their own inbox entries, so a device's acknowledgement covers their files too. It runs on the loop.
func (l *listener) updateRoutes() {
	var routes []route
	if port, _ := l.outputs.ports(); len(l.node.Wired(port)) > 0 {
		routes = append(routes, route{node: l.node, plain: l.topic, Subscription: protocol.Subscription{QoS: 2, RetainAsPublished: true}})
	}
	for _, peer := range l.node.Peers(typeBroker) {
		if b, built := peer.Impl().(*broker); built && b.online && b.local() == l {
			routes = append(routes, b.routes()...)
		}
	}
	l.server.routes.Store(&routes)
}

func (l *listener) Unpack(m *flow.Msg, data []byte) error {
	got, err := parseEntry(data)
	if err == nil {
		l.repeats.mark(l.node, m, &got)
		err = l.outputs.fill(m, got)
	}
	if err == nil {
		err = l.repeats.checkRedelivery(l.node, m, &got)
	}
	if err == nil {
		port, _ := l.outputs.ports()
		l.node.SendTo(port, m)
	}
	return err
}

// notify logs an event and sends it on. It is called from any goroutine.
func (l *listener) notify(e mqttbroker.Event) {
	client := strings.TrimSpace(fmt.Sprintf("client %q %s", e.ClientID, e.Address))
	switch {
	case e.Kind == mqttbroker.Problem && e.ClientID == "":
		l.node.Logf(slog.LevelWarn, "%v", e.Err)
	case e.Kind == mqttbroker.Problem:
		l.node.Logf(slog.LevelWarn, "%s: %v", client, e.Err)
	case e.Err != nil && !errors.Is(e.Err, io.EOF):
		l.node.Logf(slog.LevelWarn, "%s was %s: %v", client, e.Kind, e.Err)
	default:
		l.node.Logf(slog.LevelDebug, "%s %s %s", client, e.Kind, e.Subscription.Filter)
	}
	if e.Kind == mqttbroker.Connected || e.Kind == mqttbroker.Disconnected {
		l.server.clients.Store(int64(e.Clients))
		l.node.SetStatus(l.listening())
	}
	if _, port := l.outputs.ports(); len(l.node.Wired(port)) > 0 {
		for _, m := range l.outputs.describe(e) {
			l.node.SendTo(port, m)
		}
	}
}

// nativeOutputs are those of mqtt listener.
type nativeOutputs struct{ dataType string }

func (nativeOutputs) ports() (messages, events int) { return 0, 1 }

func (o nativeOutputs) fill(m *flow.Msg, d protocol.Delivery) error {
	return fillMessage(m, &d, o.dataType)
}

func (nativeOutputs) describe(e mqttbroker.Event) []*flow.Msg {
	payload := value.NewObject("clientId", e.ClientID, "address", e.Address)
	if s := e.Subscription; s.Filter != "" {
		payload.Set("topic", s.Filter)
		payload.Set("qos", int64(s.QoS))
	}
	if e.Err != nil {
		payload.Set("reason", e.Err.Error())
	}
	return []*flow.Msg{flow.NewMsg("topic", string(e.Kind), "payload", payload)}
}
