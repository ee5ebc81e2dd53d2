package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/internal/httpio"
)

// revisedFlows is how version 2 of Node-RED's admin API carries a flow file.
type revisedFlows struct {
	Rev   string          `json:"rev"`
	Flows json.RawMessage `json:"flows"`
}

func (s *Server) getFlows(w http.ResponseWriter, r *http.Request) error {
	flows, rev := s.Runtime.Export()
	w.Header().Set("ETag", `"`+rev+`"`)
	if r.Header.Get("Node-RED-API-Version") == "v2" {
		httpio.WriteJSON(w, http.StatusOK, revisedFlows{rev, flows})
	} else {
		httpio.Write(w, http.StatusOK, httpio.JSONType, flows)
	}
	return nil
}

// readFlows takes a flow file, bare or with the revision that it is based on.
func readFlows(r *http.Request) (revisedFlows, error) {
	body, err := httpio.ReadBody(r)
	var sent revisedFlows
	if json.Unmarshal(body, &sent) != nil || sent.Flows == nil {
		sent = revisedFlows{Flows: body}
	}
	sent.Rev = cmp.Or(sent.Rev, strings.Trim(r.Header.Get("If-Match"), `"*`))
	return sent, err
}

func (s *Server) postFlows(w http.ResponseWriter, r *http.Request) error {
	sent, err := readFlows(r)
	if err != nil {
		return err
	}
	report, err := s.Runtime.Deploy(sent.Flows, sent.Rev)
	if refused, ok := errors.AsType[*flow.RefusedError](err); ok {
		httpio.WriteJSON(w, http.StatusBadRequest, map[string]any{"error": err.Error(), "findings": refused.Report.Findings})
		return nil
	}
	if err == nil {
		httpio.WriteJSON(w, http.StatusOK, report)
	}
	return err
}

func specs(*http.Request) ([]flow.Spec, error) { return flow.Specs(), nil }

func (s *Server) check(r *http.Request) (flow.Report, error) {
	sent, err := readFlows(r)
	if err != nil {
		return flow.Report{}, err
	}
	return s.Runtime.Check(sent.Flows), nil
}

func (s *Server) press(r *http.Request) (struct{}, error) {
	if err := s.Runtime.Press(r.URL.Query().Get("node")); err != nil {
		return struct{}{}, httpio.Errorf(http.StatusUnprocessableEntity, "%w", err)
	}
	return struct{}{}, nil
}
