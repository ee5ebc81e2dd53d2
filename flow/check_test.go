package flow_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/flowtest"
)

func init() {
	flow.Register(flow.Spec{Type: "strict", Category: "test", Strict: true, Properties: []flow.Property{{Name: "key"}}},
		func(*flow.Node, *struct{}) (struct{}, error) { return struct{}{}, nil })
}

var checkCases = []struct{ flows, want string }{
	{"\uFEFF" + `{"flows":[{"id":"a","type":"pass","wires":[[]]}]}`, ""},
	{"[\n{\"id\":}]", "error: the flow file is not valid JSON"},
	{`[1]`, "error: item 1 of the flow file is not a node"},
	{`[{"id":"a","type":"pass"},{"id":"a","type":"pass"}]`, `error: two nodes have the id "a"`},
	{`[{"id":"t","type":"tab","label":"Vats"},{"id":"a","type":"pass","name":"first","z":"t","wires":[[],["gone"]]}]`,
		`risk: tab "Vats": pass "first" (a): broken wire: output 2 leads to "gone"`},
	{`[{"id":"a","type":"pass","wires":[["b"]]},{"id":"b","type":"test in"}]`, "risk: pass (a): broken wire: test in (b) has no input"},
	{`[{"id":"a","type":"pass","wires":7}]`, `error: pass (a): property "wires": 7 is not a list`},
	{`[{"id":"a","type":"pass","wires":[["b"]]},{"id":"b","type":"pass","d":true}]`, "risk: pass (a): output 1 leads to pass (b), which is disabled"},
	{`[{"id":"t","type":"tab","disabled":true},{"id":"a","type":"gather","z":"t","wires":[["gone"]]}]`, ""},
	{`[{"id":"a","type":"gather","count":"many"}]`, `error: gather (a): property "count": "many" is not a number`},
	{`[{"id":"a","type":"strict","Key":"x","x":1}]`, `error: strict (a): unknown property "Key"; did you mean "key"?`},
	{`[{"id":"a","type":"lively","account":"gone"}]`, `error: lively (a): its config node "gone" is missing`},
	{`[{"id":"unused","type":"account"}]`, ""},
	{`[{"id":"t","type":"tab","env":[{"name":"J","type":"json","value":"{"}]},{"id":"a","type":"pass","z":"t"}]`, `risk: tab "t": environment variable "J"`},
	{`[{"id":"s","type":"subflow"},{"id":"again","type":"subflow:s","z":"s"},{"id":"i","type":"subflow:s"}]`,
		`error: subflow "s": subflow:s (again): the subflow contains itself`},
	{`[{"id":"i","type":"subflow:gone","wires":[[]]}]`, "unsupported: subflow:gone (i): its subflow is not in the file"},
	{`[{"id":"in","type":"test in","wires":[["u","fed"]]},{"id":"u","type":"smooth","wires":[["fed","cut"]]},{"id":"fed","type":"pass"},{"id":"cut","type":"pass"}]`,
		`unsupported: smooth (u): parqflow has no node of type "smooth"; messages that reach it fail; it cuts off pass (cut)`},
	{`[{"id":"b","type":"ui-button","wires":[["a"]]},{"id":"a","type":"pass"},{"id":"theme","type":"ui-theme"},{"id":"in","type":"test in"}]`,
		"unsupported: ui-button (b): dashboard nodes show nothing and send nothing; it cuts off pass (a)"},
}

func TestCheck(t *testing.T) {
	for _, c := range checkCases {
		findings := flow.Check([]byte(c.flows)).Findings
		if len(findings) != min(1, len(c.want)) || c.want != "" && !strings.HasPrefix(findings[0].String(), c.want) {
			t.Errorf("%s\n got %v\nwant %s", c.flows, findings, c.want)
		}
	}
}

func TestBrokenWiresLeaveTheRestRunning(t *testing.T) {
	f := flowtest.Start(t, `[{"id":"in","type":"test in","wires":[["gone","in","out"]]},{"id":"out","type":"test out"}]`)
	must(t, f.Send("in", `{"payload":1}`))
	f.Expect("out", `{"payload":1}`)
}

func TestFlowsWhoseSourcesAreAllUnsupportedAreUnhealthy(t *testing.T) {
	const plc = `{"id":"plc","type":"s7 in","wires":[["a"]]},{"id":"a","type":"pass"}`
	for nodes, healthy := range map[string]bool{
		``:                                    true,
		plc:                                   false,
		plc + `,{"id":"in","type":"test in"}`: true,
		plc + `,{"id":"in","type":"test in","d":true}`:                              false,
		plc + `,{"id":"b","type":"pass","wires":[["a"]]}`:                           false,
		`{"id":"i","type":"subflow:gone","wires":[["a"]]},{"id":"a","type":"pass"}`: false,
		`{"id":"b","type":"ui-button","wires":[["a"]]},{"id":"a","type":"pass"}`:    false,
		`{"id":"unused","type":"s7 endpoint"}`:                                      true,
	} {
		f := flowtest.Start(t, "["+nodes+"]")
		if err := f.Health(); (err == nil) != healthy || (f.Report().SourceError() == nil) != healthy {
			t.Errorf("%s: health is %v", nodes, err)
		}
	}
}

func TestSubflowsThatExplodeAreRefused(t *testing.T) {
	flows := `[{"id":"top","type":"subflow:s0"},{"id":"s40","type":"subflow"}`
	for i := range 40 {
		flows += fmt.Sprintf(`,{"id":"s%[1]d","type":"subflow"},{"id":"a%[1]d","type":"subflow:s%[2]d","z":"s%[1]d"},{"id":"b%[1]d","type":"subflow:s%[2]d","z":"s%[1]d"}`, i, i+1)
	}
	if report := flow.Check([]byte(flows + "]")); !strings.Contains(fmt.Sprint(report.Findings), "expand to more than") {
		t.Fatalf("findings: %.200v", report.Findings)
	}
}

func FuzzCheck(f *testing.F) {
	for _, c := range checkCases {
		f.Add([]byte(c.flows))
	}
	f.Add([]byte(`[{"id":"s","type":"subflow","in":[{"wires":[{"id":"a"}]}],"out":[{"wires":[{"id":"a","port":1}]}]},{"id":"a","type":"pass","z":"s","g":"g"},{"id":"g","type":"group","g":"g"},{"id":"i","type":"subflow:s","wires":[["i"],["i"]]}]`))
	f.Fuzz(func(t *testing.T, flows []byte) {
		if findings := fmt.Sprint(flow.Check(flows).Findings); strings.Contains(findings, "internal error: ") {
			t.Fatal(findings)
		}
	})
}

type heldByValue struct{}

func (heldByValue) Input(*flow.Msg) error { return nil }
func (*heldByValue) Release()             {}

func init() {
	register("by value", func(*flow.Node, *struct{}) (heldByValue, error) { return heldByValue{}, nil })
}

func TestNodeWhoseMethodWouldNeverBeCalledIsRefused(t *testing.T) {
	_, err := flow.Start([]byte(`[{"id":"n","type":"by value"}]`), flow.Options{StateDir: t.TempDir()})
	wantError(t, err, "Release has a pointer receiver")
}
