package http

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/httpio"
	"github.com/parqflow/parqflow/node/internal/httpmsg"
	"github.com/parqflow/parqflow/node/internal/prop"
)

func init() {
	flow.Register(flow.Spec{Type: "http response", Category: "network", Inputs: 1, Help: "Answers the request that an **http in** node took.\n\n" +
		"`msg.payload` is the body: text and buffers as they are, anything else as JSON. `msg.statusCode`, `msg.headers` and `msg.cookies` apply where the node sets none.\n\n" +
		"An answer of success is sent only once the request's rows are in their file or in the inbox."}, newHTTPResponse)
}

type httpResponseConfig struct {
	StatusCode int           `flow:"statusCode" label:"Status code" help:"Blank means msg.statusCode, or else 200."`
	Headers    *value.Object `flow:"headers" label:"Headers" help:"An object of header names and values."`
}

type httpResponder struct {
	httpResponseConfig
	node *flow.Node
}

// replyChannel carries the first response to the goroutine that serves the request.
type replyChannel chan *outboundResponse

// outboundResponse shares nothing with the message, so it can be written off the loop.
type outboundResponse struct {
	status      int
	header      http.Header
	contentType string
	body        []byte
	// rows, if set, are streamed in place of the body.
	rows httpmsg.Body
}

func newHTTPResponse(n *flow.Node, c *httpResponseConfig) (*httpResponder, error) {
	n.MarkRetainsNothing()
	return &httpResponder{*c, n}, checkStatus(cmp.Or(c.StatusCode, http.StatusOK))
}

// IgnoresOrder lets flows share the node without waiting for one another.
func (*httpResponder) IgnoresOrder() {}

func checkStatus(status int) error {
	if status < http.StatusOK || status > 999 {
		return fmt.Errorf("the status code %d is not between 200 and 999", status)
	}
	return nil
}

func (h *httpResponder) Input(m *flow.Msg) error {
	replies := m.Replies()
	if len(replies) == 0 {
		if !m.Has("res") {
			h.node.Logf(slog.LevelWarn, "the message does not come from an http in node, so there is nobody to answer")
		}
		return nil
	}
	response, err := h.response(m)
	if err != nil {
		return err
	}
	for _, reply := range replies {
		if waiting, ok := reply.(replyChannel); ok && len(waiting) == 0 {
			waiting <- response
		}
	}
	return nil
}

func (h *httpResponder) response(m *flow.Msg) (*outboundResponse, error) {
	response := &outboundResponse{status: h.StatusCode, header: http.Header{}}
	if code, _ := m.Get("statusCode"); response.status == 0 && value.Float(code) > 0 {
		response.status = int(value.Float(code))
	}
	response.status = cmp.Or(response.status, http.StatusOK)
	if headers, ok := prop.Object(m.Object, "headers"); ok {
		// Those of an http request's response are passed on only if the flow has changed them.
		mark, given := headers.Text(httpmsg.ResponseMark), headers.ShallowClone()
		given.Delete(httpmsg.ResponseMark)
		if mark == "" || mark != httpmsg.HeaderDigest(given) {
			response.setHeaders(given)
		}
	}
	if h.Headers != nil {
		response.setHeaders(h.Headers)
	}
	if cookies, ok := prop.Object(m.Object, "cookies"); ok {
		for name, cookie := range cookies.All() {
			response.header.Add("Set-Cookie", cookieOf(name, value.Resolve(cookie)).String())
		}
	}
	response.setBody(m.Peek("payload"))
	return response, checkStatus(response.status)
}

func (r *outboundResponse) setHeaders(headers *value.Object) {
	for name, content := range headers.All() {
		r.header.Del(name)
		lines, several := value.Resolve(content).([]any)
		if !several {
			lines = []any{content}
		}
		for _, line := range lines {
			r.header.Add(name, value.String(line))
		}
	}
	// These describe the bytes on the wire, which only the server knows.
	r.header.Del("Content-Length")
	r.header.Del("Transfer-Encoding")
}

// cookieOf reads an entry of msg.cookies: a value, an object with a value and options, or null to clear the cookie.
func cookieOf(name string, entry any) *http.Cookie {
	options, ok := entry.(*value.Object)
	if !ok {
		options = value.NewObject("value", entry)
	}
	option := func(key string) any { v, _ := options.Get(key); return v }
	sameSite := map[string]http.SameSite{
		"true": http.SameSiteStrictMode, "strict": http.SameSiteStrictMode, "lax": http.SameSiteLaxMode, "none": http.SameSiteNoneMode,
	}
	cookie := &http.Cookie{
		Name: name, Path: cmp.Or(options.Text("path"), "/"), Domain: options.Text("domain"),
		Secure: value.Truthy(option("secure")), HttpOnly: value.Truthy(option("httpOnly")),
		SameSite: sameSite[strings.ToLower(value.String(option("sameSite")))],
	}
	if option("value") == nil {
		cookie.Expires = time.Unix(0, 0)
		return cookie
	}
	cookie.Value = httpmsg.EscapeComponent(value.Text(option("value")))
	cookie.Expires, _ = option("expires").(time.Time)
	if milliseconds := value.Float(option("maxAge")); milliseconds > 0 {
		cookie.MaxAge = int(milliseconds / 1000)
	}
	return cookie
}

func (r *outboundResponse) setBody(payload any, present bool) {
	r.contentType = "text/html; charset=utf-8"
	if raw, ok := payload.(value.Raw); ok && !httpmsg.StartsLikeJSON(raw) {
		payload = raw.Value()
	}
	switch v := payload.(type) {
	case httpmsg.Body:
		r.rows = v
	case string:
		r.body = []byte(v)
	case []byte:
		r.contentType, r.body = "application/octet-stream", v
	case int64, uint64, float64:
		r.body = []byte(value.String(v))
	default:
		if present {
			r.contentType, r.body = httpio.JSONType, value.Encoder{Reformat: true}.Append(nil, v)
		}
	}
}

func (r *outboundResponse) write(w http.ResponseWriter, request *http.Request) error {
	maps.Copy(w.Header(), r.header)
	switch {
	case r.rows != nil:
		return r.rows.Serve(w, request, r.status)
	case r.status == http.StatusNoContent:
		w.WriteHeader(r.status)
	default:
		httpio.Write(w, r.status, r.contentType, r.body)
	}
	return nil
}
