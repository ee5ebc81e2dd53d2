package web

import (
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/internal/httpio"
)

// checkOrigin refuses what a browser sends on behalf of another site's page. Reads are refused
// too, since a flow may act on a GET. Only a link to the page itself may come from elsewhere.
func checkOrigin(r *http.Request) error {
	site, origin := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	_, originHost, _ := strings.Cut(origin, "://")
	switch {
	case site == "same-origin": // the browser's word holds behind a proxy that rewrites Host
		return nil
	case (site == "" || site == "none") && (origin == "" || strings.EqualFold(originHost, r.Host)):
		return nil
	case r.Method == http.MethodGet && r.URL.Path == "/" && r.Header.Get("Sec-Fetch-Dest") == "document":
		return nil
	}
	return httpio.Errorf(http.StatusForbidden, "requests from a web page of another origin are refused")
}

// checkHost stops DNS rebinding, by which a page makes its own name point here and so becomes the same origin.
// An address cannot be rebound.
func checkHost(r *http.Request, allowed []string) error {
	host, _, err := net.SplitHostPort(r.Host)
	if err != nil {
		host = strings.Trim(r.Host, "[]")
	}
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	if host == "" || host == "localhost" || strings.HasSuffix(host, ".localhost") {
		return nil
	}
	if _, err := netip.ParseAddr(host); err == nil {
		return nil
	}
	if slices.ContainsFunc(allowed, func(name string) bool { return strings.EqualFold(name, host) }) {
		return nil
	}
	return httpio.Errorf(http.StatusForbidden, "the host name %q is not allowed; use localhost, or name it with serve --allow-host", host)
}
