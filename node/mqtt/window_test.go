package mqtt

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/flowtest"
	"github.com/parqflow/parqflow/internal/mqtt/protocol"
)

// sender publishes at QoS 1 on a simulated clock, where a sync takes no time.
type sender struct {
	*receiver
	acks    chan time.Time
	unacked int
	lastAck time.Time
	// syncs counts the moments at which acknowledgements came, and waited is the time spent with a full window.
	syncs  int
	waited time.Duration
}

func withSender(t *testing.T, next string, test func(*sender)) {
	synctest.Test(t, func(t *testing.T) {
		f := flowtest.Start(t, `[{"id": "in", "type": "test in", "wires": [["next"]]}, {"id": "next", `+next+`}]`)
		routes := []route{{node: f.Node("in")}}
		test(&sender{receiver: newReceiver(t.Context(), func() []route { return routes }), acks: make(chan time.Time, 10_000)})
	})
}

func (s *sender) Acknowledge(byte, uint16) { s.acks <- time.Now() }

// send publishes some messages, each followed by a wait for room in the window and a pause.
func (s *sender) send(count, window int, pause time.Duration) {
	s.syncs, s.waited = 0, 0
	for range count {
		s.Receive(&protocol.Delivery{Message: protocol.Message{Topic: "t", QoS: 1}, PacketID: 1, From: s})
		s.unacked++
		began := time.Now()
		for ; s.unacked >= window || len(s.acks) > 0; s.unacked-- {
			if at := <-s.acks; !at.Equal(s.lastAck) {
				s.syncs, s.lastAck = s.syncs+1, at
			}
		}
		s.waited += time.Since(began)
		time.Sleep(pause)
	}
}

const toFile = `"type": "test out", "stores": true`

func TestSendersShareSyncsAsFarAsTheyDoNotWait(t *testing.T) {
	const count, pause = 1000, 10 * time.Millisecond
	for _, c := range []struct{ window, mostSyncs int }{{1, count}, {2, count}, {20, count / 15}, {1000, count / 30}} {
		withSender(t, toFile, func(s *sender) {
			s.send(count, c.window, pause)
			if s.syncs > c.mostSyncs || s.waited > count*pause/40 {
				t.Errorf("a window of %d takes %d syncs, and waits for %v", c.window, s.syncs, s.waited)
			}
		})
	}
}

func TestSenderThatBeginsToWaitIsHeldUpOnce(t *testing.T) {
	withSender(t, toFile, func(s *sender) {
		s.send(100, 1000, 10*time.Millisecond)
		s.send(1, 1, 0)
		s.send(100, 1, 10*time.Millisecond)
		if s.waited > 500*time.Millisecond {
			t.Errorf("it waited for %v", s.waited)
		}
	})
}

func TestNothingLingersOnItsWayToANodeThatMayReadTheClock(t *testing.T) {
	withSender(t, `"type": "test out"`, func(s *sender) {
		s.send(100, 1000, 10*time.Millisecond)
		if s.syncs < 99 {
			t.Errorf("100 messages took %d syncs", s.syncs)
		}
	})
}

func TestSlowSenderLingersOnlyWhereSyncsAreShared(t *testing.T) {
	const count, pause = 40, 300 * time.Millisecond
	for _, shared := range []bool{false, true} {
		withSender(t, toFile, func(s *sender) {
			s.sharesSyncs = func() bool { return shared }
			s.send(count, 1, pause)
			if (s.waited > 0) != shared || s.waited > count*flow.MaxLinger {
				t.Errorf("with shareSyncs=%t it waited for %v", shared, s.waited)
			}
		})
	}
}

func TestSharedSyncsDoNotSlowAFastSenderThatWaits(t *testing.T) {
	const count, pause = 1000, 10 * time.Millisecond
	withSender(t, toFile, func(s *sender) {
		s.sharesSyncs = func() bool { return true }
		s.send(count, 1, pause)
		if s.waited > count*pause/40 {
			t.Errorf("it waited for %v", s.waited)
		}
	})
}
