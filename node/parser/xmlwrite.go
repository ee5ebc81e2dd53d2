package parser

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/parqflow/parqflow/flow/value"
)

var (
	xmlName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL_:][\pL\pN\pM_:.·-]*$`) })
	// xmlIllegal matches the characters that XML 1.0 cannot hold, even escaped.
	xmlIllegal     = regexp.MustCompile(`[\x00-\x08\x0B\x0C\x0E-\x1F\x{FFFE}\x{FFFF}]`)
	xmlTextEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\r", "&#xD;")
	xmlAttrEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", `"`, "&quot;", "\t", "&#x9;", "\n", "&#xA;", "\r", "&#xD;")
)

// xmlWriter writes a document with the layout that Node-RED gives it.
type xmlWriter struct {
	*xmlOptions
	out strings.Builder
	err error
}

// xmlChild is an element or a run of text.
type xmlChild struct {
	isText  bool
	name    string
	content any
}

func (o *xmlOptions) format(v any) (string, error) {
	w, root := &xmlWriter{xmlOptions: o}, o.RootName
	if object := value.AsObject(v); object.Len() == 1 && root == "root" {
		root, v = object.Keys()[0], object.At(0)
	}
	if !o.Headless {
		w.declaration()
	}
	w.element(root, v, 0)
	if w.err == nil && xmlIllegal.MatchString(w.out.String()) {
		w.err = errors.New("the value has a control character, which XML cannot hold")
	}
	return w.out.String(), w.err
}

func (w *xmlWriter) declaration() {
	w.out.WriteString("<?xml")
	w.attribute("version", cmp.Or(w.Declaration.Text("version"), "1.0"))
	if encoding := w.Declaration.Text("encoding"); encoding != "" {
		w.attribute("encoding", encoding)
	}
	if standalone, _ := w.Declaration.Get("standalone"); standalone != nil {
		w.attribute("standalone", map[bool]string{true: "yes", false: "no"}[value.Truthy(standalone)])
	}
	w.out.WriteString("?>")
	w.newLine(0)
}

func (w *xmlWriter) newLine(depth int) {
	if w.Render.Pretty {
		w.out.WriteString(w.Render.Newline + strings.Repeat(w.Render.Indent, depth))
	}
}

func (w *xmlWriter) name(before, name string) {
	if w.err == nil && !xmlName().MatchString(name) {
		w.err = fmt.Errorf("%.60q cannot be the name of an XML element or attribute; rename that key", name)
	}
	w.out.WriteString(before + name)
}

func (w *xmlWriter) attribute(name, text string) {
	w.name(" ", name)
	w.out.WriteString(`="` + xmlAttrEscaper.Replace(text) + `"`)
}

func (w *xmlWriter) element(name string, content any, depth int) {
	w.name("<", name)
	content = value.Resolve(content)
	for key, v := range value.AsObject(content).Child(w.AttrKey).All() {
		if v != nil {
			w.attribute(key, value.String(v))
		}
	}
	children := w.childrenOf(content)
	if len(children) == 0 {
		w.out.WriteString("/>")
		return
	}
	w.out.WriteByte('>')
	inline := len(children) == 1 && children[0].isText
	for _, child := range children {
		if !inline {
			w.newLine(depth + 1)
		}
		if child.isText {
			w.text(value.String(child.content))
		} else {
			w.element(child.name, child.content, depth+1)
		}
	}
	if !inline {
		w.newLine(depth)
	}
	w.out.WriteString("</" + name + ">")
}

func (w *xmlWriter) childrenOf(content any) (children []xmlChild) {
	switch v := value.Resolve(content).(type) {
	case nil:
	case []any:
		for _, item := range v {
			children = append(children, w.childrenOf(item)...)
		}
	case *value.Object:
		for key, member := range v.All() {
			if key == w.TextKey {
				children = append(children, w.childrenOf(member)...)
			} else if key != w.AttrKey {
				for _, item := range childList(member) {
					children = append(children, xmlChild{name: key, content: item})
				}
			}
		}
	case time.Time:
		return []xmlChild{{isText: true, content: value.FormatTime(v)}}
	default:
		if v != "" {
			return []xmlChild{{isText: true, content: v}}
		}
	}
	return children
}

func (w *xmlWriter) text(text string) {
	if w.CDATA && strings.ContainsAny(text, "&<>") {
		w.out.WriteString("<![CDATA[" + strings.ReplaceAll(text, "]]>", "]]]]><![CDATA[>") + "]]>")
	} else {
		w.out.WriteString(xmlTextEscaper.Replace(text))
	}
}
