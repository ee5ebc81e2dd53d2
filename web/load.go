package web

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/internal/httpio"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

const previewRows, previewWarnings = 6, 8

func settings(*http.Request) ([]flow.Property, error) {
	var list []flow.Property
	for _, s := range new(store.Options).Settings() {
		list = append(list, flow.Property{Name: s.Name, Help: s.Help, Default: s.Default, Choices: s.Choices})
	}
	return list, nil
}

// dropped is a file that a user has put on the page.
type dropped struct {
	target  string
	options *store.Options
	rows    *schema.Stream
}

// readDropped takes the file from the body. The query has its name, the target and write options.
// The caller closes the rows.
func (s *Server) readDropped(r *http.Request) (*dropped, error) {
	query := r.URL.Query()
	d := &dropped{target: query.Get("target"), options: new(store.Options)}
	d.options.Limits = s.flags.Limits()
	from := schema.Origin{Name: query.Get("source"), Received: time.Now()}
	query.Del("target")
	query.Del("source")
	for name := range query {
		if err := d.options.Set(name, query.Get(name)); err != nil {
			return nil, err
		}
	}
	data, err := httpio.ReadFile(r)
	if err == nil {
		d.rows, err = schema.OpenBody(data, from, &d.options.Options)
	}
	return d, err
}

type preview struct {
	tablePage
	Total    int      `json:"total"`
	Skipped  int      `json:"skipped"`
	Warnings []string `json:"warnings"`
}

// preview types the rows as the target would, and writes nothing.
func (s *Server) preview(r *http.Request) (*preview, error) {
	d, err := s.readDropped(r)
	if err != nil {
		return nil, err
	}
	defer d.rows.Close()
	stored, err := s.Store.Describe(d.target)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if len(d.options.Key) == 0 {
		d.options.Key = stored.Key
	}
	for {
		if p, err := previewOf(d.rows, stored.Fields, &d.options.Options); !errors.Is(err, schema.ErrRestart) {
			return p, err
		}
	}
}

// previewOf counts all the rows, and keeps the first few with the types that the last ones end up with.
func previewOf(source schema.Source, fields []schema.Field, options *schema.Options) (*preview, error) {
	p := &preview{tablePage: tablePage{Rows: [][]*string{}}, Warnings: []string{}}
	var unusable error
	for {
		rows, err := source.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		bound, err := rows.Bind(fields, options)
		if _, allInvalid := errors.AsType[*schema.AllInvalidError](err); allInvalid {
			p.Skipped, unusable = p.Skipped+rows.Len(), cmp.Or(unusable, err)
			continue
		} else if err != nil {
			return nil, err
		}
		fields = bound.Batch.Fields()
		p.Total, p.Skipped = p.Total+bound.Batch.Len, p.Skipped+len(bound.Rejected)
		p.Warnings = append(p.Warnings, bound.Warnings[:min(len(bound.Warnings), previewWarnings-len(p.Warnings))]...)
		p.add(bound.Batch.Slice(0, min(bound.Batch.Len, previewRows-len(p.Rows))))
	}
	if p.Total == 0 {
		return p, unusable
	}
	return p, nil
}

type loaded struct {
	store.Result
	Dataset string `json:"dataset"`
}

func (s *Server) load(r *http.Request) (*loaded, error) {
	d, err := s.readDropped(r)
	if err != nil {
		return nil, err
	}
	defer d.rows.Close()
	result, err := s.Store.Write(r.Context(), store.Write{Name: d.target, Source: d.rows, Options: d.options})
	return &loaded{result, result.Dataset}, err
}
