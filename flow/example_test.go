package flow_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
)

// bundle holds messages until it has enough of them or the first has waited long enough, and sends them as one.
type bundle struct {
	*bundleConfig
	node  *flow.Node
	held  []*flow.Msg
	timer *flow.Timer
}

type bundleConfig struct {
	Count   int `flow:"count" default:"100" help:"Messages in a bundle."`
	Seconds int `flow:"seconds" default:"60" help:"The longest that a message waits."`
}

var (
	_ flow.Handler  = (*bundle)(nil)
	_ flow.Releaser = (*bundle)(nil)
)

func (b *bundle) Input(m *flow.Msg) error {
	m.Hold() // it stays in the inbox, and comes again after a kill
	b.held = append(b.held, m)
	switch {
	case len(b.held) >= b.Count:
		b.Release()
	case len(b.held) == 1:
		b.timer = b.node.After(time.Duration(b.Seconds)*time.Second, b.Release)
	}
	return nil
}

func (b *bundle) Release() {
	if len(b.held) == 0 {
		return
	}
	b.timer.Stop()
	saved := b.node.Context(flow.ScopeNode).Write() // it survives redeploys and restarts
	last, _ := saved.Get("number")
	number, _ := last.(int64)
	number++
	saved.Set("number", number)
	b.node.SetStatus(flow.Status{Fill: "green", Shape: "dot", Text: fmt.Sprint("bundle ", number)})

	var payloads []any
	for _, m := range b.held {
		payloads = append(payloads, m.Payload())
	}
	b.node.Send(flow.Merge(value.NewObject("payload", payloads, "number", number), b.held...))
	for _, m := range b.held {
		m.Done(nil)
	}
	b.held = nil
}

// sensor is a source whose sender cannot wait for the file. It reads from a channel, which it finds among the services.
type sensor struct{ node *flow.Node }

type reading struct {
	text        string
	acknowledge func(error)
}

var (
	_ flow.Runner   = sensor{}
	_ flow.Unpacker = sensor{}
)

func (s sensor) Run(ctx context.Context) {
	readings, _ := flow.Service[chan reading](s.node)
	for {
		select {
		case <-ctx.Done():
			return
		case r := <-readings:
			if err := s.node.Accept(ctx, flow.Delivery{Data: []byte(r.text)}, r.acknowledge); err != nil {
				r.acknowledge(err)
			}
		}
	}
}

func (s sensor) Unpack(m *flow.Msg, data []byte) error {
	payload, err := value.NewRaw(data)
	if err != nil {
		return err
	}
	m.Set("payload", payload)
	s.node.Send(m)
	return nil
}

// newPrinter makes a node whose work may block, and so runs off the loop.
func newPrinter(n *flow.Node, _ *struct{}) (flow.HandlerFunc, error) {
	n.MarkStoring() // messages on their way here are retried or set aside, and never dropped
	return func(m *flow.Msg) error {
		n.Offload(m, func() {
			number, _ := m.Get("number")
			if _, err := fmt.Println("bundle", number, value.Text(m.Payload())); err != nil {
				m.Done(flow.Temporary(err))
				return
			}
			m.Done(nil)
		})
		return nil
	}, nil
}

func init() {
	flow.Register(flow.Spec{Type: "sensor", Category: "network", Outputs: 1, Help: "Sends each reading."},
		func(n *flow.Node, _ *struct{}) (sensor, error) { return sensor{n}, nil })
	flow.Register(flow.Spec{Type: "bundle", Category: "sequence", Inputs: 1, Outputs: 1, Help: "Sends payloads as arrays."},
		func(n *flow.Node, c *bundleConfig) (*bundle, error) {
			if c.Count < 1 {
				return nil, errors.New("count must be at least 1")
			}
			return &bundle{bundleConfig: c, node: n}, nil
		})
	flow.Register(flow.Spec{Type: "printer", Category: "storage", Inputs: 1, Help: "Prints each bundle."}, newPrinter)
}

// A source, a node that holds messages and uses context, and a node that stores. A stop releases what is held.
// A program with such nodes calls app.Main, which starts the runtime with a store and a server.
func Example() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	const flows = `[
		{"id": "in", "type": "sensor", "wires": [["bundle"]]},
		{"id": "bundle", "type": "bundle", "count": 2, "wires": [["out"]]},
		{"id": "out", "type": "printer"}]`

	readings, acknowledged := make(chan reading), make(chan error, 1)
	for _, texts := range [][]string{{"20.5", "21", "21.5"}, {"22", "22.5"}} {
		runtime, err := flow.Start([]byte(flows), flow.Options{StateDir: dir, Services: []any{readings}})
		if err != nil {
			log.Fatal(err)
		}
		for _, text := range texts {
			readings <- reading{text, func(err error) { acknowledged <- err }}
			if err := <-acknowledged; err != nil {
				log.Fatal(err)
			}
		}
		if err := errors.Join(runtime.CatchUp(context.Background()), runtime.Close()); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// bundle 1 [20.5,21]
	// bundle 2 [21.5]
	// bundle 3 [22,22.5]
}
