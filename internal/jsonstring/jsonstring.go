// Package jsonstring reads the inside of JSON strings, for the parsers of messages and of rows.
package jsonstring

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/parqflow/parqflow/internal/swar"
)

// Plain returns how many bytes at the start of s stand for themselves: those before the first quote,
// backslash or control character.
func Plain(s string) int {
	n := 0
	for ; n+8 <= len(s); n += 8 {
		word := swar.Load(s, n)
		if ends := swar.Equal(word, '"') | swar.Equal(word, '\\') | swar.Below(word, ' '); ends != 0 {
			return n + swar.First(ends)
		}
	}
	for n < len(s) && s[n] >= ' ' && s[n] != '"' && s[n] != '\\' {
		n++
	}
	return n
}

// Unescape reads the escape that s starts with. Size is 0 if it is not one.
func Unescape(s string) (r rune, size int) {
	if len(s) < 2 {
		return 0, 0
	}
	if i := strings.IndexByte(`"\/bfnrt`, s[1]); i >= 0 {
		return rune("\"\\/\b\f\n\r\t"[i]), 2
	}
	r, ok := codeUnit(s)
	if !ok {
		return 0, 0
	}
	if low, ok := codeUnit(s[6:]); ok {
		if both := utf16.DecodeRune(r, low); both != utf8.RuneError {
			return both, 12
		}
	}
	return r, 6
}

func codeUnit(s string) (rune, bool) {
	if len(s) < 6 || s[:2] != `\u` {
		return 0, false
	}
	unit, err := strconv.ParseUint(s[2:6], 16, 16)
	return rune(unit), err == nil
}
