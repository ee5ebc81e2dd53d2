package web_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/internal/testing/testbed/browser"
)

// look saves pictures of what is in view, wide and on a phone, and fails if a part does not fit the phone.
func look(t *testing.T, page *browser.Page, name string) {
	t.Helper()
	page.Await(`!document.querySelector(".loads[aria-busy]")?.checkVisibility()`)
	screenshot(t, page, name+"-wide")
	page.Resize(390, 1500)
	page.Await(`innerWidth === 390 && [...document.querySelectorAll("html, .content, .card, .dialog-body, .plot")].every(e => e.scrollWidth <= e.clientWidth + 1)`)
	screenshot(t, page, name+"-phone")
	page.Resize(1400, 1200)
}

// pressOn goes back with Shift+Tab where it can, since Tab past the end of the page leaves it in Firefox.
func pressOn(page *browser.Page, selector, text string) {
	page.See(selector, text)
	isBehind := "document.activeElement.compareDocumentPosition(" + browser.Matching(selector, text) + "[0]) & Node.DOCUMENT_POSITION_PRECEDING"
	for step := 0; step < 200 && browser.Eval[int](page, isBehind) != 0; step++ {
		page.Press(browser.Tab, browser.Shift)
	}
	page.TabTo(selector, text)
	page.Press(browser.Enter)
}

func TestDataAndProblemsWorkOnAPhoneAndByKeyboard(t *testing.T) {
	inEachBrowser(t, func(t *testing.T) {
		bed := testbed.Start(t, testbed.Config{})
		page := visit(t, bed.URL+"/#/data")
		page.Resize(1400, 1200)
		pressOn(page, ".welcome button", "MQTT")
		look(t, page, "welcome")

		postCSV(bed, "plant/vat.parquet?key=t,vat&partition=day", linesOf("t,vat,temp,total", 3000, func(i int) string {
			at := monday.Add(time.Duration(i/3) * 5 * time.Minute).Format(time.RFC3339)
			return fmt.Sprintf("%s,vat-%d,%.2f,%d", at, i%3, 70+float64(i%3)+2*math.Sin(float64(i)/200), 17_394_000+i*(1+i%3))
		}))
		page.See(".plot svg", "")
		reject(bed, "plant/line1/meters.parquet", "v", 0, 1200)
		bed.Expect(422, "POST", "/data/plant/vat.parquet", `{"t":"2026-07-13T00:00:00Z","temp":1}`)
		pressOn(page, "button", "Add a filter")
		page.TabTo("dialog [name=value]", "")
		look(t, page, "filter")
		page.Press("vat-1" + browser.Enter)
		page.See(".card", "of 1,000")
		pressOn(page, ".chip.chosen", "vat is vat-1")
		page.See(".card", "of 3,000")
		page.TabTo(".plot", "")
		page.Press(browser.ArrowLeft)
		page.See(".tip .pointed", "vat-0")
		page.Press(browser.ArrowDown)
		page.See(".tip .pointed", "vat-1")
		look(t, page, "explore")

		offer(t, page, "vat.csv", vats(20))
		page.See("dialog td", "vat-1")
		look(t, page, "load")
		page.Press(browser.Escape)
		pressOn(page, ".switcher a", "Upkeep")
		pressOn(page, `[aria-label="Change the retention"]`, "")
		page.TabTo("dialog [name=retainSize]", "")
		page.Press("1KB")
		page.See("dialog .note", "will be removed")
		look(t, page, "retention")
		page.Press(browser.Escape)
		look(t, page, "upkeep")

		page.Dark()
		pressOn(page, ".top a", "Problems")
		pressOn(page, ".causes button", "Show rows")
		page.See(".rejections li", "")
		look(t, page, "problems")
		pressOn(page, ".causes button", "Retry")
		page.See(ready, "")
		look(t, page, "retry")
		pressOn(page, ready, "")
		page.See(".toast", "Stored 1,200 rows")

		page.Resize(390, 800)
		pressOn(page, ".top a", "Data")
		pressOn(page, ".unfold", "2 datasets")
		page.Press("meters" + browser.Enter)
		page.See("h1", "meters.parquet")
		expectCount(page, ".datasets a", 0)
	})
}
