package web_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/parqflow/parqflow/internal/testing/testbed"
)

// proxy serves a server under /plant/, with another host name, as nginx would.
type proxy struct {
	*httptest.Server
	detour atomic.Pointer[detour]
}

// detour handles a request in a proxy's place. It may call forward.
type detour func(w http.ResponseWriter, r *http.Request, forward http.Handler)

func newProxy(t *testing.T, bed *testbed.Bed, serve func(http.Handler) *httptest.Server) *proxy {
	target, _ := url.Parse(bed.URL)
	forward := http.StripPrefix("/plant", &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.SetXForwarded()
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
			http.Error(w, "<h1>Bad Gateway</h1>", http.StatusBadGateway)
		},
	})
	p := &proxy{}
	p.pass()
	p.Server = serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*p.detour.Load())(w, r, forward) }))
	t.Cleanup(p.Close)
	return p
}

func (p *proxy) divert(d detour) { p.detour.Store(&d) }

func (p *proxy) pass() {
	p.divert(func(w http.ResponseWriter, r *http.Request, forward http.Handler) { forward.ServeHTTP(w, r) })
}

// divertDeploys leaves other requests alone.
func (p *proxy) divertDeploys(d detour) {
	p.divert(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if r.Method == http.MethodPost && r.URL.Path == "/plant/flows" {
			d(w, r, forward)
		} else {
			forward.ServeHTTP(w, r)
		}
	})
}

func TestAServerWithoutATokenRefusesOtherMachinesThroughAProxy(t *testing.T) {
	bed := start(t, testbed.Config{})
	for _, header := range [][]string{
		{"X-Forwarded-For", "127.0.0.1, 192.0.2.7"}, {"X-Real-IP", "192.0.2.7"}, {"Forwarded", `proto=https;For="[2001:db8::7]:4711"`}, {"Forwarded", "for=unknown"},
	} {
		expectMention(t, bed.Expect(403, "GET", "/flows", "", header...), "PARQFLOW_TOKEN")
		bed.Expect(200, "GET", "/healthz", "", header...)
	}
	bed.Expect(200, "GET", "/flows", "", "X-Forwarded-For", "127.0.0.1", "Forwarded", `for="[::1]:4711"`)
	testbed.Start(t, testbed.Config{Args: []string{"--allow-host=gateway.test"}}).Expect(200, "GET", "/flows", "", "X-Forwarded-For", "192.0.2.7")
}

func TestAServerWithoutATokenRefusesAProxyThatNamesNoClient(t *testing.T) {
	bed := start(t, testbed.Config{})
	for _, header := range [][]string{
		{"Host", "192.0.2.7"}, {"Host", "[2001:db8::7]:8080"}, {"Host", "gateway.test"}, {"Via", "1.1 gateway"}, {"X-Forwarded-Proto", "https"},
		{"Referer", "http://192.0.2.7/plant/"}, {"Origin", "https://gateway.test", "Sec-Fetch-Site", "same-origin"},
	} {
		expectMention(t, bed.Expect(403, "GET", "/flows", "", header...), "PARQFLOW_TOKEN")
	}
	const fromNginx = "GET /flows HTTP/1.0\r\nHost: 127.0.0.1:1880\r\nConnection: close\r\n\r\n"
	for request, want := range map[string]int{fromNginx: 403, "GET /flows HTTP/1.0\r\n\r\n": 200} {
		if status := statusOn(t, dial(t, bed, request)); status != want {
			t.Errorf("%q got %d, want %d", request, status, want)
		}
	}
	bed.Expect(200, "GET", "/flows", "", "Host", "localhost:8080", "Referer", "http://localhost:8080/")
	bed.Expect(200, "GET", "/flows", "", "X-Forwarded-For", "::1", "X-Forwarded-Host", "gateway.test")
	bed.Expect(200, "GET", "/", "", "Referer", "http://wiki.test/")
}

// On plain HTTP to another machine a browser sends Origin, but no Sec-Fetch-Site.
func TestOriginIsComparedWithTheHostThatAProxyWasAskedFor(t *testing.T) {
	bed := start(t, testbed.Config{Args: []string{"--allow-host=gateway.test"}})
	bed.Expect(204, "POST", "/_api/session", "", "Origin", "http://gateway.test", "X-Forwarded-Host", "gateway.test")
	bed.Expect(403, "POST", "/_api/session", "", "Origin", "http://elsewhere.test", "X-Forwarded-Host", "gateway.test")
	expectMention(t, bed.Expect(403, "POST", "/_api/session", "", "Origin", "http://gateway.test"), "X-Forwarded-Host")
}
