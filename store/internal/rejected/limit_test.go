package rejected

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/parqflow/parqflow/internal/disk/disktest"
	"github.com/parqflow/parqflow/internal/order"
)

// badRows is one write of rows, numbered from first, that fail in a column and hardly compress.
func badRows(field string, first, count int) Entry {
	e := entry(uint64(first+1), 0)
	var lines [][]byte
	for n := first; n < first+count; n++ {
		value := rand.Text()
		lines = append(lines, Rejection{
			Place: PlaceOf(e.Receipt, e.Origin), Target: "plant/vat.parquet", Field: field,
			Reason: fmt.Sprintf("%q is not a number", value), Row: fmt.Appendf(nil, `{"n":%d,%q:%q}`, 100000+n, field, value),
		}.Line())
	}
	e.Lines = Lines(lines...)
	return e
}

func (l *testLog) cause(field string) Cause {
	l.t.Helper()
	found, err := l.Summary(Selection{Cause: field})
	l.check(err)
	if len(found) == 0 {
		return Cause{}
	}
	return found[0]
}

func (l *testLog) rows(chosen Selection) (rows []string) {
	l.t.Helper()
	for r, err := range l.Select(chosen) {
		l.check(err)
		rows = append(rows, string(r.Row))
	}
	return rows
}

func TestKindLeavesOutTheParticulars(t *testing.T) {
	for reason, want := range map[string]string{
		`"n/a" is not an int64`:                             `"…" is not an int64`,
		`"a \"b\" 7"... is too long`:                        `"…" is too long`,
		`row 12, field "t2": -1.5e-3 is below 0.`:           `row N, field "t2": N is below N.`,
		`column "v" at 2026-07-01T12:00:00Z: character 'x'`: `column "v" at N: character "…"`,
		`the writer's quote " never ends`:                   `the writer's quote " never ends`,
	} {
		if got := kindOf(reason); got != want {
			t.Errorf("%s gives %s, want %s", reason, got, want)
		}
	}
}

func TestSelectionByTargetAndCause(t *testing.T) {
	l := newLog(t)
	l.save(badRows("v", 0, 3), badRows("w", 3, 2))
	v := l.cause("v")
	for _, c := range []struct {
		chosen Selection
		want   int
	}{
		{Selection{}, 5}, {Selection{Cause: v.ID}, 3}, {Selection{Cause: "w"}, 2}, {Selection{Cause: v.Kind}, 5}, {Selection{IDs: []string{}}, 0},
		{Selection{Target: "plant"}, 5}, {Selection{Target: "plant/vat.parquet", Cause: "w"}, 2}, {Selection{Target: "plan"}, 0},
	} {
		rows := l.rows(c.chosen)
		newest, err := l.Newest(c.chosen, 2)
		if len(rows) != c.want || err != nil || len(newest) != min(2, c.want) || c.want > 0 && string(newest[0].Row) != rows[c.want-1] {
			t.Errorf("%+v chooses %v, and as the newest %v (%v)", c.chosen, rows, newest, err)
		}
	}
}

func TestMoreCausesThanABlockHolds(t *testing.T) {
	l := newLog(t)
	var entries []Entry
	for n := range 600 {
		entries = append(entries, badRows(fmt.Sprint("c", n), n, 1))
	}
	l.save(entries...)
	if all, err := l.Summary(Selection{}); len(all) != 600 || err != nil || len(l.rows(Selection{Cause: "c254"})) != 1 {
		t.Errorf("%d causes (%v)", len(all), err)
	}
}

func TestLargestCauseLosesItsOldestRows(t *testing.T) {
	l := newLog(t)
	l.Bounded, l.Limit = true, 100<<10
	l.save(badRows("rare", 0, 20))
	const writes, each = 10, 1000
	for i := range writes {
		l.save(badRows("flood", 20+i*each, each))
		if _, size := l.segments(); size > l.Limit {
			t.Fatalf("the log takes %d bytes", size)
		}
	}
	rare, flood, left := l.cause("rare"), l.cause("flood"), l.rows(Selection{Cause: "flood"})
	if rare.Count != 20 || rare.Dropped != 0 || flood.Count != len(left) || flood.Count+flood.Dropped != writes*each || flood.Bytes < l.Limit*3/4 {
		t.Errorf("%+v\n%+v", rare, flood)
	}
	if want := fmt.Sprintf(`{"n":%d,`, 100020+flood.Dropped); !slices.IsSorted(left) || left[0][:len(want)] != want {
		t.Errorf("the oldest row left is %s, want %s", left[0], want)
	}
	count, err := l.Discard(Selection{Cause: flood.ID})
	if count != flood.Count || err != nil || l.Dropped() != 0 || l.cause("rare").Count != 20 {
		t.Errorf("discarded %d (%v), and %d still count as dropped", count, err, l.Dropped())
	}
}

