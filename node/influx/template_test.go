package influx

import (
	"strings"
	"testing"
	"time"
)

func TestTimesAreLiteralsOfTheLanguage(t *testing.T) {
	start := time.Date(2026, 7, 13, 2, 0, 0, 1, time.FixedZone("", 2*60*60))
	for _, c := range []struct{ language, text, want string }{
		{influxQL, "time >= $start AND time < '$stop' AND a = $started", "time >= '2026-07-13T00:00:00.000000001Z' AND time < '2026-07-13T00:00:01Z' AND a = $started"},
		{flux, "range(start: $start, stop: $stop)", "range(start: 2026-07-13T00:00:00.000000001Z, stop: 2026-07-13T00:00:01Z)"},
	} {
		if got := (template{text: c.text, language: c.language}).fill(start, start.Add(time.Second-1)); got != c.want {
			t.Errorf("got %s", got)
		}
	}
}

func TestWindowsAreFound(t *testing.T) {
	const refused = -1
	for text, want := range map[string]time.Duration{
		"GROUP BY *":                                     0,
		"GROUP BY time(5m), * fill(none)":                5 * time.Minute,
		"group by section,\ntime( 1w )":                  7 * 24 * time.Hour,
		"aggregateWindow(every: 1h30m, fn: mean)":        90 * time.Minute,
		"date_bin(INTERVAL '10 minutes', time) AS time":  10 * time.Minute,
		"DATE_BIN_GAPFILL('1 hour', time)":               time.Hour,
		"aggregateWindow(every: 1mo, fn: sum)":           refused,
		"aggregateWindow(every: 1d, offset: 6h, fn: f)":  refused,
		"GROUP BY time(1d) tz('Europe/Berlin')":          refused,
		"GROUP BY time(1d, 6h)":                          refused,
		"SELECT offset, location FROM a tz('Asia/Baku')": 0,
	} {
		parsed, err := parseTemplate("$start $stop "+text, influxQL)
		if (err != nil) != (want == refused) || err == nil && parsed.window != want {
			t.Errorf("%s: got %s, %v", text, parsed.window, err)
		}
	}
}

func TestSeveralMeasurementsAreNoticed(t *testing.T) {
	for text, want := range map[string]bool{
		`SELECT a, b FROM vat WHERE`: false, `SELECT a / 2 FROM "plant"."autogen"."a,b" WHERE`: false,
		`SELECT * FROM /.*/ WHERE`: true, `SELECT * FROM vat, "silo" WHERE`: true, `SELECT * FROM plant.autogen./v/ WHERE`: true,
	} {
		if parsed, err := parseTemplate(text+" $start $stop", influxQL); err != nil || parsed.manyMeasurements != want {
			t.Errorf("%s: got %v, %v", text, parsed.manyMeasurements, err)
		}
	}
}

func FuzzTemplate(f *testing.F) {
	f.Add("SELECT mean(a) FROM m WHERE time >= $start AND time < '$stop' GROUP BY time(1h30m)")
	f.Add("range(start: $start, stop: $stop) |> aggregateWindow(every: 30501w, fn: mean)")
	at := time.Date(2026, 7, 13, 6, 0, 0, 1, time.UTC)
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := parseTemplate(text, influxQL)
		if err != nil {
			return
		}
		if start := parsed.align(at); start.After(at) || parsed.window > 0 && at.Sub(start) >= parsed.window || parsed.window > longestWindow {
			t.Errorf("a window of %s starts at %s", parsed.window, start)
		}
		if filled := parsed.fill(at, at); !strings.Contains(filled, timeText(at)) {
			t.Errorf("no time is in %q", filled)
		}
	})
}
