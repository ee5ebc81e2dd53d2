package node

import (
	"fmt"
	"log/slog"
	"math"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
)

func init() {
	flow.Register(flow.Spec{
		Type: "range", Category: "function", Inputs: 1, Outputs: 1,
		Help: "Scales a number from one range to another, such as 4 to 20 mA into 0 to 100 %.\n\n" +
			"Text is read as a number. A message whose value is no number is dropped; one without the property passes unchanged.",
	}, newRange)
}

type rangeConfig struct {
	Property string  `flow:"property" label:"Property" default:"payload"`
	Action   string  `flow:"action" label:"Outside the range" default:"scale" choices:"scale,clamp,roll,drop" help:"Scale the value anyway, hold it at the nearer end, wrap it round, or drop the message."`
	MinIn    float64 `flow:"minin" label:"Input from"`
	MaxIn    float64 `flow:"maxin" label:"Input to"`
	MinOut   float64 `flow:"minout" label:"Output from"`
	MaxOut   float64 `flow:"maxout" label:"Output to"`
	Round    bool    `flow:"round" label:"Round to a whole number"`
}

func newRange(n *flow.Node, c *rangeConfig) (flow.HandlerFunc, error) {
	if c.MinIn > c.MaxIn {
		c.MinIn, c.MaxIn, c.MinOut, c.MaxOut = c.MaxIn, c.MinIn, c.MaxOut, c.MinOut
	}
	if c.Round {
		c.MinOut, c.MaxOut = math.Ceil(c.MinOut), math.Floor(c.MaxOut)
	}
	return propertyHandler(n, c.Property, func(_ *flow.Msg, v any) (any, bool, error) {
		number := value.Float(v)
		if math.IsNaN(number) {
			n.Logf(slog.LevelInfo, "dropped a value that is not a number: %.80s", value.Text(v))
			return nil, false, nil
		}
		inside := number >= c.MinIn && number <= c.MaxIn
		return value.FromFloat(c.scale(number)), inside || c.Action != "drop", nil
	})
}

func (c *rangeConfig) scale(number float64) float64 {
	width := c.MaxIn - c.MinIn
	switch c.Action {
	case "clamp":
		number = min(max(number, c.MinIn), c.MaxIn)
	case "roll":
		number = math.Mod(math.Mod(number-c.MinIn, width)+width, width) + c.MinIn
	}
	// The conversion keeps the compiler from fusing the operations, which would round differently on ARM.
	scaled := float64((number-c.MinIn)/width*(c.MaxOut-c.MinOut)) + c.MinOut
	if c.Round {
		return math.Floor(scaled + 0.5)
	}
	return scaled
}

// propertyHandler makes a node that converts one property of each message, by
// default the payload. The value may be Lazy. A message without it passes unchanged.
func propertyHandler(n *flow.Node, property string, convert func(m *flow.Msg, v any) (result any, send bool, err error)) (flow.HandlerFunc, error) {
	if property == "" {
		property = "payload"
	}
	path, err := value.ParsePath(property)
	return func(m *flow.Msg) error {
		if v, ok := path.Peek(m.Object); ok {
			result, send, err := convert(m, v)
			if err != nil || !send {
				return err
			}
			if err := path.Set(m.Object, result); err != nil {
				return err
			}
		} else if !path.Reachable(m.Object) {
			return fmt.Errorf("cannot read msg.%s: the object that should hold it is missing", path)
		}
		n.Send(m)
		return nil
	}, err
}
