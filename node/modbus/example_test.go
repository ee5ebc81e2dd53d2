package modbus

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/examples"
	"github.com/parqflow/parqflow/flow/flowtest"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/testing/plctest"
	"github.com/parqflow/parqflow/internal/testing/testbed"
)

func TestTheExampleStoresEachReadingThroughAKill(t *testing.T) {
	t.Parallel()
	device := plctest.Start(t, plctest.Modbus, "tcp", tables)
	example, err := examples.Read("modbus")
	must(t, err)
	bed := testbed.Start(t, testbed.Config{Flow: strings.NewReplacer(`502`, device.Port, `"1s"`, `"20ms"`).Replace(string(example))})
	sent := 0
	testbed.Eventually(t, "some rows", func() bool {
		nodes, _ := bed.Nodes()
		sent = nodes["poll"].Messages
		return sent >= 10
	})
	bed.Kill()
	device.Kill()
	must(t, bed.Restart())
	must(t, bed.Stop())

	rows := bed.Run("cat", "--format", "jsonl", "data/modbus/plc.parquet")
	if n := strings.Count(rows, `Z","TempPV":72.4,"rpm":-72.4,"open":true}`); n < sent || n != strings.Count(rows, "\n") {
		t.Errorf("%d were sent, and these are stored:\n%s", sent, rows)
	}
}

func TestAKillRepeatsNoCommand(t *testing.T) {
	t.Parallel()
	d := startDevice(t, false)
	bed := testbed.Start(t, testbed.Config{Flow: "[" + d.client(generous) + `,
		{"id": "in", "type": "http in", "method": "post", "url": "/set", "wires": [["write", "wait", "answer"]]},
		{"id": "write", "type": "modbus-write", "server": "plc", "adr": 9},
		{"id": "wait", "type": "join", "mode": "custom", "build": "array", "count": 2, "wires": [["file"]]},
		{"id": "file", "type": "parquet file", "filename": "log.parquet"}, {"id": "answer", "type": "http response"}]`})
	for i := 1; i <= 2; i++ {
		bed.Expect(http.StatusOK, http.MethodPost, "/set", fmt.Sprintf(`{"value": %d}`, i))
		testbed.Eventually(t, "the command", func() bool { return len(d.asked(func(r request) bool { return r.count == i })) > 0 })
		if i == 1 {
			must(t, bed.Restart())
		}
	}
	must(t, bed.Stop())
	commands, logged := fmt.Sprint(d.asked(isCommand)), bed.Run("cat", "--format", "csv", "data/log.parquet")
	if commands != "[{1 6 9 1} {1 6 9 2}]" || logged != "value\n1\n2\n" {
		t.Errorf("the device got %s, and the file %q", commands, logged)
	}
}

func TestARetryRepeatsNoCommand(t *testing.T) {
	t.Parallel()
	d := startDevice(t, false)
	d.once(behaviour{exception: 4}, isCommand)
	bed := testbed.Start(t, testbed.Config{Flow: "[" + d.client(generous) + `,
		{"id": "in", "type": "inject", "once": true, "payloadType": "num", "payload": "7", "wires": [["write"]]},
		{"id": "write", "type": "modbus-write", "server": "plc", "adr": 9, "wires": [["file"]]},
		{"id": "file", "type": "parquet file", "filename": "log.parquet"}]`})
	testbed.Eventually(t, "the message to be set aside", func() bool { return strings.Contains(bed.Run("rejected", "list"), "server device failure") })
	reply := bed.Send(http.MethodPost, "/_api/retry", "")
	if commands := d.asked(isCommand); len(commands) != 1 || !strings.Contains(string(reply.Body), "a replay, a retry") {
		t.Errorf("the device got %v, and the retry %s", commands, reply)
	}
}

func TestAUint64TagKeepsItsWholeRange(t *testing.T) {
	t.Parallel()
	device := plctest.Start(t, plctest.Modbus, "tcp", tables)
	bed := testbed.Start(t, testbed.Config{Flow: `[{"id": "plc", "type": "modbus-client", "tcpHost": "127.0.0.1", "tcpPort": ` + device.Port + `},
		{"id": "poll", "type": "modbus poll", "server": "plc", "every": "20ms", "topic": "meter", "wires": [["file"]], "tags": [
			{"name": "total", "address": 10, "type": "uint64"}, {"name": "small", "address": 0, "type": "uint64", "order": "CDAB"},
			{"name": "less", "address": 10, "type": "uint64", "offset": -1}, {"name": "below", "address": 0, "type": "uint64", "order": "CDAB", "offset": -1116785870},
			{"name": "rpm", "address": 4, "type": "int16", "scale": 0.1}, {"name": "n", "address": 4, "type": "int16"},
			{"name": "label", "address": 14, "type": "string", "length": 3}, {"name": "open", "table": "coil", "address": 1}, {"name": "unmapped", "address": 99}]},
		{"id": "file", "type": "parquet file", "filename": "meter.parquet", "key": "time", "partition": "day", "topicColumn": "topic"}]`})
	testbed.Eventually(t, "some rows", func() bool {
		nodes, _ := bed.Nodes()
		return nodes["poll"].Messages >= 2
	})
	must(t, bed.Stop())
	const want = `Z","total":18446744073709551615,"small":1116785869,"less":18446744073709551614,"below":-1,"rpm":-72.4,"n":-724,"label":"Vat 1","open":true,"unmapped":null,"topic":"meter"}`
	if rows := bed.Run("cat", "--format", "jsonl", "data/meter.parquet"); strings.Count(rows, want) < 2 {
		t.Errorf("these are stored:\n%s", rows)
	}
}

func TestTenRestartsOfTheDeviceCostOnlyTheRepliesThatTheyCutOff(t *testing.T) {
	t.Parallel()
	const restarts = 10
	served := filepath.Join(t.TempDir(), "served")
	device := plctest.Start(t, plctest.Modbus, "tcp", `{"holding": {"0": [0, 0]}}`, served)
	f := flowtest.Start(t, pollFlow(fmt.Sprintf(`{"id": "plc", "type": "modbus-client", "tcpHost": "127.0.0.1", "tcpPort": %s, "clientTimeout": 10000}`, device.Port),
		`{"name": "count", "address": 0, "type": "uint32"}`))
	replies := func() int {
		log, _ := os.ReadFile(served)
		return strings.Count(string(log), "\n")
	}
	last, lost := 1, 0 // the read before the first poll gives no row
	for round := range restarts + 1 {
		if round > 0 {
			must(t, device.Restart())
		}
		for until := replies() + 3; last < until; {
			row, _ := nextRow(f)
			count, _ := row.Get("count")
			if int(value.Float(count)) <= last {
				t.Fatalf("the count %v follows %d", count, last)
			}
			last, lost = int(value.Float(count)), lost+int(value.Float(count))-last-1
		}
		if lost > round {
			t.Fatalf("%d restarts have cost %d readings", round, lost)
		}
	}
}
