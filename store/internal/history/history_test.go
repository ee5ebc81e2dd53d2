package history

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/parqflow/parqflow/internal/disk/disktest"
	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/schema"
)

func at(count uint64) order.Position { return order.Position{Epoch: 1, Count: count} }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// dataFile stands for a data file, of which the history needs only the mark in its footer.
type dataFile struct {
	t    testing.TB
	logs *Logs
	mark Mark
	key  []string
}

func newDataFile(t testing.TB, key ...string) *dataFile {
	dir := t.TempDir()
	fsys, err := disktest.New(dir)
	check(t, err)
	return &dataFile{t: t, logs: &Logs{FS: fsys, Dir: dir}, key: key}
}

// write is a recorded write that keeps its place, from the messages at these positions.
func (d *dataFile) write(messages ...uint64) *Write {
	receipt := &order.Receipt{KeepsPlace: true, Writer: "node"}
	receipt.Place(at(messages[len(messages)-1]))
	receipt.Messages = nil
	for _, count := range messages {
		receipt.Messages = append(receipt.Messages, at(count))
	}
	return &Write{Receipt: receipt, Key: d.key, Record: true}
}

func replayed(w *Write) *Write {
	w.Receipt.Run, w.Receipt.Repeat = at(1000), true
	return w
}

// commit runs one write, as another process would, and returns what was admitted. No rows means an overwrite.
func (d *dataFile) commit(w *Write, rows string) (admitted Admitted) {
	d.t.Helper()
	file := (&Logs{FS: d.logs.FS, Dir: d.logs.Dir}).Open("a.parquet", d.mark, w.Receipt.First())
	check(d.t, file.Begin(w))
	if rows == "" {
		file.Overwrite(w)
	} else {
		decoded, err := schema.Decode([]byte(rows), schema.Origin{}, &schema.Options{})
		check(d.t, err)
		bound, err := decoded.Bind(nil, &schema.Options{})
		check(d.t, err)
		admitted = file.Admit(w, bound.Batch)
	}
	d.mark = file.Next()
	check(d.t, file.Save(Need{Floor: at(1)}))
	return admitted
}

func (d *dataFile) admits(w *Write, rows, want string) {
	d.t.Helper()
	admitted := d.commit(w, rows)
	ids := admitted.Whole.Column("id").Ints
	if admitted.Again != nil {
		ids = slices.Concat(admitted.Again.Column("id").Ints, ids)
	}
	if got := fmt.Sprint(ids); got != want {
		d.t.Errorf("of %s, got the ids %s, want %s", rows, got, want)
	}
}

func TestLateRowGivesWayOnlyWhereALaterWriteHasItsKey(t *testing.T) {
	d := newDataFile(t, "id")
	d.commit(d.write(1), `{"id":1}`)
	d.commit(d.write(3), `{"id":2}`)
	d.admits(d.write(2), `[{"id":1},{"id":2},{"id":3}]`, "[1 3]")
}

func TestCommitThatNeverReachedTheFileCountsForNothing(t *testing.T) {
	d := newDataFile(t, "id")
	d.commit(d.write(3), `{"id":1}`)
	published := d.mark
	d.commit(d.write(4), `{"id":2}`)
	d.mark = published
	d.admits(d.write(2), `[{"id":1},{"id":2}]`, "[2]")
}

func TestLateRowKeepsTheCellsThatALaterMergeLeftAlone(t *testing.T) {
	d := newDataFile(t, "id")
	later := d.write(3)
	later.Merge = true
	d.commit(later, `[{"id":1,"a":1,"b":null},{"id":2,"a":1,"b":1}]`)
	parts := d.commit(d.write(2), `{"id":1,"a":2,"b":2}`).Parts
	if len(parts) != 1 || !slices.Equal(parts[0].Columns, []string{"a", "id"}) {
		t.Errorf("got %v, want one part without a and id", parts)
	}
}

func TestLeftoverIsSupersededWhereItsOwnWriteSetTheSameCell(t *testing.T) {
	for row, superseded := range map[string]int{`{"id":1,"a":2}`: 1, `{"id":1,"b":2}`: 0} {
		d := newDataFile(t, "id")
		first, leftover := d.write(1), d.write(1)
		first.Merge, first.Receipt.Retry = true, true // as after a wait on disk
		leftover.Merge, leftover.Leftover, leftover.Receipt.Retry = true, true, true
		d.commit(first, `{"id":1,"a":1}`)
		if got := d.commit(leftover, row).Superseded; got == nil || got.Len != superseded {
			t.Errorf("%s: got %v, want %d superseded", row, got, superseded)
		}
	}
}

