package web

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/internal/flow/debuglog"
	"github.com/parqflow/parqflow/web/internal/explore"
)

type nodeState struct {
	flow.Status
	Messages uint64 `json:"messages"`
}

// errorLasts is how long a node counts as failing after an error, though later messages get through.
const errorLasts = 30 * time.Second

// nodeError is the latest error of a node of the flow file.
type nodeError struct {
	Text string `json:"text"`
	Time int64  `json:"time"`
	// Current says that the error is recent, or that no message has come since.
	Current bool `json:"current"`
	// Part is the label of the code that threw it.
	Part string `json:"part,omitempty"`
	Line int    `json:"line,omitempty"`
}

// codeError is an error that a user's code threw.
type codeError interface {
	error
	CodeLine() (part string, line int)
}

func errorOf(node flow.NodeStats) nodeError {
	last := node.LastError
	e := nodeError{
		Text: fmt.Sprintf("%.500s", last.Err), Time: last.Time.UnixMilli(),
		Current: last.Received == node.Received || time.Since(last.Time) < errorLasts,
	}
	if thrown, ok := errors.AsType[codeError](last.Err); ok {
		e.Part, e.Line = thrown.CodeLine()
	}
	return e
}

// liveState is what an open page asks for each second. It is cheap to gather.
type liveState struct {
	Now         int64                `json:"now"`
	Started     int64                `json:"started"`
	Rev         string               `json:"rev"`
	Health      string               `json:"health,omitempty"`
	RowsWritten int64                `json:"rowsWritten"`
	Queued      int                  `json:"queued"`
	LastWrite   explore.Moment       `json:"lastWrite,omitzero"`
	Rejected    int                  `json:"rejected"`
	SignedIn    bool                 `json:"signedIn"`
	ServesData  bool                 `json:"servesData"`
	Nodes       map[string]nodeState `json:"nodes"`
	Errors      map[string]nodeError `json:"errors"`
	Debug       []debuglog.Event     `json:"debug"`
	DebugSeq    uint64               `json:"debugSeq"`
}

func (s *Server) live(r *http.Request) (*liveState, error) {
	stats := s.Store.Stats()
	state := &liveState{
		Now: time.Now().UnixMilli(), Started: s.started.UnixMilli(), Rev: s.Runtime.Report().Rev,
		RowsWritten: stats.Inserted + stats.Replaced + stats.Unchanged, LastWrite: explore.Moment{Time: stats.LastCommit},
		Queued: stats.QueuedWrites, SignedIn: s.token != "", Nodes: map[string]nodeState{}, Errors: map[string]nodeError{},
	}
	state.ServesData = slices.ContainsFunc(s.routes.of(s.Runtime), func(r route) bool { return r.Method == http.MethodPost && r.Pattern == "/data/*" })
	state.Rejected, _ = s.Store.Rejections().Count() // the Problems view shows why they cannot be read
	if err := s.health(); err != nil {
		state.Health = err.Error()
	}
	for _, node := range s.Runtime.Stats() {
		state.Nodes[node.ID] = nodeState{node.Status, max(node.Received, node.Sent)}
		if last := node.LastError; last != nil && last.Time.UnixMilli() >= state.Errors[last.Node].Time {
			state.Errors[last.Node] = errorOf(node)
		}
	}
	// The numbers of debug events start again with the process.
	if query := r.URL.Query(); query.Get("started") == strconv.FormatInt(state.Started, 10) {
		state.DebugSeq, _ = strconv.ParseUint(query.Get("debugAfter"), 10, 64)
	}
	state.Debug = append([]debuglog.Event{}, s.Runtime.DebugLog().Since(state.DebugSeq)...)
	if n := len(state.Debug); n > 0 {
		state.DebugSeq = state.Debug[n-1].Seq
	}
	return state, nil
}
