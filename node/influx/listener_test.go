package influx

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	influxdb2 "github.com/influxdata/influxdb-client-go/v2"
	influxhttp "github.com/influxdata/influxdb-client-go/v2/api/http"
	influxdb1 "github.com/influxdata/influxdb1-client/v2"

	"github.com/parqflow/parqflow/flow/flowtest"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/store"
)

// expectStored compares a dataset's rows, as JSON with sorted keys.
func expectStored(t *testing.T, server *testbed.Bed, target string, want ...string) {
	t.Helper()
	var got []string
	for _, row := range server.Rows(target) {
		text, err := json.Marshal(row)
		must(t, err)
		got = append(got, string(text))
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s has\n%s\nwant\n%s", target, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func parquetFiles(t *testing.T, dir string) (names []string) {
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(name, ".parquet") {
			names = append(names, name)
		}
		return err
	}))
	return names
}

var midnight = time.Date(2026, 7, 14, 0, 0, 0, 0, time.UTC)

func TestInfluxDataClientsWrite(t *testing.T) {
	t.Parallel()
	const token = "listener-test-token"
	server := testbed.Start(t, testbed.Config{Env: []string{"PARQFLOW_TOKEN=" + token}})

	one, err := influxdb1.NewHTTPClient(influxdb1.HTTPConfig{Addr: server.URL, Username: "telegraf", Password: token, WriteEncoding: influxdb1.GzipEncoding})
	must(t, err)
	defer one.Close()
	if _, version, err := one.Ping(0); err != nil || version == "" {
		t.Errorf("ping: %q, %v", version, err)
	}
	created, err := one.Query(influxdb1.NewQuery(`CREATE DATABASE "plant"`, "", ""))
	must(t, err)
	must(t, created.Error())
	batch, _ := influxdb1.NewBatchPoints(influxdb1.BatchPointsConfig{Database: "plant", Precision: "s"})
	point, _ := influxdb1.NewPoint("vat", map[string]string{"section": "01"}, map[string]any{"temp": 37.0}, midnight.Add(-time.Second))
	batch.AddPoint(point)
	must(t, one.Write(batch))

	two := influxdb2.NewClientWithOptions(server.URL, token, influxdb2.DefaultOptions().SetUseGZip(true).SetPrecision(time.Millisecond))
	defer two.Close()
	if up, err := two.Ping(t.Context()); !up {
		t.Errorf("ping: %v", err)
	}
	if health, err := two.Health(t.Context()); err != nil || health.Status != "pass" {
		t.Errorf("health: %v, %v", health, err)
	}
	writer := two.WriteAPIBlocking("any", "plant/autogen")
	must(t, writer.WritePoint(t.Context(),
		influxdb2.NewPoint("vat", map[string]string{"section": "01"}, map[string]any{"rpm": 120}, midnight.Add(-time.Second)),
		influxdb2.NewPoint("vat", map[string]string{"section": "01"}, map[string]any{"temp": 38.0}, midnight)))
	refused, ok := errors.AsType[*influxhttp.Error](writer.WriteRecord(t.Context(), "vat temp="))
	if !ok || refused.StatusCode != http.StatusBadRequest || refused.Code != "invalid" || !strings.Contains(refused.Message, "unable to parse 'vat temp='") {
		t.Errorf("a bad line gave %+v", refused)
	}

	if got := parquetFiles(t, server.Data); !slices.Equal(got, []string{"plant/date=2026-07-13/vat.parquet", "plant/date=2026-07-14/vat.parquet"}) {
		t.Errorf("the files are %v", got)
	}
	reply := server.Expect(http.StatusOK, http.MethodGet, "/data/plant/vat.parquet?format=csv", "", "Authorization", "Bearer "+token)
	const want = "time,series,section,temp,rpm\n2026-07-13T23:59:59Z,section=01,01,37,120\n2026-07-14T00:00:00Z,section=01,01,38,\n"
	if got := strings.ReplaceAll(string(reply.Body), "\r", ""); got != want {
		t.Errorf("the rows are\n%s", got)
	}
}

