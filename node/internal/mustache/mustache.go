// Package mustache renders Mustache templates as Node-RED does.
package mustache

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/cbroglie/mustache"

	"github.com/parqflow/parqflow/flow/typed"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/memlimit"
)

// The library would look up dotted names by reflection. While it works, this
// noncharacter stands in for each dot, so that whole names are looked up here.
const dotStandIn = "\ufdd0"

var (
	htmlEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;", "'", "&#39;", "/", "&#x2F;", "`", "&#x60;", "=", "&#x3D;")
	jsonEscaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\t", `\t`, "\r", `\r`, "\f", `\f`, "\b", `\b`)
)

// Template fills in names from a message, flow.*, global.* and env.*.
type Template struct {
	template *mustache.Template
	// ForJSON escapes backslashes and control characters in the message's strings.
	ForJSON bool
}

// Parse compiles a template, and tells s of the contexts that it names.
func Parse(s typed.Scope, text string) (*Template, error) {
	// Without a provider of partials, the library would read them from files.
	template, err := mustache.ParseStringPartials(strings.ReplaceAll(text, ".", dotStandIn), &mustache.StaticProvider{})
	if err != nil {
		return nil, fmt.Errorf("invalid template: %s", strings.ReplaceAll(err.Error(), dotStandIn, "."))
	}
	template.Escape(htmlEscaper.Replace)
	declareContexts(s, template.Tags())
	return &Template{template: template}, nil
}

func declareContexts(s typed.Scope, tags []mustache.Tag) {
	for _, tag := range tags {
		place, _ := splitName(strings.ReplaceAll(tag.Name(), dotStandIn, "."))
		s.UsesContext(place)
		if tag.Type() == mustache.Section || tag.Type() == mustache.InvertedSection {
			declareContexts(s, tag.Tags())
		}
	}
}

// splitName reads a name such as flow.count, or flow[store].count.
func splitName(name string) (place, key string) {
	place, key, _ = strings.Cut(name, ".")
	place, _, _ = strings.Cut(place, "[")
	return place, key
}

// Render fills in the template from msg and the scope.
func (t *Template) Render(s typed.Scope, msg *value.Object) (string, error) {
	view, out := names{}, &output{}
	level{scope: s, value: msg, forJSON: t.ForJSON, out: out}.fill(view, t.template.Tags())
	if out.err == nil {
		out.err = cmp.Or(t.template.FRender(out, view), out.err)
	}
	return strings.ReplaceAll(out.text.String(), dotStandIn, "."), out.err
}

// output bounds the memory of a rendering. Sections within sections multiply it.
type output struct {
	text  strings.Builder
	views float64 // their bytes
	err   error
}

func (o *output) Write(p []byte) (int, error) {
	o.err = memlimit.CheckValue("the text", float64(o.text.Len()+len(p)))
	if o.err != nil {
		return 0, o.err
	}
	return o.text.Write(p)
}

// fits counts a tag's views, and reports whether the rendering may go on.
func (o *output) fits(views int) bool {
	const viewSize = 400
	o.views += float64(views) * viewSize
	o.err = memlimit.Check("the template's sections", o.views)
	return o.err == nil
}

// names holds the value of each name that one level of a template uses.
type names map[string]any

// section is a value that counts as true: a view for each time that its
// section repeats. The first also holds the value's text, under no name.
type section []names

func (v section) String() string { return fmt.Sprint(v[0][""]) }

// level is the value of a section, within those around it.
type level struct {
	scope   typed.Scope
	value   any
	outer   *level
	out     *output
	forJSON bool
}

func (l level) fill(view names, tags []mustache.Tag) {
	for _, tag := range tags {
		if tag.Type() == mustache.InvertedSection {
			l.fill(view, tag.Tags())
		}
		v := value.Resolve(l.lookup(strings.ReplaceAll(tag.Name(), dotStandIn, ".")))
		items, isArray := v.([]any)
		if !isArray {
			items = []any{v}
		}
		if !l.out.fits(len(items)) {
			return
		}
		if !value.Truthy(v) || len(items) == 0 {
			view[tag.Name()] = falsy(v)
			continue
		}
		views, _ := view[tag.Name()].(section)
		for len(views) < len(items) {
			views = append(views, names{})
		}
		view[tag.Name()] = views
		if tag.Type() == mustache.Variable {
			views[0][""] = value.String(v)
		}
		for i := 0; tag.Type() == mustache.Section && i < len(items); i++ {
			inner := l
			if v != true {
				inner = level{scope: l.scope, value: items[i], outer: &l, out: l.out}
			}
			inner.fill(views[i], tag.Tags())
		}
	}
}

// falsy returns a zero value, which skips a section, that prints as v does.
func falsy(v any) any {
	switch {
	case v == false:
		return false
	case value.IsNumber(v):
		return 0
	}
	return ""
}

func (l level) lookup(name string) any {
	if name == "." {
		return l.value
	}
	for level := &l; level != nil; level = level.outer {
		v, ok := level.value, true
		for key := range strings.SplitSeq(name, ".") {
			if ok {
				v, ok = value.Member(v, key)
			}
		}
		if ok && l.forJSON && value.Kind(v) == "string" {
			return jsonEscaper.Replace(value.String(v))
		} else if ok {
			return v
		}
	}
	return l.lookupOutside(name)
}

func (l level) lookupOutside(name string) any {
	place, key := splitName(name)
	if place != "env" && place != "flow" && place != "global" {
		return nil
	}
	source, err := typed.Parse(l.scope, place, key)
	if err != nil {
		return nil
	}
	v, _, _ := source.Eval(l.scope, nil)
	return v
}
