package flow_test

import (
	"testing"

	"github.com/parqflow/parqflow/flow/flowtest"
)

func TestSmoke(t *testing.T) {
	f := flowtest.Start(t, `[{"id":"in","type":"test in","wires":[["a","b"]]},{"id":"a","type":"test out"},{"id":"b","type":"test out","hold":true,"stores":true}]`)
	ticket := f.Emit("in", `{"payload":1}`)
	f.Expect("a", `{"payload":1}`)
	f.Next("b").Done(nil)
	if err := f.Wait(ticket); err != nil {
		t.Fatal(err)
	}
	f.Accept("in", `{"payload":2}`)
	f.Next("b")
	f.Crash()
	f.Expect("b", `{"payload":2}`).Done(nil)
	f.Restart()
	if n := f.Backlog().Entries; n != 0 {
		t.Fatal(n)
	}
}
