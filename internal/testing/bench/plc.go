package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/parqflow/parqflow/internal/testing/nodered"
	"github.com/parqflow/parqflow/internal/testing/plctest"
	"github.com/parqflow/parqflow/internal/testing/testbed"
)

func init() {
	register("modbus", "values for a second of processor time, beside Node-RED: 100 registers from pymodbus every 10 ms", modbusBesideNodeRED)
	register("opcua", "the same, for 100 variables that asyncua changes as fast as it can", opcuaBesideNodeRED)
	register("modbus-restarts", "readings lost through ten restarts of the device", modbusRestarts)
	register("opcua-restarts", "changes lost through ten restarts of a server with history", opcuaRestarts)
}

const (
	plcTags     = 100
	plcRestarts = 10

	modbusClient  = `{"id": "plc", "type": "modbus-client", "clienttype": "tcp", "tcpHost": "127.0.0.1", "tcpPort": %s, "unit_id": 1}`
	opcuaEndpoint = `{"id": "ua", "type": "OpcUa-Endpoint", "endpoint": "opc.tcp://%s", "secpol": "None", "secmode": "None"}`
	opcuaToFile   = `[` + opcuaEndpoint + `, {"id": "in", "type": "opcua subscribe", "endpoint": "ua", "nodes": ["Line1"], "every": "1s", "wires": [["file"]]},
		{"id": "file", "type": "parquet file", "filename": "plc.parquet", "key": "time,tag"}]`

	// countingNodes only count the values that reach "count", which is the least that a flow could do with them.
	countingNodes = `{"id": "tab", "type": "tab"},
		{"id": "count", "type": "function", "z": "tab", "x": 0, "y": 0, "outputs": 1, "wires": [[]],
			"func": "flow.set('n', (flow.get('n') || 0) + (msg.payload.length || 1));"},
		{"id": "ask", "type": "http in", "z": "tab", "x": 0, "y": 0, "method": "get", "url": "/count", "wires": [["tell"]]},
		{"id": "tell", "type": "function", "z": "tab", "x": 0, "y": 0, "outputs": 1, "wires": [["reply"]],
			"func": "msg.payload = String(flow.get('n') || 0); return msg;"},
		{"id": "reply", "type": "http response", "z": "tab", "x": 0, "y": 0, "wires": []}`
)

func (b *bench) startPLC(script plctest.Script, args ...string) (*plctest.Server, error) {
	if os.Getenv(pythonVariable) == "" {
		return nil, errors.New("set PARQFLOW_PYTHON to a Python that has pymodbus and asyncua")
	}
	server, err := plctest.Launch(os.Getenv(pythonVariable), script, args...)
	if err == nil {
		b.cleanup(server.Kill)
	}
	return server, err
}

// servedLog names the file in which a Modbus device counts its replies. It is not beside the flow file,
// where each write would wake the server's watch on that.
func (b *bench) servedLog() string {
	_ = os.Mkdir(b.path("device"), 0o777) // the device fails without it
	return b.path("device", "served")
}

// modbusToFile is a flow that stores the given tags every 10 ms.
func modbusToFile(port string, tags []string) string {
	return fmt.Sprintf(`[`+modbusClient+`, {"id": "in", "type": "modbus poll", "server": "plc", "every": "10ms", "tags": [%s], "wires": [["file"]]},
		{"id": "file", "type": "parquet file", "filename": "plc.parquet", "key": "time"}]`, port, strings.Join(tags, ","))
}

// intake is how fast a program took in values, and at what cost.
type intake struct{ perSecond, perProcessorSecond float64 }

func (i intake) String() string {
	return fmt.Sprintf("%s values for a processor second, at %s a second", number(i.perProcessorSecond), number(i.perSecond))
}

// measureIntake watches a process whose count of values rises, once it has warmed up.
func (b *bench) measureIntake(pid int, count func() float64) (intake, error) {
	for deadline := time.Now().Add(time.Minute); count() < 10*plcTags; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			return intake{}, errors.New("no values arrive; Node-RED needs the packages that testdata/nodered/README.md names")
		}
	}
	length := 15 * time.Second / time.Duration(b.shrink)
	time.Sleep(length)
	values, spent := count(), processorSeconds(pid)
	time.Sleep(length)
	values, spent = count()-values, processorSeconds(pid)-spent
	return intake{values / length.Seconds(), values / spent}, nil
}

