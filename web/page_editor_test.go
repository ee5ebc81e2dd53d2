package web_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/internal/testing/testbed/browser"
)

func dropNode(page *browser.Page, kind string, x, y float64) {
	page.Drag(page.Find(fmt.Sprintf(".piece[data-type=%q]", kind), ""), browser.Point{X: x, Y: y}, 4)
	page.See(".inspector h2", kind)
}

func wire(page *browser.Page, from, to string) {
	page.Drag(page.Find(fmt.Sprintf(`.node[data-type=%q] [data-port="0"]`, from), ""), page.Find(fmt.Sprintf(".node[data-type=%q] .body", to), ""), 4)
}

func deploy(page *browser.Page) {
	page.Click(".bar button:enabled", "Deploy")
	page.See(".bar button:disabled", "Deploy")
}

func TestANewFileInNodePassesOnOnlyNewRows(t *testing.T) {
	bed, page := openPage(t, testbed.Config{Flow: `[]`})
	page.Click(".piece", "file in")
	deploy(page)
	if flows := string(bed.Expect(200, "GET", "/flows", "").Body); !regexp.MustCompile(`"newRows":\s*true`).MatchString(flows) {
		t.Errorf("deployed %s", flows)
	}
}

func TestPageEditsFromTheKeyboard(t *testing.T) {
	bed, page := openPage(t, testbed.Config{Flow: `[]`})
	page.See(".piece", "inject")
	page.Press("/inject" + browser.Enter + "/debug" + browser.Enter)
	expectCount(page, ".wire", 1)
	page.Press(browser.Enter + "Look" + browser.Escape)
	page.See(".node .label", "Look")
	page.Press(browser.Delete)
	expectCount(page, ".wire", 0)
	page.Press("z", browser.Ctrl)
	expectCount(page, ".wire", 1)
	page.Press("s", browser.Ctrl)
	page.See(".bar button:disabled", "Deploy")
	page.Press(browser.ArrowRight + " ")
	page.Click(".side .tab", "Debug")
	page.See(".debug-lines li", "Look")
	expectMention(t, readFile(t, bed.FlowFile()), "Look")
}

func TestPageDeployKeepsWhatItDoesNotKnow(t *testing.T) {
	const flows = `[
		{"id":"tab","type":"tab","label":"One"},
		{"id":"sub","type":"subflow","name":"Inner","in":[{"x":40,"y":40,"wires":[{"id":"inner"}]}],"out":[{"x":400,"y":40,"wires":[{"id":"inner","port":0}]}]},
		{"id":"inner","type":"json","z":"sub","x":200,"y":40,"wires":[[]]},
		{"id":"use","type":"subflow:sub","z":"tab","x":200,"y":200,"wires":[[]]},
		{"id":"odd","type":"modbus read","z":"tab","x":200,"y":100,"serial":12345678901234567891,"deep":{"a":[null]},"wires":[[]]},
		{"id":"broker","type":"mqtt-broker","broker":"127.0.0.1","extra":true,"credentials":{"password":"hunter2"}}]`
	bed, page := openPage(t, testbed.Config{Flow: flows})
	at := page.Find("#node-odd .body", "")
	page.Drag(at, browser.Point{X: at.X + 100, Y: at.Y}, 4)
	deploy(page)
	parse := func(text string) (parsed any) {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(&parsed); err != nil {
			t.Fatal(err)
		}
		return parsed
	}
	if diff := cmp.Diff(parse(strings.Replace(flows, `"x":200,"y":100`, `"x":300,"y":100`, 1)), parse(readFile(t, bed.FlowFile()))); diff != "" {
		t.Error(diff)
	}
	page.Click(".bar button", "Export")
	page.Await(`(text => text.includes("modbus") && !text.includes("hunter2"))(document.querySelector("dialog textarea")?.value ?? "")`)
}

