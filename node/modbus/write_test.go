package modbus

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/flowtest"
	"github.com/parqflow/parqflow/internal/testing/plctest"
)

func TestContribNodesBehaveAsInNodeRED(t *testing.T) {
	device := plctest.Start(t, plctest.Modbus, "tcp", tables)
	plctest.CompareWithNodeRED(t, "testdata/contrib.json", "PLC_PORT", device.Port)
}

// writeFlow sends each message to a write node, and to a file that never finishes it.
func writeFlow(client string) string {
	return "[" + client + `, {"id": "in", "type": "test in", "wires": [["write", "file"]]}, {"id": "ask", "type": "test in", "wires": [["write"]]},
		{"id": "write", "type": "modbus-flex-write", "server": "plc", "wires": [["out"]]},
		{"id": "out", "type": "test out"}, {"id": "file", "type": "test out", "stores": true, "hold": true}]`
}

func setpoint(v any) string {
	return fmt.Sprintf(`{"payload": {"fc": 6, "address": 9, "quantity": 1, "value": %v}}`, v)
}

func TestACommandThatGetsNoAnswerIsNotSentAgain(t *testing.T) {
	for name, b := range map[string]behaviour{"silence": {silent: true}, "hang up": {silent: true, hangUp: true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := startDevice(t, false)
			f := flowtest.Start(t, writeFlow(d.client(time.Second)))
			must(t, f.Send("ask", setpoint(1)))
			d.once(b, isCommand)
			f.Accept("ask", setpoint(2))
			awaitStatus(f, "write", "red", "may or may not have happened")
			must(t, f.Send("ask", setpoint(3)))
			if got := fmt.Sprint(d.asked(isCommand)); got != "[{1 6 9 1} {1 6 9 2} {1 6 9 3}]" {
				t.Error(got)
			}
		})
	}
}

func TestADeployThatReplaysRepeatsNoCommand(t *testing.T) {
	t.Parallel()
	d := startDevice(t, false)
	flows := writeFlow(d.client(generous))
	f := flowtest.StartWith(t, flows, flow.Options{Stall: 50 * time.Millisecond})
	f.Accept("in", setpoint(1))
	f.Next("out")
	f.Next("file")
	f.Redeploy(strings.Replace(flows, `"server"`, `"name": "new", "server"`, 1))
	f.Next("file").Done(nil)
	must(t, f.Send("ask", setpoint(2)))
	if got := fmt.Sprint(d.asked(isCommand)); got != "[{1 6 9 1} {1 6 9 2}]" {
		t.Error(got)
	}
}

func TestAValueThatDoesNotFitWritesNothing(t *testing.T) {
	t.Parallel()
	d := startDevice(t, false)
	f := flowtest.Start(t, writeFlow(d.client(generous)))
	for message, want := range map[string]string{
		setpoint(65536): "from -32768 to 65535", setpoint(`"high"`): "not a whole number", setpoint("null"): "not a whole number",
		setpoint(`""`): "not a whole number", setpoint("[]"): "not a whole number",
		setpoint(1.5): "1.5 is not a whole number", setpoint(`"-0.5"`): "not a whole number",
		`{"payload": {"fc": 6, "address": 1.5, "value": 1}}`:                        "address: 1.5 is not",
		`{"payload": {"fc": 16, "address": 1, "quantity": 2, "value": [1, 2.5]}}`:   "2.5 is not",
		`{"payload": {"fc": 5, "address": 1, "value": "off"}}`:                      "not true, false",
		`{"payload": {"fc": 6, "value": 1}}`:                                        "no address",
		`{"payload": {"fc": 3, "address": 1, "value": 1}}`:                          "5, 6, 15 or 16",
		`{"payload": {"fc": 6, "address": 1, "value": 1, "unitid": 256}}`:           "unitid",
		`{"payload": {"fc": 16, "address": 1, "quantity": 2, "value": [1]}}`:        "array of 2",
		`{"payload": {"fc": 16, "address": 65535, "quantity": 2, "value": [1, 2]}}`: "outside",
		`{"payload": 5}`: "must be an object",
	} {
		if err := f.Send("ask", message); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", message, err)
		}
	}
	must(t, f.Send("ask", setpoint(-1.9999999999999998)))
	if got := fmt.Sprint(d.asked(anyRequest)); got != "[{1 6 9 65534}]" {
		t.Error(got)
	}
}
