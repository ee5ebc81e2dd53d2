package web_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/internal/testing/testbed/browser"
	"github.com/parqflow/parqflow/internal/testing/testenv"
)

func openThroughProxy(t *testing.T, flows string) (*testbed.Bed, *proxy, *browser.Page) {
	bed := testbed.Start(t, testbed.Config{Flow: flows})
	front := newProxy(t, bed, httptest.NewServer)
	return bed, front, visit(t, front.URL+"/plant/")
}

// cut ends a connection in the middle of a reply.
func cut(w http.ResponseWriter) {
	_, _ = io.WriteString(w, `{"rev":`)
	_ = http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler)
}

func TestPageSaysThatTheServerIsFrozenOrGoneAndRecovers(t *testing.T) {
	bed, front, page := openThroughProxy(t, flowOf(chain("in", `"parquet file","filename":"a.parquet"`)))
	bed.Expect(204, "POST", "/in", `{"n":1}`)
	page.See(".node .status[data-fill=green]", "1 row")
	const faded = `getComputedStyle(document.querySelector(".node .status[data-fill=green]")).opacity < 1`

	front.divert(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	page.See(".alarm", "parqflow does not answer. What you see is from")
	page.Await(faded)
	screenshot(t, page, "frozen")
	expectMention(t, export(page), "a.parquet")
	front.pass()
	page.Await("!(" + faded + ")")

	bed.Kill()
	page.See(".alarm", "does not answer")
	if err := bed.Restart(); err != nil {
		t.Fatal(err)
	}
	expectCount(page, "[data-stale]", 0)

	// The page is loaded, and then the server is out of reach.
	front.divert(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if strings.HasPrefix(r.URL.Path, "/plant/_api/") {
			http.Error(w, "<h1>Bad Gateway</h1>", http.StatusBadGateway)
		} else {
			forward.ServeHTTP(w, r)
		}
	})
	page.Reload()
	page.See(".alarm", "parqflow does not answer. The page keeps trying.")
	front.pass()
	page.See(".node", "a.parquet")
	page.Await(`document.querySelector(".alarm").textContent === ""`)
}

func TestPageFindsOutWhetherADeployWithoutAReplyHappened(t *testing.T) {
	bed, front, page := openThroughProxy(t, flowWithSecret)
	rename(page, "r", "unsent")
	page.Type(".inspector [name=password]", "newer")
	front.divertDeploys(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { cut(w) })
	page.Click(".bar button", "Deploy")
	page.See(".toast", "may or may not")

	front.divertDeploys(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		forward.ServeHTTP(httptest.NewRecorder(), r)
		cut(w)
	})
	deploy(page)
	page.See(".toast", "Deployed.")
	expectCount(page, ".outdated", 0)
	expectSaved(t, bed, "unsent", "newer")
}

func TestPageKeepsWhatIsEditedDuringASlowDeploy(t *testing.T) {
	bed, front, page := openThroughProxy(t, twoTabs)
	slow, release := context.WithCancel(t.Context())
	front.divertDeploys(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		<-slow.Done()
		forward.ServeHTTP(w, r)
	})
	rename(page, "look", "first")
	page.Click(".bar button", "Deploy")
	rename(page, "out", "second")
	release()
	page.See(".toast", "Deployed")
	page.See(".bar button:enabled", "Deploy")
	page.Click(`[aria-label=Undo]`, "")
	page.See(".bar button:disabled", "Deploy")
	page.Click(`[aria-label=Undo]`, "")
	deploy(page)
	expectSaved(t, bed, `"name":"look"`)
}

// smallDisk returns a folder on a file system of 4 MB. To mount that without privileges, it runs the test again in a
// namespace of its own; in the first run it then returns nothing.
func smallDisk(t *testing.T) string {
	const variable = "PARQFLOW_SMALL_DISK"
	if folder := os.Getenv(variable); folder != "" {
		return folder
	}
	testenv.Program(t, "chromium")
	folder := t.TempDir()
	inNamespace := func(args ...string) *exec.Cmd {
		return exec.Command("unshare", append([]string{"-rm", "sh", "-c", `mount -t tmpfs -o size=4m tmpfs "$0" && exec "$@"`, folder}, args...)...)
	}
	if output, err := inNamespace("true").CombinedOutput(); err != nil {
		t.Skipf("this system cannot mount a private tmpfs: %v: %s", err, output)
	}
	program, err := testbed.Binary()
	if err != nil {
		t.Fatal(err)
	}
	again := inNamespace(os.Args[0], "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), variable+"="+folder, "PARQFLOW_BINARY="+program)
	if output, err := again.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
	return ""
}

func TestPageKeepsItsEditsWhenADeployMeetsAFullDisk(t *testing.T) {
	home := smallDisk(t)
	if home == "" {
		return
	}
	bed := testbed.Start(t, testbed.Config{Home: home, Env: withToken, Flow: flowOf(chain("old", respond))})
	filler := filepath.Join(home, "filler")
	if err := os.WriteFile(filler, make([]byte, 8<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
	page := visit(t, bed.URL)
	signIn(page, pageToken)
	pick(page, "old0")
	page.Type(".inspector [name=url]", "/new")
	page.Click(".bar button", "Deploy")
	page.See(".toast", "no space left")
	expectSaved(t, bed, `"/old"`)
	bed.Expect(200, "POST", "/old", "{}", "Authorization", "Bearer "+pageToken)

	page.Reload()
	if err := os.Remove(filler); err != nil {
		t.Fatal(err)
	}
	deploy(page)
	bed.Expect(200, "POST", "/new", "{}", "Authorization", "Bearer "+pageToken)
}
