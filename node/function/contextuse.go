package function

import (
	"slices"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/unistring"

	"github.com/parqflow/parqflow/flow"
)

// contextUse finds in a syntax tree the shared contexts that code can reach. It reaches them only through variables:
// flow and global themselves, context and node where they are passed on or indexed, and eval, which sees them all.
// Comments, strings and the properties of other objects play no part.
type contextUse struct {
	flow, global bool
	// escapes counts the uses of context, node and eval, less those of the form context.name or node.name.
	escapes int
}

// evaluators are the methods of RED.util that take the name of a context as text.
var evaluators = []unistring.String{"evaluateNodeProperty", "evaluateJSONataExpression"}

// visit takes each expression of the code once.
func (u *contextUse) visit(expression ast.Expression) {
	switch x := expression.(type) {
	case *ast.Identifier:
		u.variable(x.Name)
	case *ast.ObjectLiteral:
		for _, property := range x.Value {
			if short, ok := property.(*ast.PropertyShort); ok {
				u.variable(short.Name.Name)
			}
		}
	case *ast.DotExpression:
		name := x.Identifier.Name
		if (isNamed(x.Left, "context") || isNamed(x.Left, "node")) && name != "__proto__" {
			u.escapes--
			u.variable(name)
		} else if slices.Contains(evaluators, name) {
			u.escapes++
		}
	}
}

func (u *contextUse) variable(name unistring.String) {
	switch name {
	case "flow":
		u.flow = true
	case "global":
		u.global = true
	case "context", "node", "eval":
		u.escapes++
	}
}

func (u *contextUse) declare(n *flow.Node) {
	if u.flow || u.escapes > 0 {
		n.UsesContext("flow")
	}
	if u.global || u.escapes > 0 {
		n.UsesContext("global")
	}
}
