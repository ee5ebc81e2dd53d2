package listener

import (
	"fmt"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/schema/influx"
	"github.com/parqflow/parqflow/store"
)

type splitConfig struct {
	Folder string `flow:"folder" label:"Folder" help:"Where the measurements' files go. Blank means the data folder itself."`
}

func init() {
	flow.Register(flow.Spec{
		Type: "influxdb split", Category: "parser", Inputs: 1, Outputs: 1, Strict: true,
		Help: "Splits line protocol in `msg.payload` by measurement, so that each gets a dataset with columns and types of its own.\n\n" +
			"Each message has one measurement's lines as `payload`, and as `filename` the name that an `influxdb listener` would give its file. " +
			"A bad line fails the message, once the others have been sent on.",
	}, func(n *flow.Node, config *splitConfig) (*splitter, error) {
		files, _ := flow.Service[*store.Store](n)
		return &splitter{n, config.Folder, newNames(files)}, nil
	})
}

type splitter struct {
	node   *flow.Node
	folder string
	names  *names
}

func (s *splitter) Input(m *flow.Msg) error {
	var body []byte
	switch payload := value.Resolve(m.Payload()).(type) {
	case string:
		body = []byte(payload)
	case []byte:
		body = payload
	default:
		return fmt.Errorf("msg.payload must be the text of line protocol, but is a %s", value.Kind(payload))
	}
	parts, err := influx.Split(body)
	for _, part := range parts {
		out := m.Clone()
		out.Set("payload", part.Text)
		out.Set("filename", s.names.choose(s.folder, part.Measurement, ".parquet"))
		s.node.Send(out)
	}
	return err
}
