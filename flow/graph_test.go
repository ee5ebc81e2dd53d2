package flow_test

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/flowtest"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/flow/proppath"
)

func TestEnvironment(t *testing.T) {
	t.Setenv("FLOW_TEST_PROCESS", "process")
	f := flowtest.Start(t, `[
		{"id":"gc","type":"global-config","env":[{"name":"A","value":"global","type":"str"},{"name":"G","value":"${FLOW_TEST_PROCESS}","type":"str"}]},
		{"id":"t","type":"tab","label":"Line","credentials":{"PIN":"1234"},"env":[{"name":"A","value":"tab","type":"str"},{"name":"N","value":"2.5","type":"num"},
			{"name":"J","value":"[1]","type":"json"},{"name":"B","value":"[104,105]","type":"bin"},{"name":"PIN","type":"cred"},{"name":"E","value":"${A}/${G}","type":"env"}]},
		{"id":"outer","type":"group","z":"t","env":[{"name":"A","value":"outer","type":"str"},{"name":"O","value":"true","type":"bool"}]},
		{"id":"inner","type":"group","z":"t","g":"outer","name":"Inner","env":[{"name":"A","value":"inner","type":"str"}]},
		{"id":"n","type":"pass","z":"t","g":"inner","whole":"${N}","old":"$(A)","part":"x${A}","unset":"${FLOW_TEST_UNSET}","deep":[{"v":"${J}"}]},
		{"id":"s","type":"subflow","env":[{"name":"A","value":"default","type":"str"},{"name":"D","value":"default","type":"str"}]},
		{"id":"in","type":"pass","z":"s"},
		{"id":"i","type":"subflow:s","z":"t","name":"First","env":[{"name":"A","value":"${A}","type":"env"},{"name":"N","value":"7","type":"num"}]}]`)
	for id, variables := range map[string]map[string]string{
		"n": {"A": "inner", "O": "true", "N": "2.5", "J": "[1]", "B": "hi", "G": "process", "PIN": "1234", "E": "tab/process",
			"$parent.A": "global", "NR_FLOW_NAME": "Line", "NR_GROUP_NAME": "Inner", "NR_NODE_PATH": "t/n"},
		"i-in": {"A": "tab", "D": "default", "N": "7", "$parent.N": "2.5", "NR_SUBFLOW_NAME": "First", "NR_FLOW_ID": "t", "NR_NODE_PATH": "t/i/in"},
	} {
		for name, want := range variables {
			if got, _ := f.Node(id).Env(name); value.Text(got) != want {
				t.Errorf("%s at %s is %s, want %s", name, id, value.Text(got), want)
			}
		}
	}
	const want = `"whole":2.5,"old":"inner","part":"x${A}","unset":"${FLOW_TEST_UNSET}","deep":[{"v":[1]}]`
	if got := value.Text(f.Node("n").Properties()); !strings.Contains(got, want) {
		t.Errorf("properties are %s", got)
	}
}

func TestNestedSubflowsHaveTheirOwnNodesAndContext(t *testing.T) {
	f := flowtest.Start(t, `[
		{"id":"count","type":"subflow","in":[{"wires":[{"id":"c"}]}],"out":[{"wires":[{"id":"c","port":0}]},{"wires":[{"id":"count","port":0}]}]},
		{"id":"c","type":"script","name":"count","z":"count","wires":[[]]},
		{"id":"wrap","type":"subflow","in":[{"wires":[{"id":"w"}]}],"out":[{"wires":[{"id":"w","port":0}]}]},
		{"id":"w","type":"subflow:count","z":"wrap","wires":[[],[]]},
		{"id":"in","type":"test in","z":"t","wires":[["a"]]},
		{"id":"a","type":"subflow:count","z":"t","wires":[["b"],["direct"]]},
		{"id":"b","type":"subflow:wrap","z":"t","wires":[["out"]]},
		{"id":"direct","type":"test out","z":"t"},{"id":"out","type":"test out","z":"t","stores":true}]`,
		script{"count": func(n *flow.Node, m *flow.Msg) error {
			bump := func(up int) int64 {
				values := n.ContextValues("flow", up, true)
				before, _ := values.Get("runs")
				runs, _ := before.(int64)
				values.Set("runs", runs+1)
				return runs + 1
			}
			m.Set("payload", fmt.Sprint(m.Payload(), " ", n.ID(), "=", bump(0), "/", bump(2)))
			n.Send(m)
			return nil
		}})
	for _, want := range []string{"> a-c=1/1 b-w-c=1/2", "> a-c=2/3 b-w-c=2/4"} {
		must(t, f.Send("in", payload(">")))
		f.Expect("out", payload(want))
		f.Expect("direct", payload(">"))
	}
	if stats := f.Node("b").Stats(); !f.Node("in").LeadsToFile() || stats.Received != 2 || stats.Sent != 2 {
		t.Errorf("leads to a file: %v; the instance has %+v", f.Node("in").LeadsToFile(), stats)
	}
}

var failing = script{"fail": func(*flow.Node, *flow.Msg) error { return errBad }}

