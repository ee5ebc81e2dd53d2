package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/store"
)

var streamFor = flag.Duration("stream", time.Minute, "how long the MQTT scenarios publish")

func init() {
	register("mqtt5", "30,000 QoS 1 messages/s through a default Mosquitto, on MQTT 5", streamAt(5, 30_000))
	register("mqtt311", "5,000 QoS 1 messages/s through a default Mosquitto, on MQTT 3.1.1", streamAt(4, 5_000))
}

const (
	streamKey  = "time,sensor"
	streamFlow = `[
		{"id": "broker", "type": "mqtt-broker", "broker": "127.0.0.1", "port": %d, "protocolVersion": %d},
		{"id": "in", "type": "mqtt in", "broker": "broker", "topic": "plant/#", "datatype": "auto-detect", "wires": [["file"]]},` + streamFile
	streamFile = `{"id": "file", "type": "parquet file", "filename": "stream.parquet", "key": "` + streamKey + `"}]`
)

// streamReading is the nth reading: 100 sensors in turn, ten times a second.
func streamReading(n int) (at time.Time, sensor int, value float64) {
	noise := uint32(n) * 2654435761 >> 22
	return time.Date(2026, 7, 13, 0, 0, 0, 0, time.UTC).Add(time.Duration(n/100) * 100 * time.Millisecond), 100 + n%100, 20 + float64(noise)/100
}

// appendStreamReading appends the nth reading as a message.
func appendStreamReading(dst []byte, n int) []byte {
	at, sensor, value := streamReading(n)
	dst = at.AppendFormat(append(dst, `{"time":"`...), "2006-01-02T15:04:05.000Z")
	dst = strconv.AppendInt(append(dst, `","sensor":"s`...), int64(sensor), 10)
	return append(strconv.AppendFloat(append(dst, `","value":`...), value, 'f', 2, 64), '}')
}

// streamed is what came of publishing for a while.
type streamed struct {
	server  *testbed.Server
	sent    int
	seconds float64
}

// streamReadings publishes for a while, and fails unless all of them arrive.
func streamReadings(b *bench, version, perSecond int) (s streamed, err error) {
	broker, err := b.startBroker(b.home)
	if err != nil {
		return s, err
	}
	s.server, err = b.serve(testbed.Config{Flow: fmt.Sprintf(streamFlow, broker.Port, version)})
	if err == nil {
		err = s.server.AwaitStatus("connected", "in")
	}
	if err != nil {
		return s, err
	}
	length := *streamFor / time.Duration(b.shrink)
	ctx, cancel := context.WithTimeout(context.Background(), length)
	defer cancel()
	s.seconds = length.Seconds()
	s.sent, err = broker.Stream(ctx, "plant/line1/readings", perSecond, appendStreamReading)
	if err != nil {
		return s, err
	}
	return s, awaitStreamRows(b.path("data", "stream.parquet"), s.sent)
}

// awaitStreamRows waits for somewhat longer than the slowest pace of publishing.
func awaitStreamRows(path string, want int) error {
	stored := 0
	for deadline := time.Now().Add(75 * time.Second); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		stored = rowsInFooter(path)
		if stored == want {
			return nil
		}
	}
	return fmt.Errorf("%d of %d messages are in the file", stored, want)
}

// rowsInFooter returns 0 for a file that is not there yet.
func rowsInFooter(path string) int {
	file, err := os.Open(path)
	if err != nil {
		return 0
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd)
	opened, err := store.OpenFile(file, size)
	if err != nil {
		return 0
	}
	return int(opened.Rows)
}

func streamAt(version, perSecond int) func(*bench) error {
	return func(b *bench) error {
		s, err := streamReadings(b, version, perSecond)
		if err != nil {
			return err
		}
		// The publisher keeps to the rate, so the last few milliseconds' messages may be unsent when time is up.
		b.report(figure{label: "rate", value: float64(s.sent) / s.seconds, unit: "messages/s", atLeast: 0.999 * float64(perSecond),
			detail: fmt.Sprintf("%d messages in %.0f s, none lost; %.1f µs of processor time each",
				s.sent, s.seconds, s.server.Metric("process_cpu_seconds_total")/float64(s.sent)*1e6)})
		b.report(figure{label: "memory", value: s.server.PeakMB(), unit: "MB", atMost: 150})
		return nil
	}
}
