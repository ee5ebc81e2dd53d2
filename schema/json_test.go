package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestJSONLayouts(t *testing.T) {
	const want = "a:int64 b:string\n1|x\n2|y"
	runCases(t, []testCase{
		{name: "array", input: `[{"a":1,"b":"x"},{"a":2,"b":"y"}]`, want: want},
		{name: "indented", input: "\r\n[\r\n\t{ \"a\" : 1 ,\r\n \"b\":\"x\" } ,\n{\"a\":  2,\"b\":\t\"y\"}\n]\n", want: want},
		{name: "lines", input: "{\"a\":1,\"b\":\"x\"}\r\n\r\n{\"b\":\"y\",\"a\":2}", want: want},
		{name: "lines of arrays", input: lines(`[{"a":1,"b":"x"}]`, "[]", `[{"a":2,"b":"y"}]`), want: want},
		{name: "a misleading content type", input: `[{"a":1,"b":"x"},{"a":2,"b":"y"}]`, from: Origin{ContentType: "text/csv"}, want: want},
		{name: "escapes", input: `{"\u00b0\"":"\ud83d\ude00\/\\ \ud800 }]"}`, want: "°\":string\n😀/\\ \uFFFD }]"},
		{name: "empty", input: " \n"},
		{name: "an empty array", input: "[ ]"},
		{name: "a field twice", input: `{"a":{"b":"first"},"a.b":2}`, want: "a.b:int64\n2", says: "twice"},
		{name: "64-bit values from JavaScript", input: column(`{"low":-1,"high":0,"unsigned":true}`, `{ "low": -5, "high": -1, "unsigned": false }`), want: "v:int64\n4294967295\n-5"},
		{name: "an ordinary low and high", input: column(`{"low":1,"high":9}`), want: "v.low:int64 v.high:int64\n1|9"},
	})
}

func TestEnvelopes(t *testing.T) {
	const body = `{"site":"n","data":{"list":[{"v":1},{"v":2,"at":5}],"at":4}, "at":3}`
	runCases(t, []testCase{
		{name: "a path", input: body, with: "rows=data.list", want: "v:int64 at:int64\n1|3\n2|5", says: "are not stored: site, data.at"},
		{name: "a named outer field", input: body, with: "rows=data.list&key=site,v", want: "v:int64 site:string at:int64\n1|n|3\n2|n|5", says: "data.at"},
		{name: "a stored outer field", stored: `{"site":"s"}`, input: body, with: "rows=data.list", want: "site:string v:int64 at:int64\ns|-|-\nn|1|3\nn|2|5"},
		{name: "an array of envelopes", input: `[{"r":{"v":1}},{"r":[]},{"r":null},{"r":[{"v":2}]}]`, with: "rows=r", want: "v:int64\n1\n2"},
		{name: "a wrong path", input: body, with: "rows=list", fails: ErrUnusable, says: "its arrays: data.list"},
		{name: "no rows there", input: body, with: "rows=site", fails: ErrUnusable, says: "must be a JSON object"},
		{name: "without the option", input: `{"r":[{"v":1}]}`, want: "r:string\n" + `[{"v":1}]`, says: "set rows=r"},
	})
}

