package sequence

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/flow/proppath"
	"github.com/parqflow/parqflow/node/internal/pending"
	"github.com/parqflow/parqflow/node/internal/seq"
	"github.com/parqflow/parqflow/node/internal/timeutil"
)

func init() {
	flow.Register(flow.Spec{
		Type:     "join",
		Category: "sequence",
		Inputs:   1,
		Outputs:  1,
		Help: "Joins a sequence of messages into one.\n\n" +
			"`auto` undoes a `split` or gathers a `batch`. `custom` collects until a count, a timeout or `msg.complete`; " +
			"`msg.reset` drops what it has and `msg.restartTimeout` starts the timeout again. " +
			"`reduce` folds a sequence with a JSONata expression.\n\n" +
			"Messages count as through only when the joined one is, so a crash loses none. " +
			"At a stop or redeploy, what has been collected is sent on as it is.",
	}, newJoin)
}

type joinConfig struct {
	Mode         string  `flow:"mode" default:"auto" choices:"auto,custom,reduce" label:"Mode" help:"auto needs no other property."`
	Property     string  `flow:"property" default:"payload" label:"Property" help:"The message property to collect."`
	PropertyType string  `flow:"propertyType" default:"msg" choices:"msg,full" label:"Collect" help:"full collects whole messages."`
	Build        string  `flow:"build" default:"array" choices:"array,object,merged,string,buffer" label:"Build" help:"object stores each value under its key; merged lays objects over each other."`
	Key          string  `flow:"key" default:"topic" label:"Key" help:"For object: the message property that holds the key."`
	Joiner       string  `flow:"joiner" label:"Join with" help:"For string and buffer: what goes between the values."`
	JoinerType   string  `flow:"joinerType" default:"str" choices:"str,bin" label:"Joiner is" help:"Text, or an array of bytes."`
	Count        *int    `flow:"count" label:"Count" help:"Send after this many values or keys. Blank means msg.parts.count."`
	Timeout      float64 `flow:"timeout" label:"Timeout" help:"Send this many seconds after the first message."`
	Accumulate   bool    `flow:"accumulate" label:"Accumulate" help:"Keep the values after sending, and send again at each further message."`
	UseParts     bool    `flow:"useparts" default:"true" label:"Use msg.parts" help:"Let msg.parts set the count and keep sequences apart."`
	reduceConfig
}

type joinNode struct {
	node     *flow.Node
	config   *joinConfig
	property proppath.Path
	key      proppath.Path
	joiner   any
	groups   map[string]*joinGroup
	retried  bool // of the messages in the group that has no id
}

func newJoin(n *flow.Node, c *joinConfig) (any, error) {
	if c.Mode == "reduce" {
		return newReducer(n, &c.reduceConfig)
	}
	j := &joinNode{node: n, config: c, groups: map[string]*joinGroup{}}
	if c.Mode == "auto" {
		return j, nil
	}
	if c.PropertyType == "full" {
		c.Property = ""
	}
	var err error
	j.property, err = proppath.Parse(cmp.Or(c.Property, "payload"))
	if err != nil {
		return nil, fmt.Errorf(`property "property": %w`, err)
	}
	j.key, err = proppath.Parse(cmp.Or(c.Key, "topic"))
	if err != nil {
		return nil, fmt.Errorf(`property "key": %w`, err)
	}
	if c.Joiner == "" {
		c.JoinerType = "str"
	}
	j.joiner, err = parseSeparator(c.Joiner, c.JoinerType)
	if err != nil {
		return nil, fmt.Errorf(`property "joiner": %w`, err)
	}
	return j, nil
}

// joinPart is what one message brings, and how its group is to be built.
type joinPart struct {
	group string
	shape joinShape
	key   string // blank if there is none
	index int    // negative to go last
	value any
	found bool
}

func (j *joinNode) Input(m *flow.Msg) error {
	parts := seq.Parts(m.Object)
	if j.config.Mode == "custom" {
		return j.take(m, j.customPart(m, parts))
	}
	if parts != nil && parts.Has("id") {
		part, err := autoPart(m, parts)
		if err != nil {
			return err
		}
		return j.take(m, part)
	}
	if m.Has("reset") {
		for id := range j.groups {
			j.drop(id)
		}
	} else {
		j.leaveOut(m, "a message has no msg.parts, which the mode auto needs")
	}
	return nil
}

// leaveOut warns as Node-RED does. On the way to a file that is not enough: the message fails, and so is kept.
func (j *joinNode) leaveOut(m *flow.Msg, reason string) {
	if j.node.LeadsToFile() {
		j.node.Fail(m, errors.New(reason))
	} else {
		j.node.Logf(slog.LevelWarn, "%s, so it is left out", reason)
	}
}

var payloadPath = proppath.MustParse("payload")

