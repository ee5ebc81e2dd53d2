package transform_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/flowtest"
	"github.com/parqflow/parqflow/flow/value"
	_ "github.com/parqflow/parqflow/node/all"
	"github.com/parqflow/parqflow/node/internal/nodetest"
)

// What these nodes share with Node-RED is tested by the cases under testdata/nodered.

func TestNanosecondsPassEveryNodeExactly(t *testing.T) {
	f := flowtest.Start(t, nodetest.Chain(
		`"type":"csv","spec":"rfc","hdrin":true,"multi":"mult"`, `"type":"json"`, `"type":"json"`, `"type":"split"`,
		`"type":"rbe","property":"payload.t"`,
		`"type":"switch","property":"payload.t","repair":true,"rules":[{"t":"gt","v":"1783922400123456788","vt":"num"}]`,
		`"type":"change","rules":[{"t":"move","p":"payload.t","to":"at","tot":"msg"},{"t":"set","p":"payload","to":"{\"t\": at}","tot":"jsonata"}]`,
		`"type":"template","template":"{\"t\":{{payload.t}}}","output":"json"`,
		`"type":"function","func":"msg.payload = {time: msg.payload.t}; return msg"`, `"type":"join"`))
	if err := f.Send("in", `{"payload":"t\n1783922400123456788\n1783922400123456789\n1783922400123456790"}`); err != nil {
		t.Fatal(err)
	}
	f.Expect("out", `{"payload":[{"time":1783922400123456789},{"time":1783922400123456790}]}`)
}

func TestRoutingAndNamingLeaveThePayloadRaw(t *testing.T) {
	f := flowtest.Start(t, nodetest.Chain(
		`"type":"switch","rules":[{"t":"nempty"}]`, `"type":"switch","property":"payload[0].site","rules":[{"t":"eq","v":"a"}]`, `"type":"json","action":"obj"`,
		`"type":"template","field":"filename","template":"{{payload.0.site}}.parquet"`,
		`"type":"change","rules":[{"t":"move","p":"payload","to":"rows","tot":"msg"},{"t":"set","p":"payload","to":"rows","tot":"msg"}]`))
	raw := value.Raw(`[{"site":"a"}]`)
	f.Emit("in", value.NewObject("payload", raw))
	if got, ok := f.Expect("out", `{"filename":"a.parquet"}`).Payload().(value.Raw); !ok || &got[0] != &raw[0] {
		t.Error("the payload was parsed or copied")
	}
}

func TestHeldPartsAreSentAtStopAndReplayedAfterACrash(t *testing.T) {
	for node, want := range map[string]string{
		`"type":"csv","multi":"mult","temp":"a"`:                `{"payload":[{"a":1}]}`,
		`"type":"switch","repair":true,"rules":[{"t":"nnull"}]`: `{"payload":"1"}`,
	} {
		f := flowtest.Start(t, nodetest.Chain(node))
		f.Accept("in", `{"payload":"1","parts":{"id":"s","index":0,"count":2}}`)
		f.Crash()
		f.Stop()
		f.Expect("out", want)
	}
}

func TestTemplateReadsNoFile(t *testing.T) {
	partial := filepath.Join(t.TempDir(), "partial")
	if err := os.WriteFile(partial, []byte("from a file"), 0o600); err != nil {
		t.Fatal(err)
	}
	f := flowtest.Start(t, nodetest.Chain(`"type":"template"`))
	f.Emit("in", value.NewObject("template", "[{{>"+partial+"}}]"))
	f.Expect("out", `{"payload":"[]"}`)
}

func TestTransformFailuresNameTheCause(t *testing.T) {
	for _, c := range [][3]string{
		{`"type":"json"`, `{"payload":"{\"a\":}"}`, "line 1, column 6"},
		{`"type":"json"`, `{"payload":{"t":"x"},"schema":{"properties":{"t":{"type":"number"}}}}`, "does not fit msg.schema"},
		{`"type":"json"`, `{"payload":1,"schema":{"$ref":"other.json"}}`, "not a usable JSON Schema"},
		{`"type":"range","property":"payload.v"`, `{}`, "cannot read msg.payload.v"},
		{`"type":"template","template":"a: &x [*x]","output":"yaml"`, `{}`, "cannot be parsed"},
		{`"type":"csv","spec":"rfc","hdrin":true`, `{"payload":"a\"b\n1"}`, "the header row"},
		{`"type":"switch","rules":[{"t":"head","v":"1"}]`, `{}`, "rule 1: head needs a sequence"},
		{`"type":"change","rules":[{"t":"change","p":"payload","from":"old","fromt":"msg"}]`, `{}`, "rule 1: msg.old must hold"},
	} {
		if err := flowtest.Start(t, nodetest.Chain(c[0])).Send("in", c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: got %v, want %q", c[0], err, c[2])
		}
	}
}

func TestCheckFindsBadRules(t *testing.T) {
	for node, want := range map[string]string{
		`"type":"change","rules":[{"t":"delete","p":"a"},{"t":"set","p":"a b"}]`:  "rule 2: invalid property expression",
		`"type":"change","rules":[{"t":"set","p":"a","to":"1+","tot":"jsonata"}]`: "invalid JSONata expression",
		`"type":"switch","rules":[{"t":"regex","v":"(","vt":"str"}]`:              "invalid regular expression",
		`"type":"switch","rules":[{"t":"near"}]`:                                  `"near" is not one of`,
		`"type":"template","template":"{{#a.b}}"`:                                 "a.b",
		`"type":"rbe","func":"deadband","gap":"wide"`:                             "must be a number",
	} {
		if got := fmt.Sprint(flow.Check([]byte(nodetest.Chain(node))).Findings); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %q", node, got, want)
		}
	}
}

func FuzzCSVReadsWhatItWrote(f *testing.F) {
	f.Add("a,\"b\"\r\n", " x")
	f.Add("\"", ",")
	f.Fuzz(func(t *testing.T, a, b string) {
		flows := flowtest.Start(t, nodetest.Chain(`"type":"csv","spec":"rfc","hdrout":"all"`, `"type":"csv","spec":"rfc","hdrin":true,"strings":false,"multi":"mult"`))
		row := value.NewObject("a", a+".", "b", "."+b)
		flows.Emit("in", value.NewObject("payload", row.Clone()))
		flows.Expect("out", value.NewObject("payload", []any{row}))
		for _, node := range []string{`"type":"csv","hdrin":true`, `"type":"csv","spec":"rfc","skip":1`} {
			err := flowtest.Start(t, nodetest.Chain(node)).Send("in", value.NewObject("payload", a))
			if err != nil && !strings.Contains(err.Error(), "came alone") {
				t.Fatal(err)
			}
		}
	})
}
