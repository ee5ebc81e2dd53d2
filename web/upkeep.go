package web

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/parqflow/parqflow/internal/httpio"
	"github.com/parqflow/parqflow/internal/web/upkeep"
)

const dataPrefix = "/data/"

// isListing is true of a request for a folder of the data, which no file can be named like.
func isListing(r *http.Request) bool {
	return r.Method == http.MethodGet && strings.HasPrefix(r.URL.Path, dataPrefix) && strings.HasSuffix(r.URL.Path, "/")
}

func (s *Server) list(w http.ResponseWriter, r *http.Request) error {
	datasets, err := upkeep.List(s.Store, strings.TrimPrefix(r.URL.Path, dataPrefix))
	if err == nil {
		httpio.WriteJSON(w, http.StatusOK, datasets)
	}
	return err
}

func isChange(r *http.Request) bool {
	return (r.Method == http.MethodDelete || r.Method == http.MethodPatch) && strings.HasPrefix(r.URL.Path, dataPrefix)
}

// change deletes or alters, whichever flows are running.
func (s *Server) change(w http.ResponseWriter, r *http.Request) error {
	// URL.Query would drop a parameter that it cannot read, and with it a part of the condition.
	given, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return httpio.Errorf(http.StatusBadRequest, "the parameters cannot be read: %v; write %% as %%25 and ; as %%3B", err)
	}
	if r.ContentLength != 0 {
		return httpio.Errorf(http.StatusBadRequest, "%s takes its parameters in the URL, and no body", r.Method)
	}
	// The order of writes holds without this. It lets the reply count the rows that were acknowledged just before.
	waiting, cancel := context.WithTimeout(r.Context(), catchUpWait)
	_ = s.Runtime.CatchUp(waiting)
	cancel()
	result, err := s.makeChange(r, strings.TrimPrefix(r.URL.Path, dataPrefix), given)
	if err == nil {
		httpio.WriteJSON(w, http.StatusOK, result)
	}
	return err
}

func (s *Server) makeChange(r *http.Request, name string, given url.Values) (any, error) {
	if r.Method == http.MethodPatch {
		alter, err := upkeep.ParseAlter(name, given)
		if err != nil {
			return nil, err
		}
		return s.Store.Alter(r.Context(), alter)
	}
	deletion, err := upkeep.ParseDelete(name, given, time.Now())
	if err != nil {
		return nil, err
	}
	return s.Store.Delete(r.Context(), deletion)
}
