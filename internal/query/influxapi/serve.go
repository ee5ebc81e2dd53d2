// Package influxapi answers /query as InfluxDB 1.x does.
package influxapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/parqflow/parqflow/internal/httpio"
	"github.com/parqflow/parqflow/internal/query/stack"
	"github.com/parqflow/parqflow/query"
)

// Version is the InfluxDB whose APIs are followed. Clients look for it in every reply.
const Version = "1.8.10-parqflow"

// Identify adds the headers that InfluxDB's clients expect.
func Identify(w http.ResponseWriter) {
	w.Header().Set("X-Influxdb-Version", Version)
	w.Header().Set("X-Influxdb-Build", "OSS")
}

const defaultChunkRows = 10_000

var epochs = map[string]time.Duration{
	"": 0, "rfc3339": 0, "n": 1, "ns": 1, "u": time.Microsecond, "µ": time.Microsecond, "us": time.Microsecond,
	"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour,
}

// encoder writes the results of statements in turn.
type encoder interface {
	begin(id int, zone *time.Location)
	series(*query.Series) error
	// end closes the statement's result, with its error if it has one.
	end(error) error
	close() error
}

// Serve answers one request. It returns an error only if it has sent nothing.
func Serve(w http.ResponseWriter, r *http.Request, engine *query.Engine) error {
	stack.Grow()
	Identify(w)
	statements, err := statementsOf(w, r)
	if err != nil {
		return err
	}
	out, err := encoderFor(w, r)
	if err != nil {
		return err
	}
	session := query.Session{Database: r.FormValue("db"), Policy: r.FormValue("rp"), Now: time.Now()}
	var failure error
	for id, statement := range statements {
		out.begin(id, statement.Zone())
		if failure != nil {
			failure = errors.New("not executed")
		} else {
			failure = execute(r, engine, statement, session, out)
		}
		if err := out.end(failure); err != nil {
			return err
		}
	}
	return out.close()
}

func execute(r *http.Request, engine *query.Engine, statement query.Statement, session query.Session, out encoder) error {
	for series, err := range engine.Execute(r.Context(), statement, session) {
		if err == nil {
			err = out.series(series)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func statementsOf(w http.ResponseWriter, r *http.Request) ([]query.Statement, error) {
	const longestForm = 4 * query.MaxText // a form may spell each byte with three
	r.Body = http.MaxBytesReader(w, r.Body, longestForm)
	err := r.ParseForm()
	if err == nil {
		err = r.ParseMultipartForm(longestForm)
	}
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		return nil, httpio.Errorf(http.StatusRequestEntityTooLarge, "a query may have %d bytes", query.MaxText)
	} else if err != nil && !errors.Is(err, http.ErrNotMultipart) {
		return nil, httpio.Errorf(http.StatusBadRequest, "the parameters cannot be read: %v; in a URL, write a semicolon as %%3B", err)
	}
	text := strings.TrimSpace(r.FormValue("q"))
	if text == "" {
		return nil, httpio.Errorf(http.StatusBadRequest, `missing required parameter "q"`)
	}
	parameters, err := parametersOf(r.FormValue("params"))
	if err != nil {
		return nil, httpio.Errorf(http.StatusBadRequest, "error parsing query parameters: %v", err)
	}
	statements, err := query.Parse(text, parameters)
	if err != nil && (strings.Contains(text, "|>") || strings.HasPrefix(text, "from(")) {
		return nil, httpio.Errorf(http.StatusBadRequest, "Flux is not supported; ask in InfluxQL")
	} else if err != nil {
		return nil, httpio.Errorf(httpio.Status(err), "error parsing query: %v", err)
	}
	return statements, nil
}

func parametersOf(text string) (parameters map[string]any, err error) {
	if text == "" {
		return nil, nil
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&parameters)
	return parameters, err
}

func encoderFor(w http.ResponseWriter, r *http.Request) (encoder, error) {
	epoch, known := epochs[r.FormValue("epoch")]
	if !known {
		return nil, httpio.Errorf(http.StatusBadRequest, "invalid epoch %q; use ns, u, ms, s, m or h", r.FormValue("epoch"))
	}
	if accept := r.Header.Get("Accept"); strings.HasPrefix(accept, "application/csv") || strings.HasPrefix(accept, "text/csv") {
		return &csvEncoder{reply: reply{w: w, contentType: "text/csv"}, epoch: max(epoch, 1)}, nil
	}
	e := &jsonEncoder{reply: reply{w: w, contentType: "application/json"}, epoch: epoch, pretty: r.FormValue("pretty") == "true"}
	if r.FormValue("chunked") == "true" {
		rows, _ := strconv.Atoi(r.FormValue("chunk_size"))
		e.chunkRows = cmp.Or(max(rows, 0), defaultChunkRows)
	}
	return e, nil
}

// reply holds the start of a body back, so that a short one has a length, and an early error can take its place.
type reply struct {
	w           http.ResponseWriter
	contentType string
	buffer      []byte
	// sent counts the bytes that have left the buffer.
	sent int
}

func (r *reply) Write(p []byte) (int, error) {
	r.buffer = append(r.buffer, p...)
	return len(p), r.spill()
}

// spill sends the buffer once it is full.
func (r *reply) spill() error {
	const full = 256 << 10
	if len(r.buffer) < full {
		return nil
	}
	r.w.Header().Set("Content-Type", r.contentType)
	_, err := r.w.Write(r.buffer)
	r.sent, r.buffer = r.sent+len(r.buffer), r.buffer[:0]
	return err
}

func (r *reply) close() error {
	if r.sent == 0 {
		httpio.Write(r.w, http.StatusOK, r.contentType, r.buffer)
	} else {
		_, _ = r.w.Write(r.buffer) // a client that has left needs no more
	}
	return nil
}
