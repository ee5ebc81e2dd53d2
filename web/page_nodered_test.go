package web_test

import (
	"net/http"
	"testing"

	"github.com/parqflow/parqflow/internal/testing/nodered"
	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/internal/testing/testbed/browser"
	"github.com/parqflow/parqflow/internal/testing/testenv"
)

func TestAnExportOfThePageDoesTheSameInNodeRED(t *testing.T) {
	t.Setenv("PARQFLOW_NODE_RED", testenv.Program(t, "node-red"))
	bed, page := openPage(t, testbed.Config{Flow: changed(threeSteps, `"z":"tab",`, "", `{"id":"tab","type":"tab"},`,
		`{"id":"broker","type":"mqtt-broker","broker":"127.0.0.1","autoConnect":false,"credentials":{"password":"hunter2"}},`)})
	selectBothFunctions(page)
	page.Click(".inspector button", "Group")
	page.Click(".inspector button", "Make a subflow")
	page.Press(browser.Escape + "/http in" + browser.Enter)
	page.Type(".inspector [name=url]", "/made")
	page.Press(browser.Escape + "/template" + browser.Enter)
	page.Type(".inspector [name=template]", "made here")
	page.Press(browser.Escape + browser.Escape + "/http response" + browser.Enter)
	deploy(page)

	peer, err := nodered.Start(t.TempDir(), []byte(export(page)), "/made")
	if err != nil {
		t.Fatal(err)
	}
	defer peer.Kill()
	for _, server := range []string{bed.URL, peer.URL} {
		for _, c := range []struct{ method, path, body, want string }{
			{http.MethodPost, "/in", `{"n":1}`, `{"n":20}`},
			{http.MethodGet, "/made", "", "made here"},
		} {
			reply, err := nodered.Request(c.method, server+c.path, []byte(c.body), nil)
			if err != nil {
				t.Fatal(err)
			}
			expectBody(t, reply, c.want)
		}
	}
}
