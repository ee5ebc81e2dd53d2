// Package load previews and stores the files that users put on the page.
package load

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"slices"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/internal/httpio"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
	"github.com/parqflow/parqflow/web/internal/selection"
)

// API has a method for each request.
type API struct {
	Store  *store.Store
	Limits schema.Limits
	loads  registry
}

// Settings describes the write options.
func Settings(*http.Request) ([]flow.Property, error) {
	var list []flow.Property
	for _, s := range new(store.Options).Settings() {
		list = append(list, flow.Property{Name: s.Name, Help: s.Help, Default: s.Default, Choices: s.Choices})
	}
	return list, nil
}

// Remembered gives the key, partition and zone of the dataset that target names, as write options. It is nil for a new one.
func (a *API) Remembered(r *http.Request) (map[string]string, error) {
	stored, err := a.Store.Describe(r.URL.Query().Get("target"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	// A write can name only columns and periods. Other folders are in the target's name.
	if slices.ContainsFunc(stored.Partition, func(by string) bool {
		return !slices.Contains([]string{"month", "day", "hour"}, by) && columnar.IndexOf(stored.Fields, by) < 0
	}) {
		stored.Partition = nil
	}
	return map[string]string{"key": selection.List(stored.Key), "partition": selection.List(stored.Partition), "timezone": stored.Timezone}, err
}

// upload is a file in a request's body.
type upload struct {
	target  string
	options *store.Options
	rows    *schema.Stream
}

// open takes the file's name from the parameter source. The others but target and load are write options.
// The caller closes the rows.
func (a *API) open(r *http.Request) (*upload, error) {
	query := r.URL.Query()
	u := &upload{target: query.Get("target"), options: new(store.Options)}
	u.options.Limits = a.Limits
	origin := schema.Origin{Name: query.Get("source"), Received: time.Now()}
	for _, own := range []string{"target", "source", "load"} {
		query.Del(own)
	}
	for name := range query {
		if err := u.options.Set(name, query.Get(name)); err != nil {
			return nil, err
		}
	}
	data, err := httpio.ReadFile(r)
	if err == nil {
		u.rows, err = schema.OpenBody(data, origin, &u.options.Options)
	}
	return u, err
}

// Preview says what a file would become.
func (a *API) Preview(r *http.Request) (*Preview, error) {
	u, err := a.open(r)
	if err != nil {
		return nil, err
	}
	defer u.rows.Close()
	return PreviewOf(a.Store, stoppable{r.Context(), u.rows}, u.target, u.options)
}

// Loaded says what a load did.
type Loaded struct {
	store.Result
	Dataset string `json:"dataset"`
}

// Load stores a file, whole or not at all. The parameter load, if given, names it for [API.Stop].
func (a *API) Load(r *http.Request) (loaded *Loaded, err error) {
	ctx, stop := context.WithCancel(r.Context())
	defer stop()
	finish, err := a.loads.begin(r.URL.Query().Get("load"), stop)
	if err != nil {
		return nil, err
	}
	defer func() { finish(loaded, err) }()
	u, err := a.open(r)
	if err != nil {
		return nil, err
	}
	defer u.rows.Close()
	// A write whose context ends does not say whether it stored the rows, so it is the source that stops it.
	result, err := a.Store.Write(context.WithoutCancel(ctx), store.Write{Name: u.target, Source: stoppable{ctx, u.rows}, Options: u.options})
	if err != nil {
		return nil, err
	}
	return &Loaded{result, result.Dataset}, nil
}

// Stop ends the load that the parameter load names, unless it is too late for that, and says how it ended.
// A page asks this when its user cancels, or when it has lost the reply.
func (a *API) Stop(r *http.Request) (Outcome, error) {
	return a.loads.stop(r.Context(), r.URL.Query().Get("load"))
}

var errStopped = schema.Errorf(schema.ErrUnusable, "the load was stopped")

// stoppable is a source that fails once its context has ended.
type stoppable struct {
	ctx    context.Context
	source schema.Source
}

func (s stoppable) Next() (*schema.Rows, error) {
	rows, err := s.source.Next()
	if s.ctx.Err() != nil {
		return nil, errStopped
	}
	return rows, err
}
