package function

import (
	"slices"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/unistring"
)

// clockUse finds in a syntax tree whether code can read the present time. If it is above 0, it can.
// It counts the names that lead to the clock, less the uses of Date that only convert a given time.
type clockUse int

// visit takes each expression of the code once.
func (u *clockUse) visit(expression ast.Expression) {
	switch x := expression.(type) {
	case *ast.Identifier:
		switch x.Name {
		case "Date", "Intl", "setTimeout", "setInterval", "eval", "Function", "globalThis", "RED":
			*u++
		}
	case *ast.NewExpression:
		if isNamed(x.Callee, "Date") && len(x.ArgumentList) > 0 {
			if _, mayBeEmpty := x.ArgumentList[0].(*ast.SpreadElement); !mayBeEmpty {
				*u--
			}
		}
	case *ast.DotExpression:
		name := x.Identifier.Name
		if isNamed(x.Left, "Date") && (name == "parse" || name == "UTC") || isNamed(x.Left, "RED") {
			*u--
		} else if slices.Contains(evaluators, name) {
			*u++
		}
	}
}

func isNamed(expression ast.Expression, name unistring.String) bool {
	variable, ok := expression.(*ast.Identifier)
	return ok && variable.Name == name
}
