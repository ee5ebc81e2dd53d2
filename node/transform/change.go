package transform

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/typed"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/flow/proppath"
	"github.com/parqflow/parqflow/internal/jsregexp"
	"github.com/parqflow/parqflow/node/internal/relay"
)

func init() {
	flow.Register(flow.Spec{
		Type: "change", Category: "function", Inputs: 1, Outputs: 1,
		Help: "Sets, changes, deletes and moves properties of the message or of context, rule by rule.\n\n" +
			"In a rule, `t` is `set`, `change`, `delete` or `move`. `p` is the property and `pt` its place: `msg`, `flow` or `global`. " +
			"`to` is the new value or place, and `from` what `change` looks for. Their types, `tot` and `fromt`, are " +
			"`str`, `num`, `bool`, `json`, `bin`, `date`, `env`, `msg`, `flow`, `global`, `jsonata` or, for `from`, `re`.",
	}, newChange)
}

type changeConfig struct {
	Rules []changeRule `flow:"rules" label:"Rules" help:"For example [{\"t\": \"set\", \"p\": \"filename\", \"to\": \"vat.parquet\", \"tot\": \"str\"}]."`

	// The oldest exports hold one rule in these.
	Action   string `flow:"action,hidden"`
	Property string `flow:"property,hidden"`
	From     string `flow:"from,hidden"`
	To       string `flow:"to,hidden"`
	Regex    bool   `flow:"reg,hidden"`
}

type changeRule struct {
	Action   string `flow:"t,required" choices:"set,change,delete,move"`
	Property string `flow:"p"`
	Scope    string `flow:"pt"`
	To       string `flow:"to"`
	ToType   string `flow:"tot"`
	From     string `flow:"from"`
	FromType string `flow:"fromt"`
	Regex    bool   `flow:"re"`
}

func (r changeRule) writesContext() bool {
	return cmp.Or(r.Scope, "msg") != "msg" || r.Action == "move" && cmp.Or(r.ToType, "msg") != "msg"
}

// changeStep applies one rule to a message.
type changeStep func(msg *value.Object) error

func newChange(n *flow.Node, c *changeConfig) (flow.Handler, error) {
	n.MarkTimeless()
	if c.Rules == nil && c.Action != "" {
		action := strings.Replace(c.Action, "replace", "set", 1)
		c.Rules = []changeRule{{Action: action, Property: c.Property, From: c.From, To: c.To, Regex: c.Regex}}
	}
	if !slices.ContainsFunc(c.Rules, changeRule.writesContext) {
		n.MarkRetainsNothing()
	}
	steps := make([]changeStep, len(c.Rules))
	var changed []string
	for i, rule := range c.Rules {
		changed = append(changed, msgKey(rule.Scope, rule.Property))
		if rule.Action == "move" {
			changed = append(changed, msgKey(rule.ToType, rule.To))
		}
		if rule.ToType == "jsonata" || rule.FromType == "re" || rule.Regex {
			n.MayRunLong()
		}
		var err error
		steps[i], err = rule.compile(n)
		if err != nil {
			return nil, fmt.Errorf("rule %d: %w", i+1, err)
		}
	}
	return relay.Handler{Changed: changed, HandlerFunc: func(m *flow.Msg) error {
		for i, step := range steps {
			if err := step(m.Object); err != nil {
				return fmt.Errorf("rule %d: %w", i+1, err)
			}
		}
		n.Send(m)
		return nil
	}}, nil
}

// msgKey returns the top-level property of the message that a path lies in, or [relay.Any]. It is blank for context.
func msgKey(scope, text string) string {
	if cmp.Or(scope, "msg") != "msg" {
		return ""
	}
	path, err := proppath.Parse(text)
	if err != nil {
		return relay.Any
	}
	key, _ := path.Head()
	return cmp.Or(key, relay.Any)
}

// changeTarget is a property that a rule writes.
type changeTarget struct {
	typed.Property
	node *flow.Node
}

// assign deletes the property if the value is undefined. As in Node-RED, a
// property that cannot be set is only worth a warning.
func (t changeTarget) assign(msg *value.Object, v any, defined bool) {
	if !defined {
		t.Delete(t.node, msg)
	} else if err := t.Set(t.node, msg, v); err != nil {
		t.node.Logf(slog.LevelWarn, "%v", err)
	}
}

