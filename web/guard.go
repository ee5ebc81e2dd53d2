package web

import (
	"net/http"
	"strings"

	"github.com/parqflow/parqflow/internal/httpio"
)

var noSniff = []string{"nosniff"}

// guard lets a request through if it is not from another site's page, and shows the token where one is needed.
func (s *Server) guard(next http.Handler) http.Handler {
	return handle(func(w http.ResponseWriter, r *http.Request) error {
		w.Header()["X-Content-Type-Options"] = noSniff
		if err := checkOrigin(r); err != nil {
			return err
		}
		switch {
		case isPublic(r), s.admits(r):
			next.ServeHTTP(w, r)
		case s.token == "":
			return checkLocal(r, s.flags.AllowHost)
		case s.readToken.take(r):
			return s.serveReader(w, r, next)
		default:
			refuseWithoutToken(w, r)
		}
		return nil
	})
}

// serveReader answers a request that shows the read-only token. A flow's own /query might write, so it never reaches that.
func (s *Server) serveReader(w http.ResponseWriter, r *http.Request, next http.Handler) error {
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	switch path := r.URL.EscapedPath(); {
	case isQuery(r):
		return s.query(w, r)
	case reads && (strings.HasPrefix(path, "/data/") || path == "/ping" || path == "/health"):
		next.ServeHTTP(w, r)
		return nil
	}
	return httpio.Errorf(http.StatusForbidden, "this is the read-only token, which opens only /query and GET /data/")
}

// isPublic is true of the health check and of the page's own files, which the sign-in form needs.
func isPublic(r *http.Request) bool {
	return httpio.Reserved(r.Method, r.URL.Path) && (r.URL.Path == "/healthz" || strings.HasPrefix(r.URL.Path, httpio.PagePrefix))
}

// admits checks the host only where there is no token: a rebound name is no use to a page that lacks it.
func (s *Server) admits(r *http.Request) bool {
	if s.token == "" {
		return checkLocal(r, s.flags.AllowHost) == nil
	}
	return s.token.take(r) || s.inSession(r)
}

func refuseWithoutToken(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("WWW-Authenticate", `Bearer realm="parqflow"`)
	if r.URL.Path == "/" && strings.Contains(r.Header.Get("Accept"), "text/html") {
		writePage(w, http.StatusUnauthorized) // it asks for the token
		return
	}
	httpio.Fail(w, r, httpio.Errorf(http.StatusUnauthorized,
		`the token is missing or wrong; send the header "Authorization: Bearer TOKEN", where TOKEN is the server's %s or the text of .parqflow/token in its data folder`, tokenVariable))
}
