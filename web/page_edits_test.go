package web_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/internal/testing/testbed/browser"
)

// twoTabs has a broker that two tabs use, and a subflow with an instance on the second.
const twoTabs = `[{"id":"tab","type":"tab","label":"Plant"},{"id":"tab2","type":"tab","label":"Yard"},
	{"id":"b","type":"mqtt-broker","name":"mine","broker":"127.0.0.1","autoConnect":false,"credentials":{"user":"me","password":"hunter2"}},
	{"id":"sub","type":"subflow","name":"Inner","in":[{"x":40,"y":40,"wires":[{"id":"inner"}]}],"out":[]},
	{"id":"inner","type":"debug","z":"sub","name":"old inside","x":200,"y":40,"wires":[]},
	{"id":"use","type":"subflow:sub","z":"tab2","x":200,"y":100,"wires":[]},
	{"id":"f","type":"function","z":"tab","name":"sum","x":120,"y":200,"func":"return msg","outputs":2,"wires":[[],["out"]]},
	{"id":"look","type":"debug","z":"tab","name":"look","x":340,"y":300,"wires":[]},
	{"id":"out","type":"mqtt out","z":"tab","x":300,"y":100,"broker":"b","topic":"t"}]`

// changed returns flows with each old text replaced by the new one after it.
func changed(flows string, oldNew ...string) string {
	return strings.NewReplacer(oldNew...).Replace(flows)
}

// savedFlows is the flow file without its white space.
func savedFlows(t *testing.T, bed *testbed.Bed) string {
	return strings.Join(strings.Fields(readFile(t, bed.FlowFile())), "")
}

func expectSaved(t *testing.T, bed *testbed.Bed, parts ...string) {
	t.Helper()
	for _, part := range parts {
		expectMention(t, savedFlows(t, bed), part)
	}
}

func pick(page *browser.Page, id string) { page.Click("#node-"+id+" .body", "") }

func rename(page *browser.Page, id, name string) {
	pick(page, id)
	page.Type(".inspector [name=name]", name)
}

func expectFocus(page *browser.Page, selector string) {
	page.Await(fmt.Sprintf("document.activeElement.matches(%q)", selector))
}

// choose answers the dialog's question about the node with an id.
func choose(page *browser.Page, id, answer string) {
	page.Click(fmt.Sprintf(".version label:has([name=%q])", id), answer)
}

func TestPageMergesEditsOfDifferentNodesWithoutAsking(t *testing.T) {
	bed, page := openPage(t, testbed.Config{Flow: twoTabs})
	at := page.Find("#node-look .body", "")
	page.Drag(at, browser.Point{X: at.X, Y: at.Y + 100}, 2)
	wire(page, "function", "debug")
	rename(page, "out", "sen")
	bed.Expect(200, "POST", "/flows", changed(twoTabs, `"name":"look"`, `"name":"seen"`, `[[],["out"]]`, `[["out"],["out"]]`, `"x":300`, `"x":320`))
	page.See(".node", "seen")
	page.Press("der")
	page.Press("s", browser.Ctrl)
	page.See(".bar button:disabled", "Deploy")
	expectFocus(page, ".inspector [name=name]")
	expectSaved(t, bed, `"name":"seen","x":340,"y":400`, `"wires":[["out","look"],["out"]]`, `"x":320`, `"name":"sender"`, "hunter2")

	// Undo takes back one's own edits, and none of theirs.
	for range 4 {
		page.Click(`[aria-label=Undo]`, "")
	}
	deploy(page)
	expectSaved(t, bed, `"name":"seen","x":340,"y":300`, `"wires":[["out"],["out"]]`, `"topic":"t","wires":[]}`)
}

