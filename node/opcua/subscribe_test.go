package opcua

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parqflow/parqflow/examples"
	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/testing/testbed"
)

func TestEachTypeGivesItsColumns(t *testing.T) {
	t.Parallel()
	p := startPlant(t, `{"samples": true}`)
	r := record(t, subscribeFlow(endpointAt(p.Address, ""), line1))
	want := map[string]string{
		"C0": `0,"value_text":null`, "TempPV": `72.4,"value_text":null`, "Speed": `1450,"value_text":null`, "Running": `1,"value_text":"true"`,
		"Total": `9223372036854776000,"value_text":"9223372036854775807"`, "Batch": `null,"value_text":"0042"`,
		"Since": `null,"value_text":"2026-07-13T06:00:00.000Z"`, "Levels": `null,"value_text":"[1.5,2.5]"`,
		"Broken": `null,"value_text":"NaN"`, "Raw": `null,"value_text":"01ff"`, "Vat/Limits/High": `9,"value_text":null`,
	}
	for name, columns := range want {
		r.await("Line1/"+name, fmt.Sprintf(`{"time":"2026-07-13T06:00:00.000000Z","tag":"Line1/%s","value":%s,"status":"Good"}`, name, columns))
	}
	if len(r.rows) != len(want) {
		t.Errorf("there are %d rows, for %d variables", len(r.rows), len(want))
	}

	p.do(`set "Speed", 1451, 0`)
	r.await("Line1/Speed", `06:00:00.000001Z","tag":"Line1/Speed","value":1451,`)
	p.do(`set "Speed", 1452, 1, "UncertainLastUsableValue"`)
	r.await("Line1/Speed", `"value":1452,"value_text":null,"status":"UncertainLastUsableValue"`)
	p.do(`set "Speed", 1452, 2, "BadSensorFailure"`)
	r.await("Line1/Speed", `"value":null,"value_text":null,"status":"BadSensorFailure"`)

	t.Run("by any name", func(t *testing.T) {
		r := record(t, subscribeFlow(endpointAt(p.Address, ""),
			`"arrays": "rows", "nodes": ["nsu=urn:plant:line;s=High", "Line1/Levels", "ns=2;s=Nothing", "ns=2;s=Levels"]`))
		r.await("Line1/Vat/Limits/High", `"value":9,`)
		r.await("Line1/Levels[1]", `"value":2.5,`)
		awaitStatus(r.Flow, "sub", "yellow", "ns=2;s=Nothing cannot be read: BadNodeIdUnknown")
		if len(r.rows) != 3 {
			t.Errorf("there are %d rows", len(r.rows))
		}
	})
}

func TestNoChangeIsLostBetweenPublishesOrDeploys(t *testing.T) {
	t.Parallel()
	p := startPlant(t, `{}`)
	flows := subscribeFlow(endpointAt(p.Address, ""), line1)
	r := record(t, flows)
	r.awaitCounts(0)
	p.do("count 3000")
	r.awaitCounts(3000)
	p.do("run 0.002")
	for i := range 5 {
		time.Sleep(50 * time.Millisecond)
		r.Redeploy(strings.Replace(flows, `"every"`, fmt.Sprintf(`"name": "%d", "every"`, i), 1))
	}
	p.do("run 0")
	r.awaitCounts(int(value.Float(p.do("count 1"))))
	awaitStatus(r.Flow, "sub", "green", "connected")
	r.Redeploy("[]")
	if left := p.do("subscriptions"); left != "[]" {
		t.Errorf("the server still has the subscriptions %s", left)
	}
}

func TestAStopKeepsWhatTheServerHasQueued(t *testing.T) {
	t.Parallel()
	p := startPlant(t, `{}`) // without a history
	r := record(t, strings.Replace(subscribeFlow(endpointAt(p.Address, ""), line1), "100ms", "1s", 1))
	r.awaitCounts(0)
	for round := 1; round <= 3; round++ {
		p.do("count 10")
		r.Stop()
		p.do("count 10")
		r.Restart()
		r.awaitCounts(20 * round)
	}
	if told := r.Take("errors"); len(told) > 0 {
		t.Errorf("a catch node is told %s", value.Text(told[0].Object))
	}
}