func TestListener(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t, testbed.Config{})
	write := func(t *testing.T, status int, target, lines, want string) {
		t.Helper()
		reply := server.Send(http.MethodPost, target, lines, "Content-Type", "application/x-www-form-urlencoded")
		if reply.Status != status || !strings.Contains(string(reply.Body), want) {
			t.Errorf("%s %q: got %s, want %d with %s", target, lines, reply, status, want)
		}
	}

	t.Run("a later tag makes another series", func(t *testing.T) {
		write(t, 204, "/write?db=tags&precision=s", "m v=1 0\nm,a=1 v=2 0", "")
		write(t, 204, "/api/v3/write_lp?db=tags&precision=second", "m,b=2,a=1 v=3 0\nm,a=1,b=2 v=4 0\nm v=1 0", "")
		const at = `"time":"1970-01-01T00:00:00Z"`
		expectStored(t, server, "tags/m.parquet", `{"a":null,"b":null,"series":"",`+at+`,"v":1}`,
			`{"a":"1","b":null,"series":"a=1",`+at+`,"v":2}`, `{"a":"1","b":"2","series":"a=1,b=2",`+at+`,"v":4}`)
	})
	t.Run("the Telegraf sample", func(t *testing.T) {
		sample, err := os.ReadFile("../../internal/schema/influx/testdata/telegraf.lp")
		must(t, err)
		write(t, 204, "/api/v2/write?bucket=sample&org=any", string(sample), "")
		rows := server.Rows("sample/vat.parquet")
		if got := fmt.Sprintln(len(rows), rows[1]["time"], rows[1]["temp"], rows[1]["ph"]); got != "4 2025-03-04T08:00:00.000000002Z 37.25 6.8\n" {
			t.Errorf("the rows are %v", rows)
		}
	})
	t.Run("good lines outlive bad ones", func(t *testing.T) {
		write(t, 400, "/write?db=bad", "m v=1 1000\nm v\n", `{"error":"partial write: unable to parse 'm v': invalid field format (line 2) dropped=1"}`)
		write(t, 400, "/write?db=bad", `m v="high" 2000`, "partial write: field type conflict")
		write(t, 422, "/api/v2/write?bucket=bad", "m v=\"low\" 3000\nm v=2 4000", "dropped=1")
		if rows := server.Rows("bad/m.parquet"); len(rows) != 2 {
			t.Errorf("the rows are %v", rows)
		}
		if kept := server.Run("rejected", "list"); !strings.Contains(kept, "high") || !strings.Contains(kept, "low") {
			t.Errorf("the rejected rows are %s", kept)
		}
	})
	t.Run("the first type of a field holds", func(t *testing.T) {
		write(t, 400, "/write?db=types", "m v=1 1000\nm v=\"n/a\" 2000\nm v=true 3000\nm v=2i 4000\nm v=3 5000", "dropped=2")
		if rows := server.Rows("types/m.parquet"); len(rows) != 3 || fmt.Sprintf("%T", rows[0]["v"]) == "string" {
			t.Errorf("the rows are %v", rows)
		}
	})
	t.Run("a number stays one in a field that began as text", func(t *testing.T) {
		write(t, 204, "/write?db=mixed", "m v=\"CIP\" 1\nm v=72.5 2", "")
		write(t, 204, "/write?db=mixed", "m v=73i 3", "")
		if rows := server.Rows("mixed/m.parquet"); fmt.Sprintln(rows[0]["v"], rows[1]["v_number"], rows[2]["v_number"]) != "CIP 72.5 73\n" {
			t.Errorf("the rows are %v", rows)
		}
	})
	t.Run("accept_partial", func(t *testing.T) {
		const whole, failed = "/api/v3/write_lp?db=whole&accept_partial=false", `{"error":"parsing failed for write_lp endpoint","data":{`
		write(t, 400, whole, "m v=1 1\nm v", failed+`"original_line":"m v","line_number":2`)
		write(t, 400, whole, "m v=1 1\nm v=true 2", failed)
		write(t, 204, whole, "m v=1 3", "")
		write(t, 400, whole, "other v=1 4\nm v=\"high\" 5", failed)
		write(t, 400, "/api/v3/write_lp?db=whole", "m v=1 6\nm v", `{"error":"partial write of line protocol occurred","data":[{"original_line":"m v"`)
		write(t, 400, "/api/v3/write_lp?db=whole&accept_partial=never", "m v=1 7", "true or false")
		if files := parquetFiles(t, filepath.Join(server.Data, "whole")); len(files) != 1 || len(server.Rows("whole/m.parquet")) != 2 {
			t.Errorf("%v hold %v", files, server.Rows("whole/m.parquet"))
		}
	})
	t.Run("Latin-1", func(t *testing.T) {
		write(t, 204, "/write?db=latin", "m,room=K\xfchl unit=\"\xb0C\" 0\nm,room=K\xf6hl unit=\"°C\" 0", "")
		const rest = `"time":"1970-01-01T00:00:00Z","unit":"°C"}`
		expectStored(t, server, "latin/m.parquet", `{"room":"Köhl","series":"room=Köhl",`+rest, `{"room":"Kühl","series":"room=Kühl",`+rest)
	})
	t.Run("bad requests", func(t *testing.T) {
		write(t, 400, "/write", "m v=1", `{"error":"database is required"}`)
		write(t, 400, "/api/v2/write?org=a", "m v=1", `"code":"invalid"`)
		write(t, 400, "/write?db=none&precision=days", "m v=1", "invalid precision")
		write(t, 400, "/write?db=none", strings.Repeat("m", 300)+" v=1", "too long")
		write(t, 204, "/write?db=none", "# nothing\n", "")
		server.Expect(http.StatusBadRequest, http.MethodPost, "/write?db=none", "m v=1", "Content-Encoding", "gzip")
		if _, err := os.Stat(filepath.Join(server.Data, "none")); err == nil {
			t.Error("a folder was made")
		}
	})
	t.Run("names stay names", func(t *testing.T) {
		before := len(parquetFiles(t, server.Data))
		write(t, 204, "/write?db=..&rp=.parqflow", "../../m v=1 0\ndate=1/{now} v=1 0\n", "")
		files := parquetFiles(t, server.Data)
		if len(files) != before+2 || len(parquetFiles(t, server.Home)) != len(files) {
			t.Errorf("the files are %v", parquetFiles(t, server.Home))
		}
	})
}

