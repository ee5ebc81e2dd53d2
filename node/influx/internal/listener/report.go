package listener

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/parqflow/parqflow/internal/httpio"
	"github.com/parqflow/parqflow/internal/schema/influx"
	"github.com/parqflow/parqflow/store"
)

// report sums up a request.
type report struct {
	written, dropped int
	problems         []problem
	// conflict is set when points were parsed but did not fit their dataset.
	conflict bool
	// failure ends the request. After a fault of storage the client sends everything again, which is harmless.
	failure error
}

// problem is why some points were dropped, in the form of InfluxDB 3.
type problem struct {
	Line    string `json:"original_line"`
	Number  int    `json:"line_number"`
	Message string `json:"error_message"`
}

func (r *report) addBadLines(piece *influx.Write) {
	const quotedBytes = 200
	r.dropped += piece.BadLines
	for _, bad := range piece.Errors {
		r.explain(problem{bad.Text[:min(len(bad.Text), quotedBytes)], bad.Line, bad.Error()})
	}
}

func (r *report) add(w *write) {
	if w.err != nil && !errors.Is(w.err, store.ErrSetAside) && !store.IsPermanent(w.err) {
		r.failure = cmp.Or(r.failure, w.err)
		return
	}
	dropped := len(w.refused) + w.result.RowsSkipped
	reasons := w.result.Warnings[:min(3, len(w.result.Warnings))]
	switch {
	case w.err != nil:
		dropped, reasons = w.points, []string{w.err.Error()}
	case len(w.refused) > 0:
		reasons = []string{w.refused[0].Reason}
	}
	r.written, r.dropped = r.written+w.points-dropped, r.dropped+dropped
	if dropped == 0 {
		return
	}
	message := strings.Join(reasons, "; ")
	if len(w.refused) == 0 && (w.err == nil || errors.Is(w.err, store.ErrSetAside)) {
		message = fmt.Sprintf("field type conflict on measurement %q: %s", w.Name, message)
	}
	r.conflict = true
	r.explain(problem{Message: message})
}

func (r *report) explain(p problem) {
	const mostProblems = 12
	if len(r.problems) < mostProblems {
		r.problems = append(r.problems, p)
	}
}

// version3Error is the body with which InfluxDB 3 refuses lines.
type version3Error struct {
	Message string `json:"error"`
	Data    any    `json:"data"`
	reasons string
}

func (e *version3Error) Error() string { return e.Message + ": " + e.reasons }

// err has the words and statuses by which clients tell a write that must not be sent again.
func (r *report) err(api api, whole bool) error {
	if r.failure != nil || r.dropped == 0 {
		return r.failure
	}
	var messages []string
	for _, p := range r.problems {
		messages = append(messages, p.Message)
	}
	reasons, status := strings.Join(messages, "\n"), http.StatusBadRequest
	switch {
	case whole && r.written == 0:
		return &version3Error{"parsing failed for write_lp endpoint", r.problems[0], reasons}
	case api == version3:
		return &version3Error{"partial write of line protocol occurred", r.problems, reasons}
	case r.written == 0 && !r.conflict:
		return httpio.Errorf(status, "%s", reasons)
	case r.conflict && api == version2:
		status = http.StatusUnprocessableEntity
	}
	return httpio.Errorf(status, "partial write: %s dropped=%d", reasons, r.dropped)
}
