package influx

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/flowtest"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/testing/influxtest"
	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/node/influx/internal/client"
)

// awaitRuns presses the button until the node has begun and ended so many more runs.
func (a archiving) awaitRuns(runs int) {
	for range runs {
		awaitStatus(a.Flow, "green", "")
		before := a.through()
		must(a.t, a.Press("n"))
		a.Eventually("another run", func() bool { return a.through().After(before) })
	}
	awaitStatus(a.Flow, "green", "")
}

// expectLatePointsAreFound starts an archive of two old points, and then adds points that are days late.
func expectLatePointsAreFound(t *testing.T, server, properties string, add func(at time.Time, temperature float64)) {
	from := hoursAgo(10 * 24)
	add(hoursAgo(9*24), 1)
	add(hoursAgo(3*24), 2)
	a := startArchive(t, server, properties+since(from), "")
	a.awaitCaughtUp()
	a.Take("out")
	a.awaitRuns(2)
	if again := a.Take("out"); len(again) > 0 {
		t.Fatalf("%s was read again for no reason", again[0].Text("start"))
	}

	a.Stop()
	add(hoursAgo(9*24).Add(time.Millisecond), 71.5)
	add(hoursAgo(6*24), 72.5)
	add(hoursAgo(2), 73.5)
	a.Restart()
	var found string
	a.Eventually("the late points", func() bool {
		for _, m := range a.Take("out") {
			found += value.Text(m.Payload())
		}
		return strings.Contains(found, "71.5") && strings.Contains(found, "72.5") && strings.Contains(found, "73.5")
	})
	a.awaitRuns(2)
	if again := a.Take("out"); len(again) > 0 || strings.Contains(found, `"temp":2`) {
		t.Errorf("%d more messages, after %s", len(again), found)
	}
}

func TestPointsThatAreDaysLateAreFound(t *testing.T) {
	for name, c := range map[string]struct{ version, properties string }{
		"Flux":          {client.Version2, fluxQuery},
		"Flux, pivoted": {client.Version2, strings.Replace(fluxQuery, "$stop)", "$stop) |> pivot()", 1)},
		"no count":      {client.Version2, strings.Replace(fluxQuery, "from(", "data = from(", 1)},
		"SQL":           {client.Version3, sqlQuery},
		"InfluxQL on 3": {client.Version3, influxQLQuery + `, "language": "influxql"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := influxtest.NewStandIn(t)
			expectLatePointsAreFound(t, server(c.version, db.URL), c.properties, func(at time.Time, v float64) { db.Add(reading(at, v)) })
			reads := 0
			for _, request := range db.Requests() {
				if quiet := hoursAgo(4*24 + 12); !request.Counts && !request.Start.After(quiet) && request.Stop.After(quiet) {
					reads++
				}
			}
			if reads > 1 && name != "no count" {
				t.Errorf("a day with no point was read %d times", reads)
			}
		})
	}
}

func TestInfluxdCountsLatePoints(t *testing.T) {
	t.Parallel()
	db := influxtest.Start(t)
	for i, query := range []string{
		influxQLQuery,
		sqlQuery,
		strings.Replace(influxQLQuery, "*", "temp", 1),
		`"query": "SELECT max(temp) AS temp FROM vat WHERE time >= $start AND time < $stop GROUP BY time(10ms), * fill(none)"`,
		fluxQuery,
		strings.Replace(fluxQuery, "$stop)", `$stop) |> pivot(rowKey: [\"_time\"], columnKey: [\"_field\"], valueColumn: \"_value\")`, 1),
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			database, version := fmt.Sprint("plant", i), client.Version1
			if strings.Contains(query, "|>") {
				version = needFlux(t, db)
			}
			rename := strings.NewReplacer("plant", database).Replace
			expectLatePointsAreFound(t, rename(server(version, db.URL)), rename(query), func(at time.Time, v float64) {
				must(t, db.Write(database, fmt.Sprintf(`vat,section=01 temp=%v,note="n",count=1i %d`, v, at.UnixNano())))
			})
		})
	}
}

