package bind_test

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/schema/internal/bind"
	"github.com/parqflow/parqflow/schema/internal/decode"
	"github.com/parqflow/parqflow/schema/internal/rowset"
	"github.com/parqflow/parqflow/schema/internal/schematest"
)

func TestInference(t *testing.T) {
	schematest.Run(t, []schematest.Case{
		{Name: "whole numbers are exact", Input: schematest.Values("1", "-9223372036854775808", "9223372036854775807", "9007199254740993"),
			Want: "v:int64\n1\n-9223372036854775808\n9223372036854775807\n9007199254740993"},
		{Name: "a late fraction", Input: schematest.Values("3", "4", "3.5"), Want: "v:double\n3\n4\n3.5"},
		{Name: "a whole float", Input: schematest.Values("12.0"), Want: "v:double\n12"},
		{Name: "an exponent", Input: schematest.Values("1", "1e3"), Want: "v:double\n1\n1000"},
		{Name: "booleans", Input: schematest.Values("true", "null", "false"), Want: "v:boolean\ntrue\n-\nfalse"},
		{Name: "strings are not numbers", Input: schematest.Values(`"007"`, `"21.5"`, `""`) + schematest.Values(`"x"`), Want: "v:string\n007\n21.5\n\nx"},
		{Name: "a reading in a string", Input: schematest.Values(`"21.5"`), Want: "v:string\n21.5", Says: "types=v:double"},
		{Name: "a mix keeps each spelling", Input: schematest.Values("1.50", "true", `"n/a"`, "1E3", "-0", `"2025-03-04T08:00:00.50Z"`, `"2025-03-04T09:00:00+01:00"`),
			Want: "v:string\n1.50\ntrue\nn/a\n1E3\n-0\n2025-03-04T08:00:00.50Z\n2025-03-04T09:00:00+01:00", Says: `because of "n/a" in row 2`},
		{Name: "numbers and booleans", Input: schematest.Values("1", "true"), Want: "v:string\n1\ntrue", Says: `because of "true" in row 1`},
		{Name: "only nulls", Input: schematest.Values("null"), Want: "v:double?\n-"},
		{Name: "an integer that a double cannot hold", Input: schematest.Values("0.5", "9007199254740993", "9007199254740994"),
			Want: "v:double\n0.5\n9007199254740994", Skipped: []int{1}, Says: "cannot be held exactly"},
		{Name: "an overflow", Input: schematest.Values("1", "9223372036854775808"), Want: "v:int64\n1", Skipped: []int{1}, Says: "uint64"},
		{Name: "bare NaN", Input: schematest.Values("1.5", "NaN", "-Infinity", "1e999"), Want: "v:double\n1.5", Skipped: []int{1, 2, 3}, Says: `row 1, field "v";onInvalid=null`},
		{Name: "NaN as a string among numbers", Input: schematest.Values("912", `"NaN"`), With: "onInvalid=null", Want: "v:double\n912\n-", Says: "stored as null"},
		{Name: "NaN as a string alone", Input: schematest.Values(`"NaN"`), Want: "v:string?\nNaN"},
		{Name: "nested objects and arrays", Input: `{"ENERGY":{"Power":5,"in":{"deep":true},"none":{}},"list":[1, "a b", {"x": NaN}]}`,
			Want: "ENERGY.Power:int64 ENERGY.in.deep:boolean list:string\n" + `5|true|[1,"a b",{"x":"NaN"}]`},
		{Name: "order of first appearance", Input: schematest.Lines(`{"b":1}`, `{"c":2,"a":3}`, `{"a":4,"b":5}`), Want: "b:int64 c:int64 a:int64\n1|-|-\n-|2|3\n5|-|4"},
		{Name: "an empty name", Input: `{"":1}`, Want: ":int64\n1"},
		{Name: "names that differ in case", Input: `{"temp":1,"Temp":2}`, Want: "temp:int64 Temp:int64\n1|2", Says: "only in letter case"},
		{Name: "a logger's sentinel", Input: schematest.Values("1.5", "-7999"), Want: "v:double\n1.5\n-7999", Says: "nullValues=-7999"},
	})
}

