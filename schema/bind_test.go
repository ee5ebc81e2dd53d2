package schema

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
)

func TestInference(t *testing.T) {
	runCases(t, []testCase{
		{name: "whole numbers are exact", input: column("1", "-9223372036854775808", "9223372036854775807", "9007199254740993"),
			want: "v:int64\n1\n-9223372036854775808\n9223372036854775807\n9007199254740993"},
		{name: "a late fraction", input: column("3", "4", "3.5"), want: "v:double\n3\n4\n3.5"},
		{name: "a whole float", input: column("12.0"), want: "v:double\n12"},
		{name: "an exponent", input: column("1", "1e3"), want: "v:double\n1\n1000"},
		{name: "booleans", input: column("true", "null", "false"), want: "v:boolean\ntrue\n-\nfalse"},
		{name: "strings are not numbers", input: column(`"007"`, `"21.5"`, `""`) + column(`"x"`), want: "v:string\n007\n21.5\n\nx"},
		{name: "a mix keeps each spelling", input: column("1.50", "true", `"n/a"`, "1E3", "-0", `"2025-03-04T08:00:00.50Z"`, `"2025-03-04T09:00:00+01:00"`),
			want: "v:string\n1.50\ntrue\nn/a\n1E3\n-0\n2025-03-04T08:00:00.50Z\n2025-03-04T09:00:00+01:00", says: `because of "n/a" in row 2`},
		{name: "numbers and booleans", input: column("1", "true"), want: "v:string\n1\ntrue", says: `because of "true" in row 1`},
		{name: "only nulls", input: column("null"), want: "v:double?\n-"},
		{name: "an integer that a double cannot hold", input: column("0.5", "9007199254740993", "9007199254740994"),
			want: "v:double\n0.5\n9007199254740994", skipped: []int{1}, says: "cannot be held exactly"},
		{name: "an overflow", input: column("1", "9223372036854775808"), want: "v:int64\n1", skipped: []int{1}, says: "uint64"},
		{name: "bare NaN", input: column("1.5", "NaN", "-Infinity", "1e999"), want: "v:double\n1.5", skipped: []int{1, 2, 3}, says: `row 1, field "v";onInvalid=null`},
		{name: "NaN as a string among numbers", input: column("912", `"NaN"`), with: "onInvalid=null", want: "v:double\n912\n-", says: "stored as null"},
		{name: "NaN as a string alone", input: column(`"NaN"`), want: "v:string\nNaN"},
		{name: "nested objects and arrays", input: `{"ENERGY":{"Power":5,"in":{"deep":true},"none":{}},"list":[1, "a b", {"x": NaN}]}`,
			want: "ENERGY.Power:int64 ENERGY.in.deep:boolean list:string\n" + `5|true|[1,"a b",{"x":"NaN"}]`},
		{name: "order of first appearance", input: lines(`{"b":1}`, `{"c":2,"a":3}`, `{"a":4,"b":5}`), want: "b:int64 c:int64 a:int64\n1|-|-\n-|2|3\n5|-|4"},
		{name: "an empty name", input: `{"":1}`, want: ":int64\n1"},
		{name: "names that differ in case", input: `{"temp":1,"Temp":2}`, want: "temp:int64 Temp:int64\n1|2", says: "only in letter case"},
		{name: "a logger's sentinel", input: column("1.5", "-7999"), want: "v:double\n1.5\n-7999", says: "nullValues=-7999"},
	})
}