func TestNamesDifferInMoreThanCase(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t, testbed.Config{})
	want := []string{"%50ower/kW.parquet", "power/%4D%57.parquet", "power/%6Dw.parquet", "power/mW.parquet"}
	server.Expect(http.StatusNoContent, http.MethodPost, "/write?db=power", "mW v=1 0\nMW v=2 0")
	must(t, server.Restart())
	server.Expect(http.StatusNoContent, http.MethodPost, "/write?db=power", "MW v=2 1\nmw v=3 1\nmW v=1 1")
	server.Expect(http.StatusNoContent, http.MethodPost, "/write?db=Power", "kW v=4 1")
	if runtime.GOOS == "linux" { // where 1.0.0 gave each spelling its own plain name
		for _, name := range []string{"kV", "KV"} {
			server.Expect(http.StatusOK, http.MethodPost, "/data/old/"+name+".parquet?key=time,series&partition=day", `{"time": "1970-01-01T00:00:00Z", "series": ""}`)
		}
		server.Expect(http.StatusNoContent, http.MethodPost, "/write?db=old", "KV v=1 1\nkV v=1 1")
		want = slices.Insert(want, 1, "old/KV.parquet", "old/kV.parquet")
	}
	if got := strings.ReplaceAll(strings.Join(parquetFiles(t, server.Data), " "), "date=1970-01-01/", ""); got != strings.Join(want, " ") {
		t.Errorf("the files are %s", got)
	}
	if rows := server.Rows("power/mW.parquet"); fmt.Sprint(len(rows), rows[1]["v"]) != "2 1" {
		t.Errorf("mW has %v", rows)
	}
}

