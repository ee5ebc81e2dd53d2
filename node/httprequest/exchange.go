package httprequest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/node/internal/httpmsg"
)

var errTooManyRedirects = fmt.Errorf("more than %d redirects", maxRedirects)

// exchange is one request with its redirects.
type exchange struct {
	transport http.RoundTripper
	timeout   time.Duration
	follow    bool
	redirects []any
}

// do sends the request and puts the response into m, with the body as a buffer.
func (e *exchange) do(request *http.Request, m *flow.Msg) error {
	ctx, cancel := context.WithTimeout(request.Context(), e.timeout)
	defer cancel()
	jar, _ := cookiejar.New(nil) // it never fails
	client := http.Client{Transport: e.transport, Jar: jar, CheckRedirect: e.redirect}
	response, err := client.Do(request.WithContext(ctx))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, option.DefaultMaxBytes+1))
	if err != nil {
		return err
	}
	if len(body) > option.DefaultMaxBytes {
		return fmt.Errorf("the body is larger than %d MiB", option.DefaultMaxBytes>>20)
	}
	m.Set("statusCode", response.StatusCode)
	m.Set("headers", responseHeaders(response.Header))
	m.Set("responseUrl", response.Request.URL.String())
	m.Set("payload", body)
	m.Set("redirectList", append([]any{}, e.redirects...))
	m.Set("retry", 0)
	if cookies := responseCookies(response.Header); cookies.Len() > 0 {
		m.Set("responseCookies", cookies)
	}
	return nil
}

func (e *exchange) redirect(next *http.Request, earlier []*http.Request) error {
	if !e.follow {
		return http.ErrUseLastResponse
	}
	if len(earlier) > maxRedirects {
		return errTooManyRedirects
	}
	next.Header.Del("Referer")
	if next.URL.Host != earlier[0].URL.Host {
		next.Header.Del("Authorization")
		next.Header.Del("Cookie")
	}
	step := value.NewObject("location", next.Response.Header.Get("Location"))
	if cookies := responseCookies(next.Response.Header); cookies.Len() > 0 {
		step.Set("cookies", cookies)
	}
	e.redirects = append(e.redirects, step)
	return nil
}

func responseHeaders(header http.Header) *value.Object {
	headers := value.NewObject()
	for _, name := range slices.Sorted(maps.Keys(header)) {
		if name != "Set-Cookie" {
			headers.Set(strings.ToLower(name), strings.Join(header[name], ", "))
			continue
		}
		var lines []any
		for _, line := range header[name] {
			lines = append(lines, line)
		}
		headers.Set("set-cookie", lines)
	}
	headers.Set(httpmsg.ResponseMark, httpmsg.HeaderDigest(headers))
	return headers
}

// responseCookies gives each cookie as an object of its attributes and its value.
func responseCookies(header http.Header) *value.Object {
	cookies := value.NewObject()
	for _, line := range header.Values("Set-Cookie") {
		parts := strings.Split(line, ";")
		name, content, ok := strings.Cut(strings.TrimSpace(parts[0]), "=")
		if !ok || name == "" {
			continue
		}
		cookie := value.NewObject()
		for _, attribute := range parts[1:] {
			if key, text, ok := strings.Cut(strings.TrimSpace(attribute), "="); ok {
				cookie.Set(key, text)
			}
		}
		if plain, err := url.PathUnescape(strings.Trim(content, `"`)); err == nil {
			content = plain
		}
		cookie.Set("value", content)
		cookies.Set(name, cookie)
	}
	return cookies
}

func isCutShort(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }
