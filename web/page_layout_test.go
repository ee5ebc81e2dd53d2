package web_test

import (
	"fmt"
	"testing"

	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/internal/testing/testbed/browser"
)

// expectInWindow checks that each visible element that fits a selector is whole in the window, and not squeezed.
func expectInWindow(page *browser.Page, selector string) {
	page.See(selector, "")
	page.Await(fmt.Sprintf(`%s.map(e => e.getBoundingClientRect()).every(r => r.width >= 24 && r.left >= 0 && r.right <= innerWidth)`, browser.Matching(selector, "")))
}

func TestPageEditsOnAPhoneInTheDark(t *testing.T) {
	inEachBrowser(t, func(t *testing.T) {
		bed, page := openPage(t, testbed.Config{Flow: twoTabs})
		page.Dark()
		page.Resize(390, 760)
		page.Reload()
		page.See(".node", "sum")
		expectInWindow(page, ".top a, .bar > button, .bar > .row button, .bar .tab")
		page.Await(`getComputedStyle(document.body).backgroundColor === "rgb(21, 25, 26)"`)
		screenshot(t, page, "canvas")
		rename(page, "f", "by-phone")
		expectInWindow(page, ".inspector input[name], .sheet, #node-f .body")
		screenshot(t, page, "form")
		page.Click(`[aria-label="Palette"]`, "")
		screenshot(t, page, "palette")
		page.Click(`.piece[data-type=json]`, "")
		expectInWindow(page, `.node[data-type=json] .body`)
		deploy(page)
		expectSaved(t, bed, "by-phone", `"type":"json"`)

		rename(page, "f", "mine")
		bed.Expect(200, "POST", "/flows", changed(readFile(t, bed.FlowFile()), "by-phone", "theirs"))
		page.Click(".outdated button", "Choose")
		expectInWindow(page, "dialog :is(button, label, pre)")
		screenshot(t, page, "conflict")
		page.Press(browser.Escape)
		importFlows(page, `[{"id":"far","type":"tab","label":"The farthest tab"}]`)
		expectInWindow(page, ".bar .tab[aria-current]")
		page.Resize(1400, 760)
		page.Await(`document.querySelector(".bar .tabs").scrollLeft === 0`)
		page.Resize(390, 760)
		expectInWindow(page, ".bar .tab[aria-current]")
	})
}

func TestPageSignsInAndBuildsAFlowByKeyboardAlone(t *testing.T) {
	inEachBrowser(t, func(t *testing.T) {
		bed, page := openPage(t, testbed.Config{Flow: `[]`, Env: withToken})
		expectFocus(page, "[name=token]")
		page.Press(pageToken + browser.Enter)
		page.See(".piece", "inject")
		page.Press("/mqtt in" + browser.Enter + browser.Enter)
		page.TabTo(`[aria-label="New mqtt-broker"]`, "")
		page.Press(browser.Enter)
		page.TabTo("dialog [name=broker]", "")
		page.Press("127.0.0.1")
		page.TabTo("dialog [name=port]", "")
		page.Press("1" + browser.Enter)
		expectFocus(page, ".inspector select[name=broker]")
		page.TabTo(".inspector [name=topic]", "")
		page.Press("plant/#" + browser.Escape + "/function" + browser.Enter + browser.Enter)
		page.TabTo(".inspector [name=outputs]", "")
		page.Press(browser.Escape + "/parquet file" + browser.Enter + browser.Enter + browser.Tab + "vat.parquet")
		page.Press(browser.Escape)
		page.Press(browser.Tab, browser.Shift)
		expectFocus(page, ".bar .primary")
		page.Press(browser.Enter)
		page.See(".bar button:disabled", "Deploy")
		expectFocus(page, ".canvas")
		expectCount(page, ".wire", 2)
		expectSaved(t, bed, `"topic":"plant/#"`, `"filename":"vat.parquet"`)
		screenshot(t, page, "built")
	})
}
