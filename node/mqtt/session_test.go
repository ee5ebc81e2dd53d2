package mqtt_test

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/disk"
)

func TestSilentFlowKeepsWhatIsPublishedWhileItIsDown(t *testing.T) {
	eachVersion(t, func(t *testing.T, r *rig) {
		r.start("", source("in", "plant/#", ""))
		r.connected("in")
		r.say("plant/a", numbers(0, 50)...)
		r.hear("in", numbers(0, 50)...)
		r.Stop()
		r.say("plant/a", numbers(50, 500)...) // they come before the new connection has subscribed
		r.start("", source("in", "plant/#", ""))
		r.hear("in", numbers(50, 500)...)
	})
}

func TestTwoGatewaysWithOneFlowDoNotShareAClientID(t *testing.T) {
	r := newRig(t, "4")
	r.start("", source("in", "a", ""))
	r.connected("in")
	first := r.Flow
	r.options.StateDir = t.TempDir()
	r.start("", source("in", "a", ""))
	r.connected("in")
	r.say("a", "1")
	r.hear("in", "1")
	first.Expect("in>", `{"payload": "1"}`)
}

// The broker sends 20 unacknowledged messages and queues 1,000. Acknowledging only once a row is
// in its file would stall here, and the rest would be dropped.
func TestAcknowledgementDoesNotWaitForTheFile(t *testing.T) {
	eachVersion(t, func(t *testing.T, r *rig) {
		slowFile := strings.Replace(source("in", "a", ""), `"stores": true`, `"stores": true, "hold": true`, 1)
		r.start("", slowFile)
		r.connected("in")
		for i := 0; i < 3000; i += 500 {
			r.say("a", numbers(i, i+500)...)
			r.hear("in", numbers(i, i+500)...)
		}
		r.say("a", "last") // its sync comes after the others' acknowledgements
		r.hear("in", "last")
		r.Abort()
		r.broker.Stop() // and forgets its session, so that the rest can only come from the inbox
		r.start("", source("in", "a", ""))
		r.hear("in", numbers(0, 3000)...)
	})
}

// stallingFS holds up every sync while the test holds its lock.
type stallingFS struct {
	disk.FS
	sync.Mutex
	syncs atomic.Int32
}

type stallingFile struct {
	disk.File
	fsys *stallingFS
}

func (fsys *stallingFS) OpenFile(name string, flag int) (disk.File, error) {
	file, err := fsys.FS.OpenFile(name, flag)
	return stallingFile{file, fsys}, err
}

func (f stallingFile) Sync() error {
	f.fsys.syncs.Add(1)
	f.fsys.Lock()
	defer f.fsys.Unlock()
	return f.File.Sync()
}

func TestNothingIsAcknowledgedBeforeTheSync(t *testing.T) {
	eachVersion(t, func(t *testing.T, r *rig) {
		fsys := &stallingFS{FS: disk.OS}
		r.options.FS = fsys
		r.start("", source("in", "a", ""))
		r.connected("in")
		acknowledged := func() int { return strings.Count(r.broker.Log(), "Received PUBACK from parqflow") }
		fsys.Lock()
		before := fsys.syncs.Load()
		r.say("a", numbers(0, 10)...)
		r.Eventually("a sync to start", func() bool { return fsys.syncs.Load() > before })
		r.say("elsewhere", numbers(0, 500)...) // time for an early acknowledgement to arrive
		early := acknowledged()
		fsys.Unlock()
		if early > 0 {
			t.Errorf("%d messages were acknowledged during the sync", early)
		}
		r.Eventually("10 acknowledgements", func() bool { return acknowledged() == 10 })
	}, "log_type all")
}

func TestBrokerThatIsDownAtStartOrForgetsUsHeals(t *testing.T) {
	eachVersion(t, func(t *testing.T, r *rig) {
		r.broker.Stop()
		r.start("", source("in", "a", ""))
		for round := range 2 {
			r.awaitStatus("in", "red", "disconnected: ")
			if err := r.broker.Start(); err != nil {
				t.Fatal(err)
			}
			if round == 0 {
				r.connected("in")
			} else {
				r.awaitStatus("in", "yellow", "had lost the session")
			}
			r.say("a", strconv.Itoa(round))
			r.hear("in", strconv.Itoa(round))
			r.broker.Stop()
		}
	})
}

