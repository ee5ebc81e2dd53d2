package influx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/schema/influx"
	"github.com/parqflow/parqflow/node/influx/internal/client"
)

type batchConfig struct {
	Server              string `flow:"influxdb,required,config=influxdb" label:"Server"`
	Precision           string `flow:"precision" label:"Precision (1.x)" help:"The unit of times: n, u, ms, s, m or h. msg.precision overrides it."`
	RetentionPolicy     string `flow:"retentionPolicy" label:"Retention policy (1.x)" help:"msg.retentionPolicy overrides it."`
	Org                 string `flow:"org" label:"Organization" help:"For 2.0."`
	Bucket              string `flow:"bucket" label:"Bucket" help:"For 2.0. With 3.x the server's database is used."`
	Database            string `flow:"database" label:"Database (1.8-flux)"`
	FluxRetentionPolicy string `flow:"retentionPolicyV18Flux" label:"Retention policy (1.8-flux)"`
	FluxPrecision       string `flow:"precisionV18FluxV20" label:"Precision" help:"The unit of times, for every version but 1.x." default:"ns" choices:"ns,us,ms,s"`
}

type outConfig struct {
	batchConfig
	Measurement string `flow:"measurement" label:"Measurement" help:"msg.measurement overrides it."`
}

func init() {
	const values = "Numbers are written as floats. For every version but 1.x, text such as `12i` is an integer. " +
		"After a failure, `msg.influx_error` has the details."
	flow.Register(flow.Spec{
		Type: "influxdb out", Category: "storage", Inputs: 1,
		Help: "Writes `msg.payload` to one measurement.\n\nThe payload is a value, an object of fields, `[fields, tags]`, " +
			"or an array of such pairs. A field named `time` is the point's time. " + values,
	}, func(n *flow.Node, config *outConfig) (*writer, error) {
		return newWriter(n, &config.batchConfig, config.points)
	})
	flow.Register(flow.Spec{
		Type: "influxdb batch", Category: "storage", Inputs: 1,
		Help: "Writes an array of points to any measurements.\n\nEach has `measurement` and `fields`, and may have `tags` and `timestamp`. " + values,
	}, func(n *flow.Node, config *batchConfig) (*writer, error) {
		return newWriter(n, config, batchPoints)
	})
}

type writer struct {
	node   *flow.Node
	config *batchConfig
	client *client.Client
	points func(*flow.Msg) ([]point, error)
}

func newWriter(n *flow.Node, config *batchConfig, points func(*flow.Msg) ([]point, error)) (*writer, error) {
	server, err := flow.Config[*client.Client](n, config.Server)
	return &writer{n, config, server, points}, err
}

func (w *writer) Input(m *flow.Msg) error {
	points, err := w.points(m)
	if err != nil || len(points) == 0 {
		return err
	}
	to := w.destination(m)
	unit, err := influx.ParsePrecision(to.Precision)
	if err != nil {
		return err
	}
	encoder := pointEncoder{unit: unit, integers: w.client.Version != client.Version1, now: time.Now()}
	lines, err := encoder.encode(points)
	if err != nil {
		return err
	}
	w.node.Offload(m, func() {
		err := w.client.Write(context.Background(), to, lines)
		if err != nil {
			err = explain(m, err)
		}
		m.Done(err)
	})
	return nil
}

func (w *writer) destination(m *flow.Msg) client.Destination {
	c := w.config
	switch w.client.Version {
	case client.Version1:
		return client.Destination{Precision: setting(m, "precision", c.Precision), RetentionPolicy: setting(m, "retentionPolicy", c.RetentionPolicy)}
	case client.Version1Flux:
		return client.Destination{Precision: c.FluxPrecision, Bucket: c.Database + "/" + cmp.Or(c.FluxRetentionPolicy, client.DefaultPolicy)}
	case client.Version3:
		return client.Destination{Precision: c.FluxPrecision, Bucket: cmp.Or(w.client.Database, c.Bucket)}
	}
	return client.Destination{Precision: c.FluxPrecision, Org: c.Org, Bucket: c.Bucket}
}

func (c *outConfig) points(m *flow.Msg) ([]point, error) {
	measurement := setting(m, "measurement", c.Measurement)
	if measurement == "" {
		return nil, errors.New("there is no measurement; set one in the node or in msg.measurement")
	}
	payload := value.Resolve(m.Payload())
	pairs, isList := payload.([]any)
	if !isList {
		if _, isObject := payload.(*value.Object); !isObject {
			payload = value.NewObject("value", payload)
		}
		pairs = []any{payload}
	}
	if len(pairs) > 0 && value.Kind(pairs[0]) != "array" {
		pairs = []any{pairs}
	}
	points := make([]point, len(pairs))
	for i, item := range pairs {
		pair, _ := value.Resolve(item).([]any)
		pair = append(pair[:len(pair):len(pair)], nil, nil)
		points[i] = point{measurement: measurement, fields: objectOf(pair[0]), tags: objectOf(pair[1]), wholeTexts: true}
	}
	return points, nil
}

func batchPoints(m *flow.Msg) ([]point, error) {
	items, ok := value.Resolve(m.Payload()).([]any)
	if !ok {
		return nil, fmt.Errorf("msg.payload must be an array of points, but is a %s", value.Kind(m.Payload()))
	}
	points := make([]point, len(items))
	for i, item := range items {
		object := objectOf(item)
		fields, _ := object.Peek("fields")
		tags, _ := object.Peek("tags")
		timestamp, _ := object.Peek("timestamp")
		points[i] = point{measurement: object.Text("measurement"), fields: objectOf(fields), tags: objectOf(tags), time: timestamp}
	}
	return points, nil
}

// objectOf returns v if it is an object, and otherwise an empty one.
func objectOf(v any) *value.Object {
	if object, ok := value.Resolve(v).(*value.Object); ok {
		return object
	}
	return &value.Object{}
}
