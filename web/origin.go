package web

import (
	"net"
	"net/http"
	"net/netip"
	"regexp"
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
	case (site == "" || site == "none") && (origin == "" || isOwnHost(r, originHost)):
		return nil
	case r.Method == http.MethodGet && r.URL.Path == "/" && r.Header.Get("Sec-Fetch-Dest") == "document":
		return nil
	}
	return httpio.Errorf(http.StatusForbidden, "requests from a web page of another origin are refused; a proxy must pass on the Host header, or set X-Forwarded-Host")
}

// isOwnHost also believes a proxy's X-Forwarded-Host, a header that another site's page cannot send.
func isOwnHost(r *http.Request, host string) bool {
	return strings.EqualFold(host, r.Host) || host != "" && strings.EqualFold(host, r.Header.Get("X-Forwarded-Host"))
}

// checkLocal stands in for the token where there is none: the request must come from this machine.
// Naming a host with --allow-host says that others may come through a proxy, which then has to check them.
func checkLocal(r *http.Request, allowed []string) error {
	if len(allowed) == 0 && isForwarded(r.Header) {
		return httpio.Errorf(http.StatusForbidden, "this request came through a proxy from another machine, and the server has no token; "+
			"set %s, or, if the proxy checks who may come in, name its host with serve --allow-host", tokenVariable)
	}
	return checkHost(r, allowed)
}

// isForwarded reports whether a proxy names a client that is not on this machine.
func isForwarded(header http.Header) bool {
	lists := slices.Concat(header["X-Forwarded-For"], header["X-Real-Ip"])
	for _, forwarded := range header["Forwarded"] {
		for _, match := range forwardedFor.FindAllStringSubmatch(forwarded, -1) {
			lists = append(lists, match[1])
		}
	}
	for _, list := range lists {
		for client := range strings.SplitSeq(list, ",") {
			if !net.ParseIP(hostOf(strings.TrimSpace(client))).IsLoopback() {
				return true
			}
		}
	}
	return false
}

// forwardedFor finds the clients in the Forwarded header of RFC 7239.
var forwardedFor = regexp.MustCompile(`(?i)\bfor="?([^";,]+)`)

// hostOf leaves out the port, if there is one, and the brackets of an IPv6 address.
func hostOf(address string) string {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return strings.Trim(address, "[]")
	}
	return host
}

// checkHost stops DNS rebinding, by which a page makes its own name point here and so becomes the same origin.
// An address cannot be rebound.
func checkHost(r *http.Request, allowed []string) error {
	host := strings.ToLower(strings.TrimSuffix(hostOf(r.Host), "."))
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
