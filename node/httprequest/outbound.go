package httprequest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"strings"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/typed"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/node/internal/httpmsg"
	"github.com/parqflow/parqflow/node/internal/prop"
)

type requestHeader struct {
	KeyType   string `flow:"keyType"`
	Key       string `flow:"keyValue"`
	ValueType string `flow:"valueType"`
	Value     string `flow:"valueValue"`
}

type headerRule struct{ name, content typed.Value }

func parseHeaderRules(n *flow.Node, headers []requestHeader) ([]headerRule, error) {
	parse := func(kind, text string) (typed.Value, error) {
		switch kind {
		case "other":
			return typed.Constant(text), nil
		case "msg", "env":
			return typed.Parse(n, kind, text)
		}
		return typed.Constant(kind), nil
	}
	var rules []headerRule
	for _, header := range headers {
		name, nameErr := parse(header.KeyType, header.Key)
		content, err := parse(header.ValueType, header.Value)
		err = cmp.Or(nameErr, err)
		if err != nil {
			return nil, err
		}
		rules = append(rules, headerRule{name, content})
	}
	return rules, nil
}

// request builds the request that a message asks for.
func (r *requester) request(m *flow.Msg) (*http.Request, error) {
	target, err := r.target(m)
	if err != nil {
		return nil, err
	}
	method, header := r.method(m), r.header(m)
	var body []byte
	switch payload, given := m.Peek("payload"); {
	case !given || method == http.MethodHead:
	case method != http.MethodGet:
		body = requestBody(payload, header)
	case r.config.GetPayload == "body":
		body = prop.Bytes(payload)
	case r.config.GetPayload == "query" || r.config.GetPayload == "true":
		fields, ok := value.Resolve(payload).(*value.Object)
		if !ok {
			return nil, fmt.Errorf("msg.payload must be an object to go into the query, but is a %s", value.Kind(payload))
		}
		target.RawQuery = strings.Trim(target.RawQuery+"&"+queryString(fields), "&")
	}
	request, err := http.NewRequestWithContext(r.running, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("%q is not an HTTP method", method)
	}
	request.Header, request.Host = header, header.Get("Host")
	return request, nil
}

func (r *requester) target(m *flow.Msg) (target *url.URL, err error) {
	address := cmp.Or(r.config.URL, m.Text("url"))
	if m.Text("url") != "" && m.Text("url") != address {
		r.node.Logf(slog.LevelWarn, "msg.url is ignored, since the node has a URL of its own")
	}
	if r.template != nil {
		address, err = r.template.Render(r.node, m.Object)
		if err != nil {
			return nil, err
		}
	}
	address = strings.TrimSpace(address)
	switch {
	case address == "":
		return nil, errors.New("there is no URL; set one in the node or in msg.url")
	case strings.Contains(address, "://"):
	case r.config.TLS != "":
		address = "https://" + address
	default:
		address = "http://" + address
	}
	target, err = url.Parse(escapeLoosely(address))
	if err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https" {
		return nil, errors.New("the URL is not a valid http or https address")
	}
	return target, nil
}

