package parser

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/memlimit"
)

// openElement is an element whose end tag has not been read.
type openElement struct {
	name     string
	members  *value.Object
	text     []byte
	hasCDATA bool
}

var declaredEncoding = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\s*<\?xml\s[^>]*?encoding\s*=\s*["']([^"']+)`)
})

// xmlText returns a string or a buffer as text. A buffer that is not UTF-8 is read by its byte order mark or its declaration.
func xmlText(v any) string {
	data, isBuffer := value.Resolve(v).([]byte)
	if !isBuffer || utf8.Valid(data) {
		return value.String(v)
	}
	charset := encoding.Nop // which leaves the parser to say where the text is not UTF-8
	if declared := declaredEncoding().FindSubmatch(data); declared != nil {
		if named, err := htmlindex.Get(string(declared[1])); err == nil {
			charset = named
		}
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(charset.NewDecoder()), data)
	if err != nil || bytes.ContainsRune(text, utf8.RuneError) { // a decoder puts that for what it cannot read
		return string(data)
	}
	return string(text)
}

// parse reads a document. It resolves no entity that the document declares, and so reads no file or URL.
func (o *xmlOptions) parse(text string) (any, error) {
	const elementSize = 200
	text = strings.TrimPrefix(text, "\uFEFF")
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	if err := memlimit.Check("the XML", elementSize*float64(strings.Count(text, "<")+strings.Count(text, "="))); err != nil {
		return nil, err
	}
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.Entity = xml.HTMLEntity
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil } // it is text already
	var open []*openElement
	var root any
	for closed := false; ; {
		rest := text[decoder.InputOffset():]
		token, err := decoder.RawToken() // it keeps the prefixes of names
		line, _ := decoder.InputPos()
		switch {
		case errors.Is(err, io.EOF) && closed:
			return root, nil
		case errors.Is(err, io.EOF):
			return nil, errors.New("the XML ends before its root element does")
		case err != nil:
			return nil, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			if closed {
				return nil, fmt.Errorf("line %d of the XML starts a second root element; send one document in each message", line)
			}
			if len(open) == value.MaxDepth/2-1 {
				return nil, fmt.Errorf("the XML is nested more than %d levels deep", len(open))
			}
			open = append(open, o.start(token))
		case xml.CharData:
			if len(open) > 0 {
				e := open[len(open)-1]
				e.text, e.hasCDATA = append(e.text, token...), e.hasCDATA || strings.HasPrefix(rest, "<![CDATA[")
			} else if len(bytes.Trim(token, " \t\r\n")) > 0 {
				return nil, fmt.Errorf("line %d of the XML has text outside the root element", line)
			}
		case xml.EndElement:
			if len(open) == 0 || open[len(open)-1].name != qualified(token.Name) {
				return nil, fmt.Errorf("line %d of the XML has </%s>, which is not the element that is open", line, qualified(token.Name))
			}
			e := open[len(open)-1]
			open = open[:len(open)-1]
			if len(open) > 0 {
				o.addChild(open[len(open)-1].members, o.keyOf(e), o.valueOf(e))
				continue
			}
			root, closed = o.valueOf(e), true
			if o.ExplicitRoot {
				root = value.NewObject(o.keyOf(e), root)
			}
		}
	}
}

func qualified(name xml.Name) string {
	if name.Space == "" {
		return name.Local
	}
	return name.Space + ":" + name.Local
}

func (o *xmlOptions) keyOf(e *openElement) string {
	if o.NormalizeTags {
		return strings.ToLower(e.name)
	}
	return e.name
}

func (o *xmlOptions) start(tag xml.StartElement) *openElement {
	e := &openElement{name: qualified(tag.Name), members: &value.Object{}}
	if o.IgnoreAttrs || len(tag.Attr) == 0 {
		return e
	}
	attributes := &value.Object{}
	for _, attribute := range tag.Attr {
		if o.MergeAttrs {
			o.addChild(e.members, qualified(attribute.Name), attribute.Value)
		} else {
			attributes.Set(qualified(attribute.Name), attribute.Value)
		}
	}
	if !o.MergeAttrs {
		e.members.Set(o.AttrKey, attributes)
	}
	return e
}

func (o *xmlOptions) addChild(parent *value.Object, name string, child any) {
	earlier, repeated := parent.Peek(name)
	switch siblings, isList := earlier.([]any); {
	case isList || !repeated && o.ExplicitArray:
		parent.Set(name, append(siblings, child))
	case repeated:
		parent.Set(name, []any{earlier, child})
	default:
		parent.Set(name, child)
	}
}

var spaces = regexp.MustCompile(`\s{2,}`)

// valueOf returns the text of an element that has nothing else, and otherwise an object whose first key is the text's.
func (o *xmlOptions) valueOf(e *openElement) any {
	text := string(e.text)
	if strings.TrimSpace(text) == "" && !e.hasCDATA {
		switch {
		case e.members.Len() > 0:
			return e.members
		case o.EmptyTag != "":
			return value.Clone(o.EmptyTag)
		}
		return text
	}
	if o.Normalize {
		text = spaces.ReplaceAllString(text, " ")
	}
	if o.Trim || o.Normalize {
		text = strings.TrimSpace(text)
	}
	if e.members.Len() == 0 && !o.ExplicitText {
		return text
	}
	whole := value.NewObject(o.TextKey, text)
	for name, member := range e.members.All() {
		if name == o.TextKey { // a child that has the text's name
			member = append([]any{text}, childList(member)...)
		}
		whole.Set(name, member)
	}
	return whole
}

// childList returns the elements of an array, or else just v.
func childList(v any) []any {
	if list, ok := value.Resolve(v).([]any); ok {
		return list
	}
	return []any{v}
}
