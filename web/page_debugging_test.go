package web_test

import (
	"fmt"
	"testing"

	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/internal/testing/testbed/browser"
)

func TestPageIndentsCodeAndLetsTheKeyboardLeave(t *testing.T) {
	inEachBrowser(t, func(t *testing.T) {
		_, page := openPage(t, testbed.Config{Flow: threeSteps})
		expectCode := func(code string) { page.Await(fmt.Sprintf(`document.querySelector("[name=func]").value === %q`, code)) }
		pick(page, "a")
		page.Type("[name=func]", "if (a) {"+browser.Enter+"b()"+browser.Enter+"}"+browser.Enter+browser.Tab+"c")
		expectCode("if (a) {\n  b()\n}\n  c")
		page.See(".line-numbers", "1\n2\n3\n4")
		page.Press("a", browser.Ctrl)
		page.Press(browser.Tab, browser.Shift)
		expectCode("if (a) {\nb()\n}\nc")
		page.Press(browser.Tab)
		expectCode("  if (a) {\n  b()\n  }\n  c")
		page.Press(browser.Escape + browser.Tab)
		expectFocus(page, ".inspector :not([name=func])")
		page.Click(`[aria-label="Enlarge On Message"]`, "")
		page.Await(`document.activeElement.clientWidth > 1200`)
		page.Press(browser.Escape)
		expectCount(page, ".expanded", 0)
	})
}

func TestPageShowsAnErrorOnItsNodeAndAtItsLine(t *testing.T) {
	const code = `let a = 1;\nlet b = 2;\nmsg.payload.absent.n = a + b;\nreturn msg;`
	bed, page := openPage(t, testbed.Config{Flow: changed(threeSteps, "msg.payload.n += 1; return msg;", code)})
	bed.Expect(422, "POST", "/in", "{}")
	page.See("#node-a[data-failing] .status[data-fill=red]", "line 3")
	pick(page, "a")
	page.See(`.code[data-line="3"] .fault`, "TypeError")
	screenshot(t, page, "thrown")

	page.Type("[name=func]", "let a = 1;"+browser.Enter+"let b = = 2;")
	page.See(`.code[data-line="2"] .fault`, "Unexpected token")
	page.Type("[name=func]", `throw new Error("still")`)
	expectCount(page, ".code[data-line]", 0)
	selectBothFunctions(page)
	page.Click(".inspector button", "Make a subflow")
	deploy(page)
	expectCount(page, "[data-failing]", 0)
	bed.Expect(422, "POST", "/in", "{}")
	page.See(`.node[data-category=subflow][data-failing]`, "still")
	page.Click(".tab", "Subflow 1")
	page.See("#node-a[data-failing]", "line 1")
}

func TestPageWarnsOfAFileNodeThatGetsNoName(t *testing.T) {
	_, page := openPage(t, testbed.Config{Flow: flowOf(
		chain("bare", `"parquet file"`),
		chain("named", function(`msg.filename = "a.parquet"; return msg`), `"json"`, `"parquet file"`),
	)})
	page.See("#node-bare1[data-finding=warning]", "no filename")
	expectCount(page, "[data-finding]", 1)
}
