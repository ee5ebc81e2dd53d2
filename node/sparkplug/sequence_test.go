package sparkplug

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/flowtest"
	"github.com/parqflow/parqflow/flow/value"
)

// edgeNode plays an edge node to a decoder, on a simulated clock.
type edgeNode struct {
	*flowtest.Flow
	t *testing.T
}

func play(t *testing.T, flows string, test func(e edgeNode)) {
	synctest.Test(t, func(t *testing.T) { test(edgeNode{flowtest.Start(t, flows), t}) })
}

// say sends a payload a second after the last. A kind such as "DDATA/pump" names the device.
func (e edgeNode) say(kind string, seq uint64, fields ...[]byte) {
	time.Sleep(time.Second)
	kind, device, _ := strings.Cut(kind, "/")
	data := slices.Concat(number(1, uint64(time.Now().UnixMilli())), slices.Concat(fields...), number(3, seq))
	e.Emit("in", value.NewObject("topic", strings.TrimSuffix("spBv1.0/g/"+kind+"/e/"+device, "/"), "payload", data))
	synctest.Wait()
}

func declare(name string, alias uint64) []byte {
	return named(name, typeInt32, number(2, alias), number(10, 0))
}
func reading(alias, v uint64) []byte { return nested(2, number(2, alias), number(10, v)) }
func session(bdSeq uint64) []byte    { return named("bdSeq", typeInt64, number(11, bdSeq)) }

// expect compares the readings other than births' zeros since the last call, as name=value or name=value#repeat.
func (e edgeNode) expect(want string) {
	e.t.Helper()
	var got []string
	for _, m := range e.Take("out") {
		for _, item := range m.Payload().([]any) {
			r := item.(*value.Object)
			v, _ := r.Get("value")
			if repeat, _ := r.Get("repeat"); v != int64(0) && r.Text("name") != "bdSeq" {
				got = append(got, strings.TrimSuffix(fmt.Sprintf("%s=%v#%v", r.Text("name"), v, repeat), "#0"))
			}
		}
	}
	if strings.Join(got, " ") != want {
		e.t.Errorf("got %q, want %q", got, want)
	}
}

func (e edgeNode) expectRequests(count int) {
	e.t.Helper()
	requests := e.Take("commands")
	if len(requests) != count {
		e.t.Fatalf("%d requests, want %d", len(requests), count)
	}
	for _, m := range requests {
		command := m.Payload().([]byte)
		got := m.Text("topic") + column(e.t, ddata, newBirth(), "name", command) + column(e.t, ddata, newBirth(), "value", command)
		if got != `spBv1.0/g/NCMD/e"Node Control/Rebirth"true` {
			e.t.Errorf("the request is %s", got)
		}
	}
}

// acknowledged sends data as a broker's message comes, so that it is set aside if it cannot be read.
func (e edgeNode) acknowledged(seq uint64, fields ...[]byte) {
	e.Accept("in", value.NewObject("topic", "spBv1.0/g/NDATA/e", "payload", string(slices.Concat(slices.Concat(fields...), number(3, seq)))))
	synctest.Wait()
}

func (e edgeNode) expectSetAside(count int) {
	e.t.Helper()
	synctest.Wait()
	if rejects := e.Rejects(); len(rejects) != count || count > 0 && !strings.Contains(rejects[count-1].Reason, "no birth") {
		e.t.Errorf("set aside: %+v, want %d", rejects, count)
	}
}

func TestAnUnbrokenSequenceNeedsNoBirth(t *testing.T) {
	play(t, decoding, func(e edgeNode) {
		e.say("NBIRTH", 253, session(7), declare("temp", 1))
		e.say("DBIRTH/pump", 254, declare("speed", 2))
		e.say("DDATA/pump", 255, reading(2, 900))
		e.Restart()
		e.say("DDEATH/pump", 0)
		e.say("NDEATH", 0, session(6)) // of the session before
		e.say("NCMD", 77)
		e.acknowledged(1, number(1, 5), reading(1, 37))
		e.acknowledged(1, number(1, 5), reading(1, 37)) // the broker sends it again
		e.expect("speed=900 temp=37 temp=37")
		e.expectRequests(0)
	})
}

func TestDataAfterAMissedBirthIsNamedByTheRequestedOne(t *testing.T) {
	play(t, decoding, func(e edgeNode) {
		e.say("NBIRTH", 0, declare("temp", 1), declare("pressure", 2))
		e.say("DBIRTH/pump", 1, declare("speed", 3))
		e.Restart()
		e.say("NDATA", 5, reading(1, 1014))
		e.say("DDATA/pump", 6, reading(3, 4))
		e.say("NDATA", 7, nested(2, text(1, "temp"), number(10, 38))) // it needs no alias
		e.expect("temp=38")
		e.expectRequests(1)
		e.say("NBIRTH", 0, declare("pressure", 1), declare("temp", 2))
		e.say("DBIRTH/pump", 1, declare("current", 3))
		e.say("NDATA", 2, reading(2, 37))
		e.expect("pressure=1014 current=4 temp=37")
		time.Sleep(time.Minute)
		e.expectRequests(0)
	})
}