func TestAValueThatIsOverwrittenDaysLaterIsFound(t *testing.T) {
	t.Parallel()
	db := influxtest.Start(t)
	write := func(fields string, at time.Time) {
		must(t, db.Write("plant", fmt.Sprintf(`vat,section=01 %s %d`, fields, at.UnixNano())))
	}
	old, other := hoursAgo(4*24), hoursAgo(3*24)
	write(`temp=36.5,total=9000000000000000000i,note="n"`, old)
	write(`temp=1`, other)
	a := startArchive(t, server(client.Version1, db.URL), influxQLQuery+since(hoursAgo(5*24)), "")
	a.awaitCaughtUp()
	a.Take("out")
	a.Stop()
	write(`temp=36.51`, old)
	write(`added=1`, hoursAgo(10*24))
	a.Restart()
	var again []*flow.Msg
	a.Eventually("the overwritten value", func() bool {
		must(t, a.Press("n"))
		again = append(again, a.Take("out")...)
		return len(again) > 0
	})
	a.awaitRuns(2)
	again = append(again, a.Take("out")...)
	if len(again) != 1 || !strings.Contains(value.Text(again[0].Payload()), "36.51") {
		t.Errorf("%d messages came again, the first with %s", len(again), value.Text(again[0].Payload()))
	}
}

// expectOverwrittenTextIsFound overwrites a text, which changes no count and no sum.
func expectOverwrittenTextIsFound(t *testing.T, server, query string, write func(at time.Time, note string)) {
	old := hoursAgo(4 * 24)
	write(old, "open")
	write(hoursAgo(3*24), "steady")
	write(hoursAgo(3*24).Add(time.Millisecond), "steady")
	a := startArchive(t, server, query+since(hoursAgo(5*24))+`, "every": "1ms"`, "")
	a.awaitCaughtUp()
	a.Stop()
	a.Take("out")
	write(old, "shut")
	a.Restart()
	again := a.Next("out")
	if rows := value.Text(again.Payload()); !strings.Contains(rows, "shut") || strings.Contains(rows, "steady") {
		t.Errorf("%s came again", rows)
	}
}

func TestATextThatIsOverwrittenDaysLaterIsFound(t *testing.T) {
	t.Parallel()
	for version, query := range map[string]string{client.Version2: fluxQuery, client.Version3: sqlQuery} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			db := influxtest.NewStandIn(t)
			expectOverwrittenTextIsFound(t, server(version, db.URL), query, func(at time.Time, note string) {
				db.Overwrite(influxtest.Point{Time: at, Section: "01", Fields: map[string]any{"temp": 1.0, "note": note}})
			})
		})
	}
	t.Run("a subquery", func(t *testing.T) {
		t.Parallel()
		db := influxtest.Start(t)
		query := `"query": "SELECT * FROM (SELECT * FROM vat WHERE time >= $start AND time < $stop)"`
		expectOverwrittenTextIsFound(t, server(client.Version1, db.URL), query, func(at time.Time, note string) {
			must(t, db.Write("plant", fmt.Sprintf(`vat,section=01 temp=1,note=%q %d`, note, at.UnixNano())))
		})
	})
}

// needFlux returns the version under which db speaks Flux.
func needFlux(t *testing.T, db *influxtest.Influxd) string {
	if db.Version < "1.8" {
		t.Skipf("InfluxDB %s has no Flux", db.Version)
	}
	return client.Version1Flux
}

func TestAnArchiveOfVersion1FindsWhatItMissed(t *testing.T) {
	db := influxtest.NewStandIn(t)
	db.Add(reading(hoursAgo(50), 1))
	a := resume(t, db, hoursAgo(100), hoursAgo(2))
	a.Next("out")
}

