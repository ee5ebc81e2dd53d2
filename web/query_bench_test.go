package web_test

import (
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parqflow/parqflow/internal/testing/testbed"
)

// load appends readings of several series, one of each at every step, from the start of 2026.
func load(b testing.TB, bed *testbed.Bed, name, partition string, series, steps int, step time.Duration) {
	var rows strings.Builder
	rows.WriteString("time,device,v\n")
	for n := range steps {
		at := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(n) * step).Format(time.RFC3339)
		for device := range series {
			fmt.Fprintf(&rows, "%s,d%d,%.2f\n", at, device, 70+9*math.Sin(float64(n)/90+float64(device)))
		}
	}
	source := filepath.Join(b.TempDir(), "rows.csv")
	if err := os.WriteFile(source, []byte(rows.String()), 0o666); err != nil {
		b.Fatal(err)
	}
	bed.Run("append", filepath.Join(bed.Data, name, "m.parquet"), source, "--key", "time,device", "--partition", partition)
}

// BenchmarkQueries times each door on a year of hourly files (8 series, 4,204,800 rows) and on 10,000 series (2,880,000 rows).
func BenchmarkQueries(b *testing.B) {
	bed := testbed.Start(b, testbed.Config{})
	load(b, bed, "year", "hour", 8, 365*24*60, time.Minute)
	load(b, bed, "series", "day", 10_000, 288, 5*time.Minute)
	time.Sleep(4 * time.Second) // files that have just changed are looked at by every query
	const span = "time >= '2026-01-01T06:00:00Z' AND time < '2026-01-01T12:00:00Z'"
	for _, database := range []string{"year", "series"} {
		for _, question := range [][3]string{
			{"zoomed", "SELECT mean(v) FROM m WHERE device = 'd5' AND " + span + " GROUP BY time(5m)", "every=5m&where=device='d5'&from=2026-01-01T06:00:00Z&to=2026-01-01T12:00:00Z"},
			{"latest", "SELECT last(v) FROM m GROUP BY device", "latest=true&by=device"},
			{"daily", "SELECT mean(v) FROM m WHERE time < '2027-01-01' GROUP BY time(1d), device fill(none)", "every=1d&by=device"},
			{"devices", "SHOW TAG VALUES FROM m WITH KEY = device", "select=count(v)&by=device"},
		} {
			prefix := database + "/" + question[0]
			timeRequest(b, bed, prefix+"/query", "/query?epoch=ms&db="+database+"&q="+url.QueryEscape(question[1]))
			timeRequest(b, bed, prefix+"/data", "/data/"+database+"/m.parquet?"+question[2])
			b.Run(prefix+"/command", func(b *testing.B) {
				for b.Loop() {
					bed.Run("query", "--data", bed.Data, "--db", database, "--format", "csv", question[1])
				}
			})
		}
		timeRequest(b, bed, database+"/chart", "/_api/chart?name="+database+"/m.parquet&column=v&slices=1000")
		timeRequest(b, bed, database+"/download", "/data/"+database+"/m.parquet?format=csv")
		timeRequest(b, bed, database+"/page", "/data/"+database+"/m.parquet?limit=100")
	}
	b.Logf("the server's peak was %.0f MB", bed.PeakMB())
}

// timeRequest reports the first answer by itself, since that fills the server's indexes.
func timeRequest(b *testing.B, bed *testbed.Bed, name, path string) {
	b.Run(name, func(b *testing.B) {
		began := time.Now()
		if reply := bed.Expect(200, "GET", path, ""); strings.Contains(string(reply.Body), `"error":`) {
			b.Fatal(reply)
		}
		first := time.Since(began)
		for b.Loop() {
			bed.Expect(200, "GET", path, "")
		}
		b.ReportMetric(first.Seconds()*1e3, "first-ms")
	})
}
