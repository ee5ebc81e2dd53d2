package listener

import (
	"errors"
	"net/http"
	"strings"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/internal/httpio"
	"github.com/parqflow/parqflow/internal/query/influxapi"
)

// asInfluxDB adds the headers that InfluxDB's clients expect, and answers an error.
func asInfluxDB(serve func(http.ResponseWriter, *http.Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		influxapi.Identify(w)
		if err := serve(w, r); err != nil {
			firstLine, _, _ := strings.Cut(err.Error(), "\n")
			w.Header().Set("X-Influxdb-Error", strings.Map(printable, firstLine[:min(len(firstLine), 1024)]))
			if refused, ok := errors.AsType[*version3Error](err); ok {
				httpio.WriteJSON(w, http.StatusBadRequest, refused)
			} else {
				httpio.Fail(w, r, err)
			}
		}
	})
}

func printable(r rune) rune {
	if r < ' ' || r > '~' {
		return '?'
	}
	return r
}

// routeHandshakes serves what clients ask before they write.
func routeHandshakes(n *flow.Node) {
	for _, method := range []string{http.MethodGet, http.MethodHead} {
		n.Route(method, "/ping", asInfluxDB(ping))
	}
	n.Route(http.MethodGet, "/health", fixed(map[string]any{"name": "influxdb", "message": "ready for queries and writes", "status": "pass", "checks": []any{}, "version": influxapi.Version}))
	n.Route(http.MethodGet, "/ready", fixed(map[string]any{"status": "ready"}))
}

func fixed(body any) http.Handler {
	return asInfluxDB(func(w http.ResponseWriter, _ *http.Request) error {
		httpio.WriteJSON(w, http.StatusOK, body)
		return nil
	})
}

func ping(w http.ResponseWriter, r *http.Request) error {
	if r.URL.Query().Get("verbose") == "true" {
		httpio.WriteJSON(w, http.StatusOK, map[string]string{"version": influxapi.Version})
	} else {
		w.WriteHeader(http.StatusNoContent)
	}
	return nil
}
