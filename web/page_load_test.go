package web_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/internal/testing/testbed/browser"
)

// offer gives the page some files, each as a name and its content.
func offer(t *testing.T, page *browser.Page, files ...string) {
	t.Helper()
	var paths []string
	for i := 0; i < len(files); i += 2 {
		paths = append(paths, filepath.Join(t.TempDir(), files[i]))
		if err := os.WriteFile(paths[i/2], []byte(files[i+1]), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	page.See(".data .content > *", "")
	page.Choose(".data input[type=file]", paths...)
}

func expectLoaded(page *browser.Page, inserted, replaced, unchanged, skipped int) {
	page.See("dialog .figures", fmt.Sprintf("New rows%dReplaced another%dAlready there%dSet aside%d", inserted, replaced, unchanged, skipped))
}

func TestLoadGivesTheTrueCounts(t *testing.T) {
	bed := testbed.Start(t, testbed.Config{})
	page := visit(t, bed.URL+"/#/data")
	offer(t, page, "vat.csv", vats(864))
	page.See("dialog", "864 rows, 3 columns")
	page.Type("dialog [name=key]", "t"+browser.Tab)
	page.See("dialog .note", "432 of the rows have the key of another")
	page.Click("dialog button", "Load")
	expectLoaded(page, 432, 432, 0, 0)
	page.See("dialog .warnings", "key")
	page.Click("dialog button", "Close")
	page.See(".figure", "Rows432")

	postCSV(bed, "whole.parquet?key=t,vat", vats(800))
	offer(t, page, "whole.csv", vats(864))
	page.Click("dialog button", "Load")
	expectLoaded(page, 64, 0, 800, 0)
}

func TestLoadTakesEachFileAndFillsInWhatTheDatasetRemembers(t *testing.T) {
	bed, page := openData(t, "log.parquet?key=t&partition=day&timezone=Europe/Berlin", "t,v\n2026-07-13 06:00,1", "")
	offer(t, page, "tuesday.csv", "t,v\n2026-07-14 06:00,2", "wednesday.csv", "t,v\n2026-07-15 06:00,3")
	page.Type("dialog [name=target]", "log.parquet"+browser.Tab)
	page.See("dialog td", "2026-07-14 04:00:00Z")
	if got := textOf(page, "dialog [name=key]") + textOf(page, "dialog [name=partition]") + textOf(page, "dialog [name=timezone]"); got != "tdayEurope/Berlin" {
		t.Errorf("filled in: %s", got)
	}
	page.Click("dialog button", "Load")
	page.Click("dialog button", "Next file")
	page.See("dialog h2", "wednesday.csv (2 of 2)")
	page.Click("dialog button", "Load")
	expectLoaded(page, 1, 0, 0, 0)
	expectRows(t, bed, "log.parquet", 3)
}

func expectInView(page *browser.Page, selector, text string) {
	page.Await(browser.Matching(selector, text) + `.some(e => (box => document.elementFromPoint(box.x + 2, box.y + 2) === e)(e.getBoundingClientRect()))`)
}

func TestLoadShowsARefusalInViewAndSetsNothingAside(t *testing.T) {
	bed, page := openData(t, "a.parquet?types=v:double", "id,v\n1,1.5", "")
	offer(t, page, "a.csv", "id,v\n2,high\n3,low")
	page.See("dialog .error", "")
	page.Click("dialog summary", "More options")
	page.Find("dialog [name=dataPageVersion]", "")
	page.Click("dialog button", "Load")
	expectInView(page, "dialog .error", "Every row is invalid")
	expectBody(t, bed.Expect(200, "GET", "/_api/rejected", ""), "[]")
}

// behindRelay visits the Data view through a proxy, which gives each load to intercept. Pass sends a request on.
func behindRelay(t *testing.T, intercept func(w http.ResponseWriter, r *http.Request, pass http.Handler)) (*testbed.Bed, *browser.Page) {
	bed := testbed.Start(t, testbed.Config{})
	server, _ := url.Parse(bed.URL)
	pass := &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = server.Scheme, server.Host },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/_api/load" {
			intercept(w, r, pass)
		} else {
			pass.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(relay.Close)
	return bed, visit(t, relay.URL+"/#/data")
}

func TestCancellingALoadStoresNothingEvenIfTheFileArrivesLater(t *testing.T) {
	arrived := make(chan *http.Request, 1)
	bed, page := behindRelay(t, func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		arrived <- r
		<-r.Context().Done()
	})
	offer(t, page, "vat.csv", vats(10))
	page.Click("dialog button", "Load")
	testbed.Eventually(t, "the load", func() bool { return len(arrived) > 0 })
	held := <-arrived
	page.Click("dialog button", "Cancel")
	page.See(".toast", "Nothing was stored")
	bed.Expect(409, "POST", held.URL.RequestURI(), vats(10))
	expectRows(t, bed, "vat.parquet", 0)
}

