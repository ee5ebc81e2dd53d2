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
	r.Post("/sample", answer(s.sample))

	s.dataAPI(r)
	s.problemsAPI(r)
}
