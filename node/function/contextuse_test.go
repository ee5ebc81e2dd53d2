package function

import (
	"fmt"
	"testing"

	"github.com/parqflow/parqflow/flow/flowtest"
	"github.com/parqflow/parqflow/flow/value"
	_ "github.com/parqflow/parqflow/node/transform"
)

// groupsOf reports whether a node takes turns with a function that uses flow context, and with one that uses global.
func groupsOf(t *testing.T, node string) (usesFlow, usesGlobal bool) {
	f := flowtest.Start(t, `[{"id":"n","type":"function","func":"","wires":[["x"]]}, {"id":"x",`+node+`},
		{"id":"flow","type":"function","func":"flow.get('a')"}, {"id":"global","type":"function","func":"global.get('a')"}]`)
	group := f.Node("n").RunGroup()
	return group == f.Node("flow").RunGroup(), group == f.Node("global").RunGroup()
}

func TestOnlyWhatCodeCanReachConnectsIt(t *testing.T) {
	code := func(text string) string {
		return fmt.Sprintf(`"type":"function","func":%s`, value.AppendJSON(nil, text))
	}
	set := func(kind, to string) string {
		return fmt.Sprintf(`"type":"change","rules":[{"t":"set","p":"payload","tot":%q,"to":%q}]`, kind, to)
	}
	for node, want := range map[string]string{
		code("// the flow of water, a global matter\nmsg.payload.flow = 'global'; return {flow: 1}"): "",
		code(`context.set("n", context.n + 1); node.send(msg)`):                                      "",
		code(`flow.get("a")`):                                                   "flow",
		code(`const stores = {global}`):                                         "global",
		code(`context.global.get("a")`):                                         "global",
		code(`context["glo" + "bal"].get("a")`):                                 "both",
		code(`const {flow: f} = context`):                                       "both",
		code(`eval(msg.payload)`):                                               "both",
		code(`RED.util["evaluate" + "NodeProperty"]("a", msg.kind, node, msg)`): "both",
		set("str", "flow"):                                                      "",
		set("global", "a"):                                                      "global",
		set("jsonata", `flow /* global */`):                                     "",
		set("jsonata", `$flowContext("a")`):                                     "flow",
		set("jsonata", `$eval(payload)`):                                        "both",
		`"type":"template","template":"flow {{payload.global}}"`:                "",
		`"type":"template","template":"{{#on}}{{global.a}}{{/on}}"`:             "global",
		`"type":"template","template":""`:                                       "both",
	} {
		usesFlow, usesGlobal := groupsOf(t, node)
		if usesFlow != (want == "flow" || want == "both") || usesGlobal != (want == "global" || want == "both") {
			t.Errorf("%s: flow is %v and global %v, want %q", node, usesFlow, usesGlobal, want)
		}
	}
}