// escapeLoosely escapes what a browser would in an address that someone typed, and keeps the escapes that it has.
func escapeLoosely(address string) string {
	var escaped strings.Builder
	inQuery := false
	for i := range len(address) {
		c := address[i]
		inQuery = inQuery || c == '?'
		unsafe := inQuery && (c <= ' ' || c > '~' || strings.IndexByte(`"<>'`, c) >= 0)
		if c == '%' {
			_, err := url.PathUnescape(address[i:min(i+3, len(address))])
			unsafe = err != nil
		}
		if unsafe {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

func (r *requester) method(m *flow.Msg) string {
	if r.config.Method == "use" {
		return strings.ToUpper(cmp.Or(m.Text("method"), http.MethodGet))
	}
	if m.Text("method") != "" {
		r.node.Logf(slog.LevelWarn, `msg.method is ignored, since the node's method is not "use"`)
	}
	return strings.ToUpper(cmp.Or(r.config.Method, http.MethodGet))
}

func (r *requester) header(m *flow.Msg) http.Header {
	header := http.Header{"User-Agent": {"parqflow"}}
	if given, ok := prop.Object(m.Object, "headers"); ok {
		mark := given.Text(httpmsg.ResponseMark)
		given = given.ShallowClone()
		given.Delete(httpmsg.ResponseMark)
		if mark != httpmsg.HeaderDigest(given) {
			for name, content := range given.All() {
				setRequestHeader(header, name, value.Resolve(content))
			}
		}
	}
	for _, rule := range r.headers {
		name, _ := rule.name.Text(r.node, m.Object) // these types cannot fail
		if content, _ := rule.content.Text(r.node, m.Object); name != "" {
			setRequestHeader(header, name, content)
		}
	}
	if cookies, ok := prop.Object(m.Object, "cookies"); ok {
		addCookies(header, cookies)
	}
	return header
}

func setRequestHeader(header http.Header, name string, content any) {
	header.Del(name)
	if lines, several := content.([]any); several {
		for _, line := range lines {
			header.Add(name, value.String(line))
		}
	} else if value.Truthy(content) {
		header.Set(name, value.String(content))
	}
}

func addCookies(header http.Header, cookies *value.Object) {
	pairs := header.Values("Cookie")
	for name, content := range cookies.All() {
		var encode any
		if options, ok := value.Resolve(content).(*value.Object); ok {
			content, _ = options.Get("value")
			encode, _ = options.Get("encode")
		}
		if text := value.String(content); content != nil && encode == false {
			pairs = append(pairs, name+"="+text)
		} else if content != nil {
			pairs = append(pairs, name+"="+httpmsg.EscapeComponent(text))
		}
	}
	setRequestHeader(header, "Cookie", strings.Join(pairs, "; "))
}

// requestBody encodes a payload by the content type, and sets that where it has to.
func requestBody(payload any, header http.Header) []byte {
	contentType := header.Get("Content-Type")
	if kind := value.Kind(payload); kind == "object" && contentType == "multipart/form-data" {
		return multipartBody(value.Resolve(payload).(*value.Object), header)
	} else if kind == "object" && contentType == "application/x-www-form-urlencoded" {
		return []byte(queryString(value.Resolve(payload).(*value.Object)))
	} else if contentType == "" && kind != "string" && kind != "buffer" && kind != "number" {
		header.Set("Content-Type", "application/json")
	}
	return prop.Bytes(payload)
}

// queryString writes fields as Node.js does: an array repeats its name, and what has no text is empty.
func queryString(fields *value.Object) string {
	var pairs []string
	for name, content := range fields.All() {
		items, several := value.Resolve(content).([]any)
		if !several {
			items = []any{content}
		}
		for _, item := range items {
			text := ""
			if kind := value.Kind(item); kind == "string" || kind == "number" || kind == "boolean" {
				text = value.String(item)
			}
			pairs = append(pairs, httpmsg.EscapeComponent(name)+"="+httpmsg.EscapeComponent(text))
		}
	}
	return strings.Join(pairs, "&")
}

// multipartBody takes a file as {value, options: {filename, contentType}}. It writes to memory, which cannot fail.
func multipartBody(fields *value.Object, header http.Header) []byte {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for name, content := range fields.All() {
		options := value.NewObject()
		if file, ok := value.Resolve(content).(*value.Object); ok && file.Has("value") {
			content, _ = file.Get("value")
			if file.Has("options") {
				given, _ := prop.Object(file, "options")
				options = cmp.Or(given, options)
			}
		}
		if content == nil {
			continue
		}
		if filename := options.Text("filename"); filename == "" {
			_ = form.WriteField(name, string(prop.Bytes(content)))
		} else {
			part, _ := form.CreatePart(textproto.MIMEHeader{
				"Content-Disposition": {multipart.FileContentDisposition(name, filename)},
				"Content-Type":        {oneLine.Replace(cmp.Or(options.Text("contentType"), "application/octet-stream"))},
			})
			_, _ = part.Write(prop.Bytes(content))
		}
	}
	_ = form.Close()
	header.Set("Content-Type", form.FormDataContentType())
	return body.Bytes()
}

var oneLine = strings.NewReplacer("\r", "", "\n", "")
