package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/parqflow/parqflow/internal/testing/device"
	"github.com/parqflow/parqflow/internal/testing/influxtest"
	"github.com/parqflow/parqflow/internal/testing/mosquitto"
	"github.com/parqflow/parqflow/internal/testing/testbed"
)

var wearFor = flag.Duration("wear", 5*time.Minute, "how long the wear scenarios publish")

func init() {
	const target, dayRows = 15, 1_000_000
	outside, builtIn := wearCase{label: "Mosquitto", version: 5, stored: dayRows}, wearCase{label: "built-in broker", stored: dayRows}
	influx := []wearCase{{label: "InfluxDB, a write for each", batch: time.Nanosecond}, {label: "InfluxDB, two writes a second", batch: time.Second / 2}}
	register("wear-1", "bytes written for each byte of payload at 1 message/s, into a file of 1,000,000 rows and into a new one; needs root",
		wear(1, outside, builtIn, wearCase{label: "built-in broker, new file"}, influx[0]))
	register("wear-100", "the same at 100 messages/s, also with a dashboard and with senders that wait", wear(100,
		wearCase{label: "Mosquitto", version: 5, stored: dayRows, atMost: target},
		wearCase{label: "Mosquitto, dashboard", version: 5, stored: dayRows, atMost: target, dashboard: true},
		wearCase{label: "Mosquitto, MQTT 3.1.1", version: 4, stored: dayRows, atMost: target},
		wearCase{label: "Mosquitto, new file", version: 5, atMost: target},
		wearCase{label: "built-in broker", stored: dayRows, atMost: target},
		wearCase{label: "built-in broker, 10 devices", stored: dayRows, atMost: target, devices: 10},
		wearCase{label: "built-in broker, 100 devices", stored: dayRows, devices: 100},
		wearCase{label: "built-in broker, 100 devices, shareSyncs", stored: dayRows, atMost: target, devices: 100, shareSyncs: true},
		wearCase{label: "built-in broker, a device that waits", stored: dayRows, window: 1},
		influx[0], influx[1]))
	register("wear-5000", "the same at 5,000 messages/s", wear(5000, outside, builtIn, influx[1]))
}

// wearCase is one way for QoS 1 messages to reach a disk.
type wearCase struct {
	label string
	// version is the MQTT version towards Mosquitto, or 0 for the built-in broker.
	version int
	// stored is the rows that the file starts with.
	stored int
	// devices share the rate, and each leaves up to window messages unacknowledged. The defaults are 1 and 1,000.
	devices, window int
	// shareSyncs is the property of the built-in broker's node.
	shareSyncs bool
	// dashboard asks two questions every second.
	dashboard bool
	// batch, where it is set, sends the readings to InfluxDB instead, in a request for each such time.
	batch  time.Duration
	atMost float64
}

// wearRun is a case on a disk of its own.
type wearRun struct {
	wearCase
	disk *testbed.LoopDisk
	pid  int
	// send sends readings, and returns once they are all stored.
	send    func(readings *readingClock) error
	written figure
}

// readingClock gives out readings, each when it is due.
type readingClock struct {
	start                   time.Time
	perSecond, first, count int
	payloadBytes            atomic.Int64
}

func (c *readingClock) due(n int) time.Duration {
	return time.Duration(n) * time.Second / time.Duration(c.perSecond)
}

func (c *readingClock) append(dst []byte, n int) []byte {
	time.Sleep(c.due(n) - time.Since(c.start))
	message := appendStreamReading(dst, c.first+n)
	c.payloadBytes.Add(int64(len(message) - len(dst)))
	return message
}

// wear runs its cases at the same time, since it counts bytes and not seconds.
func wear(perSecond int, cases ...wearCase) func(*bench) error {
	return func(b *bench) error {
		runs := make([]*wearRun, len(cases))
		for i, c := range cases {
			runs[i] = &wearRun{wearCase: c}
			if err := runs[i].prepare(b, b.path(fmt.Sprint(i))); err != nil {
				return fmt.Errorf("%s: %w", c.label, err)
			}
		}
		seconds := b.size(int(wearFor.Seconds()))
		err := inParallel(len(runs), len(runs), func(i int) error { return runs[i].measure(perSecond, seconds) })
		for _, r := range runs {
			if r.written.unit != "" {
				b.report(r.written)
			}
		}
		return err
	}
}

func (r *wearRun) prepare(b *bench, home string) (err error) {
	if err := os.Mkdir(home, 0o777); err != nil {
		return err
	}
	r.disk, err = testbed.NewLoopDisk(filepath.Join(home, "disk"))
	if err != nil {
		return err
	}
	b.cleanup(func() { _ = r.disk.Unmount() })
	if r.batch > 0 {
		return r.startInfluxDB(b)
	}
	return r.startServer(b, home)
}