func TestWhoHearsAboutAFailure(t *testing.T) {
	const base = `[{"id":"in","type":"test in","z":"t","wires":[["x"]]},{"id":"out","type":"test out","z":"t"},
		{"id":"g","type":"group","z":"t"},{"id":"h","type":"group","z":"t"},
		{"id":"s","type":"subflow","in":[{"wires":[{"id":"inner"}]}]},{"id":"inner","type":"script","name":"fail","z":"s"},
		{"id":"w","type":"watcher","wires":[["out"]],%s},{"id":"x","z":"t",%s}%s]`
	const plain, other = `"type":"script","name":"fail","g":"g"`, `,{"id":"w2","type":"watcher","z":"t"}`
	for _, c := range []struct{ watcher, subject, rest, source string }{
		{`"z":"t"`, plain, "", "x"},
		{`"z":"elsewhere"`, plain, "", ""},
		{`"z":"t","scope":["x"]`, plain, other, "x"},
		{`"z":"t","scope":["in"]`, plain, "", ""},
		{`"z":"t","fallback":true`, plain, "", "x"},
		{`"z":"t","fallback":true`, plain, other, ""},
		{`"z":"t","group":true,"g":"g"`, plain, "", "x"},
		{`"z":"t","group":true,"g":"h"`, plain, "", ""},
		{`"z":"t","scope":["x"]`, `"type":"subflow:s"`, "", "x-inner"},
		{`"z":"t"`, `"type":"subflow:s"`, `,{"id":"w2","type":"watcher","z":"s"}`, ""},
	} {
		f := flowtest.Start(t, fmt.Sprintf(base, c.watcher, c.subject, c.rest), failing)
		if err := f.Send("in", payload(1)); !errors.Is(err, errBad) {
			t.Errorf("%+v: a catch turned the failure into %v", c, err)
		}
		source := ""
		for _, m := range f.Take("out") {
			id, _ := proppath.MustParse("error.source.id").Get(m.Object)
			source += value.Text(id)
		}
		if source != c.source {
			t.Errorf("%+v: heard from %q", c, source)
		}
	}
}

func TestCatchWiredBackGivesUp(t *testing.T) {
	f := flowtest.Start(t, `[{"id":"in","type":"test in","wires":[["x"]]},{"id":"x","type":"script","name":"fail"},{"id":"w","type":"watcher","wires":[["x"]]}]`, failing)
	if err := f.Send("in", `{}`); err == nil || f.Node("x").Stats().Failed != 10 {
		t.Fatalf("outcome %v after %+v", err, f.Node("x").Stats())
	}
}

func TestSubflowStatusPortSetsTheInstancesStatus(t *testing.T) {
	f := flowtest.Start(t, `[{"id":"s","type":"subflow","in":[{"wires":[]}],"status":{"wires":[{"id":"s","port":0}]}},
		{"id":"in","type":"test in","wires":[["i"]]},{"id":"i","type":"subflow:s"},
		{"id":"w","type":"watcher","kind":1,"wires":[["out"]]},{"id":"out","type":"test out"}]`)
	must(t, f.Send("in", `{"payload":{"fill":"green","text":5}}`))
	f.Expect("out", `{"status":{"fill":"green","text":"5","source":{"id":"i","type":"subflow:s"}}}`)
	must(t, f.Send("in", `{"payload":"plain"}`))
	if got := f.Status("i"); got != (flow.Status{Text: "plain"}) {
		t.Fatalf("status %+v", got)
	}
}

func TestUnknownNodeFailsItsMessagesAndDashboardsAreInert(t *testing.T) {
	f := flowtest.Start(t, `[{"id":"a","type":"test in","wires":[["gauge","off","out"]]},{"id":"gauge","type":"ui_gauge","wires":[]},
		{"id":"off","type":"mystery","d":true},{"id":"out","type":"test out"},{"id":"note","type":"comment"},
		{"id":"b","type":"test in","wires":[["modbus"]]},{"id":"modbus","type":"modbus-write","wires":[]}]`)
	must(t, f.Send("a", `{}`))
	f.Next("out")
	wantError(t, f.Emit("b", `{}`).Secure(t.Context()), `no node of type "modbus-write"`)
	f.Accept("b", payload(1))
	f.Eventually("it to be set aside", func() bool { return len(f.Rejects()) == 1 })
}

func TestDebugAndLogsAreSampledAndBounded(t *testing.T) {
	f := flowtest.StartWith(t, chain(`"type":"pass"`), flow.Options{Log: slog.New(slog.NewTextHandler(&strings.Builder{}, nil))})
	for range 10_000 {
		f.Node("out").Debug("topic", "payload", func() any { return strings.Repeat("é", 10_000) })
		f.Node("out").Logf(slog.LevelWarn, "again")
	}
	events := f.DebugLog().Since(0)
	last := events[len(events)-1].Seq
	if last > 500 || len(events[0].Text) > 5000 || len(f.DebugLog().Since(last)) != 0 {
		t.Fatalf("%d events, the first of %d bytes", last, len(events[0].Text))
	}
}
