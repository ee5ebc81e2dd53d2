package influx

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tinylib/msgp/msgp"

	"github.com/parqflow/parqflow/node/tlsconfig"
	"github.com/parqflow/parqflow/schema/influx"
)

// The versions of InfluxDB, as the influxdbVersion property spells them.
const (
	version1     = "1.x"
	version1Flux = "1.8-flux"
	version2     = "2.0"
	version3     = "3.x"
)

// The query languages.
const (
	influxQL = "influxql"
	flux     = "flux"
	sql      = "sql"
)

// defaultPolicy is the retention policy that a database starts with.
const defaultPolicy = "autogen"

const messagePack = "application/x-msgpack"

// client talks to one InfluxDB.
type client struct {
	version, database         string
	base                      *url.URL
	username, password, token string
	// timeout is how long the server may stay silent.
	timeout time.Duration
	// queries opens a connection each time. A server that is shutting down takes no new ones,
	// but may go on answering an old one from storage that it has already closed.
	queries, writes http.Client
	security        *tlsconfig.Config
	// unusable is why the node did not start.
	unusable error
}

func (c *client) language() string {
	switch c.version {
	case version1:
		return influxQL
	case version3:
		return sql
	}
	return flux
}

// query is a query with what its language needs besides.
type query struct {
	text, language string
	org            string
	// retentionPolicy and epoch are for InfluxQL. Without an epoch, times come as text.
	retentionPolicy, epoch string
	// plain asks for an InfluxQL reply as one JSON document.
	plain bool
}

// reply is an answer that is being received.
type reply struct {
	io.ReadCloser
	language, mediaType string
	// date is what the server's clock said, or zero.
	date time.Time
}

func (r *reply) tables() influx.Reader {
	switch {
	case r.language == flux:
		return influx.NewFluxReader(r)
	case r.language == sql:
		return influx.NewSQLReader(r)
	case r.mediaType == messagePack:
		return influx.NewMessagePackReader(r)
	}
	return influx.NewInfluxQLReader(r)
}

func (c *client) query(ctx context.Context, q query) (*reply, error) {
	var call call
	switch q.language {
	case flux:
		dialect := map[string]any{"annotations": []string{"group", "datatype", "default"}, "dateTimeFormat": "RFC3339Nano"}
		call = jsonCall("api/v2/query", map[string]any{"query": q.text, "type": "flux", "dialect": dialect})
		call.parameters, call.accept = parameters("org", q.org), "application/csv"
	case sql:
		call = jsonCall("api/v3/query_sql", map[string]any{"db": c.database, "q": q.text, "format": "jsonl"})
	default:
		call = c.influxQLCall(q)
	}
	answer, err := c.send(ctx, &c.queries, call)
	if err != nil {
		return nil, err
	}
	answer.language = q.language
	return answer, nil
}

// influxQLCall asks for chunks, since max-row-limit silently cuts a reply that has none,
// and for MessagePack, since JSON shows the float 1.0 as 1.
func (c *client) influxQLCall(q query) call {
	asked := call{
		path: "query", parameters: parameters("db", c.database, "rp", q.retentionPolicy, "epoch", q.epoch),
		body: []byte(parameters("q", q.text).Encode()), contentType: "application/x-www-form-urlencoded",
	}
	if !q.plain {
		asked.parameters.Set("chunked", "true")
	}
	if !q.plain && c.version != version3 { // which has no MessagePack
		asked.accept = messagePack
	}
	return asked
}

// destination is where written points go, and the unit of their times.
type destination struct {
	org, bucket, retentionPolicy, precision string
}

func (c *client) write(ctx context.Context, to destination, lines []byte) error {
	asked := call{body: lines, contentType: "text/plain; charset=utf-8"}
	if c.version == version1 {
		asked.path, asked.parameters = "write", parameters("db", c.database, "rp", to.retentionPolicy, "precision", to.precision)
	} else {
		asked.path, asked.parameters = "api/v2/write", parameters("org", to.org, "bucket", to.bucket, "precision", to.precision)
	}
	answer, err := c.send(ctx, &c.writes, asked)
	if err != nil {
		return err
	}
	return answer.Close()
}

