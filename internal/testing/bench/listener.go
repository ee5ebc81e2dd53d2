package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/parqflow/parqflow/internal/testing/device"
	"github.com/parqflow/parqflow/internal/testing/mosquitto"
	"github.com/parqflow/parqflow/internal/testing/testbed"
)

func init() {
	register("listener", "QoS 1 messages from 100 devices into Parquet, by the built-in broker and by Mosquitto and mqtt in", listenerRate(20, 300_000, 60_000, 2))
	register("listener-lockstep", "the same, with devices that wait for each acknowledgement", listenerRate(1, 100_000, 0, 0))
	register("listener-idle", "the built-in broker's memory with 5,000 idle devices", listenerIdle)
}

const (
	devices = 100
	// deviceFile ends a flow whose source is wired to "file".
	deviceFile     = `{"id": "file", "type": "parquet file", "filename": "stream.parquet", "topicColumn": "topic", "receivedColumn": "received", "timeColumn": "received"}]`
	listenerFlow   = `[{"id": "in", "type": "mqtt listener", "port": %d, "wires": [["file"]]},` + deviceFile
	subscriberFlow = `[{"id": "broker", "type": "mqtt-broker", "broker": "127.0.0.1", "port": %d, "protocolVersion": 5},
		{"id": "in", "type": "mqtt in", "broker": "broker", "topic": "plant/#", "wires": [["file"]]},` + deviceFile
)

// deviceGateway is a server, and the address to which devices connect to reach it.
type deviceGateway struct {
	*testbed.Server
	broker string
	// outside is the broker's process, unless that is the server's own.
	outside *mosquitto.Broker
}

func (b *bench) serveListener(home string) (deviceGateway, error) {
	port, err := mosquitto.FreePort()
	if err != nil {
		return deviceGateway{}, err
	}
	server, err := b.serve(testbed.Config{Home: home, Flow: fmt.Sprintf(listenerFlow, port)})
	return deviceGateway{server, fmt.Sprint("127.0.0.1:", port), nil}, err
}

// serveBehindMosquitto lifts the limit on Mosquitto's queue, without which it would drop most messages.
func (b *bench) serveBehindMosquitto(home string) (deviceGateway, error) {
	broker, err := b.startBroker(home, "max_queued_messages 0", "set_tcp_nodelay true")
	if err != nil {
		return deviceGateway{}, err
	}
	server, err := b.serve(testbed.Config{Home: home, Flow: fmt.Sprintf(subscriberFlow, broker.Port)})
	if err == nil {
		err = server.AwaitStatus("connected", "in")
	}
	return deviceGateway{server, broker.URL().Host, broker}, err
}

// usage is what a server has taken of the machine. The time includes that of an outside broker.
type usage struct{ cpuSeconds, peakMB float64 }

// flood publishes from all devices at full speed, and returns the time until all messages are in the file.
func (g deviceGateway) flood(window, each int) (took time.Duration, used usage, err error) {
	began := time.Now()
	err = inParallel(devices, devices, func(number int) error {
		d, err := device.Connect(g.broker, fmt.Sprint("device", number))
		if err != nil {
			return err
		}
		defer d.Close()
		_, _, err = d.Publish(context.Background(), device.Stream{Topic: fmt.Sprint("plant/device", number), Count: each, Window: window,
			Payload: func(dst []byte, n int) []byte { return appendStreamReading(dst, n*devices+number) }})
		return err
	})
	if err == nil {
		used, err = g.finish(devices * each)
	}
	return time.Since(began), used, err
}

