package flow

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/order"
)

// smallOrigin bounds the source messages that are kept although no node has changed their payload.
const smallOrigin = 64 << 10

// sourceMessages implements [order.Origin].
type sourceMessages struct {
	revision    string
	messages    []sourceMessage
	onlyIfSmall bool
}

// sourceMessage is one message as its source packed it for the inbox.
type sourceMessage struct {
	Source   string         `json:"source"`
	Position order.Position `json:"position"`
	Received time.Time      `json:"received"`
	Data     []byte         `json:"data"`

	pack func() []byte // gives Data for a message that is not in the inbox
}

// Origin returns nil where the source messages would not bring all of m's rows again. Call it in Input, after Receipt.
func (m *Msg) Origin() order.Origin { return m.origin(!m.transformed()) }

// transformed reports whether another node has had m since its source.
func (m *Msg) transformed() bool { return m.route.hops > 1 }

func (m *Msg) origin(onlyIfSmall bool) order.Origin {
	origin := &sourceMessages{revision: m.node.graph.report.Rev, onlyIfSmall: onlyIfSmall}
	for _, o := range m.roots {
		if o.data == nil && o.pack == nil || m.mayComeFromContext(o) {
			return nil
		}
		origin.messages = append(origin.messages, sourceMessage{o.source, o.position, o.received, o.data, o.pack})
	}
	return origin
}

// mayComeFromContext reports whether m's payload may hold rows of other messages, which waited in context.
func (m *Msg) mayComeFromContext(o *outcome) bool {
	if _, isFile := m.Payload().(interface{ Filename() string }); isFile {
		return false // its rows have not been read yet
	}
	return o.epoch != 0 && m.node.afterCollector && m.transformed() && (o.gathered || value.Kind(m.Payload()) == "array") && !m.passedOnlyNotes(o)
}

// passedOnlyNotes reports whether the only context on m's way is that of nodes with [Node.MarkKeepsNoRows], such as its source.
func (m *Msg) passedOnlyNotes(o *outcome) bool {
	g := m.node.graph
	if source := g.byID[o.source]; source == nil || !source.keepsNoRows {
		return false
	}
	for n := range g.upstream(m.node) {
		if n.collects && !n.keepsNoRows {
			return false
		}
	}
	return true
}

func (o *sourceMessages) Revision() string { return o.revision }

func (o *sourceMessages) Encode() []byte {
	messages := slices.Clone(o.messages)
	slices.SortFunc(messages, func(a, b sourceMessage) int { return a.Position.Compare(b.Position) })
	for i := range messages {
		if messages[i].Data == nil {
			messages[i].Data = messages[i].pack()
		}
		if o.onlyIfSmall && len(messages[i].Data) > smallOrigin {
			return nil
		}
	}
	text, _ := json.Marshal(messages) // plain data always encodes
	return text
}
