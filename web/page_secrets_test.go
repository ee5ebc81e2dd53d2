package web_test

import (
	"os"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/internal/testing/testbed/browser"
)

const flowWithSecret = `[{"id":"tab","type":"tab"},
	{"id":"r","type":"http request","z":"tab","x":200,"y":100,"url":"http://127.0.0.1/","authType":"basic","credentials":{"user":"me","password":"hunter2"},"wires":[[]]}]`

func export(page *browser.Page) string {
	page.Click(".bar button", "Export")
	page.See("dialog textarea", "")
	browser.Eval[any](page, `(e => { e.value = "All flows"; e.dispatchEvent(new Event("change")) })(document.querySelector("dialog select"))`)
	text := browser.Eval[string](page, `document.querySelector("dialog textarea").value`)
	page.Click("dialog button", "Close")
	return text
}

func copySelection(page *browser.Page) string {
	return browser.Eval[string](page, `new Promise(resolve =>
		document.dispatchEvent(Object.assign(new Event("copy"), {clipboardData: {setData: (_, text) => resolve(text)}})))`)
}

func TestPageKeepsTypedAndImportedSecretsOutOfAllThatItHandsOut(t *testing.T) {
	bed, page := openPage(t, testbed.Config{Flow: flowWithSecret})
	expectNoSecret := func() {
		t.Helper()
		pick(page, "r")
		all := copySelection(page) + export(page) + browser.Eval[string](page, "JSON.stringify([sessionStorage, localStorage])")
		if strings.Contains(all, "s3cret") || !strings.Contains(all, "__PWRD__") {
			t.Errorf("a secret shows in %s", all)
		}
	}
	page.Type(".inspector [name=env]", `[{"name":"KEY","type":"cred","value":"s3cret-env"`)
	expectNoSecret()
	page.Press(browser.Escape + browser.Escape)
	page.Type(".inspector [name=env]", `[{"name":"KEY","type":"cred","value":"s3cret-env"}]`)
	pick(page, "r")
	page.Type(".inspector [name=password]", "s3cret-typed")
	page.Type(".inspector [name=url]", "http://me:s3cret-url@127.0.0.1/")
	importFlows(page, `[{"id":"b","type":"mqtt-broker","broker":"127.0.0.1","autoConnect":false,"credentials":{"user":"plain","password":"s3cret-imported"}},
		{"id":"ask","type":"http request","url":"http://me:s3cret-both@127.0.0.1/query?u=me&p=s3cret-p&key=time&api_key=s3cret-key&token={{token}}"},
		{"id":"set","type":"change","z":"tab","x":400,"y":300,"rules":[{"t":"set","p":"headers.Authorization","pt":"msg","to":"Bearer s3cret-rule","tot":"str"}]},
		{"id":"odd","type":"cloud","apiKey":"s3cret-unknown","credentials":{"pin":"s3cret-pin"}}]`)
	expectNoSecret()
	deploy(page)
	expectSaved(t, bed, `"s3cret-env"`, `"s3cret-typed"`, ":s3cret-url@", `"s3cret-imported"`, `"s3cret-unknown"`, `"s3cret-pin"`)
	rename(page, "r", "again")
	pick(page, "set")
	page.Type(".inspector .rule [name=to]", "Bearer s3cret-retyped-rule")
	expectNoSecret()
	deploy(page)
	expectSaved(t, bed, "again", ":s3cret-both@", "p=s3cret-p&", "api_key=s3cret-key&", `s3cret-retyped-rule"`)
	served := bed.Expect(200, "GET", "/flows", "").String()
	expectMention(t, served, "key=time")
	expectMention(t, served, "token={{token}}")
	if strings.Contains(served, "s3cret") {
		t.Errorf("a secret shows in %s", served)
	}
	if got, want := strings.Count(export(page), "__PWRD__"), strings.Count(bed.Expect(200, "GET", "/flows", "").String(), "__PWRD__"); got != want {
		t.Errorf("the page masks %d values, and the server %d", got, want)
	}
	page.Click(`[aria-label=Undo]`, "")
	expectNoSecret()
}

func TestPageKeepsASecretOrAsksForItAgain(t *testing.T) {
	bed, page := openPage(t, testbed.Config{Flow: flowWithSecret})
	expectRefusal := func() {
		page.Click(".bar button:enabled", "Deploy")
		page.See(".inspector .note", "type it again")
		page.See(`.inspector [name=password][placeholder="type it again"]`, "")
	}
	pick(page, "r")
	page.Type(".inspector [name=password]", "x"+browser.Backspace)
	page.Press(browser.Escape + browser.Delete)
	page.Click(`[aria-label=Undo]`, "")
	rename(page, "r", "kept")
	deploy(page)
	expectSaved(t, bed, "kept", "hunter2")

	pick(page, "r")
	paste(page, copySelection(page))
	expectRefusal()
	page.Type(".inspector [name=password]", "of-the-copy")
	page.Reload()
	expectRefusal()
	page.Type(".inspector [name=password]", "typed-again")
	deploy(page)
	page.See(`.inspector [name=password][placeholder=unchanged]`, "")
	expectSaved(t, bed, "hunter2", "typed-again")

	pick(page, "r")
	page.Press(browser.Delete)
	deploy(page)
	page.Click(`[aria-label=Undo]`, "")
	expectRefusal()
}

func TestADeployDoesNotDropSecretsOrAHandEdit(t *testing.T) {
	bed := start(t, testbed.Config{Flow: `[{"id":"r","type":"http request","url":"http://me:hunter2@127.0.0.1/x"}]`})
	reply := bed.Expect(200, "GET", "/flows", "")
	exported := string(reply.Body)
	expectMention(t, exported, "http://me:__PWRD__@127.0.0.1/x")
	expectMention(t, bed.Expect(400, "POST", "/flows", strings.Replace(exported, `"r"`, `"copy"`, 1)), "type it again")
	bed.Expect(200, "POST", "/flows", strings.Replace(exported, "/x", "/y", 1))
	expectMention(t, readFile(t, bed.FlowFile()), "http://me:hunter2@127.0.0.1/y")

	rev := bed.Expect(200, "GET", "/flows", "").Header.Get("ETag")
	if err := os.WriteFile(bed.FlowFile(), []byte(`[{"half`), 0o600); err != nil {
		t.Fatal(err)
	}
	expectMention(t, bed.Expect(409, "POST", "/flows", exported, "If-Match", rev), "by hand")
	expectMention(t, readFile(t, bed.FlowFile()), "half")
}

func TestPageKeepsSecretHeadersOutOfExports(t *testing.T) {
	const stored = `"headers":[{"keyType":"Authorization","valueType":"other","valueValue":"Bearer s3cret-stored"}],"url"`
	bed, page := openPage(t, testbed.Config{Flow: changed(flowWithSecret, `"url"`, stored)})
	pick(page, "r")
	page.Type(".rule [name=valueValue][placeholder=hidden]", "x"+browser.Backspace)
	page.Click(".rules > button", "Add")
	page.Type(".rule:nth-child(2) [name=keyValue]", "X-API-Key")
	page.Type(".rule:nth-child(2) [name=valueValue]", "s3cret-typed")
	if all := export(page) + browser.Eval[string](page, "JSON.stringify([sessionStorage, localStorage])"); strings.Contains(all, "s3cret") {
		t.Errorf("a secret shows in %s", all)
	}
	deploy(page)
	expectSaved(t, bed, `s3cret-stored"`, `"s3cret-typed"`)
}
