package value

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

func mustParse(t testing.TB, text string) any {
	t.Helper()
	v, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func encoded(v any) string { return string(AppendJSON(nil, v)) }

func TestParseThenEncode(t *testing.T) {
	for text, want := range map[string]string{
		` { "b" : 1 , "a" : [ true , false , null , { } , [ ] ] } `:       `{"b":1,"a":[true,false,null,{},[]]}`,
		`[{"a":1,"b":2},{"a":3},{"a":4,"c":5},{"a":6,"c":7,"d":8}]`:       "",
		`[1783922400123456789,-9223372036854775808,18446744073709551615]`: "",
		`[1.50,-0,1e2,1E-7,1e21,0.000001,-12.25,1e999]`:                   `[1.5,0,100,1e-7,1e+21,0.000001,-12.25,null]`,
		`"a\"\\\/\n\u00b0\ud83d\ude00\ud83d\u0001<"`:                      "\"a\\\"\\\\/\\n°😀\ufffd\\u0001<\"",
		`[{"a":1,"b":2,"a":3},{"a":1,"b":2,"a":4}]`:                       `[{"a":3,"b":2},{"a":4,"b":2}]`,
	} {
		if want == "" {
			want = text
		}
		if got := encoded(mustParse(t, text)); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestSyntaxErrorsSayWhere(t *testing.T) {
	for text, want := range map[string]string{
		"":                        "line 1, column 1: expected a value, but the text ends",
		"{\n \"a\": nope}":        "line 2, column 7: expected a value, found 'n'",
		"[1,]":                    "column 4: expected a value",
		"{'a':1}":                 "a name in double quotes",
		"01":                      "the end of the text",
		`"abc`:                    "closing quote",
		strings.Repeat("[", 5000): "nested more than 1000",
	} {
		_, err := Parse([]byte(text))
		if syntax := new(SyntaxError); !errors.As(err, &syntax) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", text, err, want)
		}
	}
}

func TestEncoderOptions(t *testing.T) {
	v := []any{1.0, math.NaN(), Raw(`{ "a": 1.0 }`), []byte{7}, time.UnixMilli(1500)}
	const tail = `,{"type":"Buffer","data":[7]},"1970-01-01T00:00:01.500Z"]`
	for e, want := range map[Encoder]string{
		{}:                 `[1,null,{ "a": 1.0 }` + tail,
		{Reformat: true}:   `[1,null,{"a":1}` + tail,
		{KeepFloats: true}: `[1.0,NaN,{ "a": 1.0 }` + tail,
	} {
		if got := string(e.Append(nil, v)); got != want {
			t.Errorf("%+v: got %s", e, got)
		}
	}
	if got := string(Encoder{Indent: " "}.Append(nil, Raw(`{"a":[1],"b":{}}`))); got != "{\n \"a\": [\n  1\n ],\n \"b\": {}\n}" {
		t.Errorf("indented: %s", got)
	}
}

func FuzzParseAgreesWithStandardLibrary(f *testing.F) {
	f.Add([]byte(`[{"a":1,"b":2},{"a":3,"b":4},{"a":5,"b":{"a":6}},{"a":7},{"a":8, "\u0062":9,"a":0},{"a":1,"bc":2},{},{"a":1,"b":2}]`))
	for _, seed := range []string{`{"a":[1,2.5e3,"x\u00e9"],"a":null}`, `-0.0`, `[0.1234567890123456789]`, `"\ud800"`, `1.`, `[1e+5,123456789012345678901]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := Parse(data)
		if len(data) < MaxDepth && (err == nil) != json.Valid(data) {
			t.Fatalf("Parse says %v, json.Valid says %v", err, json.Valid(data))
		}
		var want, got any
		if err != nil || !utf8.Valid(data) || json.Unmarshal(data, &want) != nil {
			return
		}
		if err := json.Unmarshal(AppendJSON(nil, v), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v (%v), want %v", got, err, want)
		}
	})
}

func BenchmarkJSON(b *testing.B) {
	row := `{"_time":"2026-07-13T06:00:00Z","section":"Vat 1","TempPV":71.25,"count":123456,"ok":true},`
	data := append(append([]byte("["), bytes.Repeat([]byte(row), 10000)...), "{}]"...)
	tree := Raw(data).Value()
	for name, run := range map[string]func(){
		"validate": func() { _ = Validate(data, MaxDepth) },
		"parse":    func() { Raw(data).Value() },
		"encode":   func() { AppendJSON(make([]byte, 0, len(data)), tree) },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				run()
			}
		})
	}
}
