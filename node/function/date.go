package function

import (
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
)

// goja reads a long run of digits, such as milliseconds that came as text, as a day in the year 0.
// JavaScript finds no date in it, and neither must a row. So `new Date(x)` is compiled as `new Date(__date(x))`.
const dateName = "__date"

func withDateCheck(expression ast.Expression) ast.Expression {
	if x, ok := expression.(*ast.NewExpression); ok && len(x.ArgumentList) == 1 {
		_, isSpread := x.ArgumentList[0].(*ast.SpreadElement)
		if class, ok := x.Callee.(*ast.Identifier); ok && class.Name == "Date" && !isSpread {
			x.ArgumentList[0] = callOf(dateName, x.LeftParenthesis, x.ArgumentList[0])
		}
	}
	return expression
}

func checkDate(call goja.FunctionCall) goja.Value {
	if result := refuseDigits(call); result != nil {
		return result
	}
	return call.Argument(0)
}

// refuseDigits returns NaN for text that is a number too long to be a year, and otherwise nil.
func refuseDigits(call goja.FunctionCall) goja.Value {
	const longestYear = 6
	if text, ok := call.Argument(0).(goja.String); ok && text.Length() > longestYear {
		if whole, _, _ := strings.Cut(text.String(), "."); len(whole) > longestYear && strings.Trim(whole, "0123456789") == "" {
			return goja.NaN()
		}
	}
	return nil
}
