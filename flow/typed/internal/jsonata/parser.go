package jsonata

import (
	"strings"

	"github.com/parqflow/parqflow/flow/value"
)

// precedence says how tightly each operator binds what is on its left.
var precedence = map[string]int{
	":=": 10, "?": 20, "or": 25, "and": 30,
	"=": 40, "!=": 40, "<": 40, "<=": 40, ">": 40, ">=": 40, "in": 40, "~>": 40, "^": 40, "?:": 40, "??": 40,
	"+": 50, "-": 50, "&": 50, "*": 60, "/": 60, "%": 60, "{": 70, ".": 75, "[": 80, "(": 80, "@": 80, "#": 80,
}

const negationPrecedence = 70

type parser struct {
	lexer
	depth      int
	usesParent bool
	references []string
}

func parse(text string) *Expression {
	p := &parser{lexer: lexer{source: text}}
	p.advance()
	root := p.expression(0)
	if p.token.kind != endToken {
		p.unexpected("an operator")
	}
	return &Expression{root: root, usesParent: p.usesParent, references: p.references}
}

func (p *parser) unexpected(wanted string) {
	if p.token.kind == endToken {
		p.failAt(p.token.start, "expected %s, but the expression ends", wanted)
	}
	p.failAt(p.token.start, "expected %s, found %s", wanted, p.source[p.token.start:p.pos])
}

func (p *parser) at(symbol string) bool { return p.token.kind == symbolToken && p.token.text == symbol }

func (p *parser) accept(symbol string) bool {
	found := p.at(symbol)
	if found {
		p.advance()
	}
	return found
}

func (p *parser) expect(symbol string) {
	if !p.accept(symbol) {
		p.unexpected(symbol)
	}
}

// list reads items with commas between them, through closer.
func list[T any](p *parser, closer string, item func() T) (items []T) {
	for more := !p.at(closer); more; more = p.accept(",") {
		items = append(items, item())
	}
	p.expect(closer)
	return items
}

func (p *parser) any() node { return p.expression(0) }

func (p *parser) expression(above int) node {
	defer func(depth int) { p.depth = depth }(p.depth)
	p.deepen()
	left := p.operand()
	for p.token.kind == symbolToken && precedence[p.token.text] > above {
		operator := p.token.text
		p.deepen()
		p.advance()
		left = p.operation(left, operator)
	}
	return left
}

func (p *parser) deepen() {
	p.depth++
	if p.depth > value.MaxDepth {
		p.failAt(p.token.start, "the expression is nested too deeply")
	}
}

func (p *parser) operand() node {
	t := p.token
	if p.at("/") {
		re := p.regex()
		p.advance()
		return literal{matcher(re)}
	}
	if t.kind == endToken {
		p.unexpected("a value")
	}
	p.advance()
	switch {
	case t.kind == literalToken:
		return literal{t.value}
	case t.kind == variableToken:
		p.references = append(p.references, t.text)
		return reference(t.text)
	case t.kind == symbolToken:
		return p.prefixed(t)
	case (t.text == "function" || t.text == "λ") && p.accept("("):
		return p.lambda()
	}
	return pathOf(name(t.text))
}

func (p *parser) prefixed(t token) node {
	switch t.text {
	case "and", "or", "in":
		return pathOf(name(t.text))
	case "-":
		return negation{p.expression(negationPrecedence)}
	case "*":
		return wildcard{}
	case "**":
		return descendants{}
	case "%":
		p.usesParent = true
		return parent{}
	case "(":
		return p.block()
	case "[":
		return &array{elements: list(p, "]", p.element)}
	case "{":
		return p.grouping()
	case "|":
		return p.transform()
	}
	p.failAt(t.start, "expected a value, found %s", t.text)
	return nil
}

func (p *parser) operation(left node, operator string) node {
	switch operator {
	case ".":
		return joinPaths(left, p.expression(precedence["."]))
	case "[":
		return p.predicate(left)
	case "{":
		return withGrouping(left, p.grouping())
	case "^":
		p.expect("(")
		return withSort(left, list(p, ")", p.sortTerm))
	case "@", "#":
		return withVariable(left, operator, p.variable())
	case "(":
		return &call{callee: left, args: list(p, ")", p.argument)}
	case "?":
		return p.condition(left)
	case "?:", "??":
		return fallback{first: left, second: p.any(), ifFalsy: operator == "?:"}
	case ":=":
		return p.assignment(left)
	case "~>":
		return chain(left, p.expression(precedence[operator]))
	}
	return &binary{operator, left, p.expression(precedence[operator])}
}

func (p *parser) variable() string {
	if p.token.kind != variableToken {
		p.unexpected("a variable such as $row")
	}
	variable := p.token.text
	p.advance()
	return variable
}

func (p *parser) assignment(left node) node {
	target, ok := left.(reference)
	if !ok {
		p.failAt(p.token.start, "the left side of := must be a variable such as $total")
	}
	return assignment{string(target), p.expression(precedence[":="] - 1)}
}

func (p *parser) condition(test node) node {
	c := &condition{test: test, then: p.any(), otherwise: literal{undefined}}
	if p.accept(":") {
		c.otherwise = p.any()
	}
	return c
}

func (p *parser) block() node {
	var b block
	for more := true; more && !p.at(")"); more = p.accept(";") {
		b = append(b, p.any())
	}
	p.expect(")")
	return b
}

func (p *parser) element() node {
	first := p.any()
	if p.accept("..") {
		return span{first, p.any()}
	}
	return first
}

// argument gives nil for the ? of a partial application.
func (p *parser) argument() node {
	if p.accept("?") {
		return nil
	}
	return p.any()
}

func (p *parser) predicate(left node) node {
	if p.accept("]") {
		return withArrayKept(left)
	}
	filter := p.any()
	p.expect("]")
	return withFilter(left, filter)
}

func (p *parser) sortTerm() sortTerm {
	descending := !p.accept("<") && p.accept(">")
	return sortTerm{p.any(), descending}
}

func (p *parser) grouping() grouping {
	return list(p, "}", func() pair {
		key := p.any()
		p.expect(":")
		return pair{key, p.any()}
	})
}

func (p *parser) lambda() node {
	l := &lambda{params: list(p, ")", p.variable)}
	if p.at("<") {
		text, _, _ := strings.Cut(p.rest(), "{")
		p.pos += len(text)
		p.advance()
		l.signature = parseSignature(text)
	}
	p.expect("{")
	l.body = p.any()
	p.expect("}")
	return l
}

func (p *parser) transform() node {
	t := &transform{where: p.any(), remove: literal{undefined}}
	p.expect("|")
	t.update = p.any()
	if p.accept(",") {
		t.remove = p.any()
	}
	p.expect("|")
	return t
}
