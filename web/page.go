package web

import (
	"bytes"
	"embed"
	"fmt"
	"hash/crc32"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/parqflow/parqflow/internal/httpio"
)

//go:embed static
var static embed.FS

// policy allows the page's own files and nothing else: no inline code or style, and no markup from strings.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// assetTypes is fixed because the system's table, on Windows above all, may call a script text/plain.
var assetTypes = map[string]string{".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml"}

func setPageHeaders(header http.Header) {
	header.Set("Content-Security-Policy", policy)
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
}

func pageHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		setPageHeaders(w.Header())
		next.ServeHTTP(w, r)
	})
}

func servePage(w http.ResponseWriter, _ *http.Request) { writePage(w, http.StatusOK) }

func writePage(w http.ResponseWriter, status int) {
	setPageHeaders(w.Header())
	page, _ := static.ReadFile("static/index.html") // it is part of the program
	httpio.Write(w, status, "text/html; charset=utf-8", page)
}

func serveAsset(w http.ResponseWriter, r *http.Request) error {
	name := strings.TrimPrefix(r.URL.Path, httpio.PagePrefix)
	content, err := static.ReadFile("static/" + name)
	contentType := assetTypes[path.Ext(name)]
	if err != nil || contentType == "" {
		return httpio.Errorf(http.StatusNotFound, "the page has no file %q", name)
	}
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%08x"`, crc32.ChecksumIEEE(content)))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	return nil
}
