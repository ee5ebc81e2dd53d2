package timing

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/typed"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/flow/proppath"
	"github.com/parqflow/parqflow/node/internal/mustache"
	"github.com/parqflow/parqflow/node/internal/pending"
	"github.com/parqflow/parqflow/node/internal/timeutil"
)

func init() {
	flow.Register(flow.Spec{
		Type:     "trigger",
		Category: "function",
		Inputs:   1,
		Outputs:  1,
		Help: "Sends a message, and after a wait a second one, ignoring what comes between.\n\n" +
			"It can also wait until it is reset, or repeat the first message. `msg.reset` ends the wait and sends nothing. " +
			"Text may hold mustache tags.\n\n" +
			"At a stop or redeploy the second message is sent early, except by a watchdog: " +
			"a trigger whose second payload is its own, and that extends its wait or sends nothing first.",
	}, newTrigger)
}

type triggerConfig struct {
	First      string  `flow:"op1" default:"1" label:"Send" help:"The first payload."`
	FirstType  string  `flow:"op1type" default:"str" label:"First type" help:"str, num, bool, json, bin, date, env, flow or global; pay for the message as it came; nul for no message."`
	Second     string  `flow:"op2" default:"0" label:"Then send" help:"The second payload."`
	SecondType string  `flow:"op2type" default:"str" label:"Second type" help:"As the first, or payl for the latest message."`
	Duration   float64 `flow:"duration" default:"250" label:"Wait" help:"0 waits for a reset. Less than 0 repeats the first message at that interval."`
	Units      string  `flow:"units" default:"ms" choices:"ms,s,min,hr" label:"Unit" help:"Of the wait."`
	Extend     bool    `flow:"extend" label:"Extend" help:"Each message starts the wait again."`
	Override   bool    `flow:"overrideDelay" label:"Allow msg.delay" help:"msg.delay sets the wait, in milliseconds."`
	Reset      string  `flow:"reset" label:"Reset payload" help:"A payload that acts like msg.reset."`
	ByTopic    string  `flow:"bytopic" default:"all" choices:"all,topic" label:"Handle" help:"topic keeps a wait for each value of the property below."`
	Topic      string  `flow:"topic" default:"topic" label:"Topic property" help:"The message property that tells streams apart."`
	Outputs    int     `flow:"outputs" default:"1" label:"Outputs" help:"With 2, the second message leaves by the second."`
}

// triggerPayload is one of the two things that a trigger sends.
type triggerPayload struct {
	kind     string
	fromData bool // it is made from the incoming message
	eval     func(m *value.Object) (any, error)
}

func newTriggerPayload(n *flow.Node, kind, text, blank string) (p triggerPayload, err error) {
	if kind != "date" {
		text = cmp.Or(text, blank)
	} else if text == blank {
		text = ""
	}
	if kind == "val" { // from before the types
		kind = cmp.Or(map[string]string{"true": "bool", "false": "bool", "null": "json"}[text], "str")
	}
	p = triggerPayload{kind: kind, fromData: kind == "pay" || kind == "payl"}
	var source typed.Value
	switch {
	case kind == "str" && strings.Contains(text, "{{"):
		template, err := mustache.Parse(n, text)
		p.fromData, p.eval = true, func(m *value.Object) (any, error) { return template.Render(n, m) }
		return p, err
	case p.fromData || kind == "nul":
		source, err = typed.Parse(n, "msg", "payload")
	default:
		source, err = typed.Parse(n, kind, text)
	}
	p.eval = func(m *value.Object) (any, error) {
		v, _, err := source.Eval(n, m)
		return v, err
	}
	return p, err
}

type triggerNode struct {
	node          *flow.Node
	config        *triggerConfig
	first, second triggerPayload
	topic         proppath.Path
	waits         map[string]*triggerWait
}

// triggerWait is the time between a first message and the second.
type triggerWait struct {
	pending.Order
	timer   *flow.Timer
	repeats timeutil.Ticker
	payload any           // of the second message, if it is made from the first
	latest  *value.Object // the second message's other properties
	origin  *flow.Msg     // held while payload is needed
	holder  *flow.Msg     // held for latest
}

func newTrigger(n *flow.Node, c *triggerConfig) (t *triggerNode, err error) {
	t = &triggerNode{node: n, config: c, waits: map[string]*triggerWait{}}
	t.first, err = newTriggerPayload(n, cmp.Or(c.FirstType, "str"), c.First, "1")
	if err != nil {
		return nil, fmt.Errorf(`property "op1": %w`, err)
	}
	t.second, err = newTriggerPayload(n, cmp.Or(c.SecondType, "str"), c.Second, "0")
	if err != nil {
		return nil, fmt.Errorf(`property "op2": %w`, err)
	}
	t.topic, err = proppath.Parse(cmp.Or(c.Topic, "topic"))
	if err != nil {
		return nil, fmt.Errorf(`property "topic": %w`, err)
	}
	return t, nil
}

