package httpio

import (
	"net/http"
	"strings"
)

// The prefixes under which the server keeps the page's files and its API.
const (
	PagePrefix = "/_page/"
	APIPrefix  = "/_api/"
)

// Reserved reports whether the server answers a request itself, whatever the flows say.
func Reserved(method, path string) bool {
	switch path {
	case "/", "/healthz", "/metrics":
		return method == http.MethodGet || method == http.MethodHead
	case "/flows":
		return method == http.MethodGet || method == http.MethodPost
	}
	return strings.HasPrefix(path, PagePrefix) || strings.HasPrefix(path, APIPrefix)
}
