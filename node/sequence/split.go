package sequence

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/flow/proppath"
	"github.com/parqflow/parqflow/node/internal/pending"
	"github.com/parqflow/parqflow/node/internal/seq"
)

func init() {
	flow.Register(flow.Spec{
		Type:     "split",
		Category: "sequence",
		Inputs:   1,
		Outputs:  1,
		Help: "Cuts a payload into parts, and sends a message for each.\n\n" +
			"An array gives one for each element, an object one for each key, and text or a buffer one for each piece. " +
			"Each has `msg.parts`, from which `join` can put them together again. Any other value is dropped.",
	}, newSplit)
}

type splitConfig struct {
	Property string `flow:"property" default:"payload" label:"Property" help:"The message property to split."`
	By       string `flow:"splt" default:"\\n" label:"Split at" help:"For text and buffers: a separator, an array of bytes, or a length."`
	ByType   string `flow:"spltType" default:"str" choices:"str,bin,len" label:"Split by" help:"Which of the three splt is."`
	Stream   bool   `flow:"stream" label:"Stream" help:"Keep an unfinished last piece and put it before the next message. It is sent on at a stop."`
	Elements int    `flow:"arraySplt" default:"1" label:"Elements" help:"For arrays: elements in each message. More than 1 gives arrays."`
	KeyTo    string `flow:"addname" label:"Copy key to" help:"For objects: a message property that gets the key."`
}

type splitNode struct {
	node      *flow.Node
	config    *splitConfig
	property  proppath.Path
	keyTo     proppath.Path
	ch        any // the separator as msg.parts.ch shows it
	separator string
	length    int

	// A stream's unfinished piece, the messages that it came in, and the pieces sent so far.
	rest    strings.Builder
	held    []*flow.Msg
	pending splitSequence
	sent    int
}

func newSplit(n *flow.Node, c *splitConfig) (s *splitNode, err error) {
	n.MarkTimeless()
	s = &splitNode{node: n, config: c}
	s.property, err = proppath.Parse(cmp.Or(c.Property, "payload"))
	if err != nil {
		return nil, fmt.Errorf(`property "property": %w`, err)
	}
	if c.KeyTo != "" {
		s.keyTo, err = proppath.Parse(c.KeyTo)
		if err != nil {
			return nil, fmt.Errorf(`property "addname": %w`, err)
		}
	}
	if c.Elements < 1 {
		return nil, fmt.Errorf(`property "arraySplt": %d is not a length of 1 or more`, c.Elements)
	}
	if c.ByType == "len" {
		s.length, _ = strconv.Atoi(strings.TrimSpace(c.By))
		if s.length < 1 {
			return nil, fmt.Errorf(`property "splt": %q is not a length of 1 or more`, c.By)
		}
		return s, nil
	}
	s.ch, err = parseSeparator(cmp.Or(c.By, `\n`), c.ByType)
	if err != nil {
		return nil, fmt.Errorf(`property "splt": %w`, err)
	}
	separator, _ := rawBytes(s.ch)
	s.separator = string(separator)
	return s, nil
}

// splitSequence is what the messages that come from one input have in common.
type splitSequence struct {
	template *value.Object // the input's properties, without the value that is split
	parts    *value.Object
	binary   bool
}

func (s *splitNode) Input(m *flow.Msg) error {
	whole, _ := s.property.Peek(m.Object)
	if _, raw := whole.(value.Raw); !raw {
		whole = value.Resolve(whole)
	}
	kind := value.Kind(whole)
	if kind != "array" && kind != "object" && kind != "string" && kind != "buffer" {
		return nil
	}
	q := splitSequence{template: m.Object.ShallowClone(), parts: new(value.Object), binary: kind == "buffer"}
	if _, nested := s.property.Head(); nested {
		q.template = m.Object.Clone()
	}
	if err := s.property.Set(q.template, nil); err != nil {
		return err
	}
	q.template.Delete("_msgid")
	if outer, ok := m.Peek("parts"); ok {
		q.parts.Set("parts", outer)
	}
	q.parts.Set("id", flow.NewID())
	if name := s.property.String(); name != "payload" {
		q.parts.Set("property", name)
	}
	q.parts.Set("type", kind)
	switch kind {
	case "array":
		return s.splitArray(m, q, whole)
	case "object":
		return s.splitObject(m, q, whole)
	}
	data, _ := rawBytes(whole)
	return s.splitText(m, q, string(data))
}

// piece returns the properties of one message of a sequence.
func (s *splitNode) piece(q splitSequence, v any, index int) *value.Object {
	q.parts.Set("index", index)
	properties := q.template.Clone()
	properties.Set("parts", q.parts.Clone())
	_ = s.property.Set(properties, v) // it could be set in the template
	return properties
}

