package web_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/internal/testing/testbed/browser"
)

var monday = time.Date(2026, 7, 13, 0, 0, 0, 0, time.UTC)

// linesOf has a line for each of so many numbers, from 0.
func linesOf(header string, count int, line func(i int) string) string {
	lines := []string{header}
	for i := range count {
		lines = append(lines, line(i))
	}
	return strings.Join(lines, "\n") + "\n"
}

// vats has a reading of two vats each ten minutes, from Monday on.
func vats(rows int) string {
	return linesOf("t,vat,temp", rows, func(i int) string {
		return fmt.Sprintf("%s,vat-%d,%d.5", monday.Add(time.Duration(i/2)*10*time.Minute).Format(time.RFC3339), i%2, i)
	})
}

func postCSV(bed *testbed.Bed, target, csv string) {
	bed.Expect(200, "POST", "/data/"+target, csv, "Content-Type", "text/csv")
}

// openData stores a CSV and visits a place in the Data view.
func openData(t *testing.T, target, csv, place string) (*testbed.Bed, *browser.Page) {
	t.Helper()
	bed := testbed.Start(t, testbed.Config{})
	postCSV(bed, target, csv)
	return bed, visit(t, bed.URL+"/#/data/"+place)
}

// chooseOption chooses from a menu as a user of the keyboard does, by the start of a label.
func chooseOption(page *browser.Page, selector, label string) {
	page.See(selector, label)
	browser.Eval[bool](page, browser.Matching(selector, "")+".at(-1).focus() ?? true")
	page.Press(label)
}

func textOf(page *browser.Page, selector string) string {
	page.See(selector, "")
	return browser.Eval[string](page, "(e => e.value ?? e.textContent)("+browser.Matching(selector, "")+".at(-1))")
}

func downloaded(page *browser.Page) string {
	return browser.Eval[string](page, `fetch(document.querySelector("a[name=csv]").href).then(async reply => reply.headers.get("Content-Disposition") + "\n" + await reply.text())`)
}

func addFilter(page *browser.Page, column, test, value string) {
	page.Click(".selection button", "Add a filter")
	chooseOption(page, "dialog [name=column]", column)
	chooseOption(page, "dialog [name=operator]", test)
	page.Type("dialog [name=value]", value+browser.Enter)
}

func TestDataShowsOneSelectionWhichLivesInTheAddress(t *testing.T) {
	bed, page := openData(t, "plant/vat.parquet?key=t,vat", vats(288), "plant/vat.parquet?timezone=UTC")
	page.See(".card", "1–25 of 288")
	addFilter(page, "temp", ">", "warm")
	page.See("dialog .error", `"warm" is not one`)
	page.Type("dialog [name=value]", "10"+browser.Enter)
	page.See(".card", "of 278")
	page.Click(".latest button", "vat-1")
	page.See(".card", "of 139")
	page.Type("[name=from]", "2026-07-13 01:00"+browser.Tab+"2026-07-13 03:00"+browser.Enter)
	page.See(".card", "1–12 of 12")
	chooseOption(page, "[name=every]", "1 h")
	page.See(".rows th", "temp_mean")
	chooseOption(page, "[name=function]", "max")
	page.See(".rows th", "temp_max")

	page.Reload()
	page.See(".card", "1–2 of 2")
	expectCount(page, ".plot .series circle", 2)
	page.See(".rows tr", "2026-07-13 02:00:00Zvat-135.5")
	const rows = "t,vat,temp_max\n2026-07-13T01:00:00Z,vat-1,23.5\n2026-07-13T02:00:00Z,vat-1,35.5"
	expectMention(t, downloaded(page), "filename=vat_2026-07-13T0100_to_2026-07-13T0300.csv\n"+rows)
	page.Click("button", "Copy as URL")
	expectBody(t, bed.Expect(200, "GET", strings.TrimPrefix(textOf(page, "dialog textarea"), bed.URL), ""), rows)
	page.Click("dialog button", "Close")
	page.Click("button", "Copy as DuckDB SQL")
	expectMention(t, textOf(page, "dialog textarea"), `"vat" = 'vat-1'`)
	page.Click("dialog button", "Close")

	page.Click(".top a", "Problems")
	page.Click(".top a", "Data")
	page.Await(`location.hash.includes("function=max")`)
	page.Click("button", "Reset")
	page.See(".card", "of 288")
}