func TestNewSettingsKeepWhatTheServerHasQueued(t *testing.T) {
	t.Parallel()
	p := startPlant(t, `{}`)
	flows := func(every, more string) string {
		return strings.Replace(subscribeFlow(endpointAt(p.Address, ""), line1+more), "100ms", every, 1)
	}
	r := record(t, flows("1s", ""))
	r.awaitCounts(0)
	first := p.do("subscriptions")
	p.do("count 10")
	r.Redeploy(flows("1s", `, "queueSize": 20`))
	r.awaitCounts(10)
	if now := p.do("subscriptions"); now != first {
		t.Errorf("the subscriptions were %s, and are %s", first, now)
	}
	p.do("count 30")
	awaitStatus(r.Flow, "sub", "yellow", "the server's queue of 20 ")

	t.Run("where the server keeps its interval", func(t *testing.T) {
		p := startPlant(t, `{}`)
		flows := subscribeFlow(endpointAt(p.Address, ""), line1)
		r := record(t, strings.Replace(flows, "100ms", "1s", 1))
		r.awaitCounts(0)
		first := p.do("subscriptions")
		p.do("count 10")
		r.Redeploy(flows)
		r.awaitCounts(10)
		r.Eventually("one new subscription", func() bool {
			now := p.do("subscriptions")
			return now != first && now != "[]" && !strings.Contains(now, ",")
		})
	})
}

func TestALostSessionIsReported(t *testing.T) {
	t.Parallel()
	p := startPlant(t, `{}`)
	r := record(t, subscribeFlow(endpointAt(p.Address, ""), line1))
	r.awaitCounts(0)
	r.Stop()
	must(t, p.Restart())
	r.Restart()
	if told := r.Next("errors").Child("error").Text("message"); !strings.Contains(told, "the last subscription has ended") {
		t.Errorf("a catch node is told %q", told)
	}
}

func TestALostConnectionResumesItsSession(t *testing.T) {
	t.Parallel()
	p := startPlant(t, `{}`)
	network := startRelay(t, p.Address)
	r := record(t, subscribeFlow(endpointAt(network.address, ""), line1))
	r.awaitCounts(0)
	before := p.do("subscriptions")

	lost := network.swallow("\x06\x14\x00\x00\x00") // the Int32 20
	p.do("count 20")
	<-lost
	network.setDown(true)
	awaitStatus(r.Flow, "sub", "red", network.address)
	p.do("count 20")
	network.setDown(false)
	r.awaitCounts(40)
	if after := p.do("subscriptions"); after != before {
		t.Errorf("the subscriptions were %s, and are %s", before, after)
	}
}

func TestADeadSubscriptionIsMadeAnew(t *testing.T) {
	t.Parallel()
	p := startPlant(t, `{"history": %q}`, filepath.Join(t.TempDir(), "history"))
	r := record(t, subscribeFlow(endpointAt(p.Address, ""), line1))
	r.awaitCounts(0)
	p.do("forget")
	p.do("count 20")
	r.awaitCounts(20)
}

func TestAnOutageIsFilledFromHistory(t *testing.T) {
	t.Parallel()
	p := startPlant(t, `{"history": %q}`, filepath.Join(t.TempDir(), "history"))
	network := startRelay(t, p.Address)
	r := record(t, subscribeFlow(endpointAt(network.address, ""), line1))
	r.awaitCounts(0)

	p.do("count 10")
	network.setDown(true)
	must(t, p.Restart())
	p.do("count 6000") // more than a page
	network.setDown(false)
	r.awaitCounts(6010)

	r.Stop()
	p.do("count 10")
	r.Restart()
	r.awaitCounts(6020)
	r.Restart()
	p.do("count 1")
	r.awaitCounts(6021)
}

func TestTenRestartsOfTheServerLoseNoChange(t *testing.T) {
	t.Parallel()
	p := startPlant(t, `{"history": %q}`, filepath.Join(t.TempDir(), "history"))
	r := record(t, subscribeFlow(endpointAt(p.Address, ""), line1))
	r.awaitCounts(0)
	for round := range 10 {
		p.do("count 20") // these are still queued at the kill, or on their way
		must(t, p.Restart())
		last := int(value.Float(p.do("count 20")))
		if round%3 == 0 { // the other restarts may come before it has caught up
			r.awaitCounts(last)
		}
	}
	r.awaitCounts(400)
}

