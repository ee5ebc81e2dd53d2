package contextstore

import (
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/order"
)

func restored(t *testing.T, state []byte) *Store {
	t.Helper()
	s := &Store{InUse: func() bool { return false }}
	if err := s.Restore(state); err != nil {
		t.Fatal(err)
	}
	return s
}

func set(s *Store, name string, v any) {
	s.Values("global").Set(name, v)
	s.MarkChanged()
}

// Messages count themselves in context, at random moments. Each saved state must hold all the changes of the entries
// that have retired, and none of the others.
func TestSavedStateHoldsExactlyTheRetiredEntries(t *testing.T) {
	type message struct {
		since   Epoch
		changes int64
	}
	name := func(entry uint64) string { return value.String(entry) }
	for seed := range uint64(200) {
		dice, s := rand.New(rand.NewPCG(seed, 0)), restored(t, nil)
		messages, retired := map[uint64]*message{}, map[uint64]bool{}
		var open []uint64
		change := func(entry uint64) {
			m := messages[entry]
			m.changes++
			set(s, name(entry), m.changes)
			m.since = s.Track(m.since)
		}
		save := func(fails bool) {
			snapshot := s.Next(true)
			if snapshot == nil {
				return
			}
			if fails {
				s.PutBack(snapshot)
				return
			}
			for _, entry := range snapshot.Entries {
				retired[entry] = true
			}
			saved := restored(t, snapshot.State).Values("global")
			for entry, m := range messages {
				if got, has := saved.Get(name(entry)); has != retired[entry] || has && got != m.changes {
					t.Fatalf("seed %d: entry %d made %d changes, retired is %v, and %v are saved", seed, entry, m.changes, retired[entry], got)
				}
			}
		}
		for step := range uint64(60) {
			switch action := dice.IntN(6); {
			case action == 0:
				messages[step+1], open = &message{}, append(open, step+1)
				change(step + 1)
			case action == 1 && len(open) > 0:
				change(open[dice.IntN(len(open))])
			case action <= 3 && len(open) > 0:
				i := dice.IntN(len(open))
				s.Settle(messages[open[i]].since, open[i])
				open = slices.Delete(open, i, i+1)
			default:
				save(dice.IntN(4) == 0)
			}
		}
		for _, entry := range open {
			s.Settle(messages[entry].since, entry)
		}
		save(false)
		if entries, open := s.Waiting(); len(retired) != len(messages) || entries+open != 0 {
			t.Fatalf("seed %d: %d of %d entries retired; %d wait and %d are open", seed, len(retired), len(messages), entries, open)
		}
	}
}

func TestLargeContextIsSavedLessOften(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := restored(t, nil)
		set(s, "table", string(slices.Repeat([]byte("x"), 3*BytesPerSecond)))
		s.Next(false)
		set(s, "count", int64(1))
		time.Sleep(3 * time.Second)
		if s.Next(false) != nil {
			t.Error("it was saved again after 3 s")
		}
		time.Sleep(time.Second)
		if s.Next(false) == nil {
			t.Error("it was not saved after 4 s")
		}
	})
}

func TestNothingIsSavedWhileValuesAreInUseOrInvalid(t *testing.T) {
	s, inUse := restored(t, nil), true
	s.InUse = func() bool { return inUse }
	set(s, "count", int64(1))
	if s.Next(true) != nil {
		t.Error("values that are in use were saved")
	}
	inUse = false
	s.Invalidate()
	if s.Next(true) != nil {
		t.Error("invalid values were saved")
	}
}

func TestStagedWriteIsRepeatedUntilASaveWithoutIt(t *testing.T) {
	s, position := restored(t, nil), order.Position{Count: 7}
	number := s.Stage(StagedWrite{Node: "file", Position: position, Received: time.UnixMilli(5), Properties: value.NewObject("payload", "rows")}, s.Track(0))
	s.Settle(s.epoch, 0)
	if !s.TakeRequested() {
		t.Fatal("no snapshot was taken for the write")
	}
	first := s.Next(false)
	s.Saved(first)

	afterCrash := restored(t, first.State)
	writes := afterCrash.Recover()
	if len(writes) != 1 || afterCrash.Floor() != position {
		t.Fatalf("recovered %v with the floor %v", writes, afterCrash.Floor())
	}
	if w := writes[0]; w.Number != number || w.Node != "file" || w.Position != position || w.Received.UnixMilli() != 5 || w.Properties.Text("payload") != "rows" {
		t.Errorf("recovered %+v", w)
	}

	s.Unstage(number)
	if s.Floor() != position {
		t.Error("the floor rose while saved context still held the write")
	}
	second := s.Next(true)
	s.Saved(second)
	if left := restored(t, second.State).Recover(); len(left) > 0 || !s.Floor().IsZero() {
		t.Errorf("%v are left, and the floor is %v", left, s.Floor())
	}
}

func TestSnapshotThatWaitedForAMessageHoldsItsStagedWrite(t *testing.T) {
	s := restored(t, nil)
	set(s, "rows", "taken")
	flush := s.Track(0)
	if s.Next(true) != nil {
		t.Fatal("the snapshot did not wait")
	}
	s.Track(0) // a later message keeps the next snapshot waiting
	s.Stage(StagedWrite{Node: "file", Position: order.Position{Count: 7}, Properties: value.NewObject("payload", "rows")}, flush)
	s.Settle(flush, 0)
	s.TakeRequested()

	afterCrash := restored(t, s.Next(false).State)
	if writes := afterCrash.Recover(); len(writes) != 1 || afterCrash.Values("global").Text("rows") != "taken" {
		t.Errorf("recovered %v beside %v", writes, afterCrash.Values("global"))
	}
}
