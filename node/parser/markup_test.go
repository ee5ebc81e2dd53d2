package parser

import (
	"math"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/node/internal/yamlvalue"
)

func defaultXMLOptions(t testing.TB) xmlOptions {
	options, err := xmlOptionsOf(value.NewObject("renderOpts", value.NewObject()))
	if err != nil {
		t.Fatal(err)
	}
	return options
}

func TestBadXMLSaysWhatIsWrong(t *testing.T) {
	options := defaultXMLOptions(t)
	for text, want := range map[string]string{
		"<a>\n<b></a>":                "line 2 of the XML has </a>",
		"<a><b/>":                     "ends before its root",
		"<a/><a/>":                    "second root element",
		"21.5":                        "text outside the root",
		strings.Repeat("<a>", 10_000): "levels deep",
		`<!DOCTYPE a [<!ENTITY e SYSTEM "notes.txt">]><a>&e;</a>`: "&e;",
	} {
		if _, err := options.parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
	for _, key := range []string{"", "a b", "a><b", "1"} {
		if text, err := options.format(value.NewObject(key, "x")); err == nil {
			t.Errorf("the key %q gave %s", key, text)
		}
	}
}

func TestAnXMLBufferIsReadInItsOwnEncoding(t *testing.T) {
	const latin = `<?xml version="1.0" encoding="ISO-8859-1"?>`
	options := defaultXMLOptions(t)
	for _, data := range []string{latin + "<a>\xb0C</a>", latin + "<a>°C</a>", "\xff\xfe<\x00a\x00>\x00\xb0\x00C\x00<\x00/\x00a\x00>\x00"} {
		if got, err := options.parse(xmlText([]byte(data))); err != nil || value.Text(got) != `{"a":"°C"}` {
			t.Errorf("%q gave %s, %v", data, value.Text(got), err)
		}
	}
	for _, start := range []string{"", "\xef\xbb\xbf", `<?xml version="1.0" encoding="UTF-8"?>`, `<?xml version="1.0" encoding="other"?>`} {
		if got, err := options.parse(xmlText([]byte(start + "<a>\xb0C</a>"))); err == nil {
			t.Errorf("after %q, bytes that are not UTF-8 gave %s", start, value.Text(got))
		}
	}
}

func FuzzXMLTextStaysText(f *testing.F) {
	f.Add("</v><w a=\"1\">&amp;]]>\r\n", true)
	f.Add("<a b='c'>d<e/><_>f</_></a>", false)
	f.Fuzz(func(t *testing.T, text string, cdata bool) {
		options := defaultXMLOptions(t)
		_, _ = options.parse(text)
		options.CDATA = cdata && !strings.Contains(text, "\r") // a reader turns that into a line feed in CDATA
		want := value.NewObject("v", value.NewObject("_", "x"+text, "$", value.NewObject("a", text)))
		written, err := options.format(want)
		if err != nil || !utf8.ValidString(text) {
			return
		}
		if got, err := options.parse(written); err != nil || !value.Equal(got, want) {
			t.Errorf("%s came back as %s, %v", written, value.Text(got), err)
		}
	})
}

func FuzzYAMLTextStaysText(f *testing.F) {
	for _, seed := range []string{"007", "08", "true", "a: b\n- c", " x ", "2026-07-13", "<<", "\x00", "&a [*a]", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = yamlvalue.Parse(text)
		want := value.NewObject("v", text, "n", uint64(math.MaxUint64))
		written, err := yamlvalue.Format(want)
		if got, _ := yamlvalue.Parse(written); utf8.ValidString(text) && (err != nil || !value.Equal(got, want)) {
			t.Errorf("%q came back as %s, %v", written, value.Text(got), err)
		}
	})
}
