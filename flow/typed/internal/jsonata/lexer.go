package jsonata

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/jsregexp"
	"github.com/parqflow/parqflow/internal/numeral"
)

type tokenKind int

const (
	endToken tokenKind = iota
	symbolToken
	nameToken
	variableToken
	literalToken
)

type token struct {
	kind  tokenKind
	text  string
	value any
	start int
}

const (
	symbols = ".[]{}(),@#;:?+-*/%|=<>^&!~"
	spaces  = " \t\n\r\v"
)

var pairedSymbols = []string{"..", ":=", "!=", "<=", ">=", "**", "~>", "?:", "??"}

type lexer struct {
	source string
	pos    int
	token  token
}

func (l *lexer) failAt(at int, format string, args ...any) {
	fail("%s (at character %d)", fmt.Sprintf(format, args...), utf8.RuneCountInString(l.source[:at])+1)
}

func (l *lexer) rest() string { return l.source[l.pos:] }

func (l *lexer) skipSpace() {
	for {
		l.pos = len(l.source) - len(strings.TrimLeft(l.rest(), spaces))
		if !strings.HasPrefix(l.rest(), "/*") {
			return
		}
		l.pos++
		l.until("*/", "comment")
	}
}

// until steps over an opening character, and returns the text before closer.
func (l *lexer) until(closer, what string) string {
	text, _, found := strings.Cut(l.source[l.pos+1:], closer)
	if !found {
		l.failAt(l.pos, "the %s is not closed", what)
	}
	l.pos += 1 + len(text) + len(closer)
	return text
}

func (l *lexer) advance() {
	l.skipSpace()
	start := l.pos
	l.token = l.scan()
	l.token.start = start
}

func (l *lexer) scan() token {
	rest := l.rest()
	switch {
	case rest == "":
		return token{kind: endToken}
	case strings.IndexByte(symbols, rest[0]) >= 0:
		return l.symbol()
	case rest[0] == '"' || rest[0] == '\'':
		return token{kind: literalToken, value: l.quoted()}
	case rest[0] == '`':
		return token{kind: nameToken, text: l.until("`", "quoted name")}
	case '0' <= rest[0] && rest[0] <= '9':
		return l.number()
	}
	return l.word()
}

func (l *lexer) symbol() token {
	text := l.rest()[:1]
	for _, pair := range pairedSymbols {
		if strings.HasPrefix(l.rest(), pair) {
			text = pair
		}
	}
	l.pos += len(text)
	return token{kind: symbolToken, text: text}
}

func (l *lexer) number() token {
	text := strings.TrimSuffix(numeral.DecimalPrefix(l.rest()), ".") // the dot starts a range or a step
	l.pos += len(text)
	finite(value.Float(text))
	return token{kind: literalToken, value: value.Number(text)}
}

func (l *lexer) word() token {
	text := l.rest()
	if end := strings.IndexAny(text, symbols+spaces); end >= 0 {
		text = text[:end]
	}
	l.pos += len(text)
	switch text {
	case "and", "or", "in":
		return token{kind: symbolToken, text: text}
	case "true", "false":
		return token{kind: literalToken, value: text == "true"}
	case "null":
		return token{kind: literalToken}
	}
	if name, ok := strings.CutPrefix(text, "$"); ok {
		return token{kind: variableToken, text: name}
	}
	return token{kind: nameToken, text: text}
}

// quoted reads a string by respelling it as JSON, whose escapes it shares.
func (l *lexer) quoted() any {
	start, asJSON := l.pos, []byte{'"'}
	for l.pos++; l.pos < len(l.source) && l.source[l.pos] != l.source[start]; l.pos++ {
		switch c := l.source[l.pos]; {
		case c == '\\' && l.pos+1 < len(l.source):
			l.pos++
			asJSON = append(asJSON, c, l.source[l.pos])
		case c == '"' || c < ' ':
			asJSON = fmt.Appendf(asJSON, `\u%04x`, c)
		default:
			asJSON = append(asJSON, c)
		}
	}
	if l.pos == len(l.source) {
		l.failAt(start, "the string is not closed")
	}
	l.pos++
	text, err := value.Parse(append(asJSON, '"'))
	if err != nil {
		l.failAt(start, `the string has an unknown escape; write \\ for a backslash`)
	}
	return text
}

// regex reads a pattern whose opening slash is the current token.
func (l *lexer) regex() *jsregexp.Regexp {
	start, depth := l.pos, 0
	for ; l.pos < len(l.source) && (l.source[l.pos] != '/' || depth > 0); l.pos++ {
		switch l.source[l.pos] {
		case '\\':
			l.pos++
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth--
		}
	}
	if l.pos >= len(l.source) || l.pos == start {
		l.failAt(start-1, "the regular expression is empty or not closed")
	}
	pattern, after := l.source[start:l.pos], l.source[l.pos+1:]
	flags := after[:len(after)-len(strings.TrimLeft(after, "im"))]
	l.pos += 1 + len(flags)
	return must(jsregexp.Compile(pattern, flags))
}
