package typed

import (
	"fmt"
	"regexp"
	"sync"

	"github.com/parqflow/parqflow/flow/typed/internal/jsonata"
	"github.com/parqflow/parqflow/flow/value"
)

// Expression is a JSONata expression with Node-RED's additions: $env,
// $flowContext, $globalContext, $moment and $clone.
type Expression struct {
	expr *jsonata.Expression
	// An expression that says msg.payload in place of payload is given {"msg": ...}.
	wrapsMessage bool
}

var contextFunctions = map[string]string{"flowContext": "flow", "globalContext": "global"}

var namesMessage = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|[^\w'".])msg(?:$|[^\w'"])`) })

// Compile parses an expression.
func Compile(s Scope, text string) (*Expression, error) {
	expr, err := jsonata.Compile(text)
	if err != nil {
		return nil, fmt.Errorf("invalid JSONata expression: %w", err)
	}
	for name, scope := range contextFunctions {
		if expr.MayUse(name) {
			s.UsesContext(scope)
		}
	}
	if expr.MayUse("now") || expr.MayUse("millis") || expr.MayUse("moment") {
		s.UsesClock()
	}
	return &Expression{expr, namesMessage().MatchString(text)}, nil
}

// Eval runs the expression on a message, or on any other value. The result is the caller's own; ok is
// false if it is undefined. Variables, which may be nil, adds values such as $I and $N.
func (e *Expression) Eval(s Scope, msg any, variables *value.Object) (result any, ok bool, err error) {
	if e.wrapsMessage {
		msg = value.NewObject("msg", msg)
	}
	result, ok, err = e.expr.Evaluate(msg, func(name string) (any, bool) {
		if variables != nil && variables.Has(name) {
			v, _ := variables.Peek(name)
			return value.Resolve(v), true
		}
		added := addition(s, name)
		return added, added != nil
	})
	if err != nil {
		return nil, false, fmt.Errorf("JSONata expression failed: %w", err)
	}
	return result, ok, nil
}

func addition(s Scope, name string) jsonata.Func {
	scope, isContext := contextFunctions[name]
	if !isContext && name != "env" {
		return nil
	}
	return func(args []any) (any, bool, error) {
		if len(args) == 0 {
			return nil, false, fmt.Errorf("$%s needs a name", name)
		}
		if !isContext {
			return envOrBlank(s, value.String(args[0])), true, nil
		}
		property, err := ParseProperty(s, scope, value.String(args[0]))
		if err != nil {
			return nil, false, err
		}
		v, ok := property.Peek(s, &value.Object{})
		return v, ok, nil
	}
}