func TestSessionThatWasLostWhileParqflowWasDownIsAnError(t *testing.T) {
	eachVersion(t, func(t *testing.T, r *rig) {
		nodes := []string{source("in", "a", ""), `{"id": "catch", "type": "catch", "wires": [["errors"]]}, {"id": "errors", "type": "test out"}`}
		r.start("", nodes...)
		r.connected("in")
		r.Restart()
		r.connected("in")
		r.Stop()
		r.broker.Stop()
		if err := r.broker.Start(); err != nil {
			t.Fatal(err)
		}
		r.Restart()
		r.awaitStatus("in", "yellow", "had lost the session")
		if failure, _ := r.Next("errors").Get("error"); !strings.Contains(value.Text(failure), "lost our session") || len(r.Take("errors")) > 0 {
			t.Errorf("caught %s", value.Text(failure))
		}
		if !strings.Contains(r.log.String(), `level=WARN msg="connected, but the broker had lost`) {
			t.Error("the log has no warning")
		}
		r.Redeploy(r.flows("", nodes...))
		r.connected("in")
	})
}

func TestShorterSessionExpiryShows(t *testing.T) {
	r := newRig(t, "5")
	relay := r.broker.Relay(t, nil)
	relay.LimitSessionExpiry(3600)
	r.address = relay.URL()
	r.start("", source("in", "a", ""))
	r.awaitStatus("in", "yellow", "for only 1h0m0s")
	r.Redeploy(r.flows(`, "sessionExpiry": 3600`, source("in", "a", "")))
	r.connected("in")
}

func TestNoFallBackOnceMQTT5HasWorked(t *testing.T) {
	r := newRig(t, `"auto"`)
	relay := r.broker.Relay(t, nil)
	r.address = relay.URL()
	r.start("", source("in", "a", ""))
	r.connected("in")
	for round, reconnect := range []func(){relay.Cut, r.Restart} {
		relay.DropConnects(1)
		reconnect()
		r.Eventually("a connection", func() bool { return strings.Count(r.log.String(), "connected to") == round+2 })
	}
	if log := r.log.String(); strings.Contains(log, "MQTT 3.1.1") || !strings.Contains(log, "spoke MQTT 5 before") {
		t.Error("it fell back, or did not say how to")
	}
}

func TestLostConnectionLosesNothing(t *testing.T) {
	eachVersion(t, func(t *testing.T, r *rig) {
		relay := r.broker.Relay(t, nil)
		r.address = relay.URL()
		r.start("", source("in", "a", ""))
		r.connected("in")
		relay.Mute()
		r.say("a", numbers(0, 100)...)
		relay.Cut()
		r.hear("in", numbers(0, 100)...)
	})
}

func TestRefusedSubscriptionShowsAndHealsAndSilencesNoOther(t *testing.T) {
	eachVersion(t, func(t *testing.T, r *rig) {
		var allowed atomic.Bool
		r.address = r.broker.Relay(t, func(filter string) bool { return filter == "#" && !allowed.Load() }).URL()
		r.start("", source("all", "#", ""), source("one", "a", ""))
		r.awaitStatus("all", "red", "subscription to #: refused")
		r.connected("one")
		r.say("a", "1")
		r.hear("one", "1")
		r.hear("all", "1")
		allowed.Store(true)
		r.connected("all")
		r.say("a", "2", "3")
		r.hear("one", "2", "3")
		r.hear("all", "2", "3")
	})
}

func TestDowngradeShows(t *testing.T) {
	eachVersion(t, func(t *testing.T, r *rig) {
		r.start("", source("in", "a", ""))
		r.awaitStatus("in", "yellow", "grants only QoS 0")
	}, "max_qos 0")
}

func TestMessageThatMatchesSeveralNodesReachesEachOnce(t *testing.T) {
	eachVersion(t, func(t *testing.T, r *rig) {
		r.start("", source("wide", "plant/#", `, "qos": "2"`), source("same", "plant/#", `, "qos": 0`),
			source("temp", "+/vat/temp", ""), source("other", "$SYS/nothing", ""))
		r.connected("wide", "same", "temp")
		r.say("plant/vat/temp", "1")
		r.say("yard/gate/open", "unwanted")
		r.say("yard/vat/temp", "2")
		r.say("plant/vat/ph", "3")
		r.say("plant/vat/temp", "4")
		r.hear("wide", "1", "3", "4")
		r.hear("same", "1", "3", "4")
		r.hear("temp", "1", "2", "4")
	})
}

func TestSubscriptionsOfEarlierFlowsAreEnded(t *testing.T) {
	eachVersion(t, func(t *testing.T, r *rig) {
		r.start("", source("in", "plant/#", ""))
		r.connected("in")
		r.Stop()
		r.say("plant/gone", numbers(0, 100)...) // more than the window: they must be acknowledged although nobody wants them
		r.start("", source("in", "plant/vat", ""))
		r.connected("in")
		r.say("plant/vat", "1", "2")
		r.hear("in", "1", "2")
	})
}

