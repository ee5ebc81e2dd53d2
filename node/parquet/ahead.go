package parquet

import (
	"errors"
	"io"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/parqflow/parqflow/flow/value"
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
	decoders = make(chan struct{}, runtime.GOMAXPROCS(0))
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
	return func() { heldAhead.Add(-size) }
}

// Vet finds the faults of a request that will not wait for its outcome, while its sender can still be told.
// Invalid values are not among them, nor is damage after the first chunk: those rows are set aside later.
func (p *parquetWriter) Vet(properties *value.Object, received time.Time) error {
	if p.lookup == nil {
		if err := p.vetName(properties); err != nil {
			return err
		}
	}
	plan, err := p.plan(properties)
	if err != nil {
		return err
	}
	return withFirstChunk(properties, received, &plan.options.Options, plan.vetKey)
}

// VetBody implements [rowdata.Writer].
func (p *parquetWriter) VetBody(properties *value.Object, received time.Time) error {
	plan, err := p.plan(properties)
	if err != nil {
		plan = p.own // a node on the way may mend the query
	}
	err = withFirstChunk(properties, received, &plan.options.Options, func(*schema.Rows) error { return nil })
	if errors.Is(err, schema.ErrUnusable) {
		return nil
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
func withFirstChunk(properties *value.Object, received time.Time, options *schema.Options, check func(*schema.Rows) error) error {
	payload, _ := properties.Peek("payload")
	// The inbox may be storing another huge body, and there is no memory for the columns of both.
	if value.Size(payload) > aheadBytes {
		return nil
	}
	defer takeTurn(value.Size(payload))()
	rows, release, err := firstChunk(payload, schema.Origin{Received: received, Bare: true}, options)
	defer release()
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, schema.ErrRestart):
		return nil
	case err != nil:
		return err
	}
	return check(rows)
}

// firstChunk leaves the rows with a body that has no more, so that its write need not decode them again.
func firstChunk(payload any, from schema.Origin, options *schema.Options) (rows *schema.Rows, release func(), err error) {
	if body, ok := payload.(*rowdata.Body); ok {
		body.DecodeAhead(from, options)
		if rows, err := body.Decoded(); !errors.Is(err, schema.ErrManyRows) {
			return rows, func() {}, err
		}
	}
	source, err := rowsOfPayload(payload, from, options)
	if err != nil {
		return nil, func() {}, err
	}
	rows, err = source.Next()
	return rows, func() { _ = source.(io.Closer).Close() }, err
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
