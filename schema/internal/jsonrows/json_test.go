package jsonrows_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/schema/internal/decode"
	"github.com/parqflow/parqflow/schema/internal/rowset"
	"github.com/parqflow/parqflow/schema/internal/schematest"
)

func TestJSONLayouts(t *testing.T) {
	const want = "a:int64 b:string\n1|x\n2|y"
	schematest.Run(t, []schematest.Case{
		{Name: "array", Input: `[{"a":1,"b":"x"},{"a":2,"b":"y"}]`, Want: want},
		{Name: "indented", Input: "\r\n[\r\n\t{ \"a\" : 1 ,\r\n \"b\":\"x\" } ,\n{\"a\":  2,\"b\":\t\"y\"}\n]\n", Want: want},
		{Name: "lines", Input: "{\"a\":1,\"b\":\"x\"}\r\n\r\n{\"b\":\"y\",\"a\":2}", Want: want},
		{Name: "lines of arrays", Input: schematest.Lines(`[{"a":1,"b":"x"}]`, "[]", `[{"a":2,"b":"y"}]`), Want: want},
		{Name: "a misleading content type", Input: `[{"a":1,"b":"x"},{"a":2,"b":"y"}]`, From: option.Origin{ContentType: "text/csv"}, Want: want},
		{Name: "escapes", Input: `{"\u00b0\"":"\ud83d\ude00\/\\ \ud800 }]"}`, Want: "°\":string\n😀/\\ \uFFFD }]"},
		{Name: "empty", Input: " \n"},
		{Name: "an empty array", Input: "[ ]"},
		{Name: "a field twice", Input: `{"a":{"b":"first"},"a.b":2}`, Want: "a.b:int64\n2", Says: "twice"},
		{Name: "64-bit values from JavaScript", Input: schematest.Values(`{"low":-1,"high":0,"unsigned":true}`, `{ "low": -5, "high": -1, "unsigned": false }`), Want: "v:int64\n4294967295\n-5"},
		{Name: "an ordinary low and high", Input: schematest.Values(`{"low":1,"high":9}`), Want: "v.low:int64 v.high:int64\n1|9"},
	})
}

func TestEnvelopes(t *testing.T) {
	const body = `{"site":"n","data":{"list":[{"v":1},{"v":2,"at":5}],"at":4}, "at":3}`
	schematest.Run(t, []schematest.Case{
		{Name: "a path", Input: body, With: "rows=data.list", Want: "v:int64 at:int64\n1|3\n2|5", Says: "are not stored: site, data.at"},
		{Name: "a named outer field", Input: body, With: "rows=data.list&key=site,v", Want: "v:int64 site:string at:int64\n1|n|3\n2|n|5", Says: "data.at"},
		{Name: "a stored outer field", Stored: `{"site":"s"}`, Input: body, With: "rows=data.list", Want: "site:string v:int64 at:int64\ns|-|-\nn|1|3\nn|2|5"},
		{Name: "an array of envelopes", Input: `[{"r":{"v":1}},{"r":[]},{"r":null},{"r":[{"v":2}]}]`, With: "rows=r", Want: "v:int64\n1\n2"},
		{Name: "a wrong path", Input: body, With: "rows=list", Fails: fault.ErrUnusable, Says: "its arrays: data.list"},
		{Name: "no rows there", Input: body, With: "rows=site", Fails: fault.ErrUnusable, Says: "must be a JSON object"},
		{Name: "without the option", Input: `{"r":[{"v":1}]}`, Want: "r:string\n" + `[{"v":1}]`, Says: "set rows=r"},
	})
}