func TestPageAsksOnlyAboutNodesThatBothHaveChanged(t *testing.T) {
	bed, page := openPage(t, testbed.Config{Flow: twoTabs})
	rename(page, "look", "my-look")
	rename(page, "out", "my-out")
	rename(page, "f", "my-sum")
	page.Click(".tab", "Yard")
	dropNode(page, "json", 500, 400)
	bed.Expect(200, "POST", "/flows", changed(twoTabs, `"look","x"`, `"their-look","x"`, `"sum"`, `"their-sum"`, "old inside", "their-inside",
		`{"id":"tab2","type":"tab","label":"Yard"},`, "", `{"id":"use","type":"subflow:sub","z":"tab2","x":200,"y":100,"wires":[]},`, ""))
	page.See(".outdated", "Someone else")
	page.Click(".bar button", "Deploy")
	expectCount(page, ".version", 3)
	page.See(".differences", "their-look")
	page.Click("dialog button", "Merge and deploy")
	page.See("dialog .error", "Choose")
	choose(page, "look", "Keep theirs")
	choose(page, "f", "Keep mine")
	choose(page, "tab2", "Keep mine")
	screenshot(t, page, "conflict")
	page.Click("dialog button", "Merge and deploy")
	page.See(".bar button:disabled", "Deploy")
	expectSaved(t, bed, "their-look", "my-sum", "my-out", "their-inside", `"id":"use"`, `"type":"json"`)

	page.Click(`[aria-label=Undo]`, "")
	page.See(".node", "my-look")
	page.See(".node", "their-sum")
}

func TestPageKeepsAnOpenConfigDialogThroughADeployAndAReload(t *testing.T) {
	bed, page := openPage(t, testbed.Config{Flow: twoTabs})
	pick(page, "out")
	page.Click(`[aria-label="Edit this mqtt-broker"]`, "")
	bed.Expect(200, "POST", "/flows", changed(twoTabs, `"autoConnect"`, `"port":1999,"autoConnect"`))
	page.Await(`document.querySelector("dialog [name=port]").value === "1999"`)
	page.Type("dialog [name=name]", "cancelled")
	page.Click("dialog button", "Cancel")
	page.See(".bar button:disabled", "Deploy")

	page.Click(`[aria-label="Edit this mqtt-broker"]`, "")
	page.Type("dialog [name=name]", "renamed")
	bed.Expect(200, "POST", "/flows", changed(twoTabs, `"autoConnect"`, `"port":1999,"autoConnect"`, `"look","x"`, `"seen","x"`))
	page.Reload()
	page.See(".node", "seen")
	deploy(page)
	expectSaved(t, bed, `"name":"renamed"`, `"port":1999`, `"id":"out"`, "hunter2")
}

func TestPageKeepsADraftAndItsTab(t *testing.T) {
	inEachBrowser(t, func(t *testing.T) {
		bed, page := openPage(t, testbed.Config{Flow: twoTabs})
		page.Click(".tab", "Yard")
		page.Reload()
		page.See(".tab[aria-current]", "Yard")
		rename(page, "use", "drafted")
		page.Reload()
		page.See(".node", "drafted")
		page.Click(".bar button", "Discard")
		page.Reload()
		page.See(".node", "Inner")

		// A browser tab that is opened anew has only what the closed one has left.
		rename(page, "use", "left-behind")
		page.Visit(bed.URL + "/healthz")
		browser.Eval[any](page, "sessionStorage.clear()")
		page.Visit(bed.URL)
		page.See(".node", "left-behind")
		deploy(page)
		expectSaved(t, bed, "left-behind")
		page.Await("localStorage.length === 0")
	})
}

func TestPageRefusesToDeployAFieldThatIsNotJSON(t *testing.T) {
	bed, page := openPage(t, testbed.Config{Flow: twoTabs})
	const half = `[{"name": "SITE", "type": "str" "value": "north"}]`
	page.Type(".inspector [name=env]", half)
	pick(page, "look")
	page.Reload()
	page.Click(".bar button:enabled", "Deploy")
	page.See(".toast", "Not deployed")
	page.See(".inspector .note", "Environment is not valid JSON")
	page.Await(fmt.Sprintf(`document.querySelector("[name=env][aria-invalid]").value === %q`, half))
	page.Type(".inspector [name=env]", changed(half, `"str"`, `"str",`))
	deploy(page)
	expectSaved(t, bed, `"value":"north"`)
}

func TestPageAsksBeforeItOverwritesAHandEdit(t *testing.T) {
	bed, page := openPage(t, testbed.Config{Flow: twoTabs})
	rename(page, "look", "mine-now")
	if err := os.WriteFile(bed.FlowFile(), []byte(`[{"half`), 0o600); err != nil {
		t.Fatal(err)
	}
	page.Click(".bar button", "Deploy")
	page.See("dialog", "edited by hand")
	expectSaved(t, bed, "half")
	page.Click("dialog button", "Replace the file")
	page.See(".bar button:disabled", "Deploy")
	expectSaved(t, bed, "mine-now", "hunter2")
}

