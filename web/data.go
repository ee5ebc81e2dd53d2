package web

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/parqflow/parqflow/web/internal/explore"
	"github.com/parqflow/parqflow/web/internal/load"
)

// readAheadAfter leaves the first seconds to the replay of the inbox.
const readAheadAfter = 3 * time.Second

// readAhead reads what the first queries would otherwise wait for.
func (s *Server) readAhead(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-time.After(readAheadAfter):
		began := time.Now()
		files := (&explore.API{Store: s.Store, Query: s.Query}).ReadAhead(ctx)
		s.Log.Debug("read ahead for queries", "files", files, "took", time.Since(began))
	}
}

// dataAPI is what the Data view calls.
func (s *Server) dataAPI(r chi.Router) {
	data := &explore.API{Store: s.Store, Query: s.Query, ServesData: s.servesReads, CatchUp: s.Runtime.CatchUp}
	r.Get("/datasets", answer(data.Datasets))
	r.Get("/dataset", answer(data.Dataset))
	r.Get("/files", answer(data.Files))
	r.Get("/chart", answer(data.Chart))
	r.Get("/rows", answer(data.Rows))
	r.Get("/count", answer(data.Count))
	r.Get("/latest", answer(data.Latest))
	r.Get("/values", answer(data.Values))
	r.Get("/download", handle(data.Download))
	r.Get("/url", answer(data.URL))
	r.Get("/sql", answer(data.SQL))
	r.Post("/delete/plan", answer(data.PlanDelete))
	r.Post("/delete", answer(data.Delete))
	r.Post("/alter", answer(data.Alter))

	loads := &load.API{Store: s.Store, Limits: s.flags.Limits()}
	r.Get("/settings", answer(load.Settings))
	r.Get("/remembered", answer(loads.Remembered))
	r.Post("/preview", answer(loads.Preview))
	r.Post("/load", answer(loads.Load))
	r.Post("/load/stop", answer(loads.Stop))
}

func (s *Server) servesReads() bool {
	return slices.ContainsFunc(s.routes.of(s.Runtime), func(r route) bool {
		return strings.EqualFold(r.Method, http.MethodGet) && r.Pattern == dataPrefix+"*"
	})
}
