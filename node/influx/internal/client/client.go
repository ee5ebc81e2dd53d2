// Package client talks to InfluxDB 1, 2 and 3, and registers the config node that describes a server.
package client

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tinylib/msgp/msgp"

	"github.com/parqflow/parqflow/internal/schema/influx"
	"github.com/parqflow/parqflow/node/internal/tlsconfig"
)

// The versions of InfluxDB, as the influxdbVersion property spells them.
const (
	Version1     = "1.x"
	Version1Flux = "1.8-flux"
	Version2     = "2.0"
	Version3     = "3.x"
)

// The query languages.
const (
	InfluxQL = "influxql"
	Flux     = "flux"
	SQL      = "sql"
)

// DefaultPolicy is the retention policy that a database starts with.
const DefaultPolicy = "autogen"

const messagePack = "application/x-msgpack"

// Client talks to one InfluxDB.
type Client struct {
	Version, Database         string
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

// Language is the query language of the server's version.
func (c *Client) Language() string {
	switch c.Version {
	case Version1:
		return InfluxQL
	case Version3:
		return SQL
	}
	return Flux
}

// Query is a query with what its language needs besides.
type Query struct {
	Text, Language string
	Org            string
	// RetentionPolicy and Epoch are for InfluxQL. Without an epoch, times come as text.
	RetentionPolicy, Epoch string
	// Plain asks for an InfluxQL reply as one JSON document.
	Plain bool
}

// Reply is an answer that is being received.
type Reply struct {
	io.ReadCloser
	language, mediaType string
	// mayBeEmpty says that an empty body is an empty InfluxQL result, as from InfluxDB 3.9 on.
	// From InfluxDB 1 and 2, which name their version in every reply, it is a query that was interrupted.
	mayBeEmpty bool
	// Date is what the server's clock said, or zero.
	Date time.Time
}

// Tables reads the reply.
func (r *Reply) Tables() influx.Reader {
	switch r.language {
	case Flux:
		return influx.NewFluxReader(r)
	case SQL:
		return influx.NewSQLReader(r)
	}
	body := bufio.NewReader(r)
	switch _, err := body.Peek(1); {
	case err != nil && (r.mayBeEmpty || !errors.Is(err, io.EOF)):
		return noTables{err}
	case r.mediaType == messagePack:
		return influx.NewMessagePackReader(body)
	}
	return influx.NewInfluxQLReader(body)
}

// noTables is a reply that ended before its first byte.
type noTables struct{ end error }

func (n noTables) Next() (*influx.Table, error) { return nil, n.end }

// Query sends a query. The caller closes the reply.
func (c *Client) Query(ctx context.Context, q Query) (*Reply, error) {
	var call call
	switch q.Language {
	case Flux:
		dialect := map[string]any{"annotations": []string{"group", "datatype", "default"}, "dateTimeFormat": "RFC3339Nano"}
		call = jsonCall("api/v2/query", map[string]any{"query": q.Text, "type": "flux", "dialect": dialect})
		call.parameters, call.accept = parameters("org", q.Org), "application/csv"
	case SQL:
		call = jsonCall("api/v3/query_sql", map[string]any{"db": c.Database, "q": q.Text, "format": "jsonl"})
	default:
		call = c.influxQLCall(q)
	}
	answer, err := c.send(ctx, &c.queries, call)
	if err != nil {
		return nil, err
	}
	answer.language = q.Language
	return answer, nil
}

// influxQLCall asks for chunks, since max-row-limit silently cuts a reply that has none,
// and for MessagePack, since JSON shows the float 1.0 as 1.
func (c *Client) influxQLCall(q Query) call {
	asked := call{
		path: "query", parameters: parameters("db", c.Database, "rp", q.RetentionPolicy, "epoch", q.Epoch),
		body: []byte(parameters("q", q.Text).Encode()), contentType: "application/x-www-form-urlencoded",
	}
	if !q.Plain {
		asked.parameters.Set("chunked", "true")
	}
	if !q.Plain && c.Version != Version3 { // which has no MessagePack
		asked.accept = messagePack
	}
	return asked
}

// Destination is where written points go, and the unit of their times.
type Destination struct {
	Org, Bucket, RetentionPolicy, Precision string
}

// Write sends line protocol.
func (c *Client) Write(ctx context.Context, to Destination, lines []byte) error {
	asked := call{body: lines, contentType: "text/plain; charset=utf-8"}
	if c.Version == Version1 {
		asked.path, asked.parameters = "write", parameters("db", c.Database, "rp", to.RetentionPolicy, "precision", to.Precision)
	} else {
		asked.path, asked.parameters = "api/v2/write", parameters("org", to.Org, "bucket", to.Bucket, "precision", to.Precision)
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

func (c *Client) send(ctx context.Context, through *http.Client, asked call) (*Reply, error) {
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
	silence := time.AfterFunc(c.timeout, func() { cancel(fmt.Errorf("InfluxDB sent nothing for %s", c.timeout)) })
	answer, err := through.Do(request) //nolint:bodyclose // closed through the reply
	silence.Stop()
	if err != nil {
		cancel(nil)
		return nil, fmt.Errorf("no answer from InfluxDB at %s: %w", c.base.Redacted(), errors.Unwrap(err))
	}
	mediaType, _, _ := strings.Cut(answer.Header.Get("Content-Type"), ";")
	received := &Reply{mediaType: mediaType, ReadCloser: &timedBody{answer.Body, silence, c.timeout, cancel}}
	received.Date, _ = http.ParseTime(answer.Header.Get("Date"))
	major, _, _ := strings.Cut(strings.TrimPrefix(answer.Header.Get("X-Influxdb-Version"), "v"), ".")
	received.mayBeEmpty = major != "1" && major != "2" || c.Version == Version3
	if answer.StatusCode/100 != 2 {
		defer received.Close()
		return nil, &Refusal{Status: answer.StatusCode, message: cmp.Or(received.message(), "no reason given")}
	}
	return received, nil
}

func (c *Client) authorize(request *http.Request) {
	switch {
	case c.token != "" && c.Version == Version3:
		request.Header.Set("Authorization", "Bearer "+c.token)
	case c.token != "" && (c.Version == Version2 || c.username == ""):
		request.Header.Set("Authorization", "Token "+c.token)
	case c.username != "":
		request.SetBasicAuth(c.username, c.password)
	}
}

// Refusal is an answer with an error status.
type Refusal struct {
	Status  int
	message string
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("InfluxDB answered %d %s: %s", r.Status, http.StatusText(r.Status), r.message)
}

// MayBeSize reports whether a query that failed might succeed over a shorter time. A limit of the server shows as
// a refusal, an error in the reply or silence. InfluxDB 3 just breaks the connection, even before its first byte.
func MayBeSize(err error) bool {
	if refused, ok := errors.AsType[*Refusal](err); ok {
		return refused.Status != http.StatusUnauthorized && refused.Status != http.StatusForbidden && refused.Status != http.StatusNotFound
	}
	failed, isNetwork := errors.AsType[*net.OpError](err)
	return !isNetwork || failed.Op != "dial"
}

// message finds the server's words in the body of a refusal.
func (r *Reply) message() string {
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

// timedBody gives up on a server that falls silent. Time that its reader spends elsewhere does not count.
type timedBody struct {
	body    io.ReadCloser
	silence *time.Timer
	timeout time.Duration
	cancel  context.CancelCauseFunc
}

func (w *timedBody) Read(p []byte) (int, error) {
	w.silence.Reset(w.timeout)
	defer w.silence.Stop()
	n, err := w.body.Read(p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the reply from InfluxDB was cut short")
	}
	return n, err
}

func (w *timedBody) Close() error {
	defer w.cancel(nil)
	return w.body.Close()
}
