package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parqflow/parqflow/internal/testing/plctest"
	"github.com/parqflow/parqflow/internal/testing/testbed"
)

// plcFlows store a counter of each PLC as the column id. The polls have no key, so that a doubled one shows.
const plcFlows = `[
  {"id": "plc", "type": "modbus-client", "tcpHost": "127.0.0.1", "tcpPort": %s, "clientTimeout": 10000},
  {"id": "poll", "type": "modbus poll", "server": "plc", "every": "20ms", "tags": [{"name": "id", "address": 0, "type": "uint32"}], "wires": [["polls"]]},
  {"id": "polls", "type": "parquet file", "filename": "modbus/rows.parquet"},
  {"id": "ua", "type": "OpcUa-Endpoint", "endpoint": "opc.tcp://%s"},
  {"id": "subscribe", "type": "opcua subscribe", "endpoint": "ua", "nodes": ["Line1"], "every": "100ms", "wires": [["name"]]},
  {"id": "name", "type": "function", "func": "msg.payload = msg.payload.map((row) => ({time: row.time, id: row.value})); return msg;", "wires": [["changes"]]},
  {"id": "changes", "type": "parquet file", "filename": "opcua/rows.parquet", "key": "time"}]`

// plcCrashes kills a server that reads a Modbus device, and an OPC UA server that has history.
//
// The OPC UA server is acknowledged only what is synced, so no change may be missing. Modbus has no acknowledgement:
// each crash may cost one run of polls, the last ones before it, but none that a query has shown.
func (r *run) plcCrashes(rounds int, data string, afterKill func() error) error {
	python := os.Getenv("PARQFLOW_PYTHON")
	device, err := plctest.Launch(python, plctest.Modbus, "tcp", `{"holding": {"0": [0, 0]}}`, filepath.Join(r.home, "served"))
	if err != nil {
		return err
	}
	defer device.Kill()
	source, err := plctest.Launch(python, plctest.OPCUA, fmt.Sprintf(`{"history": %q}`, filepath.Join(r.home, "history")))
	if err != nil {
		return err
	}
	defer source.Kill()
	server, err := testbed.Launch(testbed.Config{Home: r.home, Data: data, Flow: fmt.Sprintf(plcFlows, device.Port, source.Address)})
	if err != nil {
		return err
	}
	defer server.Kill()
	// A subscription covers the time from its first saved change on.
	err = await("the subscription to be saved", func() bool {
		files, _ := filepath.Glob(filepath.Join(server.Data, ".parqflow", "opcua", "subscriptions", "*.json"))
		state, _ := os.ReadFile(strings.Join(files, ""))
		return strings.Contains(string(state), `"time"`) && newestID(server, "modbus") > 0
	})
	if err == nil {
		_, err = source.Ask("run 0.01")
	}
	var shown []int
	for round := 0; round < rounds && err == nil; round++ {
		time.Sleep(2 * r.roundLength())
		shown = append(shown, newestID(server, "modbus"))
		server.Kill()
		err = errors.Join(r.ctx.Err(), afterKill(), server.Restart())
	}
	if err != nil {
		return err
	}
	return errors.Join(r.auditChanges(server, source), server.Stop(), r.auditPolls(server.Data, shown))
}

func await(what string, done func() bool) error {
	for deadline := time.Now().Add(2 * waitLimit); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("it took too long for %s", what)
		}
	}
	return nil
}

// newestID returns the highest id that a query shows, or -1.
func newestID(server *testbed.Server, folder string) int {
	var answer struct {
		Results []struct{ Series []struct{ Values [][2]int } }
	}
	reply, err := server.Do(http.MethodGet, "/query?epoch=s&q=SELECT+max(id)+FROM+rows&db="+folder, nil)
	if err != nil || reply.Decode(&answer) != nil || len(answer.Results) == 0 || len(answer.Results[0].Series) == 0 {
		return -1
	}
	return answer.Results[0].Series[0].Values[0][1]
}

func (r *run) auditChanges(server *testbed.Server, source *plctest.Server) error {
	_, stopErr := source.Ask("run 0")
	answer, err := source.Ask("count 1")
	last, parseErr := strconv.Atoi(answer)
	if err := errors.Join(stopErr, err, parseErr); err != nil {
		return err
	}
	accounts := []account{{folder: "opcua", ledger: new(ledger)}}
	accounts[0].ledger.note(last+1, true)
	_ = await("the changes", func() bool { return audit(server.Data, accounts, io.Discard) == nil }) // the audit tells what is missing
	return audit(server.Data, accounts, r.out)
}

// auditPolls takes what a query showed before each crash.
func (r *run) auditPolls(data string, shown []int) error {
	ids, err := storedIDs(filepath.Join(data, "modbus"))
	if err != nil {
		return err
	}
	slices.Sort(ids)
	gaps, longest := 0, 0
	for i := 1; i < len(ids); i++ {
		switch missing := ids[i] - ids[i-1] - 1; {
		case missing < 0:
			return fmt.Errorf("modbus: the poll %d is doubled", ids[i])
		case missing > 0:
			gaps, longest = gaps+1, max(longest, missing)
		}
	}
	fmt.Fprintf(r.out, "modbus: %d polls are stored, with %d gaps of up to %d\n", len(ids), gaps, longest)
	if i := slices.IndexFunc(shown, func(id int) bool { return !slices.Contains(ids, id) }); i >= 0 {
		return fmt.Errorf("modbus: a query showed the poll %d before crash %d, and it is lost", shown[i], i+1)
	}
	if gaps > len(shown) {
		return fmt.Errorf("modbus: %d crashes have left %d gaps", len(shown), gaps)
	}
	return nil
}
