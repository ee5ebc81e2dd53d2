package node

import (
	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/typed"
	"github.com/parqflow/parqflow/flow/value"
)

func init() {
	flow.RegisterEnvType("jsonata", func(text string, lookup func(string) (any, bool)) (any, error) {
		expression, err := typed.Compile(text)
		if err != nil {
			return nil, err
		}
		result, _, err := expression.Eval(envScope(lookup), &value.Object{}, nil)
		return result, err
	})
}

// envScope is what the expression of an environment variable sees. It runs before there is any context.
type envScope func(name string) (any, bool)

func (s envScope) Env(name string) (any, bool)                 { return s(name) }
func (envScope) ContextValues(string, int, bool) *value.Object { return &value.Object{} }
