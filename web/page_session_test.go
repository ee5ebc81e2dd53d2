package web_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/internal/testing/testbed/browser"
	"github.com/parqflow/parqflow/web"
)

const pageToken = "öffne-dich"

var withToken = []string{"PARQFLOW_TOKEN=" + pageToken}

func signIn(page *browser.Page, token string) { page.Type("[name=token]", token+browser.Enter) }

func TestPageSignsInOverTLS(t *testing.T) {
	inEachBrowser(t, func(t *testing.T) {
		bed := startWithTLS(t, testbed.Config{Flow: twoTabs, Env: withToken})
		page := visit(t, bed.URL)
		page.Resize(390, 760)
		signIn(page, "“"+pageToken+"”")
		page.See(".sign-in .error", "That is not the token. Check it for quotes")
		screenshot(t, page, "phone")
		signIn(page, " "+pageToken)
		rename(page, "f", "secure")
		deploy(page)
		expectSaved(t, bed, "secure")
		page.Click(".top button", "Sign out")
		page.See(".sign-in", "")
		page.Await(`!document.querySelector("main")`)
	})
}

func TestPageSignsInAndOutBehindAProxy(t *testing.T) {
	bed := testbed.Start(t, testbed.Config{Flow: twoTabs, Env: withToken})
	front := newProxy(t, bed, httptest.NewTLSServer)
	var cookie atomic.Value
	front.divert(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		forward.ServeHTTP(w, r)
		if set := w.Header().Get("Set-Cookie"); r.Method == http.MethodPost && set != "" {
			cookie.Store(set)
		}
	})
	page := visit(t, front.URL+"/plant/")
	signIn(page, pageToken)
	rename(page, "look", "proxied")
	deploy(page)
	session, attributes, _ := strings.Cut(cookie.Load().(string), ";")
	expectMention(t, attributes, "HttpOnly; Secure; SameSite=Strict")
	expectMention(t, bed.Expect(200, "GET", "/flows", "", "Cookie", session), "proxied")

	page.Click(".top button", "Sign out")
	page.See(".sign-in", "")
	bed.Expect(401, "GET", "/flows", "", "Cookie", session)
	if err := bed.Restart(); err != nil {
		t.Fatal(err)
	}
	bed.Expect(401, "GET", "/flows", "", "Cookie", session)
}

func TestASessionLastsThirtyDays(t *testing.T) {
	const day = 24 * time.Hour
	bed := start(t, testbed.Config{Env: withToken})
	for age, status := range map[time.Duration]int{29 * day: 200, 31 * day: 401, -time.Hour: 200, -400 * day: 401} {
		reply := bed.Expect(status, "GET", "/_api/live", "", "Cookie", web.SessionBegunAt(pageToken, time.Now().Add(-age)))
		if reply.Header.Get("Set-Cookie") != "" {
			t.Error("a session renews itself")
		}
	}
	bed.Expect(401, "GET", "/_api/live", "", "Cookie", web.SessionBegunAt("an earlier token", time.Now()))
}

func TestPageHidesAllAndKeepsItsEditsWhenTheSessionExpires(t *testing.T) {
	bed := testbed.Start(t, testbed.Config{Flow: twoTabs, Env: withToken})
	front := newProxy(t, bed, httptest.NewServer)
	page := visit(t, front.URL+"/plant/")
	signIn(page, pageToken)
	rename(page, "look", "before-expiry")
	front.divert(func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		r.Header.Set("Cookie", web.SessionBegunAt(pageToken, time.Now().AddDate(0, 0, -31)))
		forward.ServeHTTP(w, r)
	})
	page.See(".sign-in", "Your session has ended")
	page.Press(browser.Escape + browser.Escape)
	page.See(".sign-in", "")
	expectCount(page, ".node, .inspector, .top", 0)
	signIn(page, pageToken)
	page.See(".sign-in .error", "must also take the page's cookie")

	front.pass()
	deploy(page)
	expectSaved(t, bed, "before-expiry")
}