// resume starts an archive with no "from" on a checkpoint of 1.0.0.
func resume(t *testing.T, db *influxtest.StandIn, from, through time.Time) archiving {
	a := archiving{t: t, state: t.TempDir()}
	must(t, os.Mkdir(filepath.Dir(a.file().path), 0o777))
	must(t, os.WriteFile(a.file().path, fmt.Appendf(nil, `{"version": 1, "job": "5f", "from": %q, "through": %q}`, timeText(from), timeText(through)), 0o600))
	a.Flow = flowtest.StartWith(t, flowOf(server(client.Version3, db.URL), "influxdb archive", sqlQuery, ""), flow.Options{StateDir: a.state})
	return a
}

func TestAWrongClockStopsNoArchive(t *testing.T) {
	const year = 365 * 24
	dated := func(db *influxtest.StandIn, hours int) {
		db.Override(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Date", hoursAgo(hours).Format(http.TimeFormat))
		})
	}
	t.Run("it was ahead at the first start", func(t *testing.T) {
		db := influxtest.NewStandIn(t)
		db.Add(reading(time.Now().Add(-time.Minute), 1))
		resume(t, db, hoursAgo(-year), hoursAgo(-year)).Next("out")
	})
	t.Run("it was ahead later on", func(t *testing.T) {
		db := influxtest.NewStandIn(t)
		db.Add(reading(hoursAgo(30), 1))
		resume(t, db, hoursAgo(50), hoursAgo(-year)).Next("out")
	})
	t.Run("it is ahead of InfluxDB's at the first start", func(t *testing.T) {
		db := influxtest.NewStandIn(t)
		dated(db, 48)
		a := startArchive(t, server(client.Version3, db.URL), sqlQuery+`, "every": "10ms"`, "")
		awaitStatus(a.Flow, "green", "")
		a.Eventually("the checkpoint to go by InfluxDB's clock", func() bool { return a.through().Before(hoursAgo(48)) })
	})
	t.Run("it is behind", func(t *testing.T) {
		db, from := influxtest.NewStandIn(t), hoursAgo(-year)
		dated(db, -year-5)
		a := resume(t, db, from, from)
		awaitStatus(a.Flow, "yellow", "clock")
		if !a.through().Equal(from) {
			t.Errorf("the checkpoint is at %s", a.through())
		}
	})
}

func TestAnEmptyBodyFromInfluxDB1IsACutReply(t *testing.T) {
	db := influxtest.NewStandIn(t)
	db.Override(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("X-Influxdb-Version", "1.8.10") })
	a := startArchive(t, server(client.Version1, db.URL), influxQLQuery, "")
	awaitStatus(a.Flow, "red", "cut short")
	db.Override(nil) // now it is InfluxDB 3, behind its 1.x API
	awaitStatus(a.Flow, "green", "0 rows")
}

func TestSlicesThatBreakOffAreShortened(t *testing.T) {
	db := influxtest.NewStandIn(t)
	db.Limit(40 * time.Minute)
	for hours := range 30 {
		db.Add(reading(hoursAgo(hours), 1))
	}
	a := startArchive(t, server(client.Version3, db.URL), sqlQuery+since(hoursAgo(30)), "")
	rows := map[string]bool{}
	a.Eventually("every point", func() bool {
		for _, m := range a.Take("out") {
			for _, row := range rowsOf(m) {
				rows[value.Text(row)] = true
			}
		}
		return len(rows) == 30
	})
}

// tagged adds points of which the first has no site, and the others differ only in it.
func tagged(db *influxtest.StandIn) (from time.Time) {
	db.Add(reading(hoursAgo(50), 1))
	for i, site := range []string{"N", "S"} {
		point := reading(hoursAgo(2), float64(2+i))
		point.Tags, point.Fields["note"] = map[string]string{"site": site}, "by hand"
		db.Add(point)
	}
	return hoursAgo(51)
}