func (t *triggerNode) Input(m *flow.Msg) error {
	c, topic := t.config, ""
	if v, _ := t.topic.Get(m.Object); c.ByTopic == "topic" && value.Truthy(v) {
		topic = value.String(v)
	}
	wait, set := timeutil.Milliseconds(m, "delay")
	if !set || !c.Override {
		wait = timeutil.Scale(math.Abs(c.Duration), timeutil.Unit(c.Units))
	}
	switch w := t.waits[topic]; {
	case m.Has("reset") || c.Reset != "" && m.Payload() != nil && value.String(m.Payload()) == c.Reset:
		t.end(topic)
	case w == nil || c.Duration < 0:
		return t.begin(topic, m, wait)
	case c.Extend && wait > 0:
		t.keep(w, m)
		t.plan(topic, w, wait)
	case t.second.kind == "payl" && w.timer != nil:
		t.keep(w, m)
	}
	return nil
}

func (t *triggerNode) begin(topic string, m *flow.Msg, wait time.Duration) (err error) {
	w, first := &triggerWait{Order: pending.Next()}, m.Clone()
	payload, err := t.first.eval(m.Object)
	if err == nil && t.second.fromData {
		w.payload, err = t.second.eval(m.Object)
	}
	if err != nil {
		return err
	}
	if t.first.kind != "pay" {
		first.Set("payload", payload)
	}
	t.end(topic)
	t.waits[topic] = w
	t.showWaits()
	switch {
	case wait == 0:
	case t.config.Duration >= 0:
		t.keep(w, m)
		if t.second.fromData && t.second.kind != "payl" {
			w.origin, w.holder = m, nil
		}
		t.plan(topic, w, wait)
	case t.first.kind != "nul":
		w.latest = first.Object.Clone()
		w.repeats.Start(t.node, wait, func() { t.repeat(w) })
	}
	if t.first.kind != "nul" {
		t.node.Send(first)
	}
	return nil
}

// keep makes m the model of the second message.
func (t *triggerNode) keep(w *triggerWait, m *flow.Msg) {
	if t.second.kind != "nul" {
		pending.Finish(w.holder)
		m.Hold()
		w.latest, w.holder = m.Object, m
	}
}

func (t *triggerNode) plan(topic string, w *triggerWait, wait time.Duration) {
	w.timer.Stop()
	w.timer = t.node.After(wait, func() { t.fire(topic) })
}

func (t *triggerNode) repeat(w *triggerWait) {
	again := w.latest.Clone()
	if t.first.kind == "date" {
		again.Set("payload", time.Now().UnixMilli())
	}
	t.node.Send(flow.Merge(again))
}

// fire sends the second message.
func (t *triggerNode) fire(topic string) {
	defer t.end(topic)
	w := t.waits[topic]
	if t.second.kind == "nul" {
		return
	}
	inputs := slices.DeleteFunc([]*flow.Msg{w.origin, w.holder}, func(m *flow.Msg) bool { return m == nil })
	second := flow.Merge(w.latest.Clone(), inputs...)
	if !t.second.fromData {
		var err error
		w.payload, err = t.second.eval(w.latest)
		if err != nil {
			t.node.Fail(second, err)
			return
		}
	}
	if t.second.kind != "payl" {
		second.Set("payload", w.payload)
	}
	t.node.SendTo(min(max(t.config.Outputs, 1), 2)-1, second)
}

func (t *triggerNode) end(topic string) {
	if w := t.waits[topic]; w != nil {
		w.timer.Stop()
		w.repeats.Stop()
		pending.Finish(w.origin, w.holder)
		delete(t.waits, topic)
		t.showWaits()
	}
}

func (t *triggerNode) showWaits() {
	var status flow.Status
	if len(t.waits) > 0 {
		status = flow.Status{Fill: "blue", Shape: "dot"}
	}
	if len(t.waits) > 1 {
		status.Text = strconv.Itoa(len(t.waits))
	}
	t.node.SetStatus(status)
}

// Release sends the second messages now. A trigger that acts as a watchdog only finishes its inputs, since its alarm would be false.
func (t *triggerNode) Release() {
	watchdog := !t.second.fromData && (t.config.Extend || t.first.kind == "nul")
	for _, topic := range pending.OldestFirst(t.waits) {
		switch w := t.waits[topic]; {
		case w.origin == nil && w.holder == nil:
		case watchdog:
			pending.Finish(w.holder)
			w.holder = nil
		default:
			t.fire(topic)
		}
	}
}
