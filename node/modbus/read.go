package modbus

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/node/internal/plc"
	"github.com/parqflow/parqflow/node/internal/timeutil"
	"github.com/parqflow/parqflow/node/modbus/internal/bus"
)

func init() {
	flow.Register(flow.Spec{
		Type:     "modbus-read",
		Category: "network",
		Outputs:  2,
		Help: "Reads a run of registers or bits at an interval, as in node-red-contrib-modbus.\n\n" +
			"The first output has the values as an array, and the second has `data` and `buffer`. " +
			"For named columns, use `modbus poll`.",
	}, newRead)
}

type readConfig struct {
	spanConfig
	Rate     float64 `flow:"rate,required" default:"1" label:"Poll rate" help:"The time between reads."`
	RateUnit string  `flow:"rateUnit" default:"s" choices:"ms,s,m,h" label:"Unit" help:"Of the poll rate."`
	Topic    string  `flow:"topic" label:"Topic" help:"Put in msg.topic. By default, polling."`
	contribConfig
	Delayed bool    `flow:"delayOnStart" label:"Delay on start" help:"Wait before the first read."`
	Delay   float64 `flow:"startDelayTime" default:"10" label:"Delay" help:"In seconds."`
}

// read is a modbus-read node.
type read struct {
	*contribNode
	span    bus.Span
	unit    uint8
	topic   string
	delay   time.Duration
	pressed chan struct{}
}

func newRead(n *flow.Node, c *readConfig) (*read, error) {
	node, err := newContribNode(n, c.contribConfig)
	if err != nil {
		return nil, err
	}
	r := &read{
		contribNode: node, unit: node.client.unitOr(c.Unit), topic: cmp.Or(c.Topic, "polling"),
		pressed: make(chan struct{}, 1),
	}
	r.Every = plc.Duration(c.Rate, c.RateUnit)
	if c.Delayed {
		r.delay = plc.Duration(c.Delay, "s")
	}
	if r.Every < time.Millisecond {
		return nil, errors.New(`property "rate": it must be at least a millisecond`)
	}
	r.span, err = c.span()
	return r, err
}

// Press reads at once.
func (r *read) Press() error {
	select {
	case r.pressed <- struct{}{}:
	default:
	}
	return nil
}

func (r *read) Run(ctx context.Context) {
	r.indicator.Show(r.Node, plc.Connecting)
	untilDone(ctx, func() {
		timeutil.Sleep(ctx, r.delay)
		ticker, pause := time.NewTicker(r.Every), backoff{rest: r.client.rest}
		defer ticker.Stop()
		for ctx.Err() == nil {
			select {
			case <-ticker.C:
			case <-r.pressed:
			case <-ctx.Done():
			}
			pause.wait(ctx, r.readOnce(ctx))
		}
	})
}

func (r *read) readOnce(ctx context.Context) error {
	data, err := r.client.conn.Read(ctx, r.unit, r.span)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	r.show(err)
	request := r.fixedRequest(int(r.span.Table), r.property("adr"))
	request.Set("messageId", flow.NewID())
	input := value.NewObject("topic", r.topic, "from", r.Node.Name(), "payload", request, "queueUnitId", int(r.unit), "unitId", int(r.unit))
	var outputs []plc.Output
	if err != nil {
		outputs = r.failure(input, err)
	} else {
		outputs = r.readAnswers(value.NewObject("topic", r.topic, "input", input, "sendingNodeId", r.Node.ID()), r.span, data)
	}
	if len(outputs) > 0 {
		_ = r.AcceptMessages(ctx, outputs, nil) // it logs what is not a stop
	}
	return err
}
