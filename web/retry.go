package web

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"unicode/utf8"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/store"
)

// This file joins the flows to the store's rejected rows, in both directions.

// SetAsideIn returns the [flow.Options.SetAside] that keeps messages among a store's rejected rows.
func SetAsideIn(files *store.Store) func([]flow.Reject) error {
	return func(rejects []flow.Reject) error {
		asides := make([]store.RejectedMessage, len(rejects))
		for i, r := range rejects {
			asides[i] = rejectedMessageOf(r)
		}
		return files.SetMessagesAside(asides...)
	}
}

func rejectedMessageOf(r flow.Reject) store.RejectedMessage {
	aside := store.RejectedMessage{Rejection: store.Rejection{Time: r.Received, Topic: r.Topic, Node: r.NodeID, Payload: r.Payload}}
	aside.Reason = r.Node + ": " + r.Reason
	if r.IsJSON {
		aside.ContentType = "application/json"
	}
	if r.Filename != "" {
		aside.Options = map[string]string{"filename": r.Filename}
	}
	if write, failed := errors.AsType[*store.RejectionError](r.Err); failed {
		aside = write.Message
	}
	aside.Receipt, aside.Origin = r.Receipt, r.Origin
	return aside
}

// runningFlows implements [store.Flows].
type runningFlows struct{ runtime *flow.Runtime }

func (f runningFlows) Revision() string { return f.runtime.Report().Rev }

func (f runningFlows) Rerun(ctx context.Context, r *store.Rejection, origin []byte, run order.Position, options map[string]string) func() error {
	if name := r.Options["filename"]; origin == nil && name != "" && r.ContentType == "application/json" && bytes.HasPrefix(r.Payload, []byte(`"`)) {
		// Text is kept as it is, so a JSON string stands for the rows of a file.
		return func() error {
			return fmt.Errorf("the rows of %s were not kept; load that file again, and discard this", name)
		}
	}
	return f.runtime.Retry(ctx, flow.Retry{
		NodeID: r.Node, Origin: origin, Properties: propertiesOf(r), Position: r.Position, Received: r.Time, Run: run, Options: options,
	})
}

// propertiesOf rebuilds what is kept of a message as it was at the node where it failed.
func propertiesOf(message *store.Rejection) *value.Object {
	properties := value.NewObject("topic", message.Topic, "payload", message.Payload)
	if raw, err := value.NewRaw(message.Payload); err == nil && message.ContentType == "application/json" {
		properties.Set("payload", raw)
	} else if utf8.Valid(message.Payload) {
		properties.Set("payload", string(message.Payload))
	}
	if filename := message.Options["filename"]; filename != "" {
		properties.Set("filename", filename)
	}
	return properties
}

// Retry sends rejections again, through the running flows where they need that.
func (s *Server) Retry(ctx context.Context, retry store.Retry) (store.Retried, error) {
	retry.Flows = runningFlows{s.Runtime}
	defer s.watchRejecting()()
	return s.Store.Retry(ctx, retry)
}

// retry takes the rejections that the query chooses. Other parameters are write options.
func (s *Server) retry(r *http.Request) (store.Retried, error) {
	query := r.URL.Query()
	chosen, err := takeSelection(query)
	if err != nil {
		return store.Retried{}, err
	}
	if chosen.Through != "" {
		chosen.IDs, err = s.idsOf(chosen)
		if err != nil {
			return store.Retried{}, err
		}
	}
	retry := store.Retry{IDs: chosen.IDs, Target: chosen.Target, Cause: chosen.Cause, Options: map[string]string{}}
	for name := range query {
		retry.Options[name] = query.Get(name)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), s.flags.AnswerTimeout)
	defer cancel()
	retried, err := s.Retry(ctx, retry)
	if errors.Is(err, context.DeadlineExceeded) {
		retried.Reasons, err = []string{fmt.Sprintf("the retry was ended after %s; retry again for the rest", s.flags.AnswerTimeout)}, nil
	}
	return retried, err
}

func (s *Server) idsOf(chosen store.Selection) ([]string, error) {
	ids := []string{}
	for rejection, err := range s.Store.Rejections().Select(chosen) {
		if err != nil {
			return nil, err
		}
		ids = append(ids, rejection.ID)
	}
	return ids, nil
}
