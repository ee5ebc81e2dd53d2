package fault

import (
	"strings"
)

// Tally counts one kind of oddity in a table, and keeps the first.
type Tally struct {
	N, Row int
	Text   string
}

// Add takes in a tally of later rows.
func (t *Tally) Add(other Tally) {
	if t.N == 0 {
		t.Row, t.Text = other.Row, strings.Clone(other.Text)
	}
	t.N += other.N
}

// MostNamed is how many invalid rows get a warning of their own.
const MostNamed = 20
