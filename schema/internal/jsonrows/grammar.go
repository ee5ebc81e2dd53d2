package jsonrows

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/parqflow/parqflow/internal/jsonstring"
	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/internal/textfmt"
)

// scanner is the grammar of JSON over valid UTF-8. Its methods take a position and return the one
// after what they read, or -1 once failure is set.
type scanner struct {
	s        string
	maxDepth int
	// line and column say where s starts in the whole input, counted from 0.
	line, column int
	failure      error
	scratch
}

type scratch struct{ unescaped, lookup []byte }

// at returns the byte at i, or 0 past the end.
func (j *scanner) at(i int) byte {
	if uint(i) < uint(len(j.s)) {
		return j.s[i]
	}
	return 0
}

func isJSONSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }

func (j *scanner) skipSpace(i int) int {
	for isJSONSpace(j.at(i)) {
		i++
	}
	return i
}

// position returns the line and column of i in the whole input, counted from 0.
func (j *scanner) position(i int) (line, column int) {
	before := j.s[:i]
	lineStart := strings.LastIndexByte(before, '\n') + 1
	column = utf8.RuneCountInString(before[lineStart:])
	if lineStart == 0 {
		column += j.column
	}
	return j.line + strings.Count(before, "\n"), column
}

func (j *scanner) fail(kind error, i int, problem string) int {
	line, column := j.position(i)
	j.failure = fault.OnLine(line+1, fault.Errorf(kind, "JSON line %d, column %d: %s", line+1, column+1, problem))
	return -1
}

func (j *scanner) expected(i int, what string) int {
	if i >= len(j.s) {
		return j.fail(fault.ErrMalformed, len(j.s), "expected "+what+", but the input ends; it may have been cut short")
	}
	found, _, _ := strings.Cut(j.s[i:min(i+20, len(j.s))], "\n")
	return j.fail(fault.ErrMalformed, i, "expected "+what+", but found "+fault.Quote(strings.ToValidUTF8(found, "")))
}

func (j *scanner) tooDeep(i int) int {
	return j.fail(fault.ErrTooLarge, i, "values are nested more than "+strconv.Itoa(j.maxDepth)+" levels deep")
}

// member reads up to an object's next value: from its opening brace if first, else from the end of a value.
// At the object's end, or on failure, more is false. The name is valid until the next string is read.
func (j *scanner) member(i int, first bool) (name string, end int, more bool) {
	if first {
		i++
	}
	i = j.skipSpace(i)
	if j.at(i) == '}' {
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
	name, i = j.string(i)
	if i < 0 {
		return "", i, false
	}
	i = j.skipSpace(i)
	if j.at(i) != ':' {
		return "", j.expected(i, "a colon"), false
	}
	return name, j.skipSpace(i + 1), true
}

// members calls read at each value of the object that opens at i.
func (j *scanner) members(i, depth int, read func(name string, i int) int) int {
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
func (j *scanner) elements(i, depth int, read func(i int) int) int {
	if depth > j.maxDepth {
		return j.tooDeep(i)
	}
	i = j.skipSpace(i + 1)
	if j.at(i) == ']' {
		return i + 1
	}
	for {
		i = read(i)
		if i < 0 {
			return i
		}
		i = j.skipSpace(i)
		switch j.at(i) {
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
func (j *scanner) skipValue(i, depth int) (end int) {
	switch j.at(i) {
	case '{':
		return j.members(i, depth, func(_ string, i int) int { return j.skipValue(i, depth+1) })
	case '[':
		return j.elements(i, depth, func(i int) int { return j.skipValue(i, depth+1) })
	case '"':
		_, end = j.string(i)
	default:
		_, _, end, _ = cell.ScanNumber(j.s, i)
		if end == i {
			_, _, end = j.word(i)
		}
	}
	return end
}

// word reads true, false or null, or a number that is not finite as Python and C print it.
func (j *scanner) word(i int) (t cell.Tag, bits int64, end int) {
	switch rest := j.s[min(i, len(j.s)):]; {
	case strings.HasPrefix(rest, "true"):
		return cell.TagBool, 1, i + len("true")
	case strings.HasPrefix(rest, "false"):
		return cell.TagBool, 0, i + len("false")
	case strings.HasPrefix(rest, "null"):
		return cell.TagNull, 0, i + len("null")
	}
	for end = i; j.at(end)|0x20-'a' < 26 || end == i && j.at(end) == '-'; {
		end++
	}
	if end == i || !cell.IsNaNWord(j.s[i:end]) {
		return cell.TagNull, 0, j.expected(i, "a value")
	}
	v, err := strconv.ParseFloat(j.s[i:end], 64)
	if err != nil {
		v = math.NaN() // with a sign
	}
	return cell.TagNonFinite, int64(math.Float64bits(v)), end
}

// string reads the string that opens at i. The text is valid until the next call.
func (j *scanner) string(i int) (text string, end int) {
	s := j.s[i+1:]
	if n := jsonstring.Plain(s); n < len(s) && s[n] == '"' {
		return s[:n], i + n + 2
	}
	return j.escapedString(i)
}

func (j *scanner) escapedString(start int) (text string, end int) {
	j.unescaped = j.unescaped[:0]
	for i := start + 1; i < len(j.s); i++ {
		switch c := j.s[i]; {
		case c == '"':
			return unsafecast.String(j.unescaped), i + 1
		case c < ' ':
			return "", j.fail(fault.ErrMalformed, i, "a string holds a line break or control character; is its closing quote missing?")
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

// compact returns a checked value without spaces. A bare NaN or infinity is put
// in quotes, so that any reader can parse the text.
func (j *scanner) compact(from, to int) string {
	s := j.s[from:to]
	if !strings.ContainsAny(s, " \t\r\nNIni") {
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
		case c == 'n' && j.at(end) == 'u':
			out, end = append(out, "null"...), i+len("null")
		case c|0x20 == 'n' || c|0x20 == 'i' || c == '-' && j.at(end) > '9':
			_, _, end = j.word(i)
			out = textfmt.AppendQuoted(out, j.s[i:end])
		default:
			out = append(out, c)
		}
		i = end
	}
	return unsafecast.String(out)
}

// IsScalar reports whether text is one number, string or word of JSON.
func IsScalar(text string) bool {
	j := scanner{s: text}
	return j.skipValue(0, 1) == len(text)
}

// Unquote returns what a JSON string holds, and any other text as it is.
func Unquote(text string) string {
	if j := (scanner{s: text}); j.at(0) == '"' {
		if unquoted, end := j.string(0); end == len(text) {
			return unquoted
		}
	}
	return text
}

// Scalars returns the items of an array that holds some, and neither objects nor arrays. For any other text it returns nil.
func Scalars(text string, most int) (items []string) {
	j := scanner{s: text, maxDepth: 1}
	start := j.skipSpace(0)
	if j.at(start) != '[' || j.at(j.skipSpace(start+1)) == '{' {
		return nil
	}
	end := j.elements(start, 1, func(i int) int {
		end := j.skipValue(i, 2)
		if end < 0 || len(items) == most {
			return -1
		}
		items = append(items, text[i:end])
		return end
	})
	if end < 0 || j.skipSpace(end) < len(text) {
		return nil
	}
	return items
}