func TestSingleRowsArePackedBeforeAnyIsDropped(t *testing.T) {
	l := newLog(t)
	l.Bounded, l.Limit = true, 16<<10
	for n := range 100 {
		l.save(badRows("v", n, 1))
	}
	if c := l.cause("v"); c.Count != 100 || c.Bytes > l.Limit {
		t.Errorf("%+v", c)
	}
}

func TestAnotherProcessKeepsToALargerLimit(t *testing.T) {
	l := newLog(t)
	l.Bounded, l.Limit = true, 1<<61
	l.save(badRows("v", 0, 1))
	if other := (&Log{FS: l.FS, Dir: l.Dir, Bounded: true}); other.limit() != l.Limit {
		t.Errorf("its limit is %d", other.limit())
	}
}

const version1 = `{"version":1,"id":"old1","time":"2026-07-13T00:00:00Z","reason":"bad","field":"v","row":{"n":1}}
{"version":1,"id":"old2","time":"2026-07-13T00:00:01Z","reason":"bad","field":"w","row":{"n":2}}
`

// mixedLog has the causes v and w, in a file of version 1 and in a segment.
func mixedLog(t *testing.T) *testLog {
	l := newLog(t)
	l.save(badRows("v", 0, 3), badRows("w", 3, 2))
	l.check(os.WriteFile(filepath.Join(l.Dir, "2026-07-13.jsonl"), []byte(version1), 0o666))
	fsys, err := disktest.New(filepath.Dir(l.Dir))
	l.check(err)
	l.FS, l.disk = fsys, fsys
	return l
}

func fullDisk(op disktest.Op) error {
	if op.Kind == "mkdir" || op.Kind == "create" && filepath.Ext(op.Name) != ".lock" {
		return syscall.ENOSPC
	}
	return nil
}

func TestDiscardNeedsNoRoom(t *testing.T) {
	l := mixedLog(t)
	want := l.rows(Selection{Cause: "w"})
	l.disk.Before(fullDisk)
	l.Floor = func() order.Position { return at(1) }
	if count, err := l.Discard(Selection{Cause: "v"}); count != 4 || err != nil {
		t.Fatalf("discarded %d (%v)", count, err)
	}
	l.check(l.disk.Cut(disktest.LoseAll))
	l.holds(want...)
	l.Floor = func() order.Position { return at(1) }
	if count, err := l.Discard(Selection{}); count != 3 || err != nil || !l.IsEmpty() {
		t.Errorf("discarded %d (%v)", count, err)
	}
}

func TestVersion1LosesNoRowToTheLimit(t *testing.T) {
	l := mixedLog(t)
	l.Bounded, l.Limit = true, 1
	l.save(badRows("v", 5, 1))
	l.holds(`{"n":1}`, `{"n":2}`)
	if l.Dropped() != 6 {
		t.Errorf("%d count as dropped", l.Dropped())
	}
}

func TestPowerCutAtAnyStepKeepsTheOtherRows(t *testing.T) {
	discard := func(l *testLog) {
		l.Floor = func() order.Position { return at(1) }
		_, err := l.Discard(Selection{Cause: "v"})
		l.check(err)
	}
	for name, step := range map[string]func(*testLog){
		"discard": discard, "discard on a full disk": discard,
		"drop": func(l *testLog) {
			l.Bounded, l.Limit = true, 8<<10
			l.save(badRows("v", 10, 1000))
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := mixedLog(t)
			want, cuts := l.rows(Selection{Cause: "w"}), 0
			l.disk.Before(func(op disktest.Op) error {
				for _, loss := range disktest.Losses {
					after := newLog(t)
					l.check(l.disk.Crash(filepath.Dir(after.Dir), loss))
					cuts++
					if got := after.rows(Selection{Cause: "w"}); !slices.Equal(got, want) {
						t.Errorf("a cut before %+v leaves %v", op, got)
					}
				}
				if name == "discard on a full disk" {
					return fullDisk(op)
				}
				return nil
			})
			step(l)
			if cuts == 0 || l.cause("v").Count >= 1000 {
				t.Errorf("%d cuts, and %+v", cuts, l.cause("v"))
			}
		})
	}
}

func TestDamageCostsOnlyItsBlock(t *testing.T) {
	l := newLog(t)
	l.save(entry(1, 0, a))
	l.save(entry(2, 0, b))
	data, err := os.ReadFile(l.segmentPath(1))
	l.check(err)
	data[len(data)/4] ^= 1
	l.check(os.WriteFile(l.segmentPath(1), data, 0o666))
	l.holds(b)
}
