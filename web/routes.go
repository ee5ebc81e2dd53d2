package web

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/internal/httpio"
	"github.com/parqflow/parqflow/internal/query/influxapi"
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
		// The route that reads files has no answer for a folder.
		if _, fits := candidate.pattern.Match(path); !fits || isListing(r) && candidate.Pattern == dataPrefix+"*" {
			continue
		}
		method := strings.ToUpper(candidate.Method)
		if method == r.Method || method == http.MethodGet && r.Method == http.MethodHead {
			if method == http.MethodGet && candidate.Pattern == dataPrefix+"*" {
				if err := s.catchUp(r); err != nil {
					return err
				}
			}
			candidate.Handler.ServeHTTP(w, r)
			return nil
		}
		others = append(others, method)
	}
	switch {
	case isQuery(r):
		return s.query(w, r)
	case isListing(r):
		return s.list(w, r)
	case isChange(r):
		return s.change(w, r)
	case others == nil:
		return s.notFound(w, r)
	}
	if strings.HasPrefix(r.URL.Path, dataPrefix) {
		others = append(others, http.MethodDelete, http.MethodPatch)
	}
	slices.Sort(others)
	allowed := strings.Join(slices.Compact(others), ", ")
	w.Header().Set("Allow", allowed)
	return httpio.Errorf(http.StatusMethodNotAllowed, "%s takes %s, not %s", r.URL.Path, allowed, r.Method)
}

func (s *Server) notFound(_ http.ResponseWriter, r *http.Request) error {
	hint := ""
	if path := r.URL.Path; strings.HasPrefix(path, "/data/") || path == "/write" || path == "/api/v2/write" {
		hint = "; `parqflow init -o -` prints the built-in flow that does: copy its tabs into your flow file"
	}
	return httpio.Errorf(http.StatusNotFound, "no node of the running flows serves %s %s%s", r.Method, r.URL.Path, hint)
}

// catchUpWait is how long a query waits for the rows that were acknowledged before it.
const catchUpWait = 10 * time.Second

func isQuery(r *http.Request) bool {
	return r.URL.Path == "/query" && (r.Method == http.MethodGet || r.Method == http.MethodPost)
}

// query answers InfluxQL, whichever flows are running.
func (s *Server) query(w http.ResponseWriter, r *http.Request) error {
	if err := s.catchUp(r); err != nil {
		return err
	}
	return influxapi.Serve(w, r, s.Query)
}

// catchUp lets a request that reads rows find those that were acknowledged before it.
func (s *Server) catchUp(r *http.Request) error {
	ctx, cancel := context.WithTimeout(r.Context(), catchUpWait)
	defer cancel()
	if err := s.Runtime.CatchUp(ctx); err != nil {
		return httpio.Errorf(http.StatusServiceUnavailable, "rows that were acknowledged are still on their way through the flows; ask again in a moment")
	}
	return nil
}
