package parser

import (
	"cmp"
	"fmt"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/node/internal/prop"
)

func init() {
	flow.Register(flow.Spec{
		Type: "xml", Category: "parser", Inputs: 1, Outputs: 1,
		Help: "Turns XML text into an object, and an object into XML text.\n\n" +
			"An element's attributes go under `$`, its text under `_`, and its children into an array for each name. All values are text. " +
			"`msg.options` may set `explicitArray`, `explicitRoot`, `explicitCharkey`, `mergeAttrs`, `ignoreAttrs`, `trim`, `normalize`, " +
			"`normalizeTags`, `emptyTag`, `attrkey` and `charkey`, and for writing `rootName`, `headless`, `cdata`, `xmldec` and `renderOpts`.",
	}, newXML)
}

type xmlConfig struct {
	Property string `flow:"property" label:"Property" default:"payload"`
	AttrKey  string `flow:"attr" label:"Key of attributes" help:"For reading. Blank means $."`
	TextKey  string `flow:"chr" label:"Key of text" help:"For reading. Blank means _."`
}

// xmlOptions is msg.options, under the names that Node-RED's library xml2js gives them.
type xmlOptions struct {
	AttrKey string `flow:"attrkey" default:"$"`
	TextKey string `flow:"charkey" default:"_"`

	ExplicitArray bool `flow:"explicitArray" default:"true"`
	ExplicitRoot  bool `flow:"explicitRoot" default:"true"`
	ExplicitText  bool `flow:"explicitCharkey"`
	MergeAttrs    bool `flow:"mergeAttrs"`
	IgnoreAttrs   bool `flow:"ignoreAttrs"`
	Trim          bool `flow:"trim"`
	Normalize     bool `flow:"normalize"`
	NormalizeTags bool `flow:"normalizeTags"`
	EmptyTag      any  `flow:"emptyTag"`

	RootName    string        `flow:"rootName" default:"root"`
	Headless    bool          `flow:"headless"`
	CDATA       bool          `flow:"cdata"`
	Declaration *value.Object `flow:"xmldec" default:"{\"encoding\":\"UTF-8\",\"standalone\":true}"`
	Render      xmlLayout     `flow:"renderOpts" default:"{\"pretty\":true}"`
}

type xmlLayout struct {
	Pretty  bool   `flow:"pretty"`
	Indent  string `flow:"indent" default:"  "`
	Newline string `flow:"newline" default:"\n"`
}

func newXML(n *flow.Node, c *xmlConfig) (flow.HandlerFunc, error) {
	defaults, err := xmlOptionsOf(value.NewObject("renderOpts", value.NewObject()))
	if err != nil {
		return nil, err
	}
	return prop.Handler(n, c.Property, func(m *flow.Msg, v any) (_ any, send bool, err error) {
		options := defaults
		if given, ok := prop.Object(m.Object, "options"); ok {
			options, err = xmlOptionsOf(given)
			if err != nil {
				return nil, false, fmt.Errorf("msg.options: %w", err)
			}
		}
		switch kind := value.Kind(v); kind {
		case "string", "buffer":
			options.AttrKey, options.TextKey = cmp.Or(c.AttrKey, options.AttrKey), cmp.Or(c.TextKey, options.TextKey)
			parsed, err := options.parse(xmlText(v))
			return parsed, true, err
		case "object", "array":
			text, err := options.format(value.Resolve(v))
			return text, true, err
		default:
			return nil, false, prop.Drop(n, "a value of type %s is neither XML text nor an object", kind)
		}
	})
}

func xmlOptionsOf(given *value.Object) (options xmlOptions, err error) {
	for _, name := range []string{"explicitChildren", "xmlns", "doctype"} {
		if v, _ := given.Get(name); value.Truthy(v) {
			return options, fmt.Errorf("%s is not supported; leave it out", name)
		}
	}
	if err := flow.Decode(given, &options); err != nil {
		return options, err
	}
	if !given.Has("emptyTag") {
		options.EmptyTag = ""
	}
	return options, nil
}