func TestBadJSON(t *testing.T) {
	var cases []schematest.Case
	for input, says := range map[string]string{
		`{"a":1`: "cut short", `[{"a":1}`: "cut short", `[{"a":1},`: "cut short", `[`: "cut short", `{"a":"x`: "closing quote", `{"a":`: "a value",
		`[{"a":1},]`: "a value", `{"a":1,}`: "field name", `{a:1}`: "double quotes", `{"a" 1}`: "colon", `{"a":01}`: `found "01}"`, `{"a":1.}`: "comma",
		`{"a":1e}`: "a value", `{"a":tru}`: "a value", `{"a":"\x"}`: "escape", `{"a":"\u12"}`: "escape", `{"a":[1 2]}`: "comma or ]", `{"a":1}}`: "column 8",
		`[{"a":1} {"a":2}]`: "comma or ]", "{\"a\":1}\n{\"é\":\"x\n\"}": "line 2, column 8",
	} {
		cases = append(cases, schematest.Case{Name: input, Input: input, Fails: fault.ErrMalformed, Says: says})
	}
	schematest.Run(t, append(cases,
		schematest.Case{Name: "not rows", Input: "[1,2]", Fails: fault.ErrUnusable, Says: "must be a JSON object"},
		schematest.Case{Name: "no fields", Input: "{}", Fails: fault.ErrUnusable, Says: "no fields"},
		schematest.Case{Name: "words", Input: "not json", Fails: fault.ErrMalformed, Says: "not JSON"},
		schematest.Case{Name: "words that claim to be JSON", Input: "a,b\n1,2", From: option.Origin{ContentType: "application/json"}, Fails: fault.ErrMalformed, Says: "line 1"},
	))
}

func fields(n int) string {
	var names []string
	for i := range n {
		names = append(names, fmt.Sprintf(`"f%d":1`, i))
	}
	return "{" + strings.Join(names, ",") + "}"
}

func TestJSONLimits(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth) }
	for name, c := range map[string]struct {
		input  string
		limits option.Limits
		fits   bool
	}{
		"deepest":            {input: nested(64), fits: true},
		"too deep":           {input: nested(65)},
		"too deep in arrays": {input: `{"a":` + strings.Repeat("[", 1e6)},
		"widest":             {input: fields(4096), fits: true},
		"too wide":           {input: fields(4097)},
		"a raised limit":     {input: fields(5000), limits: option.Limits{Columns: 5000}, fits: true},
		"too long":           {input: schematest.Values("1", "2"), limits: option.Limits{Bytes: 10}},
		"a long name":        {input: `{"` + strings.Repeat("n", 2000) + `":1}`},
		"wide, then empty":   {input: fields(4000) + strings.Repeat("{}", 100_000)},
		"empty, then wide":   {input: strings.Repeat("{}", 100_000) + fields(4000), limits: option.Limits{EmptyCells: 1e6}},
	} {
		if _, err := decode.Decode([]byte(c.input), option.Origin{}, &option.Options{Limits: c.limits}); c.fits && err != nil || !c.fits && !errors.Is(err, fault.ErrTooLarge) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	envelope := `{"note":"` + strings.Repeat("x", 100_000) + `","r":[` + strings.Repeat("{},", 1000) + "{}]}"
	if _, err := decode.Decode([]byte(envelope), option.Origin{}, &option.Options{Rows: "r", Limits: option.Limits{EmptyCells: 1e5}}); !errors.Is(err, fault.ErrTooLarge) {
		t.Errorf("a repeated envelope: got %v", err)
	}
	if err := new(schematest.Dataset).Decode(strings.Repeat("{}", 100), option.Origin{}, &option.Options{Schema: schematest.Options(t, "schema=a:json,b:json").Schema, Limits: option.Limits{EmptyCells: 150}}); !errors.Is(err, fault.ErrTooLarge) {
		t.Errorf("a schema over empty rows: got %v", err)
	}
	if err := (&schematest.Dataset{Fields: make([]columnar.Field, 3)}).Decode(schematest.Values("1"), option.Origin{}, &option.Options{Limits: option.Limits{Columns: 3}}); !errors.Is(err, fault.ErrTooLarge) {
		t.Errorf("a column too many for the dataset: got %v", err)
	}
}

