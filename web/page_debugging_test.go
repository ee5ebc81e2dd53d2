package web_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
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

func TestLiveGivesTheLineOfEachKindOfError(t *testing.T) {
	bed := start(t, testbed.Config{Flow: flowOf(
		chain("text", function("\n\nthrow 'text'")),
		chain("awaited", function("await 1\nnull.x")),
		chain("timer", function("\nsetTimeout(() => {\n\nnope()}, 1)")),
		chain("start", function("return msg")+`,"initialize":"\nnull.x"`),
	)})
	for name, want := range map[string]string{"text": "On Message 3", "awaited": "On Message 2", "timer": "On Message 4", "start": "On Start 2"} {
		bed.Send("POST", "/"+name, "{}")
		testbed.Eventually(t, name+" to fail at "+want, func() bool {
			got := decode[struct{ Errors map[string]map[string]any }](t, bed.Expect(200, "GET", "/_api/live", "")).Errors[name+"1"]
			return fmt.Sprint(got["part"], " ", got["line"]) == want
		})
	}
}

func TestPageWarnsOfAFileNodeThatGetsNoName(t *testing.T) {
	_, page := openPage(t, testbed.Config{Flow: flowOf(
		chain("bare", `"parquet file"`),
		chain("named", function(`msg.filename = "a.parquet"; return msg`), `"json"`, `"parquet file"`),
	)})
	page.See("#node-bare1[data-finding=warning]", "no filename")
	expectCount(page, "[data-finding]", 1)
}

func TestPagePreviewsTheRowsOfTheLastMessage(t *testing.T) {
	bed, page := openPage(t, testbed.Config{Flow: flowOf(chain("in", `"parquet file","filename":"plant/{time:%Y}.parquet"`))})
	pick(page, "in1")
	page.See(".preview", "will show here")
	expectCount(page, ".inspector > .form > .field :is(input, select)[name]:not([aria-label=Type])", 6)
	bed.Expect(204, "POST", "/in", `[{"time":"2026-07-13T06:00:00Z","tank":"t-01","level":1.5},{"time":"2026-07-13T06:00:00Z","tank":"t-02","level":2.5}]`)
	page.See(".preview td", "t-02")
	screenshot(t, page, "preview")
	page.Type(".inspector [name=key]", "tnak")
	page.See(".preview .error", `"tnak" does not exist`)

	page.Type(".inspector [name=key]", "time,tank")
	page.Type(".inspector [name=filename]", "other.parquet")
	deploy(page)
	page.Reload()
	pick(page, "in1")
	page.See(".preview td", "t-01")
	if _, err := os.Stat(filepath.Join(bed.Data, "other.parquet")); err == nil {
		t.Error("the preview has written a file")
	}
}

func TestPreviewTakesTheOptionsOfTheURLAndOutlastsItsRequest(t *testing.T) {
	bed := start(t, testbed.Config{Flow: flowOf(changed(chain("in", `"parquet file","filename":"a.parquet","query":true`), `"url"`, `"rows":true,"url"`))})
	preview := func(changes string) testbed.Reply { return bed.Expect(200, "POST", "/_api/sample?node=in1", changes) }
	expectBody(t, preview(`{}`), `{}`)
	bed.Expect(204, "POST", "/in?nullValues=n/a", "id;v\n1;2,5\n2;n/a\n", "Content-Type", "text/csv")
	expectMention(t, preview(`{}`), `[["1","2.5"],["2",null]]`)
	expectMention(t, preview(`{"receivedColumn":"came"}`), `"came"`)
	expectMention(t, preview(`{"timezone":"Nowhere"}`), `"problem"`)
	bed.Expect(204, "POST", "/in", "id,v\n"+strings.Repeat("3,4.5\n", 100_000), "Content-Type", "text/csv")
	expectMention(t, preview(`{}`), "was not kept")
	bed.Expect(400, "POST", "/_api/sample?node=in1", `[]`)
}