func TestBadJSON(t *testing.T) {
	var cases []testCase
	for input, says := range map[string]string{
		`{"a":1`: "cut short", `[{"a":1}`: "cut short", `[{"a":1},`: "cut short", `[`: "cut short", `{"a":"x`: "closing quote", `{"a":`: "a value",
		`[{"a":1},]`: "a value", `{"a":1,}`: "field name", `{a:1}`: "double quotes", `{"a" 1}`: "colon", `{"a":01}`: `found "01}"`, `{"a":1.}`: "comma",
		`{"a":1e}`: "a value", `{"a":tru}`: "a value", `{"a":"\x"}`: "escape", `{"a":"\u12"}`: "escape", `{"a":[1 2]}`: "comma or ]", `{"a":1}}`: "column 8",
		`[{"a":1} {"a":2}]`: "comma or ]", "{\"a\":1}\n{\"é\":\"x\n\"}": "line 2, column 8",
	} {
		cases = append(cases, testCase{name: input, input: input, fails: ErrMalformed, says: says})
	}
	runCases(t, append(cases,
		testCase{name: "not rows", input: "[1,2]", fails: ErrUnusable, says: "must be a JSON object"},
		testCase{name: "no fields", input: "{}", fails: ErrUnusable, says: "no fields"},
		testCase{name: "words", input: "not json", fails: ErrMalformed, says: "not JSON"},
		testCase{name: "words that claim to be JSON", input: "a,b\n1,2", from: Origin{ContentType: "application/json"}, fails: ErrMalformed, says: "line 1"},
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
		limits Limits
		fits   bool
	}{
		"deepest":            {input: nested(64), fits: true},
		"too deep":           {input: nested(65)},
		"too deep in arrays": {input: `{"a":` + strings.Repeat("[", 1e6)},
		"widest":             {input: fields(4096), fits: true},
		"too wide":           {input: fields(4097)},
		"a raised limit":     {input: fields(5000), limits: Limits{Columns: 5000}, fits: true},
		"too long":           {input: column("1", "2"), limits: Limits{Bytes: 10}},
		"a long name":        {input: `{"` + strings.Repeat("n", 2000) + `":1}`},
		"wide, then empty":   {input: fields(4000) + strings.Repeat("{}", 100_000)},
		"empty, then wide":   {input: strings.Repeat("{}", 100_000) + fields(4000), limits: Limits{EmptyCells: 1e6}},
	} {
		if _, err := Decode([]byte(c.input), Origin{}, &Options{Limits: c.limits}); c.fits && err != nil || !c.fits && !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	envelope := `{"note":"` + strings.Repeat("x", 100_000) + `","r":[` + strings.Repeat("{},", 1000) + "{}]}"
	if _, err := Decode([]byte(envelope), Origin{}, &Options{Rows: "r", Limits: Limits{EmptyCells: 1e5}}); !errors.Is(err, ErrTooLarge) {
		t.Errorf("a repeated envelope: got %v", err)
	}
	if err := new(dataset).decode(strings.Repeat("{}", 100), Origin{}, &Options{Schema: options(t, "schema=a:json,b:json").Schema, Limits: Limits{EmptyCells: 150}}); !errors.Is(err, ErrTooLarge) {
		t.Errorf("a schema over empty rows: got %v", err)
	}
	if err := (&dataset{fields: make([]Field, 3)}).decode(column("1"), Origin{}, &Options{Limits: Limits{Columns: 3}}); !errors.Is(err, ErrTooLarge) {
		t.Errorf("a column too many for the dataset: got %v", err)
	}
}

func TestRowsDoNotAliasTheInputOrEachOther(t *testing.T) {
	data := []byte(`{"name":"first","n":1}`)
	first, _ := Decode(data, Origin{}, nil)
	copy(data, `{"eman":"other","n":2}`)
	if _, err := Decode(data, Origin{}, nil); err != nil {
		t.Fatal(err)
	}
	if d := (&dataset{}); d.add(first, nil) != nil || d.String() != "name:string n:int64\nfirst|1" {
		t.Fatal(d)
	}
}

func checkNumber(t failer, text string) {
	for _, padding := range []string{"", ",       "} {
		c := cells{tags: []tag{0}, bits: []int64{0}}
		kind, bits, end, spelled := scanNumber(text+padding, 0)
		if valid := json.Valid([]byte(text)) && strings.Trim(text, "0123456789+-.eE") == ""; valid != (end == len(text) && end > 0) && !strings.Contains(text, ",") {
			t.Fatalf("%q: read %d bytes", text, end)
		}
		c.tags[0], c.bits[0] = kind, bits
		want, _ := strconv.ParseFloat(text[:end], 64)
		if end > 0 && (kind.plain() == tagFloat && math.Float64bits(want) != uint64(bits) || !spelled && c.spelling(0) != text[:end]) {
			t.Fatalf("%q: got %s", text, c.spelling(0))
		}
	}
}

func TestNumbersAreExactAndKeepTheirSpelling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, text := range rapid.SliceOfN(rapid.StringMatching(`-?[0-9]{0,10}(\.[0-9]{0,9})?([eE][+-]?[0-9]{0,2})?`), 20, 20).Draw(t, "numbers") {
			checkNumber(t, text)
		}
	})
}

func FuzzNumber(f *testing.F) {
	for _, seed := range []string{"0", "21.5", "-0.0", "1e5", "1234567.", "12345678", "9223372036854775808"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) { checkNumber(t, text) })
}

