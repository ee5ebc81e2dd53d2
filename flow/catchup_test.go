package flow_test

import (
	"context"
	"testing"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/flowtest"
)

func TestCatchUpGivesUpOnSlowCode(t *testing.T) {
	b := newBlocker()
	f := flowtest.Start(t, `[{"id":"in","type":"test in","wires":[["a"]]}, {"id":"a","type":"slow","wires":[["file"]]},
		{"id":"file","type":"test out","stores":true}]`, script{"a": b.run})
	f.Accept("in", payload("block"))
	<-b.entered
	must(t, f.CatchUp(t.Context()))
	close(b.letGo)
	f.Expect("file", payload("block"))
}

func TestCatchUpDoesNotWaitForANodeThatLeadsToNoFile(t *testing.T) {
	b := newBlocker()
	defer close(b.letGo)
	f := flowtest.Start(t, `[{"id":"in","type":"test in","wires":[["remote","file"]]}, {"id":"remote","name":"remote","type":"script"},
		{"id":"file","type":"test out","stores":true}]`, script{"remote": func(n *flow.Node, m *flow.Msg) error {
		n.Offload(m, func() { m.Done(b.run(n, m)) })
		return nil
	}})
	f.Accept("in", payload("block"))
	<-b.entered
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
	defer cancel()
	must(t, f.CatchUp(ctx))
}
