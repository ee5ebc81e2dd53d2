package influx

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/schema/influx"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/node/influx/internal/client"
	"github.com/parqflow/parqflow/node/influx/internal/template"
)

type inConfig struct {
	Server          string `flow:"influxdb,required,config=influxdb" label:"Server"`
	Query           string `flow:"query,code=text" label:"Query" help:"msg.query overrides it."`
	Org             string `flow:"org" label:"Organization" help:"For 2.0."`
	RawOutput       bool   `flow:"rawOutput" label:"Raw output" help:"For 1.x: send the reply as InfluxDB wrote it. msg.rawOutput overrides it."`
	Precision       string `flow:"precision" label:"Precision" help:"For raw output: times count n, u, ms, s, m or h. msg.precision overrides it."`
	RetentionPolicy string `flow:"retentionPolicy" label:"Retention policy" help:"For 1.x. msg.retentionPolicy overrides it."`
}

func init() {
	flow.Register(flow.Spec{
		Type: "influxdb in", Category: "storage", Inputs: 1, Outputs: 1,
		Help: "Runs a query and sets `msg.payload` to its rows.\n\n" +
			"Several InfluxQL statements give an array for each. After a failure, `msg.influx_error` has the details. " +
			"To copy a database without gaps, use `influxdb archive`.",
	}, newIn)
}

// maxReplyCells bounds a reply that becomes one message.
const maxReplyCells = 8 << 20

type in struct {
	node   *flow.Node
	config *inConfig
	client *client.Client
}

func newIn(n *flow.Node, config *inConfig) (*in, error) {
	server, err := flow.Config[*client.Client](n, config.Server)
	return &in{n, config, server}, err
}

// setting returns the message's property if it has one, and otherwise the node's.
func setting(m *flow.Msg, property, configured string) string {
	if v, ok := m.Get(property); ok {
		if v == nil {
			return ""
		}
		return value.String(v)
	}
	return configured
}

func (i *in) Input(m *flow.Msg) error {
	q := client.Query{
		Text: setting(m, "query", i.config.Query), Language: i.client.Language(), Org: i.config.Org,
		RetentionPolicy: setting(m, "retentionPolicy", i.config.RetentionPolicy), Epoch: "ns", Plain: i.config.RawOutput,
	}
	if q.Text == "" {
		return errors.New("there is no query; set one in the node or in msg.query")
	}
	if raw, ok := m.Get("rawOutput"); ok {
		q.Plain = value.Truthy(raw)
	}
	q.Plain = q.Plain && q.Language == client.InfluxQL
	if q.Plain {
		q.Epoch = setting(m, "precision", i.config.Precision)
	}
	m.Hold()
	go func() {
		rows, err := i.fetch(q)
		if err != nil {
			m.Done(explain(m, err))
			return
		}
		m.Set("payload", rows)
		i.node.Send(m)
		m.Done(nil)
	}()
	return nil
}

func (i *in) fetch(q client.Query) (any, error) {
	answer, err := i.client.Query(context.Background(), q)
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	if q.Plain {
		return rawReply(answer)
	}
	rows := payload{result: &influx.Result{}, dates: q.Language == client.InfluxQL}
	if whole, err := rows.result.Gather(answer.Tables(), maxReplyCells); err != nil {
		return nil, err
	} else if !whole {
		return nil, fmt.Errorf("the query returns more than %d rows; narrow it, or use an influxdb archive node", rows.result.Len())
	}
	if count := len(template.Statements(q.Text)); q.Language == client.InfluxQL && count > 1 {
		return byStatement(rows, count), nil
	}
	return rows, nil
}

func rawReply(answer io.Reader) (any, error) {
	body, err := io.ReadAll(io.LimitReader(answer, option.DefaultMaxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(body) > option.DefaultMaxBytes {
		return nil, fmt.Errorf("the reply is larger than %d MiB; narrow the query", option.DefaultMaxBytes>>20)
	}
	return value.NewRaw(body)
}

func byStatement(rows payload, count int) []any {
	lists := make([]any, count)
	for i := range lists {
		lists[i] = []any{}
	}
	for statement, row := range rows.objects {
		at := min(max(statement, 0), count-1)
		lists[at] = append(lists[at].([]any), row)
	}
	return lists
}

// explain sets msg.influx_error as node-red-contrib-influxdb does, and returns err.
func explain(m *flow.Msg, err error) error {
	status := http.StatusServiceUnavailable
	if refused, ok := errors.AsType[*client.Refusal](err); ok {
		status = refused.Status
	}
	m.Set("influx_error", value.NewObject("statusCode", status, "errorMessage", err.Error()))
	return err
}