func TestReplaySkipsRowsWithoutAKeyOnlyOnProof(t *testing.T) {
	d := newDataFile(t)
	d.commit(d.write(1), `[{"id":1},{"id":1}]`)
	d.commit(d.write(2, 3), `{"id":2}`)
	d.admits(replayed(d.write(1)), `[{"id":1},{"id":1},{"id":1},{"id":4}]`, "[1 4]")
	d.admits(replayed(d.write(2)), `{"id":2}`, "[2]") // the stored one may be that of message 3
	d.admits(replayed(d.write(4)), `{"id":1}`, "[1]")
	otherNode := replayed(d.write(2, 3))
	otherNode.Receipt.Writer = "other"
	d.admits(otherNode, `{"id":2}`, "[2]")
}

func TestOverwriteWipesWhatCameBeforeAllThatItRemoved(t *testing.T) {
	for position, wiped := range map[uint64]bool{1: true, 3: true, 5: false} {
		d := newDataFile(t, "id")
		d.commit(d.write(4), `{"id":1}`)
		overtaken := d.write(2)
		overtaken.Receipt.KeepsPlace = false
		d.commit(overtaken, "")
		late := d.write(position)
		d.commit(late, `{"id":1}`)
		if late.Wiped != wiped {
			t.Errorf("the write at %d is wiped: %t", position, late.Wiped)
		}
	}
}

func TestRetryIsInDoubtOnceTheHistoryIsGone(t *testing.T) {
	d := newDataFile(t, "id")
	d.commit(d.write(3), `{"id":1}`)
	keep := func(need Need) int {
		d.logs.Sweep(func() Need { return need }, func(string) (func(), error) { return func() {}, nil })
		logs, _ := os.ReadDir(d.logs.Dir)
		return len(logs)
	}
	if keep(Need{Floor: at(3)}) != 1 || keep(Need{Retries: true}) != 1 || keep(Need{Floor: at(4)}) != 0 {
		t.Error("the log should stay for just as long as a replay or a retry may need it")
	}
	retry := d.write(2)
	retry.Receipt.Retry = true
	d.commit(retry, `{"id":1}`)
	if !retry.InDoubt {
		t.Error("the retry could replace a newer row")
	}
}

func TestLongLogKeepsWhatAReplayNeeds(t *testing.T) {
	d := newDataFile(t, "id")
	batch := &schema.Batch{Len: 2000, Columns: []schema.Column{{Field: schema.Field{Name: "id", Type: schema.Int64}, Ints: make([]int64, 2000)}}}
	const commits, floor = 20, 15
	for count := uint64(1); count <= commits; count++ {
		file, w := d.logs.Open("a.parquet", d.mark, at(count)), d.write(count)
		check(t, file.Begin(w))
		batch.Columns[0].Ints[0] = int64(count)
		file.Admit(w, batch)
		d.mark = file.Next()
		check(t, file.Save(Need{Floor: at(min(count, floor))}))
	}
	ix, err := d.logs.index(d.logs.path("a.parquet"))
	if err != nil || len(ix.frames) == commits {
		t.Errorf("the log was never shortened (%v)", err)
	}
	d.admits(d.write(floor), `[{"id":15},{"id":16},{"id":20},{"id":21}]`, "[15 21]")
}

func FuzzLogOfAnyBytesIsReadAndContinued(f *testing.F) {
	seed := newDataFile(f)
	seed.commit(seed.write(1, 2), `[{"id":1},{"id":2}]`)
	seed.commit(seed.write(3), "")
	log, err := os.ReadFile(seed.logs.path("a.parquet"))
	check(f, err)
	f.Add(log, log[parseIndex(log).frames[0].start+frameHeader:])
	f.Fuzz(func(t *testing.T, log, commit []byte) {
		// A checksum keeps most changes from the decoder, so it also gets bytes of its own.
		for _, decoder := decodeCommit(commit); len(decoder.data) > 0; {
			decoder.record()
		}
		d := newDataFile(t, "id")
		check(t, os.WriteFile(d.logs.path("a.parquet"), log, 0o666))
		d.commit(d.write(9), `{"id":1}`)
		d.admits(d.write(8), `[{"id":1},{"id":2}]`, "[2]")
	})
}