func TestPageKeepsASwitchsWiresWithItsRules(t *testing.T) {
	bed, page := openPage(t, testbed.Config{Flow: `[
		{"id":"s","type":"switch","rules":[{"t":"gt","v":"80","vt":"num"},{"t":"else"}],"outputs":2,"wires":[["hot"],["rest"]]},
		{"id":"hot","type":"debug"},{"id":"rest","type":"debug"}]`})
	page.Click("#node-s .body", "")
	page.Click(".rules button", "Add")
	page.Type(".rule:nth-child(3) [name=v]", "off")
	page.Click(`.rule [aria-label="Move up"]`, "")
	page.Click(`.rule:first-child [aria-label="Remove"]`, "")
	deploy(page)
	saved := strings.Join(strings.Fields(readFile(t, bed.FlowFile())), "")
	expectMention(t, saved, `"rules":[{"t":"eq","v":"off","vt":"str"},{"t":"else"}],"outputs":2,"wires":[[],["rest"]]`)
}

const threeSteps = `[
	{"id":"tab","type":"tab"},
	{"id":"in","type":"http in","z":"tab","method":"post","url":"/in","x":120,"y":100,"wires":[["a"]]},
	{"id":"a","type":"function","z":"tab","func":"msg.payload.n += 1; return msg;","x":300,"y":200,"wires":[["b"]]},
	{"id":"b","type":"function","z":"tab","func":"msg.payload.n *= 10; return msg;","x":480,"y":200,"wires":[["out"]]},
	{"id":"out","type":"http response","z":"tab","x":660,"y":100,"wires":[]}]`

func selectBothFunctions(page *browser.Page) {
	page.Click("#node-a .body", "")
	page.Click("#node-b .body", "", browser.Shift)
	page.See(".inspector h2", "2 nodes")
}

func TestPageMakesMovesAndRemovesAGroup(t *testing.T) {
	bed, page := openPage(t, testbed.Config{Flow: threeSteps})
	selectBothFunctions(page)
	page.Press("g", browser.Ctrl)
	page.Type(".inspector [name=name]", "Sums")
	page.Click("#node-in .body", "")
	at := page.Find(".group text", "Sums")
	page.Drag(at, browser.Point{X: at.X, Y: at.Y + 100}, 4)
	deploy(page)
	saved := strings.Join(strings.Fields(readFile(t, bed.FlowFile())), "")
	for _, part := range []string{`"name":"Sums"`, `"nodes":["a","b"]`, `"x":300,"y":300`, `"x":480,"y":300`} {
		expectMention(t, saved, part)
	}
	page.Click(".inspector button", "Ungroup")
	expectCount(page, ".group", 0)
	page.Press("z", browser.Ctrl)
	expectCount(page, ".group", 1)
	page.Press(browser.Delete)
	expectCount(page, ".group, .node", 2)
}

func TestPageMakesASubflowThatDoesTheSame(t *testing.T) {
	bed, page := openPage(t, testbed.Config{Flow: threeSteps})
	selectBothFunctions(page)
	page.Click(".inspector button", "Group")
	page.Click(".inspector button", "Make a subflow")
	expectCount(page, ".group, .node", 3)
	deploy(page)
	expectBody(t, bed.Expect(200, "POST", "/in", `{"n":1}`), `{"n":20}`)
	page.Click(".tab", "Subflow 1")
	expectCount(page, ".group, .node", 5)
	expectCount(page, ".wire", 3)
}

func TestPagePansAndWiresByTouch(t *testing.T) {
	_, page := openPage(t, testbed.Config{Flow: `[{"id":"a","type":"inject","x":150,"y":100},{"id":"b","type":"debug","x":450,"y":200}]`})
	page.Resize(820, 1100)
	before := page.Find("#node-b .body", "")
	page.Swipe(browser.Point{X: 300, Y: 700}, browser.Point{X: 360, Y: 800})
	after := page.Find("#node-b .body", "")
	if after != (browser.Point{X: before.X + 60, Y: before.Y + 100}) {
		t.Errorf("the node went from %v to %v", before, after)
	}
	page.Swipe(page.Find(`#node-a [data-port="0"]`, ""), after)
	expectCount(page, ".wire", 1)
	page.Click(`[aria-label="Palette"]`, "")
	piece := page.Find(`.piece[data-type="mqtt in"]`, "")
	page.Swipe(piece, browser.Point{X: 600, Y: piece.Y})
	page.See(".node", "mqtt in")
}
