package paths

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Escape makes text safe as one part of a path, or as the value of a name=value folder.
// It uses percent signs, as Hive does, so different texts stay different.
func Escape(text string) string {
	var escaped strings.Builder
	for i, r := range text {
		plain := 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9' || r == '-' || r == '_' || r > 0xa0 && r != 0xfffd ||
			r == '.' && i > 0 && i < len(text)-1
		if plain {
			escaped.WriteRune(r)
			continue
		}
		for _, b := range []byte(runeAt(text, i)) {
			fmt.Fprintf(&escaped, "%%%02X", b)
		}
	}
	return escaped.String()
}

func runeAt(text string, i int) string {
	_, size := utf8.DecodeRuneInString(text[i:])
	return text[i : i+size]
}

// NullFolder is the value of a name=value folder for rows that have a null there.
const NullFolder = "__HIVE_DEFAULT_PARTITION__"
