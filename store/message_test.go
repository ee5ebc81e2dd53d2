package store_test

import (
	"testing"

	"github.com/parqflow/parqflow/internal/order"
)

func TestAReplayCreatesNoSecondFile(t *testing.T) {
	for name, want := range map[string]string{
		"f.parquet?action=create":             "f-0001.parquet f-0002.parquet f.parquet",
		"f{part}.parquet?action=create&key=v": "f0000.parquet f0001.parquet f0002.parquet",
	} {
		in := newInbox(t)
		a, b, c := in.accept(), in.accept(), in.accept()
		in.write(name, `{"v":1}`, a)
		in.write(name, `{"v":1}`, b)
		for range 2 {
			in.restart()
			expect(t, in.write(name, `{"v":1}`, a), "0 new, 0 replaced, 1 same, 0 skipped")
			in.write(name, `{"v":1}`, b)
			in.write(name, `{"v":1}`, c)
			expect(t, visible(in.s), want)
		}
	}
}

func TestWritesOfOneMessageDisplaceAsOneWriteWould(t *testing.T) {
	in := newInbox(t)
	a, b, c := in.accept(), in.accept(), in.accept()
	in.write("f.parquet?key=id", `{"id":1,"v":1}`, a)
	for _, row := range []string{`{"id":1,"v":2}`, `{"id":2,"v":2}`, `{"id":2,"v":2}`, `{"id":1,"v":3}`} {
		in.write("f.parquet", row, b)
	}
	in.write("f.parquet?upsert=merge", `{"id":1,"w":1}`, c)
	in.write("f.parquet?upsert=merge", `{"id":1,"v":4}`, c)
	expect(t, stored(t, in.s, "f.parquet").text(), "1 4 1\n2 2 -")
	expect(t, rejectedRows(in.s), `{"id":1,"v":2}`)
}

func TestARetryOfSeveralMessagesUndoesNoWriteBetweenThem(t *testing.T) {
	in := newInbox(t)
	a, between, b := in.accept(), in.accept(), in.accept()
	in.write("f.parquet?key=id", `{"id":1,"v":2}`, between)
	w := must(request("f.parquet", `[{"id":1,"v":1},{"id":2,"v":3}]`))
	w.Receipt = order.Receipt{Run: in.s.Counter().Next(), KeepsPlace: true, MayRepeat: true, Repeat: true, Retry: true}
	w.Receipt.Place(b)
	w.Receipt.Messages = []order.Position{a, b}
	expect(t, len(must(in.s.Write(t.Context(), w)).Warnings), 1)
	expect(t, stored(t, in.s, "f.parquet").text(), "1 2\n2 3")
	expect(t, rejectedRows(in.s), `{"id":1,"v":1}`)
}
