package examples_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parqflow/parqflow/internal/testing/mosquitto"
	"github.com/parqflow/parqflow/internal/testing/testbed"
)

// readingRoute is the start of a flow file that answers GET /data.
const readingRoute = `[{"id": "get", "type": "http in", "method": "get", "url": "/data/*", "rows": true, "wires": [["read"]]},
	{"id": "read", "type": "parquet file", "mode": "read", "query": true, "wires": [["rows"]]},
	{"id": "rows", "type": "http response"},`

func (g *gateway) must(err error) {
	g.t.Helper()
	if err != nil {
		g.t.Fatal(err)
	}
}

// awaitValues waits until the column v ends in the last of some values, and then expects them all.
func (g *gateway) awaitValues(dataset string, want ...string) {
	g.t.Helper()
	var got string
	testbed.Eventually(g.t, "the value "+want[len(want)-1], func() bool {
		got = strings.Join(strings.Fields(string(g.Send(http.MethodGet, "/data/"+dataset+"?format=csv&columns=v", "").Body)), " ")
		return strings.HasSuffix(got, " "+want[len(want)-1])
	})
	if got != "v "+strings.Join(want, " ") {
		g.t.Errorf("%s has %s, want %v", dataset, got, want)
	}
}

func TestARetainedMessageDoesNotUndoADelete(t *testing.T) {
	for _, replays := range []string{"auto", "all"} {
		t.Run(replays, func(t *testing.T) {
			broker := freeBroker(t)
			g := &gateway{t: t, Bed: testbed.Start(t, testbed.Config{Flow: readingRoute + fmt.Sprintf(`
				{"id": "listener", "type": "mqtt listener", "port": %d},
				{"id": "broker", "type": "mqtt-broker", "broker": "127.0.0.1", "port": %[1]d},
				{"id": "in", "type": "mqtt in", "broker": "broker", "topic": "#", "qos": 1, "retained": %q, "wires": [["file"]]},
				{"id": "file", "type": "parquet file", "filename": "a.parquet", "key": "time"}]`, broker.Port, replays)})}
			bad := mosquitto.Text("a", `{"time": "2026-07-01T00:00:00Z", "v": 999}`)
			bad.Retain = true
			g.must(broker.Publish(bad))
			g.awaitValues("a.parquet", "999")
			g.Run("delete", filepath.Join(g.Data, "a.parquet"), "--where", "v > 100")
			g.must(errors.Join(g.Restart(), g.AwaitStatus("connected", "in"), broker.Publish(mosquitto.Text("b", `{"time": "2026-07-02T00:00:00Z", "v": 1}`))))
			g.awaitValues("a.parquet", "1")
		})
	}
}

func TestAWatchedFileBringsDeletedRowsBackOnlyIfItIsCorrected(t *testing.T) {
	t.Parallel()
	example := strings.NewReplacer("[\n", readingRoute, `"settle": 2`, `"settle": 0.1`, `"splitValue"`, `"key": "time", "splitValue"`).Replace(fileText(t, "watch-folder.json"))
	g := &gateway{t: t, Bed: testbed.Start(t, testbed.Config{Flow: example})}
	drop := func(name, rows string) {
		g.must(os.MkdirAll(filepath.Join(g.Data, "incoming"), 0o700))
		g.must(os.WriteFile(filepath.Join(g.Data, "incoming", name), []byte("time,v\n"+rows), 0o600))
	}
	const dataset, first = "loaded/readings.parquet", "2026-07-01T00:00:00Z,1\n2026-07-01T01:00:00Z,999\n"
	drop("log.csv", first)
	g.awaitValues(dataset, "1", "999")
	g.Run("delete", filepath.Join(g.Data, dataset), "--from", "2026-07-01T01:00:00Z", "--to", "2026-07-01T02:00:00Z")
	drop("log.csv", first+"2026-07-01T02:00:00Z,3\n")
	g.awaitValues(dataset, "1", "3")
	g.must(g.Stop())
	g.must(g.Restart())
	drop("log.csv", strings.Replace(first, "999", "222", 1)+"2026-07-01T02:00:00Z,3\n2026-07-01T03:00:00Z,4\n")
	g.awaitValues(dataset, "1", "222", "3", "4")
}

func TestTheBrokersOldMessagesWaitForTheirUploadAndTheirSummary(t *testing.T) {
	broker := freeBroker(t)
	share := filepath.Join(t.TempDir(), "share")
	flows := func(after string) string {
		return readingRoute + fmt.Sprintf(`{"id": "in", "type": "mqtt listener", "port": %d, "wires": [["file"]]},
			{"id": "file", "type": "parquet file", "filename": "mqtt/m.parquet", "topicColumn": "topic", "partition": "day",
			 "retain": "7d", "retainSize": "1GB", "downsample": "1h", "wires": [["up"]]},
			{"id": "up", "type": "parquet upload", "url": %q, "after": %q}]`, broker.Port, "file://"+filepath.ToSlash(share), after)
	}
	g := &gateway{t: t, Bed: testbed.Start(t, testbed.Config{Flow: flows("1h")})}
	old := time.Now().UTC().AddDate(0, 0, -30)
	for v, at := range []time.Time{old, old, time.Now()} {
		g.must(broker.Publish(mosquitto.Text("vat", fmt.Sprintf(`{"time": %q, "v": %d}`, at.Format(time.RFC3339), v))))
	}
	awaitMetric := func(name string) {
		testbed.Eventually(t, name, func() bool { return g.Metric("parqflow_upload_"+name+`{node="up"}`) == 2 })
	}
	awaitMetric("pending_files")
	g.must(g.Restart())
	g.Run("alter", filepath.Join(g.Data, "mqtt/m.parquet"), "--retain", "6d")
	time.Sleep(3 * time.Second) // in which retention would act
	g.awaitValues("mqtt/m.parquet", "0", "1", "2")

	// The file is shipped by one run and removed by the next, which spares the test the wait for a second look.
	name := filepath.Join("mqtt", "date="+old.Format(time.DateOnly), "m.parquet")
	g.must(os.WriteFile(g.FlowFile(), []byte(flows("50ms")), 0o600))
	awaitMetric("files_total")
	g.must(g.Restart())
	testbed.Eventually(t, "the removal", func() bool { _, err := os.Stat(filepath.Join(g.Data, name)); return err != nil })
	if rows := g.Run("row-count", filepath.Join(share, name)); strings.TrimSpace(rows) != "2" {
		t.Errorf("the object has %s rows", rows)
	}
	g.expect("mqtt/m_1h.parquet", "topic:string v_count:int64 v_mean:double", `"vat" 2 0.5`)
}
