package influx

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/flowtest"
	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/testing/influxtest"
	"github.com/parqflow/parqflow/node/influx/internal/client"
)

// archiving is an archive node against the stand-in.
type archiving struct {
	*flowtest.Flow
	t     *testing.T
	state string
}

func startArchive(t *testing.T, server, properties, out string) archiving {
	state := t.TempDir()
	return archiving{flowtest.StartWith(t, flowOf(server, "influxdb archive", properties, out), flow.Options{StateDir: state}), t, state}
}

func (a archiving) file() *checkpointFile {
	return &checkpointFile{fsys: disk.OS, path: filepath.Join(a.state, "archive", "n.json")}
}

func (a archiving) through() time.Time {
	file := a.file()
	must(a.t, file.load())
	return file.Through
}

func (a archiving) awaitCaughtUp() {
	a.Eventually("the checkpoint to be a lookback ago", func() bool { return a.through().After(hoursAgo(1).Add(-time.Minute)) })
}

func TestArchiveBackfillsInSlicesThatMeet(t *testing.T) {
	for version, want := range map[string]struct{ query, time, types string }{
		client.Version2: {fluxQuery, "_time", "_time:timestamp_nanos _measurement:string section:string count:int64 temp:double"},
		client.Version3: {sqlQuery, "time", "count:int64 temp:double section:string time:timestamp_nanos"},
	} {
		db, from := influxtest.NewStandIn(t), hoursAgo(50)
		db.Add(reading(from.Add(-1), 1), reading(from.Add(1), 37), reading(from.Add(30*time.Hour), 38))
		a := startArchive(t, server(version, db.URL), want.query+since(from)+`, "slice": "6h"`, "")
		first := a.Next("out")
		if got := typesOf(t, first, nil); got != want.types {
			t.Errorf("%s: columns are %s", version, got)
		}
		row := objectOf(rowsOf(first)[0])
		if count, _ := row.Get("count"); len(rowsOf(first)) != 1 || count != int64(1<<53+1) || row.Text(want.time) != timeText(from.Add(1)) {
			t.Errorf("%s: first rows are %s", version, first.Payload().(payload).AppendJSON(nil))
		}
		a.awaitCaughtUp()
		awaitStatus(a.Flow, "green", "rows read")
		next := from
		for _, request := range db.Requests() {
			if !request.Start.Equal(next) || request.Stop.Sub(request.Start) > 6*time.Hour || request.Stop.Add(-1).Day() != next.Day() {
				t.Fatalf("%s: after %s came %s", version, next, request.Text)
			}
			next = request.Stop
		}
		if rest := a.Take("out"); len(rest) != 1 || time.Since(next) > time.Minute {
			t.Errorf("%s: %d more messages, up to %s", version, len(rest), next)
		}
	}
}

func TestArchiveFindsLatePointsAndCatchesUpAfterAnOutage(t *testing.T) {
	db := influxtest.NewStandIn(t)
	a := startArchive(t, server(client.Version2, db.URL), fluxQuery+since(hoursAgo(100))+`, "recount": false`, "")
	awaitStatus(a.Flow, "green", "0 rows")
	outage := hoursAgo(20)
	db.Add(reading(time.Now().Add(-50*time.Minute), 1), reading(outage, 2))
	must(t, a.Press("n"))
	if rows := rowsOf(a.Next("out")); len(rows) != 1 {
		t.Fatalf("a run within the lookback gave %d rows", len(rows))
	}

	a.Stop()
	file := a.file()
	must(t, file.load())
	file.Through = outage // as if it had stopped then
	must(t, file.save())
	a.Restart()
	a.Expect("out", `{"start": "`+timeText(file.Through)+`"}`)
}

