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
	for _, body := range []string{`{"n":1}`, `[{"n":2},{"n":3}]`, "{\"n\":4}\n{\"n\":5}\n", `{"n":6,"v":1.0}`, `[{"n":9,"v":NaN},{"n":10,"v":2.5}]`, `[7,8]`} {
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

func TestARequestGetsTheSameAnswerThroughNodesThatPassItOn(t *testing.T) {
	const file = `"parquet file","query":true`
	set := func(property string) string {
		return fmt.Sprintf(`"change","rules":[{"t":"set","p":%q,"to":"b.parquet","tot":"str"}]`, property)
	}
	endpoint := func(name string, nodes ...string) string {
		return strings.Replace(dataEndpoint(chain(name, nodes...)), `"/`+name+`"`, `"/`+name+`/*"`, 1)
	}
	bed := start(t, testbed.Config{Flow: flowOf(
		endpoint("straight", file), endpoint("junction", `"junction"`, file), endpoint("topic", set("topic"), file),
		endpoint("delay", `"delay","timeout":"1","timeoutUnits":"milliseconds"`, `"template","field":"note","template":"x"`, file),
		endpoint("linked", `"link out","links":["far"]`), `{"id":"far","type":"link in","wires":[["end"]]}`, `{"id":"end","type":`+file+`}`,
		endpoint("subflow", `"subflow:s"`, file), `{"id":"inner","z":"s","type":"junction","wires":[[]]}`,
		`{"id":"s","type":"subflow","in":[{"wires":[{"id":"inner"}]}],"out":[{"wires":[{"id":"inner","port":0}]}]}`,
		endpoint("named", set("filename"), file), endpoint("keyed", set("payload.id"), file),
		endpoint("mended", function(`msg.filename = "c.parquet"; msg.req.query = {}; return msg`), file),
	)})
	const badName, badOption, badKey = "/%2e%2e/a.parquet", "/a.parquet?kye=n", "/a.parquet?key=id"
	expect := func(status int, path string) {
		t.Helper()
		bed.Expect(status, "POST", path, `{"n":1}`)
		if status == 204 {
			status = 202
		}
		bed.Expect(status, "POST", path, `{"n":1}`, "Prefer", "respond-async")
	}
	for _, way := range []string{"/straight", "/junction", "/topic", "/delay", "/linked", "/subflow"} {
		expect(403, way+badName)
		expect(400, way+badOption)
		expect(422, way+badKey)
		expect(204, way+"/good.parquet?key=n")
	}
	// What a node may mend is not refused, and the rest still is.
	expect(204, "/named"+badName)
	expect(400, "/named"+badOption)
	expect(204, "/keyed"+badKey)
	expect(403, "/keyed"+badName)
	expect(204, "/topic/t.parquet?topicColumn=site&key=site")
	expect(204, "/mended"+badName+"?kye=n")
}

func TestAStreamedBodyIsCheckedAndThenStoredWhole(t *testing.T) {
	bed := start(t, testbed.Config{})
	const rows = 30_000
	body := "n,note\n" + strings.Repeat("1,"+strings.Repeat("x", 80)+"\n", rows)
	bed.Expect(422, "POST", "/data/a.parquet?key=id", body, "Content-Type", "text/csv", "Prefer", "respond-async")
	bed.Expect(202, "POST", "/data/a.parquet", body, "Content-Type", "text/csv", "Prefer", "respond-async")
	if err := bed.Stop(); err != nil {
		t.Fatal(err)
	}
	expectMention(t, bed.Run("row-count", "data/a.parquet"), fmt.Sprint(rows))
}
