package proppath

import (
	"errors"
	"fmt"
	"strings"

	"github.com/parqflow/parqflow/flow/value"
)

// Path names a property, as in payload.rows[0]["oil temp"] or payload[msg.topic].
// The zero Path names nothing: it finds no value and cannot be set.
type Path struct {
	text  string
	steps []step
}

type step struct {
	key   string
	index bool  // a missing parent is made an array, as Node-RED does for a[0] and a.0.b but not for a.0
	ref   *Path // the key is this property of the message
}

// Parse reads a Node-RED property expression. A leading "msg." is dropped.
func Parse(text string) (Path, error) {
	steps, err := parseSteps(strings.TrimPrefix(text, "msg."), 0)
	if err != nil {
		return Path{}, fmt.Errorf("invalid property expression %q: %w", text, err)
	}
	return Path{text: text, steps: steps}, nil
}

// MustParse is Parse for a constant. It panics if text is invalid.
func MustParse(text string) Path {
	path, err := Parse(text)
	if err != nil {
		panic(err)
	}
	return path
}

// String returns the path as it was written.
func (p Path) String() string { return p.text }

func parseSteps(text string, depth int) (steps []step, err error) {
	for first := true; first || text != ""; first = false {
		var next step
		switch {
		case len(steps)+depth >= value.MaxDepth:
			err = errors.New("it has too many parts")
		case strings.HasPrefix(text, "["):
			next, text, err = parseBracket(text[1:], depth)
		case first && startsQuoted(text):
			next, text, err = parseQuoted(text, "")
		case first:
			next, text, err = parseName(text)
		case text[0] == '.':
			next, text, err = parseName(text[1:])
		default:
			err = fmt.Errorf("expected . or [ before %q", text)
		}
		if err != nil {
			return nil, err
		}
		steps = append(steps, next)
	}
	return steps, nil
}

func isIndex(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

func parseName(text string) (step, string, error) {
	end := strings.IndexAny(text, ".[]'\" ")
	if end < 0 {
		end = len(text)
	}
	if end < len(text) && text[end] == ' ' {
		return step{}, "", errors.New(`a name with a space goes in brackets, as in payload["oil temp"]`)
	}
	if end == 0 {
		return step{}, "", errors.New("a name is missing")
	}
	return step{key: text[:end], index: isIndex(text[:end]) && strings.HasPrefix(text[end:], ".")}, text[end:], nil
}

func startsQuoted(text string) bool { return strings.IndexAny(text, `"'`) == 0 }

func parseQuoted(text, closer string) (step, string, error) {
	key, rest, closed := strings.Cut(text[1:], text[:1])
	if key == "" || !closed || !strings.HasPrefix(rest, closer) {
		return step{}, "", errors.New("a quoted name is empty or not closed")
	}
	return step{key: key}, rest[len(closer):], nil
}

// parseBracket reads what follows an opening bracket, through the closing one.
func parseBracket(text string, depth int) (step, string, error) {
	if startsQuoted(text) {
		return parseQuoted(text, "]")
	}
	end := closingBracket(text)
	if end < 0 {
		return step{}, "", errors.New("a [ is not closed")
	}
	inside, rest := text[:end], text[end+1:]
	if isIndex(inside) {
		return step{key: inside, index: true}, rest, nil
	}
	if !strings.HasPrefix(inside, "msg.") && !strings.HasPrefix(inside, "msg[") {
		return step{}, "", fmt.Errorf("[%s] must hold a number, a quoted name or a msg property", inside)
	}
	steps, err := parseSteps(strings.TrimPrefix(inside[len("msg"):], "."), depth+1)
	return step{ref: &Path{text: inside, steps: steps}}, rest, err
}

func closingBracket(text string) int {
	open := 1
	var quote rune
	for i, c := range text {
		switch {
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case c == '[':
			open++
		case c == ']':
			open--
			if open == 0 {
				return i
			}
		}
	}
	return -1
}