func TestDataRowsFollowTheZoom(t *testing.T) {
	_, page := openData(t, "vat.parquet?key=t,vat", vats(288), "")
	middle := page.Find(".plot svg", "")
	page.Drag(middle, browser.Point{X: middle.X + 60, Y: middle.Y}, 4)
	page.Await(`location.hash.includes("from=") && document.querySelectorAll(".series circle").length > 0`)
	page.Await(`document.querySelectorAll(".series circle").length === document.querySelectorAll(".rows tbody tr").length`)
	browser.Eval[bool](page, "history.back() ?? true")
	page.See(".card", "1–25 of 288")
}

func TestDataTooltipNamesOnlyRealReadings(t *testing.T) {
	const csv = "t,meter,total\n2026-07-13T00:00:00Z,silent,17394500.123456\n2026-07-13T00:00:00Z,busy,17394400.5\n" +
		"2026-07-13T10:00:00.123456Z,busy,17394567.891011\n2026-07-13T12:00:00Z,busy,17394600.5"
	_, page := openData(t, "meters.parquet?key=t,meter", csv, "meters.parquet?timezone=Asia/Kathmandu")
	at := page.Find(`.series[data-colour="0"] circle:nth-of-type(2)`, "")
	page.Hover(browser.Point{X: at.X + 9, Y: at.Y + 5})
	if got := textOf(page, ".tip"); got != "2026-07-13 15:45:00.123456+05:45busy17394567.891011" {
		t.Errorf("the tooltip says %q", got)
	}
	page.Hover(browser.Point{X: at.X - 200, Y: at.Y})
	page.See(".tip", "No reading here")
	page.See(".rows td", "2026-07-13 15:45:00.123456+05:45")
	page.See(".tick", "17,394,500")
	page.Await(`[...document.querySelectorAll(".tick")].every(tick => tick.getBBox().x >= 0)`)
}

func TestDataSaysWhichSeriesHaveNoLineAndStillShowsTheirSpike(t *testing.T) {
	sensors := func(count int) string {
		return linesOf("t,sensor,v", count, func(i int) string { return fmt.Sprintf("2026-07-13T00:00:%02dZ,s%02d,%d", i, i, 1+i/(count-1)*999) })
	}
	bed, page := openData(t, "twelve.parquet?key=t,sensor", sensors(12), "")
	expectCount(page, ".plot .series", 12)
	page.See(".tick", "1,000")
	postCSV(bed, "forty.parquet?key=t,sensor", sensors(40))
	page.Click(".datasets a", "forty")
	page.See(".omission", "16 of 40 series")
	page.See(".tick", "1,000")
}

func TestDataShowsTheAgeOfEachSeriesAndFollowsWrites(t *testing.T) {
	reading := func(vat string, age time.Duration, temp string) string {
		return time.Now().Add(-age).UTC().Format(time.RFC3339) + "," + vat + "," + temp + "\n"
	}
	csv := "t,vat,temp\n" + reading("silent", 5*time.Hour, "1.5") + reading("busy", 6*time.Hour, "2.5") + reading("busy", 3*time.Hour, "3.5")
	bed, page := openData(t, "vat.parquet?key=t,vat", csv, "vat.parquet?from=-4h")
	page.See(".latest tr", "silent5 h")
	page.See(".latest td:last-child", ":")
	page.See(".latest tr", "busy3 h")
	bed.Expect(202, "POST", "/data/vat.parquet", "t,vat,temp\n"+reading("busy", 2*time.Hour, "4.5"), "Content-Type", "text/csv", "Prefer", "respond-async")
	page.See(".latest tr", "busy2 h")
	page.See(".rows td", "4.5")
}

func TestDataSaysThatTimesHaveNoZone(t *testing.T) {
	_, page := openData(t, "log.parquet?key=t", "t,v,note\n2026-07-13 06:00:00,1,-\n2026-07-13 07:00:00,2,-5 °C", "log.parquet?timezone=Asia/Tokyo&from=2026-07-13T06:00:00")
	page.See(".figure", "Time range, no zone2026-07-13 06:00:00 to 07:00:00")
	page.See(".rows th", "no zone")
	page.Hover(page.Find(".series circle", ""))
	if got := textOf(page, ".tip time") + "|" + textOf(page, ".rows td:first-child"); got != "2026-07-13 07:00:00|2026-07-13 06:00:00" {
		t.Errorf("the times are %s", got)
	}
	expectMention(t, downloaded(page), ",1,-\n2026-07-13T07:00:00,2,-5 °C")
}

