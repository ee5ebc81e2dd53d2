package function

import (
	"fmt"
	"testing"

	"github.com/parqflow/parqflow/flow/flowtest"
)

func TestMessagesLingerOnlyBeforeCodeThatReadsNoClock(t *testing.T) {
	for code, want := range map[string]bool{
		"msg.Date = 'Date' // not Date.now()":         true,
		"RED.util.cloneMessage(msg)":                  true,
		"RED.util.evaluateNodeProperty('', msg.kind)": false,
		"msg.t = new Date(msg.t || Date.now())":       false,
		"return msg":                                  true,
		"msg.t = new Date(msg.payload.ts)":            true,
		"msg.t = Date.parse(msg.payload.lastDate)":    true,
		"msg.t = Date.now()":                          false,
		"msg.t = new Date().toISOString()":            false,
		"msg.t = new Date":                            false,
		"msg.t = new Date(\n)":                        false,
		"msg.t =\nDate.now()":                         false,
		"const {now} = Date; msg.t = now()":           false,
		"setTimeout(() => node.send(msg), 10)":        false,
	} {
		f := flowtest.Start(t, fmt.Sprintf(`[{"id": "in", "type": "test in", "wires": [["code"]]},
			{"id": "code", "type": "function", "func": %q, "wires": [["file"]]}, {"id": "file", "type": "test out", "stores": true}]`, code))
		if got := f.Node("in").MayLinger(); got != want {
			t.Errorf("%q: got %v", code, got)
		}
	}
}

func TestMessagesLingerOnlyBeforeValuesThatReadNoClock(t *testing.T) {
	for to, want := range map[[2]string]bool{
		{"str", "date"}: true, {"jsonata", "payload /* $now() */"}: true,
		{"date", ""}: false, {"jsonata", "$millis()"}: false, {"jsonata", "$eval(payload)"}: false,
	} {
		f := flowtest.Start(t, fmt.Sprintf(`[{"id": "in", "type": "test in", "wires": [["set"]]},
			{"id": "set", "type": "change", "rules": [{"t": "set", "p": "t", "tot": %q, "to": %q}]}]`, to[0], to[1]))
		if got := f.Node("in").MayLinger(); got != want {
			t.Errorf("%q: got %v", to, got)
		}
	}
}
