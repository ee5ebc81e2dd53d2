// Package rejected keeps the rows and messages that were set aside, until they are retried or discarded.
package rejected

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/store/internal/operation"
)

const version = 2

// Rejection is a row, or a whole message, that was set aside.
type Rejection struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	Place
	// Time is when it arrived.
	Time   time.Time `json:"time"`
	Reason string    `json:"reason"`
	// Cause is the ID of its [Cause]. It is set when the rejection is read.
	Cause string `json:"cause,omitempty"`
	Field string `json:"field,omitempty"`
	Topic string `json:"topic,omitempty"`
	// Node is the id of the node where it failed.
	Node string `json:"node,omitempty"`
	// Target, Template, Action and Options are those of the write, where there was one. No action means append.
	Target   string            `json:"target,omitempty"`
	Template bool              `json:"template,omitempty"`
	Action   string            `json:"action,omitempty"`
	Options  map[string]string `json:"options,omitempty"`
	// IfAbsent says that the write was to replace no stored row.
	IfAbsent bool `json:"ifAbsent,omitempty"`
	// Row is a flat object. A whole message has a Payload instead, which is Bare if it may be a single value.
	Row         json.RawMessage `json:"row,omitempty"`
	Payload     []byte          `json:"payload,omitempty"`
	ContentType string          `json:"contentType,omitempty"`
	Bare        bool            `json:"bare,omitempty"`
	// File names the file whose content the Payload is.
	File string `json:"file,omitempty"`
	// Waiting is the whole receipt of a write that only waits for its file.
	Waiting *order.Receipt `json:"waiting,omitempty"`

	cause *Cause
}

// Place is where a rejection stands in the order of writes. Version 1 kept none.
type Place struct {
	// First and Position are those of the oldest and the newest of its source messages.
	First    order.Position `json:"first,omitzero"`
	Position order.Position `json:"position,omitzero"`
	Run      order.Position `json:"run,omitzero"`
	Serial   uint64         `json:"serial,omitempty"`
	// HeldFrom and HeldUntil are as in its receipt, so a delete that spared the write spares its retry.
	HeldFrom  order.Position `json:"heldFrom,omitzero"`
	HeldUntil order.Position `json:"heldUntil,omitzero"`
	// Among is the position of the oldest late message whose rows waited in context with these.
	Among order.Position `json:"among,omitzero"`
	// Origin is the id of the line that has the source messages, and Revision that of the flows that took them.
	Origin   string `json:"origin,omitempty"`
	Revision string `json:"revision,omitempty"`
}

// PlaceOf returns the place of what is set aside with a receipt. The origin may be nil.
func PlaceOf(receipt *order.Receipt, origin order.Origin) Place {
	p := Place{Position: receipt.Position, Run: receipt.Run, Serial: receipt.Serial, HeldFrom: receipt.HeldFrom, HeldUntil: receipt.HeldUntil}
	p.Among = receipt.Among.First()
	if len(receipt.Messages) > 1 {
		p.First = receipt.First()
	}
	if origin != nil {
		p.Origin, p.Revision = originID(receipt), origin.Revision()
	}
	return p
}

func originID(receipt *order.Receipt) string {
	var data []byte
	for _, message := range receipt.Messages {
		data = message.Append(data)
	}
	return fmt.Sprintf("%016x", xxhash.Sum64(data))
}

// Of starts the rejection of an operation's rows. StateName turns a path into the name that is kept.
func Of(op *operation.Operation, stateName func(string) string) Rejection {
	r := Rejection{
		Place: PlaceOf(&op.Receipt, op.Origin), Time: op.Received, Topic: op.Topic, Node: op.Receipt.Writer,
		Target: stateName(filepath.Clean(op.Path)), Template: op.Template, Options: op.Options.Spelled(), IfAbsent: op.IfAbsent,
	}
	if op.Kind != operation.Upsert {
		r.Action = op.Kind.String()
	}
	return r
}