func TestAnOverflowIsReportedAndFilled(t *testing.T) {
	for _, flagged := range []bool{true, false} {
		t.Run(fmt.Sprint("flagged=", flagged), func(t *testing.T) {
			t.Parallel()
			p := startPlant(t, `{"queue": 10, "flag": %v, "history": %q}`, flagged, filepath.Join(t.TempDir(), "history"))
			r := record(t, subscribeFlow(endpointAt(p.Address, ""), line1))
			r.awaitCounts(0)
			p.do("count 9")
			r.awaitCounts(9)
			awaitStatus(r.Flow, "sub", "green", "connected")
			p.do("count 50")
			awaitStatus(r.Flow, "sub", "yellow", "overflow: the server's queue of 10 for Line1/C0")
			if told := r.Next("errors").Child("error").Text("message"); !strings.Contains(told, "overflow") {
				t.Errorf("a catch node is told %q", told)
			}
			r.awaitCounts(59)
			if asked := p.do("intervals"); asked != "[50.0]" {
				t.Errorf("it asked for the publishing intervals %s", asked)
			}
			if text := value.Text(r.rows[10]); !strings.Contains(text, `"status":"Good"`) {
				t.Errorf("the change after the overflow is %s", text)
			}
		})
	}
}

func TestAShortQueueIsPublishedBeforeItCanFill(t *testing.T) {
	t.Parallel()
	p := startPlant(t, `{"queue": 1}`) // asyncua says that it samples as often as it publishes
	r := record(t, strings.Replace(subscribeFlow(endpointAt(p.Address, ""), line1), "100ms", "400ms", 1))
	r.awaitCounts(0)
	if asked := p.do("intervals"); asked != "[200.0]" {
		t.Errorf("it asked for the publishing intervals %s", asked)
	}
}

func TestANodeThatVanishesCostsOnlyItself(t *testing.T) {
	t.Parallel()
	p := startPlant(t, `{"samples": true}`)
	r := record(t, subscribeFlow(endpointAt(p.Address, ""), `"nodes": ["ns=2;s=Speed", "ns=2;s=C0"]`))
	r.await("Line1/Speed", "1450")
	must(t, p.Restart(`{}`))
	r.await("Line1/Speed", `"value":null,"value_text":null,"status":"BadNodeIdUnknown"`)
	awaitStatus(r.Flow, "sub", "yellow", "ns=2;s=Speed cannot be read")
	p.do("count 5")
	r.awaitCounts(5)
	p.do(`add "Speed", 7, "Int16"`)
	r.await("Line1/Speed", `"value":7,`)
	awaitStatus(r.Flow, "sub", "green", "connected")
}

func TestAFolderIsFollowedAsItChanges(t *testing.T) {
	t.Parallel()
	p := startPlant(t, `{"counters": 3}`)
	r := record(t, subscribeFlow(endpointAt(p.Address, ""), line1))
	r.await("Line1/C2", `"value":0,`)
	p.do(`delete "C1"`)
	p.do(`add "New", 5, "Int32"`)
	p.do(`delete "C2"`)
	p.do(`add "C2", 6, "Int32"`) // the server goes on monitoring the old one
	r.await("Line1/New", `"value":5,`)
	r.await("Line1/C1", "BadNodeIdUnknown")
	awaitStatus(r.Flow, "sub", "yellow", "Line1/C1 has vanished")
	r.await("Line1/C2", `"value":6,`)
}

func TestNonsenseEndsOnlyItsConnection(t *testing.T) {
	t.Parallel()
	p := startPlant(t, `{"history": %q}`, filepath.Join(t.TempDir(), "history"))
	network := startRelay(t, p.Address)
	r := record(t, subscribeFlow(endpointAt(network.address, ""), line1))
	random := rand.NewChaCha8([32]byte{})
	for i, mangle := range []func([]byte) []byte{
		func([]byte) []byte { return []byte("HTTP/1.1 400 Bad Request\r\n\r\n") },
		func([]byte) []byte { return []byte("MSGF\xff\xff\xff\x7f") },
		func(data []byte) []byte { return append(data, data...) },
		func(data []byte) []byte {
			_, _ = random.Read(data[min(24, len(data)):])
			return data
		},
	} {
		r.awaitCounts(5 * i)
		awaitStatus(r.Flow, "sub", "green", "connected")
		network.setMangle(mangle)
		p.do("count 5")
		awaitStatus(r.Flow, "sub", "red", network.address)
		network.setMangle(nil)
	}
	r.awaitCounts(20)
}