func TestSharedSubscriptionDividesTheMessages(t *testing.T) {
	eachVersion(t, func(t *testing.T, r *rig) {
		r.start("", source("in", "$share/g/plant/#", ""))
		r.connected("in")
		first := r.Flow
		r.options.StateDir = t.TempDir()
		r.start("", source("in", "$share/g/plant/#", ""))
		r.connected("in")
		r.say("plant/a", numbers(0, 100)...)
		var one, other int
		r.Eventually("100 messages", func() bool {
			one, other = one+len(first.Take("in>")), other+len(r.Take("in>"))
			return one+other >= 100
		})
		if one != 50 || other != 50 {
			t.Errorf("divided %d to %d", one, other)
		}
	})
}

func TestSharedAndPlainSubscriptionsStayApartOnMQTT5(t *testing.T) {
	r := newRig(t, "5")
	r.start("", source("shared", "$share/g/a", ""), source("plain", "a", ""))
	r.connected("shared", "plain")
	r.say("a", "1", "2")
	r.hear("shared", "1", "2")
	r.hear("plain", "1", "2")
}

func TestRedeployLosesAndDoublesNothing(t *testing.T) {
	for name, properties := range map[string][2]string{
		"clean session":    {`, "cleansession": true`, `, "cleansession": true`},
		"changed settings": {`, "keepalive": 30`, `, "keepalive": 40`},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "5", "max_queued_messages 0")
			r.start(properties[0], source("in", "a", ""))
			r.connected("in")
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			sent := make(chan int, 1)
			go func() {
				n, err := r.broker.Stream(ctx, "a", 2000, func(dst []byte, n int) []byte { return strconv.AppendInt(dst, int64(n), 10) })
				if err != nil {
					t.Error(err)
				}
				sent <- n
			}()
			for i := range 10 {
				r.hear("in", numbers(i*100, i*100+100)...)
				r.Redeploy(r.flows(properties[(i+1)%2], source("in", "a", `, "name": "deploy `+strconv.Itoa(i)+`"`)))
				r.connected("in")
			}
			stop()
			r.hear("in", numbers(1000, <-sent)...)
		})
	}
}

func TestFullInboxSlowsTheBrokerAndKeepsTheConnection(t *testing.T) {
	eachVersion(t, func(t *testing.T, r *rig) {
		r.options.InboxLimit, r.options.Stall = 1<<20, time.Hour
		r.start(`, "keepalive": 4`, strings.Replace(source("in", "a", ""), `"stores": true`, `"stores": true, "hold": true`, 1))
		r.connected("in")
		payloads := numbers(0, 400)
		for i := range payloads {
			payloads[i] += strings.Repeat(" ", 10_000)
		}
		r.say("a", payloads...)
		var held []*flow.Msg
		for until := time.Now().Add(7 * time.Second); time.Now().Before(until); time.Sleep(50 * time.Millisecond) {
			held = append(held, r.Take("in>")...)
		}
		if len(held) > 110 {
			t.Errorf("%d messages got past an inbox that holds 100", len(held))
		}
		for i, want := range payloads {
			if i == len(held) {
				held = append(held, r.Next("in>"))
			}
			if got := value.Text(held[i].Payload()); got != want {
				t.Fatalf("message %d is %.10q", i, got)
			}
			held[i].Done(nil)
		}
		if strings.Contains(r.log.String(), "no connection") {
			t.Error("the connection was lost")
		}
	})
}

// While we do not read, Mosquitto leaves packets out, and sends them only on the next connection.
func TestMessagesThatTheBrokerLeftOutDuringAStallAreFetched(t *testing.T) {
	r := newRig(t, "5")
	fsys := &stallingFS{FS: disk.OS}
	r.options.FS = fsys
	r.start("", source("in", "a", ""))
	r.connected("in")
	payloads := numbers(0, 4500)
	for i := range payloads {
		payloads[i] += strings.Repeat(" ", 10_000)
	}
	fsys.Lock()
	r.say("a", payloads...)
	fsys.Unlock()
	heard := make([]string, len(payloads))
	for i := range heard {
		heard[i] = strings.TrimSpace(value.Text(r.Next("in>").Payload()))
	}
	// Those that were left out come after any newer ones that the broker did send.
	if want := numbers(0, len(payloads)); !slices.Equal(slices.Sorted(slices.Values(heard)), slices.Sorted(slices.Values(want))) {
		t.Errorf("not every message came once: %v", heard)
	}
}

func TestMQTT31(t *testing.T) {
	r := newRig(t, "4")
	r.start(`, "compatmode": true`, source("in", "a", ""))
	r.connected("in")
	r.say("a", "1")
	r.hear("in", "1")
	if log := r.log.String(); !strings.Contains(log, "with MQTT 3.1,") {
		t.Error("another protocol was used")
	}
}