// lastID counts from a random start, so that the ids of neighbours compress well.
var lastID = func() *atomic.Uint64 {
	var id atomic.Uint64
	id.Store(1<<55 + rand.Uint64N(30<<55)) // twelve digits in base 32
	return &id
}()

// rowDetails are what differs between the rejections of one write.
type rowDetails struct {
	ID      string          `json:"id"`
	Reason  string          `json:"reason"`
	Field   string          `json:"field,omitempty"`
	Row     json.RawMessage `json:"row,omitempty"`
	Payload []byte          `json:"payload,omitempty"`
}

// Line gives the rejection an id, and the present time if it has none, and returns it as it is stored:
// two JSON objects with a tab between, for what it shares with the others of its write and for its particulars.
func (r Rejection) Line() []byte {
	if r.Time.IsZero() {
		r.Time = time.Now()
	}
	r.Time = r.Time.UTC()
	if len(r.Row) > 0 && !json.Valid(r.Row) {
		r.Row, r.Payload = nil, r.Row
	}
	own := rowDetails{strconv.FormatUint(lastID.Add(1), 32), r.Reason, r.Field, r.Row, r.Payload}
	r.Version, r.ID, r.Reason, r.Cause, r.Field, r.Row, r.Payload = version, "", "", "", "", nil, nil
	shared := lineOf(r)
	shared[len(shared)-1] = '\t'
	return append(shared, lineOf(own)...)
}

// parser reads lines, and what neighbours share only once. Those rejections have the same map of Options.
type parser struct {
	sharedText []byte
	shared     Rejection
}

// parse also takes a line of version 1, which is one object. That gets a position in epoch 0 from its time.
func (p *parser) parse(line []byte) (r Rejection, ok bool) {
	if line[0] != '{' {
		return r, false
	}
	sharedText, ownText, divided := bytes.Cut(line, []byte{'\t'})
	if !bytes.Equal(sharedText, p.sharedText) {
		p.sharedText, p.shared = p.sharedText[:0], Rejection{}
		if json.Unmarshal(sharedText, &p.shared) != nil {
			return r, false
		}
		p.sharedText = append(p.sharedText, sharedText...)
	}
	r = p.shared
	if divided {
		var own rowDetails
		if json.Unmarshal(ownText, &own) != nil {
			return r, false
		}
		r.ID, r.Reason, r.Field, r.Row, r.Payload = own.ID, own.Reason, own.Field, own.Row, own.Payload
	}
	if r.Position.IsZero() {
		r.Position.Count = uint64(max(1, r.Time.UnixMicro()))
	}
	return r, true
}

// digest is of the row or payload and of where it failed. It sums over a row's fields, since their order depends on the rows that came with it.
func (r *Rejection) digest() uint64 {
	whole := xxhash.New()
	_, _ = fmt.Fprintf(whole, "%q%q%s", r.Node, r.Target, r.Payload) // it never fails
	sum := whole.Sum64()
	for field := range bytes.SplitSeq(bytes.Trim(r.Row, `{}`), []byte(`,"`)) {
		sum += xxhash.Sum64(bytes.TrimPrefix(field, []byte(`"`)))
	}
	return sum
}

func lineOf(v any) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // all of it is valid
	return text.Bytes()
}

// originLine holds source messages, for the rejections after it that name it.
func originLine(id string, messages []byte) []byte {
	return append(strconv.AppendQuote([]byte("@"+id+" "), string(messages)), '\n')
}

func isOrigin(line []byte) bool { return line[0] == '@' }

// originIDOf returns "" for any other line.
func originIDOf(line []byte) string {
	if !isOrigin(line) {
		return ""
	}
	id, _, _ := bytes.Cut(line[1:], []byte(" "))
	return string(id)
}

func messagesOf(line []byte) (messages []byte, ok bool) {
	_, quoted, _ := bytes.Cut(bytes.TrimSpace(line), []byte(" "))
	text, err := strconv.Unquote(string(quoted))
	return []byte(text), err == nil
}
