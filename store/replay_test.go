package store_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

// inbox stands in for the flows: it acknowledges messages, and writes them at any later time.
type inbox struct {
	*testing.T
	dir string
	s   *store.Store
	// run is zero until the first restart.
	run, floor order.Position
}

func newInbox(t *testing.T) *inbox {
	in := &inbox{T: t, dir: t.TempDir()}
	_ = os.MkdirAll(filepath.Join(in.dir, ".parqflow", "inbox"), 0o777)
	in.restart()
	in.run = order.Position{}
	return in
}

func (in *inbox) restart() {
	in.s = open(in, store.Config{Dir: in.dir})
	in.s.Counter().SetFloor(func() order.Position { return in.floor })
	in.run = in.s.Counter().Next()
}

func (in *inbox) accept() order.Position {
	position := in.s.Counter().Next()
	in.floor = order.Earliest(in.floor, position)
	return position
}

func (in *inbox) write(target, body string, messages ...order.Position) string {
	w := must(request(target, body))
	w.Receipt = order.Receipt{Run: in.run, KeepsPlace: true, MayRepeat: true, Repeat: !in.run.IsZero()}
	w.Receipt.Place(messages[len(messages)-1])
	w.Receipt.Messages = messages
	return counts(must(in.s.Write(in.Context(), w)))
}

// command writes as another process does.
func (in *inbox) command(target, body string) {
	post(in, open(in, store.Config{Dir: filepath.Join(in.dir, "p"), Unconfined: true}), target, body)
}

func TestAReplaySkipsOnlyTheRowsThatItsMessagesStored(t *testing.T) {
	in := newInbox(t)
	a, b, c := in.accept(), in.accept(), in.accept()
	in.write("f.parquet", `[{"v":1},{"v":1}]`, a)
	in.write("f.parquet", `[{"v":2},{"v":3}]`, b, c)
	for range 2 {
		in.restart()
		in.write("f.parquet", `{"v":1}`, a)
		in.write("f.parquet", `[{"v":1},{"v":1},{"v":2},{"v":3},{"v":4}]`, a, b, c)
		expect(t, stored(t, in.s, "f.parquet").text(), "1\n1\n2\n3\n1\n4")
	}
	// The stored 3 might be b's, so it proves nothing of c alone.
	in.restart()
	expect(t, in.write("f.parquet", `{"v":3}`, c), "1 new, 0 replaced, 0 same, 0 skipped")
}

func TestALateRowGivesWayOnlyWhereALaterWriteHadItsKey(t *testing.T) {
	in := newInbox(t)
	in.command("f.parquet?key=id", `[{"id":1,"a":0,"b":0},{"id":2,"a":0,"b":0},{"id":3,"a":0,"b":0},{"id":4,"a":0,"b":0}]`)
	late := in.accept()
	in.command("f.parquet", `{"id":1,"a":9}`)
	in.command("f.parquet?upsert=merge", `{"id":2,"b":9}`)
	in.command("f.parquet", `{"id":3,"a":0,"b":0}`)
	in.restart()
	in.write("p/f.parquet", `[{"id":1,"a":1,"b":1},{"id":2,"a":1,"b":1},{"id":3,"a":1,"b":1},{"id":4,"a":1},{"id":5,"a":1}]`, late)
	expect(t, stored(t, in.s, "p/f.parquet").text(), "1 9 -\n2 1 9\n3 0 0\n4 1 -\n5 1 -")
	expect(t, rejectedRows(in.s), "")
}

func TestALateWriteIsWipedByALaterOverwrite(t *testing.T) {
	in := newInbox(t)
	first, second := in.accept(), in.accept()
	in.command("f.parquet?action=overwrite&key=id", `{"id":9,"v":"only"}`)
	in.write("p/f.parquet", `{"id":3,"v":"wiped"}`, first)
	in.write("p/f.parquet?action=overwrite", `{"id":4,"v":"stale"}`, second)
	expect(t, stored(t, in.s, "p/f.parquet").text(), "9 only")
}

func TestALateOverwriteKeepsWhatWasWrittenAfterIt(t *testing.T) {
	for key, want := range map[string]string{"id": "1 - c\n2 b -\n3 b c", "": "2 b -\n3 b -\n1 - c\n3 - c"} {
		in := newInbox(t)
		in.command("f.parquet?key="+key, `[{"id":0,"v":"a"},{"id":1,"v":"a"}]`)
		late := in.accept()
		in.command("f.parquet?upsert=merge", `[{"id":1,"w":"c"},{"id":3,"w":"c"}]`)
		in.write("p/f.parquet?action=overwrite", `[{"id":2,"v":"b"},{"id":3,"v":"b"}]`, late)
		expect(t, stored(t, in.s, "p/f.parquet").text(), want)
	}
}