// TestJSONAndTheBuilderAgree holds the two routes into columns equal, and a stream equal to both.
func TestJSONAndTheBuilderAgree(t *testing.T) {
	values := rapid.OneOf(rapid.Just[any](nil), rapid.Bool().AsAny(), rapid.Int64Range(-1e15, 1e15).AsAny(), rapid.String().AsAny(),
		rapid.Map(rapid.IntRange(-1e6, 1e6), func(n int) any { return float64(n) + 0.25 }),
		rapid.Map(rapid.Int64Range(1e12, 2e12), func(ms int64) any { return time.UnixMilli(ms).UTC().Format(time.RFC3339Nano) }))
	names := rapid.SampledFrom([]string{"a", "b", "ab", "a rather long name", `"`, "é"})
	rapid.Check(t, func(t *rapid.T) {
		b, text := NewBuilder(nil), ""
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
					c.String(v)
				default:
					c.Null()
				}
				member, _ := json.Marshal(map[string]any{name: value})
				members = append(members, rapid.SampledFrom([]string{"", "", " "}).Draw(t, "space")+string(member[1:len(member)-1]))
			}
			text, _ = text+"{"+strings.Join(members, ",")+"}\n", b.EndRow()
		}
		rows, _ := b.Rows()
		defer inSmallBlocks(rapid.IntRange(1, 100).Draw(t, "block"))()
		built, decoded, streamed := &dataset{}, &dataset{}, &dataset{}
		if err := errors.Join(built.add(rows, nil), decoded.decode(text, Origin{}, nil), streamed.stream(nil, inputOf(text, Origin{}))); err != nil {
			t.Fatal(err)
		}
		if built.String() != decoded.String() || streamed.String() != decoded.String() || streamed.restarts > 1 {
			t.Fatalf("built\n%v\ndecoded\n%v\nstreamed with %d restarts\n%v", built, decoded, streamed.restarts, streamed)
		}
	})
}

func FuzzJSON(f *testing.F) {
	for _, seed := range []string{`[{"a":1,"b":{"c":"\u00e9"}},{"a":[1,NaN]}]`, `{"r":[{"t":"2025-03-04T08:00:00Z"}],"x":{"low":1,"high":2,"unsigned":true}}`} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, text string, envelope bool) {
		o := &Options{InputFormat: formatJSON}
		if envelope {
			o.Rows = "r"
		}
		if err := checkAgreement(t, text, o); errors.Is(err, ErrMalformed) && json.Valid([]byte(text)) && isPlainText([]byte(text)) {
			t.Fatalf("valid JSON was refused: %v", err)
		}
	})
}

// checkAgreement holds any input to what all must give: an error about data or the same rows by both doors, which print as JSON.
func checkAgreement(t *testing.T, text string, o *Options) error {
	defer inSmallBlocks(1 + len(text)%29)()
	decoded, streamed := &dataset{}, &dataset{}
	err, streamErr := decoded.decode(text, Origin{}, o), streamed.stream(o, inputOf(text, Origin{}))
	for _, err := range []error{err, streamErr} {
		if err != nil && !errors.Is(err, ErrMalformed) && !errors.Is(err, ErrUnusable) && !errors.Is(err, ErrTooLarge) {
			t.Fatalf("an error of no kind: %v", err)
		}
	}
	if err == nil && len(decoded.rejected) == 0 && (streamErr != nil || streamed.String() != decoded.String()) {
		t.Fatalf("decoded\n%v\nstreamed\n%v\n%v", decoded, streamed, streamErr)
	}
	for row := range decoded.batch.Len {
		if text := decoded.batch.AppendJSON(nil, row); !json.Valid(text) {
			t.Fatalf("row %d is not JSON: %s", row, text)
		}
	}
	for _, r := range decoded.rejected {
		if !json.Valid(r.Row) {
			t.Fatalf("a rejected row is not JSON: %s", r.Row)
		}
	}
	return err
}

func TestLongDecimalsAreRoundedOnceAndKeepTheirSpelling(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for n := range 200_000 {
		v := random.NormFloat64() * math.Pow10(random.IntN(22)-5)
		text := strconv.FormatFloat(v, 'f', []int{-1, random.IntN(22)}[n%2], 64)
		if n%5 == 0 {
			// Halfway between two doubles, or just beside that.
			half := new(big.Float).SetPrec(60).SetInt64(1<<53 + 2*random.Int64N(1<<52) + 1)
			text = half.SetMantExp(half, -1-random.IntN(3)).Text('f', 3)
			text = text[:len(text)-1] + []string{text[len(text)-1:], "1", "9"}[random.IntN(3)]
		}
		checkNumber(t, text)
	}
}
