package textblock

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestJSONIsCutAfterItsLastWholeRow(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	pieces := []string{"a", "temperature", "é", "}", "]", "{", "[", "|", "#", `\"`, `\\`, `\n`}
	quoted := func() string {
		text := `"`
		for range r.IntN(6) {
			text += pieces[r.IntN(len(pieces))]
		}
		return text + `"`
	}
	for range 100 {
		opener, between := "[", ", "
		if r.IntN(2) == 0 {
			opener, between = "", "\n"
		}
		text, whole := opener, 0
		for range 4 {
			row := "{" + quoted() + ":" + quoted() + strings.Repeat(`,"x":[1,{`+quoted()+`:""}]`, r.IntN(2)) + "}"
			for n := range len(row) {
				if cut := CutJSON(text+row[:n], false); cut != whole {
					t.Fatalf("%s is cut at %d, want %d", text+row[:n], cut, whole)
				}
			}
			text, whole = text+row+between, len(text)+len(row)
		}
	}
	if cut := CutJSON("{\"a\":\"not closed\n{\"a\":1", false); cut != len("{\"a\":\"not closed\n") {
		t.Errorf("a string with a line end is cut at %d", cut)
	}
}
