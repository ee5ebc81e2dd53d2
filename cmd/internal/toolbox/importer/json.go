package importer

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/delimited"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/internal/textblock"
)

const jsonSpace = " \t\r\n"

var errAfterEnd = errors.New("there is more after the end of its JSON")

// jsonParser reads blocks of objects: one on each line, one after another, or in an array.
type jsonParser struct {
	*table
	options *Options
	// inArray means that the text starts after the bracket of an array, and closed that the block has its end.
	inArray, closed bool
	// blank marks a block of nothing but space.
	blank bool
}

func (j *job) readJSON(head string) error {
	if j.Format == "jsonl" {
		return j.readLines()
	}
	start := strings.TrimLeft(head, jsonSpace)
	if start == "" && j.text.Ended() {
		return errors.New("it is empty, and JSON input is an array of objects")
	}
	inArray, closed := strings.HasPrefix(start, "["), false
	if inArray {
		j.text.Skip(len(head) - len(start) + 1)
	}
	cut := func(text string) int { return textblock.CutJSON(text, inArray) }
	_, err := textblock.Parse(j.text, 1, cut, j.jsonParsers(inArray), func(p *jsonParser) error {
		if closed && !p.blank {
			return errAfterEnd
		}
		closed = closed || p.closed
		if p.failure != nil {
			p.failure = fmt.Errorf("record %d: %w", j.emitted+p.rows+1, p.failure)
		}
		return j.take(p.table)
	})
	switch {
	case errors.Is(err, textblock.ErrLongRow):
		return fmt.Errorf("record %d does not end within %d bytes", j.emitted+1, j.text.Limit)
	case err == nil && inArray && !closed:
		return errors.New("its array is not closed")
	}
	return err
}

func (j *job) readLines() error {
	if j.MaxLine < 1 {
		return errors.New("--jsonl-max-line-size must be at least 1")
	}
	j.text.Limit = int64(j.MaxLine) + int64(len("\r\n"))
	line, err := textblock.Parse(j.text, 1, delimited.CutLines, j.jsonParsers(false), func(p *jsonParser) error { return j.take(p.table) })
	if errors.Is(err, textblock.ErrLongRow) {
		return fmt.Errorf("line %d: %w", line, j.longLine())
	}
	return err
}

func (o *Options) longLine() error {
	return fmt.Errorf("it is longer than %d bytes; raise --jsonl-max-line-size", o.MaxLine)
}

func (j *job) jsonParsers(inArray bool) func() *jsonParser {
	return func() *jsonParser {
		return &jsonParser{table: newTable(j.root, j.Options.Options), options: &j.Options, inArray: inArray}
	}
}

// Parse implements [textblock.Parser].
func (p *jsonParser) Parse(block textblock.Block) {
	p.reset()
	text := unsafe.Slice(unsafe.StringData(block.Text), len(block.Text))
	rest := bytes.TrimLeft(text, jsonSpace)
	p.blank, p.closed, p.failure = len(rest) == 0, false, nil
	for ; len(rest) > 0 && p.failure == nil; rest = bytes.TrimLeft(rest, jsonSpace) {
		start := len(text) - len(rest)
		rest, p.failure = p.next(rest, block.Number == 0 && p.rows == 0)
		if p.failure != nil && p.options.Format == "jsonl" {
			p.failure = fmt.Errorf("line %d: %w", block.LineAt(start), p.failure)
		}
	}
}

// next reads an object, with the comma before it, or the end of the array.
func (p *jsonParser) next(text []byte, first bool) (rest []byte, err error) {
	switch {
	case p.closed:
		return nil, errAfterEnd
	case p.inArray && text[0] == ']':
		p.closed = true
		return text[1:], nil
	case p.inArray && !first:
		if text[0] != ',' {
			return nil, errors.New("it is not valid JSON: a comma is missing before it")
		}
		text = text[1:]
	}
	record, rest, err := value.Cut(text, option.DefaultMaxDepth)
	if syntax, ok := errors.AsType[*value.SyntaxError](err); ok {
		return nil, fmt.Errorf("it is not valid JSON: %s", syntax.Reason)
	}
	return rest, p.addRecord(record)
}

func (p *jsonParser) addRecord(record value.Raw) error {
	switch isLine := p.options.Format == "jsonl"; {
	case isLine && bytes.IndexByte(record, '\n') >= 0:
		return errors.New("its JSON goes on in the next line; for such a file use --format json")
	case isLine && len(record) > p.options.MaxLine:
		return p.options.longLine()
	case p.options.EnforceUTF8 && !isUnicode(record):
		return errors.New("it is not valid UTF-8, or escapes half of a surrogate pair")
	}
	if err := p.addGroup(p.root, record, 0); err != nil {
		return err
	}
	p.rows++
	return nil
}

// isUnicode reports whether valid JSON is UTF-8 and escapes surrogates only in pairs.
func isUnicode(record []byte) bool {
	escaped := func(at int) rune {
		if !bytes.HasPrefix(record[at:], []byte(`\u`)) {
			return 0
		}
		code, _ := strconv.ParseUint(string(record[at+2:at+6]), 16, 16)
		return rune(code)
	}
	for at := 0; at < len(record); at++ {
		if record[at] != '\\' {
			continue
		}
		if r := escaped(at); utf16.IsSurrogate(r) {
			at += len(`\uD800`)
			if utf16.DecodeRune(r, escaped(at)) == utf8.RuneError {
				return false
			}
		}
		at++
	}
	return utf8.Valid(record)
}