// processorSeconds is the time that the present threads of a process have run, on Linux.
// The figures in its stat file are too coarse for a short run.
func processorSeconds(pid int) (seconds float64) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, thread := range threads {
		stat, _ := os.ReadFile(thread)
		var nanoseconds float64
		_, _ = fmt.Sscan(string(stat), &nanoseconds)
		seconds += nanoseconds / 1e9
	}
	return seconds
}

func countAt(url string) func() float64 {
	return func() float64 {
		reply, _ := nodered.Request(http.MethodGet, url+"/count", nil, nil)
		count, _ := strconv.ParseFloat(string(reply.Body), 64)
		return count
	}
}

// besideContribNodes runs a flow of contrib nodes in Node-RED and in parqflow, at the same time as a server with a native
// flow, and compares both with Node-RED. Each is charged its own processor time, and the PLC serves all three.
func (b *bench) besideContribNodes(server *testbed.Server, count func() float64, flows string) error {
	if err := errors.Join(os.Mkdir(b.path("node-red"), 0o777), os.Mkdir(b.path("same"), 0o777)); err != nil {
		return err
	}
	red, err := nodered.Start(b.path("node-red"), []byte(flows), "/count")
	if err != nil {
		return err
	}
	defer red.Kill()
	second, err := b.serve(testbed.Config{Home: b.path("same"), Flow: flows})
	if err != nil {
		return err
	}
	defer second.Kill()
	pids, counts := []int{server.PID(), red.PID(), second.PID()}, []func() float64{count, countAt(red.URL), countAt(second.URL)}
	intakes := make([]intake, len(pids))
	err = inParallel(len(pids), len(pids), func(i int) (err error) {
		intakes[i], err = b.measureIntake(pids[i], counts[i])
		return err
	})
	if err != nil {
		return err
	}
	native, theirs, same := intakes[0], intakes[1], intakes[2]
	b.report(figure{label: "into Parquet", value: native.perProcessorSecond / theirs.perProcessorSecond, unit: "x", atLeast: 2,
		detail: fmt.Sprintf("parqflow stores %s; Node-RED only counts %s", native, theirs)})
	b.report(figure{label: "Node-RED's flow", value: same.perProcessorSecond / theirs.perProcessorSecond, unit: "x", detail: "parqflow counts " + same.String()})
	return nil
}

func modbusBesideNodeRED(b *bench) error {
	registers, tags := make([]int, plcTags), make([]string, plcTags)
	for i := range plcTags {
		registers[i], tags[i] = 700+37*i, fmt.Sprintf(`{"name": "r%d", "address": %[1]d}`, i)
	}
	values, _ := json.Marshal(registers)
	device, err := b.startPLC(plctest.Modbus, "tcp", fmt.Sprintf(`{"holding": {"0": %s}}`, values), b.servedLog())
	if err != nil {
		return err
	}
	server, err := b.serve(testbed.Config{Flow: modbusToFile(device.Port, tags)})
	if err != nil {
		return err
	}
	polls := 0
	count := func() float64 {
		nodes, _ := server.Nodes()
		polls = nodes["in"].Messages
		return float64(polls * plcTags)
	}
	err = b.besideContribNodes(server, count, fmt.Sprintf(`[`+modbusClient+`, %s, {"id": "in", "type": "modbus-read", "z": "tab", "x": 0, "y": 0, "server": "plc",
		"dataType": "HoldingRegister", "adr": "0", "quantity": "%d", "rate": "10", "rateUnit": "ms", "wires": [["count"], []]}]`, device.Port, countingNodes, plcTags))
	err = errors.Join(err, server.Stop())
	if stored := rowsInFooter(b.path("data", "plc.parquet")); err == nil && stored < polls {
		return fmt.Errorf("%d of %d polls are in the file", stored, polls)
	}
	return err
}

// askNumber sends a command to an OPC UA server. It returns 0 after an error, which the next command meets too.
func askNumber(server *plctest.Server, command string) float64 {
	answer, _ := server.Ask("%s", command)
	count, _ := strconv.ParseFloat(answer, 64)
	return count
}

