package web

import (
	"net/http"
	"net/netip"
	"net/url"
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
	case site == "same-origin": // the browser sets this header, so it is right even where a proxy rewrites Host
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
	if err := checkHost(r, allowed); err != nil || len(allowed) > 0 {
		return err
	}
	clients := forwardedClients(r.Header)
	if slices.ContainsFunc(clients, isElsewhere) || len(clients) == 0 && isProxied(r) {
		return httpio.Errorf(http.StatusForbidden, "this request came through a proxy, perhaps from another machine, and the server has no token; "+
			"set %s, or, if the proxy checks who may come in, name its host with serve --allow-host", tokenVariable)
	}
	return nil
}

// forwardedClients returns the addresses for which proxies say that they ask.
func forwardedClients(header http.Header) (clients []string) {
	lists := slices.Concat(header["X-Forwarded-For"], header["X-Real-Ip"])
	for _, forwarded := range header["Forwarded"] {
		for _, match := range forwardedFor.FindAllStringSubmatch(forwarded, -1) {
			lists = append(lists, match[1])
		}
	}
	for _, list := range lists {
		clients = append(clients, strings.Split(list, ",")...)
	}
	return clients
}

var proxyHeaders = []string{"Via", "Forwarded", "X-Forwarded-Host", "X-Forwarded-Proto"}

// isProxied knows a proxy that names no client. One that passes Host on shows an address that a server on loopback
// does not have. One that rewrites it leaves that address in a browser's headers, and nginx asks in HTTP/1.0.
func isProxied(r *http.Request) bool {
	if isElsewhere(r.Host) || r.ProtoMinor == 0 && r.Header.Get("Connection") == "close" {
		return true
	}
	// Another site may link to the page itself.
	if r.URL.Path != "/" && (isPageElsewhere(r.Header.Get("Origin")) || isPageElsewhere(r.Header.Get("Referer"))) {
		return true
	}
	return slices.ContainsFunc(proxyHeaders, func(name string) bool { return r.Header[name] != nil })
}

func isPageElsewhere(address string) bool {
	if address == "" {
		return false
	}
	page, err := url.Parse(address)
	return err == nil && isElsewhere(page.Host)
}

// isElsewhere reports whether a name or an address, with or without a port, may be another machine's.
func isElsewhere(address string) bool {
	host := hostOf(address)
	if ip, err := netip.ParseAddr(host); err == nil {
		return !ip.IsLoopback() && !ip.IsUnspecified()
	}
	return host != "" && host != "localhost" && !strings.HasSuffix(host, ".localhost")
}

// forwardedFor finds the clients in the Forwarded header of RFC 7239.
var forwardedFor = regexp.MustCompile(`(?i)\bfor="?([^";,]+)`)

// hostOf gives a host in lower case, without its port, a closing dot, or the brackets of an IPv6 address.
func hostOf(address string) string {
	host := url.URL{Host: strings.TrimSpace(address)}
	if ip, err := netip.ParseAddr(host.Host); err == nil {
		return ip.String()
	}
	return strings.ToLower(strings.TrimSuffix(host.Hostname(), "."))
}

// checkHost stops DNS rebinding, by which a page makes its own name point here and so becomes the same origin.
// An address cannot be rebound.
func checkHost(r *http.Request, allowed []string) error {
	if !isElsewhere(r.Host) {
		return nil
	}
	host := hostOf(r.Host)
	if _, err := netip.ParseAddr(host); err == nil {
		return nil
	}
	if slices.ContainsFunc(allowed, func(name string) bool { return strings.EqualFold(name, host) }) {
		return nil
	}
	return httpio.Errorf(http.StatusForbidden, "the host name %q is not allowed without a token; use localhost, or set %s, "+
		"or, if all who can reach that name may come in, name it with serve --allow-host", host, tokenVariable)
}
