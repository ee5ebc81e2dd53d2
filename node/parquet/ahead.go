package parquet

import (
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/cores"
	"github.com/parqflow/parqflow/node/internal/rowdata"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

// This file is what a writer does for an http in node before the message is sent. It runs off the loop.

// aheadBytes bounds the columns that requests hold. Past it, bodies are decoded in turn as the store finds room.
const aheadBytes = 24 << 20

var (
	heldAhead atomic.Int64
	// decoders has a place for each core, since a body that is half decoded is in no budget.
	decoders = make(chan struct{}, cores.Count())
)

// takeTurn waits for a place among the decoders, unless the body is too small to matter.
func takeTurn(size int) (leave func()) {
	if size <= 4<<10 {
		return func() {}
	}
	decoders <- struct{}{}
	return func() { <-decoders }
}

// DecodeAhead decodes a request's body, and returns what to call once it is answered.
// A failure waits for Input, where catch nodes see it.
func (p *parquetWriter) DecodeAhead(properties *value.Object, received time.Time) (answered func()) {
	payload, _ := properties.Peek("payload")
	body, ok := payload.(*rowdata.Body)
	plan, err := p.plan(properties)
	if !ok || err != nil {
		return func() {}
	}
	defer takeTurn(body.Size())()
	var size int64
	if heldAhead.Load() < aheadBytes {
		size = int64(body.DecodeAhead(schema.Origin{Received: received}, &plan.options.Options))
		heldAhead.Add(size)
	}
	return func() {
		body.Forget() // a node may still hold the message
		heldAhead.Add(-size)
	}
}

// Vet implements [rowdata.Writer]. It checks the name, the options and the key unless a node on the way may change them.
// Invalid values are not among its faults, nor is damage after the first chunk: those rows are set aside later.
func (p *parquetWriter) Vet(r rowdata.Request) error {
	if p.lookup == nil && (r.Keeps("filename") || r.Certain && p.Filename != "") {
		if err := p.vetName(r.Properties); err != nil {
			return err
		}
	}
	knowsOptions := r.Keeps("req") || r.Certain && !p.Query
	plan, err := p.plan(r.Properties)
	switch {
	case knowsOptions && err != nil:
		return err
	case knowsOptions && r.Keeps("payload"):
		return withFirstChunk(r, &plan.options.Options, plan.vetKey)
	case !r.HasRows:
		return nil
	case err != nil:
		plan = p.own
	}
	err = withFirstChunk(r, &plan.options.Options, func(*schema.Rows) error { return nil })
	if errors.Is(err, schema.ErrUnusable) {
		return nil // a node on the way may make it usable
	}
	return err
}

// vetKey reports rows that lack the key. Once some have had it, later ones are not bound.
func (p *writePlan) vetKey(rows *schema.Rows) error {
	if len(p.options.Key) == 0 || rows.Len() == 0 || p.keyFits.Load() {
		return nil
	}
	_, err := rows.Bind(nil, &p.options.Options)
	if _, invalid := errors.AsType[*schema.AllInvalidError](err); invalid {
		return nil
	}
	p.keyFits.Store(err == nil)
	return err
}

// withFirstChunk decodes the start of a request's payload, and returns its fault or that which check finds.
// A body keeps what was decoded, so that its write need not decode that again.
func withFirstChunk(r rowdata.Request, options *schema.Options, check func(*schema.Rows) error) (err error) {
	payload, _ := r.Properties.Peek("payload")
	// The inbox may be storing another huge body, and there is no memory for the columns of both.
	if value.Size(payload) > aheadBytes {
		return nil
	}
	defer takeTurn(value.Size(payload))()
	from := schema.Origin{Received: r.Received, Bare: true}
	if r.Certain && !r.Keeps("topic") {
		from.Topic = "unknown" // the key may be the topic's column
	}
	var rows *schema.Rows
	if body, ok := payload.(*rowdata.Body); ok {
		defer func() {
			if err != nil || from.Topic != "" {
				body.Forget()
			}
		}()
		rows, err = body.FirstChunk(from, options)
	} else {
		var source schema.Source
		source, err = rowsOfPayload(payload, from, options)
		if err != nil {
			return err
		}
		defer source.(io.Closer).Close()
		rows, err = source.Next()
	}
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case err != nil:
		return err
	}
	return check(rows)
}

// vetName remembers the names that passed. That weakens nothing, since the store checks again when it writes.
func (p *parquetWriter) vetName(properties *value.Object) error {
	name, err := p.plainFilename(properties)
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.allowed[name] {
		if err := p.store.Writable(name); store.IsPermanent(err) {
			return err
		}
		rememberBounded(p.allowed, name, true)
	}
	return nil
}
