package typed_test

import (
	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/typed"
)

// This node sets a property of the message to a constant, another property or the result of a JSONata expression.
func Example() {
	type config struct {
		Property string `flow:"property" default:"payload"`
		To       string `flow:"to,required"`
		ToType   string `flow:"toType" default:"str" choices:"str,num,msg,flow,global,env,jsonata"`
	}
	flow.Register(flow.Spec{Type: "set", Category: "function", Inputs: 1, Outputs: 1}, func(n *flow.Node, c *config) (flow.HandlerFunc, error) {
		property, err := typed.ParseProperty(n, "msg", c.Property)
		if err != nil {
			return nil, err
		}
		to, err := typed.Parse(n, c.ToType, c.To)
		if err != nil {
			return nil, err
		}
		return func(m *flow.Msg) error {
			v, defined, err := to.Eval(n, m.Object)
			if err != nil {
				return err
			}
			if !defined {
				property.Delete(n, m.Object)
			} else if err := property.Set(n, m.Object, v); err != nil {
				return err
			}
			n.Send(m)
			return nil
		}, nil
	})
}
