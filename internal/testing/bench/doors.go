package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"github.com/parqflow/parqflow/internal/mqtt/protocol"
	"github.com/parqflow/parqflow/internal/testing/bench/plant"
	"github.com/parqflow/parqflow/internal/testing/mosquitto"
	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

// door is a way by which rows reach parqflow. It is opened on a folder whose files are under data.
type door interface {
	// upsert sends the body to each of the files, and returns once they all hold its rows.
	upsert(files []string, body []byte) error
	// restart leaves parqflow knowing nothing about the files.
	restart() error
}

// route is what happens to rows between a door and their file.
type route struct {
	key, partition string
	// function is the code of a function node on the way, if there is one.
	function string
}

const (
	byHTTP    = "http"
	byMQTT    = "mqtt"
	byCommand = "cli"
	byLibrary = "go"
)

var doors = map[string]func(b *bench, home string, r route) (door, error){
	byHTTP: openHTTP, byMQTT: openMQTT, byCommand: openCommand, byLibrary: openLibrary,
}

// sendersAtOnce is how many files of one upsert are written at the same time.
const sendersAtOnce = 32

func toEach(files []string, send func(file string) error) error {
	return inParallel(sendersAtOnce, len(files), func(n int) error { return send(files[n]) })
}

// flow is the built-in flow's append and read, behind a source of the caller's. That is wired to %q.
func (r route) flow(source, filename, afterwards string) string {
	first, function := "file", ""
	if r.function != "" {
		first, function = "function", fmt.Sprintf(`{"id":"function","type":"function","func":%q,"wires":[["file"]]},`, r.function)
	}
	return "[" + fmt.Sprintf(source, first) + "," + function + fmt.Sprintf(`
		{"id":"file","type":"parquet file","filenameType":"msg","filename":%q,"key":%q,"partition":%q,"wires":[[%s]]},
		{"id":"result","type":"change","rules":[{"t":"set","p":"payload","pt":"msg","to":"result","tot":"msg"}],"wires":[["answer"]]},
		{"id":"get","type":"http in","method":"get","url":"/data/*","rows":true,"wires":[["read"]]},
		{"id":"read","type":"parquet file","mode":"read","query":true,"wires":[["answer"]]},
		{"id":"answer","type":"http response"}]`, filename, r.key, r.partition, afterwards)
}

type httpDoor struct{ server *testbed.Server }

func openHTTP(b *bench, home string, r route) (door, error) {
	const source = `{"id":"in","type":"http in","method":"post","url":"/data/*","rows":true,"wires":[[%q]]}`
	server, err := b.serve(testbed.Config{Home: home, Flow: r.flow(source, "filename", `"result"`)})
	return httpDoor{server}, err
}

func (d httpDoor) upsert(files []string, body []byte) error {
	return toEach(files, func(file string) error { return d.server.Append(file, body) })
}

func (d httpDoor) restart() error { return d.server.Restart() }

// mqttDoor names the file in the topic.
type mqttDoor struct {
	server *testbed.Server
	broker *mosquitto.Broker
	sent   int
}

// startBroker returns a Mosquitto that lasts until the scenario ends.
func (b *bench) startBroker(home string, settings ...string) (*mosquitto.Broker, error) {
	broker, err := mosquitto.New(home, settings...)
	if err == nil {
		err = broker.Start()
	}
	if err == nil {
		b.cleanup(broker.Stop)
	}
	return broker, err
}

func openMQTT(b *bench, home string, r route) (door, error) {
	return subscribe(b, testbed.Config{Home: home}, r)
}

func subscribe(b *bench, config testbed.Config, r route) (d *mqttDoor, err error) {
	d = new(mqttDoor)
	d.broker, err = b.startBroker(cmp.Or(config.Home, b.home), "set_tcp_nodelay true", "max_queued_messages 0")
	if err != nil {
		return nil, err
	}
	config.Flow = r.flow(fmt.Sprintf(`{"id":"broker","type":"mqtt-broker","broker":"127.0.0.1","port":%d,"protocolVersion":5},
		{"id":"in","type":"mqtt in","broker":"broker","topic":"#","datatype":"auto-detect","wires":[[%%q]]},
		{"id":"post","type":"http in","method":"post","url":"/data/*","rows":true,"wires":[["publish"]]},
		{"id":"publish","type":"parquet file","key":%q,"partition":%q}`, d.broker.Port, r.key, r.partition), "topic", "")
	d.server, err = b.serve(config)
	if err != nil {
		return nil, err
	}
	return d, d.server.AwaitStatus("connected", "in")
}

