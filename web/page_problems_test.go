package web_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/internal/testing/testbed/browser"
)

// reject posts rows whose value of a column is a word, and one that is stored.
func reject(bed *testbed.Bed, target, column string, from, count int) {
	rows := linesOf(`{"id":-1,"v":1.5,"w":1.5}`, count, func(i int) string { return fmt.Sprintf(`{"id":%d,%q:"err%d"}`, from+i, column, i*7919%1000) })
	bed.Expect(200, "POST", "/data/"+target+"?key=id&types=v:double,w:double", rows)
}

// causeOf is the selector of a cause's line, which it finds by a text.
func causeOf(page *browser.Page, text string) string {
	page.See(".causes > li", text)
	return fmt.Sprintf(".causes > [data-key=%q] ", browser.Eval[string](page, browser.Matching(".causes > li", text)+"[0].dataset.key"))
}

func openProblems(t *testing.T, config testbed.Config, prepare func(*testbed.Bed)) (*testbed.Bed, *browser.Page) {
	t.Helper()
	bed := testbed.Start(t, config)
	prepare(bed)
	return bed, visit(t, bed.URL+"/#/problems")
}

func TestProblemsShowsEachCauseWithTheFixThatFits(t *testing.T) {
	bed, page := openProblems(t, testbed.Config{}, func(bed *testbed.Bed) {
		reject(bed, "old.parquet", "w", 0, 3)
		bed.Expect(422, "POST", "/data/old.parquet", `{"v":2.5}`)
		postCSV(bed, "coarse.parquet?key=t", vats(4))
		reject(bed, "flood.parquet", "v", 0, 20_000)
	})
	expectCount(page, ".causes > li", 4)
	page.See(".card header", "20,006 in all")
	page.See(causeOf(page, "20,000")+".example", `"id":19999`)
	page.See(causeOf(page, "part of the key"), "Have the flow add the value")

	page.Click(causeOf(page, `"w":"err`)+"button", "Retry")
	page.See("dialog .targets", "old.parquet: 3")
	page.Click(ready, "")
	page.See(".toast", "Stored 3 rows")
	page.See(".card header", "20,003 in all")
	expectMention(t, bed.Expect(200, "GET", "/data/old.parquet", ""), `"w_text":"err0"`)

	page.See(causeOf(page, "has its key"), "Add a column to it")
	bed.Expect(200, "PATCH", "/data/coarse.parquet?key=t,vat", "")
	page.Click(causeOf(page, "has its key")+"button", "Retry")
	page.Click(ready, "")
	page.See(".toast", "2 rows got past the cause")
	expectRows(t, bed, "coarse.parquet", 4)
}

func TestProblemsChangesATypeOnlyInTheFileThatItNames(t *testing.T) {
	bed, page := openProblems(t, testbed.Config{}, func(bed *testbed.Bed) {
		for _, file := range []string{"a", "b"} {
			bed.Expect(200, "POST", "/data/"+file+".parquet?key=id", `{"id":1,"state":1.5}`)
			bed.Expect(422, "POST", "/data/"+file+".parquet", `{"id":2,"state":"idle `+file+`"}`)
		}
	})
	page.Click("button", "Retry all")
	page.See("dialog .targets", "a.parquet: 1")
	page.See("dialog .targets", "b.parquet: 1")
	expectCount(page, "dialog input:not([type=radio])", 0)
	expectCount(page, "dialog .remedy", 2)
	page.Click(ready, "")
	page.See(".toast", "2 still set aside")

	page.Click(causeOf(page, "idle a")+"button", "Retry")
	page.Click("dialog label", "Change the column state to string")
	page.See("dialog .note", "Every value of state that a.parquet already holds")
	page.Click(ready, "")
	expectCount(page, ".causes > li", 1)
	expectBody(t, bed.Expect(200, "GET", "/data/a.parquet", ""), `[{"id":1,"state":"1.5"},{"id":2,"state":"idle a"}]`)
	expectBody(t, bed.Expect(200, "GET", "/data/b.parquet", ""), `[{"id":1,"state":1.5}]`)
}

func TestProblemsLeavesAloneTheRowsThatArriveWhileItAsks(t *testing.T) {
	bed, page := openProblems(t, testbed.Config{}, func(bed *testbed.Bed) {
		reject(bed, "a.parquet", "v", 0, 3)
		reject(bed, "a.parquet", "w", 3, 2)
	})
	page.Click("button", "Discard all")
	page.See("dialog h2", "Discard 5 rows?")
	reject(bed, "a.parquet", "v", 10, 4)
	page.See(".card header", "9 in all")
	page.Click("dialog button", "Discard")
	page.See(".toast", "Discarded 5 rows")
	page.See(".card header", "4 in all")

	page.Click(".causes button", "Retry")
	page.Click("dialog label", "with null")
	reject(bed, "a.parquet", "v", 20, 2)
	page.Click(ready, "")
	page.See(".toast", "Stored 4 rows")
	page.See(".badge", "2")
	expectRows(t, bed, "a.parquet", 5)
}

