package cli

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/internal/testing/testbed"
)

// expectFlowCommand runs a command line and checks its exit status and a part of what it prints.
func expectFlowCommand(t *testing.T, status int, printed, stdin string, args ...string) {
	t.Helper()
	var output strings.Builder
	got := Run(t.Context(), args, &Console{In: strings.NewReader(stdin), Out: &output, Err: &output})
	if got != status || !strings.Contains(output.String(), printed) {
		t.Errorf("%v: status %d, want %d with %q in:\n%s", args, got, status, printed, &output)
	}
}

func TestInitWritesAFlowThatPassesCheck(t *testing.T) {
	t.Chdir(t.TempDir())
	expectFlowCommand(t, 0, "parqflow serve flows.json", "", "init")
	expectFlowCommand(t, 0, "no findings", "", "check", "--strict", "flows.json")
	expectFlowCommand(t, 1, "flows.json exists", "", "init", "batch-in-function")
	expectFlowCommand(t, 0, "Wrote", "", "init", "batch-in-function", "--force")
	expectFlowCommand(t, 0, `"http in"`, "", "init", "-o", "-")
	expectFlowCommand(t, 0, "batch-in-function", "", "init", "--list")
	expectFlowCommand(t, 1, "choose one of", "", "init", "nonsense")
}

func TestInitWritesFlowsJSONAndFollowsARedirection(t *testing.T) {
	for _, target := range []string{"flows.json", "other.json"} {
		t.Chdir(t.TempDir())
		file, err := os.Create(target)
		if err != nil {
			t.Fatal(err)
		}
		status := Run(t.Context(), []string{"init", "mqtt"}, &Console{Out: file, Err: t.Output()})
		if err := file.Close(); status != 0 || err != nil {
			t.Fatalf("status %d, %v", status, err)
		}
		expectFlowCommand(t, 0, "no findings", "", "check", target)
		expectFlowCommand(t, 0, "no findings", "", "check", "flows.json")
	}
}

func TestInitKeepsTheFlowOutOfALog(t *testing.T) {
	t.Chdir(t.TempDir())
	log, err := os.OpenFile("log", os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o666)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	_, _ = log.WriteString("start\n")
	status := Run(t.Context(), []string{"init", "mqtt"}, &Console{Out: log, Err: t.Output()})
	if text, _ := os.ReadFile("log"); status != 0 || string(text) != "start\n" {
		t.Errorf("status %d, and the log has %s", status, text)
	}
}

func TestCheckExitStatus(t *testing.T) {
	const unknown = `[{"id":"t","type":"tab","label":"Vats"},{"id":"u","type":"s7 read","z":"t","wires":[["d"]]},{"id":"d","type":"debug","z":"t"},
		{"id":"i","type":"inject","z":"t"}]`
	const noSource = `[{"id":"u","type":"s7 in","wires":[["d"]]},{"id":"d","type":"debug"},{"id":"c","type":"catch","wires":[["d"]]},
		{"id":"l","type":"link in","wires":[["d"]]},{"id":"s","type":"status","wires":[["d"]]},
		{"id":"r","type":"http request","wires":[["d"]]},{"id":"f","type":"function","initialize":"// nothing","wires":[["d"]]}]`
	expectFlowCommand(t, 0, "can run", strings.Replace(noSource, "// nothing", "setInterval(() => node.send({}), 1000)", 1), "check", "-")
	expectFlowCommand(t, 1, "would do nothing, since every source in it is unsupported", noSource, "check", "-")
	expectFlowCommand(t, 0, `tab "Vats": s7 read (u): parqflow has no node of type "s7 read"; it cuts off debug (d)`, unknown, "check", "-")
	expectFlowCommand(t, 1, "unsupported: 1", unknown, "check", "--strict", "-")
	expectFlowCommand(t, 0, `"severity":"unsupported"`, unknown, "check", "--json", "-")
	expectFlowCommand(t, 1, "line 2", `[{"id":"f","type":"function","func":"let a;\nreturn (;"}]`, "check", "-")
	expectFlowCommand(t, 1, "missing.json", "", "check", "missing.json")
}

func TestServeRefusesWhatCannotRun(t *testing.T) {
	t.Chdir(t.TempDir())
	expectFlowCommand(t, 1, "parqflow init", "", "serve", "missing.json")
	if err := os.WriteFile("bad.json", []byte(`[{"id":"j","type":"range","minin":"low"}]`), 0o666); err != nil {
		t.Fatal(err)
	}
	expectFlowCommand(t, 1, "is not a number", "", "serve", "bad.json", "--listen", "127.0.0.1:0")
}

func TestSecondServerOnOneDataFolderIsRefused(t *testing.T) {
	t.Parallel()
	bed := testbed.Start(t, testbed.Config{})
	expectFlowCommand(t, 1, "another parqflow server", "", "serve", "--data", bed.Data, "--listen", "127.0.0.1:0")
}

