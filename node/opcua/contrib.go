package opcua

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/node/internal/plc"
	"github.com/parqflow/parqflow/node/opcua/internal/client"
	"github.com/parqflow/parqflow/node/opcua/internal/stream"
)

const actionNames = "read, readmultiple, write, writemultiple, subscribe, monitor, unsubscribe or deletesubscription"

func init() {
	flow.Register(flow.Spec{
		Type: "OpcUa-Client", Category: "network", Inputs: 1, Outputs: 3,
		Help: "Reads, writes or subscribes to the variable in `msg.topic`, as in node-red-contrib-opcua.\n\n" +
			"The first output has values, the second the state of the connection, and the third all the results of a `readmultiple`. " +
			"A write is sent once: a message that is replayed, retried or retained fails here. To store changes, use `opcua subscribe`.",
	}, newContribClient)
}

type contribConfig struct {
	Endpoint      string  `flow:"endpoint,required,config=OpcUa-Endpoint" label:"Endpoint" help:"The server."`
	Action        string  `flow:"action" default:"read" label:"Action" help:"read, readmultiple, write, writemultiple, subscribe, monitor, unsubscribe or deletesubscription. msg.action overrides it."`
	Time          float64 `flow:"time" default:"10" label:"Interval" help:"How often a subscription samples and publishes."`
	TimeUnit      string  `flow:"timeUnit" default:"s" choices:"ms,s,m,h" label:"Unit" help:"Of the interval."`
	DeadbandType  string  `flow:"deadbandtype" default:"a" choices:"a,p" label:"Deadband type" help:"For monitor: absolute, or percent of the range."`
	DeadbandValue float64 `flow:"deadbandvalue" default:"1" label:"Deadband" help:"For monitor: the least change to report."`
	SetTime       bool    `flow:"setstatusandtime" label:"Write status and time" help:"Write msg.statusCode, and msg.sourceTimestamp or msg.timestamp, with the value."`
	Certificate   string  `flow:"certificate,hidden"`
	LocalFile     string  `flow:"localfile,hidden"`
	LocalKeyFile  string  `flow:"localkeyfile,hidden"`
}

// contribClient is an OpcUa-Client node.
type contribClient struct {
	plc.Source
	config    *contribConfig
	endpoint  *endpoint
	interval  time.Duration
	indicator plc.Indicator

	stream  *stream.Stream
	running context.Context // ends with the deploy
	stop    context.CancelFunc

	subscriptions subscriptions
	// The items that wait for a readmultiple or writemultiple message belong to the loop.
	toRead  []readItem
	toWrite []writeItem
}

var actions = map[string]func(*contribClient, *flow.Msg) error{
	"read": (*contribClient).read, "readmultiple": (*contribClient).readMultiple,
	"write": (*contribClient).write, "writemultiple": (*contribClient).writeMultiple,
	"subscribe": (*contribClient).subscribe, "monitor": (*contribClient).monitor, "unsubscribe": (*contribClient).unsubscribe,
	"deletesubscription": (*contribClient).unsubscribeAll, "deletesubscribtion": (*contribClient).unsubscribeAll,
}

func newContribClient(n *flow.Node, c *contribConfig) (*contribClient, error) {
	if actions[c.Action] == nil {
		return nil, flow.Unsupported(fmt.Errorf("parqflow lacks the action %q; it has %s", c.Action, actionNames))
	}
	if strings.HasPrefix(c.Action, "write") {
		n.MarkCommanding()
	}
	server, err := flow.Config[*endpoint](n, c.Endpoint)
	return &contribClient{Source: plc.Source{Node: n}, config: c, endpoint: server, interval: plc.Duration(c.Time, c.TimeUnit)}, err
}

func (c *contribClient) Start() error {
	options := c.endpoint.options
	if c.config.Certificate == "l" && c.config.LocalFile != "" {
		options.Application = client.KeyFiles{Certificate: c.config.LocalFile, Key: c.config.LocalKeyFile}
	}
	c.running, c.stop = context.WithCancel(context.Background())
	c.stream = stream.Start(stream.Config{Options: options}, nil, c, nil)
	return nil
}

func (c *contribClient) Close() error {
	c.stop()
	c.stream.Close()
	return nil
}

func (c *contribClient) Input(m *flow.Msg) error {
	payload, _ := m.Get("payload")
	action := cmp.Or(value.AsObject(payload).Text("action"), m.Text("action"), c.config.Action)
	switch {
	case action == "reconnect" && !m.Has("OpcUaEndpoint"): // it does so by itself
		return nil
	case actions[action] == nil:
		return fmt.Errorf("parqflow lacks the action %q; it has %s", action, actionNames)
	case m.Text("topic") == "" && !strings.HasPrefix(action, "delete"):
		return errors.New("msg.topic must name a node, such as ns=2;s=Line1.TempPV")
	}
	return actions[action](c, m)
}

// splitTopic divides a topic such as ns=2;s=Speed;datatype=Int16.
func splitTopic(topic string) (node, datatype string) {
	node, datatype, _ = strings.Cut(topic, ";datatype=")
	return node, datatype
}

// Show shows the state of the connection, and sends each new one from the second output.
func (c *contribClient) Show(status flow.Status) {
	if !c.indicator.Show(c.Node, status) {
		return
	}
	state := value.NewObject("error", nil, "endpoint", c.endpoint.options.URL, "status", "session active")
	switch {
	case status == plc.Connecting:
		state.Set("status", "connecting")
	case status.Fill != "green":
		state.Set("error", status.Text)
		state.Set("status", "error")
	}
	c.Node.Post(func() { c.Node.SendTo(1, &flow.Msg{Object: state}) })
}

func (c *contribClient) Lost(err error) { c.Node.Report(nil, err) }

// request holds m and runs work with a session, off the loop and in order. Work finishes m, unless it returns an error.
// That fails m's outcome if it matters, and is otherwise only reported.
func (c *contribClient) request(m *flow.Msg, matters bool, work func(*client.Session) error) {
	plc.Enqueue(c.Node, m, func(err error) {
		var session *client.Session
		if err == nil {
			session, err = c.stream.Client.Session(c.running)
		}
		if err == nil {
			err = work(session)
		}
		switch {
		case err == nil:
		case matters:
			m.Done(err)
		default:
			c.Node.Report(m.Object, err)
			m.Done(nil)
		}
	})
}