func TestEstablishedColumns(t *testing.T) {
	runCases(t, []testCase{
		{name: "text into double", stored: column("0.5"), input: column(`"21.5"`, `" 7 "`, "3", `"n/a"`, `"21,5"`, `"12abc"`, `"007"`, `""`, "true", `"0x10"`, `"1_0"`, `"Inf"`, "[1]"),
			want: "v:double\n0.5\n21.5\n7\n3", skipped: []int{3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, says: `"n/a" is not a number;splitValue`},
		{name: "anything into string", stored: column(`"a"`), input: column("141", "1.10", "false", `"2025-03-04 08:00:00.000"`, "[1]", "123456789012345678901234567890"),
			want: "v:string\na\n141\n1.10\nfalse\n2025-03-04 08:00:00.000\n[1]\n123456789012345678901234567890"},
		{name: "bare NaN into string", stored: column(`"a"`), input: column("NaN", `"NaN"`), want: "v:string\na\nNaN", skipped: []int{0}, says: "finite"},
		{name: "whole floats stay integers", stored: column("1"), input: column("3.0", "1e3", `"5"`, "9007199254740993.0"), want: "v:int64\n1\n3\n1000\n5\n9007199254740993"},
		{name: "a fraction widens", stored: column("1"), input: column("3.5"), want: "v:double\n1\n3.5"},
		{name: "a fraction in text widens", stored: column("1"), input: column(`"3.5"`), want: "v:double\n1\n3.5"},
		{name: "a large integer pins", stored: column("9007199254740993"), input: column("3.5", "4"), want: "v:int64\n9007199254740993\n4", skipped: []int{0}, says: "too large for a double"},
		{name: "a skipped row changes no type", stored: `{"v":1,"w":1,"u":null}`, input: lines(`{"v":1.5,"w":"x","u":"text","new":1}`, `{"v":2,"w":2}`),
			want: "v:int64 w:int64 u:double?\n1|1|-\n2|2|-", skipped: []int{0}, says: `field "w"`},
		{name: "the first real value decides", stored: column("null"), input: column(`"on"`), want: "v:string\n-\non"},
		{name: "nulls decide nothing", stored: column("true"), input: column("null"), want: "v:boolean\ntrue\n-"},
		{name: "into boolean", stored: column("true"), input: column(`"FALSE"`, "1", `"yes"`), want: "v:boolean\ntrue\nfalse", skipped: []int{1, 2}, says: "not true or false"},
		{name: "new columns follow the stored", stored: `{"a":1,"b":2}`, input: `{"c":3,"b":4}`, want: "a:int64 b:int64 c:int64\n1|2|-\n-|4|3"},
		{name: "every row invalid", stored: column("1"), input: column(`"a"`, `"b"`), fails: ErrUnusable, says: `every row is invalid;field "v"`},
		{name: "fail", stored: column("1"), input: column("2", `"b"`), with: "onInvalid=fail", fails: ErrUnusable, says: `row 1, field "v"`},
		{name: "objects into a json column", stored: column(`{"a":1}`), storedWith: "types=v:json", input: column(`{"a":{"b":1,"c":null},"d":"x"}`, `"text"`, "[1]", "null"),
			want: "v:json\n" + lines(`{"a":1}`, `{"a":{"b":1,"c":null},"d":"x"}`, `"text"`, "[1]", "-")},
	})
}

func TestDeclaredTypes(t *testing.T) {
	runCases(t, []testCase{
		{name: "a schema fixes names and order", input: `{"a":1,"b":"2","extra":true}`, with: "schema=b:INT32,missing:utf8,a:float",
			want: "b:int32 missing:string a:float\n2|-|1", says: "dropped: extra"},
		{name: "a schema leaves stored columns", stored: `{"a":1,"b":2}`, input: `{"b":3}`, with: "schema=b:int64", want: "a:int64 b:int64\n1|2\n-|3"},
		{name: "fractions are rounded", input: column("2.5", "-2.5", "2.4"), with: "types=v:int64", want: "v:int64\n3\n-3\n2", says: "rounded (3 values)"},
		{name: "a declaration lasts", stored: column("1"), storedWith: "types=v:int64", input: column("1.6"), want: "v:int64\n1\n2", says: "rounded"},
		{name: "int32", input: column("2147483647", "2147483648", "-2147483649", "1e300"), with: "types=v:int32", want: "v:int32\n2147483647", skipped: []int{1, 2, 3}, says: "range of int32"},
		{name: "uint64", input: column("18446744073709551615", `"9223372036854775808"`, "-1", "18446744073709551616"), with: "types=v:uint64",
			want: "v:uint64\n18446744073709551615\n9223372036854775808", skipped: []int{2, 3}, says: "range of uint64"},
		{name: "float", input: column("4.099999904632568", "0.123456789012", "1e39", "16777217"), with: "types=v:float", want: "v:float\n4.1\n0.12345679", skipped: []int{2, 3}, says: "range of float;exactly"},
		{name: "a huge integer that is exact", input: column("100000000000000000000", "100000000000000000001"), with: "types=v:double", want: "v:double\n100000000000000000000", skipped: []int{1}, says: "exactly"},
		{name: "boolean takes 0 and 1", input: column("0", "1", "2"), with: "types=v:boolean", want: "v:boolean\nfalse\ntrue", skipped: []int{2}, says: "true or false"},
		{name: "date", input: column(`"2025-03-04"`, `"14.03.2025"`, `"1969-12-31T00:00:00Z"`, `"2025-03-04T08:00:00Z"`), with: "types=v:date",
			want: "v:date\n2025-03-04\n2025-03-14\n1969-12-31", skipped: []int{3}, says: "time of day"},
		{name: "binary", input: column(`"hi"`, `{"type":"Buffer","data":[0,255]}`), with: "types=v:binary", want: "v:binary\naGk=\nAP8="},
		{name: "an object as a string", input: column(`{"a": 1}`), with: "types=v:string", want: "v:string\n" + `{"a":1}`},
		{name: "a name with colons", input: `{"switch:0":{"id":1}}`, with: "types=switch:0.id:double", want: "switch:0.id:double\n1"},
		{name: "stored values that fit", stored: column("1", "2"), input: `{"w":1}`, with: "types=v:string", want: "v:string w:int64\n1|-\n2|-\n-|1"},
		{name: "stored times as text", stored: column(`"2025-03-04T08:00:00.000Z"`), storedWith: "types=v:string", input: column(`"2025-03-04T09:00:00Z"`), with: "types=v:timestamp",
			want: "v:timestamp\n2025-03-04T08:00:00Z\n2025-03-04T09:00:00Z"},
		{name: "stored fractions are not rounded", stored: column("1.5"), input: column("2"), with: "types=v:int64", fails: ErrUnusable, says: `stored value "1.5"`},
		{name: "stored doubles are not narrowed", stored: column("0.1"), input: column("2"), with: "types=v:float", fails: ErrUnusable, says: "exactly"},
		{name: "a misspelt name", input: column("1"), with: "types=V:double", want: "v:int64\n1", says: `did you mean "v"`},
		{name: "fields choose and order", input: `{"a":1,"b":2,"c":3}`, with: "fields=c,a", want: "c:int64 a:int64\n3|1"},
		{name: "a chosen field that is missing", input: `{"a":1,"b":2}`, with: "fields=a,B", want: "a:int64 B:double?\n1|-", says: `no row has "B"`},
	})
}

func TestKeys(t *testing.T) {
	runCases(t, []testCase{
		{name: "unknown", input: `{"_time":1,"section":2}`, with: "key=Section", fails: ErrUnusable, says: `did you mean "section"? Columns: _time, section`},
		{name: "null and missing parts", input: lines(`{"k":"","v":1}`, `{"k":null,"v":2}`, `{"v":3}`), with: "key=k&onInvalid=null",
			want: "k:string v:int64\n|1", skipped: []int{1, 2}, says: "part of the key"},
		{name: "stored but not sent", stored: `{"k":1}`, input: column("1"), with: "key=k", fails: ErrUnusable, says: "every row is invalid"},
		{name: "an invalid part is never nulled", stored: column("1"), input: column(`"x"`, "2"), with: "key=v&onInvalid=null", want: "v:int64\n1\n2", skipped: []int{0}, says: "not a number"},
		{name: "outside the schema", input: `{"k":1,"v":2}`, with: "key=k&schema=v:int64", fails: ErrUnusable, says: `"k" is not in the schema`},
		{name: "a stray among times", input: column(`"2025-03-04T08:00:00Z"`, `"soon"`), with: "key=v", want: "v:timestamp\n2025-03-04T08:00:00Z", skipped: []int{1}, says: "not a time"},
		{name: "stored time text stays text", stored: column(`"2025-03-04T08:00:00.000Z"`), storedWith: "types=v:string", input: column(`"2025-03-04T08:00:01.000Z"`), with: "key=v&timeColumn=v",
			want: "v:string\n2025-03-04T08:00:00.000Z\n2025-03-04T08:00:01.000Z"},
		{name: "no rows need no key", input: "[]", with: "key=k"},
	})
}

func TestRowOptions(t *testing.T) {
	from := Origin{Topic: "a/b", Received: arrival}
	runCases(t, []testCase{
		{name: "null values", input: column("1.5", `"unavailable"`, "-7999", "-7999.00", `"-7999"`, "NaN"), with: "nullValues=unavailable,-7999,nan", want: "v:double\n1.5\n-\n-\n-\n-\n-"},
		{name: "the empty string as a null value", input: column("1", `""`), with: `nullValues=[""]`, want: "v:int64\n1\n-"},
		{name: "split", input: column("63", "true", `"007"`, "[1, 2]", "null", "0.5"), with: "splitValue=v", want: "v:double v_text:string\n63|-\n-|true\n-|007\n-|[1,2]\n-|-\n0.5|-"},
		{name: "topic and arrival", input: column("1"), from: from, with: "topicColumn=topic&receivedColumn=at", want: "v:int64 topic:string at:timestamp\n1|a/b|2027-01-02T03:04:05.123456Z"},
		{name: "arrival in milliseconds", input: column("1"), from: from, with: "receivedColumn=at&types=at:timestamp_millis", want: "v:int64 at:timestamp_millis\n1|2027-01-02T03:04:05.123Z"},
		{name: "a row's own topic stays", input: lines(`{"topic":"own"}`, column("1")), from: from, with: "topicColumn=topic", want: "topic:string v:int64\nown|-\na/b|1"},
		{name: "a bare number", input: " 21.5\r\n", from: from, want: "value:double\n21.5"},
		{name: "a bare word", input: "on", from: from, want: "value_text:string\non"},
		{name: "a bare boolean", input: "true", from: Origin{Bare: true}, want: "value_text:string\ntrue"},
		{name: "a bare string", input: `"a \u00b0"`, from: from, want: "value_text:string\na °"},
		{name: "a bare code", input: "007", from: from, want: "value_text:string\n007"},
		{name: "a bare null value", input: "None", from: from, with: "nullValues=None", want: "value:double?\n-"},
		{name: "a bare NaN", input: "nan", from: from, fails: ErrUnusable, says: "nullValues"},
		{name: "a body is never bare", input: "21.5", fails: ErrUnusable, says: "must be a JSON object"},
		{name: "CSV in a message", input: "a,b\n1,2", from: from, want: "a:int64 b:int64\n1|2"},
	})
}

func TestARejectedRowDecodesToTheSameValues(t *testing.T) {
	o := options(t, "rows=list&topicColumn=topic&receivedColumn=at&types=bad:int64")
	d := &dataset{}
	err := d.decode(`{"list":[{"bad":"x","n":1.50,"o":{"big":9007199254740993},"t":"2025-03-04T09:00:00+01:00","a":[1],"nan":NaN,"none":null}]}`, Origin{Topic: "a/b", Received: arrival}, o)
	const want = `{"bad":"x","n":1.50,"o.big":9007199254740993,"t":"2025-03-04T09:00:00+01:00","a":[1],"nan":"NaN","none":null,"topic":"a/b","at":"2027-01-02T03:04:05.123456Z"}`
	if !errors.Is(err, ErrUnusable) || string(d.rejected[0].Row) != want {
		t.Fatalf("got %v, %+v", err, d.rejected)
	}
	retry := o.ForRejected()
	retry.OnInvalid = NullCell
	if err := d.decode(want, Origin{}, &retry); err != nil {
		t.Fatal(err)
	}
	if got := d.String(); !strings.HasSuffix(got, "-|1.5|9007199254740993|2025-03-04T08:00:00Z|[1]|NaN|-|a/b|2027-01-02T03:04:05.123456Z") {
		t.Fatal(got)
	}
}

func TestARejectedRowKeepsWhatItsFileSettled(t *testing.T) {
	for input, want := range map[string]string{
		lines("t,v", "01/02/2025 06:00,NaN", "13/02/2025 06:00,1"):                     `"2025-02-01T05:00:00Z"`,
		lines("t,v", "2025-10-26 02:30:00,1", "2025-10-26 02:00:00,NaN"):               `"2025-10-26T01:00:00Z"`,
		lines("t (GMT-07:00),v", "2025-03-04 09:00:00,NaN", "2025-03-04 09:00:01,1.5"): `"2025-03-04T16:00:00Z"`,
		lines("t,v", "2025-03-04 09:00:00,NaN", "2025-03-04 09:00:01,1.5"):             `"2025-03-04 09:00:00"`,
	} {
		d := &dataset{}
		if err := d.decode(input, Origin{}, options(t, "timezone=Europe/Berlin")); err != nil || !strings.Contains(string(d.rejected[0].Row), want) {
			t.Errorf("%q: got %s, %v", input, d.rejected[0].Row, err)
		}
	}
}

func TestWarningsAreBounded(t *testing.T) {
	d := &dataset{}
	if err := d.decode(column("1.5")+strings.Repeat(column("NaN"), 1000), Origin{}, nil); err != nil {
		t.Fatal(err)
	}
	if len(d.rejected) != 1000 || len(d.warnings) != namedProblems+1 || !strings.Contains(d.warnings[namedProblems], "980 more") {
		t.Fatalf("%d rejected; warnings %q", len(d.rejected), d.warnings)
	}
}

func TestABodyOfInvalidValuesIsRefusedWhole(t *testing.T) {
	d := &dataset{}
	err := d.decode("v\n1\n"+strings.Repeat("x\n", mostProblems+1), Origin{}, options(t, "types=v:int64&headerRow=1"))
	if !errors.Is(err, ErrUnusable) || !strings.Contains(err.Error(), "over a million") || d.rejected != nil {
		t.Fatal(err)
	}
}

func TestBindSharesMemoryAndChangesNothing(t *testing.T) {
	rows, _ := Decode([]byte(`[{"a":1.5,"b":1},{"a":2.5,"b":2}]`), Origin{}, nil)
	first, _ := rows.Bind(nil, nil)
	stored := []Field{{Name: "a", Type: String}, {Name: "b", Type: Double, Undecided: true}}
	if _, err := rows.Bind(stored, nil); err != nil || !stored[1].Undecided {
		t.Fatalf("stored is now %v: %v", stored, err)
	}
	again, _ := rows.Bind(first.Fields, nil)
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
	field := Field{Name: "v", Type: Foreign, Codec: hexCodec{}}
	d := &dataset{fields: []Field{field}, batch: Batch{Columns: []Column{{Field: field}}}}
	if err := d.decode(column("255", `"x"`, "null"), Origin{}, nil); err != nil || d.String() != "v:foreign\n0xff\n-" || len(d.rejected) != 1 {
		t.Fatalf("got %v, %v", d, err)
	}
	copied, asText := &dataset{}, &dataset{}
	if err := errors.Join(copied.add(FromBatch(&d.batch), nil), asText.add(FromBatch(&d.batch), options(t, "types=v:string"))); err != nil {
		t.Fatal(err)
	}
	if copied.String() != d.String() || asText.String() != "v:string\n0xff\n-" {
		t.Fatalf("got %v and %v", copied, asText)
	}
}

func TestTypedColumnsAsRows(t *testing.T) {
	source := &dataset{}
	if err := source.decode(`{"n":5,"f":0.5,"t":"2025-03-04T08:00:00.001Z","e":1741075200,"d":"2025-03-04"}`, Origin{}, options(t, "types=n:int32,f:float,t:timestamp_millis,d:date")); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ stored, with, want string }{
		{"", "", source.String()},
		{"", "timeColumn=e&nullValues=5&fields=e,n", "e:timestamp n:double?\n2025-03-04T08:00:00Z|-"},
		{`{"n":0.5,"f":1,"t":"2025-03-04T08:00:00.000000001Z","e":"x","d":"y"}`, "",
			"n:double f:double t:timestamp_nanos e:string d:string\n0.5|1|2025-03-04T08:00:00.000000001Z|x|y\n5|0.5|2025-03-04T08:00:00.001Z|1741075200|2025-03-04"},
	} {
		d := &dataset{}
		if err := errors.Join(d.decode(c.stored, Origin{}, nil), d.add(FromBatch(&source.batch), options(t, c.with))); err != nil || d.String() != c.want {
			t.Errorf("got %v, %v\nwant %s", d, err, c.want)
		}
	}
}
