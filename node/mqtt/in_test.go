package mqtt_test

import (
	"strings"
	"testing"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/flow/proppath"
	"github.com/parqflow/parqflow/internal/mqtt/protocol"
	"github.com/parqflow/parqflow/internal/testing/mosquitto"
)

func TestPayloadTypes(t *testing.T) {
	r := newRig(t, "5")
	payloads := []string{`{"t": 1741075200000000001}`, "21.5", "on", "\xff\x00"}
	object, buffer := value.NewObject("t", int64(1741075200000000001)), []byte("\xff\x00")
	want := map[string][]any{
		"auto-detect": {object, 21.5, "on", buffer},
		"auto":        {payloads[0], "21.5", "on", buffer},
		"utf8":        {payloads[0], "21.5", "on", "\xff\x00"},
		"buffer":      {[]byte(payloads[0]), []byte("21.5"), []byte("on"), buffer},
		"base64":      {"eyJ0IjogMTc0MTA3NTIwMDAwMDAwMDAwMX0=", "MjEuNQ==", "b24=", "/wA="},
	}
	var nodes []string
	for dataType := range want {
		nodes = append(nodes, source(dataType, "a", `, "datatype": "`+dataType+`"`))
	}
	want["unset"] = want["auto-detect"]
	r.start("", append(nodes, `{"id": "unset", "type": "mqtt in", "broker": "b", "topic": "a", "wires": [["unset>"]]}, {"id": "unset>", "type": "test out"}`)...)
	r.connected("auto")
	r.say("a", payloads...)
	for dataType, values := range want {
		for _, v := range values {
			r.Expect(dataType+">", value.NewObject("topic", "a", "payload", v, "qos", 1, "retain", false))
		}
	}
}

func TestPropertiesOfMQTT5ReachTheMessage(t *testing.T) {
	r := newRig(t, "5")
	r.start("", source("in", "a", `, "datatype": "auto-detect"`))
	r.connected("in")
	m := mosquitto.Text("a", "12")
	m.Properties = protocol.Properties{ContentType: "text/plain", ResponseTopic: "r", CorrelationData: []byte{7}, User: []protocol.UserProperty{{Key: "k", Value: "v"}}}
	r.publish(m)
	r.Expect("in>", value.NewObject("payload", "12", "contentType", "text/plain", "responseTopic", "r",
		"correlationData", []byte{7}, "userProperties", value.NewObject("k", "v")))
}

func TestUnusableMessagesAreSetAsideAndTheStreamGoesOn(t *testing.T) {
	eachVersion(t, func(t *testing.T, r *rig) {
		r.start(`, "maximumPacketSize": 5000`, source("in", "#", `, "datatype": "json"`))
		r.connected("in")
		r.say("broken", `{"temp": `)
		r.say("huge", strings.Repeat("1", 3<<20))
		r.say("good", numbers(0, 30)...)
		r.hear("in", numbers(0, 30)...)
		r.Eventually("two rejects", func() bool { return len(r.Rejects()) == 2 })
		for i, want := range [][2]string{{"broken", "not JSON"}, {"huge", "maximumPacketSize"}} {
			if got := r.Rejects()[i]; got.Topic != want[0] || !strings.Contains(got.Reason, want[1]) {
				t.Errorf("set aside %s: %s", got.Topic, got.Reason)
			}
		}
	})
}

func TestMessageLargerThanTheInboxDoesNotStallTheRest(t *testing.T) {
	r := newRig(t, "4")
	r.options.InboxLimit = 1 << 20
	r.start("", source("in", "a", ""))
	r.connected("in")
	r.say("a", strings.Repeat("1", 3<<20))
	r.say("a", numbers(0, 30)...)
	r.Eventually("the last message", func() bool {
		got := r.Take("in>")
		return len(got) > 0 && got[len(got)-1].Payload() == "29"
	})
}

