package httprequest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/icholy/digest"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/network"
	"github.com/parqflow/parqflow/node/internal/httpmsg"
	"github.com/parqflow/parqflow/node/internal/mustache"
	"github.com/parqflow/parqflow/node/internal/timeutil"
	"github.com/parqflow/parqflow/node/internal/tlsconfig"
)

func init() {
	flow.Register(flow.Spec{
		Type: "http request", Category: "network", Inputs: 1, Outputs: 1,
		Help: "Sends an HTTP request, and sets `payload`, `statusCode`, `headers`, `responseUrl`, `redirectList` and `responseCookies` from the response.\n\n" +
			"`msg.payload` is the body. `msg.url`, `method`, `headers`, `cookies`, `followRedirects`, `requestTimeout` (milliseconds; 120 s by default) " +
			"and `rejectUnauthorized` apply as in Node-RED. Any status is a response. Where there is none, `statusCode` is a word such as `ECONNREFUSED`.",
	}, newRequester)
}

type httpRequestConfig struct {
	Method     string          `flow:"method" label:"Method" help:"use means msg.method." default:"GET"`
	URL        string          `flow:"url" label:"URL" help:"May hold {{{topic}}} and the like. Blank means msg.url."`
	Return     string          `flow:"ret" label:"Return" help:"Text, a buffer, or parsed JSON." default:"txt" choices:"txt,bin,obj"`
	GetPayload string          `flow:"paytoqs" label:"Payload of a GET" help:"ignore, query or body." default:"ignore"`
	Headers    []requestHeader `flow:"headers" label:"Headers" help:"Each has keyType, keyValue, valueType and valueValue. A type is other, msg, or the text itself."`
	AuthType   string          `flow:"authType" label:"Authentication" default:"basic" choices:"basic,digest,bearer"`
	User       string          `flow:"user,credential" label:"Username"`
	Password   string          `flow:"password,secret" label:"Password or token"`
	TLS        string          `flow:"tls,config=tls-config" label:"TLS configuration"`
	Proxy      string          `flow:"proxy,config=http proxy" label:"Proxy" help:"Blank means that of http_proxy and https_proxy."`
	Persist    bool            `flow:"persist" label:"Keep connections open"`
	OnlyCatch  bool            `flow:"senderr" label:"Errors only to catch nodes" help:"Otherwise a request without a response is also sent on."`
}

const (
	defaultRequestTimeout = 120 * time.Second
	maxRedirects          = 21
	connectionsPerHost    = 64
)

type requester struct {
	node     *flow.Node
	config   *httpRequestConfig
	template *mustache.Template
	headers  []headerRule
	security *tlsconfig.Config
	proxy    func(*http.Request) (*url.URL, error)
	// lenient is for msg.rejectUnauthorized = false.
	transport, lenient *http.Transport
	active             atomic.Int64
	running            context.Context
	stop               context.CancelFunc
}

func newRequester(n *flow.Node, c *httpRequestConfig) (r *requester, err error) {
	r = &requester{node: n, config: c}
	if strings.Contains(c.URL, "{{") {
		r.template, err = mustache.Parse(n, c.URL)
		if err != nil {
			return nil, fmt.Errorf(`property "url": %w`, err)
		}
	}
	r.headers, err = parseHeaderRules(n, c.Headers)
	if err != nil {
		return nil, fmt.Errorf(`property "headers": %w`, err)
	}
	r.proxy, err = findProxy(n, c.Proxy)
	if err != nil {
		return nil, err
	}
	r.running, r.stop = context.WithCancel(context.Background())
	r.security, err = tlsconfig.Find(n, c.TLS)
	return r, err
}

func (r *requester) Start() error {
	security, err := r.security.Load()
	if err != nil {
		return err
	}
	r.transport = &http.Transport{
		DialContext: network.Dial, Proxy: r.proxy, TLSClientConfig: security, DisableKeepAlives: !r.config.Persist, DisableCompression: true,
		MaxConnsPerHost: connectionsPerHost, MaxIdleConnsPerHost: connectionsPerHost, IdleConnTimeout: time.Minute,
	}
	r.lenient = r.transport.Clone()
	r.lenient.TLSClientConfig.InsecureSkipVerify = true
	return nil
}

func (r *requester) Close() error {
	r.stop()
	if r.transport != nil {
		r.transport.CloseIdleConnections()
		r.lenient.CloseIdleConnections()
	}
	return nil
}