func opcuaBesideNodeRED(b *bench) error {
	plant, err := b.startPLC(plctest.OPCUA, fmt.Sprintf(`{"counters": %d}`, plcTags))
	if err != nil {
		return err
	}
	server, err := b.serve(testbed.Config{Flow: fmt.Sprintf(opcuaToFile, plant.Address)})
	if err == nil {
		err = server.AwaitStatus("connected", "in")
	}
	if err != nil {
		return err
	}
	askNumber(plant, "run 0.001")
	err = b.besideContribNodes(server, func() float64 { return askNumber(plant, "count 0") }, fmt.Sprintf(`[`+opcuaEndpoint+`, %s,
		{"id": "once", "type": "inject", "z": "tab", "x": 0, "y": 0, "once": true, "onceDelay": 3, "payloadType": "date", "wires": [["first"]]},
		{"id": "first", "type": "function", "z": "tab", "x": 0, "y": 0, "outputs": 1, "wires": [["in"]], "func":
			"const ask = (i) => node.send({topic: 'ns=2;s=C' + i, queueSize: 10000}); ask(0); setTimeout(() => { for (let i = 1; i < %d; i++) ask(i); }, 1000);"},
		{"id": "in", "type": "OpcUa-Client", "z": "tab", "x": 0, "y": 0, "endpoint": "ua", "action": "subscribe", "time": 1, "timeUnit": "s", "wires": [["count"], [], []]}]`,
		plant.Address, countingNodes, plcTags))
	askNumber(plant, "run 0")
	return errors.Join(err, awaitStreamRows(b.path("data", "plc.parquet"), plcTags+int(askNumber(plant, "count 0"))), server.Stop())
}

// restartRepeatedly kills and starts a PLC, and lets it run for a while each time, after the given command if there is one.
func (b *bench) restartRepeatedly(plc *plctest.Server, command string) error {
	for i := 0; ; i++ {
		if command != "" {
			askNumber(plc, command)
		}
		time.Sleep(2 * time.Second)
		if i == b.size(plcRestarts) {
			return nil
		}
		if err := plc.Restart(); err != nil {
			return err
		}
	}
}

// reportLost compares the rows in the file with how many there should be, each with another value.
func (b *bench) reportLost(distinct string, want, allowed int, detail string) error {
	var rows [][]int
	if err := b.call(&rows, "common.sql", fmt.Sprintf("select count(distinct (%s)), count(*) from '%s'", distinct, b.path("data", "plc.parquet"))); err != nil {
		return err
	}
	if lost, doubled := want-rows[0][0], rows[0][1]-rows[0][0]; lost < 0 || lost > allowed || doubled > 0 {
		return fmt.Errorf("of %d, %d are lost and %d doubled", want, lost, doubled)
	}
	b.report(figure{value: float64(want - rows[0][0]), unit: "not stored", detail: fmt.Sprintf("of %d %s", want, detail)})
	return nil
}

func modbusRestarts(b *bench) error {
	device, err := b.startPLC(plctest.Modbus, "tcp", `{"holding": {"0": [0, 0]}}`, b.servedLog())
	if err != nil {
		return err
	}
	server, err := b.serve(testbed.Config{Flow: modbusToFile(device.Port, []string{`{"name": "count", "address": 0, "type": "uint32"}`})})
	if err == nil {
		err = b.restartRepeatedly(device, "")
	}
	if err != nil {
		return err
	}
	device.Kill()
	served, err := os.ReadFile(b.servedLog())
	err = errors.Join(err, server.Stop())
	if err != nil {
		return err
	}
	const startUp = 1 // the read before the first poll, which gives no row
	return b.reportLost("count", strings.Count(string(served), "\n")-startUp, b.size(plcRestarts)+1, "replies that the device began; each kill may cut off one")
}

func opcuaRestarts(b *bench) error {
	const counters = 10
	plant, err := b.startPLC(plctest.OPCUA, fmt.Sprintf(`{"counters": %d, "history": %q}`, counters, b.path("history")))
	if err != nil {
		return err
	}
	server, err := b.serve(testbed.Config{Flow: fmt.Sprintf(opcuaToFile, plant.Address)})
	if err == nil {
		err = server.AwaitStatus("connected", "in")
	}
	if err == nil {
		err = b.restartRepeatedly(plant, "run 0.01")
	}
	if err != nil {
		return err
	}
	askNumber(plant, "run 0")
	changes := counters + int(askNumber(plant, "count 0"))
	if err := errors.Join(awaitStreamRows(b.path("data", "plc.parquet"), changes), server.Stop()); err != nil {
		return err
	}
	return b.reportLost("tag, value", changes, 0, "changes, with those that the server had queued when it was killed")
}