func autoPart(m *flow.Msg, parts *value.Object) (part joinPart, err error) {
	part = joinPart{group: seq.ID(parts), index: -1, shape: joinShape{kind: parts.Text("type"), property: payloadPath}}
	if name := parts.Text("property"); name != "" {
		part.shape.property, err = proppath.Parse(name)
		if err != nil {
			return part, fmt.Errorf("msg.parts.property: %w", err)
		}
	}
	part.shape.joiner, _ = parts.Get("ch")
	part.shape.count, _ = seq.Number(parts, "count")
	length, _ := seq.Number(parts, "len")
	part.shape.flatten = part.shape.kind == "array" && length > 1
	if index, ok := seq.Number(parts, "index"); ok {
		part.index = index
	}
	if key, _ := parts.Get("key"); key != nil {
		part.key = value.String(key)
	}
	part.value, part.found = part.shape.property.Peek(m.Object)
	return part, nil
}

func (j *joinNode) customPart(m *flow.Msg, parts *value.Object) joinPart {
	c := j.config
	part := joinPart{index: -1, shape: joinShape{kind: c.Build, property: j.property, joiner: j.joiner}}
	if parts != nil && !c.UseParts {
		if outer, nested := parts.Peek("parts"); nested {
			m.Set("parts", value.NewObject("parts", outer))
		} else {
			m.Delete("parts")
		}
	} else if parts != nil {
		part.shape.count, _ = seq.Number(parts, "count")
		if c.Count == nil && parts.Has("id") {
			part.group = seq.ID(parts)
		}
	}
	if c.Count != nil && *c.Count > 0 {
		part.shape.count = *c.Count
	}
	if c.Build == "object" {
		if key, _ := j.key.Get(m.Object); key != nil {
			part.key = value.String(key)
		}
	}
	part.value, part.found = j.property.Peek(m.Object)
	if c.PropertyType == "full" {
		part.value, part.found = m.Object.Clone(), true
	}
	return part
}

func (j *joinNode) take(m *flow.Msg, part joinPart) error {
	if m.Has("reset") {
		j.drop(part.group)
		return nil
	}
	j.keepRetriesApart(m, part)
	group, complete := j.groups[part.group], m.Has("complete")
	if group != nil && m.Has("restartTimeout") {
		j.startTimeout(part.group, group)
	}
	if part.shape.kind == "object" && part.key == "" {
		if !complete {
			j.leaveOut(m, "a message has no key to be stored under")
		} else if group != nil {
			m.Hold()
			group.hold(m)
			j.send(part.group, true)
		}
		return nil
	}
	if part.shape.kind == "buffer" && part.found {
		if _, ok := rawBytes(part.value); !ok {
			return fmt.Errorf("a value of the kind %s cannot be joined into a buffer", value.Kind(part.value))
		}
	}
	if part.shape.kind == "merged" && value.Kind(part.value) != "object" && !complete {
		j.leaveOut(m, fmt.Sprintf("a value of the kind %s cannot be merged", value.Kind(part.value)))
	}
	if group == nil {
		group = newJoinGroup(part.shape)
		j.groups[part.group] = group
		j.startTimeout(part.group, group)
	}
	m.Hold()
	group.add(m, part)
	if complete || group.full() {
		j.send(part.group, complete)
	}
	return nil
}

// keepRetriesApart ends a list of unrelated messages where retried ones and new ones meet.
// A write has one place in the order, and a retry must keep its old one.
func (j *joinNode) keepRetriesApart(m *flow.Msg, part joinPart) {
	if part.group != "" || part.shape.kind == "object" || part.shape.kind == "merged" || j.config.Accumulate {
		return
	}
	if j.groups[""] != nil && j.retried != m.Retried() {
		j.send("", false)
	}
	j.retried = m.Retried()
}

func (j *joinNode) startTimeout(id string, group *joinGroup) {
	group.timer.Stop()
	if j.config.Mode == "custom" && j.config.Timeout > 0 {
		group.timer = j.node.After(timeutil.Scale(j.config.Timeout, time.Second), func() { j.send(id, false) })
	}
}

func (j *joinNode) send(id string, complete bool) {
	group := j.groups[id]
	group.timer.Stop()
	keep := j.config.Mode == "custom" && j.config.Accumulate && !complete
	if !keep {
		delete(j.groups, id)
	}
	inputs := group.takeHeld()
	properties, err := group.joined(keep)
	if err == nil {
		j.node.Send(flow.Merge(properties, inputs...))
	}
	for _, m := range inputs {
		m.Done(err)
	}
}

func (j *joinNode) drop(id string) {
	if group := j.groups[id]; group != nil {
		group.timer.Stop()
		pending.Finish(group.takeHeld()...)
		delete(j.groups, id)
	}
}

// Release sends the unfinished groups, oldest first.
func (j *joinNode) Release() {
	for _, id := range pending.OldestFirst(j.groups) {
		if j.groups[id].held.Len() > 0 {
			j.send(id, false)
		}
	}
}