// upsert ends with a write of no rows. Files that nobody waits for are published at a pace, and one who waits has them published at once.
func (d *mqttDoor) upsert(files []string, body []byte) error {
	messages := make([]protocol.Message, len(files))
	for n, file := range files {
		messages[n] = protocol.Message{Topic: file, Payload: body, QoS: 1}
	}
	d.sent += len(messages)
	if err := d.broker.Publish(messages...); err != nil {
		return err
	}
	if err := d.awaitArrival(); err != nil {
		return err
	}
	return toEach(files, func(file string) error {
		reply, err := d.server.Do(http.MethodPost, "/data/"+file, []byte("[]"))
		if err == nil && reply.Status != http.StatusNoContent {
			err = fmt.Errorf("publishing %s: %s", file, reply)
		}
		return err
	})
}

func (d *mqttDoor) awaitArrival() error {
	for start := time.Now(); ; time.Sleep(time.Since(start) / 20) {
		nodes, err := d.server.Nodes()
		if err != nil || nodes["file"].Messages >= d.sent {
			return err
		}
		if time.Since(start) > time.Minute {
			return fmt.Errorf("%d of %d messages arrived", nodes["file"].Messages, d.sent)
		}
	}
}

func (d *mqttDoor) restart() error {
	d.sent = 0
	if err := d.server.Stop(); err != nil { // after a kill, the last message might be replayed and counted
		return err
	}
	if err := d.server.Restart(); err != nil {
		return err
	}
	return d.server.AwaitStatus("connected", "in")
}

type commandDoor struct {
	*bench
	route
	data string
}

func openCommand(b *bench, home string, r route) (door, error) {
	return commandDoor{b, r, filepath.Join(home, "data")}, nil
}

func (d commandDoor) upsert(files []string, body []byte) error {
	return toEach(files, func(file string) error {
		return d.pipe(bytes.NewReader(body), nil, "append", "--key="+d.key, "--partition="+d.partition, filepath.Join(d.data, file), "-")
	})
}

func (commandDoor) restart() error { return nil }

// library is a store in this process.
type library struct {
	*store.Store
	options *store.Options
}

func openLibrary(b *bench, home string, r route) (door, error) { return b.library(home, r) }

func (b *bench) library(home string, r route) (l *library, err error) {
	l = &library{options: &store.Options{Partition: strings.Fields(r.partition)}}
	l.options.Key = strings.Split(r.key, ",")
	l.Store, err = store.Open(store.Config{Dir: filepath.Join(home, "data")})
	if err == nil {
		b.cleanup(func() { _ = l.Close() })
	}
	return l, err
}

func (l *library) upsert(files []string, body []byte) error {
	return toEach(files, func(file string) error {
		rows, err := schema.Decode(body, schema.Origin{}, &l.options.Options)
		if err == nil {
			_, err = l.Write(context.Background(), store.Write{Name: file, Source: rows.Source(), Options: l.options})
		}
		return err
	})
}

func (l *library) restart() (err error) {
	err = l.Close()
	if err == nil {
		l.Store, err = store.Open(store.Config{Dir: l.Dir()})
	}
	return err
}

// load sends the first count rows through a door, in batches of a size.
func load(d door, files []string, rows func(from, to int) []byte, count, size int) (err error) {
	for from := 0; from < count && err == nil; from += size {
		err = d.upsert(files, rows(from, min(count, from+size)))
	}
	return err
}

// seed stores the plant's first rows in a file under the scenario's data folder.
func (b *bench) seed(file string, count, size int) error {
	l, err := b.library(b.home, route{key: plant.Key})
	if err != nil {
		return err
	}
	return load(l, []string{file}, plantRows, count, size)
}