func TestCancellingALoadThatIsStoredSaysSo(t *testing.T) {
	bed, page := behindRelay(t, func(_ http.ResponseWriter, r *http.Request, pass http.Handler) {
		pass.ServeHTTP(httptest.NewRecorder(), r)
		<-r.Context().Done()
	})
	offer(t, page, "vat.csv", vats(10))
	page.Click("dialog button", "Load")
	testbed.Eventually(t, "the rows", func() bool { return len(bed.Rows("vat.parquet")) == 10 })
	page.Click("dialog button", "Cancel")
	page.See("dialog .note", "too late to cancel")
	expectLoaded(page, 10, 0, 0, 0)
}

func TestLoadOverACutConnectionSaysWhatWasStored(t *testing.T) {
	bed, page := behindRelay(t, func(_ http.ResponseWriter, r *http.Request, pass http.Handler) {
		if r.URL.Query().Get("source") == "half.csv" {
			r.Body = io.NopCloser(io.LimitReader(r.Body, r.ContentLength/2))
		}
		pass.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	})
	offer(t, page, "half.csv", vats(2000), "whole.csv", vats(10))
	page.Click("dialog button", "Load")
	page.See("dialog .error", "The connection was lost, and nothing was stored")
	expectRows(t, bed, "half.parquet", 0)
	page.Click("dialog button", "Cancel")

	page.See("dialog h2", "whole.csv")
	page.Click("dialog button", "Load")
	expectLoaded(page, 10, 0, 0, 0)
	expectRows(t, bed, "whole.parquet", 10)
}

func TestLoadOnAFullDiskSaysSoAndStoresNothing(t *testing.T) {
	folder := smallDisk(t)
	if folder == "" {
		return
	}
	bed := testbed.Start(t, testbed.Config{Data: folder})
	page, random := visit(t, bed.URL+"/#/data"), rand.New(rand.NewPCG(1, 2))
	noise := func(i int) string { return fmt.Sprintf("%d,x%x%x", i, random.Uint64(), random.Uint64()) }
	offer(t, page, "large.csv", linesOf("id,noise", 300_000, noise), "small.csv", vats(10))
	page.Click("dialog button", "Load")
	expectInView(page, "dialog .error", "Not loaded")
	if said := textOf(page, "dialog .error"); !strings.Contains(said, "full") && !strings.Contains(said, "no space") {
		t.Errorf("the page says %q", said)
	}
	page.Click("dialog button", "Cancel")
	page.See("dialog h2", "small.csv")
	page.Click("dialog button", "Load")
	page.Click("dialog button", "Close")
	page.See("h1", "small.parquet")
	expectCount(page, ".datasets a", 1)
}

func TestLoadWarnsOfRowsThatRetentionWouldRemoveAndNamesNewColumns(t *testing.T) {
	_, page := openData(t, "log.parquet?key=t&partition=day&retain=5d", "t,v\n2020-07-13T06:00:00Z,1", "")
	offer(t, page, "recent.csv", "t,w\n2020-07-12T06:00:00Z,2", "old.csv", "t,v\n2020-06-01T06:00:00Z,3")
	page.Type("dialog [name=target]", "log.parquet")
	page.See("dialog", "New to the dataset: w.")
	expectCount(page, "dialog .note", 0)
	page.Click("dialog button", "Load")
	page.Click("dialog button", "Next file")
	page.See("dialog .note", "keeps rows for 5d")
}