func TestAKeyNeitherMergesSeriesNorWaitsForATag(t *testing.T) {
	t.Parallel()
	for version, timeColumn := range map[int]string{2: "_time", 3: "time"} {
		db := influxtest.NewStandIn(t)
		from := since(tagged(db))
		for key, want := range map[string]string{"series": "[section=01 section=01,site=N section=01,site=S]", "section,site": "[ N S]", "section": "[]"} {
			t.Run(fmt.Sprint(version, key), func(t *testing.T) {
				server := testbed.Start(t, exampleFor(t, version, db.URL, `, "from": ""`, from, timeColumn+`,series"`, timeColumn+","+key+`"`))
				if key == "section" {
					awaitLog(t, server, "lacks site")
					if rows := server.Rows("plant/vat.parquet"); len(rows) != 1 || strings.Contains(server.Log(), "is current") {
						t.Errorf("the rows are %v", rows)
					}
					return
				}
				awaitLog(t, server, "archive is current")
				var got []any
				for _, row := range server.Rows("plant/vat.parquet") {
					got = append(got, row[strings.TrimPrefix(key, "section,")])
				}
				if fmt.Sprint(got) != want {
					t.Errorf("got %q", got)
				}
			})
		}
	}
}

func TestLivePointsMeetArchivedOnes(t *testing.T) {
	t.Parallel()
	db := influxtest.Start(t)
	at := hoursAgo(2).UnixNano()
	must(t, db.Write("plant", fmt.Sprintf("vat,site=a\\,b,room=K\xfchl temp=1 %d\nvat,site=c temp=2 %[1]d", at)))
	server := testbed.Start(t, exampleFor(t, 1, db.URL, `, "from": ""`, since(hoursAgo(3)), `{"id": "db"`, `{"id": "live", "type": "influxdb listener"}, {"id": "db"`))
	awaitLog(t, server, "archive is current")
	server.Expect(http.StatusNoContent, http.MethodPost, "/write?db=plant", fmt.Sprintf("vat,room=Kühl,site=a\\,b rpm=5i %d\nvat,site=c rpm=6i %[1]d", at))
	reply := server.Expect(http.StatusOK, http.MethodGet, "/data/plant/vat.parquet?format=csv&columns=temp,rpm", "")
	if got := strings.Fields(string(reply.Body)); fmt.Sprint(got) != "[temp,rpm 1,5 2,6]" {
		t.Errorf("the rows are %q", got)
	}
}

func TestATagCanBeAddedToTheKeyThatLackedIt(t *testing.T) {
	t.Parallel()
	db := influxtest.NewStandIn(t)
	config := exampleFor(t, 3, db.URL, `, "from": ""`, since(tagged(db)), `time,series"`, `time,section"`)
	config.Home = t.TempDir()
	server := testbed.Start(t, config)
	awaitLog(t, server, "lacks site")
	must(t, server.Stop())
	config.Flow = strings.Replace(config.Flow, "time,section", "time,section,site", 1)
	server = testbed.Start(t, config)
	awaitLog(t, server, "archive is current")
	if rows := server.Rows("plant/vat.parquet"); len(rows) != 3 {
		t.Errorf("the rows are %v", rows)
	}
}

func TestTheExamplesKeepNumbersWhateverCameFirst(t *testing.T) {
	t.Parallel()
	db := influxtest.NewStandIn(t)
	for i, v := range []any{"CIP", 72.5} { // as from two shards of InfluxDB 2
		db.Add(influxtest.Point{Time: hoursAgo(50 - 40*i), Section: "01", Fields: map[string]any{"a": v, "b": []any{1.5, "off"}[i]}})
	}
	server := testbed.Start(t, exampleFor(t, 2, db.URL, `, "from": ""`, since(hoursAgo(51))))
	awaitLog(t, server, "archive is current")
	if rows := server.Rows("plant/vat.parquet"); fmt.Sprintln(rows[0]["a"], rows[0]["b"], rows[1]["a_number"], rows[1]["b_text"]) != "CIP 1.5 72.5 off\n" {
		t.Errorf("the rows are %v", rows)
	}
}