func TestProblemsKeepsTheFocusOffOtherRowsButtons(t *testing.T) {
	_, page := openProblems(t, testbed.Config{}, func(bed *testbed.Bed) { reject(bed, "a.parquet", "v", 0, 2) })
	page.TabTo("button", "Show rows")
	page.Press(browser.Enter)
	expectCount(page, ".rejections li", 2)
	for _, left := range []int{1, 0} {
		page.TabTo(`.rejections [aria-label="Discard"]`, "")
		page.Press(browser.Enter)
		page.TabTo("dialog .danger", "")
		page.Press(browser.Enter)
		expectCount(page, ".rejections li", left)
		page.Await(`document.activeElement.matches(".problems .card :not(button)")`)
		expectCount(page, ".badge", left)
	}
	page.See(".empty", "No rows are set aside")
}

func TestDroppedRowsShowInTheLogInHealthzAndOnThePage(t *testing.T) {
	bed, page := openProblems(t, testbed.Config{Args: []string{"--rejected-limit=20KB"}}, func(bed *testbed.Bed) {
		if reply := bed.Expect(200, "GET", "/healthz", ""); strings.Contains(reply.String(), "ropped") {
			t.Errorf("before any loss: %s", reply)
		}
		reject(bed, "a.parquet", "v", 0, 6000)
	})
	dropped := int(bed.Metric("parqflow_rejected_dropped"))
	expectMention(t, bed.Log(), "dropped for good")
	expectMention(t, bed.Expect(200, "GET", "/healthz", ""), fmt.Sprintf("%d rejected rows were dropped", dropped))
	page.See(".note", "dropped for lack of room")
	page.Click(".causes button", "Dismiss")
	expectCount(page, ".problems .note[data-tone=bad]", 0)
	if kept := int(bed.Metric("parqflow_rejected")); dropped == 0 || kept+dropped != 6000 || bed.Metric("parqflow_rejected_dropped") != 0 {
		t.Errorf("%d kept and %d dropped", kept, dropped)
	}
}

func TestProblemsClearsTheNodeAndTheBadgeWithTheLastRow(t *testing.T) {
	const flows = `[{"id":"in","type":"http in","method":"post","url":"/in","wires":[["file"]]},
		{"id":"file","type":"parquet file","filename":"a.parquet","types":"v:double"}]`
	bed, page := openProblems(t, testbed.Config{Flow: flows}, func(bed *testbed.Bed) { bed.Expect(422, "POST", "/in", `{"id":1,"v":"high"}`) })
	page.See(".statuses .row:has([data-fill=red])", "invalid")
	page.Click(".causes button", "Retry")
	page.Click(ready, "")
	page.See(".statuses", "no rows are set aside")
	expectCount(page, ".badge", 0)

	bed.Expect(204, "POST", "/in", `[{"id":2,"v":1.5},{"id":3,"v":"low"}]`)
	page.See(".statuses", "1 set aside")
	page.Click(`.causes [aria-label="Discard"]`, "")
	page.Click("dialog button", "Discard")
	page.See(".statuses", "no rows are set aside")
}

func TestProblemsRetriesTimesInTheirSpellingAndMessagesThroughMendedFlows(t *testing.T) {
	const flows = `[{"id":"in","type":"http in","method":"post","url":"/in","wires":[["code"]]},
		{"id":"code","type":"function","func":"if (msg.payload.v > 9) throw new Error('too high'); return msg;","wires":[["file"]]},
		{"id":"file","type":"parquet file","filename":"a.parquet","types":"t:timestamp","timezone":"UTC"}]`
	bed, page := openProblems(t, testbed.Config{Flow: flows}, func(bed *testbed.Bed) {
		bed.Expect(422, "POST", "/in", `{"t":"13|07|2026","v":1}`)
		bed.Expect(202, "POST", "/in", `{"t":"2026-07-14T00:00:00Z","v":10}`, "Prefer", "respond-async")
	})
	page.See(causeOf(page, "too high"), "Mend the node")
	page.Click(causeOf(page, "13|07")+"button", "Retry")
	page.Type("dialog .remedy [name=timeFormat]", "%d|%m|%Y")
	page.Click(ready, "")
	expectCount(page, ".causes > li", 1)

	bed.Expect(200, "POST", "/flows", strings.Replace(flows, "> 9", "> 99", 1))
	page.Click(".causes button", "Retry")
	page.Click(ready, "")
	page.See(".empty", "No rows are set aside")
	page.Click(".top a", "Data")
	page.See(".rows td", "2026-07-13")
	page.See(".rows td", "2026-07-14")
}

func TestTheBadgeCountsANodeThatThrows(t *testing.T) {
	const flows = `[{"id":"in","type":"http in","method":"post","url":"/in","wires":[["code"]]},
		{"id":"code","type":"function","func":"throw new Error('too high')"}]`
	_, page := openProblems(t, testbed.Config{Flow: flows}, func(bed *testbed.Bed) { bed.Expect(422, "POST", "/in", `{}`) })
	page.See(".figure", "Failing nodes1")
	page.See(".top .badge", "1")
}
