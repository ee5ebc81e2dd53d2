package upload

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/flowtest"
	_ "github.com/parqflow/parqflow/node/core"
	_ "github.com/parqflow/parqflow/node/parquet"
	_ "github.com/parqflow/parqflow/node/transform"
	"github.com/parqflow/parqflow/store"
)

// site is a running flow that writes messages to files and ships them to a folder.
type site struct {
	*flowtest.Flow
	t        *testing.T
	data, to string
	metrics  *prometheus.Registry
	store    *store.Store
}

func (s *site) flows(between, properties string) string {
	return fmt.Sprintf(`[
		{"id": "in", "type": "test in", "wires": [["file"]]},
		{"id": "file", "type": "parquet file", "filename": "plant/vat.parquet", "key": "d,id", "partition": "d", "wires": [["between"]]},
		{"id": "between", %s, "wires": [["up"]]},
		{"id": "direct", "type": "test in", "wires": [["up"]]},
		{"id": "up", "type": "parquet upload", "url": %q, %s, "wires": [["out"]]},
		{"id": "out", "type": "test out"}]`, between, "file://"+filepath.ToSlash(s.to), properties)
}

const junction = `"type": "junction"`

func startSite(t *testing.T, between, properties string) *site {
	s := &site{t: t, data: t.TempDir(), to: filepath.Join(t.TempDir(), "share"), metrics: prometheus.NewRegistry()}
	st, err := store.Open(store.Config{Dir: s.data})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = st.Close() })
	s.store = st
	s.Flow = flowtest.Start(t, s.flows(between, properties), st, s.metrics)
	return s
}

func (s *site) write(row string) {
	s.t.Helper()
	if err := s.Send("in", `{"payload": `+row+`}`); err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) metric(name string) float64 {
	families, _ := s.metrics.Gather()
	for _, family := range families {
		if m := family.GetMetric()[0]; family.GetName() == "parqflow_upload_"+name {
			return m.GetGauge().GetValue() + m.GetCounter().GetValue()
		}
	}
	return -1
}

func (s *site) awaitStatus(fill, text string) {
	s.t.Helper()
	s.Eventually("the status "+text, func() bool { return s.Status("up").Fill == fill && strings.Contains(s.Status("up").Text, text) })
}

func exists(parts ...string) bool {
	_, err := os.Stat(filepath.Join(parts...))
	return err == nil
}

func TestWhatIsWaitingSurvivesACrashAndARedeploy(t *testing.T) {
	s := startSite(t, junction, `"after": "1h"`)
	s.write(`{"d": 1, "id": 1}`)
	s.Expect("out", `{"rowsWritten": 1}`)
	s.Crash()
	s.awaitStatus("blue", "1 waiting")
	if s.metric("pending_files") != 1 || s.metric("pending_bytes") <= 0 || exists(s.to) {
		t.Errorf("%v files are pending", s.metric("pending_files"))
	}
	s.Redeploy(s.flows(junction, `"after": "0s"`))
	s.awaitStatus("green", "1 shipped")
	if name := "plant/d=1/vat.parquet"; !exists(s.to, name) || !exists(s.data, name) || s.metric("files_total") != 1 {
		t.Error("the file is not in both places")
	}
}

func TestANewNodeShipsAStoredDatasetThatTakesNoWrite(t *testing.T) {
	const upload = `"after": "0s"`
	s := startSite(t, junction, upload)
	s.Redeploy(strings.Replace(s.flows(junction, upload), `"wires": [["between"]]`, `"wires": []`, 1))
	s.write(`{"d": 1, "id": 1}`)
	s.Redeploy(strings.Replace(s.flows(junction, upload), `[["between"]]`, `[["up"]]`, 1))
	s.awaitStatus("green", "1 shipped")
	if !exists(s.to, "plant/d=1/vat.parquet") {
		t.Error("the file was not shipped")
	}
}

func TestAFailureShowsAndPasses(t *testing.T) {
	s := startSite(t, junction, `"after": "0s", "keepLocal": false`)
	if err := os.WriteFile(s.to, nil, 0o666); err != nil {
		t.Fatal(err)
	}
	s.write(`{"d": 1, "id": 1}`)
	s.awaitStatus("red", "1 waiting")
	if s.metric("failing") != 1 || s.metric("failures_total") < 1 || !exists(s.data, "plant/d=1/vat.parquet") {
		t.Error("the failure is not counted, or the file is gone")
	}
	if err := os.Remove(s.to); err != nil {
		t.Fatal(err)
	}
	s.Eventually("the local file's deletion", func() bool { return s.metric("deleted_files_total") == 1 && s.metric("failing") == 0 })
}

