package rejected

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/parqflow/parqflow/internal/errkind"
)

// saveCauses saves a row for each letter, whose cause is that letter and whose row is its position.
func (l *testLog) saveCauses(from uint64, letters string) {
	for i, letter := range letters {
		e := entry(from+uint64(i), 0)
		e.Lines = Lines(Rejection{Place: PlaceOf(e.Receipt, nil), Field: string(letter), Row: fmt.Append(nil, from+uint64(i))}.Line())
		l.save(e)
	}
}

func (l *testLog) examples() (examples []Rejection, spelled []string) {
	examples, err := l.Examples()
	l.check(err)
	for _, r := range examples {
		spelled = append(spelled, r.Field+string(r.Row))
	}
	return examples, spelled
}

func TestASelectionThroughAnExampleLeavesLaterRowsAlone(t *testing.T) {
	l := newLog(t)
	l.saveCauses(1, "abaca")
	shown, spelled := l.examples()
	if !slices.Equal(spelled, []string{"a5", "c4", "b2"}) {
		t.Fatalf("examples %v", spelled)
	}
	l.saveCauses(6, "ab")
	chosen := Selection{Cause: shown[0].Cause, Through: shown[0].ID}
	var rows string
	for r, err := range l.Select(chosen) {
		l.check(err)
		rows += string(r.Row)
	}
	discarded, err := l.Discard(chosen)
	if rows != "135" || discarded != 3 || err != nil {
		t.Fatalf("selected %s, discarded %d: %v", rows, discarded, err)
	}

	if _, err := l.Discard(chosen); !errors.Is(err, errkind.ErrConflict) {
		t.Errorf("a second discard: %v", err)
	}
	if _, spelled := l.examples(); !slices.Equal(spelled, []string{"b7", "a6", "c4"}) {
		t.Errorf("left are %v", spelled)
	}
}