// call is one POST.
type call struct {
	path                string
	parameters          url.Values
	body                []byte
	contentType, accept string
}

func jsonCall(path string, body map[string]any) call {
	text, _ := json.Marshal(body) // holds only text
	return call{path: path, body: text, contentType: "application/json"}
}

// parameters makes a query string of the pairs that have a value.
func parameters(pairs ...string) url.Values {
	values := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			values.Set(pairs[i], pairs[i+1])
		}
	}
	return values
}

func (c *client) send(ctx context.Context, through *http.Client, asked call) (*reply, error) {
	if c.unusable != nil {
		return nil, c.unusable
	}
	target := c.base.JoinPath(asked.path)
	target.RawQuery = asked.parameters.Encode()
	ctx, cancel := context.WithCancelCause(ctx)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), bytes.NewReader(asked.body))
	if err != nil {
		cancel(nil)
		return nil, err
	}
	request.Header.Set("Content-Type", asked.contentType)
	if asked.accept != "" {
		request.Header.Set("Accept", asked.accept)
	}
	c.authorize(request)
	silence := time.AfterFunc(c.timeout, func() { cancel(fmt.Errorf("%w for %s", errSilent, c.timeout)) })
	answer, err := through.Do(request) //nolint:bodyclose // closed through the reply
	silence.Stop()
	if err != nil {
		cancel(nil)
		return nil, fmt.Errorf("no answer from InfluxDB at %s: %w", c.base.Redacted(), errors.Unwrap(err))
	}
	mediaType, _, _ := strings.Cut(answer.Header.Get("Content-Type"), ";")
	received := &reply{mediaType: mediaType, ReadCloser: &watchedBody{answer.Body, silence, c.timeout, cancel}}
	received.date, _ = http.ParseTime(answer.Header.Get("Date"))
	if answer.StatusCode/100 != 2 {
		defer received.Close()
		return nil, &refusal{status: answer.StatusCode, message: cmp.Or(received.message(), "no reason given")}
	}
	return received, nil
}

func (c *client) authorize(request *http.Request) {
	switch {
	case c.token != "" && c.version == version3:
		request.Header.Set("Authorization", "Bearer "+c.token)
	case c.token != "" && (c.version == version2 || c.username == ""):
		request.Header.Set("Authorization", "Token "+c.token)
	case c.username != "":
		request.SetBasicAuth(c.username, c.password)
	}
}

// refusal is an answer with an error status.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string {
	return fmt.Sprintf("InfluxDB answered %d %s: %s", r.status, http.StatusText(r.status), r.message)
}

// mayBeSize reports whether a smaller query might be answered.
func (r *refusal) mayBeSize() bool {
	return r.status != http.StatusUnauthorized && r.status != http.StatusForbidden && r.status != http.StatusNotFound
}

// message finds the server's words in the body of a refusal.
func (r *reply) message() string {
	const most = 4096
	body, _ := io.ReadAll(io.LimitReader(r, most))
	var converted bytes.Buffer
	if r.mediaType == messagePack {
		if _, err := msgp.UnmarshalAsJSON(&converted, body); err == nil {
			body = converted.Bytes()
		}
	}
	var fields struct{ Error, Message string }
	_ = json.Unmarshal(body, &fields) // where it is not JSON, the text is the message
	return cmp.Or(fields.Message, fields.Error, strings.ToValidUTF8(strings.TrimSpace(string(body)), "?"))
}

var errSilent = errors.New("InfluxDB sent nothing")

// watchedBody gives up on a server that falls silent. Time that its reader spends elsewhere does not count.
type watchedBody struct {
	body    io.ReadCloser
	silence *time.Timer
	timeout time.Duration
	cancel  context.CancelCauseFunc
}

func (w *watchedBody) Read(p []byte) (int, error) {
	w.silence.Reset(w.timeout)
	defer w.silence.Stop()
	n, err := w.body.Read(p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the reply from InfluxDB was cut short")
	}
	return n, err
}

func (w *watchedBody) Close() error {
	defer w.cancel(nil)
	return w.body.Close()
}
