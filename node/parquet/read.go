package parquet

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/query/download"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/node/internal/rowdata"
	"github.com/parqflow/parqflow/query"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

// maxReadCells bounds a read whose rows go into a message.
const maxReadCells = 20_000_000

// readProperties lists the parameters of a read that are not write options as well.
func readProperties() (properties []flow.Property) {
	settings := new(store.Options).Settings()
	for _, p := range query.Parameters() {
		if !slices.ContainsFunc(settings, func(s option.Setting) bool { return s.Name == p.Name }) {
			properties = append(properties, flow.Property{Name: p.Name, Kind: "string", Help: "For a read. " + p.Help})
		}
	}
	return properties
}

type parquetReader struct {
	*parquetTarget
	engine *query.Engine
	// request has the node's own parameters.
	request query.Request
	// last is closed when the newest read has finished. Each waits for the one before, which keeps their order.
	last chan struct{}
}

func newParquetReader(target *parquetTarget) (*parquetReader, error) {
	p := &parquetReader{parquetTarget: target}
	var shared bool
	p.engine, shared = flow.Service[*query.Engine](p.node)
	if !shared {
		p.engine = query.New(p.store, query.Limits{})
	}
	for _, parameter := range query.Parameters() {
		if v, _ := p.node.Properties().Peek(parameter.Name); v != nil {
			if err := p.request.Set(parameter.Name, parameterText(v)); err != nil {
				return nil, err
			}
		}
	}
	return p, nil
}

// requestOf lays msg.query, and then the URL's query if the node takes it, over the node's own parameters.
func (p *parquetReader) requestOf(m *flow.Msg) (request download.Request, err error) {
	request.Query = p.request
	request.Name, err = p.filename(m)
	if err != nil {
		return request, err
	}
	if v, _ := m.Peek("query"); v != nil {
		parameters, ok := value.Resolve(v).(*value.Object)
		if !ok {
			return request, schema.Errorf(schema.ErrMalformed, `msg.query must be an object such as {"where": "TempPV > 70"}, not a value of type %s`, value.Kind(v))
		}
		err = setAll(&request, parameters)
	}
	if err != nil || !p.Query {
		return request, err
	}
	_, parse, err := requestQuery(m.Object)
	if err == nil {
		err = setAll(&request, parse())
	}
	return request, err
}

func setAll(request *download.Request, parameters *value.Object) error {
	for name, v := range parameters.All() {
		if err := request.Set(name, parameterText(v)); err != nil {
			return err
		}
	}
	return nil
}

// parameterText spells a list with commas, a Date as RFC 3339, and null as nothing.
func parameterText(v any) string {
	switch v := value.Resolve(v).(type) {
	case nil:
		return ""
	case time.Time:
		return v.UTC().Format(time.RFC3339Nano)
	case []any:
		items := make([]string, len(v))
		for i, item := range v {
			items[i] = value.Text(item)
		}
		return strings.Join(items, ",")
	default:
		return value.Text(v)
	}
}

func (p *parquetReader) Input(m *flow.Msg) error {
	request, err := p.requestOf(m)
	if err != nil {
		return p.failed(err, true)
	}
	// Going through Offload puts the read behind the writes that came before it.
	previous, done := p.last, make(chan struct{})
	p.last = done
	p.node.Offload(m, func() {
		go func() {
			defer close(done)
			if previous != nil {
				<-previous
			}
			m.Done(p.read(m, request))
		}()
	})
	return nil
}

func (p *parquetReader) onlyAnswers() bool {
	wired := p.node.Wired(0)
	return len(wired) > 0 && !slices.ContainsFunc(wired, func(n *flow.Node) bool { return n.Type() != "http response" })
}

// read leaves the rows unread if they only go to an HTTP response, which streams them for as long as its client stays.
func (p *parquetReader) read(m *flow.Msg, request download.Request) error {
	prepared, err := request.Prepare(context.Background(), p.engine)
	rows, status := &readRows{request: request}, "streamed"
	if err == nil && p.onlyAnswers() {
		rows.unread = prepared
	} else if err == nil {
		var count int
		count, err = rows.collect(prepared)
		status = countOfRows(count) + " read"
		m.Set("rowCount", count)
	}
	if err != nil {
		return p.failed(err, store.IsPermanent(err) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, store.ErrDamaged))
	}
	p.node.SetStatus(flow.Status{Fill: "green", Shape: "dot", Text: status})
	m.Set("filename", request.Name)
	m.Set("payload", rows)
	p.node.Send(m)
	return nil
}

// readRows is the payload of a read. It keeps the rows as columns until a node looks inside.
type readRows struct {
	request download.Request
	batches []*schema.Batch
	// unread stands in place of the batches.
	unread *download.Download
}

func (r *readRows) collect(from *download.Download) (count int, err error) {
	for batch, err := range from.Rows(context.Background()) {
		if err != nil {
			return 0, err
		}
		count += batch.Len
		if count*len(batch.Columns) > maxReadCells {
			return 0, schema.Errorf(schema.ErrTooLarge, "%s has too many rows for one message; ask for fewer with from, to or where, "+
				"or wire this node straight to an http response, which streams", r.request.Name)
		}
		r.batches = append(r.batches, batch)
	}
	return count, nil
}

// Serve implements [httpmsg.Body].
func (r *readRows) Serve(w http.ResponseWriter, request *http.Request, status int) error {
	if r.unread != nil {
		return r.unread.Serve(w, request, status)
	}
	return r.request.Write(w, status, func(yield func(*schema.Batch, error) bool) {
		for _, batch := range r.batches {
			if !yield(batch, nil) {
				return
			}
		}
	})
}

// Value implements [value.Lazy].
func (r *readRows) Value() any { return value.Raw(r.AppendJSON(nil)).Value() }

// Size counts the columns against the memory that messages may take.
func (r *readRows) Size() (size int) {
	for _, batch := range r.batches {
		size += schema.FromBatch(batch).Size()
	}
	return size
}

// AppendJSON implements [value.Lazy].
func (r *readRows) AppendJSON(dst []byte) []byte { return rowdata.AppendJSON(dst, r.batches...) }

// Source implements [node.RowSource], so that a read which is written again keeps its types.
func (r *readRows) Source(from schema.Origin, options *schema.Options) (schema.Source, error) {
	return &batchSource{r.batches, from, options}, nil
}

type batchSource struct {
	rest    []*schema.Batch
	from    schema.Origin
	options *schema.Options
}

func (s *batchSource) Next() (*schema.Rows, error) {
	if len(s.rest) == 0 {
		return nil, io.EOF
	}
	batch := s.rest[0]
	s.rest = s.rest[1:]
	return schema.FromBatch(batch).With(s.from, s.options), nil
}