func (r changeRule) compile(n *flow.Node) (changeStep, error) {
	property, err := typed.ParseProperty(n, r.Scope, r.Property)
	if err != nil {
		return nil, err
	}
	target := changeTarget{property, n}
	switch r.Action {
	case "set":
		return r.compileSet(target)
	case "change":
		return r.compileReplace(target)
	case "move":
		return r.compileMove(target)
	case "delete":
		return func(msg *value.Object) error { target.Delete(n, msg); return nil }, nil
	}
	return nil, fmt.Errorf("%q is not one of set, change, delete, move", r.Action)
}

func (r changeRule) compileSet(target changeTarget) (changeStep, error) {
	if r.ToType == "" && strings.HasPrefix(r.To, "msg.") {
		r.ToType = "msg"
	}
	to, err := typed.Parse(target.node, r.ToType, r.To)
	return func(msg *value.Object) error {
		v, defined, err := to.Eval(target.node, msg)
		if err == nil && (defined || to.Reachable(msg)) {
			target.assign(msg, v, defined)
		}
		return err
	}, err
}

func (r changeRule) compileMove(source changeTarget) (changeStep, error) {
	property, err := typed.ParseProperty(source.node, r.ToType, r.To)
	destination := changeTarget{property, source.node}
	// Moving a property over its own parent removes it already.
	overParent := strings.HasPrefix(source.String(), property.String()+".") || strings.HasPrefix(source.String(), property.String()+"[")
	return func(msg *value.Object) error {
		if !source.Reachable(msg) {
			return nil
		}
		v, defined := source.Copy(source.node, msg)
		if !overParent {
			source.Delete(source.node, msg)
		}
		destination.assign(msg, v, defined)
		return nil
	}, err
}

// changeSearch is what a change rule looks for.
type changeSearch struct {
	kind    string // str, num, bool or re
	text    string
	pattern *jsregexp.Regexp
}

func newChangeSearch(kind, text string) (search changeSearch, err error) {
	search = changeSearch{kind: kind, text: text}
	if kind == "re" {
		search.pattern, err = jsregexp.Compile(text, "")
	} else {
		search.pattern, err = jsregexp.Literal(text)
	}
	return search, err
}

func (r changeRule) compileSearch(n *flow.Node) (func(*value.Object) (changeSearch, error), error) {
	if r.Regex {
		r.FromType = "re"
	}
	if r.FromType != "msg" && r.FromType != "flow" && r.FromType != "global" && r.FromType != "env" {
		search, err := newChangeSearch(cmp.Or(r.FromType, "str"), r.From)
		return func(*value.Object) (changeSearch, error) { return search, nil }, err
	}
	from, err := typed.Parse(n, r.FromType, r.From)
	kinds := map[string]string{"string": "str", "number": "num", "boolean": "bool"}
	return func(msg *value.Object) (changeSearch, error) {
		v, _, _ := from.Eval(n, msg)
		if kind := kinds[value.Kind(v)]; kind != "" {
			return newChangeSearch(kind, value.String(v))
		}
		return changeSearch{}, fmt.Errorf("%s.%s must hold the text, number or boolean to look for", r.FromType, r.From)
	}, err
}

func (r changeRule) compileReplace(target changeTarget) (changeStep, error) {
	to, toErr := typed.Parse(target.node, r.ToType, r.To)
	searchIn, fromErr := r.compileSearch(target.node)
	return func(msg *value.Object) error {
		replacement, defined, toErr := to.Eval(target.node, msg)
		search, fromErr := searchIn(msg)
		if err := cmp.Or(toErr, fromErr); err != nil {
			return err
		}
		current, _ := target.Peek(target.node, msg)
		if search.isWhole(current) {
			target.assign(msg, replacement, defined)
			return nil
		}
		if value.Kind(current) != "string" {
			return nil
		}
		text, err := search.pattern.ReplaceAll(value.String(current), looseText(operand{replacement, defined}))
		if r.ToType == "bool" && text == value.String(replacement) {
			target.assign(msg, replacement, true)
		} else if err == nil {
			target.assign(msg, text, true)
		}
		return err
	}, errors.Join(toErr, fromErr)
}

// isWhole reports whether all of v is what is looked for, so that the replacement keeps its type.
func (s changeSearch) isWhole(v any) bool {
	switch value.Kind(v) {
	case "string":
		return s.kind != "re" && value.String(v) == s.text
	case "number":
		return s.kind == "num" && value.Equal(v, value.Number(s.text))
	case "boolean":
		return s.kind == "bool" && value.String(v) == s.text
	}
	return false
}
