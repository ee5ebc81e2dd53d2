package web

import (
	"errors"
	"io/fs"
	"net/http"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/internal/httpio"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

const previewRows = 6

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
	rows    *schema.Rows
}

// readDropped takes the file from the body. The query has its name, the target and write options.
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
		d.rows, err = schema.Decode(data, from, &d.options.Options)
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
	stored, err := s.Store.Describe(d.target)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if len(d.options.Key) == 0 {
		d.options.Key = stored.Key
	}
	bound, err := d.rows.Bind(stored.Fields, &d.options.Options)
	if err != nil {
		return nil, err
	}
	p := &preview{tablePage{Rows: [][]*string{}}, bound.Batch.Len, len(bound.Rejected), append([]string{}, bound.Warnings...)}
	p.add(bound.Batch.Slice(0, min(bound.Batch.Len, previewRows)))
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
	result, err := s.Store.Write(r.Context(), store.Write{Name: d.target, Source: d.rows.Source(), Options: d.options})
	return &loaded{result, result.Dataset}, err
}
