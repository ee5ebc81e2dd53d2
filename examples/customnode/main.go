// Command customnode is parqflow with one more node, written in Go:
//
//	go run ./examples/customnode serve examples/customnode/flows.json
//	curl -H 'Content-Type: application/json' -d '{"room": "cellar", "celsius": 12.5, "humidity": 80}' localhost:1880/climate
package main

import (
	"fmt"
	"math"
	"os"

	"github.com/parqflow/parqflow/cmd/app"
	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
)

func main() { os.Exit(app.Main()) }

func init() {
	flow.Register(flow.Spec{
		Type: "dew point", Category: "function", Inputs: 1, Outputs: 1,
		Help: "Adds the dew point to a row that has `celsius` and `humidity`.",
	}, newDewPoint)
}

// dewPointConfig gives the node its properties, their checks and its form in the editor.
type dewPointConfig struct {
	Column string `flow:"column,required" default:"dewPoint" label:"Column" help:"Where to put the result."`
}

func newDewPoint(n *flow.Node, c *dewPointConfig) (flow.HandlerFunc, error) {
	return func(m *flow.Msg) error {
		payload, _ := m.Get("payload")
		row, ok := payload.(*value.Object)
		if !ok {
			return fmt.Errorf("the payload must be an object, not of type %s", value.Kind(payload))
		}
		celsius, _ := row.Get("celsius")
		humidity, _ := row.Get("humidity")
		if !value.IsNumber(celsius) || !value.IsNumber(humidity) || value.Float(humidity) <= 0 {
			return fmt.Errorf("%s needs a number in celsius and one above 0 in humidity", value.Text(row))
		}
		row.Set(c.Column, dewPoint(value.Float(celsius), value.Float(humidity)))
		n.Send(m)
		return nil
	}, nil
}

// dewPoint is the Magnus formula, to a tenth of a degree.
func dewPoint(celsius, humidity float64) float64 {
	const b, c = 17.62, 243.12
	gamma := math.Log(humidity/100) + b*celsius/(c+celsius)
	return math.Round(10*c*gamma/(b-gamma)) / 10
}
