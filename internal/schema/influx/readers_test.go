package influx

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/tinylib/msgp/msgp"

	"github.com/parqflow/parqflow/schema"
)

var tidy = Shape{Pivot: true, Tidy: true}

func gathered(reader Reader) (*Result, error) {
	result := &Result{}
	_, err := result.Gather(reader, math.MaxInt)
	return result, err
}

func expectReply(t *testing.T, reader Reader, shape Shape, want ...string) {
	t.Helper()
	result, err := gathered(reader)
	if err != nil {
		t.Fatal(err)
	}
	saved, err := result.AppendBinary(nil)
	restored := &Result{}
	err = errors.Join(err, restored.UnmarshalBinary(saved))
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range []*Result{result, restored} {
		rows, err := r.Rows(shape, nil)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, shown(t, rows, nil)); diff != "" {
			t.Error(diff)
		}
	}
}

func slowly(text string) io.Reader { return iotest.OneByteReader(strings.NewReader(text)) }

const chunks = `{"results":[{"statement_id":0,"series":[{"name":"vat","columns":["time","n","lot"],"values":[[1741075200000000001,9007199254740993,"2025-01-01T00:00:00Z"]],"partial":true}],"partial":true}]}
{"results":[{"statement_id":0,"series":[{"name":"vat","columns":["time","n","lot"],"values":[[1741075200000000002,-1,null]]}]}]}
`

func TestInfluxQLChunksKeepIntegersAndText(t *testing.T) {
	expectReply(t, NewInfluxQLReader(slowly(chunks)), tidy,
		"time:timestamp_nanos n:int64 lot:string",
		`{"time":"2025-03-04T08:00:00.000000001Z","n":9007199254740993,"lot":"2025-01-01T00:00:00Z"}`,
		`{"time":"2025-03-04T08:00:00.000000002Z","n":-1,"lot":null}`)
}

func TestInfluxQLNamesSeveralMeasurements(t *testing.T) {
	const reply = `{"results":[{"statement_id":0,"series":[
		{"name":"a","tags":{"v":"","u":"x"},"columns":["time","v"],"values":[[0,1.5]]},
		{"name":"b","tags":{"v":"y","u":"x"},"columns":["time","v"],"values":[[0,2.5]]}]}]}`
	expectReply(t, NewInfluxQLReader(slowly(reply)), tidy,
		"time:timestamp u:string v_1:string v:double _measurement:string",
		`{"time":"1970-01-01T00:00:00Z","u":"x","v_1":"","v":1.5,"_measurement":"a"}`,
		`{"time":"1970-01-01T00:00:00Z","u":"x","v_1":"y","v":2.5,"_measurement":"b"}`)
}