func TestPageImportAsksAboutWhatTheFlowsHaveAlready(t *testing.T) {
	bed, page := openPage(t, testbed.Config{Flow: twoTabs})
	for text, reason := range map[string]string{
		`[{"id":"a","type":"debug"`:                       "it is not JSON",
		`[{"id":"a","type":"debug","wires":["b"]}]`:       "node 1 has wires",
		`[{"id":"a","type":"subflow","in":[null]}]`:       "node 1 has a damaged input",
		`[{"id":"a","type":"x"},{"id":"a","type":"tab"}]`: "node 2 has the id",
		`null`: "node 1 lacks an id",
	} {
		importFlows(page, text)
		page.See("dialog .error", reason)
		page.Click("dialog button", "Cancel")
	}
	importFlows(page, changed(twoTabs, "hunter2", "__PWRD__", `"mine"`, `"imported"`, "old inside", "new-inside", `"look","x"`, `"unwanted","x"`))
	expectCount(page, ".version", 4)
	choose(page, "tab", "Keep mine")
	choose(page, "tab2", "Keep both")
	choose(page, "b", "Take the imported")
	choose(page, "sub", "Take the imported")
	page.Click("dialog button", "Import")
	deploy(page)
	expectSaved(t, bed, "imported", "new-inside", "hunter2", `"name":"look"`)
	for part, times := range map[string]int{`"Plant"`: 1, `"Yard"`: 2, `"subflow:sub"`: 2, `"mqtt-broker"`: 1, "oldinside": 0} {
		if got := strings.Count(savedFlows(t, bed), part); got != times {
			t.Errorf("%s is there %d times, want %d", part, got, times)
		}
	}
}

func importFlows(page *browser.Page, text string) {
	page.Click(".bar button", "Import")
	page.See("dialog textarea", "")
	browser.Eval[any](page, fmt.Sprintf(`document.querySelector("dialog textarea").value = %q`, text))
	page.Click("dialog button", "Import")
}

func TestPageWarnsBeforeItDeletesWhatOthersUse(t *testing.T) {
	bed, page := openPage(t, testbed.Config{Flow: changed(twoTabs, `{"id":"b",`, `{"id":"odd","type":"s7 endpoint"},{"id":"b",`)})
	page.Click(".configs button", "s7 endpoint")
	page.Click(`.inspector [aria-label=Delete]`, "")
	page.Click(".configs button", "mine")
	page.Click(`.inspector [aria-label=Delete]`, "")
	page.See("dialog", "used by 1 node")
	page.Click("dialog button", "Cancel")
	page.Click(".tab", "Inner")
	page.Click(`[aria-label="Delete the tab"]`, "")
	page.See("dialog", "1 instance of it on Yard")
	page.Click("dialog button", "Delete")
	page.Click(`[aria-label=Undo]:enabled`, "")
	deploy(page)
	expectSaved(t, bed, `"id":"use"`, `"id":"inner"`, "hunter2")
	if strings.Contains(savedFlows(t, bed), "s7") {
		t.Error("the unknown config node is still there")
	}
}

func TestPageKeepsWiresThroughTypingAndPastesApart(t *testing.T) {
	bed, page := openPage(t, testbed.Config{Flow: twoTabs})
	pick(page, "f")
	page.Type(".inspector [name=outputs]", "10")
	pick(page, "look")
	for range 2 {
		paste(page, `[{"id":"look","type":"debug","name":"look","x":340,"y":300}]`)
	}
	expectCount(page, ".node", 5)
	deploy(page)
	expectSaved(t, bed, `"wires":[[],["out"]]`, `"x":340,"y":360`, `"x":340,"y":420`)
}

// paste stands in for the system's clipboard, which a headless browser lacks.
func paste(page *browser.Page, text string) {
	browser.Eval[any](page, fmt.Sprintf(`document.dispatchEvent(Object.assign(new Event("paste"), {clipboardData: {getData: () => %q}}))`, text))
}
