package function

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"
	"github.com/dop251/goja/parser"
	"github.com/dop251/goja/unistring"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/internal/jsregexp"
)

// scopeNames are the variables that are a node's own, in the order of function.newScope.
const scopeNames = "node, context, flow, global, env, " + textName + ", " + countName + ", " + dateName

// compiler compiles the pieces of one node's code.
type compiler struct {
	// namesLinkCall means that the code may use node.linkcall, which makes the link nodes its neighbours.
	namesLinkCall bool
	// namesSend means that it may use node.send.
	namesSend bool
	contexts  contextUse
	clock     clockUse
}

// compile turns code into a program whose value is a function of the scope,
// which returns a function of params. The code starts on the program's second line.
func (c *compiler) compile(name, params, code string) (*goja.Program, error) {
	source := fmt.Sprintf("(function(%s) { return async function(%s) {\n%s\n}})", scopeNames, params, code)
	// A source map comment would make the parser read a file.
	tree, err := parser.ParseFile(nil, name, source, 0, parser.WithDisableSourceMaps)
	var program *goja.Program
	if err == nil {
		c.prepare(tree, file.Idx(1+strings.Index(source, "async")))
		program, err = goja.CompileAST(tree, false)
	}
	if err != nil {
		return nil, syntaxError(name, strings.Split(code, "\n"), err)
	}
	return program, nil
}

// prepare adds the checks of sizes and dates to a tree. The function at start stays async only if the code awaits,
// since a promise for each message would otherwise be waste.
func (c *compiler) prepare(tree *ast.Program, start file.Idx) {
	awaits := false
	rewrite(reflect.ValueOf(tree.Body), func(expression ast.Expression) ast.Expression {
		switch x := expression.(type) {
		case *ast.AwaitExpression:
			awaits = true
		case *ast.FunctionLiteral:
			x.Async = x.Async && (awaits || x.Function != start)
		}
		c.contexts.visit(expression)
		c.clock.visit(expression)
		c.namesLinkCall = c.namesLinkCall || namesProperty(expression, "linkcall")
		c.namesSend = c.namesSend || namesProperty(expression, "send")
		return withDateCheck(withSizeChecks(expression))
	}, map[any]bool{})
}

// namesProperty reports whether an expression has the form x.name, "name" or name.
func namesProperty(expression ast.Expression, name unistring.String) bool {
	switch x := expression.(type) {
	case *ast.DotExpression:
		return x.Identifier.Name == name
	case *ast.StringLiteral:
		return x.Value == name
	case *ast.Identifier:
		return x.Name == name
	}
	return false
}

// rewrite replaces each expression in a part of a syntax tree, innermost first.
func rewrite(part reflect.Value, replace func(ast.Expression) ast.Expression, seen map[any]bool) {
	switch part.Kind() {
	case reflect.Pointer:
		if !part.IsNil() && !seen[part.Interface()] {
			seen[part.Interface()] = true
			rewrite(part.Elem(), replace, seen)
		}
	case reflect.Slice:
		for i := range part.Len() {
			rewrite(part.Index(i), replace, seen)
		}
	case reflect.Struct:
		for i := range part.NumField() {
			rewrite(part.Field(i), replace, seen)
		}
	case reflect.Interface:
		rewrite(part.Elem(), replace, seen)
		if !part.IsNil() && part.Type() == reflect.TypeFor[ast.Expression]() {
			part.Set(reflect.ValueOf(replace(part.Interface().(ast.Expression))))
		}
	}
}

func callOf(name unistring.String, at file.Idx, args ...ast.Expression) *ast.CallExpression {
	return &ast.CallExpression{Callee: &ast.Identifier{Name: name, Idx: at}, ArgumentList: args, LeftParenthesis: at, RightParenthesis: at}
}

func syntaxError(name string, lines []string, err error) error {
	line, reason := 0, err.Error()
	if list, ok := errors.AsType[parser.ErrorList](err); ok {
		line, reason = list[0].File.Position(list[0].Offset).Line-1, list[0].Message
	} else if late, ok := errors.AsType[*goja.CompilerSyntaxError](err); ok && late.File != nil {
		line, reason = late.File.Position(late.Offset).Line-1, late.Message
	}
	if line > len(lines) {
		return fmt.Errorf("%s has a syntax error at its end, line %d: a bracket or quote is missing or one too many", name, len(lines))
	}
	line = max(line, 1)
	if strings.Contains(reason, "not supported") {
		return flow.Unsupported(fmt.Errorf("%s, line %d: %s", name, line, reason))
	}
	return fmt.Errorf("%s has a syntax error in line %d: %s: %.80s", name, line, reason, strings.TrimSpace(lines[line-1]))
}

// thrown is an error that the code threw, with the text that Node-RED gives it.
type thrown struct {
	text, part   string
	line, column int
}

func (t *thrown) Error() string { return t.text }

// CodeLine tells the editor where the error was thrown. The line is 0 if that is unknown.
func (t *thrown) CodeLine() (part string, line int) { return t.part, t.line }

var (
	userFrame       = regexp.MustCompile(`(On Message|On Start|On Stop):(\d+):(\d+)`)
	missingProperty = regexp.MustCompile(`^TypeError: Cannot read property ('.*') of (undefined|null)`)
)

// locate takes the first place in the user's code that a stack trace names.
func (t *thrown) locate(stack string) {
	if at := userFrame.FindStringSubmatch(stack); at != nil {
		t.part = at[1]
		t.line, _ = strconv.Atoi(at[2])
		t.column, _ = strconv.Atoi(at[3])
		t.line--
	}
}

// errorOf describes a thrown value. It may run code, so it belongs in a turn.
// The stack locates a value that is not an Error, and so has no stack of its own.
func (e *engine) errorOf(v goja.Value, stack ...goja.StackFrame) error {
	o, isObject := v.(*goja.Object)
	if !isObject || o.ClassName() != "Error" {
		t := &thrown{text: e.text(v)}
		if len(stack) > 0 {
			t.locate(stack[0].Position().String())
		}
		return t
	}
	t := &thrown{text: missingProperty.ReplaceAllString(o.String(), "TypeError: Cannot read properties of $2 (reading $1)")}
	if strings.HasPrefix(t.text, "RangeError: match timeout") { // the rest is the whole input
		t.text = "RangeError: " + jsregexp.ErrTimeout.Error()
	}
	t.locate(e.text(o.Get("stack")))
	if strings.HasPrefix(t.text, "ReferenceError") {
		t.text = fmt.Sprintf("ReferenceError: %s (line %d, col %d)", t.text, t.line, t.column)
	}
	return t
}
