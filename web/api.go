package web

import (
	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
)

// api is what the page calls. It may change from one version to the next.
func (s *Server) api(r chi.Router) {
	r.Use(middleware.Compress(1, "application/json"))
	r.Post("/session", s.signIn)
	r.Delete("/session", s.signOut)
	r.Get("/live", answer(s.live))

	r.Get("/specs", answer(specs))
	r.Post("/check", answer(s.check))
	r.Post("/press", answer(s.press))
	r.Post("/probe", answer(s.probe))

	r.Get("/datasets", answer(s.datasets))
	r.Get("/dataset", answer(s.dataset))
	r.Get("/rows", answer(s.rows))
	r.Get("/chart", answer(s.chart))
	r.Get("/download", handle(s.download))
	r.Get("/settings", answer(settings))
	r.Post("/preview", answer(s.preview))
	r.Post("/load", answer(s.load))

	r.Get("/problems", answer(s.problems))
	r.Get("/rejected", answer(s.rejected))
	r.Get("/rejected/summary", answer(s.rejectedSummary))
	r.Post("/retry", answer(s.retry))
	r.Post("/discard", answer(s.discard))
}