func TestDataRecoversFromASelectionThatIsRefused(t *testing.T) {
	_, page := openData(t, "vat.parquet?key=t,vat", vats(30), `vat.parquet?filter=["gone","=","1"]`)
	page.See(".rows .error", `no column "gone"`)
	page.Click(".chip.chosen", "gone is 1")
	page.See(".card", "of 30")
	page.Type("[name=from]", "soon"+browser.Enter)
	page.See(".rows .error", "soon")
	expectCount(page, ".plot, .rows td", 0)
	page.Type("[name=from]", "2030-01-01"+browser.Enter)
	page.See(".empty", "no reading to draw")
	page.See(".empty", "The selection has no rows")
}

func TestDataFindsAnyDatasetAndAnyDay(t *testing.T) {
	days := linesOf("t,v", 210, func(i int) string { return monday.AddDate(0, 0, i).Format(time.RFC3339) + ",1" })
	bed, page := openData(t, "year.parquet?key=t&partition=day", days, "")
	for i := range 60 {
		postCSV(bed, fmt.Sprintf("line%02d/meter.parquet", i), "v\n1\n2")
	}
	page.See(".datasets button", "11 more")
	page.Type(".datasets input", "METER 59"+browser.Enter)
	page.See("h1", "line59/meter.parquet")
	page.See(".empty", "A chart needs a time")
	page.Type(".datasets input", "year"+browser.Enter)
	page.See("h1", "year.parquet")
	page.Click(".switcher a", "Files")
	page.See(".card", "1–50 of 210")
	page.Type(`[aria-label="Search files"]`, "2026-07-13")
	expectCount(page, ".files tbody tr", 1)
	page.Click(".files a", "")
	page.See("h1", "date=2026-07-13/year.parquet")
	page.See(".card", "1–1 of 1")
	expectMention(t, downloaded(page), "filename=year_2026-07-13.csv")
}

func TestEmptyInstallShowsAWayInForEachSource(t *testing.T) {
	bed := testbed.Start(t, testbed.Config{})
	page := visit(t, bed.URL+"/#/data")
	specs := bed.Expect(200, "GET", "/_api/specs", "")
	for _, source := range []string{"MQTT", "Modbus", "OPC UA", "InfluxDB", "Files"} {
		page.Click(".welcome button", source)
		page.See(".welcome [aria-pressed=true]", source)
		bed.Run(strings.Fields(textOf(page, ".welcome code"))[1:]...)
		if source != "Files" {
			expectMention(t, specs, `"`+textOf(page, ".steps li:first-child b")+`"`)
		}
	}
	page.Click(".welcome button", "HTTP")
	quoted := strings.Split(textOf(page, ".welcome code"), "'")
	bed.Expect(200, "POST", strings.TrimPrefix(quoted[3], bed.URL), quoted[1], "Content-Type", form)
	page.See(".rows td", "vat-01")
}

func TestBucketsArePagedFromEitherEnd(t *testing.T) {
	bed := start(t, testbed.Config{})
	postCSV(bed, "vat.parquet?key=t,vat", vats(60))
	const hourly = "name=vat.parquet&every=1h&function=max&by=[]"
	expectBody(t, bed.Expect(200, "GET", "/_api/count?"+hourly, ""), "5")
	for page, want := range map[string]string{
		"limit=2": "59.5 47.5", "limit=2&offset=4": "11.5", "limit=2&offset=9": "", "limit=2&offset=1&order=asc": "23.5 35.5",
	} {
		var got []string
		for _, row := range decode[struct{ Rows [][]string }](t, bed.Expect(200, "GET", "/_api/rows?"+hourly+"&"+page, "")).Rows {
			got = append(got, row[1])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s gives %v, want %s", page, got, want)
		}
	}
}

func TestOnlyALargeDatasetOpensAtItsLastWeek(t *testing.T) {
	_, page := openPage(t, testbed.Config{})
	got := browser.Eval[string](page, `import("/_page/js/data/selection.js").then(({usualStart}) => [
		{files: 365, from: 0, to: Date.now()}, {files: 8760, from: 0, to: Date.now()}, {files: 8760, from: 0, to: Date.parse("2020-12-31T23:59:00Z")},
	].map(usualStart).join())`)
	if got != ",-7d,2020-12-25" {
		t.Errorf("they open at %q", got)
	}
}

func TestPageAsksForAFirstRowOnlyWhileThereIsNoData(t *testing.T) {
	bed, page := openPage(t, testbed.Config{})
	page.See(".first-steps", "No data yet")
	postCSV(bed, "vat.parquet", vats(1))
	page.Visit("about:blank")
	if err := bed.Restart(); err != nil {
		t.Fatal(err)
	}
	page.Visit(bed.URL)
	page.See(".node", "")
	expectCount(page, ".first-steps", 0)
}
