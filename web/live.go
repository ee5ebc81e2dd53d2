package web

import (
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/parqflow/parqflow/flow"
)

type nodeState struct {
	flow.Status
	Messages uint64 `json:"messages"`
}

// liveState is what an open page asks for each second. It is cheap to gather.
type liveState struct {
	Now         int64                `json:"now"`
	Started     int64                `json:"started"`
	Rev         string               `json:"rev"`
	Health      string               `json:"health,omitempty"`
	RowsWritten int64                `json:"rowsWritten"`
	Queued      int                  `json:"queued"`
	LastWrite   jsonMoment           `json:"lastWrite,omitzero"`
	Rejected    int                  `json:"rejected"`
	SignedIn    bool                 `json:"signedIn"`
	ServesData  bool                 `json:"servesData"`
	Nodes       map[string]nodeState `json:"nodes"`
	Debug       []flow.DebugEvent    `json:"debug"`
	DebugSeq    uint64               `json:"debugSeq"`
}

func (s *Server) live(r *http.Request) (*liveState, error) {
	stats := s.Store.Stats()
	state := &liveState{
		Now: time.Now().UnixMilli(), Started: s.started.UnixMilli(), Rev: s.Runtime.Report().Rev,
		RowsWritten: stats.Inserted + stats.Replaced + stats.Unchanged, LastWrite: jsonMoment{stats.LastCommit},
		Queued: stats.QueuedWrites, SignedIn: s.token != "", Nodes: map[string]nodeState{},
	}
	state.ServesData = slices.ContainsFunc(s.routes.of(s.Runtime), func(r route) bool { return r.Method == http.MethodPost && r.Pattern == "/data/*" })
	state.Rejected, _ = s.Store.RejectedCount() // the Problems view shows why they cannot be read
	if err := s.health(); err != nil {
		state.Health = err.Error()
	}
	for _, node := range s.Runtime.Stats() {
		state.Nodes[node.ID] = nodeState{node.Status, max(node.Received, node.Sent)}
	}
	// The numbers of debug events start again with the process.
	if query := r.URL.Query(); query.Get("started") == strconv.FormatInt(state.Started, 10) {
		state.DebugSeq, _ = strconv.ParseUint(query.Get("debugAfter"), 10, 64)
	}
	state.Debug = append([]flow.DebugEvent{}, s.Runtime.DebugSince(state.DebugSeq)...)
	if n := len(state.Debug); n > 0 {
		state.DebugSeq = state.Debug[n-1].Seq
	}
	return state, nil
}
