package node

import (
	"errors"
	"time"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

// This file is what a writer does for an http in node before the message is sent. It runs off the loop.

// decodeAhead decodes a request's body. A failure waits for Input, where catch nodes see it.
func (p *parquetWriter) decodeAhead(properties *value.Object, received time.Time) {
	payload, _ := properties.Peek("payload")
	body, ok := payload.(*dataBody)
	if plan, err := p.plan(properties); ok && err == nil && !body.isHuge() {
		decoded := &decodedBody{options: &plan.options.Options}
		decoded.rows, decoded.err = body.decode(schema.Origin{Received: received}, decoded.options)
		body.ahead.Store(decoded)
	}
}

// vet finds the faults of a request that will not wait for its outcome, while its sender can still be told.
// Invalid values are not among them: those rows are set aside later.
func (p *parquetWriter) vet(properties *value.Object, received time.Time) error {
	if p.lookup == nil {
		if err := p.vetName(properties); err != nil {
			return err
		}
	}
	payload, _ := properties.Peek("payload")
	body, ok := payload.(*dataBody)
	plan, err := p.plan(properties)
	if !ok || err != nil || body.isHuge() {
		return err
	}
	rows, err := body.decode(schema.Origin{Received: received}, &plan.options.Options)
	if err != nil || len(plan.options.Key) == 0 || rows.Len() == 0 || plan.keyFits.Load() {
		return err
	}
	_, err = rows.Bind(nil, &plan.options.Options)
	if _, invalid := errors.AsType[*schema.AllInvalidError](err); invalid {
		return nil
	}
	plan.keyFits.Store(err == nil)
	return err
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
