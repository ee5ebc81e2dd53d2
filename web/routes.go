package web

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/internal/httpio"
)

type route struct {
	flow.Route
	pattern *httpio.Pattern
}

// routeTable holds the routes of the newest deploy that a request has seen.
type routeTable struct{ atomic.Pointer[compiledRoutes] }

type compiledRoutes struct {
	generation uint64
	routes     []route
}

func (t *routeTable) of(runtime *flow.Runtime) []route {
	routes, generation := runtime.Routes()
	compiled := t.Load()
	if compiled == nil || compiled.generation != generation {
		compiled = &compiledRoutes{generation: generation}
		for _, r := range routes {
			if pattern, err := httpio.ParsePattern(r.Pattern); err == nil { // a node refuses a bad one when it is built
				compiled.routes = append(compiled.routes, route{r, pattern})
			}
		}
		t.Store(compiled)
	}
	return compiled.routes
}

// serveFlows gives a request to the first route that fits, as Node-RED does.
func (s *Server) serveFlows(w http.ResponseWriter, r *http.Request) error {
	path := r.URL.EscapedPath()
	var others []string
	for _, candidate := range s.routes.of(s.Runtime) {
		if _, fits := candidate.pattern.Match(path); !fits {
			continue
		}
		method := strings.ToUpper(candidate.Method)
		if method == r.Method || method == http.MethodGet && r.Method == http.MethodHead {
			candidate.Handler.ServeHTTP(w, r)
			return nil
		}
		others = append(others, method)
	}
	if others == nil {
		return s.notFound(w, r)
	}
	slices.Sort(others)
	allowed := strings.Join(slices.Compact(others), ", ")
	w.Header().Set("Allow", allowed)
	return httpio.Errorf(http.StatusMethodNotAllowed, "%s takes %s, not %s", r.URL.Path, allowed, r.Method)
}

func (s *Server) notFound(_ http.ResponseWriter, r *http.Request) error {
	return httpio.Errorf(http.StatusNotFound, "no node of the running flows serves %s %s", r.Method, r.URL.Path)
}