func TestPointsContinueADataset(t *testing.T) {
	t.Parallel()
	server := testbed.Start(t, testbed.Config{})
	const at, later = `"2026-07-13T23:59:00Z"`, `"2026-07-13T23:59:01Z"`
	const lines = "vat,section=A rpm=3i 1783987140\nvat temp=37 1783987141"
	for name, c := range map[string]struct {
		options, first, file string
		want                 []string
	}{
		"tags": {"key=time,section&partition=day", `{"time": ` + at + `, "section": "A", "temp": 1.5}`, "date=2026-07-13/", []string{
			`{"rpm":3,"section":"A","temp":1.5,"time":` + at + `}`, `{"rpm":null,"section":"","temp":37,"time":` + later + `}`,
		}},
		"flux": {"key=_time,_measurement,section&partition=hour", `{"_time": ` + at + `, "_measurement": "vat", "section": "A"}`, "date=2026-07-13/hour=23/", []string{
			`{"_measurement":"vat","_time":` + at + `,"rpm":3,"section":"A","temp":null}`, `{"_measurement":"vat","_time":` + later + `,"rpm":null,"section":"","temp":37}`,
		}},
		"series": {"key=_time,series&partition=month", `{"_time": ` + at + `, "series": "section=A", "temp": 1}`, "month=2026-07/", []string{
			`{"_time":` + at + `,"rpm":3,"section":"A","series":"section=A","temp":1}`, `{"_time":` + later + `,"rpm":null,"section":null,"series":"","temp":37}`,
		}},
		"zone": {"key=section,at&partition=day&timezone=Asia/Tokyo", `{"at": ` + at + `, "section": "A"}`, "date=2026-07-14/", []string{
			`{"at":` + later + `,"rpm":null,"section":"","temp":37}`, `{"at":` + at + `,"rpm":3,"section":"A","temp":null}`,
		}},
		"keyless": {"", `{"at": ` + at + `}`, "", []string{
			`{"at":` + at + `,"rpm":null,"section":null,"temp":null}`, `{"at":` + at + `,"rpm":3,"section":"A","temp":null}`, `{"at":` + later + `,"rpm":null,"section":null,"temp":37}`,
		}},
	} {
		server.Expect(http.StatusOK, http.MethodPost, "/data/"+name+"/vat.parquet?"+c.options, c.first)
		server.Expect(http.StatusNoContent, http.MethodPost, "/write?precision=s&db="+name, lines)
		expectStored(t, server, name+"/vat.parquet", c.want...)
		if files := parquetFiles(t, filepath.Join(server.Data, name)); !slices.Equal(files, []string{c.file + "vat.parquet"}) {
			t.Errorf("%s: the files are %v", name, files)
		}
	}

	// A tag that the key lacks does no harm until two series meet.
	server.Expect(http.StatusNoContent, http.MethodPost, "/write?precision=s&db=tags", "vat,section=B,site=N temp=1 1783987140")
	server.Expect(http.StatusNoContent, http.MethodPost, "/write?precision=s&db=tags", "vat,section=B,site=N rpm=1i 1783987140")
	reply := server.Expect(http.StatusBadRequest, http.MethodPost, "/write?precision=s&db=tags",
		"vat,section=B,site=S temp=2 1783987140\nvat,section=C,site=E temp=3 1783987140\nvat,section=C,site=W temp=4 1783987140")
	stored, kept := fmt.Sprint(server.Rows("tags/vat.parquet")), server.Run("rejected", "list")
	if !strings.Contains(string(reply.Body), "lacks site") || !strings.Contains(stored, "rpm:1 section:B site:N temp:1") || !strings.Contains(stored, "site:E") ||
		!strings.Contains(kept, `"site":"S"`) || !strings.Contains(kept, `"site":"W"`) {
		t.Errorf("the reply is %s, with the rows %s and the rejected %s", reply.Body, stored, kept)
	}
}

func TestSplitSendsGoodLinesPastABadOne(t *testing.T) {
	files, err := store.Open(store.Config{Dir: t.TempDir()})
	must(t, err)
	f := flowtest.Start(t, `[{"id": "in", "type": "test in", "wires": [["n"]]},
		{"id": "n", "type": "influxdb split", "folder": "f", "wires": [["out"]]}, {"id": "out", "type": "test out"}]`, files)
	err = f.Send("in", value.NewObject("payload", "a v=1\nb/c s=\"x\ny\"\nnot a point\na v=2"))
	if !strings.Contains(fmt.Sprint(err), "unable to parse 'not a point'") {
		t.Errorf("got %v", err)
	}
	var got []string
	for _, m := range f.Take("out") {
		got = append(got, fmt.Sprintf("%s: %s", m.Text("filename"), m.Payload()))
	}
	if !slices.Equal(got, []string{"f/a.parquet: a v=1\na v=2", "f/b%2Fc.parquet: b/c s=\"x\ny\"\n"}) {
		t.Errorf("got %q", got)
	}
}
