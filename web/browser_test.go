package web_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/internal/testing/testbed/browser"
	"github.com/parqflow/parqflow/internal/testing/testenv"
)

// browsers holds those that have been started, by name. Tests share them, one test at a time.
var browsers = map[string]*browser.Browser{}

func TestMain(m *testing.M) {
	m.Run()
	for _, started := range browsers {
		started.Close()
	}
}

// inEachBrowser runs a test in Chromium and in Firefox. Other tests run in the one that PARQFLOW_BROWSER names, or Chromium.
func inEachBrowser(t *testing.T, test func(t *testing.T)) {
	for _, name := range []string{"chromium", "firefox"} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("PARQFLOW_BROWSER", name)
			test(t)
		})
	}
}

func sharedBrowser(t *testing.T) *browser.Browser {
	name := cmp.Or(os.Getenv("PARQFLOW_BROWSER"), "chromium")
	if browsers[name] == nil {
		launch, program := browser.Chromium, "chromium"
		if name == "firefox" {
			launch, program = browser.Firefox, "firefox-esr"
		}
		started, err := launch(testenv.Program(t, program))
		if err != nil {
			t.Fatal(err)
		}
		browsers[name] = started
	}
	return browsers[name]
}

// visit opens an address as a new user. The test fails on any uncaught exception or breach of the page's policy.
func visit(t *testing.T, url string) *browser.Page {
	t.Helper()
	page, err := sharedBrowser(t).NewPage()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		page.Close()
		if faults := page.Faults(); faults != nil {
			t.Errorf("the browser reports %q", faults)
		}
	})
	page.OnError = func(err error) { t.Fatal(err) }
	page.Visit(url)
	return page
}

// openPage starts a server and visits it.
func openPage(t *testing.T, config testbed.Config) (*testbed.Bed, *browser.Page) {
	t.Helper()
	bed := testbed.Start(t, config)
	return bed, visit(t, bed.URL)
}

func expectCount(page *browser.Page, selector string, n int) {
	page.Await(fmt.Sprintf("%s.length === %d", browser.Matching(selector, ""), n))
}

// screenshot saves a picture of the page in the folder that PARQFLOW_SCREENSHOTS names, if it names one.
func screenshot(t *testing.T, page *browser.Page, name string) {
	if folder := os.Getenv("PARQFLOW_SCREENSHOTS"); folder != "" {
		page.Screenshot(filepath.Join(folder, strings.ReplaceAll(t.Name(), "/", "-")+"-"+name+".png"))
	}
}