func TestRetainedMessageIsSentOnOnlyWhenItIsNew(t *testing.T) {
	eachVersion(t, func(t *testing.T, r *rig) {
		nodes := source("in", "#", `, "rap": true`)
		restart := func(meanwhile func()) {
			r.Stop()
			meanwhile()
			r.start(`, "cleansession": true`, nodes)
			r.connected("in")
		}
		r.retain("old", "before")
		r.start(`, "cleansession": true`, nodes)
		if m := r.Expect("in>", `{"payload": "before", "retain": true}`); !m.Retained() {
			t.Error("a replay could replace stored rows")
		}
		r.retain("live", "same")
		r.retain("live", "same") // an equal reading is still a reading
		r.say("live", "newer")
		r.retain("busy", "first")
		r.say("busy", numbers(0, 20)...)
		if m := r.Expect("in>", `{"payload": "same", "retain": false}`); m.Retained() {
			t.Error("a live message passes for a replay")
		}
		r.hear("in", append([]string{"same", "newer", "first"}, numbers(0, 20)...)...)

		restart(func() {})
		r.Redeploy(r.flows(`, "cleansession": true`, nodes))
		r.connected("in")
		r.say("mark", "1")
		r.hear("in", "1")

		restart(func() { r.retain("old", "missed") })
		r.say("mark", "2")
		r.hear("in", "missed", "2")
	})
}

func TestRetainedMessageSurvivesACrashBeforeItsRowIsWritten(t *testing.T) {
	r := newRig(t, "4")
	r.retain("a", "kept")
	r.start("", strings.Replace(source("in", "#", ""), `"stores": true`, `"stores": true, "hold": true`, 1))
	r.hear("in", "kept")
	r.Abort()
	r.start("", source("in", "#", ""))
	r.connected("in")
	r.say("b", "mark")
	r.hear("in", "kept", "mark")
}

func TestRetainedOption(t *testing.T) {
	r := newRig(t, "4")
	r.retain("a", "old")
	display := strings.Replace(source("display", "a", ""), `"stores": true`, `"stores": false`, 1)
	r.start("", source("all", "a", `, "retained": "all"`), source("none", "a", `, "retained": "none"`), display)
	r.hear("all", "old")
	r.Restart()
	r.connected("none")
	r.say("a", "live")
	r.hear("all", "old", "live")
	r.hear("display", "old", "old", "live")
	r.hear("none", "live")
}

func TestDynamicSubscriptions(t *testing.T) {
	eachVersion(t, func(t *testing.T, r *rig) {
		nodes := []string{source("in", "", `, "inputs": 1`), `{"id": "control", "type": "test in", "wires": [["in"]]}`}
		command := func(msg string) {
			t.Helper()
			if err := r.Send("control", msg); err != nil {
				t.Fatal(err)
			}
		}
		r.retain("b", "[1]")
		r.start("", nodes...)
		command(`{"action": "subscribe", "topic": ["a", {"topic": "b", "qos": 2, "datatype": "json"}]}`)
		r.Expect("in>", `{"topic": "b", "payload": [1]}`)

		r.Stop()
		r.say("a", "while down")
		r.start("", nodes...)
		r.hear("in", "while down")

		command(`{"action": "unsubscribe", "topic": "a"}`)
		command(`{"action": "getSubscriptions"}`)
		r.Expect("in>", `{"payload": [{"topic": "b", "qos": 2, "datatype": "json", "nl": false, "rap": false, "rh": 0}]}`)
		r.say("a", "unwanted")
		r.say("b", "2")
		r.hear("in", "2")
		for _, bad := range []string{`{"action": "subscribe", "topic": "a/#/b"}`, `{"action": "subscribe", "topic": 5}`, `{"action": "dance"}`} {
			if r.Send("control", bad) == nil {
				t.Errorf("%s was accepted", bad)
			}
		}
	})
}

func TestTimesOfArrivalNeverRepeat(t *testing.T) {
	r := newRig(t, "5")
	r.start("", source("in", "a", ""))
	r.connected("in")
	r.Stop()
	r.say("a", numbers(0, 900)...) // so that they come in one burst
	r.start("", source("in", "a", ""))
	var last int64
	for range 900 {
		at := r.Next("in>").Received().UnixMicro()
		if at <= last {
			t.Fatalf("%d follows %d", at, last)
		}
		last = at
	}
}

func TestStatusNodeGetsNodeREDsSpellingAndThenTheReason(t *testing.T) {
	r := newRig(t, "4")
	r.start("", source("in", "a", ""), `{"id": "watch", "type": "status", "wires": [["seen"]]}, {"id": "seen", "type": "test out"}`)
	r.connected("in")
	r.broker.Stop()
	const prefix = "node-red:common.status."
	for _, want := range []string{prefix + "connecting", prefix + "connected", prefix + "disconnected", "disconnected: "} {
		if got, _ := proppath.MustParse("status.text").Get(r.Next("seen").Object); !strings.HasPrefix(value.Text(got), want) {
			t.Fatalf("got %v, want %s", got, want)
		}
	}
}
