package store_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

// entry writes rows that came from an inbox an hour ago.
func entry(t *testing.T, s *store.Store, target, body string, seq uint64, part uint32, late bool) string {
	w := must(request(target, body))
	w.Receipt, w.Late, w.Received = store.Receipt{Log: "inbox", Entries: []store.Entry{{Seq: seq, Part: part}}}, late, time.Now().Add(-time.Hour)
	return counts(must(s.Write(t.Context(), w)))
}

func TestAReplaySkipsWhatTheFileHolds(t *testing.T) {
	s := open(t, store.Config{})
	entry(t, s, "f.parquet", `{"v":1}`, 1, 0, false)
	entry(t, s, "f.parquet", `{"v":3}`, 3, 0, false)
	s = open(t, store.Config{Dir: s.Dir()})
	expect(t, entry(t, s, "f.parquet", `{"v":1}`, 1, 0, true), "0 new, 0 replaced, 1 same, 0 skipped")
	entry(t, s, "f.parquet", `{"v":2}`, 2, 0, true)
	entry(t, s, "f.parquet", `{"v":3}`, 3, 0, true)
	entry(t, s, "f.parquet", `{"v":4}`, 3, 1, true)
	expect(t, stored(t, s, "f.parquet").text(), "1\n3\n2\n4")
}

func TestAReplayInTheSameCommitAsItsFirstTryIsSkipped(t *testing.T) {
	s := open(t, store.Config{})
	for _, late := range []bool{false, true} {
		w := must(request("f.parquet", `{"v":1}`))
		w.Paced, w.Late, w.Receipt = true, late, store.Receipt{Log: "inbox", Entries: []store.Entry{{Seq: 1}}}
		s.Submit(w, func(store.Result, error) {})
	}
	expect(t, must(readAll(s, "f.parquet", store.Query{})), "v\n1")
}

func TestAReplayNeverUndoesALaterWrite(t *testing.T) {
	s := open(t, store.Config{})
	post(t, s, "f.parquet?key=id", `{"id":1,"v":"later"}`)
	expect(t, entry(t, s, "f.parquet", `[{"id":1,"v":"early"},{"id":2,"v":"early"}]`, 1, 0, true), "1 new, 0 replaced, 0 same, 1 skipped")
	expect(t, stored(t, s, "f.parquet").text(), "1 later\n2 early")
	post(t, s, "f.parquet?action=overwrite", `{"id":9,"v":"only"}`)
	entry(t, s, "f.parquet", `{"id":3,"v":"wiped"}`, 2, 0, true)
	entry(t, s, "f.parquet?action=overwrite", `{"id":4,"v":"stale"}`, 3, 0, true)
	expect(t, stored(t, s, "f.parquet").text(), "9 only")
	expect(t, rejectedRows(s), `{"id":1,"v":"early"}`+"\n"+`{"id":3,"v":"wiped"}`+"\n"+`{"id":4,"v":"stale"}`)
}

func TestAnEntryThatChangedNothingCannotUndoTheNext(t *testing.T) {
	s := open(t, store.Config{})
	for seq, v := range []int{1, 1, 2} {
		entry(t, s, "f.parquet?key=id", fmt.Sprintf(`{"id":1,"v":%d}`, v), uint64(seq+1), 0, false)
	}
	entry(t, s, "f.parquet?key=id", `{"id":1,"v":1}`, 2, 0, true)
	expect(t, stored(t, s, "f.parquet").text(), "1 2")
}

func TestPacedWritesArePublishedByTimeAndByARead(t *testing.T) {
	s := open(t, store.Config{})
	done := make(chan error, 2)
	submit := func() {
		w := must(request("f.parquet", `{"v":1}`))
		w.Paced = true
		s.Submit(w, func(_ store.Result, err error) { done <- err })
	}
	submit()
	expect(t, <-done, nil)
	submit()
	expect(t, must(readAll(s, "f.parquet", store.Query{})), "v\n1\n1")
}

func TestARowThatALocalTimeDisplacesIsKept(t *testing.T) {
	s := open(t, store.Config{})
	post(t, s, "f.parquet?key=t", `{"t":"2026-10-25T02:30:00","v":1}`)
	result := post(t, s, "f.parquet", `[{"t":"2026-10-25T02:30:00","v":1},{"t":"2026-10-25T02:30:00","v":2}]`)
	expect(t, strings.Contains(result.Warnings[0], "timezone"), true)
	expect(t, rejectedRows(s), `{"t":"2026-10-25T02:30:00","v":1}`)
}

func TestRetryNeverReplacesANewerRow(t *testing.T) {
	s := open(t, store.Config{})
	post(t, s, byDay, day(1, `"v":1.5`))
	_, err := try(s, byDay, "["+day(2, `"v":"n/a"`)+","+day(3, `"v":"n/a"`)+"]")
	refused(t, err, store.ErrSetAside, "every row is invalid")
	refused(t, err, schema.ErrUnusable)
	_ = s.SetAside(store.Rejection{Reason: "a function threw", Payload: []byte("raw")})
	post(t, s, byDay, day(3, `"v":3`))
	retried := must(s.Retry(t.Context(), store.Retry{}))
	expect(t, fmt.Sprint(retried.Stored, retried.Kept, must(s.RejectedCount())), "0 3 3")
	retried = must(s.Retry(t.Context(), store.Retry{Options: map[string]string{"onInvalid": "null"}, Resend: func(store.Rejection) error { return nil }}))
	expect(t, fmt.Sprint(retried, must(s.RejectedCount())), "{2 1 [a newer row has its key]} 1")
	expect(t, must(readAll(s, "p/f.parquet", store.Query{})), "t,v\n2026-07-01T12:00:00Z,1.5\n2026-07-02T12:00:00Z,\n2026-07-03T12:00:00Z,3")
	expect(t, rejectedRows(s), day(3, `"v":"n/a"`))
}

func TestATornRejectionDoesNotSwallowTheNext(t *testing.T) {
	s := open(t, store.Config{})
	_ = s.SetAside(store.Rejection{Payload: []byte("one")}, store.Rejection{Payload: []byte("two")})
	path := must(filepath.Glob(filepath.Join(s.Dir(), ".parqflow", "rejected", "*.jsonl")))[0]
	_ = os.Truncate(path, must(os.Stat(path)).Size()-5)
	_ = s.SetAside(store.Rejection{Payload: []byte("three")})
	expect(t, rejectedRows(s), "one\nthree")
}