func TestDataThatNoBirthIsSureToNameIsSetAside(t *testing.T) {
	for name, between := range map[string]func(e edgeNode){
		"no answer":   func(edgeNode) { time.Sleep(birthWait) },
		"a death":     func(e edgeNode) { e.say("NDEATH", 0, session(1)) },
		"another gap": func(e edgeNode) { e.say("DDEATH/pump", 9) },
		"a restart":   func(e edgeNode) { e.Restart() },
		"a crash":     func(e edgeNode) { e.Crash(); time.Sleep(birthWait + time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			play(t, decoding, func(e edgeNode) {
				e.say("NBIRTH", 0, session(1), declare("temp", 1))
				time.Sleep(time.Minute)
				e.acknowledged(5, reading(1, 101))
				between(e)
				e.say("NBIRTH", 0, session(2), declare("level", 1))
				e.expect("")
				e.expectSetAside(1)
			})
		})
	}
}

// retry sends a payload as the retry of a message that arrived at some time.
func (e edgeNode) retry(kind string, received time.Time, fields ...[]byte) error {
	properties := value.NewObject("topic", "spBv1.0/g/"+kind+"/e", "payload", slices.Concat(fields...))
	return e.Retry(e.t.Context(), flow.Retry{NodeID: "n", Properties: properties, Received: received})()
}

func TestARetryIsReadOnlyByAliasesThatHaveNotChangedSinceItCame(t *testing.T) {
	play(t, decoding, func(e edgeNode) {
		beforeAnyBirth := time.Now()
		e.say("NBIRTH", 0, declare("temp", 1))
		between := time.Now().Add(time.Millisecond)
		e.Restart()
		e.say("NBIRTH", 0, declare("temp", 1))
		if err := e.retry("NDATA", between, reading(1, 37)); err != nil {
			t.Error(err)
		}
		e.expect("temp=37")
		early := e.retry("NDATA", beforeAnyBirth, reading(1, 38))
		e.say("NBIRTH", 0, declare("level", 1))
		if outdated := e.retry("NDATA", between, reading(1, 39)); !errors.Is(early, errNoBirth) || !errors.Is(outdated, errNoBirth) {
			t.Errorf("the retries gave %v and %v", early, outdated)
		}
		if err := e.retry("NBIRTH", between, declare("temp", 1), number(3, 0)); err != nil {
			t.Error(err)
		}
		e.say("NDATA", 1, reading(1, 80))
		e.expect("level=80")
	})
}

func TestABirthFromMuchLaterDoesNotNameQueuedData(t *testing.T) {
	play(t, decoding, func(e edgeNode) {
		e.acknowledged(5, number(1, 5), reading(1, 101))
		e.say("NBIRTH", 0, declare("level", 1))
		e.expect("")
		e.expectSetAside(1)
	})
}

func TestADeathVoidsTheAliasesEvenIfTheSequenceFits(t *testing.T) {
	play(t, decoding, func(e edgeNode) {
		e.say("NBIRTH", 0, session(1), declare("temp", 1))
		e.say("NDEATH", 0, session(1))
		e.say("NDATA", 1, reading(1, 1014))
		e.expect("")
		e.expectRequests(1)
	})
}

func TestRequestsArePaced(t *testing.T) {
	play(t, decoding, func(e edgeNode) {
		for seq := range uint64(12) {
			e.say("NDATA", seq, reading(1, 1))
		}
		e.expectRequests(3)
	})
}

func TestTheCheckCanBeTurnedOff(t *testing.T) {
	play(t, strings.Replace(decoding, `decode",`, `decode", "sequence": false,`, 1), func(e edgeNode) {
		e.say("NBIRTH", 0, declare("temp", 1))
		e.say("NDATA", 5, reading(1, 37))
		e.expect("temp=37")
	})
}

func TestReadingsOfOneMillisecondAreNumbered(t *testing.T) {
	play(t, decoding, func(e edgeNode) {
		const same = 5
		e.say("NBIRTH", 0, declare("a", 1), declare("b", 2))
		e.say("NDATA", 1, number(1, same), reading(1, 7), reading(2, 7), reading(1, 8), reading(1, 8))
		e.expect("a=7 b=7 a=8#1 a=8#2")
		e.Restart()
		e.say("NDATA", 2, number(1, same), reading(1, 9))
		e.say("NBIRTH", 0, number(1, same), named("a", typeInt32, number(2, 1), number(10, 9)))
		e.say("NDATA", 1, reading(1, 9))
		e.expect("a=9#3 a=9#3 a=9")
	})
}