func TestAWideningIsShippedAfterANodeHasLookedAtTheResult(t *testing.T) {
	looks := `"type": "switch", "property": "result.rowsWritten", "rules": [{"t": "gt", "v": "0", "vt": "num"}]`
	s := startSite(t, looks, `"after": "0s", "keepLocal": false`)
	s.write(`{"d": 1, "id": 1, "v": 1}`)
	s.Eventually("the local file's deletion", func() bool { return s.metric("deleted_files_total") == 1 })
	s.write(`{"d": 2, "id": 1, "v": 1.5}`)
	s.awaitStatus("green", "3 shipped")
}

func TestACopyFollowsADatasetThatHasARetention(t *testing.T) {
	const upload = `"after": "0s", "keepLocal": false`
	s := startSite(t, junction, upload)
	s.Redeploy(strings.Replace(s.flows(junction, upload), `"key": "d,id", "partition": "d"`, `"key": "t", "partition": "day", "retain": "90d"`, 1))
	copyHas := func(rows int64, columns int) func() bool {
		return func() bool {
			data, _ := os.ReadFile(filepath.Join(s.to, "plant/date=2026-05-14/vat.parquet"))
			file, err := store.OpenFile(bytes.NewReader(data), int64(len(data)))
			return err == nil && file.Rows == rows && len(file.Fields) == columns && !exists(s.data, "plant/date=2026-05-14/vat.parquet")
		}
	}
	s.write(`{"t": "2026-05-14T09:00:00Z", "v": 1, "debug": 1}`)
	s.Eventually("the upload", copyHas(1, 3))
	s.write(`{"t": "2026-05-14T10:00:00Z", "v": 2}`)
	s.Eventually("the late row", copyHas(2, 3))
	s.write(`{"t": "2026-05-15T10:00:00Z", "v": 3}`)
	alter := store.Alter{Name: "plant/vat.parquet", Drop: []string{"debug"}, Options: map[string]string{"retain": "30d"}}
	if _, err := s.store.Alter(t.Context(), alter); err != nil {
		t.Fatal(err)
	}
	s.Eventually("the alteration", copyHas(2, 2))
}

func TestMessagesThatNameNoFileOfOurs(t *testing.T) {
	s := startSite(t, junction, `"after": "0s"`)
	s.awaitStatus("grey", "nothing waiting")
	if err := s.Send("direct", `{"payload": 1}`); err == nil || !strings.Contains(err.Error(), "names no file") {
		t.Errorf("got %v", err)
	}
	if err := s.Send("direct", `{"filename": "../outside.parquet"}`); err != nil || !strings.Contains(s.Status("up").Text, "outside the data folder") {
		t.Errorf("got %v, with the status %+v", err, s.Status("up"))
	}
}

func TestCheckNamesTheFault(t *testing.T) {
	for properties, want := range map[string]string{
		`"after": "1m"`:                                        "url",
		`"url": "bucket/plant"`:                                "must start with s3://",
		`"url": "https://example.com/a?sig=hunter2"`:           "must start with s3://",
		`"url": "s3://key:hunter2@bucket"`:                     "environment",
		`"url": "s3://b", "after": "soon"`:                     `after: \"soon\"`,
		`"url": "s3://b", "keepFor": "-1d"`:                    "keepFor",
		`"url": "s3://b", "keepSize": "lots"`:                  "keepSize",
		`"url": "s3://b", "keepLocal": false, "keepFor": "1d"`: "need keepLocal",
		`"url": "s3://b", "keeplocal": false`:                  "keeplocal",
		`"url": "s3://b", "keepFor": "1.5d"`:                   "nothing will be shipped",
	} {
		report, _ := json.Marshal(flow.Check([]byte(`[{"id": "up", "type": "parquet upload", ` + properties + `}]`)))
		if !strings.Contains(string(report), want) || strings.Contains(string(report), "hunter2") {
			t.Errorf("%s: got %s, want %s", properties, report, want)
		}
	}
}

func TestTheDataFolderIsNoDestination(t *testing.T) {
	data, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(data, link); err != nil {
		t.Skip(err)
	}
	if checkApart(data, data) == nil || checkApart(link, data) == nil || checkApart(t.TempDir(), data) != nil {
		t.Error("only the data folder must be refused, by any name")
	}
}

func TestADamagedFileShowsOnTheNode(t *testing.T) {
	s := startSite(t, junction, `"after": "1h"`)
	s.write(`{"d": 1, "id": 1}`)
	if err := os.Truncate(filepath.Join(s.data, "plant/d=1/vat.parquet"), 100); err != nil {
		t.Fatal(err)
	}
	s.Redeploy(s.flows(junction, `"after": "0s", "keepLocal": false`))
	s.awaitStatus("red", "plant/d=1/vat.parquet: it is damaged")
	if !exists(s.data, "plant/d=1/vat.parquet") || exists(s.to, "plant/d=1/vat.parquet") {
		t.Error("the file was shipped or deleted")
	}
}
