package web

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/parqflow/parqflow/internal/httpio"
	"github.com/parqflow/parqflow/store"
)

func (s *Server) health() error { return errors.Join(s.Store.Health(), s.Runtime.Health()) }

// healthy is the reply of a server that can store rows. A loss of rejected rows does not fail it, since a restart would not help.
type healthy struct {
	Status          string     `json:"status"`
	Warning         string     `json:"warning,omitempty"`
	RejectedDropped int        `json:"rejectedDropped,omitempty"`
	Disk            store.Disk `json:"disk,omitzero"`
}

func (s *Server) healthz(w http.ResponseWriter, r *http.Request) {
	reply := healthy{Status: "ok", RejectedDropped: s.Store.Rejections().Dropped()}
	if reply.RejectedDropped > 0 {
		reply.Warning = fmt.Sprintf("%d rejected rows were dropped for lack of room; see Problems on the page, or parqflow rejected summary", reply.RejectedDropped)
	}
	err := s.health()
	if err == nil {
		reply.Disk, _ = s.Store.Disk() // it is left out where it is unknown
		httpio.WriteJSON(w, http.StatusOK, reply)
		return
	}
	// Anyone may ask, but only those with the token learn the names of files.
	if !s.admits(r) {
		err = errors.New("writes are failing; ask with the token to see why")
	}
	if reply.Warning != "" {
		err = errors.Join(err, errors.New(reply.Warning))
	}
	httpio.Fail(w, r, httpio.Errorf(http.StatusServiceUnavailable, "%w", err))
}