func TestAnOutageAtTheFirstStartLeavesNoGap(t *testing.T) {
	db := influxtest.NewStandIn(t)
	db.Override(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	a := startArchive(t, server(client.Version2, db.URL), fluxQuery+`, "lookback": "1ms"`, "")
	awaitStatus(a.Flow, "red", "503")
	db.Add(reading(time.Now(), 1))
	a.Crash()
	db.Override(nil)
	a.Next("out")
}

func TestAClockThatIsAheadLeavesNoGap(t *testing.T) {
	db := influxtest.NewStandIn(t)
	db.Override(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Date", hoursAgo(24).Format(http.TimeFormat))
	})
	a := startArchive(t, server(client.Version3, db.URL), sqlQuery+since(hoursAgo(30)), "")
	awaitStatus(a.Flow, "green", "")
	if through := a.through(); through.After(hoursAgo(25).Add(2*time.Second)) || through.Before(hoursAgo(26)) {
		t.Errorf("the checkpoint is at %s, and InfluxDB's clock at %s", through, hoursAgo(24))
	}
}

func TestFailedRunsMoveNoCheckpoint(t *testing.T) {
	midstream, err := os.ReadFile("../../internal/schema/influx/testdata/influx_error_midstream.csv")
	must(t, err)
	whole, _, _ := strings.Cut(string(midstream), "\r\n\r\n")
	for name, c := range map[string]struct {
		answer            http.HandlerFunc
		old, new, message string
	}{
		"error table": {answer: func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(midstream) }, message: "query stopped before all tables were sent"},
		"cut at a line end": {message: "cut short", answer: func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, whole+"\r\n")
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		}},
		"silence": {old: `"database"`, new: `"timeout": 0.2, "database"`, message: "sent nothing for 200ms", answer: func(w http.ResponseWriter, r *http.Request) {
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}},
		"wrong token":    {old: influxtest.Token, new: "wrong", message: "401 Unauthorized: unauthorized access"},
		"missing bucket": {old: `\"plant\"`, new: `\"plnat\"`, message: "could not find bucket"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db, from := influxtest.NewStandIn(t), hoursAgo(5)
			db.Override(c.answer)
			spoil := strings.NewReplacer(c.old, c.new).Replace
			a := startArchive(t, spoil(server(client.Version2, db.URL)), spoil(fluxQuery)+since(from), "")
			awaitStatus(a.Flow, "red", c.message)
			if sent := a.Take("out"); len(sent) > 0 || !a.through().Equal(from) || len(a.Rejects()) > 0 {
				t.Errorf("%d messages, and the checkpoint is at %s", len(sent), a.through())
			}
		})
	}
}

func TestCheckpointWaitsForTheWrite(t *testing.T) {
	db, from := influxtest.NewStandIn(t), hoursAgo(5)
	db.Add(reading(from, 1))
	a := startArchive(t, server(client.Version2, db.URL), fluxQuery+since(from), `, "hold": true`)
	for _, failure := range []error{flow.Temporary(errors.New("disk full")), errors.New("no such key")} {
		a.Next("out").Done(failure)
		awaitStatus(a.Flow, "red", failure.Error())
		if !a.through().Equal(from) {
			t.Fatalf("after %q the checkpoint is at %s", failure, a.through())
		}
	}
	a.Next("out").Done(flow.Kept(errors.New("every row is invalid")))
	a.awaitCaughtUp()
}

// holder keeps messages as a join that never fills does.
type holder struct {
	node *flow.Node
	held []*flow.Msg
}

func (h *holder) Input(m *flow.Msg) error {
	m.Hold()
	h.held = append(h.held, m)
	return nil
}

func (h *holder) Release() {
	for _, m := range h.held {
		h.node.Send(m)
		m.Done(nil)
	}
	h.held = nil
}

func init() {
	flow.Register(flow.Spec{Type: "test holder", Inputs: 1, Outputs: 1}, func(n *flow.Node, _ *struct{}) (*holder, error) { return &holder{node: n}, nil })
}

func TestHeldRowsNeitherStallNorGetLost(t *testing.T) {
	db, from := influxtest.NewStandIn(t), hoursAgo(5)
	db.Add(reading(from, 37))
	flows := strings.Replace(flowOf(server(client.Version2, db.URL), "influxdb archive", fluxQuery+since(from), ""),
		`[["out"]]},`, `[["hold"]]}, {"id": "hold", "type": "test holder", "wires": [["out"]]},`, 1)
	a := archiving{t: t, state: t.TempDir()}
	a.Flow = flowtest.StartWith(t, flows, flow.Options{StateDir: a.state})
	a.awaitCaughtUp()
	a.Crash()
	awaitStatus(a.Flow, "green", "0 rows")
	a.Stop()
	if got := typesOf(t, a.Next("out"), nil); !strings.HasSuffix(got, "section:string count:int64 temp:double") {
		t.Errorf("the replayed columns are %s", got)
	}
}

