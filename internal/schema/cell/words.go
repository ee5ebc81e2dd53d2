package cell

import "strings"

// IsNoReading reports whether text is one of the ways in which devices and people say that there is no reading.
func IsNoReading(text string) bool {
	const longest = len("not available")
	if len(text) > longest {
		return false
	}
	if text == `\N` || IsNaNWord(text) {
		return true
	}
	if text == "" || text[0] < '0' || text[0] > 'z' || text[0] == '?' {
		return strings.Trim(text, "-–—*?#/._,") == "" && text != "#"
	}
	if first := text[0] | 0x20; first != 'n' && first != 'u' && first != 'm' && first != 'k' {
		return false
	}
	var lower [longest]byte
	for i := range len(text) {
		lower[i] = text[i] | 0x20
	}
	switch string(lower[:len(text)]) {
	case "na", "n/a", "n.a.", "n.a", "null", "nil", "none", "nat", "no data", "nodata", "no value",
		"not available", "unavailable", "unknown", "undefined", "missing", "n.v.", "k.a.", "n/d":
		return true
	}
	return false
}

// IsNaNWord reports whether text spells NaN or an infinity.
func IsNaNWord(s string) bool {
	if s != "" && (s[0] == '+' || s[0] == '-') {
		s = s[1:]
	}
	if len(s) > 3 && s[:3] == "1.#" { // Older Windows programs print 1.#INF00, 1.#IND, 1.#QNAN or, rounded, 1.#J.
		return true
	}
	return len(s) == 3 && (strings.EqualFold(s, "nan") || strings.EqualFold(s, "inf")) || len(s) == 8 && (strings.EqualFold(s, "infinity") || s == "nan(ind)") || s == "∞"
}

// ParseBool reads true or false in any letter case.
func ParseBool(s string) (v, ok bool) {
	v = len(s) == 4 && s[0]|0x20 == 't' && strings.EqualFold(s, "true")
	return v, v || len(s) == 5 && s[0]|0x20 == 'f' && strings.EqualFold(s, "false")
}