// finish waits for as long as messages go on arriving, stops the server so that it publishes the last rows, and counts them.
func (g deviceGateway) finish(want int) (used usage, err error) {
	for arrived, grew := 0, time.Now(); arrived < want && time.Since(grew) < 30*time.Second; time.Sleep(20 * time.Millisecond) {
		nodes, err := g.Nodes()
		if err != nil {
			return used, err
		}
		if now := nodes["in"].Messages; now > arrived {
			arrived, grew = now, time.Now()
		}
	}
	used = usage{g.Metric("process_cpu_seconds_total"), g.PeakMB()}
	if g.outside != nil {
		used.cpuSeconds += processorSeconds(g.outside.PID())
	}
	err = g.Stop()
	if stored := rowsInFooter(filepath.Join(g.Data, "stream.parquet")); err == nil && stored != want {
		err = fmt.Errorf("%d of %d messages are in the file", stored, want)
	}
	return used, err
}

// listenerRate gives each side a new server and file in each round.
func listenerRate(window, messages int, target, timesMosquitto float64) func(*bench) error {
	return func(b *bench) error {
		const rounds = 3
		each := b.size(messages / devices)
		var own, other struct{ microseconds, peaks []float64 }
		side := func(serve func(home string) (deviceGateway, error), microseconds, peaks *[]float64) contestant {
			return contestant{name: "devices", run: func(int) (time.Duration, error) {
				home, err := os.MkdirTemp(b.home, "")
				if err != nil {
					return 0, err
				}
				g, err := serve(home)
				if err != nil {
					return 0, err
				}
				took, used, err := g.flood(window, each)
				*microseconds, *peaks = append(*microseconds, used.cpuSeconds/float64(devices*each)*1e6), append(*peaks, used.peakMB)
				return took, err
			}}
		}
		times, err := medians(rounds, side(b.serveListener, &own.microseconds, &own.peaks), side(b.serveBehindMosquitto, &other.microseconds, &other.peaks))
		if err != nil {
			return err
		}
		ours, theirs := float64(devices*each)/times[0].Seconds(), float64(devices*each)/times[1].Seconds()
		b.report(figure{label: "rate", value: ours, unit: "messages/s", atLeast: target,
			detail: fmt.Sprintf("%d messages, up to %d unacknowledged for each device, none lost", devices*each, window)})
		b.report(figure{label: "memory", value: slices.Max(own.peaks), unit: "MB", atMost: 150})
		b.report(figure{label: "beside Mosquitto", value: ours / theirs, unit: "x", atLeast: timesMosquitto,
			detail: fmt.Sprintf("Mosquitto and mqtt in %.0f messages/s; the devices share the cores", theirs)})
		b.report(figure{label: "processor time", value: median(other.microseconds) / median(own.microseconds), unit: "x",
			detail: fmt.Sprintf("%.1f µs for each message; Mosquitto and mqtt in %.1f µs", median(own.microseconds), median(other.microseconds))})
		return nil
	}
}

// listenerIdle has each device publish once, so that it has all that a working device has, and again at the end.
func listenerIdle(b *bench) error {
	g, err := b.serveListener(b.home)
	if err != nil {
		return err
	}
	fleet := make([]*device.Device, b.size(5000))
	defer func() {
		for _, d := range fleet {
			if d != nil {
				_ = d.Close()
			}
		}
	}()
	report := func(number int) error {
		_, _, err := fleet[number].Publish(context.Background(), device.Stream{Topic: fmt.Sprint("plant/device", number), Count: 1, Window: 1, Payload: appendStreamReading})
		return err
	}
	err = inParallel(devices, len(fleet), func(number int) (err error) {
		fleet[number], err = device.Connect(g.broker, fmt.Sprint("device", number))
		if err != nil {
			return err
		}
		return report(number)
	})
	if err != nil {
		return err
	}
	const idle = 10 * time.Second
	before := g.Metric("process_cpu_seconds_total")
	time.Sleep(idle)
	busy := (g.Metric("process_cpu_seconds_total") - before) / idle.Seconds()
	if err := inParallel(devices, len(fleet), report); err != nil {
		return err
	}
	used, err := g.finish(2 * len(fleet))
	if err != nil {
		return err
	}
	b.report(figure{value: used.peakMB, unit: "MB", atMost: 150, detail: fmt.Sprintf("the peak with %d devices; %.1f%% of a core while they idle", len(fleet), 100*busy)})
	return nil
}
