package proppath

import (
	"strings"
	"testing"

	"github.com/parqflow/parqflow/flow/value"
)

const sample = `{"a":{"b":[10,{"c":null},[1]],"k 1":"é😀","a.b":true,"dup":1,"dup":2},"n":5}`

// messages returns one message with its payload parsed, and one with it raw.
func messages(payload string) []*value.Object {
	return []*value.Object{value.NewObject("topic", "k 1", "i", 1, "payload", value.Raw(payload).Value()), value.NewObject("topic", "k 1", "i", 1, "payload", value.Raw(payload))}
}

func TestPathGet(t *testing.T) {
	for text, want := range map[string]string{
		"payload.n": "5", "msg.payload.n": "5", "payload.a.b[0]": "10", "payload.a.b.0": "10", "payload.a.b[2][0]": "1",
		`payload.a["k 1"]`: `"é😀"`, "payload['a']['a.b']": "true", "payload.a.b[1].c": "null", "payload.a.dup": "2",
		"payload.a[msg.topic]": `"é😀"`, `payload.a.b[msg["i"]]`: `{"c":null}`, "payload.a.b.length": "3", "payload.a[msg.topic].length": "3",
		"payload.a.b[3]": "", "payload.n.x": "", "payload.a.b[1].c.d": "", "payload[msg.nope]": "", "nope.x": "",
	} {
		for _, m := range messages(sample) {
			before, got := encoded(m), ""
			if v, ok := MustParse(text).Get(m); ok {
				got = encoded(v)
			}
			if got != want || encoded(m) != before {
				t.Errorf("%s: got %s, want %s; the message is now %s", text, got, want, encoded(m))
			}
		}
	}
}

func TestPathSetAndDelete(t *testing.T) {
	for _, c := range []struct{ path, set, deleted string }{
		{"payload.o.k", `{"o":{"k":0},"l":[1,2]}`, `{"o":{},"l":[1,2]}`},
		{"payload.l[0]", `{"o":{"k":1},"l":[0,2]}`, `{"o":{"k":1},"l":[2]}`},
		{"payload.l[3]", `{"o":{"k":1},"l":[1,2,null,0]}`, `{"o":{"k":1},"l":[1,2]}`},
		{"payload.x[msg.i][msg.topic]", `{"o":{"k":1},"l":[1,2],"x":[null,{"k 1":0}]}`, `{"o":{"k":1},"l":[1,2]}`},
		{"payload.o.k.deeper", "", `{"o":{"k":1},"l":[1,2]}`},
		{"payload.l[999999999]", "", `{"o":{"k":1},"l":[1,2]}`},
		{"payload[msg.nope]", "", `{"o":{"k":1},"l":[1,2]}`},
	} {
		for _, m := range messages(`{"o":{"k":1},"l":[1,2]}`) {
			other := m.Clone()
			err := MustParse(c.path).Set(m, int64(0))
			if got := encoded(m.At(2)); (err != nil) != (c.set == "") || (err == nil && got != c.set) {
				t.Errorf("setting %s gave %s, %v", c.path, got, err)
			}
			MustParse(c.path).Delete(other)
			if encoded(other.At(2)) != c.deleted {
				t.Errorf("deleting %s gave %s", c.path, encoded(other.At(2)))
			}
		}
	}
}

func TestInvalidPaths(t *testing.T) {
	for _, text := range []string{"", ".a", "a.", "a..b", "a b", "a[", "a[]", "a[b]", `a["b]`, `a[""]`, "a]", "a[0]b", "a[msg.]", strings.Repeat("a[msg.", 2000)} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%.20q was accepted", text)
		}
	}
}

func TestRawIsSharedNotCopied(t *testing.T) {
	raw := value.Raw(sample)
	clone := value.NewObject("payload", raw).Clone()
	if err := MustParse("file.name").Set(clone, "a.parquet"); err != nil {
		t.Fatal(err)
	}
	if kept, ok := clone.At(0).(value.Raw); !ok || &kept[0] != &raw[0] {
		t.Errorf("the payload became %T", clone.At(0))
	}
}

func FuzzPathAgreesOnRawAndParsed(f *testing.F) {
	f.Add(`payload.a.b[msg.i]["c"]`, sample)
	f.Add(`payload[1].length`, `[0, "ab"]`)
	f.Fuzz(func(t *testing.T, text, payload string) {
		path, err := Parse(text)
		if err != nil || value.Validate([]byte(payload), value.MaxDepth) != nil {
			return
		}
		var results [2]string
		for i, m := range messages(payload) {
			v, _ := path.Get(m)
			results[i] = value.Text(v)
			if path.Set(m, true) == nil {
				path.Delete(m)
			}
			results[i] += value.Text(m)
		}
		if results[0] != results[1] {
			t.Fatalf("parsed: %s\n   raw: %s", results[0], results[1])
		}
	})
}

func encoded(v any) string {
	return string(value.Encoder{Reformat: true, KeepFloats: true}.Append(nil, v))
}
