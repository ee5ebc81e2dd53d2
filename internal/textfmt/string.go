package textfmt

import (
	"strings"
	"unicode/utf8"

	"github.com/parqflow/parqflow/internal/swar"
)

// AppendQuoted appends text as a JSON string. Bytes that are not UTF-8 become U+FFFD.
func AppendQuoted(dst []byte, text string) []byte {
	dst = append(dst, '"')
	copied := 0
	for i := 0; i < len(text); i++ {
		i += plainWords(text[i:])
		if i == len(text) {
			break
		}
		switch c := text[i]; {
		case c >= utf8.RuneSelf:
			r, size := utf8.DecodeRuneInString(text[i:])
			if size == 1 {
				dst, copied = utf8.AppendRune(append(dst, text[copied:i]...), r), i+1
			}
			i += size - 1
		case c < ' ' || c == '"' || c == '\\':
			dst, copied = appendEscape(append(dst, text[copied:i]...), c), i+1
		}
	}
	return append(append(dst, text[copied:]...), '"')
}

// plainWords returns a length up to which text is ASCII that needs no escape. It looks at eight bytes at once.
func plainWords(text string) int {
	if len(text) < 8 {
		return 0
	}
	for n := 0; ; n += 8 {
		n = min(n, len(text)-8)
		word := swar.Load(text, n)
		if stops := swar.Equal(word, '"') | swar.Equal(word, '\\') | swar.Below(word, ' ') | word&swar.Tops; stops != 0 {
			return n + swar.First(stops)
		}
		if n == len(text)-8 {
			return len(text)
		}
	}
}

func appendEscape(dst []byte, c byte) []byte {
	const hex = "0123456789abcdef"
	if i := strings.IndexByte("\"\\\b\f\n\r\t", c); i >= 0 {
		return append(dst, '\\', `"\bfnrt`[i])
	}
	return append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
}

// AppendCSV appends text as a field of a CSV file, in quotes only where it needs them.
func AppendCSV(dst []byte, text string, delimiter byte) []byte {
	if !needsQuotes(text, delimiter) {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	for {
		before, after, found := strings.Cut(text, `"`)
		dst = append(append(dst, before...), '"')
		if !found {
			return dst
		}
		dst, text = append(dst, '"'), after
	}
}

func needsQuotes(text string, delimiter byte) bool {
	for i := range len(text) {
		if c := text[i]; c == delimiter || c == '"' || c == '\n' || c == '\r' {
			return true
		}
	}
	return text != "" && (text[0] == ' ' || text[0] == '\t')
}
