package schema

import (
	"errors"
	"io"
)

func (r *reading) readJSON(text *blocks) error {
	d := newJSONDecoder(r.builder(), r.options)
	d.maxDepth = d.limits.Depth
	var buffer []byte
	for {
		block, err := text.next(&buffer, func(s string) int { return cutJSON(s, d.inArray) })
		if errors.Is(err, errNoBoundary) {
			return Errorf(ErrTooLarge, "JSON line %d: an object is longer than %d bytes; send its rows as an array or as JSON Lines, or raise the limit", d.line+1, text.limit)
		}
		last := errors.Is(err, io.EOF)
		if err != nil && !last {
			return err
		}
		d.s, d.copied = block, 0
		if err := d.documents(last); err != nil {
			return err
		}
		if last {
			return r.finish(d.Builder)
		}
		d.line, d.column = d.position(len(block))
	}
}

// cutJSON returns the length of the whole rows at the start of text. Where it meets something that cannot
// be JSON it cuts anywhere after that, and leaves the error to the decoder.
func cutJSON(text string, inArray bool) (cut int) {
	depth := 0 // inside a row
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\n' {
					return i + 1
				}
				if text[i] == '\\' {
					i++
				}
			}
		case depth == 0 && (c == ']' || c == '[' && !inArray):
			inArray = c == '['
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			if depth = max(depth-1, 0); depth == 0 {
				cut = i + 1
			}
		}
	}
	return cut
}
