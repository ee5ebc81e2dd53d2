package influx

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"strconv"

	"github.com/go-faster/jx"
	"github.com/tinylib/msgp/msgp"
)

// document walks a stream of JSON or MessagePack documents.
type document interface {
	// start returns io.EOF when no document is left.
	start() error
	object(member func(key string) error) error
	array(element func() error) error
	scalar() (Value, error)
	skip() error
}

// texts shares the memory of strings that repeat, as tags do.
type texts [256]string

func (t *texts) of(text []byte) string { return unicodeOf(t.raw(text)) }

func (t *texts) raw(text []byte) string {
	recent := &t[slotOf(text)]
	if *recent != string(text) {
		*recent = string(text)
	}
	return *recent
}

type jsonDocument struct {
	source *firstError
	input  *jx.Decoder
	texts  texts
}

func newJSONDocument(r io.Reader) *jsonDocument {
	source := &firstError{Reader: r}
	return &jsonDocument{source: source, input: jx.Decode(source, readBuffer)}
}

func (j *jsonDocument) start() error {
	if j.input.Next() != jx.Invalid {
		return nil
	}
	err := j.input.Skip()
	if errors.Is(err, io.EOF) || j.source.err != nil && !errors.Is(j.source.err, io.EOF) {
		return j.source.err
	}
	return malformed("the reply is not JSON: %v", err)
}

func (j *jsonDocument) object(member func(string) error) error {
	return j.input.ObjBytes(func(_ *jx.Decoder, key []byte) error { return member(j.texts.of(key)) })
}

func (j *jsonDocument) array(element func() error) error {
	if j.input.Next() == jx.Null {
		return j.input.Null()
	}
	return j.input.Arr(func(*jx.Decoder) error { return element() })
}

func (j *jsonDocument) skip() error { return j.input.Skip() }

func (j *jsonDocument) scalar() (Value, error) {
	switch j.input.Next() {
	case jx.String:
		text, err := j.input.StrBytes()
		return textValue(j.texts.of(text)), err
	case jx.Bool:
		b, err := j.input.Bool()
		return boolValue(b), err
	case jx.Null:
		return Value{}, j.input.Null()
	case jx.Number:
		number, err := j.input.Raw()
		if err != nil {
			return Value{}, err
		}
		return jsonNumber(number)
	}
	nested, err := j.input.Raw()
	return textValue(string(nested)), err
}

func jsonNumber(number []byte) (Value, error) {
	if !bytes.ContainsAny(number, ".eE") {
		if n, err := strconv.ParseInt(string(number), 10, 64); err == nil {
			return Value{Kind: Int, Bits: n}, nil
		}
		if n, err := strconv.ParseUint(string(number), 10, 64); err == nil {
			return Value{Kind: Uint, Bits: int64(n)}, nil
		}
	}
	f, err := parseFloat(number)
	return floatValue(f), err
}

// firstError keeps the error that ended its input, which the JSON parser reports as a plain end.
type firstError struct {
	io.Reader
	err error
}

func (f *firstError) Read(p []byte) (n int, err error) {
	if f.err == nil {
		n, f.err = f.Reader.Read(p)
	}
	if n > 0 {
		return n, nil
	}
	return 0, f.err
}

type packDocument struct {
	input   *msgp.Reader
	texts   texts
	scratch []byte
}

func (p *packDocument) start() error {
	_, err := p.input.R.Peek(1)
	return err
}

func (p *packDocument) object(member func(string) error) error {
	n, err := p.input.ReadMapHeader()
	for ; n > 0 && err == nil; n-- {
		var key Value
		key, err = p.scalar()
		if err == nil {
			err = member(key.Text)
		}
	}
	return err
}

func (p *packDocument) array(element func() error) error {
	n, err := p.input.ReadArrayHeader()
	for ; n > 0 && err == nil; n-- {
		err = element()
	}
	return err
}

func (p *packDocument) skip() error { return p.input.Skip() }

// The first bytes of the two forms that nearly all cells have. Eight bytes follow either.
const (
	packedFloat = 0xcb
	packedInt   = 0xd3
)

func (p *packDocument) scalar() (Value, error) {
	lead, err := p.input.R.PeekByte()
	if err != nil {
		return Value{}, err
	}
	if lead != packedFloat && lead != packedInt {
		return p.otherScalar()
	}
	cell, err := p.input.R.Next(1 + 8)
	if err != nil {
		return Value{}, err
	}
	value := Value{Kind: Float, Bits: int64(binary.BigEndian.Uint64(cell[1:]))}
	if lead == packedInt {
		value.Kind = Int
	}
	return value, nil
}

func (p *packDocument) otherScalar() (Value, error) {
	kind, err := p.input.NextType()
	if err != nil {
		return Value{}, err
	}
	switch kind {
	case msgp.Float64Type, msgp.Float32Type:
		f, err := p.input.ReadFloat64()
		return floatValue(f), err
	case msgp.IntType:
		n, err := p.input.ReadInt64()
		return Value{Kind: Int, Bits: n}, err
	case msgp.UintType:
		n, err := p.input.ReadUint64()
		return Value{Kind: Uint, Bits: int64(n)}, err
	case msgp.BoolType:
		b, err := p.input.ReadBool()
		return boolValue(b), err
	case msgp.StrType:
		p.scratch, err = p.input.ReadStringAsBytes(p.scratch)
		return textValue(p.texts.of(p.scratch)), err
	case msgp.TimeType:
		t, err := p.input.ReadTime()
		return Value{Kind: Time, Bits: t.UnixNano()}, err
	}
	return Value{}, p.input.ReadNil()
}
