package mqtt_test

import (
	"io"
	"net"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/mqtt/protocol"
)

// expectSetAside waits for the second delivery of one message among the rejected ones.
func (r *rig) expectSetAside(payload string) {
	r.t.Helper()
	r.Eventually("a message to be set aside", func() bool { return len(r.Rejects()) > 0 })
	if got := r.Rejects(); len(got) != 1 || string(got[0].Payload) != payload || !strings.Contains(got[0].Reason, "sent again") {
		r.t.Errorf("%+v was set aside", got)
	}
}

func TestAQoS2MessageWhoseAcknowledgementIsLostIsTakenOnce(t *testing.T) {
	eachVersion(t, func(t *testing.T, r *rig) {
		say := func(payload string) { r.publish(protocol.Message{Topic: "a", Payload: []byte(payload), QoS: 2}) }
		relay := r.broker.Relay(t, nil)
		r.address = relay.URL()
		r.start("", source("in", "a", `, "qos": 2`))
		r.connected("in")
		relay.DropReceipts()
		say("pulse")
		r.hear("in", "pulse")
		relay.Mute()
		say("pulse") // an equal one, which first arrives when it is sent again
		relay.Cut()
		say("end")
		r.hear("in", "pulse", "end")
		r.expectSetAside("pulse")
	})
}

func TestAQoS2MessageThatADeviceSendsAgainAfterACrashIsTakenOnce(t *testing.T) {
	const (
		connect = "\x10\x0d\x00\x04MQTT\x04\x00\x00\x3c\x00\x01d"
		first   = "\x34\x06\x00\x01a\x00\x01x"
		again   = "\x3c\x06\x00\x01a\x00\x01x" // with the DUP flag
		other   = "\x3c\x06\x00\x01a\x00\x02y"
	)
	l := newListening(t)
	send := func(packets string) {
		l.awaitStatus("in", "green", "")
		device, err := net.Dial("tcp", l.broker.URL().Host)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = device.Close() })
		if _, err := io.WriteString(device, connect+packets); err != nil {
			t.Fatal(err)
		}
	}
	l.start("", strings.Replace(l.node(""), `"stores": true`, `"stores": true, "hold": true`, 1))
	send(first)
	l.hear("in", "x")
	l.Crash()
	l.Next("in>").Done(nil) // the replay
	send(again + other)
	next := l.Next("in>")
	if got := value.Text(next.Payload()); got != "y" {
		t.Errorf("%s came after the replay", got)
	}
	next.Done(nil)
	l.expectSetAside("x")
}
