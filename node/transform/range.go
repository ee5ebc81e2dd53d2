package transform

import (
	"log/slog"
	"math"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/node/internal/prop"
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
	n.MarkTimeless()
	if c.MinIn > c.MaxIn {
		c.MinIn, c.MaxIn, c.MinOut, c.MaxOut = c.MaxIn, c.MinIn, c.MaxOut, c.MinOut
	}
	if c.Round {
		c.MinOut, c.MaxOut = math.Ceil(c.MinOut), math.Floor(c.MaxOut)
	}
	return prop.Handler(n, c.Property, func(_ *flow.Msg, v any) (any, bool, error) {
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
