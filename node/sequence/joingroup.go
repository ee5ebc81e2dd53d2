package sequence

import (
	"bytes"
	"cmp"
	"container/list"
	"maps"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/flow/proppath"
	"github.com/parqflow/parqflow/internal/memlimit"
	"github.com/parqflow/parqflow/node/internal/pending"
	"github.com/parqflow/parqflow/node/internal/seq"
)

// joinShape says what a join makes of a group's values.
type joinShape struct {
	kind     string // object, merged, string, buffer, or else an array
	property proppath.Path
	joiner   any
	flatten  bool // the values are runs of elements
	count    int  // zero while unknown
}

// joinGroup is the messages that will become one.
type joinGroup struct {
	joinShape
	pending.Order
	timer      *flow.Timer
	properties *value.Object // of all its messages, later ones over earlier ones

	values  []any
	indexed map[int]any
	members *value.Object

	held   list.List                // of *joinInput, oldest first
	owners map[string]*list.Element // by member: the held message that it came in
}

// joinInput is a held message, and how many members of the joined object are still its own.
type joinInput struct {
	msg     *flow.Msg
	members int
}

func newJoinGroup(shape joinShape) *joinGroup {
	return &joinGroup{joinShape: shape, Order: pending.Next(), properties: new(value.Object),
		indexed: map[int]any{}, members: new(value.Object), owners: map[string]*list.Element{}}
}

func (g *joinGroup) hold(m *flow.Msg) *list.Element { return g.held.PushBack(&joinInput{msg: m}) }

func (g *joinGroup) takeHeld() []*flow.Msg {
	held := make([]*flow.Msg, 0, g.held.Len())
	for e := g.held.Front(); e != nil; e = e.Next() {
		held = append(held, e.Value.(*joinInput).msg)
	}
	g.held.Init()
	clear(g.owners)
	return held
}

func (g *joinGroup) add(m *flow.Msg, part joinPart) {
	input := g.hold(m)
	for key, v := range m.All() {
		g.properties.Set(key, v)
	}
	g.count = cmp.Or(g.count, part.shape.count)
	switch {
	case g.kind == "object":
		g.setMember(part.key, part.value, input)
	case g.kind == "merged":
		if value.Kind(part.value) == "object" {
			for key, v := range shallowObject(part.value).All() {
				if key != "_msgid" {
					g.setMember(key, v, input)
				}
			}
		}
	case part.index >= 0:
		g.indexed[part.index] = part.value
	case part.found:
		g.values = append(g.values, part.value)
	}
}

// setMember finishes a message once all that it brought has been replaced. Otherwise a sensor
// that speaks often would fill the memory while the join waits for one that is silent.
func (g *joinGroup) setMember(key string, v any, input *list.Element) {
	g.members.Set(key, v)
	if owner := g.owners[key]; owner != nil {
		replaced := owner.Value.(*joinInput)
		replaced.members--
		if replaced.members == 0 {
			replaced.msg.Done(nil)
			g.held.Remove(owner)
		}
	}
	g.owners[key] = input
	input.Value.(*joinInput).members++
}

func (g *joinGroup) full() bool {
	return g.count > 0 && len(g.values)+len(g.indexed)+g.members.Len() >= g.count
}

// joined returns the properties of the joined message: a copy, if the group is to be kept.
func (g *joinGroup) joined(keep bool) (*value.Object, error) {
	joiner, _ := rawBytes(g.joiner)
	if err := memlimit.CheckValue("the joiners", float64(len(joiner))*float64(len(g.indexed)+len(g.values))); err != nil {
		return nil, err
	}
	properties, result := g.properties, g.result(joiner)
	if keep {
		properties, result = properties.Clone(), value.Clone(result)
	}
	properties.Delete("complete")
	if parts := seq.Parts(properties); parts != nil && parts.Has("parts") {
		outer, _ := parts.Get("parts")
		properties.Set("parts", outer)
	} else {
		properties.Delete("parts")
	}
	return properties, g.property.Set(properties, result)
}

func (g *joinGroup) result(joiner []byte) any {
	if g.kind == "object" || g.kind == "merged" {
		return g.members
	}
	values := make([]any, 0, len(g.indexed)+len(g.values))
	for _, index := range slices.Sorted(maps.Keys(g.indexed)) {
		values = append(values, g.indexed[index])
	}
	values = append(values, g.values...)
	switch {
	case g.kind == "string":
		texts := make([]string, len(values))
		for i, v := range values {
			if value.Kind(v) != "null" {
				texts[i] = value.String(v)
			}
		}
		return strings.Join(texts, string(joiner))
	case g.kind == "buffer":
		buffers := make([][]byte, len(values))
		for i, v := range values {
			buffers[i], _ = rawBytes(v)
		}
		return bytes.Join(buffers, joiner)
	case g.flatten:
		return flattenRuns(values)
	}
	return values
}

func flattenRuns(runs []any) []any {
	elements := []any{}
	for _, run := range runs {
		if items, ok := value.Resolve(run).([]any); ok {
			elements = append(elements, items...)
		} else {
			elements = append(elements, run)
		}
	}
	return elements
}
