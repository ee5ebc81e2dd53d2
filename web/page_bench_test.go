package web_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/internal/testing/testbed/browser"
	"github.com/parqflow/parqflow/internal/testing/testenv"
)

// largePlant has 1,000 datasets, one of them a year of hourly files (8 series, 4,204,800 rows), and 100,000 rejected rows
// of 40 causes. It is kept between runs in the folder that PARQFLOW_BENCH_HOME names, if that names one.
func largePlant(b *testing.B) *testbed.Bed {
	bed := testbed.Start(b, testbed.Config{Home: cmp.Or(os.Getenv("PARQFLOW_BENCH_HOME"), b.TempDir()), Args: []string{"--log-level", "debug"}})
	if _, err := os.Stat(filepath.Join(bed.Data, "year")); err == nil {
		return bed
	}
	for i := range 999 {
		target := fmt.Sprintf("line%02d/meter%02d.parquet", i/50, i%50)
		if i%50 == 49 || i == 998 {
			reject(bed, target, "v", 0, 4000)
			reject(bed, target, "w", 4000, 1000)
		} else {
			postCSV(bed, target+"?key=t,vat", vats(288))
		}
	}
	load(b, bed, "year", "hour", 8, 365*24*60, time.Minute)
	time.Sleep(4 * time.Second) // files that have just changed are looked at by every query
	return bed
}

// BenchmarkViews times each view in Chromium, from the change of address in an open page until all of it is drawn.
// The aim is half a second. Each figure is a median over several starts of the server:
//
//	cold-ms   the view is asked for at once after the start, before the server has read ahead
//	first-ms  it is the first that is asked for, once the server has read ahead
//	again-ms  it has been shown before
func BenchmarkViews(b *testing.B) {
	bed := largePlant(b)
	chromium, err := browser.Chromium(testenv.Program(b, "chromium"))
	if err != nil {
		b.Fatal(err)
	}
	defer chromium.Close()
	page, err := chromium.NewPage()
	if err != nil {
		b.Fatal(err)
	}
	page.OnError = func(err error) { b.Fatal(err) }
	explored := []string{".datasets a", ".plot .series", ".latest td", ".rows td"}
	for _, view := range []pageView{
		{"datasets", "#/data", explored},
		{"year/opened", "#/data/year/m.parquet", explored}, // at its last week
		{"year/whole", "#/data/year/m.parquet?timezone=UTC", explored},
		{"year/day", "#/data/year/m.parquet?from=2026-07-13&to=2026-07-14", explored},
		{"year/month", "#/data/year/m.parquet?from=2026-07-01&to=2026-08-01", explored},
		{"year/daily", "#/data/year/m.parquet?every=1d", explored},
		{"year/files", "#/data/year/m.parquet?tab=files", []string{".datasets a", ".files td"}},
		{"year/upkeep", "#/data/year/m.parquet?tab=upkeep", []string{".datasets a", ".upkeep .figure"}},
		{"problems", "#/problems", []string{".problems .figure", ".causes li"}},
	} {
		b.Run(view.name, func(b *testing.B) {
			const starts = 3
			restart := func() {
				page.Visit("about:blank")
				if err := bed.Restart(); err != nil {
					b.Fatal(err)
				}
			}
			var cold, first, again []float64
			for b.Loop() {
				for range starts {
					restart()
					cold = append(cold, view.time(page, bed))
					restart()
					awaitReadAhead(b, bed)
					first = append(first, view.time(page, bed))
					again = append(again, view.time(page, bed), view.time(page, bed), view.time(page, bed))
				}
			}
			b.ReportMetric(0, "ns/op")
			for unit, took := range map[string][]float64{"cold-ms": cold, "first-ms": first, "again-ms": again} {
				b.ReportMetric(slices.Sorted(slices.Values(took))[len(took)/2], unit)
			}
		})
	}
}

// awaitReadAhead waits until the server has read ahead since its last start.
func awaitReadAhead(t testing.TB, bed *testbed.Bed) {
	const done = "read ahead for queries"
	before := strings.Count(bed.Log(), done)
	testbed.Eventually(t, done, func() bool { return strings.Count(bed.Log(), done) > before })
}

// pageView is ready once each of its parts, which are CSS selectors, is on the page.
type pageView struct {
	name, address string
	parts         []string
}

// time loads the page anew, goes to the view, and returns the milliseconds until that is ready.
func (v pageView) time(page *browser.Page, bed *testbed.Bed) float64 {
	page.Visit(fmt.Sprintf("%s/?round=%d", bed.URL, time.Now().UnixNano()))
	page.See(".node", "")
	return browser.Eval[float64](page, fmt.Sprintf(`new Promise(done => {
		const start = performance.now(), parts = %q.split(",");
		const look = () => parts.every(part => document.querySelector(part)) ? setTimeout(() => done(performance.now() - start)) : requestAnimationFrame(look);
		location.hash = %q;
		look();
	})`, strings.Join(v.parts, ","), v.address))
}