func TestAnotherQueryStartsAgain(t *testing.T) {
	db, from := influxtest.NewStandIn(t), hoursAgo(5)
	db.Add(reading(from, 1), reading(hoursAgo(9), 2))
	a := startArchive(t, server(client.Version3, db.URL), sqlQuery+since(from), "")
	a.Expect("out", `{"start": "`+timeText(from)+`"}`)
	a.awaitCaughtUp()
	changed := strings.Replace(sqlQuery, "*", "temp", 1)
	a.Redeploy(flowOf(server(client.Version3, db.URL), "influxdb archive", changed+since(from), ""))
	a.Expect("out", `{"start": "`+timeText(from)+`"}`)
	a.awaitCaughtUp()
	a.Redeploy(flowOf(server(client.Version3, db.URL), "influxdb archive", changed+since(hoursAgo(10)), ""))
	awaitStatus(a.Flow, "green", "2 rows")
}

func TestDamagedCheckpointIsReported(t *testing.T) {
	a := startArchive(t, server(client.Version3, influxtest.NewStandIn(t).URL), sqlQuery, "")
	awaitStatus(a.Flow, "green", "")
	must(t, os.WriteFile(a.file().path, []byte("{"), 0o600))
	a.Restart()
	awaitStatus(a.Flow, "red", "checkpoint")
}

func TestSlicesKeepWindowsWhole(t *testing.T) {
	db := influxtest.NewStandIn(t)
	query := strings.Replace(fluxQuery, "$stop)", "$stop) |> aggregateWindow(every: 1h30m, fn: mean)", 1)
	a := startArchive(t, server(client.Version2, db.URL), query+since(hoursAgo(20)), "")
	awaitStatus(a.Flow, "green", "")
	const window = 90 * 60
	for _, request := range db.Requests() {
		if request.Start.Unix()%window != 0 || request.Stop.Unix()%window != 0 || request.Stop.Nanosecond() != 0 {
			t.Errorf("a window is cut by %s", request.Text)
		}
	}
}

func TestDenseLongFormIsAskedForInShorterSlices(t *testing.T) {
	db, from := influxtest.NewStandIn(t), hoursAgo(2).Truncate(time.Hour)
	db.Override(func(w http.ResponseWriter, _ *http.Request) {
		db.Override(nil)
		const tags = 200
		fmt.Fprintf(w, "#datatype,double,string%s\n,_value,_field", strings.Repeat(",long", tags))
		for tag := range tags {
			fmt.Fprint(w, ",t", tag)
		}
		for err := error(nil); err == nil; {
			_, err = io.WriteString(w, "\n,1,f"+strings.Repeat(",", tags))
		}
	})
	db.Add(reading(from, 1))
	a := startArchive(t, server(client.Version2, db.URL), fluxQuery+since(from), "")
	a.Expect("out", `{"start": "`+timeText(from)+`", "stop": "`+timeText(from.Add(15*time.Minute))+`"}`)
}

func TestBadArchiveSettings(t *testing.T) {
	for properties, want := range map[string]string{
		`"query": "SELECT * FROM vat"`:                    "must use $start and $stop",
		strings.Replace(sqlQuery, ">=", ">", 1):           "use time >= $start",
		sqlQuery + `, "every": "1d"`:                      `"every"`,
		sqlQuery + `, "slice": "0s"`:                      `"slice"`,
		sqlQuery + `, "lookback": 60`:                     `"lookback"`,
		sqlQuery + `, "from": "2026-07-01"`:               `"from"`,
		sqlQuery + `, "lookBack": "1h"`:                   "lookBack",
		strings.TrimSuffix(sqlQuery, `"`) + ` LIMIT 100"`: "has a limit",
	} {
		report := flow.Check([]byte(flowOf(server(client.Version3, "http://127.0.0.1:1"), "influxdb archive", properties, "")))
		if got := fmt.Sprint(report); !strings.Contains(got, want) {
			t.Errorf("%s: got %s", properties, got)
		}
	}
}
