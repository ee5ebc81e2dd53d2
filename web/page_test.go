package web_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/testing/bench/plant"
	"github.com/parqflow/parqflow/internal/testing/mosquitto"
	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/internal/testing/testbed/browser"
)

func TestPageBuildsAnMQTTFlowByDragging(t *testing.T) {
	broker := mosquitto.ForTest(t)
	bed, page := openPage(t, testbed.Config{Flow: `[{"id":"tab","type":"tab","label":"Plant"}]`})
	dropNode(page, "mqtt in", 400, 250)
	page.Type(".inspector [name=topic]", "plant/#")
	page.Click(".bar button:enabled", "Deploy")
	page.See(".toast", "Not deployed")
	page.Click(".node[data-finding=error] .body", "")
	page.Click(`[aria-label="New mqtt-broker"]`, "")
	page.Type("dialog [name=broker]", "127.0.0.1")
	page.Type("dialog [name=port]", fmt.Sprint(broker.Port))
	page.Click("dialog button", "Add")
	dropNode(page, "parquet file", 700, 300)
	page.Type(".inspector [name=filename]", "plant/vat.parquet")
	page.Type(".inspector [name=key]", plant.Key)
	wire(page, "mqtt in", "parquet file")
	deploy(page)
	page.See(".node .status[data-fill=green]", "connected")

	if err := broker.Publish(mosquitto.Text("plant/vat", string(plant.Rows{To: 800}.JSON()))); err != nil {
		t.Fatal(err)
	}
	page.See(".node .rate", "/s")
	page.See(".node .status", "800 rows written")
	page.Click(".top a", "Data")
	page.See(".figure", "800")
	page.See(".rows td", "vat-08")
	expectCount(page, ".latest tbody tr", plant.Sections)
	page.See(".card", "1–25 of 800")
	expectMention(t, readFile(t, bed.FlowFile()), "plant/#")
}

func TestPageKeepsMarkupAsText(t *testing.T) {
	const markup = `<img src=x onerror=alert(1) class=planted>`
	bed, page := openPage(t, testbed.Config{Flow: strings.ReplaceAll(`[
		{"id":"tab","type":"tab","label":"@"},
		{"id":"in","type":"http in","z":"tab","name":"@","method":"post","url":"/in","wires":[["file","debug"]]},
		{"id":"file","type":"parquet file","z":"tab","filename":"@.parquet","key":"t,tag"},
		{"id":"debug","type":"debug","z":"tab","active":true,"tostatus":true},
		{"id":"odd","type":"@","z":"tab","x":400,"y":300,"wires":[]}]`, "@", markup)})
	page.See(".tab", markup)
	bed.Expect(204, "POST", "/in", strings.ReplaceAll(`{"t":"2026-07-13T00:00:00Z","tag":"@","@":1.5}`, "@", markup))
	bed.Expect(422, "POST", "/in", strings.ReplaceAll(`{"t":"2026-07-13T00:00:01Z","tag":"@","@":"@"}`, "@", markup))
	page.See(".inspector .note", markup)
	page.Click(".side .tab", "Debug")
	page.See(".debug-lines pre", markup)
	page.Click(".top a", "Data")
	for _, selector := range []string{"h1", ".rows th", ".rows td", ".panel-title", ".card footer .chip"} {
		page.See(selector, markup)
	}
	page.Click(".top a", "Problems")
	page.See(".causes b", markup)
	page.Await(`!document.querySelector(".planted")`)
}

func TestPageSignsInAndLoadsAFile(t *testing.T) {
	bed, page := openPage(t, testbed.Config{Env: []string{"PARQFLOW_TOKEN=open-sesame"}})
	page.Type("[name=token]", "wrong"+browser.Enter)
	page.See(".error", "not the token")
	page.Type("[name=token]", "open-sesame"+browser.Enter)
	page.Click(".top a", "Data")
	page.See(".welcome code", "Authorization")

	path := filepath.Join(bed.Home, "logger.csv")
	if err := os.WriteFile(path, []byte("time;level;note\n2026-07-13T00:00:00Z;1,5;=cmd\n2026-07-13T00:01:00Z;2,5;ok\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	page.Choose(".data input[type=file]", path)
	page.See("dialog th", "leveldouble")
	page.Click("dialog button", "Load")
	page.Click("dialog button", "Close")
	page.See("h1", "logger.parquet")
	expectMention(t, browser.Eval[string](page, `fetch(document.querySelector("a[href*='format=csv']").href).then(reply => reply.text())`), "1.5,'=cmd")
	page.Click(".top button", "Sign out")
	page.See("dialog", "Sign in")
}
