//go:build unix

package exec

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/flowtest"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/node"
)

var allowed = node.Policy{AllowExec: true}

// flowOf wires an exec node with the given properties (name, value) between "in" and "out", "err" and "status".
func flowOf(properties ...any) string {
	n := value.NewObject(append([]any{"id", "n", "type", "exec", "wires", value.Raw(`[["out"],["err"],["status"]]`)}, properties...)...)
	return `[{"id":"in","type":"test in","wires":[["n"]]},` + value.Text(n) +
		`,{"id":"out","type":"test out"},{"id":"err","type":"test out"},{"id":"status","type":"test out"}]`
}

func TestExecIsOffUnlessAllowed(t *testing.T) {
	mark := filepath.Join(t.TempDir(), "ran")
	for _, services := range [][]any{nil, {node.Policy{}}} {
		f := flowtest.Start(t, flowOf("command", "touch "+mark), services...)
		if err := f.Send("in", `{}`); err == nil || !strings.Contains(err.Error(), "--allow-exec") || len(f.Report().Findings) != 1 {
			t.Errorf("got %v, with the findings %v", err, f.Report().Findings)
		}
	}
	if _, err := os.Stat(mark); err == nil {
		t.Error("the program ran")
	}
}

func TestAMessageStaysText(t *testing.T) {
	for _, streams := range []bool{false, true} {
		f := flowtest.Start(t, flowOf("command", "echo", "useSpawn", streams), allowed)
		for _, text := range []string{"a; echo b", "$(echo a) `echo b` $HOME", "a | cat && echo b", "* ~ #a", `it's 5" \`} {
			f.Emit("in", value.NewObject("payload", text))
			f.Expect("out", value.NewObject("payload", text+"\n"))
		}
	}
}

func TestAReplayRunsNoProgramAgain(t *testing.T) {
	log := filepath.Join(t.TempDir(), "runs")
	f := flowtest.Start(t, strings.Replace(flowOf("command", "echo ran >> "+log, "addpay", ""),
		`"id":"out","type":"test out"`, `"id":"out","type":"test out","stores":true,"hold":true`, 1), allowed)
	f.Accept("in", `{"payload":1}`)
	f.Next("out")
	f.Crash()
	f.Eventually("the message to be set aside", func() bool { return len(f.Rejects()) == 1 })
	if runs, _ := os.ReadFile(log); string(runs) != "ran\n" {
		t.Errorf("the log has %q", runs)
	}
}

func TestARedeployStopsAProgramAndDoesNotRunItAgain(t *testing.T) {
	log := filepath.Join(t.TempDir(), "runs")
	flows := flowOf("command", "echo $$ >> "+log+"; sleep 60", "addpay", "")
	f := flowtest.StartWith(t, flows, flow.Options{Services: []any{allowed}, Stall: 20 * time.Millisecond})
	f.Accept("in", `{"payload":1}`)
	var pid int
	f.Eventually("the program", func() bool {
		runs, _ := os.ReadFile(log)
		_, err := fmt.Sscanln(string(runs), &pid)
		return err == nil
	})
	f.Redeploy(flows)
	f.Eventually("its end", func() bool { return syscall.Kill(pid, 0) != nil })
	f.Stop()
	if runs, _ := os.ReadFile(log); string(runs) != fmt.Sprintln(pid) {
		t.Errorf("the log has %q", runs)
	}
}

func TestEndlessOutputFailsItsMessage(t *testing.T) {
	f := flowtest.Start(t, flowOf("command", "yes", "addpay", ""), allowed)
	if err := f.Send("in", `{}`); err == nil || !strings.Contains(err.Error(), "more than 10 MB") {
		t.Errorf("got %v", err)
	}
}

func TestAStreamWaitsForRoomInTheFlows(t *testing.T) {
	flows := strings.Replace(flowOf("command", "yes", "addpay", "", "useSpawn", true), `"id":"out","type":"test out"`, `"id":"out","type":"test out","hold":true`, 1)
	f := flowtest.StartWith(t, flows, flow.Options{Services: []any{allowed}, MemoryLimit: 1 << 20, Stall: 50 * time.Millisecond})
	f.Emit("in", `{}`)
	f.Eventually("a full flow", f.Node("n").MemoryLow)
	time.Sleep(30 * time.Millisecond)
	size := 0
	for _, m := range f.Take("out") {
		size += value.Size(m.Payload())
	}
	if size > 3<<20 {
		t.Errorf("it sent %d bytes", size)
	}
}