func TestACommitThatACrashKeptFromTheFileProvesNothing(t *testing.T) {
	in := newInbox(t)
	first, second := in.accept(), in.accept()
	in.write("f.parquet", `{"v":1}`, first)
	before := bytesOf(in.s, "f.parquet")
	in.write("f.parquet", `{"v":2}`, second)
	_ = os.WriteFile(filepath.Join(in.dir, "f.parquet"), before, 0o666)
	in.restart()
	in.write("f.parquet", `{"v":1}`, first)
	in.write("f.parquet", `{"v":2}`, second)
	expect(t, stored(t, in.s, "f.parquet").text(), "1\n2")
}

func TestNoHistoryIsKeptWhileNothingEarlierCanCome(t *testing.T) {
	in := newInbox(t)
	post(t, in.s, "f.parquet?key=id", `{"id":1}`)
	expect(t, len(must(filepath.Glob(filepath.Join(in.dir, ".parqflow", "history", "*.log")))), 0)
}

func TestARowThatItsOwnInputDisplacesIsKept(t *testing.T) {
	s := open(t, store.Config{})
	post(t, s, "f.parquet?key=id", `{"id":1,"kind":"old","v":0}`)
	result := post(t, s, "f.parquet", `[{"id":1,"kind":"a","v":1},{"id":1,"kind":"b","v":1},{"id":2,"v":2},{"id":2,"v":2}]`)
	expect(t, strings.Contains(result.Warnings[0], "other values in kind,"), true)
	post(t, s, "f.parquet?upsert=merge", `[{"id":1,"kind":"c"},{"id":1,"v":5}]`)
	expect(t, rejectedRows(s), `{"id":1,"kind":"a","v":1}`)
	expect(t, must(s.Retry(t.Context(), store.Retry{})).Kept, 1)
}

type bodies []string

func (c *bodies) Next() (*schema.Rows, error) {
	if len(*c) == 0 {
		return nil, io.EOF
	}
	body := (*c)[0]
	*c = (*c)[1:]
	return schema.Decode([]byte(body), schema.Origin{}, nil)
}

func TestALongInputKeepsWhatItDisplacesAcrossChunks(t *testing.T) {
	s := open(t, store.Config{})
	post(t, s, "f.parquet?key=id", `[{"id":1,"v":0},{"id":2,"v":0},{"id":3,"v":0}]`)
	must(s.Write(t.Context(), store.Write{Name: "f.parquet", Source: &bodies{
		`[{"id":1,"v":1},{"id":3,"v":1},{"id":7,"v":1}]`, `[{"id":2,"v":2},{"id":3,"v":2}]`, `{"id":7,"v":3}`,
	}}))
	expect(t, rejectedRows(s), `{"id":3,"v":1}`+"\n"+`{"id":7,"v":1}`)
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
	result := post(t, s, "f.parquet", `{"t":"2026-10-25T02:30:00","v":2}`)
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
	expect(t, fmt.Sprint(retried.Stored, retried.Kept, must(s.Rejections().Count())), "0 3 3")
	retried = must(s.Retry(t.Context(), store.Retry{Options: map[string]string{"onInvalid": "null"}}))
	expect(t, fmt.Sprint(retried.Stored, retried.Kept, must(s.Rejections().Count())), "1 2 2")
	expect(t, must(readAll(s, "p/f.parquet", store.Query{})), "t,v\n2026-07-01T12:00:00Z,1.5\n2026-07-02T12:00:00Z,\n2026-07-03T12:00:00Z,3")
	expect(t, rejectedRows(s), day(3, `"v":"n/a"`)+"\nraw")
}

func TestATornRejectionDoesNotSwallowTheNext(t *testing.T) {
	s := open(t, store.Config{})
	_ = s.SetAside(store.Rejection{Payload: []byte("one")})
	_ = s.SetAside(store.Rejection{Payload: []byte("two")})
	path := must(filepath.Glob(filepath.Join(s.Dir(), ".parqflow", "rejected", "*.rows")))[0]
	_ = os.Truncate(path, must(os.Stat(path)).Size()-5)
	_ = s.SetAside(store.Rejection{Payload: []byte("three")})
	expect(t, rejectedRows(s), "one\nthree")
}
