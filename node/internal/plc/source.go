// Package plc holds what the nodes that talk to PLCs share: the way of readings through the inbox,
// the queue of requests, and the status of a device.
package plc

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/flow/taggedjson"
	"github.com/parqflow/parqflow/node/internal/command"
)

// The first byte of an inbox entry gives its form and that form's version.
const (
	entryRows     = 0x21 // the JSON of msg.payload
	entryMessages = 0x22 // tagged JSON: an array of output numbers, each followed by its message
	entryRepeats  = 0x23 // as entryRows, with rows that may have been sent before
)

var errEntry = errors.New("the inbox entry is not a reading; another kind of node had this id when it came")

// Output is a message and the output that it leaves by.
type Output struct {
	Port    int
	Message *value.Object
}

// Source sends a node's readings by way of the inbox, so that they survive a kill. A node embeds it.
type Source struct {
	Node *flow.Node
	// Every is the time between readings, for a node that polls.
	Every time.Duration
	// Payload, if it is set, makes msg.payload of the JSON that AcceptRows got.
	Payload func(rows value.Raw) any
}

// AcceptRows writes a JSON payload to the inbox. It waits while that is full. Synced may be nil,
// and is not called after an error.
func (s Source) AcceptRows(ctx context.Context, rows []byte, synced func(error)) error {
	return s.accept(ctx, entryRows, rows, synced)
}

// AcceptRepeats is AcceptRows for readings that may have been sent before, and so must give no command.
func (s Source) AcceptRepeats(ctx context.Context, rows []byte, synced func(error)) error {
	return s.accept(ctx, entryRepeats, rows, synced)
}

// AcceptMessages is AcceptRows for whole messages.
func (s Source) AcceptMessages(ctx context.Context, outputs []Output, synced func(error)) error {
	list := make([]any, 0, 2*len(outputs))
	for _, o := range outputs {
		list = append(list, int64(o.Port), o.Message)
	}
	return s.accept(ctx, entryMessages, taggedjson.Append(nil, list), synced)
}

func (s Source) accept(ctx context.Context, form byte, data []byte, synced func(error)) error {
	if synced == nil {
		synced = func(error) {}
	}
	delivery := flow.Delivery{Head: []byte{form}, Data: data, RetryWrite: true}
	if s.Every > 0 { // nobody waits for a poll
		delivery.Linger = flow.MaxLinger
	}
	err := s.Node.Accept(ctx, delivery, synced)
	if err != nil && ctx.Err() == nil && !errors.Is(err, flow.ErrStopped) {
		s.Node.Logf(slog.LevelError, "readings do not fit in the inbox: %v", err)
	}
	return err
}

// Reply sends the readings that the held message m asked for, and finishes m. It must not be called on the loop.
//
// They go through the inbox if they lead to a file and nothing else would keep them, as after an inject.
// A sender that waits needs their outcome, and what derives from a replay must still be known as such.
func (s Source) Reply(ctx context.Context, m *flow.Msg, outputs []Output) {
	if !s.Node.LeadsToFile() || m.Awaited() || len(m.Replies()) > 0 || command.Check(m) != nil {
		s.Send(m, outputs)
		m.Done(nil)
	} else if err := s.AcceptMessages(ctx, outputs, m.Done); err != nil {
		m.Done(err)
	}
}

// Send sends outputs at once, as messages that derive from m.
func (s Source) Send(m *flow.Msg, outputs []Output) {
	for _, o := range outputs {
		s.Node.SendTo(o.Port, m.Derive(o.Message))
	}
}

func (s Source) payloadOf(rows value.Raw) any {
	if s.Payload != nil {
		return s.Payload(rows)
	}
	return rows
}

// Unpack implements [flow.Unpacker].
func (s Source) Unpack(m *flow.Msg, data []byte) error {
	switch {
	case len(data) > 1 && (data[0] == entryRows || data[0] == entryRepeats):
		if data[0] == entryRepeats {
			m.MarkRepeated()
		}
		m.Object = value.NewObject("topic", s.Node.Properties().Text("topic"), "payload", s.payloadOf(data[1:]))
		s.Node.Send(m)
		return nil
	case len(data) > 1 && data[0] == entryMessages:
		parsed, err := taggedjson.Parse(data[1:])
		for list, _ := parsed.([]any); len(list) >= 2; list = list[2:] {
			s.Node.SendTo(int(value.Float(list[0])), m.Derive(value.AsObject(list[1])))
		}
		return err
	}
	return errEntry
}