func (s *splitNode) splitArray(m *flow.Msg, q splitSequence, whole any) error {
	length, _ := value.Member(whole, "length")
	size := s.config.Elements
	count := (int(value.Float(length)) + size - 1) / size
	if err := seq.CheckCount(count, q.template); err != nil {
		return err
	}
	var elements []any
	if raw, ok := whole.(value.Raw); ok {
		for _, element := range raw.Members() {
			elements = append(elements, element)
		}
	} else {
		elements, _ = whole.([]any)
	}
	q.parts.Set("count", count)
	q.parts.Set("len", size)
	for i := 0; i < len(elements); i += size {
		v := elements[i]
		if size > 1 {
			v = slices.Clone(elements[i:min(i+size, len(elements))])
		}
		s.node.Send(m.Derive(s.piece(q, v, i/size)))
	}
	return nil
}

func (s *splitNode) splitObject(m *flow.Msg, q splitSequence, whole any) error {
	members := shallowObject(whole)
	if err := seq.CheckCount(members.Len(), q.template); err != nil {
		return err
	}
	q.parts.Set("count", members.Len())
	for i, key := range members.Keys() {
		q.parts.Set("key", key)
		properties := s.piece(q, members.At(i), i)
		if s.config.KeyTo != "" {
			_ = s.keyTo.Set(properties, key) // as in Node-RED, a path through a plain value sets nothing
		}
		s.node.Send(m.Derive(properties))
	}
	return nil
}

// shallowObject returns an object whose members are still unparsed, if v's were.
func shallowObject(v any) *value.Object {
	raw, ok := v.(value.Raw)
	if !ok {
		return value.Resolve(v).(*value.Object)
	}
	members := new(value.Object)
	for key, member := range raw.Members() {
		members.Set(key, member)
	}
	return members
}

func (s *splitNode) splitText(m *flow.Msg, q splitSequence, text string) error {
	count := len(text) / max(s.length, 1)
	if s.length == 0 {
		count = strings.Count(text, s.separator)
		q.parts.Set("ch", s.ch)
	} else {
		q.parts.Set("len", s.length)
		if !q.binary {
			q.parts.Set("ch", "")
		}
	}
	if err := seq.CheckCount(count, q.template); err != nil {
		return err
	}
	if s.config.Stream {
		s.splitStream(m, q, text)
		return nil
	}
	pieces := s.cut(text, q.binary)
	if last := len(pieces) - 1; last > 0 && pieces[last] == "" && (q.binary || s.length > 0) {
		pieces = pieces[:last]
	}
	q.parts.Set("count", len(pieces))
	for i, piece := range pieces {
		s.node.Send(m.Derive(s.piece(q, q.typed(piece), i)))
	}
	return nil
}

func (q splitSequence) typed(piece string) any {
	if q.binary {
		return []byte(piece)
	}
	return piece
}

// cut returns the whole pieces of text, and last what is left, which may be empty.
func (s *splitNode) cut(text string, binary bool) (pieces []string) {
	if s.length == 0 && s.separator != "" {
		return strings.Split(text, s.separator)
	}
	start, count := 0, 0
	for end := 0; end < len(text); {
		size := 1
		if !binary {
			_, size = utf8.DecodeRuneInString(text[end:])
		}
		end, count = end+size, count+1
		if count >= s.length {
			pieces, start, count = append(pieces, text[start:end]), end, 0
		}
	}
	return append(pieces, text[start:])
}

func (s *splitNode) splitStream(m *flow.Msg, q splitSequence, text string) {
	s.rest.WriteString(text)
	pieces := s.cut(s.rest.String(), q.binary)
	whole, rest := pieces[:len(pieces)-1], pieces[len(pieces)-1]
	for _, piece := range whole {
		s.sendStreamed(q, piece, append(s.held, m))
	}
	s.rest.WriteString(rest[s.rest.Len():])
	if rest != "" {
		m.Hold()
		s.held, s.pending = append(s.held, m), q
	}
}

// sendStreamed sends a piece that takes in what was left over.
func (s *splitNode) sendStreamed(q splitSequence, piece string, inputs []*flow.Msg) {
	s.node.Send(flow.Merge(s.piece(q, q.typed(piece), s.sent), inputs...))
	s.sent++
	pending.Finish(s.held...)
	s.held = nil
	s.rest.Reset()
}

// Release sends a stream's unfinished piece.
func (s *splitNode) Release() {
	if len(s.held) > 0 {
		s.sendStreamed(s.pending, s.rest.String(), s.held)
	}
}