func (r *wearRun) measure(perSecond, seconds int) error {
	onDevice, err := r.disk.Written()
	if err != nil {
		return err
	}
	byProcess := testbed.Proc(r.pid, "io", "write_bytes")
	readings := &readingClock{start: time.Now(), perSecond: perSecond, first: r.stored, count: perSecond * seconds}
	if err := r.send(readings); err != nil {
		return fmt.Errorf("%s: %w", r.label, err)
	}
	byProcess = testbed.Proc(r.pid, "io", "write_bytes") - byProcess
	now, err := r.disk.Written()
	payload, total := float64(readings.payloadBytes.Load()), float64(now-onDevice)
	r.written = figure{label: r.label, value: total / payload, unit: "bytes/byte", atMost: r.atMost, detail: fmt.Sprintf(
		"at the block device, %s GB a day; the process %s bytes/byte", number(total/float64(seconds)*86400/1e9), number(byProcess/payload))}
	return err
}

func (r *wearRun) startServer(b *bench, home string) error {
	data := filepath.Join(r.disk.Folder, "data")
	file := filepath.Join(data, "stream.parquet")
	if err := loadStreamReadings(b, file, r.stored); err != nil {
		return err
	}
	port, err := mosquitto.FreePort()
	if err != nil {
		return err
	}
	flow := fmt.Sprintf(`[{"id": "in", "type": "mqtt listener", "port": %d, "shareSyncs": %t, "wires": [["file"]]},`+streamFile, port, r.shareSyncs)
	if r.version != 0 {
		broker, err := b.startBroker(home, "max_queued_messages 0")
		if err != nil {
			return err
		}
		port, flow = broker.Port, fmt.Sprintf(streamFlow, broker.Port, r.version)
	}
	server, err := b.serve(testbed.Config{Home: home, Data: data, Flow: flow})
	if err == nil && r.version != 0 {
		err = server.AwaitStatus("connected", "in")
	}
	if err != nil {
		return err
	}
	r.pid, r.send = server.PID(), func(readings *readingClock) error {
		ctx, stop := context.WithCancel(context.Background())
		polled := make(chan error, 1)
		go func() { polled <- r.poll(ctx, server) }()
		err := r.publish(fmt.Sprint("127.0.0.1:", port), readings)
		if err == nil {
			err = awaitStreamRows(file, r.stored+readings.count)
		}
		stop()
		return errors.Join(err, <-polled)
	}
	return nil
}

func (r *wearRun) publish(broker string, readings *readingClock) error {
	fleet := max(r.devices, 1)
	return inParallel(fleet, fleet, func(number int) error {
		d, err := device.Connect(broker, fmt.Sprint("device", number))
		if err != nil {
			return err
		}
		defer d.Close()
		_, _, err = d.Publish(context.Background(), device.Stream{
			Topic: "plant/line1/readings", Count: readings.count / fleet, Window: cmp.Or(r.window, 1000),
			Payload: func(dst []byte, n int) []byte { return readings.append(dst, n*fleet+number) },
		})
		return err
	})
}

func (r *wearRun) poll(ctx context.Context, server *testbed.Server) error {
	for ; r.dashboard && ctx.Err() == nil; time.Sleep(time.Second) {
		for _, question := range []string{`SELECT last(value) FROM stream GROUP BY sensor`, `SELECT mean(value) FROM stream WHERE time >= '2026-07-13' AND time < '2026-07-14' GROUP BY time(1m)`} {
			reply, err := server.Do(http.MethodGet, "/query?q="+url.QueryEscape(question), nil)
			if err != nil || !bytes.Contains(reply.Body, []byte(`"values"`)) {
				return errors.Join(err, fmt.Errorf("the dashboard got %.200s", reply.Body))
			}
		}
	}
	return nil
}

// startInfluxDB sends the same readings as line protocol. They count as the payload that they would be as JSON.
func (r *wearRun) startInfluxDB(b *bench) error {
	db, err := influxtest.Launch(r.disk.Folder)
	if err != nil {
		return err
	}
	b.cleanup(db.Kill)
	r.pid, r.send = db.PID(), func(readings *readingClock) (err error) {
		var lines strings.Builder
		for n := 0; n < readings.count && err == nil; n++ {
			readings.append(nil, n)
			at, sensor, value := streamReading(n)
			fmt.Fprintf(&lines, "stream,sensor=s%d value=%.2f %d\n", sensor, value, at.UnixNano())
			if n+1 == readings.count || readings.due(n+1)/r.batch > readings.due(n)/r.batch {
				err = db.Append("plant", lines.String())
				lines.Reset()
			}
		}
		return err
	}
	return db.Write("plant", "")
}

func loadStreamReadings(b *bench, file string, rows int) error {
	if rows == 0 {
		return nil
	}
	source := b.path(fmt.Sprintf("%d.jsonl", rows))
	if _, err := os.Stat(source); err != nil {
		var lines []byte
		for n := range rows {
			lines = append(appendStreamReading(lines, n), '\n')
		}
		if err := os.WriteFile(source, lines, 0o666); err != nil {
			return err
		}
	}
	return b.run(io.Discard, "append", "--key", streamKey, file, source)
}
