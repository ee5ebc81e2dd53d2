package http

import (
	"bytes"
	"encoding/binary"
	"errors"
	"maps"
	"mime"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/httpio"
	"github.com/parqflow/parqflow/node/internal/httpmsg"
	"github.com/parqflow/parqflow/node/internal/rowdata"
	"github.com/parqflow/parqflow/schema"
)

// inboundRequest is msg.req. It becomes an object only when a node looks inside.
type inboundRequest struct {
	source *httpIn
	// The path and the query are escaped, as in the URL.
	method, path, query, host, remote string
	// headers has each line's name and then its value. A map would take several times the memory.
	headers []string
	body    []byte
	// parsed and files are req.body and req.files. Nodes get copies, so they stay as they arrived.
	parsed any
	files  []any
	// holdsRows says that the body was decoded before it went into the inbox, and needs no second check.
	holdsRows bool
}

// fill gives a message the properties that Node-RED's http in does.
func (r *inboundRequest) fill(properties *value.Object) error {
	var payload any
	if r.source.Method == http.MethodGet {
		payload = httpmsg.ParseForm(r.query)
	} else {
		var err error
		r.parsed, err = r.parseBody()
		if err != nil {
			return err
		}
		payload = value.Clone(r.parsed)
	}
	properties.Set("req", r)
	properties.Set("res", value.Raw("{}"))
	properties.Set("payload", payload)
	if wildcard := slices.Index(r.source.pattern.Names, "0"); wildcard >= 0 && r.source.Rows {
		name := r.parameters()[wildcard]
		if name == "" {
			return httpio.Errorf(http.StatusUnprocessableEntity, "no file is named; put its name after %s, such as readings.parquet", r.path)
		}
		properties.Set("filename", name)
	}
	return nil
}

func flatten(header http.Header) []string {
	pairs := make([]string, 0, 2*len(header))
	for name, lines := range header {
		for _, line := range lines {
			pairs = append(pairs, name, line)
		}
	}
	return pairs
}

func (r *inboundRequest) contentType() string {
	for pair := range slices.Chunk(r.headers, 2) {
		if pair[0] == "Content-Type" {
			return pair[1]
		}
	}
	return ""
}

func (r *inboundRequest) parseBody() (any, error) {
	contentType := r.contentType()
	if r.source.Raw {
		return r.body, nil
	}
	if r.source.Rows && len(r.body) == 0 {
		// It is what curl sends for a missing file, and as an overwrite it would empty the target.
		return nil, httpio.Errorf(http.StatusBadRequest, "the body is empty; send rows as JSON, JSON Lines, CSV or XLSX, or [] for none")
	}
	if r.source.Rows && !strings.HasPrefix(contentType, "multipart/") {
		return &rowdata.Body{Data: r.body, ContentType: contentType}, nil
	}
	media, parameters, _ := mime.ParseMediaType(contentType)
	switch {
	case media == jsonType:
		return r.parseJSON()
	case media == "application/x-www-form-urlencoded":
		// It is what curl -d and many devices call any body.
		if httpmsg.StartsLikeJSON(r.body) {
			if parsed, err := r.parseJSON(); err == nil || !bytes.Contains(r.body, []byte("=")) {
				return parsed, err
			}
		}
		return httpmsg.ParseFormBody(r.body)
	case media == "multipart/form-data" && (r.source.Upload || r.source.Rows):
		return r.parseUpload(parameters["boundary"])
	case isTextBody(media, r.body):
		return strings.ToValidUTF8(string(r.body), "\uFFFD"), nil
	}
	return r.body, nil
}

func (r *inboundRequest) parseJSON() (any, error) {
	text := bytes.TrimPrefix(r.body, []byte("\uFEFF"))
	if len(text) == 0 {
		return value.NewObject(), nil
	}
	if r.holdsRows {
		return jsonBody(text), nil
	}
	invalid := value.Validate(text, r.source.maxDepth)
	if invalid == nil || !httpmsg.StartsLikeJSON(text) {
		return value.Raw(text), invalid
	}
	// JSON Lines, and the NaN that devices print, are rows all the same.
	if !schema.IsJSONRows(text, r.source.maxDepth) {
		return nil, invalid
	}
	return jsonBody(text), nil
}

const jsonType = "application/json"

func jsonBody(text []byte) *rowdata.Body {
	return &rowdata.Body{Data: text, ContentType: jsonType, Bare: true}
}

// parseUpload gives a data endpoint the one file that curl -F or a form sends, and any other endpoint the fields.
func (r *inboundRequest) parseUpload(boundary string) (any, error) {
	fields, files, err := httpmsg.ParseMultipart(r.body, boundary)
	if err != nil || !r.source.Rows {
		r.files = files
		return fields, err
	}
	if len(files) != 1 {
		return nil, httpio.Errorf(http.StatusBadRequest, "the form holds %d files; send exactly one", len(files))
	}
	file := files[0].(*value.Object)
	content, _ := file.Peek("buffer")
	return &rowdata.Body{Data: content.([]byte), Name: file.Text("originalname")}, nil
}