func TestTheExampleLosesNothingInAKill(t *testing.T) {
	t.Parallel()
	p := startPlant(t, `{"samples": true}`)
	example, err := examples.Read("opcua")
	must(t, err)
	bed := testbed.Start(t, testbed.Config{Flow: strings.NewReplacer("127.0.0.1:4840", p.Address, `"1s"`, `"100ms"`).Replace(string(example))})
	testbed.Eventually(t, "the subscription to be saved", func() bool {
		files, _ := filepath.Glob(filepath.Join(bed.Home, "data", ".parqflow", "opcua", "subscriptions", "*.json"))
		state, _ := os.ReadFile(strings.Join(files, ""))
		return strings.Contains(string(state), `"handle"`)
	})
	p.do("run 0.002")
	for range 3 { // the server has no history, so only the session can keep these
		time.Sleep(300 * time.Millisecond)
		bed.Kill()
		time.Sleep(150 * time.Millisecond)
		must(t, bed.Restart())
		must(t, bed.AwaitStatus("connected", "subscribe"))
		time.Sleep(300 * time.Millisecond)
	}
	p.do("run 0")
	last := int(value.Float(p.do("count 1")))
	var stored string
	testbed.Eventually(t, "every count", func() bool {
		if files, _ := filepath.Glob(filepath.Join(bed.Home, "data", "opcua", "*", "*", "tags.parquet")); len(files) > 0 {
			stored = bed.Run("cat", "--format", "csv", "--columns", "tag,value,value_text", "data/opcua/tags.parquet")
		}
		return strings.Count(stored, "Line1/C0,") == last+1
	})
	for _, want := range []string{"Line1/TempPV,72.4,\n", "Line1/Levels[0],1.5,\n", "Line1/Batch,,0042\n"} {
		if !strings.Contains(stored, want) {
			t.Errorf("no %q in %.600s", want, stored)
		}
	}
}

func TestCheckExplainsBadSettings(t *testing.T) {
	good := endpointAt("127.0.0.1:1", "")
	for flows, want := range map[string]string{
		subscribeFlow(good, `"nodes": ["ns=two;s=A"]`):                                                              "neither a node id",
		subscribeFlow(good, `"nodes": []`):                                                                          "no nodes",
		subscribeFlow(good, line1+`, "sample": "fast"`):                                                             "such as 100ms",
		subscribeFlow(endpointAt("anna:secret@127.0.0.1:1", ""), line1):                                             "without a user",
		subscribeFlow(endpointAt("127.0.0.1:1", `, "secmode": "Sign"`), line1):                                      "both be None",
		subscribeFlow(endpointAt("127.0.0.1:1", `, "secpol": "Basic192"`), line1):                                   "Basic256Sha256",
		subscribeFlow(endpointAt("127.0.0.1:1", `, "fingerprint": "AB:CD"`), line1):                                 "64 hex digits",
		subscribeFlow(endpointAt("127.0.0.1:1", `, "login": true`), line1):                                          "has no user",
		subscribeFlow(endpointAt("127.0.0.1:1", `, "plainPassword": true, "credentials": {"user": "anna"}`), line1): "in the clear",
		"[" + good + `, {"id": "c", "type": "OpcUa-Client", "endpoint": "ua", "action": "method"}]`:                 "lacks the action",
	} {
		if findings := fmt.Sprint(flow.Check([]byte(flows)).Findings); !strings.Contains(findings, want) || strings.Contains(findings, "secret") {
			t.Errorf("want %q, got %s", want, findings)
		}
	}
}

func TestChangesFromHistoryGiveNoCommand(t *testing.T) {
	t.Parallel()
	p := startPlant(t, `{"history": %q}`, filepath.Join(t.TempDir(), "history"))
	r := record(t, subscribeFlow(endpointAt(p.Address, ""), `"nodes": ["Line1/C0"]`))
	if r.Next("out").Repeated() {
		t.Error("the present value is a repeat")
	}
	r.Stop()
	p.do("forget")
	p.do("count 3")
	r.Restart()
	if present, missed := r.Next("out"), r.Next("out"); present.Repeated() || !missed.Repeated() {
		t.Errorf("repeated is %v for %v, and %v for %v", present.Repeated(), present.Payload(), missed.Repeated(), missed.Payload())
	}
}
