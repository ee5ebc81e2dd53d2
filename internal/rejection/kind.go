// Package rejection has the words by which rejected rows are sorted into kinds.
//
// A rejection keeps its reason only as text. So whoever rejects a row builds the reason from these
// words, and changing one leaves the rows that are already on disk without a kind.
package rejection

import "strings"

// The words about a row as a whole.
const (
	HasItsKey     = "has its key"
	SameLocalTime = "a row with the same local time and other values replaced it, as happens when the clocks go back"
	Withheld      = "a later write may have taken the place of this row before it was stored"
	Altered       = "a value did not fit when the dataset was altered"
)

// The words about one value.
const (
	NoKey        = "it is part of the key and has no value"
	NotANumber   = "is not a number"
	NotFinite    = "is not a finite number"
	NotWhole     = "is not a whole number"
	MoreDigits   = "has more digits than "
	OutsideRange = "is outside the range of "
)

// kinds are tried in order. The reason for a time names the option that would mend it.
var kinds = []struct {
	words, kind string
	ofValue     bool
}{
	{HasItsKey, "displaced", false},
	{SameLocalTime, "displaced", false},
	{Withheld, "overtaken", false},
	{Altered, "altered", false},
	{NoKey, "key", true},
	{"timeFormat", "spelling", true},
	{"timezone", "zone", true},
	{NotANumber, "word", true},
	{NotFinite, "word", true},
	{NotWhole, "narrow", true},
	{MoreDigits, "narrow", true},
	{OutsideRange + "float", "narrow", true},
	{OutsideRange + "int32", "narrow", true},
}

// Kind sorts a rejection by what can be done about it. Field and target are blank where it has none.
func Kind(text, field, target string) string {
	if target == "" {
		return "node"
	}
	for _, k := range kinds {
		if strings.Contains(text, k.words) && (field != "" || !k.ofValue) {
			return k.kind
		}
	}
	if field == "" {
		return "message"
	}
	return "value"
}
