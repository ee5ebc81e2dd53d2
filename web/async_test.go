package web_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/testing/testbed"
)

func dataEndpoint(flow string) string {
	return strings.Replace(flow, `"method"`, `"rows":true,"method"`, 1)
}

func TestDataEndpointRefusesAMalformedBodyWhateverFollows(t *testing.T) {
	file := func(name string) string {
		return fmt.Sprintf(`"parquet file","filename":"%s.parquet","topicColumn":"site"`, name)
	}
	bed := start(t, testbed.Config{Flow: flowOf(
		dataEndpoint(chain("straight", file("straight"))),
		dataEndpoint(chain("changed", function(`msg.topic = "north"; return msg`), file("changed"))),
		dataEndpoint(chain("linked", `"link out","links":["far"]`)),
		`{"id":"far","type":"link in","wires":[["end"]]}`, `{"id":"end","type":`+file("linked")+`}`,
	)})
	for _, path := range []string{"/straight", "/changed", "/linked"} {
		expectMention(t, bed.Expect(400, "POST", path, `[{"n":1},{"n":`, "Prefer", "respond-async"), "JSON")
		bed.Expect(202, "POST", path, `[{"n":2}]`, "Prefer", "respond-async")
	}
	if err := bed.Stop(); err != nil {
		t.Fatal(err)
	}
	expectMention(t, bed.Run("cat", "data/changed.parquet"), `"site":"north"`)
	expectMention(t, bed.Run("cat", "data/linked.parquet"), `"n":2`)
}

func TestJSONIsStoredAlikeWhetherOrNotTheSenderWaits(t *testing.T) {
	bed := start(t, testbed.Config{Flow: flowOf(
		chain("waits", `"parquet file","filename":"waits.parquet"`), chain("async", `"parquet file","filename":"async.parquet"`),
	)})
	for _, body := range []string{`{"n":1}`, `[{"n":2},{"n":3}]`, "{\"n\":4}\n{\"n\":5}\n", `{"n":6,"v":1.0}`, `[7,8]`} {
		bed.Expect(204, "POST", "/waits", body, "Content-Type", "application/json")
		bed.Expect(202, "POST", "/async", body, "Content-Type", "application/json", "Prefer", "respond-async")
	}
	bed.Expect(400, "POST", "/async", "{\"n\":4}\n{\"n\":", "Content-Type", "application/json", "Prefer", "respond-async")
	if err := bed.Stop(); err != nil {
		t.Fatal(err)
	}
	if waits, async := bed.Run("cat", "data/waits.parquet"), bed.Run("cat", "data/async.parquet"); waits != async || !strings.Contains(async, `"n":6`) {
		t.Errorf("stored %s for a sender that waits, and otherwise %s", waits, async)
	}
}
