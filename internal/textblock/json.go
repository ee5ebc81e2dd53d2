package textblock

import (
	"math/bits"

	"github.com/parqflow/parqflow/internal/swar"
)

// CutJSON returns the length of the whole rows at the start of text. Where it meets something that cannot
// be JSON it cuts anywhere after that, and leaves the error to the decoder.
func CutJSON(text string, inArray bool) (cut int) {
	depth, inString := 0, false // depth counts inside a row
	for i := 0; ; i++ {
		var odd bool
		i, odd = nextMark(text, i)
		if i >= len(text) {
			return cut
		}
		inString = inString != odd
		switch c := text[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\n':
			return i + 1
		case inString && c == '\\':
			i++
		case inString:
		case depth == 0 && (c == ']' || c == '[' && !inArray):
			inArray = c == '['
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth = max(depth-1, 0)
			if depth == 0 {
				cut = i + 1
			}
		}
	}
}

// nextMark passes text from i on that has no bracket, backslash or line end, and reports whether it had an odd number of quotes.
// It may stop early.
func nextMark(text string, i int) (end int, odd bool) {
	var quotes uint64
	for ; i+8 <= len(text); i += 8 {
		word := swar.Load(text, i)
		// With the bit of letter case set, brackets and the backslash are the three bytes from { on.
		marks := swar.Within(word|0x20*swar.Ones, '{', '}') | swar.Equal(word, '\n')
		if marks != 0 {
			quotes ^= swar.Within(word, '"', '"') & swar.Before(marks)
			i += swar.First(marks)
			break
		}
		quotes ^= swar.Within(word, '"', '"')
	}
	return i, bits.OnesCount64(quotes)%2 == 1
}