func TestDeployOverTheBuiltInFlowSurvivesARestart(t *testing.T) {
	t.Parallel()
	bed := testbed.Start(t, testbed.Config{})
	bed.Send(http.MethodPost, "/flows", rowsThrough(`"type":"junction"`), "Content-Type", "application/json")
	if err := bed.Restart(); err != nil {
		t.Fatal(err)
	}
	bed.Expect(http.StatusOK, http.MethodPost, "/row", `{"i":1}`, "Content-Type", "application/json")
}

// rowsThrough is a flow that answers a posted row at once, and passes it through a node to rows.parquet.
func rowsThrough(node string) string {
	return `[{"id":"in","type":"http in","method":"post","url":"/row","wires":[["answer","n"]]},{"id":"answer","type":"http response"},
		{"id":"n",` + node + `,"wires":[["file"]]},{"id":"file","type":"parquet file","filename":"rows.parquet"}]`
}

const joinOf100 = `"type":"join","mode":"custom","build":"array","count":"100"`

func postRow(bed *testbed.Bed, i int64, headers ...string) error {
	reply, err := bed.Do(http.MethodPost, "/row", fmt.Appendf(nil, `{"i":%d}`, i), append(headers, "Content-Type", "application/json")...)
	if err == nil && reply.Status >= 300 {
		err = fmt.Errorf("row %d: %v", i, reply)
	}
	return err
}

func expectStoredRows(t *testing.T, bed *testbed.Bed, want int64) {
	t.Helper()
	if err := bed.Stop(); err != nil {
		t.Fatal(err)
	}
	if got := strings.TrimSpace(bed.Run("row-count", filepath.Join(bed.Data, "rows.parquet"))); got != fmt.Sprint(want) {
		t.Fatalf("%s rows are stored, want %d", got, want)
	}
}

func TestAnsweredRowsSurviveAKill(t *testing.T) {
	const collect = `"type":"function","func":"const rows = %s.get('rows') || []; rows.push(msg.payload); if (rows.length < 100) { %[1]s.set('rows', rows); return null; } %[1]s.set('rows', []); return {payload: rows};"`
	for name, node := range map[string]string{
		"join": joinOf100, "node context": fmt.Sprintf(collect, "context"), "global context": fmt.Sprintf(collect, "global"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bed := testbed.Start(t, testbed.Config{Flow: rowsThrough(node)})
			for i := range int64(400) {
				if err := postRow(bed, i); err != nil {
					t.Fatal(err)
				}
				if i == 149 || i == 349 {
					if err := bed.Restart(); err != nil {
						t.Fatal(err)
					}
				}
			}
			expectStoredRows(t, bed, 400)
		})
	}
}

func TestRedeployUnderLoadLosesAndRefusesNothing(t *testing.T) {
	t.Parallel()
	bed := testbed.Start(t, testbed.Config{Flow: rowsThrough(joinOf100)})
	var sent atomic.Int64
	var stop atomic.Bool
	var clients sync.WaitGroup
	for _, headers := range [][]string{nil, nil, {"Prefer", "respond-async"}, {"Prefer", "respond-async"}} {
		clients.Go(func() {
			for !stop.Load() {
				if err := postRow(bed, sent.Add(1), headers...); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	for round := range 6 {
		flows := rowsThrough(fmt.Sprintf(`%s,"name":"round %d"`, joinOf100, round))
		if round%2 == 0 {
			bed.Send(http.MethodPost, "/flows", flows, "Content-Type", "application/json")
		} else if err := os.WriteFile(bed.FlowFile(), []byte(flows), 0o666); err != nil {
			t.Error(err)
		}
		testbed.Eventually(t, "the deploy", func() bool {
			return strings.Contains(bed.Send(http.MethodGet, "/flows", "").String(), fmt.Sprint("round ", round))
		})
	}
	stop.Store(true)
	clients.Wait()
	expectStoredRows(t, bed, sent.Load())
}

func TestStopAnswersARequestThatWaitsInAJoin(t *testing.T) {
	t.Parallel()
	bed := testbed.Start(t, testbed.Config{Flow: strings.Replace(rowsThrough(joinOf100), `"answer","n"`, `"n"`, 1)})
	answered := make(chan error, 1)
	go func() { answered <- postRow(bed, 1) }()
	testbed.Eventually(t, "the request to be held", func() bool { return bed.Metric("parqflow_messages_in_flight") == 1 })
	expectStoredRows(t, bed, 1)
	if err := <-answered; err != nil {
		t.Fatal(err)
	}
}

func TestCheckReportsAFileThatNothingNames(t *testing.T) {
	through := func(code, file string) []byte {
		return fmt.Appendf(nil, `[{"id": "in", "type": "inject", "wires": [["code"]]},
			{"id": "code", "type": "function", "func": %q, "wires": [["file"]]}, {"id": "file", "type": %q}]`, code, file)
	}
	for _, file := range []string{"parquet file", "file", "file in"} {
		if found := flow.Check(through("return msg", file)).Findings; len(found) != 1 || !strings.Contains(found[0].Message, "no filename") {
			t.Errorf("%s: %v", file, found)
		}
		if found := flow.Check(through("msg.filename = 'a'; return msg", file)).Findings; len(found) > 0 {
			t.Errorf("%s: %v", file, found)
		}
	}
}
