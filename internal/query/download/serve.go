package download

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"net/http"
	"os"
	"reflect"
	"time"

	"github.com/parqflow/parqflow/internal/httpio"
	"github.com/parqflow/parqflow/internal/schema/print"
	"github.com/parqflow/parqflow/query"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

// Batches are rows as [query.Engine.Read] yields them.
type Batches = iter.Seq2[*schema.Batch, error]

type format struct {
	contentType string
	encode      func(io.Writer, Batches) error
}

var formats = map[string]format{
	"json":    {httpio.JSONType, asText(print.JSONArray)},
	"jsonl":   {"application/x-ndjson", asText(print.JSONLines)},
	"csv":     {"text/csv; charset=utf-8", asText(print.CSV)},
	"parquet": {"application/vnd.apache.parquet", store.Encode},
}

func asText(layout print.Layout) func(io.Writer, Batches) error {
	return func(out io.Writer, batches Batches) error {
		writer := print.NewWriter(out, layout)
		writer.GuardFormulas = true
		for batch, err := range batches {
			if err == nil {
				err = writer.Write(batch)
			}
			if err != nil {
				return err
			}
		}
		return writer.Close()
	}
}

// streams bounds the reads in progress, so that slow clients leave part of the memory budget to writes.
var streams = make(chan struct{}, 3)

const (
	// An answer with more cells than this counts as a large download.
	largeCells = 50_000
	streamWait = 10 * time.Second
	// streamMemory is about one decoded row group, which a read holds for as long as its client takes.
	streamMemory = 12 << 20
)

// Download is an answer that is ready to be sent.
type Download struct {
	*query.Answer
	request Request
	store   *store.Store
}

// Prepare checks the request against its dataset.
func (q *Request) Prepare(ctx context.Context, engine *query.Engine) (*Download, error) {
	answer, err := engine.Prepare(ctx, q.Name, q.Query)
	return &Download{answer, *q, engine.Store()}, err
}

// Serve reads the rows and sends them. It returns an error only if it has sent nothing.
func (d *Download) Serve(w http.ResponseWriter, r *http.Request, status int) error {
	if status == http.StatusOK && d.request.isCopy() && d.serveFile(w, r) {
		return nil
	}
	if d.Cells() > largeCells {
		select {
		case streams <- struct{}{}:
			defer func() { <-streams }()
		case <-r.Context().Done():
			return r.Context().Err()
		case <-time.After(streamWait):
			return httpio.Errorf(http.StatusServiceUnavailable, "%d large downloads are under way; try again in a moment", cap(streams))
		}
		if err := httpio.Reserve(r, streamMemory); err != nil {
			return err
		}
	}
	return d.request.Write(w, status, d.Rows(r.Context()))
}

// isCopy reports whether the request is for everything as Parquet, which one file already is.
func (q *Request) isCopy() bool { return q.Format == "parquet" && reflect.ValueOf(q.Query).IsZero() }

// serveFile sends the stored bytes, with ranges, and reports false if the answer is not one published file.
func (d *Download) serveFile(w http.ResponseWriter, r *http.Request) bool {
	name, ok := d.OnlyFile()
	if !ok {
		return false
	}
	path, err := d.store.Resolve(name)
	if err != nil {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return false
	}
	w.Header().Set("Content-Type", formats["parquet"].contentType)
	// A file can change twice within the second that Last-Modified resolves, so only the tag is given.
	w.Header().Set("ETag", fmt.Sprintf(`"%x-%x"`, info.ModTime().UnixNano(), info.Size()))
	http.ServeContent(w, r, "", time.Time{}, file)
	return true
}

// Encode writes rows in the request's format. Text that a spreadsheet would run as a formula gets a leading apostrophe in CSV.
func (q *Request) Encode(out io.Writer, batches Batches) error {
	return formats[cmp.Or(q.Format, "json")].encode(out, batches)
}

// Write sends rows in the request's format. It returns an error only if it has sent nothing. After a later
// one it cuts the connection, so that no client takes part of the rows for all of them.
func (q *Request) Write(w http.ResponseWriter, status int, batches Batches) error {
	out := &lateHeader{ResponseWriter: w, status: status, contentType: formats[cmp.Or(q.Format, "json")].contentType}
	err := q.Encode(out, batches)
	if err != nil && out.sent {
		panic(http.ErrAbortHandler)
	}
	return err
}

// lateHeader keeps the status open until there is something to send.
type lateHeader struct {
	http.ResponseWriter
	status      int
	contentType string
	sent        bool
}

func (l *lateHeader) Write(p []byte) (int, error) {
	if !l.sent {
		l.sent = true
		l.Header().Set("Content-Type", cmp.Or(l.Header().Get("Content-Type"), l.contentType))
		l.WriteHeader(l.status)
	}
	return l.ResponseWriter.Write(p)
}
