// Package casefold keeps file names apart that macOS and Windows would take for one, such as mW and MW.
package casefold

import (
	"fmt"
	"strings"
	"unicode"
)

// Names are those that are in use in a folder. The zero value has none.
type Names struct{ exact, folded map[string]bool }

// Add notes a name.
func (n *Names) Add(name string) {
	if n.exact == nil {
		n.exact, n.folded = map[string]bool{}, map[string]bool{}
	}
	n.exact[name], n.folded[fold(name)] = true, true
}

func fold(name string) string { return strings.ToLower(strings.ToUpper(name)) }

// Choose returns one of a name's two spellings, and notes it. One that is in use stays, and the first of several
// names that differ in case is plain.
func (n *Names) Choose(plain, escaped string) string {
	name := plain
	if n.exact[escaped] || !n.exact[plain] && n.folded[fold(plain)] {
		name = escaped
	}
	n.Add(name)
	return name
}

// Escape percent-escapes each capital, or the first character if there is none, and what the usual escape would.
func Escape(text string, usual func(string) string) string {
	var escaped strings.Builder
	hasCapital := strings.ToLower(text) != text
	for i, r := range text {
		if usual(string(r)) != string(r) || unicode.ToLower(r) != r || i == 0 && !hasCapital {
			for _, b := range []byte(string(r)) {
				fmt.Fprintf(&escaped, "%%%02X", b)
			}
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}
