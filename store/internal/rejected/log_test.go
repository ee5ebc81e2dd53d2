package rejected

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/parqflow/parqflow/internal/disk/disktest"
	"github.com/parqflow/parqflow/internal/order"
)

func at(count uint64) order.Position { return order.Position{Epoch: 1, Count: count} }

type testLog struct {
	*Log
	t    *testing.T
	disk *disktest.FS
}

func newLog(t *testing.T) *testLog {
	dir := t.TempDir()
	fsys, err := disktest.New(dir)
	l := &testLog{&Log{FS: fsys, Dir: filepath.Join(dir, "rejected")}, t, fsys}
	l.check(err)
	return l
}

func (l *testLog) check(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

type origin string

func (o origin) Encode() []byte   { return []byte(o) }
func (o origin) Revision() string { return "1" }

// entry is what the message at a position sets aside in a run, which is 0 for its first.
func entry(position, run uint64, rows ...string) Entry {
	receipt := &order.Receipt{Repeat: run > 0}
	receipt.Place(at(position))
	if run > 0 {
		receipt.Run = at(run)
	}
	var lines [][]byte
	for _, row := range rows {
		lines = append(lines, Rejection{Place: PlaceOf(receipt, origin("as it came")), Row: []byte(row)}.Line())
	}
	return Entry{receipt, origin("as it came"), Lines(lines...)}
}

func (l *testLog) save(entries ...Entry) {
	l.t.Helper()
	l.check(l.Save(l.t.Context(), entries))
}

// holds checks the rows, and returns their ids.
func (l *testLog) holds(want ...string) (ids []string) {
	l.t.Helper()
	var rows []string
	for r, err := range l.All() {
		l.check(err)
		rows, ids = append(rows, string(r.Row)), append(ids, r.ID)
	}
	if count, err := l.Count(); strings.Join(rows, " ") != strings.Join(want, " ") || count != len(want) || err != nil {
		l.t.Fatalf("got %v, counted as %d (%v); want %v", rows, count, err, want)
	}
	return ids
}

const a, b = `{"id":1,"v":"a"}`, `{"id":2,"v":"b"}`

func TestReplayAddsOnlyTheRowsThatAreNew(t *testing.T) {
	l := newLog(t)
	l.save(entry(1, 0, a, a))
	l.save(entry(1, 9, `{"v":"a","id":1}`, a, a, b))
	l.holds(a, a, a, b)
	l.save(entry(2, 9, b)) // the same values from another message
	l.holds(a, a, a, b, b)
}

func TestWriteAndItsReplayInOneSaveCountOnce(t *testing.T) {
	l := newLog(t)
	l.save(entry(1, 0, a), entry(1, 9, a))
	l.save(entry(1, 10, a), entry(1, 11, a))
	l.holds(a)
}

func TestRemovedRowDoesNotComeBack(t *testing.T) {
	for name, floor := range map[string]order.Position{"by a replay": at(1), "by the rerun of its neighbour": {}} {
		t.Run(name, func(t *testing.T) {
			l := newLog(t)
			l.save(entry(1, 0, a, b))
			l.Floor = func() order.Position { return floor }
			_, err := l.Remove(Removal{Done: map[string]bool{l.holds(a, b)[0]: true}})
			l.check(err)
			again := entry(1, 9, a, b)
			again.Receipt.Retry = floor.IsZero()
			l.save(again)
			l.holds(b)
		})
	}
}

func TestRerunRemovesOnlyWhatItDidNotSetAsideAgain(t *testing.T) {
	l := newLog(t)
	l.save(entry(1, 0, a, b))
	ids := l.holds(a, b)
	l.save(entry(1, 9, b))
	stay, err := l.Remove(Removal{Rerun: map[string]order.Position{ids[0]: at(9), ids[1]: at(9)}})
	if err != nil || len(stay) != 1 || stay[0] != l.holds(b)[0] {
		t.Errorf("%v stay (%v)", stay, err)
	}
	origins := 0
	for range l.Origins(func(string) bool { return true }) {
		origins++
	}
	_, err = l.Remove(Removal{Done: map[string]bool{ids[1]: true}})
	if origins != 1 || err != nil || !l.IsEmpty() {
		t.Errorf("the source message should stay as long as its last row: %d, %v", origins, err)
	}
}

func TestRowsOutliveAPowerCutAfterTheirFirstWriterWasKilled(t *testing.T) {
	for name, next := range map[string]Entry{"a new row": entry(2, 0, b), "a replay": entry(1, 9, a)} {
		t.Run(name, func(t *testing.T) {
			l := newLog(t)
			killed, dead := l.disk.View(), false
			killed.Before(func(op disktest.Op) error {
				dead = dead || op.Kind == "sync"
				if dead {
					return syscall.EIO
				}
				return nil
			})
			if (&Log{FS: killed, Dir: l.Dir}).Save(t.Context(), []Entry{entry(1, 0, a)}) == nil {
				t.Fatal("a dead process reports success")
			}
			l.save(next)
			l.check(l.disk.Cut(disktest.LoseAll))
			if next.Receipt.Repeat {
				l.holds(a)
			} else {
				l.holds(a, b)
			}
		})
	}
}

func FuzzRowIsKeptBehindAnyBytes(f *testing.F) {
	f.Add([]byte(`{"version":1,"id":"x","time":"2026-07-13T00:00:00Z","row":{"id":3}}` + "\n" + `{"messages":"AA==","id":"y"}` + "\n" + `{"version":2,"id":"cut sh`))
	f.Fuzz(func(t *testing.T, content []byte) {
		l := newLog(t)
		l.check(os.Mkdir(l.Dir, 0o777))
		l.check(os.WriteFile(filepath.Join(l.Dir, "2026-07-13"+plainSuffix), content, 0o666))
		l.check(os.WriteFile(l.segmentPath(1), content, 0o666))
		l.save(entry(1, 9, a))
		_, err := l.Remove(Removal{Done: map[string]bool{"x": true}})
		l.check(err)
		for r := range l.All() {
			if string(r.Row) == a {
				return
			}
		}
		t.Error("the row is not among the rejected ones")
	})
}
