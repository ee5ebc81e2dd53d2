package transform

import (
	"cmp"
	"fmt"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/node/internal/pending"
	"github.com/parqflow/parqflow/node/internal/seq"
)

func init() {
	flow.Register(flow.Spec{
		Type: "switch", Category: "function", Inputs: 1, Outputs: 1,
		Help: "Tests a value against rules, and sends the message from the output of each rule that it passes.\n\n" +
			"In a rule, `t` is `eq`, `neq`, `lt`, `lte`, `gt`, `gte`, `btwn`, `cont`, `regex`, `true`, `false`, `null`, `nnull`, `empty`, `nempty`, " +
			"`istype`, `hask`, `head`, `tail`, `index`, `jsonata_exp` or `else`. `v` is what to compare with, and `vt` its type: as in a change node, " +
			"or `prev` for the previous value. `btwn` and `index` also take `v2` and `v2t`. Comparisons are JavaScript's, so `\"5\"` equals `5`.",
	}, newSwitch)
}

type switchConfig struct {
	Property     string             `flow:"property" label:"Property" default:"payload"`
	PropertyType string             `flow:"propertyType" label:"Property type" default:"msg" choices:"msg,flow,global,jsonata,env"`
	Rules        []switchRuleConfig `flow:"rules" label:"Rules" help:"One for each output, for example [{\"t\": \"gt\", \"v\": \"80\", \"vt\": \"num\"}, {\"t\": \"else\"}]."`
	CheckAll     string             `flow:"checkall" label:"Check all rules" default:"true" choices:"true,false" help:"False stops at the first rule that passes."`
	Repair       bool               `flow:"repair" label:"Recreate sequences" help:"Wait for a whole sequence, and number each output's messages as a sequence of their own."`
}

type switchNode struct {
	switchConfig
	node      *flow.Node
	subject   operandSource
	rules     []*switchRule
	previous  operand
	firstOnly bool
	remembers bool // a rule uses the previous value
	gathers   bool // sequences are held until they are whole
	sequences map[string]*switchSequence
}

type switchSequence struct {
	pending.Order
	held  []*flow.Msg
	count int
}

func newSwitch(n *flow.Node, c *switchConfig) (s *switchNode, err error) {
	n.MarkTimeless()
	s = &switchNode{switchConfig: *c, node: n, previous: operand{defined: true}, gathers: c.Repair, sequences: map[string]*switchSequence{}}
	s.firstOnly = n.Properties().Text("checkall") == "false" // Node-RED tests only for the string
	s.subject, err = newOperandSource(n, c.PropertyType, cmp.Or(c.Property, "payload"))
	if err != nil {
		return nil, err
	}
	for i, config := range c.Rules {
		rule, err := newSwitchRule(n, config)
		if err != nil {
			return nil, fmt.Errorf("rule %d: %w", i+1, err)
		}
		s.rules = append(s.rules, rule)
		s.gathers = s.gathers || config.Test == "tail"
		s.remembers = s.remembers || config.Type == "prev" || config.SecondType == "prev"
	}
	return s, nil
}

func (s *switchNode) Input(m *flow.Msg) error {
	if s.gathers {
		if parts := seq.Parts(m.Object); parts != nil && parts.Has("id") && parts.Has("index") {
			s.gather(m, parts)
			return nil
		}
	}
	ports, err := s.route(m)
	s.send(m, ports)
	return err
}

func (s *switchNode) send(m *flow.Msg, ports []int) {
	copies := []*flow.Msg{m}
	for len(copies) < len(ports) {
		copies = append(copies, m.Clone())
	}
	for i, port := range ports {
		s.node.SendTo(port, copies[i])
	}
}

// route returns the outputs whose rules the message passes.
func (s *switchNode) route(m *flow.Msg) (ports []int, err error) {
	in := &switchInput{msg: m.Object, previous: s.previous}
	in.subject, err = s.subject(in)
	if err != nil {
		return nil, err
	}
	unmatched := true // since the last else
	for port, rule := range s.rules {
		matched := unmatched
		if rule.Test == "else" {
			unmatched = true
		} else {
			matched, err = rule.matches(in)
			if err != nil {
				return nil, fmt.Errorf("rule %d: %w", port+1, err)
			}
		}
		if !matched {
			continue
		}
		ports, unmatched = append(ports, port), false
		if s.firstOnly {
			break
		}
	}
	if s.remembers {
		s.previous = in.subject
	}
	return ports, nil
}

func (s *switchNode) gather(m *flow.Msg, parts *value.Object) {
	id := seq.ID(parts)
	sequence := s.sequences[id]
	if sequence == nil {
		sequence = &switchSequence{Order: pending.Next()}
		s.sequences[id] = sequence
	}
	m.Hold()
	sequence.held = append(sequence.held, m)
	if count, ok := seq.Number(parts, "count"); ok {
		sequence.count = count
	}
	if len(sequence.held) == sequence.count {
		s.flush(id)
	}
}

// Release treats each sequence as whole.
func (s *switchNode) Release() {
	for _, id := range pending.OldestFirst(s.sequences) {
		s.flush(id)
	}
}

func (s *switchNode) flush(id string) {
	held := s.sequences[id].held
	delete(s.sequences, id)
	routes, errs, totals := make([][]int, len(held)), make([]error, len(held)), make([]int, len(s.rules))
	for i, m := range held {
		seq.Parts(m.Object).Set("count", len(held))
		routes[i], errs[i] = s.route(m)
		for _, port := range routes[i] {
			totals[port]++
		}
	}
	prefix, sent := flow.NewID(), make([]int, len(s.rules))
	for i, m := range held {
		for _, port := range routes[i] {
			out := m.Clone()
			if parts := seq.Parts(out.Object); s.Repair {
				parts.Set("id", fmt.Sprint(prefix, port))
				parts.Set("index", sent[port])
				parts.Set("count", totals[port])
			}
			sent[port]++
			s.node.SendTo(port, out)
		}
		m.Done(errs[i])
	}
}
