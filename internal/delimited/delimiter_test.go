package delimited_test

import (
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/delimited"
)

func TestTheGuessDoesNotDependOnAFilesLength(t *testing.T) {
	for _, c := range []struct {
		top, rows string
		want      byte
	}{
		{"id,v,note\n", "1,2.5,ok\n2,2.5,ok\n3,2.5,open; checked\n", ','},
		{"id,v,note\n", "1,2.5,\"open; checked\"\n", ','},
		{"id,v,note\n", "1,2.5,ok\n2,2.5,\"a\tb\"\n", ','},
		{"id;v;note\n", "1;2,5;ok\n2;2,5;\"a\tb\nc\td\"\n", ';'},
		{"id|v|note\n", "1|2.5|ok\n2|2.5|open, checked\n", '|'},
		{"Plant 1, hall 2\nMonday, 3 May\nTime;Temp\n", "12:00;1,5\n", ';'},
		{"Plant 1, hall 2\nMonday, 3 May\nTime\tTemp\n", "12:00\t1,5\n", '\t'},
	} {
		for _, times := range []int{3, 100, 3000} {
			if got := delimited.Guess(c.top + strings.Repeat(c.rows, times)); got != c.want {
				t.Errorf("%q and %d times %q: got %q, want %q", c.top, times, c.rows, got, c.want)
			}
		}
	}
}
