// Package explore answers the requests of the Data view: which datasets there are, and what a selection holds.
package explore

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/parqflow/parqflow/query"
	"github.com/parqflow/parqflow/store"
	"github.com/parqflow/parqflow/web/internal/chart"
	"github.com/parqflow/parqflow/web/internal/selection"
)

// API has a method for each request. Most take the parameters of [selection.Parse].
type API struct {
	Store *store.Store
	Query *query.Engine
	// ServesData reports whether the running flows answer GET /data.
	ServesData func() bool
	// CatchUp waits until the rows that were acknowledged have passed through the flows.
	CatchUp func(context.Context) error
}

func (a *API) selected(r *http.Request) (*selection.Selection, error) {
	return selection.Parse(r.Context(), a.Store, r.URL.Query(), time.Now())
}

// number reads a parameter, and keeps it within bounds.
func number(r *http.Request, name string, least, most int) int {
	n, _ := strconv.Atoi(r.URL.Query().Get(name)) // one that is missing is the least
	return min(max(n, least), most)
}

// Chart draws a selection in the given number of slices.
func (a *API) Chart(r *http.Request) (*chart.Chart, error) {
	chosen, err := a.selected(r)
	if err != nil {
		return nil, err
	}
	slices, _ := strconv.Atoi(r.URL.Query().Get("slices"))
	return chart.Draw(r.Context(), a.Query, chosen, slices)
}

// Moment is a time as JavaScript counts it, in milliseconds since 1970.
type Moment struct{ time.Time }

// MarshalJSON implements [json.Marshaler].
func (m Moment) MarshalJSON() ([]byte, error) { return strconv.AppendInt(nil, m.UnixMilli(), 10), nil }
