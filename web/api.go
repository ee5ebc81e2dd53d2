package web

import (
	"io"
	"net/http"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/klauspost/compress/gzip"
)

// api is what the page calls. It may change from one version to the next.
func (s *Server) api(r chi.Router) {
	r.Use(compressJSON())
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

// compressJSON keeps no state between writes, which would take a megabyte for each reply under way.
func compressJSON() func(http.Handler) http.Handler {
	compressor := middleware.NewCompressor(gzip.BestSpeed, "application/json")
	compressor.SetEncoder("gzip", func(w io.Writer, _ int) io.Writer {
		writer, _ := gzip.NewWriterLevel(w, gzip.StatelessCompression) // the level is valid
		return writer
	})
	return compressor.Handler
}
