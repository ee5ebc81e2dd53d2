package explore

import (
	"cmp"
	"mime"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/parqflow/parqflow/internal/httpio"
	"github.com/parqflow/parqflow/internal/query/download"
	"github.com/parqflow/parqflow/web/internal/selection"
)

// Download sends a selection's answer as a file, by default of Parquet.
func (a *API) Download(w http.ResponseWriter, r *http.Request) error {
	chosen, err := a.selected(r)
	if err != nil {
		return err
	}
	request := download.Request{Name: chosen.Name}
	request.Query, err = selection.Request(chosen.Parameters())
	if err := cmp.Or(err, request.Set("format", cmp.Or(r.URL.Query().Get("format"), "parquet"))); err != nil {
		return err
	}
	prepared, err := request.Prepare(r.Context(), a.Query)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": fileStem(chosen) + "." + request.Format}))
	return prepared.Serve(w, r, http.StatusOK)
}

// fileStem tells downloads apart by their partition and times, as in vat_2026-07-13_to_2026-07-14T0600.
func fileStem(chosen *selection.Selection) string {
	parts := []string{strings.ReplaceAll(strings.TrimSuffix(path.Base(chosen.Name), ".parquet"), "*", "all")}
	for folder := range strings.SplitSeq(path.Dir(chosen.Name), "/") {
		if _, value, ok := strings.Cut(folder, "="); ok {
			parts = append(parts, value)
		}
	}
	spell := func(at time.Time) string {
		return strings.TrimSuffix(strings.TrimSuffix(at.In(chosen.Zone).Format("2006-01-02T150405"), "00"), "T0000")
	}
	if !chosen.From.IsZero() {
		parts = append(parts, spell(chosen.From))
	}
	if !chosen.To.IsZero() {
		parts = append(parts, "to", spell(chosen.To))
	}
	return strings.Join(parts, "_")
}

// URL gives an address, relative to the page's, that answers with a selection's rows as CSV.
func (a *API) URL(r *http.Request) (string, error) {
	chosen, err := a.selected(r)
	if err != nil {
		return "", err
	}
	if !a.ServesData() {
		return strings.TrimPrefix(httpio.APIPrefix, "/") + "/download?format=csv&" + r.URL.RawQuery, nil
	}
	return chosen.URL("csv"), nil
}

// SQL gives a selection as a query for DuckDB.
func (a *API) SQL(r *http.Request) (string, error) {
	chosen, err := a.selected(r)
	if err != nil {
		return "", err
	}
	return chosen.SQL(a.Store.Dir())
}