func TestRowsDoNotAliasTheInputOrEachOther(t *testing.T) {
	data := []byte(`{"name":"first","n":1}`)
	first, _ := decode.Decode(data, option.Origin{}, nil)
	copy(data, `{"eman":"other","n":2}`)
	if _, err := decode.Decode(data, option.Origin{}, nil); err != nil {
		t.Fatal(err)
	}
	if d := (&schematest.Dataset{}); d.Add(first, nil) != nil || d.String() != "name:string n:int64\nfirst|1" {
		t.Fatal(d)
	}
}

// TestJSONAndTheBuilderAgree holds the two routes into columns equal, and a stream equal to both.
func TestJSONAndTheBuilderAgree(t *testing.T) {
	values := rapid.OneOf(rapid.Just[any](nil), rapid.Bool().AsAny(), rapid.Int64Range(-1e15, 1e15).AsAny(), rapid.String().AsAny(),
		rapid.Map(rapid.IntRange(-1e6, 1e6), func(n int) any { return float64(n) + 0.25 }),
		rapid.Map(rapid.Int64Range(1e12, 2e12), func(ms int64) any { return time.UnixMilli(ms).UTC().Format(time.RFC3339Nano) }))
	names := rapid.SampledFrom([]string{"a", "b", "ab", "a rather long name", `"`, "é"})
	rapid.Check(t, func(t *rapid.T) {
		b, text := rowset.NewBuilder(nil), ""
		for range rapid.IntRange(1, 12).Draw(t, "rows") {
			var members []string
			for _, name := range rapid.SliceOfNDistinct(names, 1, 4, rapid.ID).Draw(t, "names") {
				value := values.Draw(t, "value")
				switch c := b.Column(name); v := value.(type) {
				case bool:
					c.Bool(v)
				case int64:
					c.Int(v)
				case float64:
					c.Float(v)
				case string:
					c.PutString(v)
				default:
					c.Null()
				}
				member, _ := json.Marshal(map[string]any{name: value})
				members = append(members, rapid.SampledFrom([]string{"", "", " "}).Draw(t, "space")+string(member[1:len(member)-1]))
			}
			text, _ = text+"{"+strings.Join(members, ",")+"}\n", b.EndRow()
		}
		rows, _ := b.Rows()
		defer schematest.InSmallBlocks(rapid.IntRange(1, 100).Draw(t, "block"))()
		built, decoded, streamed := &schematest.Dataset{}, &schematest.Dataset{}, &schematest.Dataset{}
		if err := errors.Join(built.Add(rows, nil), decoded.Decode(text, option.Origin{}, nil), streamed.Stream(nil, schematest.InputOf(text, option.Origin{}))); err != nil && decoded.Rejected == nil {
			t.Fatal(err)
		}
		if built.String() != decoded.String() || streamed.String() != decoded.String() && decoded.Rejected == nil || streamed.Restarts > 1 {
			t.Fatalf("built\n%v\ndecoded\n%v\nstreamed with %d restarts\n%v", built, decoded, streamed.Restarts, streamed)
		}
	})
}

func FuzzJSON(f *testing.F) {
	for _, seed := range []string{`[{"a":1,"b":{"c":"\u00e9"}},{"a":[1,NaN]}]`, `{"r":[{"t":"2025-03-04T08:00:00Z"}],"x":{"low":1,"high":2,"unsigned":true}}`} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, text string, envelope bool) {
		o := &option.Options{InputFormat: option.FormatJSON}
		if envelope {
			o.Rows = "r"
		}
		if err := schematest.CheckAgreement(t, text, o); errors.Is(err, fault.ErrMalformed) && json.Valid([]byte(text)) && decode.IsPlainText([]byte(text)) {
			t.Fatalf("valid JSON was refused: %v", err)
		}
	})
}

