package schema

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/parqflow/parqflow/internal/jsonstring"
	"github.com/parqflow/parqflow/internal/textfmt"
)

// jsonText is the grammar of JSON over valid UTF-8. Its methods take a position and return the one
// after what they read, or -1 once failure is set.
type jsonText struct {
	s        string
	maxDepth int
	// line and column say where s starts in the whole input, counted from 0.
	line, column int
	failure      error
	scratch
}

type scratch struct{ unescaped, lookup []byte }

// at returns the byte at i, or 0 past the end.
func (j *jsonText) at(i int) byte {
	if uint(i) < uint(len(j.s)) {
		return j.s[i]
	}
	return 0
}

func isJSONSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }

func (j *jsonText) skipSpace(i int) int {
	for isJSONSpace(j.at(i)) {
		i++
	}
	return i
}

// position returns the line and column of i in the whole input, counted from 0.
func (j *jsonText) position(i int) (line, column int) {
	before := j.s[:i]
	lineStart := strings.LastIndexByte(before, '\n') + 1
	if column = utf8.RuneCountInString(before[lineStart:]); lineStart == 0 {
		column += j.column
	}
	return j.line + strings.Count(before, "\n"), column
}

func (j *jsonText) fail(kind error, i int, problem string) int {
	line, column := j.position(i)
	j.failure = Errorf(kind, "JSON line %d, column %d: %s", line+1, column+1, problem)
	return -1
}

func (j *jsonText) expected(i int, what string) int {
	if i >= len(j.s) {
		return j.fail(ErrMalformed, len(j.s), "expected "+what+", but the input ends; it may have been cut short")
	}
	found, _, _ := strings.Cut(j.s[i:min(i+20, len(j.s))], "\n")
	return j.fail(ErrMalformed, i, "expected "+what+", but found "+quote(strings.ToValidUTF8(found, "")))
}

func (j *jsonText) tooDeep(i int) int {
	return j.fail(ErrTooLarge, i, "values are nested more than "+strconv.Itoa(j.maxDepth)+" levels deep")
}

// member reads up to an object's next value: from its opening brace if first, else from the end of a value.
// At the object's end, or on failure, more is false. The name is valid until the next string is read.
func (j *jsonText) member(i int, first bool) (name string, end int, more bool) {
	if first {
		i++
	}
	if i = j.skipSpace(i); j.at(i) == '}' {
		return "", i + 1, false
	}
	if !first {
		if j.at(i) != ',' {
			return "", j.expected(i, "a comma or }"), false
		}
		i = j.skipSpace(i + 1)
	}
	if j.at(i) != '"' {
		return "", j.expected(i, "a field name in double quotes"), false
	}
	if name, i = j.string(i); i < 0 {
		return "", i, false
	}
	if i = j.skipSpace(i); j.at(i) != ':' {
		return "", j.expected(i, "a colon"), false
	}
	return name, j.skipSpace(i + 1), true
}

// members calls read at each value of the object that opens at i.
func (j *jsonText) members(i, depth int, read func(name string, i int) int) int {
	if depth > j.maxDepth {
		return j.tooDeep(i)
	}
	for first := true; i >= 0; first = false {
		name, at, more := j.member(i, first)
		if !more {
			return at
		}
		i = read(name, at)
	}
	return i
}

// elements calls read at each value of the array that opens at i.
func (j *jsonText) elements(i, depth int, read func(i int) int) int {
	if depth > j.maxDepth {
		return j.tooDeep(i)
	}
	if i = j.skipSpace(i + 1); j.at(i) == ']' {
		return i + 1
	}
	for {
		if i = read(i); i < 0 {
			return i
		}
		switch i = j.skipSpace(i); j.at(i) {
		case ']':
			return i + 1
		case ',':
			i = j.skipSpace(i + 1)
		default:
			return j.expected(i, "a comma or ]")
		}
	}
}

// skipValue checks a value. Depth is its own level, if it is an array or object.
func (j *jsonText) skipValue(i, depth int) (end int) {
	switch j.at(i) {
	case '{':
		return j.members(i, depth, func(_ string, i int) int { return j.skipValue(i, depth+1) })
	case '[':
		return j.elements(i, depth, func(i int) int { return j.skipValue(i, depth+1) })
	case '"':
		_, end = j.string(i)
	default:
		if _, _, end, _ = scanNumber(j.s, i); end == i {
			_, _, end = j.word(i)
		}
	}
	return end
}

func (j *jsonText) word(i int) (t tag, bits int64, end int) {
	for w := range jsonWords {
		if word := &jsonWords[w]; j.at(i) == word.text[0] && strings.HasPrefix(j.s[i:], word.text) {
			return word.tag, int64(word.bits), i + len(word.text)
		}
	}
	return tagNull, 0, j.expected(i, "a value")
}

// string reads the string that opens at i. The text is valid until the next call.
func (j *jsonText) string(i int) (text string, end int) {
	s := j.s[i+1:]
	if n := jsonstring.Plain(s); n < len(s) && s[n] == '"' {
		return s[:n], i + n + 2
	}
	return j.escapedString(i)
}

func (j *jsonText) escapedString(start int) (text string, end int) {
	j.unescaped = j.unescaped[:0]
	for i := start + 1; i < len(j.s); i++ {
		switch c := j.s[i]; {
		case c == '"':
			return view(j.unescaped), i + 1
		case c < ' ':
			return "", j.fail(ErrMalformed, i, "a string holds a line break or control character; is its closing quote missing?")
		case c != '\\':
			plain := jsonstring.Plain(j.s[i:])
			j.unescaped = append(j.unescaped, j.s[i:i+plain]...)
			i += plain - 1
		default:
			r, size := jsonstring.Unescape(j.s[i:])
			if size == 0 {
				return "", j.expected(i, `an escape such as \n, \\ or \u00b0`)
			}
			j.unescaped = utf8.AppendRune(j.unescaped, r)
			i += size - 1
		}
	}
	return "", j.expected(len(j.s), "a closing quote")
}

// compact returns a checked value without spaces. Python's bare NaN and Infinity are put
// in quotes, so that any reader can parse the text.
func (j *jsonText) compact(from, to int) string {
	s := j.s[from:to]
	if !strings.ContainsAny(s, " \t\r\nNI") {
		return s
	}
	var out []byte
	for i := from; i < to; {
		end := i + 1
		switch c := j.s[i]; {
		case isJSONSpace(c):
		case c == '"':
			_, end = j.string(i)
			out = append(out, j.s[i:end]...)
		case c == 'N' || c == 'I' || c == '-' && j.at(end) == 'I':
			_, _, end = j.word(i)
			out = textfmt.AppendQuoted(out, j.s[i:end])
		default:
			out = append(out, c)
		}
		i = end
	}
	return view(out)
}