func TestEstablishedColumns(t *testing.T) {
	schematest.Run(t, []schematest.Case{
		{Name: "text into double", Stored: schematest.Values("0.5"), Input: schematest.Values(`"21.5"`, `" 7 "`, "3", `"n/a"`, `"21,5"`, `"12abc"`, `"007"`, `""`, "true", `"0x10"`, `"1_0"`, `"Inf"`, "[1]"),
			Want: "v:double\n0.5\n21.5\n7\n3", Skipped: []int{3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, Says: `"n/a" is not a number;splitValue`},
		{Name: "anything into string", Stored: schematest.Values(`"a"`), Input: schematest.Values("141", "1.10", "false", `"2025-03-04 08:00:00.000"`, "[1]", "123456789012345678901234567890"),
			Want: "v:string\na\n141\n1.10\nfalse\n2025-03-04 08:00:00.000\n[1]\n123456789012345678901234567890", Says: "numbers are stored in it as text"},
		{Name: "bare NaN into string", Stored: schematest.Values(`"a"`), Input: schematest.Values("NaN", `"NaN"`), Want: "v:string\na\nNaN", Skipped: []int{0}, Says: "finite"},
		{Name: "whole floats stay integers", Stored: schematest.Values("1"), Input: schematest.Values("3.0", "1e3", `"5"`, "9007199254740993.0"), Want: "v:int64\n1\n3\n1000\n5\n9007199254740993"},
		{Name: "a fraction widens", Stored: schematest.Values("1"), Input: schematest.Values("3.5"), Want: "v:double\n1\n3.5"},
		{Name: "a fraction in text widens", Stored: schematest.Values("1"), Input: schematest.Values(`"3.5"`), Want: "v:double\n1\n3.5"},
		{Name: "a large integer pins", Stored: schematest.Values("9007199254740993"), Input: schematest.Values("3.5", "4"), Want: "v:int64\n9007199254740993\n4", Skipped: []int{0}, Says: "too large for a double"},
		{Name: "a skipped row changes no type", Stored: `{"v":1,"w":1,"u":null}`, Input: schematest.Lines(`{"v":1.5,"w":"x","u":"text","new":1}`, `{"v":2,"w":2}`),
			Want: "v:int64 w:int64 u:double?\n1|1|-\n2|2|-", Skipped: []int{0}, Says: `field "w"`},
		{Name: "the first real value decides", Stored: schematest.Values("null"), Input: schematest.Values(`"on"`), Want: "v:string\n-\non"},
		{Name: "nulls decide nothing", Stored: schematest.Values("true"), Input: schematest.Values("null"), Want: "v:boolean\ntrue\n-"},
		{Name: "into boolean", Stored: schematest.Values("true"), Input: schematest.Values(`"FALSE"`, "1", `"yes"`), Want: "v:boolean\ntrue\nfalse", Skipped: []int{1, 2}, Says: "not true or false"},
		{Name: "new columns follow the stored", Stored: `{"a":1,"b":2}`, Input: `{"c":3,"b":4}`, Want: "a:int64 b:int64 c:int64\n1|2|-\n-|4|3"},
		{Name: "every row invalid", Stored: schematest.Values("1"), Input: schematest.Values(`"a"`, `"b"`), Fails: fault.ErrUnusable, Says: `every row is invalid;field "v"`},
		{Name: "fail", Stored: schematest.Values("1"), Input: schematest.Values("2", `"b"`), With: "onInvalid=fail", Fails: fault.ErrUnusable, Says: `row 1, field "v"`},
		{Name: "objects into a json column", Stored: schematest.Values(`{"a":1}`), StoredWith: "types=v:json", Input: schematest.Values(`{"a":{"b":1,"c":null},"d":"x"}`, `"text"`, "[1]", "null"),
			Want: "v:json\n" + schematest.Lines(`{"a":1}`, `{"a":{"b":1,"c":null},"d":"x"}`, `"text"`, "[1]", "-")},
	})
}

func TestDeclaredTypes(t *testing.T) {
	schematest.Run(t, []schematest.Case{
		{Name: "a schema fixes names and order", Input: `{"a":1,"b":"2","extra":true}`, With: "schema=b:INT32,missing:utf8,a:float",
			Want: "b:int32 missing:string a:float\n2|-|1", Says: "dropped: extra"},
		{Name: "a schema leaves stored columns", Stored: `{"a":1,"b":2}`, Input: `{"b":3}`, With: "schema=b:int64", Want: "a:int64 b:int64\n1|2\n-|3"},
		{Name: "a schema rounds fractions", Input: schematest.Values("2.5", "-2.5", "2.4"), With: "schema=v:int64", Want: "v:int64\n3\n-3\n2", Says: "rounded (3 values)"},
		{Name: "a type rounds none", Input: schematest.Values("2.5", "3.0"), With: "types=v:int64", Want: "v:int64\n3", Skipped: []int{0}, Says: "declared int64"},
		{Name: "a declaration lasts", Stored: schematest.Values("1"), StoredWith: "schema=v:int64", Input: schematest.Values("1.6", "4"), Want: "v:int64\n1\n4", Skipped: []int{0}, Says: "declared int64"},
		{Name: "int32", Input: schematest.Values("2147483647", "2147483648", "-2147483649", "1e300"), With: "types=v:int32", Want: "v:int32\n2147483647", Skipped: []int{1, 2, 3}, Says: "range of int32"},
		{Name: "uint64", Input: schematest.Values("18446744073709551615", `"9223372036854775808"`, "-1", "18446744073709551616"), With: "types=v:uint64",
			Want: "v:uint64\n18446744073709551615\n9223372036854775808", Skipped: []int{2, 3}, Says: "range of uint64"},
		{Name: "float", Input: schematest.Values("4.099999904632568", "0.123456789012", "1e39", "16777217"), With: "types=v:float", Want: "v:float\n4.1\n0.12345679", Skipped: []int{2, 3}, Says: "range of float;exactly"},
		{Name: "a huge integer that is exact", Input: schematest.Values("100000000000000000000", "100000000000000000001"), With: "types=v:double", Want: "v:double\n100000000000000000000", Skipped: []int{1}, Says: "exactly"},
		{Name: "boolean takes 0 and 1", Input: schematest.Values("0", "1", "2"), With: "types=v:boolean", Want: "v:boolean\nfalse\ntrue", Skipped: []int{2}, Says: "true or false"},
		{Name: "date", Input: schematest.Values(`"2025-03-04"`, `"14.03.2025"`, `"1969-12-31T00:00:00Z"`, `"2025-03-04T08:00:00Z"`), With: "types=v:date",
			Want: "v:date\n2025-03-04\n2025-03-14\n1969-12-31", Skipped: []int{3}, Says: "time of day"},
		{Name: "binary", Input: schematest.Values(`"hi"`, `{"type":"Buffer","data":[0,255]}`), With: "types=v:binary", Want: "v:binary\naGk=\nAP8="},
		{Name: "an object as a string", Input: schematest.Values(`{"a": 1}`), With: "types=v:string", Want: "v:string\n" + `{"a":1}`},
		{Name: "a name with colons", Input: `{"switch:0":{"id":1}}`, With: "types=switch:0.id:double", Want: "switch:0.id:double\n1"},
		{Name: "stored values that fit", Stored: schematest.Values("1", "2"), Input: `{"w":1}`, With: "types=v:string", Want: "v:string w:int64\n1|-\n2|-\n-|1"},
		{Name: "stored times as text", Stored: schematest.Values(`"2025-03-04T08:00:00.000Z"`), StoredWith: "types=v:string", Input: schematest.Values(`"2025-03-04T09:00:00Z"`), With: "types=v:timestamp",
			Want: "v:timestamp\n2025-03-04T08:00:00Z\n2025-03-04T09:00:00Z"},
		{Name: "stored fractions are not rounded", Stored: schematest.Values("1.5"), Input: schematest.Values("2"), With: "types=v:int64", Fails: fault.ErrUnusable, Says: `stored value "1.5"`},
		{Name: "stored doubles are not narrowed", Stored: schematest.Values("0.1"), Input: schematest.Values("2"), With: "types=v:float", Fails: fault.ErrUnusable, Says: "exactly"},
		{Name: "a misspelt name", Input: schematest.Values("1"), With: "types=V:double", Want: "v:int64\n1", Says: `did you mean "v"`},
		{Name: "fields choose and order", Input: `{"a":1,"b":2,"c":3}`, With: "fields=c,a", Want: "c:int64 a:int64\n3|1"},
		{Name: "a chosen field that is missing", Input: `{"a":1,"b":2}`, With: "fields=a,B", Want: "a:int64 B:double?\n1|-", Says: `no row has "B"`},
	})
}

func TestKeys(t *testing.T) {
	schematest.Run(t, []schematest.Case{
		{Name: "unknown", Input: `{"_time":1,"section":2}`, With: "key=Section", Fails: fault.ErrUnusable, Says: `did you mean "section"? Columns: _time, section`},
		{Name: "null and missing parts", Input: schematest.Lines(`{"k":"","v":1}`, `{"k":null,"v":2}`, `{"v":3}`), With: "key=k&onInvalid=null",
			Want: "k:string v:int64\n|1", Skipped: []int{1, 2}, Says: "part of the key"},
		{Name: "stored but not sent", Stored: `{"k":1}`, Input: schematest.Values("1"), With: "key=k", Fails: fault.ErrUnusable, Says: "every row is invalid"},
		{Name: "an invalid part is never nulled", Stored: schematest.Values("1"), Input: schematest.Values(`"x"`, "2"), With: "key=v&onInvalid=null", Want: "v:int64\n1\n2", Skipped: []int{0}, Says: "not a number"},
		{Name: "outside the schema", Input: `{"k":1,"v":2}`, With: "key=k&schema=v:int64", Fails: fault.ErrUnusable, Says: `"k" is not in the schema`},
		{Name: "a stray among times", Input: schematest.Values(`"2025-03-04T08:00:00Z"`, `"soon"`), With: "key=v", Want: "v:timestamp\n2025-03-04T08:00:00Z", Skipped: []int{1}, Says: "not a time"},
		{Name: "stored time text stays text", Stored: schematest.Values(`"2025-03-04T08:00:00.000Z"`), StoredWith: "types=v:string", Input: schematest.Values(`"2025-03-04T08:00:01.000Z"`), With: "key=v&timeColumn=v",
			Want: "v:string\n2025-03-04T08:00:00.000Z\n2025-03-04T08:00:01.000Z"},
		{Name: "no rows need no key", Input: "[]", With: "key=k"},
	})
}

func TestRowOptions(t *testing.T) {
	from := option.Origin{Topic: "a/b", Received: schematest.Arrival}
	schematest.Run(t, []schematest.Case{
		{Name: "null values", Input: schematest.Values("1.5", `"unavailable"`, "-7999", "-7999.00", `"-7999"`, "NaN"), With: "nullValues=unavailable,-7999,nan", Want: "v:double\n1.5\n-\n-\n-\n-\n-"},
		{Name: "the empty string as a null value", Input: schematest.Values("1", `""`), With: `nullValues=[""]`, Want: "v:int64\n1\n-"},
		{Name: "split", Input: schematest.Values("63", "true", `"007"`, "[1, 2]", "null", "0.5"), With: "splitValue=v", Want: "v:double v_text:string\n63|-\n-|true\n-|007\n-|[1,2]\n-|-\n0.5|-"},
		{Name: "topic and arrival", Input: schematest.Values("1"), From: from, With: "topicColumn=topic&receivedColumn=at", Want: "v:int64 topic:string at:timestamp\n1|a/b|2027-01-02T03:04:05.123456Z"},
		{Name: "arrival in milliseconds", Input: schematest.Values("1"), From: from, With: "receivedColumn=at&types=at:timestamp_millis", Want: "v:int64 at:timestamp_millis\n1|2027-01-02T03:04:05.123Z"},
		{Name: "a row's own topic stays", Input: schematest.Lines(`{"topic":"own"}`, schematest.Values("1")), From: from, With: "topicColumn=topic", Want: "topic:string v:int64\nown|-\na/b|1"},
		{Name: "a bare number", Input: " 21.5\r\n", From: from, Want: "value:double\n21.5"},
		{Name: "a bare word", Input: "on", From: from, Want: "value_text:string\non"},
		{Name: "a bare boolean", Input: "true", From: option.Origin{Bare: true}, Want: "value_text:string\ntrue"},
		{Name: "a bare string", Input: `"a \u00b0"`, From: from, Want: "value_text:string\na °"},
		{Name: "a bare code", Input: "007", From: from, Want: "value_text:string\n007"},
		{Name: "a bare null value", Input: "None", From: from, With: "nullValues=None", Want: "value:double?\n-"},
		{Name: "a bare NaN", Input: "nan", From: from, Fails: fault.ErrUnusable, Says: "nullValues"},
		{Name: "a body is never bare", Input: "21.5", Fails: fault.ErrUnusable, Says: "must be a JSON object"},
		{Name: "CSV in a message", Input: "a,b\n1,2", From: from, Want: "a:int64 b:int64\n1|2"},
	})
}

func TestARejectedRowDecodesToTheSameValues(t *testing.T) {
	o := schematest.Options(t, "rows=list&topicColumn=topic&receivedColumn=at&types=bad:int64")
	d := &schematest.Dataset{}
	err := d.Decode(`{"list":[{"bad":"x","n":1.50,"o":{"big":9007199254740993},"t":"2025-03-04T09:00:00+01:00","a":[1],"nan":NaN,"none":null}]}`, option.Origin{Topic: "a/b", Received: schematest.Arrival}, o)
	const want = `{"bad":"x","n":1.50,"o.big":9007199254740993,"t":"2025-03-04T09:00:00+01:00","a":[1],"nan":"NaN","none":null,"topic":"a/b","at":"2027-01-02T03:04:05.123456Z"}`
	if !errors.Is(err, fault.ErrUnusable) || string(d.Rejected[0].Row) != want {
		t.Fatalf("got %v, %+v", err, d.Rejected)
	}
	retry := o.ForRejected()
	retry.OnInvalid = option.NullCell
	if err := d.Decode(want, option.Origin{}, &retry); err != nil {
		t.Fatal(err)
	}
	if got := d.String(); !strings.HasSuffix(got, "-|1.5|9007199254740993|2025-03-04T08:00:00Z|[1]|NaN|-|a/b|2027-01-02T03:04:05.123456Z") {
		t.Fatal(got)
	}
}

func TestARejectedRowKeepsWhatItsFileSettled(t *testing.T) {
	for input, want := range map[string]string{
		schematest.Lines("t,v", "01/02/2025 06:00,1x", "13/02/2025 06:00,1"):                     `"2025-02-01T05:00:00Z"`,
		schematest.Lines("t,v", "2025-10-26 02:30:00,1", "2025-10-26 02:00:00,1x"):               `"2025-10-26T01:00:00Z"`,
		schematest.Lines("t (GMT-07:00),v", "2025-03-04 09:00:00,1x", "2025-03-04 09:00:01,1.5"): `"2025-03-04T16:00:00Z"`,
		schematest.Lines("t,v", "2025-03-04 09:00:00,1x", "2025-03-04 09:00:01,1.5"):             `"2025-03-04 09:00:00"`,
		schematest.Lines("t,v,a,b", "1,1x,NA,ERR", "2,1,5,0.5"):                                  `"a":null,"b":null,"b_text":"ERR"`,
	} {
		d := &schematest.Dataset{}
		if err := d.Decode(input, option.Origin{}, schematest.Options(t, "timezone=Europe/Berlin&types=v:double")); err != nil || !strings.Contains(string(d.Rejected[0].Row), want) {
			t.Errorf("%q: got %s, %v", input, d.Rejected[0].Row, err)
		}
	}
}

func TestWarningsAreBounded(t *testing.T) {
	d := &schematest.Dataset{}
	if err := d.Decode(schematest.Values("1.5")+strings.Repeat(schematest.Values("NaN"), 1000), option.Origin{}, nil); err != nil {
		t.Fatal(err)
	}
	if len(d.Rejected) != 1000 || len(d.Warnings) != fault.MostNamed+1 || !strings.Contains(d.Warnings[fault.MostNamed], "980 more") {
		t.Fatalf("%d rejected; warnings %q", len(d.Rejected), d.Warnings)
	}
}

func TestABodyOfInvalidValuesIsRefusedWhole(t *testing.T) {
	d := &schematest.Dataset{}
	err := d.Decode("v\n1\n"+strings.Repeat("x\n", cell.MostInvalid+1), option.Origin{}, schematest.Options(t, "types=v:int64&headerRow=1"))
	if !errors.Is(err, fault.ErrUnusable) || !strings.Contains(err.Error(), "over a million") || d.Rejected != nil {
		t.Fatal(err)
	}
}

func TestBindSharesMemoryAndChangesNothing(t *testing.T) {
	rows, _ := decode.Decode([]byte(`[{"a":1.5,"b":1},{"a":2.5,"b":2}]`), option.Origin{}, nil)
	first, _ := bind.Bind(rows, nil, nil)
	stored := []columnar.Field{{Name: "a", Type: columnar.String}, {Name: "b", Type: columnar.Double, Undecided: true}}
	if _, err := bind.Bind(rows, stored, nil); err != nil || !stored[1].Undecided {
		t.Fatalf("stored is now %v: %v", stored, err)
	}
	again, _ := bind.Bind(rows, first.Fields, nil)
	if &again.Fields[0] != &first.Fields[0] || &again.Batch.Columns[0].Floats[0] != &first.Batch.Columns[0].Floats[0] || again.Batch.Columns[0].Floats[1] != 2.5 {
		t.Fatalf("got %+v", again.Batch)
	}
}

// hexCodec stands for a type that only another writer has.
type hexCodec struct{}

func (hexCodec) Parse(text string) (string, error) {
	n, err := strconv.Atoi(text)
	return strconv.FormatInt(int64(n), 16), err
}

func (hexCodec) AppendJSON(dst []byte, stored string) []byte {
	return fmt.Appendf(dst, `"0x%s"`, stored)
}

func TestForeignColumnsParseTheirOwnValues(t *testing.T) {
	field := columnar.Field{Name: "v", Type: columnar.Foreign, Codec: hexCodec{}}
	d := &schematest.Dataset{Fields: []columnar.Field{field}, Batch: columnar.Batch{Columns: []columnar.Column{{Field: field}}}}
	if err := d.Decode(schematest.Values("255", `"x"`, "null"), option.Origin{}, nil); err != nil || d.String() != "v:foreign\n0xff\n-" || len(d.Rejected) != 1 {
		t.Fatalf("got %v, %v", d, err)
	}
	copied, asText := &schematest.Dataset{}, &schematest.Dataset{}
	if err := errors.Join(copied.Add(rowset.FromBatch(&d.Batch), nil), asText.Add(rowset.FromBatch(&d.Batch), schematest.Options(t, "types=v:string"))); err != nil {
		t.Fatal(err)
	}
	if copied.String() != d.String() || asText.String() != "v:string\n0xff\n-" {
		t.Fatalf("got %v and %v", copied, asText)
	}
}

func TestTypedColumnsAsRows(t *testing.T) {
	source := &schematest.Dataset{}
	if err := source.Decode(`{"n":5,"f":0.5,"t":"2025-03-04T08:00:00.001Z","e":1741075200,"d":"2025-03-04"}`, option.Origin{}, schematest.Options(t, "types=n:int32,f:float,t:timestamp_millis,d:date")); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ stored, with, want string }{
		{"", "", source.String()},
		{"", "timeColumn=e&nullValues=5&fields=e,n", "e:timestamp n:double?\n2025-03-04T08:00:00Z|-"},
		{`{"n":0.5,"f":1,"t":"2025-03-04T08:00:00.000000001Z","e":"x","d":"y"}`, "",
			"n:double f:double t:timestamp_nanos e:string d:string\n0.5|1|2025-03-04T08:00:00.000000001Z|x|y\n5|0.5|2025-03-04T08:00:00.001Z|1741075200|2025-03-04"},
	} {
		d := &schematest.Dataset{}
		if err := errors.Join(d.Decode(c.stored, option.Origin{}, nil), d.Add(rowset.FromBatch(&source.Batch), schematest.Options(t, c.with))); err != nil || d.String() != c.want {
			t.Errorf("got %v, %v\nwant %s", d, err, c.want)
		}
	}
}