func isTextBody(media string, body []byte) bool {
	kind, subtype, _ := strings.Cut(media, "/")
	if media == "" || kind == "text" || subtype == "xml" || strings.HasSuffix(subtype, "+xml") {
		return true
	}
	return kind == "application" && !slices.Contains([]string{"octet-stream", "cbor", "x-protobuf"}, subtype) && utf8.Valid(body)
}

// parameters are all blank where a replayed request no longer fits the node's path.
func (r *inboundRequest) parameters() []string {
	parameters, ok := r.source.pattern.Match(r.path)
	if !ok {
		return make([]string, len(r.source.pattern.Names))
	}
	for i := range parameters {
		parameters[i] = unescapePath(parameters[i])
	}
	return parameters
}

func unescapePath(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// RawQuery implements [httpmsg.Request].
func (r *inboundRequest) RawQuery() string { return r.query }

// Value builds the fields of Express's request that flows use.
func (r *inboundRequest) Value() any {
	params, headers, cookies := value.NewObject(), value.NewObject("host", r.host), value.NewObject()
	for i, text := range r.parameters() {
		if text != "" {
			params.Set(r.source.pattern.Names[i], text)
		}
	}
	header := http.Header{}
	for pair := range slices.Chunk(r.headers, 2) {
		header[pair[0]] = append(header[pair[0]], pair[1])
	}
	for _, name := range slices.Sorted(maps.Keys(header)) {
		headers.Set(strings.ToLower(name), strings.Join(header[name], ", "))
	}
	for _, cookie := range (&http.Request{Header: header}).Cookies() {
		cookies.Set(cookie.Name, unescapePath(cookie.Value))
	}
	target := strings.TrimSuffix(r.path+"?"+r.query, "?")
	ip, _, _ := net.SplitHostPort(r.remote)
	req := value.NewObject("method", r.method, "url", target, "originalUrl", target, "path", r.path,
		"query", httpmsg.ParseForm(r.query), "params", params, "headers", headers, "cookies", cookies,
		"hostname", (&url.URL{Host: r.host}).Hostname(), "ip", ip, "route", value.NewObject("path", r.source.URL))
	if r.parsed != nil {
		req.Set("body", value.Clone(r.parsed))
	}
	if r.files != nil {
		req.Set("files", value.Clone(r.files))
	}
	return req
}

// AppendJSON implements [value.Lazy].
func (r *inboundRequest) AppendJSON(dst []byte) []byte { return value.AppendJSON(dst, r.Value()) }

// Size leaves out the body, which counts as the payload.
func (r *inboundRequest) Size() int { return 512 + 32*len(r.headers) + len(r.path) + len(r.query) }

// requestVersion starts a request in the inbox. After it come texts, each after its length as a varint: method,
// path, query, host, client address, then each header's name and value, then an empty one. The rest is the body.
const requestVersion = 1

// credentialHeaders are kept off the disk, unless a node may look at them.
var credentialHeaders = []string{"Authorization", "Proxy-Authorization", "Cookie", "X-Api-Key", "X-Auth-Token"}

func (r *inboundRequest) pack() []byte { return append(r.head(), r.body...) }

func (r *inboundRequest) head() []byte {
	data := append(make([]byte, 0, 64+24*len(r.headers)+len(r.path)+len(r.query)), requestVersion)
	add := func(texts ...string) {
		for _, text := range texts {
			data = append(binary.AppendUvarint(data, uint64(len(text))), text...)
		}
	}
	add(r.method, r.path, r.query, r.host, r.remote)
	for pair := range slices.Chunk(r.headers, 2) {
		if r.source.showsHeaders || !slices.Contains(credentialHeaders, pair[0]) {
			add(pair...)
		}
	}
	add("")
	return data
}

var errNotARequest = errors.New("the inbox entry is not an HTTP request in a format that this version reads")

// unpackRequest copies the head once, and cuts all texts from that copy.
func unpackRequest(source *httpIn, data []byte) (*inboundRequest, error) {
	const beforeHeaders = 5
	data, known := bytes.CutPrefix(data, []byte{requestVersion})
	type span struct{ start, end int }
	spans, at := make([]span, 0, 32), 0
	for {
		length, n := binary.Uvarint(data[at:])
		if !known || n <= 0 || length > uint64(len(data)-at-n) {
			return nil, errNotARequest
		}
		at += n + int(length)
		if isName := len(spans) >= beforeHeaders && (len(spans)-beforeHeaders)%2 == 0; isName && length == 0 {
			break
		}
		spans = append(spans, span{at - int(length), at})
	}
	head, texts := string(data[:at]), make([]string, len(spans))
	for i, s := range spans {
		texts[i] = head[s.start:s.end]
	}
	return &inboundRequest{
		source: source, method: texts[0], path: texts[1], query: texts[2], host: texts[3], remote: texts[4],
		headers: texts[beforeHeaders:], body: data[at:],
	}, nil
}
