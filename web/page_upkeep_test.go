package web_test

import (
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/testing/testbed"
)

const ready = "dialog .primary:not([aria-disabled])"

func expectRows(t *testing.T, bed *testbed.Bed, target string, want int) {
	t.Helper()
	if got := len(bed.Rows(target)); got != want {
		t.Errorf("%s has %d rows, want %d", target, got, want)
	}
}

func TestUpkeepDeletesOnlyWhatTheDryRunShowed(t *testing.T) {
	bed, page := openData(t, "vat.parquet?key=t,vat&partition=day", vats(20), `vat.parquet?filter=["vat","=","vat-1"]`)
	page.Click("button", "Delete…")
	page.See("dialog .note", "10 of 20 rows will be deleted")
	expectRows(t, bed, "vat.parquet", 20)

	postCSV(bed, "vat.parquet", "t,vat,temp\n2026-07-12T00:00:00Z,vat-1,1.5")
	page.Click(ready, "Delete 10 rows")
	page.See("dialog .error", "Nothing was deleted")
	page.See(ready, "Delete 11 rows")
	postCSV(bed, "vat.parquet", "t,vat,temp\n2026-07-14T00:00:00Z,vat-1,2.5")
	page.Click(ready, "Delete 11 rows")
	page.See(".toast", "Deleted 11 rows")
	page.See(".card", "1–1 of 1")
	expectRows(t, bed, "vat.parquet", 11)
}

func TestUpkeepRenamesRetypesAndDropsColumns(t *testing.T) {
	bed, page := openData(t, "a.parquet?key=id&types=pH:string", "id,TmepPV,pH,debug\n1,70,6.5,x\n2,71,off,y", "a.parquet?tab=upkeep&column=TmepPV")
	page.Click(`[aria-label="Rename TmepPV"]`, "")
	page.Type("dialog [name=name]", "pH")
	page.See("dialog .error", "pH")
	page.Type("dialog [name=name]", "PLC:temp, in")
	page.See("dialog .effects", "TmepPV becomes PLC:temp, in")
	page.Click(ready, "")
	page.See(".upkeep td", "PLC:temp, in")
	page.Await(`!location.hash.includes("TmepPV")`)

	page.Click(`[aria-label="Retype pH"]`, "")
	chooseOption(page, "dialog [name=type]", "double")
	page.See("dialog .error", `"off"`)
	chooseOption(page, "dialog [name=misfit]", "Make")
	page.See("dialog .note", "1 value will become null")
	postCSV(bed, "a.parquet", "id,pH\n1,broken")
	page.Click(ready, "")
	page.See("dialog .error", "Nothing was changed")
	page.See("dialog .note", "2 values will become null")
	postCSV(bed, "a.parquet", "id,\"PLC:temp, in\",pH\n1,70,6.5")
	page.Click(ready, "")
	page.See(".toast", "1 value became null")
	page.See(".upkeep tr", "pH double")

	page.Click(`[aria-label="Drop debug"]`, "")
	page.See("dialog .note", "all 2 rows")
	expectMention(t, bed.Expect(200, "GET", "/data/a.parquet", ""), "debug")
	page.Click(ready, "")
	page.See(".card header", "3 columns")
	expectBody(t, bed.Expect(200, "GET", "/data/a.parquet", ""), `[{"id":1,"PLC:temp, in":70,"pH":6.5},{"id":2,"PLC:temp, in":71,"pH":null}]`)
	page.Click(".switcher a", "Explore")
	page.See(".rows th", "PLC:temp, in")
}

func TestUpkeepSaysWhatARetentionWouldRemove(t *testing.T) {
	bed, page := openData(t, "vat.parquet?key=t,vat", vats(4*288), "vat.parquet?tab=upkeep&timezone=UTC")
	page.See(`[aria-label="Change the retention"]:disabled`, "")
	page.Click(`[aria-label="Change the key or partition"]`, "")
	page.Type("dialog [name=partition]", "day")
	page.Click(ready, "")
	page.Click(`[aria-label="Change the retention"]:enabled`, "")
	page.Type("dialog [name=retain]", "36h")
	page.See("dialog .note", "576 rows")
	page.See("dialog .note", "up to 2026-07-14 23:50:00")
	expectRows(t, bed, "vat.parquet", 4*288)
	page.Click(ready, "")
	page.See(".figure", "Rows are kept36h")
	page.See(".figure", "Rows576")
}

func TestADeleteByAFolderLeavesTheOtherFolders(t *testing.T) {
	bed := start(t, testbed.Config{})
	for _, site := range []string{"north", "south"} {
		postCSV(bed, "plant/site="+site+"/vat.parquet?key=t,vat&partition=day", vats(4))
	}
	const north = `?name=plant/vat.parquet&filter=["site","=","north"]&filter=["temp",">","1"]`
	expectMention(t, bed.Expect(400, "POST", "/_api/delete/plan"+strings.Replace(north, `"="`, `"!="`, 1), ""), "one value of it at a time")
	expectMention(t, bed.Expect(200, "POST", "/_api/delete/plan"+north, ""), `"rows":3`)
	bed.Expect(200, "POST", "/_api/delete"+north+"&rows=3", "")
	expectRows(t, bed, "plant/site=north/vat.parquet", 1)
	expectRows(t, bed, "plant/site=south/vat.parquet", 4)
}
