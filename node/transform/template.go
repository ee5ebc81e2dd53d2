package transform

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/typed"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/node/internal/mustache"
	"github.com/parqflow/parqflow/node/internal/yamlvalue"
)

func init() {
	flow.Register(flow.Spec{
		Type: "template", Category: "function", Inputs: 1, Outputs: 1,
		Help: "Sets a property from a Mustache template.\n\n" +
			"Names are properties of the message, as in `{{payload.temp}}`, or `{{flow.name}}`, `{{global.name}}` and `{{env.NAME}}`. " +
			"Two braces escape the value for HTML, and three do not. If the node's template is blank, it uses `msg.template`.",
	}, newTemplate)
}

type templateConfig struct {
	Template  string `flow:"template,code=mustache" label:"Template"`
	Field     string `flow:"field" label:"Property" default:"payload"`
	FieldType string `flow:"fieldType" label:"Property type" default:"msg" choices:"msg,flow,global"`
	Syntax    string `flow:"syntax" label:"Syntax" default:"mustache" choices:"mustache,plain"`
	Output    string `flow:"output" label:"Output" default:"str" choices:"str,json,yaml" help:"Keep the result as text, or parse it."`
}

type templateNode struct {
	templateConfig
	node   *flow.Node
	target typed.Property
	parsed *mustache.Template
}

func newTemplate(n *flow.Node, c *templateConfig) (*templateNode, error) {
	n.MarkTimeless()
	t := &templateNode{templateConfig: *c, node: n}
	var targetErr, parseErr error
	t.target, targetErr = typed.ParseProperty(n, c.FieldType, cmp.Or(c.Field, "payload"))
	if c.Syntax == "mustache" {
		t.parsed, parseErr = mustache.Parse(n, c.Template)
		if c.Template == "" { // msg.template may name any context
			n.UsesContext("flow")
			n.UsesContext("global")
		}
	}
	return t, errors.Join(targetErr, parseErr)
}

func (t *templateNode) Input(m *flow.Msg) error {
	text, err := t.render(m)
	if err != nil {
		return err
	}
	var result any = text
	switch t.Output {
	case "json":
		result, err = value.Parse([]byte(text))
	case "yaml":
		result, err = yamlvalue.Parse(text)
	}
	if err != nil {
		return fmt.Errorf("the filled-in template cannot be parsed: %w", err)
	}
	changeTarget{t.target, t.node}.assign(m.Object, result, true)
	t.node.Send(m)
	return nil
}

func (t *templateNode) render(m *flow.Msg) (text string, err error) {
	parsed := t.parsed
	if parsed == nil {
		return cmp.Or(t.Template, m.Text("template")), nil
	}
	if t.Template == "" {
		parsed, err = mustache.Parse(t.node, m.Text("template"))
		if err != nil {
			return "", err
		}
	}
	parsed.ForJSON = t.Output == "json"
	return parsed.Render(t.node, m.Object)
}

// Relays implements [relay.Node].
func (t *templateNode) Relays() ([]*flow.Node, []string) {
	return nil, []string{msgKey(t.FieldType, cmp.Or(t.Field, "payload"))}
}
