package value

import (
	"math"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// messages returns one message with its payload parsed, and one with it raw.
func TestObjectsThatShareKeysStayApart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		objects, models := []*Object{{}}, [][][2]any{nil}
		for step := range rapid.IntRange(1, 300).Draw(t, "steps") {
			i, key := rapid.IntRange(0, len(objects)-1).Draw(t, "object"), strconv.Itoa(rapid.IntRange(0, 2*indexFrom).Draw(t, "key"))
			var next [][2]any
			switch action := rapid.IntRange(0, 19).Draw(t, "action"); {
			case action == 0 && len(objects) < 4:
				objects, models = append(objects, objects[i].Clone()), append(models, models[i])
				continue
			case action < 4:
				objects[i].Delete(key)
			default:
				objects[i].Set(key, step)
				next = [][2]any{{key, int64(step)}}
			}
			models[i] = replaced(models[i], key, next)
		}
		for i, o := range objects {
			if o.Len() != len(models[i]) {
				t.Fatalf("got %s, want %v", encoded(o), models[i])
			}
			for place, pair := range models[i] {
				if v, _ := o.Get(pair[0].(string)); v != pair[1] || o.Keys()[place] != pair[0] {
					t.Fatalf("got %s, want %v", encoded(o), models[i])
				}
			}
		}
	})
}

func replaced(pairs [][2]any, key string, with [][2]any) (out [][2]any) {
	for _, pair := range pairs {
		if pair[0] == key {
			out, with = append(out, with...), nil
		} else {
			out = append(out, pair)
		}
	}
	return append(out, with...)
}

func TestParsedRowsStayApart(t *testing.T) {
	rows := mustParse(t, "["+strings.Repeat(`{"a":"same","b":1},`, 500)+"{}]").([]any)
	rows[300].(*Object).Set("c", true)
	rows[301].(*Object).Delete("a")
	if got := encoded(rows[299:303]); got != `[{"a":"same","b":1},{"a":"same","b":1,"c":true},{"b":1},{"a":"same","b":1}]` {
		t.Error(got)
	}
}

func TestNumber(t *testing.T) {
	for text, want := range map[string]any{
		"": int64(0), " 12 ": int64(12), "1.0": int64(1), "+.5": 0.5, "5.": int64(5), "1e3": int64(1000), "0x1F": int64(31), "007": int64(7),
		"1783922400123456789": int64(1783922400123456789), "18446744073709551615": uint64(math.MaxUint64), "-Infinity": math.Inf(-1),
	} {
		if got := Number(text); got != want {
			t.Errorf("%q: got %T %[2]v, want %T %[3]v", text, got, want)
		}
	}
	for _, v := range []any{"12abc", "1,5", "1_0", "0x", "inf", "e5", ".", &Object{}, []any{1.0, 2.0}} {
		if !math.IsNaN(Float(v)) {
			t.Errorf("%v is the number %v", v, Float(v))
		}
	}
}

func TestEqualIsExact(t *testing.T) {
	const big = int64(1783922400123456789)
	if Equal(big, big+1) || Equal(big, float64(big)) || !Equal(int64(2), 2.0) || Equal(math.NaN(), math.NaN()) || Equal("1", int64(1)) {
		t.Error("numbers compare wrongly")
	}
	if !Equal(Raw(`{"a":[1],"b":2}`), Raw(`{"b":2.0,"a":[1]}`)) || Equal(Raw(`{"a":null}`), Raw(`{"b":null}`)) {
		t.Error("objects compare wrongly")
	}
}