func TestWhatFirmwareSends(t *testing.T) {
	message := option.Origin{Topic: "a", Received: schematest.Arrival}
	schematest.Run(t, []schematest.Case{
		{Name: "a NUL after each message", Input: "{\"v\":1}\x00{\"v\":2}\n\x00\x00", Want: "v:int64\n1\n2"},
		{Name: "a NUL after a bare value", Input: "21.5\x00", From: message, Want: "value:double\n21.5"},
		{Name: "a NUL inside a row", Input: "{\"v\":\x001}", Fails: fault.ErrMalformed, Says: "a value"},
		{Name: "nan as C prints it", Input: schematest.Values("nan", "-nan", "inf", "1.5"), With: "onInvalid=null", Want: "v:double\n-\n-\n-\n1.5", Says: "not a finite number"},
		{Name: "in an array", Input: schematest.Values("[nan,null,-inf,true,-1]"), Want: "v:string\n" + `["nan",null,"-inf",true,-1]`},
		{Name: "SenML", Input: `[{"bn":"dev/","bt":1741075200.5,"bu":"A","bv":0.1,"bver":10},{"n":"a","v":0.2},{"n":"b","u":"V","t":-5,"v":1},{"bn":"x/","n":"c","vb":true}]`, With: "timeColumn=t",
			Want: "n:string u:string t:timestamp v:double vb:boolean\ndev/a|A|2025-03-04T08:00:00.500Z|0.3|-\ndev/b|V|2025-03-04T07:59:55.500Z|1.1|-\nx/c|A|2025-03-04T08:00:00.500Z|-|true"},
		{Name: "SenML with times from now", Input: `[{"bn":"a","t":-5,"v":1}] [{"n":"b","v":2}]`, From: message, With: "types=t:timestamp", Want: "n:string t:timestamp v:int64\na|2027-01-02T03:04:00.123Z|1\nb|-|2"},
		{Name: "SenML as plain rows", Input: `[{"bn":"a","v":1}]`, With: "rows=$", Want: "bn:string v:int64\na|1"},
		{Name: "SenML with base fields alone first", Input: `[{"bt":1741075200}, {"n":"a","t":1,"v":1}]`, Want: "n:string t:int64 v:int64\na|1741075201|1"},
		{Name: "SenML with later base fields", Input: `[{"n":"a","v":1},{"bn":"d/","n":"b","v":2}]`, Want: "n:string v:int64\na|1\nd/b|2"},
		{Name: "SenML with a field of its own", Input: `[{"bn":"d/","n":"a","v":1,"q":0},{"n":"b","v":2}]`, Want: "n:string v:int64 q:int64\nd/a|1|0\nd/b|2|-"},
		{Name: "a battery and a temperature", Input: `[{"bv":3.6,"t":21.5},{"bv":3.5,"t":22}]`, Want: "bv:double t:double\n3.6|21.5\n3.5|22"},
		{Name: "those with a name", Input: `[{"n":"a","bt":3.6,"t":21.5}]`, Want: "n:string bt:double t:double\na|3.6|21.5"},
		{Name: "a battery alone", Input: `[{"bv":3.6},{"bv":3.5}]`, Want: "bv:double\n3.6\n3.5"},
		{Name: "no SenML", Input: `[{"bt":3.1,"rssi":-70}]`, Want: "bt:double rssi:int64\n3.1|-70"},
	})
}

func TestShortStringsThatLookAlikeStayApart(t *testing.T) {
	words := []string{"", "a", "a\x00", "a\"", "a\\", "ab", "é", "a\n", "sevenby", "eightbyt", "NaN", "n/a", "idle"}
	random := rand.New(rand.NewPCG(1, 2))
	var want []string
	var body []byte
	for range 2000 {
		word := words[random.IntN(len(words))]
		if random.IntN(2) == 0 {
			word = strconv.Itoa(random.IntN(300))
		}
		row, _ := json.Marshal(map[string]string{"v": word})
		want, body = append(want, word), append(body, row...)
	}
	rows, err := decode.Decode(body, option.Origin{}, nil)
	if err != nil || !slices.Equal(rows.Columns[0].Texts, want) {
		t.Fatalf("the texts differ, with the error %v", err)
	}
}
