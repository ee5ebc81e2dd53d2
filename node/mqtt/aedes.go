package mqtt

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	mqttbroker "github.com/parqflow/parqflow/internal/mqtt/broker"
	"github.com/parqflow/parqflow/internal/mqtt/client"
	"github.com/parqflow/parqflow/internal/mqtt/protocol"
	"github.com/parqflow/parqflow/node/internal/tlsconfig"
)

const typeAedes = "aedes broker"

func init() {
	flow.Register(flow.Spec{
		Type:     typeAedes,
		Category: "network",
		Outputs:  2,
		Help: "The broker of node-red-contrib-aedes, run as an `mqtt listener`.\n\n" +
			"The first output gives the events `client`, `clientReady`, `clientDisconnect`, `clientError`, `connectionError`, " +
			"`keepaliveTimeout`, `subscribe` and `unsubscribe`, and the second each `publish`. Of a client they hold only the `id`.\n\n" +
			"Unlike in Node-RED it listens on this machine only, until you set `host` and a password.",
	}, newAedes)
}

type aedesConfig struct {
	Host          string `flow:"host" label:"Address" help:"Blank means this machine only, unless serve has --bind. 0.0.0.0 means every network, and needs a password."`
	Port          uint16 `flow:"mqtt_port" label:"Port" help:"Usually 1883. Blank means none."`
	WebSocketBind string `flow:"mqtt_ws_bind" default:"port" choices:"port,path" label:"WebSockets on" help:"A port of their own, or a path of the HTTP server."`
	WebSocketPort uint16 `flow:"mqtt_ws_port" label:"WebSocket port" help:"Blank means none."`
	WebSocketPath string `flow:"mqtt_ws_path" label:"WebSocket path" help:"Blank means none."`
	User          string `flow:"username,credential" label:"User name" help:"Blank accepts any."`
	Password      string `flow:"password,secret" label:"Password" help:"What every client must give. Write ${NAME} to take it from the environment."`
	UseTLS        bool   `flow:"usetls" label:"Use TLS" help:"It needs a certificate and its key."`
	Cert          string `flow:"cert" label:"Certificate" help:"File of the broker's certificate."`
	Key           string `flow:"key" label:"Private key" help:"File of its key."`
	CertData      string `flow:"certdata,secret,hidden"`
	KeyData       string `flow:"keydata,secret,hidden"`
}

// aedes is an aedes broker node.
type aedes struct{ *listener }

func newAedes(n *flow.Node, c *aedesConfig) (aedes, error) {
	config := &listenerConfig{Host: c.Host, Port: c.Port, User: c.User, Password: c.Password, MaxPacket: client.DefaultMaxPayload}
	if c.WebSocketBind == "port" {
		config.WebSocketPort = c.WebSocketPort
	}
	var certificates *tlsconfig.Config
	if c.UseTLS {
		certificates = &tlsconfig.Config{Cert: c.Cert, Key: c.Key, CertData: c.CertData, KeyData: c.KeyData}
	}
	l, err := newListener(n, config, certificates, aedesOutputs{})
	if err == nil && c.WebSocketBind == "path" && c.WebSocketPath != "" {
		n.Route(http.MethodGet, "/"+strings.TrimPrefix(c.WebSocketPath, "/"), aedes{l})
	}
	return aedes{l}, err
}

func (a aedes) Check() {
	a.listener.Check()
	if a.node.Properties().Text("host") == "" && mqttbroker.IsLoopback(a.settings.host) {
		a.node.Warn("it listens on this machine only, where Node-RED listens on every network; for other devices set host to 0.0.0.0, and a password")
	}
	if a.node.Properties().Text("dburl") != "" {
		a.node.Warn("it does not use the database in dburl: retained messages are kept in the data folder, and sessions in memory")
	}
}

// ServeHTTP takes a WebSocket on a path of the HTTP server.
func (a aedes) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if b := a.server.bound.Load(); b != nil && b.serving.Load() {
		b.ServeHTTP(w, r)
	} else {
		http.Error(w, "the broker is not running", http.StatusServiceUnavailable)
	}
}

// aedesOutputs are those of node-red-contrib-aedes.
type aedesOutputs struct{}

func (aedesOutputs) ports() (messages, events int) { return 1, 0 }

func (aedesOutputs) fill(m *flow.Msg, d protocol.Delivery) error {
	packet := value.NewObject("cmd", "publish", "topic", d.Topic, "payload", bytes.Clone(d.Payload), "qos", int64(d.QoS), "retain", d.Retain)
	m.Object = value.NewObject("topic", "publish", "payload", value.NewObject("packet", packet, "client", value.NewObject("id", d.Publisher)))
	return nil
}

func (aedesOutputs) describe(e mqttbroker.Event) (messages []*flow.Msg) {
	add := func(topic string, pairs ...any) {
		payload := value.NewObject(append(pairs, "client", value.NewObject("id", e.ClientID))...)
		messages = append(messages, flow.NewMsg("topic", topic, "payload", payload))
	}
	switch e.Kind {
	case mqttbroker.Connected:
		add("client")
		add("clientReady")
	case mqttbroker.Refused:
		add("connectionError", "err", value.NewObject("message", e.Err.Error()))
	case mqttbroker.Disconnected:
		if errors.Is(e.Err, mqttbroker.ErrSilent) {
			add("keepaliveTimeout")
		}
		if e.Err != nil && !errors.Is(e.Err, io.EOF) {
			add("clientError", "err", value.NewObject("message", e.Err.Error()))
		}
		add("clientDisconnect")
	case mqttbroker.Subscribed:
		add("subscribe", "topic", e.Subscription.Filter, "qos", int64(e.Subscription.QoS))
	case mqttbroker.Unsubscribed:
		add("unsubscribe", "topic", e.Subscription.Filter)
	case mqttbroker.Problem:
	}
	return messages
}
