package function

import (
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"strings"
	"time"

	"github.com/dop251/goja"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/parqflow/parqflow/flow/value"
)

// newHost returns what the libraries under js/ need from Go. js/host.d.ts has its types.
func (e *engine) newHost() *goja.Object {
	return e.addMethods(e.vm.NewObject(), map[string]method{
		"toBytes": func(call goja.FunctionCall) goja.Value {
			return e.vm.ToValue(e.vm.NewArrayBuffer(e.encoding(call.Argument(1)).toBytes(call.Argument(0).String())))
		},
		"toText": func(call goja.FunctionCall) goja.Value {
			data, _ := call.Argument(0).Export().([]byte)
			return e.vm.ToValue(e.encoding(call.Argument(1)).toText(data))
		},
		"checkCount": e.checkCount,
		"zoneAt":     e.zoneAt,
		"localZone":  func(goja.FunctionCall) goja.Value { return e.vm.ToValue(time.Local.String()) },
		"resolveURL": e.resolveURL,
	})
}

// textEncoding is one of Buffer's encodings.
type textEncoding struct {
	toBytes func(string) []byte
	toText  func([]byte) string
}

func (e *engine) encoding(name goja.Value) textEncoding {
	switch strings.ReplaceAll(strings.ToLower(name.String()), "-", "") {
	case "utf8", "undefined":
		return textEncoding{func(text string) []byte { return []byte(text) }, decoderOf(unicode.UTF8)}
	case "hex":
		return textEncoding{fromHex, hex.EncodeToString}
	case "base64":
		return textEncoding{fromBase64, base64.StdEncoding.EncodeToString}
	case "base64url":
		return textEncoding{fromBase64, base64.RawURLEncoding.EncodeToString}
	case "latin1", "binary":
		return textEncoding{lowBytes, decoderOf(charmap.ISO8859_1)}
	case "ascii":
		return textEncoding{lowBytes, func(data []byte) string {
			return strings.Map(func(r rune) rune { return r & 0x7f }, decoderOf(charmap.ISO8859_1)(data))
		}}
	case "utf16le", "ucs2":
		utf16 := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
		return textEncoding{func(text string) []byte {
			data, _ := utf16.NewEncoder().Bytes([]byte(text))
			return data
		}, decoderOf(utf16)}
	}
	panic(e.vm.NewTypeError("Unknown encoding: %s", name))
}

func decoderOf(charset encoding.Encoding) func([]byte) string {
	return func(data []byte) string {
		text, _ := charset.NewDecoder().Bytes(data) // what is invalid becomes U+FFFD
		return string(text)
	}
}

// fromHex stops at the first character that is no digit, as Node.js does.
func fromHex(text string) []byte {
	data, _ := hex.DecodeString(text)
	return data
}

// fromBase64 takes both alphabets and skips other characters, as Node.js does.
func fromBase64(text string) []byte {
	text, _, _ = strings.Cut(text, "=")
	data, _ := base64.RawStdEncoding.DecodeString(strings.Map(func(r rune) rune {
		if i := strings.IndexRune("-_+/", r); i >= 0 {
			return rune("+/+/"[i])
		}
		if letter := r | 0x20; ('a' <= letter && letter <= 'z') || ('0' <= r && r <= '9') {
			return r
		}
		return -1
	}, text))
	return data
}

func lowBytes(text string) (data []byte) {
	for _, r := range text {
		data = append(data, byte(r))
	}
	return data
}

// zoneAt gives the offset in seconds and the abbreviation of a zone, or of the local one, at a time.
func (e *engine) zoneAt(call goja.FunctionCall) goja.Value {
	name := "Local"
	if !isNothing(call.Argument(0)) {
		name = call.Argument(0).String()
	}
	if e.zones[name] == nil {
		zone, err := time.LoadLocation(name)
		if err != nil {
			panic(e.construct("RangeError", e.vm.ToValue("Invalid time zone specified: "+name)))
		}
		e.zones[name] = zone
	}
	abbreviation, offset := time.UnixMilli(call.Argument(1).ToInteger()).In(e.zones[name]).Zone()
	return e.vm.NewArray(offset, abbreviation)
}

func (e *engine) resolveURL(call goja.FunctionCall) goja.Value {
	base, err := url.Parse(call.Argument(1).String())
	if err == nil {
		base, err = base.Parse(call.Argument(0).String())
	}
	if err != nil || base.Scheme == "" {
		panic(e.vm.NewTypeError("Invalid URL"))
	}
	password, _ := base.User.Password()
	return e.wrap(value.NewObject(
		"scheme", base.Scheme, "username", base.User.Username(), "password", password, "host", strings.ToLower(base.Host),
		"path", base.EscapedPath(), "query", base.RawQuery, "fragment", base.EscapedFragment(),
	))
}