func packed(t testing.TB, partial bool, row ...any) []byte {
	series := map[string]any{"columns": []any{"time", "f", "n", "u", "ok", "s"}, "values": []any{row}}
	data, err := msgp.AppendIntf(nil, map[string]any{"results": []any{map[string]any{"series": []any{series}, "partial": partial}}})
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func packedChunks(t testing.TB) []byte {
	return append(packed(t, true, int64(0), 37.0, int64(200), uint64(1), true, "01"), packed(t, false, int64(1000), nil, int64(-1), uint64(math.MaxUint64), false, nil)...)
}

func TestMessagePackKeepsWholeFloats(t *testing.T) {
	expectReply(t, NewMessagePackReader(bytes.NewReader(packedChunks(t))), tidy,
		"time:timestamp f:double n:int64 u:uint64 ok:boolean s:string",
		`{"time":"1970-01-01T00:00:00Z","f":37,"n":200,"u":1,"ok":true,"s":"01"}`,
		`{"time":"1970-01-01T00:00:00.000001Z","f":null,"n":-1,"u":18446744073709551615,"ok":false,"s":null}`)
}

func TestEveryCutOfAnInfluxQLReplyFails(t *testing.T) {
	for whole, open := range map[string]func(io.Reader) Reader{strings.TrimSpace(chunks): NewInfluxQLReader, string(packedChunks(t)): NewMessagePackReader} {
		for length := range len(whole) {
			if _, err := gathered(open(strings.NewReader(whole[:length]))); !errors.Is(err, schema.ErrMalformed) {
				t.Fatalf("cut to %q: got %v", whole[:length], err)
			}
		}
	}
}

func TestCutsInsideALineFail(t *testing.T) {
	for whole, open := range map[string]func(io.Reader) Reader{string(sample(t, "influx_long.csv")): NewFluxReader, sqlLines: NewSQLReader} {
		for length := 1; length < len(whole); length++ {
			if last := whole[length-1]; last == '\n' || last == '}' {
				continue // only the connection can tell these
			}
			if _, err := gathered(open(strings.NewReader(whole[:length]))); !errors.Is(err, schema.ErrMalformed) {
				t.Fatalf("cut to %q: got %v", whole[:length], err)
			}
		}
	}
}

func TestABrokenConnectionIsNeverAnEnd(t *testing.T) {
	broken := errors.New("connection reset")
	for whole, open := range map[string]func(io.Reader) Reader{
		string(sample(t, "influx_long.csv")): NewFluxReader, sqlLines: NewSQLReader, chunks: NewInfluxQLReader, string(packedChunks(t)): NewMessagePackReader,
	} {
		for length := range len(whole) + 1 {
			if _, err := gathered(open(io.MultiReader(strings.NewReader(whole[:length]), iotest.ErrReader(broken)))); err == nil {
				t.Fatalf("broken after %q: no error", whole[:length])
			}
		}
	}
}

func TestErrorsInMidStreamAreReported(t *testing.T) {
	first, _, _ := strings.Cut(chunks, "\n")
	for _, reader := range []Reader{
		NewInfluxQLReader(slowly(first + `{"results":[{"statement_id":0,"error":"too slow"}]}`)),
		NewInfluxQLReader(slowly(first + `{"error":"too slow"}`)),
		NewSQLReader(slowly(sqlLines + `{"error":"too slow"}`)),
		NewFluxReader(slowly("#datatype,string,long\r\n,error,reference\r\n,too slow,897\r\n")),
	} {
		if _, err := gathered(reader); fmt.Sprint(err) != "InfluxDB reported: too slow" {
			t.Errorf("%T: got %v", reader, err)
		}
	}
}

const sqlLines = `{"section":"01","temp":37.0,"time":"2025-03-04T08:00:00"}
{"n":9007199254740993,"section":"02","time":"2025-03-04T08:00:00.000000001"}
`

func TestSQLTimesAreUTCAndNullsAreLeftOut(t *testing.T) {
	expectReply(t, NewSQLReader(slowly(sqlLines)), tidy,
		"section:string temp:double time:timestamp_nanos n:int64",
		`{"section":"01","temp":37,"time":"2025-03-04T08:00:00Z","n":null}`,
		`{"section":"02","temp":null,"time":"2025-03-04T08:00:00.000000001Z","n":9007199254740993}`)
}

func longTable(result string, rows ...string) string {
	return "#datatype,string,long,dateTime:RFC3339,double,string,string\r\n#default," + result + ",,,,,\r\n,result,table,_time,_value,_field,line\r\n" +
		",,0,2025-03-04T08:00:00Z," + strings.Join(rows, "\r\n,,0,2025-03-04T08:00:00Z,") + "\r\n\r\n"
}

func TestPivotLosesNoReading(t *testing.T) {
	const at = `"_time":"2025-03-04T08:00:00Z"`
	t.Run("several results", func(t *testing.T) {
		expectReply(t, NewFluxReader(slowly(longTable("min", "1,t,a")+longTable("max", "2,t,a"))), tidy,
			"result:string _time:timestamp line:string t:double",
			`{"result":"min",`+at+`,"line":"a","t":1}`, `{"result":"max",`+at+`,"line":"a","t":2}`)
	})
	t.Run("a field twice", func(t *testing.T) {
		expectReply(t, NewFluxReader(slowly(longTable("r", "1,t,a", "2,t,a"))), tidy,
			"_time:timestamp line:string t:double", `{`+at+`,"line":"a","t":1}`, `{`+at+`,"line":"a","t":2}`)
	})
	t.Run("a field named like a tag", func(t *testing.T) {
		expectReply(t, NewFluxReader(slowly(longTable("r", "1,line,a"))), tidy,
			"_time:timestamp line:string line_1:double", `{`+at+`,"line":"a","line_1":1}`)
	})
}

func TestPivotSpansManyTables(t *testing.T) {
	const lines = 3 * tableCells / 6
	var rows []string
	for _, field := range []string{"a", "b"} {
		for line := range lines {
			rows = append(rows, fmt.Sprintf("%d,%s,%d", line, field, line))
		}
	}
	result, err := gathered(NewFluxReader(strings.NewReader(longTable("r", rows...))))
	if err != nil {
		t.Fatal(err)
	}
	line := 0
	for row := range result.Each(tidy) {
		if want := []Value{row.Cells[0], textValue(fmt.Sprint(line)), floatValue(float64(line)), floatValue(float64(line))}; !cmp.Equal(row.Cells, want) {
			t.Fatalf("row %d is %v", line, row.Cells)
		}
		line++
	}
	if line != lines {
		t.Fatalf("got %d rows, want %d", line, lines)
	}
}

func TestWhatIsNoReplyIsRefused(t *testing.T) {
	for _, open := range []func(io.Reader) Reader{NewFluxReader, NewSQLReader, NewInfluxQLReader, NewMessagePackReader} {
		for _, page := range []string{"<html>Sign in</html>\n", ",result,table,_time\n,_result,0,x\n"} {
			if _, err := gathered(open(slowly(page))); !errors.Is(err, schema.ErrMalformed) {
				t.Errorf("%q: got %v", page, err)
			}
		}
	}
}

func FuzzReplies(f *testing.F) {
	f.Add([]byte(sqlLines))
	f.Add(packedChunks(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, open := range []func(io.Reader) Reader{NewSQLReader, NewMessagePackReader} {
			result, err := gathered(open(bytes.NewReader(data)))
			if err != nil {
				continue
			}
			if rows, err := result.Rows(tidy, nil); err == nil && rows.Len() != result.Len() {
				t.Fatalf("%d rows became %d", result.Len(), rows.Len())
			}
		}
	})
}

// annotated writes a Flux table from columns of the form name:datatype:group:default.
func annotated(columns string, rows ...string) string {
	lines := []string{"", "#datatype", "#group", "#default"}
	for column := range strings.FieldsSeq(strings.ReplaceAll(columns, "_time", "_time:dateTime")) {
		for i, part := range append(strings.Split(column, ":"), "", "")[:4] {
			lines[i] += "," + part
		}
	}
	text := strings.Join([]string{lines[2], lines[1], lines[3], lines[0], ""}, "\r\n")
	for _, row := range rows {
		text += "," + strings.ReplaceAll(row, "@", "2025-03-04T08:00:00Z") + "\r\n"
	}
	return text + "\r\n"
}

func TestTagsAndFieldsMayHaveTheNamesOfFluxColumns(t *testing.T) {
	const own, long = "result:string:false:_result table:long:false ", "_time _value:long:false _field:string:true "
	const at = `"_time":"2025-03-04T08:00:00Z"`
	for name, c := range map[string]struct{ reply, key, want string }{
		"a tag table":  {annotated(own+long+"table:string:true", ",0,@,9,a,nat", ",1,@,7,b,nat"), "_time,table", `{@,"table":"nat","a":9,"b":7}`},
		"with no key":  {annotated(own+long+"table:string:true", ",0,@,9,a,nat", ",1,@,7,b,nat"), "", `{@,"table":"nat","a":9,"b":7}`},
		"a tag result": {annotated(own+long+"result:string:true", ",0,@,9,a,ok", ",1,@,7,a,late"), "", `{@,"result":"ok","a":9} {@,"result":"late","a":7}`},
		"both marked as grouped": {
			annotated("result:string:true table:long:false "+long+"result:string:true", "_result,0,@,9,a,ok"), "", `{@,"result":"ok","a":9}`,
		},
		"the tags first": {
			annotated("table:string:true result:string:true "+long+own, "nat,ok,@,9,a,,0", "nat,ok,@,7,b,,1"), "", `{"table":"nat","result":"ok",@,"a":9,"b":7}`,
		},
		"without Flux's own":  {annotated(long+"table:string:true result:string:true", "@,9,a,nat,ok"), "", `{@,"table":"nat","result":"ok","a":9}`},
		"long fields":         {annotated(own+long, ",0,@,9,table", ",1,@,7,result", ",2,@,5,_time"), "_time,table,result", `{@,"table":9,"result":7,"_time_1":5}`},
		"pivoted fields":      {annotated(own+"_time result:long:false table:long:false", ",0,@,9,7"), "", `{@,"result":9,"table":7}`},
		"tags like the value": {annotated(own+"_value:string:true _start:string:true "+long, ",0,x,y,@,9,a"), "", `{"_value_1":"x","_start":"y",@,"a":9}`},
		"a series without the tag": {
			annotated(own+long, ",0,@,9,a", ",1,@,7,b") + annotated(own+long+"table:string:true", ",2,@,5,a,nat"), "_time",
			`{@,"a":5,"b":null,"table":"nat"} {@,"a":9,"b":7,"table":null}`,
		},
		"several results": {
			annotated("result:string:false:min "+long+"result:string:true", ",@,1,a,ok") + annotated("result:string:false:max "+long+"result:string:true", ",@,2,a,ok"), "",
			`{"_result":"max",@,"result":"ok","a":2} {"_result":"min",@,"result":"ok","a":1}`,
		},
		"columns in another order": {
			annotated(own+long+"x:string:true y:string:true", ",0,@,9,a,1,2") + annotated("y:string:true "+long+"x:string:true "+own, "2,@,7,b,1,,1"), "",
			`{@,"x":"1","y":"2","a":9,"b":7}`,
		},
		"no column for the annotations": {"#group,false,false\n#datatype,dateTime,long\n_time,a\n2025-03-04T08:00:00Z,9\n", "", `{@,"a":9}`},
	} {
		rows, err := schema.Decode([]byte(c.reply), schema.Origin{}, &schema.Options{Key: strings.FieldsFunc(c.key, func(r rune) bool { return r == ',' })})
		if err != nil {
			t.Fatal(name, err)
		}
		got, want := shown(t, rows, nil)[1:], strings.Fields(strings.ReplaceAll(c.want, "@", at))
		if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAnnotationsThatDoNotFitAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"#group,false,true\n#datatype,measurement,tag,double\nm,a,v\n": "influx write",
		"#group,false,false\n,result,v\n,,1\n":                         "no #datatype line above",
		"#group,false\n#datatype,long\n,a,b\n,1,2\n":                   "2 columns and its #datatype line 1",
	} {
		if _, err := gathered(NewFluxReader(slowly(text))); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestLatin1IsReadInEveryFormat(t *testing.T) {
	const want = `"räum":"Kühl"`
	lines, err := schema.Decode([]byte("m,r\xe4um=K\xfchl \xb0C=1,s=\"\\\"\xb5\" 0\n"), schema.Origin{Name: "a.lp"}, nil)
	if got := fmt.Sprint(shown(t, lines, nil)); err != nil || !strings.Contains(got, want) || !strings.Contains(got, `"°C":1,"s":"\"µ"`) {
		t.Errorf("got %s, %v", got, err)
	}
	reply, _ := msgp.AppendIntf(nil, map[string]any{"results": []any{map[string]any{"series": []any{map[string]any{"columns": []any{"r\xe4um"}, "values": []any{[]any{"K\xfchl"}}}}}}})
	for _, reader := range []Reader{NewMessagePackReader(bytes.NewReader(reply)), NewFluxReader(slowly(annotated("r\xe4um:string", "K\xfchl")))} {
		expectReply(t, reader, tidy, "räum:string", "{"+want+"}")
	}
}
