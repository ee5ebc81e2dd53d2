package web_test

import (
	"os"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/internal/testing/testbed/browser"
)

const flowWithSecret = `[{"id":"tab","type":"tab","label":"Plant"},
	{"id":"b","type":"mqtt-broker","name":"mine","broker":"127.0.0.1","autoConnect":false,"credentials":{"user":"me","password":"hunter2"}},
	{"id":"out","type":"mqtt out","z":"tab","x":300,"y":100,"broker":"b","topic":"t"},
	{"id":"f","type":"function","z":"tab","x":120,"y":200,"func":"return msg","outputs":2,"wires":[[],["out"]]}]`

func TestPageKeepsSecretsAndWiresThroughTyping(t *testing.T) {
	bed, page := openPage(t, testbed.Config{Flow: flowWithSecret})
	page.Click(`.node[data-type=function] .body`, "")
	page.Type(".inspector [name=outputs]", "10")
	page.Click(`.node[data-type="mqtt out"] .body`, "")
	page.Click(`[aria-label="Edit this mqtt-broker"]`, "")
	page.Type("dialog [name=password]", "x"+browser.Backspace)
	page.Click("dialog button", "Done")
	deploy(page)
	expectMention(t, readFile(t, bed.FlowFile()), "hunter2")
	expectCount(page, ".wire", 1)

	page.Click(`[aria-label="Edit this mqtt-broker"]`, "")
	page.Type("dialog [name=password]", "newer-secret")
	page.Click("dialog button", "Done")
	page.Click(".bar button", "Export")
	page.Await(`document.querySelector("dialog textarea")?.value.includes("__PWRD__")`)
	if exported := browser.Eval[string](page, `document.querySelector("dialog textarea").value`); strings.Contains(exported, "newer-secret") {
		t.Errorf("the export shows a password: %s", exported)
	}
}

func TestPageAsksBeforeItKeepsAChangedConfigNode(t *testing.T) {
	bed, page := openPage(t, testbed.Config{Flow: flowWithSecret})
	page.Click(".bar button", "Import")
	page.Type("dialog textarea", `[{"id":"b","type":"mqtt-broker","name":"theirs","broker":"127.0.0.1","autoConnect":false}]`)
	page.Click("dialog button", "Import")
	page.Click("dialog button", "Take the imported")
	deploy(page)
	expectMention(t, readFile(t, bed.FlowFile()), "theirs")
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
