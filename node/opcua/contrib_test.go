package opcua

import (
	"fmt"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/flow/flowtest"
	"github.com/parqflow/parqflow/internal/testing/plctest"
)

func TestContribNodesBehaveAsInNodeRED(t *testing.T) {
	p := startPlant(t, `{"samples": true}`)
	plctest.CompareWithNodeRED(t, "testdata/contrib.json", "PLC_URL", "opc.tcp://"+p.Address)
}

// clientFlow sends each message at "in" to a client, and to a file that never finishes it.
func clientFlow(address, action string) string {
	return fmt.Sprintf(`[%s, {"id": "in", "type": "test in", "wires": [["client", "file"]]}, {"id": "ask", "type": "test in", "wires": [["client"]]},
		{"id": "client", "type": "OpcUa-Client", "endpoint": "ua", "action": %q, "time": 100, "timeUnit": "ms", "wires": [["out"], ["state"]]},
		{"id": "out", "type": "test out"}, {"id": "state", "type": "test out"}, {"id": "file", "type": "test out", "stores": true, "hold": true}]`,
		endpointAt(address, ""), action)
}

func speed(v any) string {
	return fmt.Sprintf(`{"topic": "ns=2;s=Speed", "datatype": "Int16", "payload": %v}`, v)
}

func TestAWriteIsSentOnceAndOnlyIfItFits(t *testing.T) {
	t.Parallel()
	p := startPlant(t, `{"samples": true}`)
	network := startRelay(t, p.Address)
	f := flowtest.Start(t, clientFlow(network.address, "write"))
	for _, message := range []string{
		speed(32768), speed(1.5), speed(`"-0.5"`), speed(`"fast"`), speed("null"), speed(`""`), speed("[1]"),
		`{"topic": "ns=2;s=Running", "datatype": "Boolean", "payload": "off"}`,
		`{"topic": "ns=2;s=Total", "datatype": "Int64", "payload": 9223372036854775808}`,
		`{"topic": "ns=2;s=TempPV", "payload": 1e39}`,
		`{"action": "writemultiple", "topic": "t", "payload": [{"nodeId": "ns=2;s=Speed", "value": 1}, {"nodeId": "ns=2;s=Speed", "value": "x"}]}`,
	} {
		if err := f.Send("ask", message); err == nil || !strings.Contains(err.Error(), "is not a value of the type") {
			t.Errorf("%s: got %v", message, err)
		}
	}
	for topic, payload := range map[string]string{"Total": "[4294967295,4294967294]", "Levels": "[3,4.5]", "Batch": `"B"`} {
		must(t, f.Send("ask", fmt.Sprintf(`{"topic": "ns=2;s=%s", "payload": %s}`, topic, payload)))
		f.Expect("out", `{"payload": {"value": 0, "name": "Good"}}`)
		must(t, f.Send("ask", fmt.Sprintf(`{"topic": "ns=2;s=%s", "action": "read"}`, topic)))
		f.Expect("out", `{"payload": `+payload+`}`)
	}

	network.swallow("")
	f.Accept("ask", speed(1))
	f.Eventually("the write", func() bool { return p.do("writes") == "4" })
	network.setDown(false)
	f.Eventually("the next write", func() bool { return f.Send("ask", speed(2)) == nil })
	if writes := p.do("writes"); writes != "5" {
		t.Errorf("the server got %s writes", writes)
	}

	f.Accept("in", speed(3))
	f.Next("file")
	f.Eventually("the write", func() bool { return p.do("writes") == "6" })
	f.Crash()
	f.Next("file").Done(nil)
	must(t, f.Send("ask", speed(4)))
	if writes := p.do("writes"); writes != "7" {
		t.Errorf("after a replay, the server has had %s writes", writes)
	}
}

func TestAnIntegerTypeTakesOnlyWholeNumbers(t *testing.T) {
	if v, err := variantOf("Int16", 28.999999999999996); err != nil || v.Value() != int16(29) {
		t.Errorf("0.29 times 100 gives %v, %v", v, err)
	}
	for datatype, want := range map[string]string{"Int16": "from -32768 to 32767", "Byte Array": "from 0 to 255", "UInt64": "from 0 to 18446744073709551615"} {
		if _, err := variantOf(datatype, 1.5); err == nil || !strings.HasSuffix(err.Error(), "takes whole numbers "+want) {
			t.Errorf("%s: got %v", datatype, err)
		}
	}
}

func TestAContribSubscriptionOutlivesTheServer(t *testing.T) {
	t.Parallel()
	p := startPlant(t, `{}`)
	f := flowtest.Start(t, clientFlow(p.Address, "subscribe"))
	must(t, f.Send("ask", `{"topic": "ns=2;s=C0", "line": 1}`))
	f.Expect("out", `{"topic": "subscriptionId"}`)
	f.Expect("out", `{"topic": "ns=2;s=C0", "payload": 0, "line": 1}`)
	must(t, p.Restart())
	f.Eventually("the subscription", func() bool { return p.do("subscriptions") != "[]" })
	awaitStatus(f, "client", "green", "connected")
	p.do("count 50")
	for count := 1; count <= 50; count++ {
		f.Expect("out", fmt.Sprintf(`{"payload": %d}`, count))
	}
	var states []string
	for _, m := range f.Take("state") {
		states = append(states, m.Text("status"))
	}
	if got := strings.Join(states, ","); !strings.HasPrefix(got, "connecting,session active,error,") || !strings.HasSuffix(got, ",session active") {
		t.Errorf("the states were %s", got)
	}
	must(t, f.Send("ask", `{"topic": "ns=2;s=C0", "action": "unsubscribe"}`))
	f.Eventually("the subscription to end", func() bool { return p.do("subscriptions") == "[]" })
}
