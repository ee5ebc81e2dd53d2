package parquet

import (
	"bytes"
	"cmp"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"golang.org/x/time/rate"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/node/internal/rowdata"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

// maxSampleBytes bounds the payload that a writer keeps for the editor's preview.
const maxSampleBytes = 512 << 10

var errNotSampled = errors.New("its payload was not kept, since it was a file or took more than " + humanize.IBytes(maxSampleBytes))

// sample is a copy of what a write was made from. It shares no memory that a source may use again.
type sample struct {
	name    string
	origin  schema.Origin
	payload any
	// query has the options of the URL, if the node takes them.
	query [][2]string
	// err says why there is no payload.
	err error
}

// sampler keeps a writer's last message, or under load a recent one. It outlives a deploy.
type sampler struct {
	limit *rate.Limiter
	last  atomic.Pointer[sample]
}

func (*sampler) Close() error { return nil }

// Start takes over the sample of the node's last deploy.
func (p *parquetWriter) Start() error {
	kept, err := flow.Keep(p.node, "parquet sample "+p.node.ID(), func() (*sampler, error) {
		return &sampler{limit: rate.NewLimiter(1, 10)}, nil
	})
	p.sampler.Store(kept)
	return err
}

func (p *parquetWriter) keepSample(m *flow.Msg, w *store.Write) {
	sampler := p.sampler.Load()
	if !sampler.limit.Allow() {
		return
	}
	s := &sample{name: strings.Clone(w.Name), origin: schema.Origin{Topic: strings.Clone(w.Topic), Received: w.Received, Bare: true}}
	s.payload, s.err = copyPayload(m.Payload())
	if _, parse, err := requestQuery(m.Object); p.Query && err == nil {
		for name, v := range parse().All() {
			s.query = append(s.query, [2]string{strings.Clone(name), strings.Clone(value.Text(v))})
		}
	}
	sampler.last.Store(s)
}

// copyPayload returns a payload that gives the same rows.
func copyPayload(payload any) (any, error) {
	_, sized := payload.(interface{ Size() int })
	if value.Size(payload) > maxSampleBytes || payload != nil && !hasBytes(payload) && !sized {
		return nil, errNotSampled
	}
	switch v := payload.(type) {
	case interface{ Copy() rowdata.Payload }:
		return v.Copy(), nil
	case *rowdata.Body:
		return &rowdata.Body{Data: bytes.Clone(v.Data), ContentType: strings.Clone(v.ContentType), Name: strings.Clone(v.Name)}, nil
	}
	if !hasBytes(payload) {
		return payload, nil // typed rows have memory of their own, and do not change
	}
	data, contentType, _ := bytesOf(payload)
	if contentType == jsonType {
		return value.Raw(bytes.Clone(data)), nil
	}
	return bytes.Clone(data), nil
}

// LastWrite returns the write that the last message would make if some of the node's properties had other values.
// It is nil if there has been no message. With an error, it tells only when the message came.
// The caller closes its source, if that is an [io.Closer]. It is safe from any goroutine.
func (p *parquetWriter) LastWrite(changed *value.Object) (*store.Write, error) {
	var s *sample
	if sampler := p.sampler.Load(); sampler != nil { // nil until the node has started
		s = sampler.last.Load()
	}
	if s == nil {
		return nil, nil
	}
	w := &store.Write{Name: s.name, Received: s.origin.Received}
	if p.lookup == nil {
		w.Name = cmp.Or(changed.Text("filename"), p.Filename, s.name)
	}
	properties := p.node.Properties().Clone()
	for name, v := range changed.All() {
		properties.Set(name, v)
	}
	options, err := optionsOf(p.node, properties)
	if s.err != nil || err != nil {
		return w, cmp.Or(s.err, err)
	}
	plan := &writePlan{action: p.own.action, options: options}
	for _, parameter := range s.query {
		if err := plan.set(parameter[0], parameter[1]); err != nil {
			return w, err
		}
	}
	w.Options = options
	w.Source, err = rowsOfPayload(s.payload, s.origin, &options.Options)
	return w, err
}