func (r *requester) Input(m *flow.Msg) error {
	request, err := r.request(m)
	if err != nil {
		return err
	}
	exchange := r.exchangeFor(m, request)
	m.Hold()
	if r.active.Add(1) == 1 {
		r.node.SetStatus(flow.Status{Fill: "blue", Shape: "dot", Text: "requesting"})
	}
	go func() {
		err := exchange.do(request, m)
		if r.active.Add(-1) == 0 && err == nil {
			r.node.SetStatus(flow.Status{})
		}
		if err != nil {
			m.Done(r.failed(m, request.URL, err))
			return
		}
		r.convert(m)
		r.node.Send(m)
		m.Done(nil)
	}()
	return nil
}

func (r *requester) exchangeFor(m *flow.Msg, request *http.Request) *exchange {
	e := &exchange{transport: r.transport, timeout: defaultRequestTimeout, follow: true}
	if verify, set := m.Get("rejectUnauthorized"); set && r.config.TLS == "" && strings.EqualFold(value.String(verify), "false") {
		e.transport = r.lenient
	}
	if follow, set := m.Get("followRedirects"); set {
		e.follow = value.Truthy(follow)
	}
	if timeout, set := m.Get("requestTimeout"); set && value.Float(timeout) >= 1 {
		e.timeout = timeutil.Scale(value.Float(timeout), time.Millisecond)
	} else if set {
		r.node.Logf(slog.LevelWarn, "msg.requestTimeout is not a positive number, so it is ignored")
	}
	given, _ := request.URL.User.Password()
	user, password := cmp.Or(r.config.User, request.URL.User.Username()), cmp.Or(r.config.Password, given)
	request.URL.User = nil
	switch {
	case user == "" && password == "":
	case r.config.AuthType == "bearer":
		request.Header.Set("Authorization", "Bearer "+password)
	case r.config.AuthType == "digest":
		e.transport = forHost{request.URL.Host, &digest.Transport{Username: user, Password: password, Transport: e.transport}, e.transport}
	default:
		request.SetBasicAuth(user, password)
	}
	return e
}

// forHost keeps credentials from the hosts that a request is redirected to.
type forHost struct {
	host          string
	signed, plain http.RoundTripper
}

func (f forHost) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Host == f.host {
		return f.signed.RoundTrip(request)
	}
	return f.plain.RoundTrip(request)
}

// convert turns the body in msg.payload into what the node returns.
func (r *requester) convert(m *flow.Msg) {
	body, _ := m.Payload().([]byte)
	if r.config.Return == "bin" {
		return
	}
	if r.config.Return == "obj" {
		if status, _ := m.Get("statusCode"); status == int64(http.StatusNoContent) {
			body = []byte("{}")
		}
		if raw, err := value.NewRaw(body); err == nil && httpmsg.StartsLikeJSON(raw) {
			m.Set("payload", raw)
			return
		} else if err == nil {
			m.Set("payload", raw.Value())
			return
		}
		r.node.Logf(slog.LevelWarn, "the response is not JSON, so the payload is its text")
	}
	m.Set("payload", strings.ToValidUTF8(string(body), "\uFFFD"))
}

// failed gives the outcome of a request without a response. The URL's query may hold a key, so it is left out.
func (r *requester) failed(m *flow.Msg, target *url.URL, cause error) error {
	if wrapped, ok := errors.AsType[*url.Error](cause); ok {
		cause = wrapped.Err
	}
	code, place := errorCode(cause), target.Scheme+"://"+target.Host+target.EscapedPath()
	err := fmt.Errorf("no response from %s: %w", place, cause)
	r.node.SetStatus(flow.Status{Fill: "red", Shape: "ring", Text: code})
	if r.config.OnlyCatch {
		return err
	}
	r.node.Report(m.Object, err)
	m.Set("payload", fmt.Sprintf("RequestError: %v : %s", cause, place))
	m.Set("statusCode", code)
	r.node.Send(m)
	return nil
}

// errorCode is the word that Node.js has for a failure. Flows compare msg.statusCode with it.
func errorCode(err error) string {
	var lookup *net.DNSError
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "ETIMEDOUT"
	case errors.As(err, &lookup):
		return "ENOTFOUND"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "ECONNREFUSED"
	case errors.Is(err, syscall.EHOSTUNREACH):
		return "EHOSTUNREACH"
	case errors.Is(err, errTooManyRedirects):
		return "ERR_TOO_MANY_REDIRECTS"
	case errors.Is(err, syscall.ECONNRESET), isCutShort(err):
		return "ECONNRESET"
	}
	return "ERR_GOT_REQUEST_ERROR"
}
