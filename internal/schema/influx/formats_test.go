package influx

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/parqflow/parqflow/schema"
)

func sample(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// shown gives the columns with their types, and then each row as JSON.
func shown(t testing.TB, rows *schema.Rows, o *schema.Options) []string {
	t.Helper()
	bound, err := rows.Bind(nil, o)
	if err != nil {
		t.Fatal(err)
	}
	var types []string
	for _, field := range bound.Batch.Fields() {
		types = append(types, field.Name+":"+field.Type.String())
	}
	lines := []string{strings.Join(types, " ")}
	for row := range bound.Batch.Len {
		lines = append(lines, string(bound.Batch.AppendJSON(nil, row)))
	}
	for _, rejected := range bound.Rejected {
		lines = append(lines, "rejected for "+rejected.Field)
	}
	return lines
}

var arrival = time.Date(2025, 3, 4, 9, 0, 0, 0, time.UTC)

func expectRows(t *testing.T, input string, o *schema.Options, want ...string) {
	t.Helper()
	rows, err := schema.Decode([]byte(input), schema.Origin{Received: arrival}, o)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, shown(t, rows, o)); diff != "" {
		t.Error(diff)
	}
}

func TestLongFluxIsPivoted(t *testing.T) {
	expectRows(t, string(sample(t, "influx_long.csv")), &schema.Options{Key: []string{"_time", "section"}},
		"_time:timestamp _measurement:string section:string TempPV:double AgitRpmPV:int64 Phase:string",
		`{"_time":"2025-03-04T08:00:00Z","_measurement":"vat","section":"01","TempPV":37,"AgitRpmPV":120,"Phase":"fill, slow"}`,
		`{"_time":"2025-03-04T08:00:00.500Z","_measurement":"vat","section":"01","TempPV":38,"AgitRpmPV":null,"Phase":null}`,
		`{"_time":"2025-03-04T08:00:00Z","_measurement":"vat","section":"02","TempPV":36,"AgitRpmPV":null,"Phase":null}`)
}

func TestLongFluxStaysLongWhenTheKeyHasTheField(t *testing.T) {
	rows, err := schema.Decode(sample(t, "influx_long.csv"), schema.Origin{}, &schema.Options{Key: []string{"_time", "section", "_field"}})
	if err != nil || rows.Len() != 5 {
		t.Fatalf("got %v, %v; want 5 rows", rows, err)
	}
}

func TestPivotedFluxChangesColumnsMidway(t *testing.T) {
	expectRows(t, string(sample(t, "influx_pivot.csv")), &schema.Options{OnInvalid: schema.NullCell},
		"_time:timestamp_nanos section:string TempPV:double AgitRpmPV:int64 PhPV:double",
		`{"_time":"2025-03-04T08:00:00Z","section":"A","TempPV":37,"AgitRpmPV":120,"PhPV":null}`,
		`{"_time":"2025-03-04T08:00:10.000000001Z","section":"A","TempPV":null,"AgitRpmPV":121,"PhPV":null}`,
		`{"_time":"2025-03-04T08:00:00Z","section":"B","TempPV":null,"AgitRpmPV":null,"PhPV":6.8}`)
}

func TestErrorTableFailsTheInput(t *testing.T) {
	_, err := schema.Decode(sample(t, "influx_error_midstream.csv"), schema.Origin{}, nil)
	if !errors.Is(err, schema.ErrMalformed) || !strings.Contains(err.Error(), "query stopped before all tables were sent") {
		t.Fatalf("got %v", err)
	}
}

func TestEmptyFluxReplyHasNoRows(t *testing.T) {
	rows, err := schema.Decode(sample(t, "influx_empty.csv"), schema.Origin{}, nil)
	if err != nil || rows.Len() != 0 {
		t.Fatalf("got %v, %v", rows, err)
	}
}

func TestInfluxQLTagsJoinTheRows(t *testing.T) {
	expectRows(t, string(sample(t, "influx_v1.json")), nil,
		"time:timestamp section:string TempPV:double",
		`{"time":"2025-03-04T08:00:00Z","section":"A","TempPV":37}`,
		`{"time":"2025-03-04T08:00:10Z","section":"A","TempPV":null}`,
		`{"time":"2025-03-04T08:00:00Z","section":"B","TempPV":36.5}`)
}

func TestTelegrafPointsMerge(t *testing.T) {
	const north = `"measurement":"vat","series":"section=A,site=north\\ yard","section":"A","site":"north yard"`
	expectRows(t, string(sample(t, "telegraf.lp")), nil,
		"time:timestamp_nanos measurement:string series:string section:string site:string temp:double rpm:int64 ok:boolean ph:double note:string total:uint64",
		`{"time":"2025-03-04T08:00:00.000000001Z",`+north+`,"temp":37,"rpm":120,"ok":true,"ph":null,"note":null,"total":null}`,
		`{"time":"2025-03-04T08:00:00.000000002Z",`+north+`,"temp":37.25,"rpm":121,"ok":false,"ph":6.8,"note":null,"total":null}`,
		`{"time":"2025-03-04T08:00:01Z","measurement":"vat","series":"section=B,site=a\\,b","section":"B","site":"a,b","temp":-15,"rpm":null,"ok":null,"ph":null,"note":"said \"hold\", x=1","total":18446744073709551615}`,
		`{"time":"2025-03-04T09:00:00Z","measurement":"vat","series":"section=C,site=east","section":"C","site":"east","temp":36.9,"rpm":null,"ok":null,"ph":null,"note":null,"total":null}`)
}

func TestFileOfLinesTellsItsPrecisionBySize(t *testing.T) {
	expectRows(t, "m a=1 1741075200\nm b=2 1741075200000\nm c=3 1741075200000000\nm d=4 1741075200000000000\n", nil,
		"time:timestamp measurement:string series:string a:double b:double c:double d:double",
		`{"time":"2025-03-04T08:00:00Z","measurement":"m","series":"","a":1,"b":2,"c":3,"d":4}`)
}

func TestFileOfLinesNamesItsBadLine(t *testing.T) {
	_, err := schema.Decode([]byte("m a=\"two\nlines\" 1\n\nm a= 2\n"), schema.Origin{}, nil)
	if !errors.Is(err, schema.ErrMalformed) || !strings.Contains(err.Error(), "missing field value (line 4)") {
		t.Fatalf("got %v", err)
	}
}

func TestTextWithLineEndsMaySpanPieces(t *testing.T) {
	const points = 60
	note := strings.Repeat("one line of many\n", 5000)
	var input strings.Builder
	for i := range points {
		fmt.Fprintf(&input, "m note=\"%s\" %d\n", note, i)
	}
	rows, err := schema.Decode([]byte(input.String()), schema.Origin{Name: "notes.lp"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	bound, err := rows.Bind(nil, nil)
	if err != nil || bound.Batch.Len != points {
		t.Fatalf("got %v, %v", bound, err)
	}
	for i, got := range bound.Batch.Column("note").Texts {
		if got != note {
			t.Fatalf("point %d has a note of %d bytes", i, len(got))
		}
	}
}

const (
	twoTables    = "#datatype,string,long,double\n,result,table,a\n,r,0,1\n\n#datatype,string,long,double,boolean\n,result,table,a,b\n,r,1,2,true\n"
	paddedTables = "#datatype,string,long,double,\n,result,table,a,\n,r,0,1,\n,,,,\n#datatype,string,long,double,boolean\n,result,table,a,b\n,r,1,2,TRUE\n"
)

func TestFluxSurvivesBeingSavedAgain(t *testing.T) {
	quoted := `"` + strings.NewReplacer(",", `","`, "\n", "\"\n\"").Replace(strings.TrimSpace(twoTables)) + "\"\n"
	for _, input := range []string{paddedTables, quoted, "# by hand\n \n" + twoTables, strings.ReplaceAll(twoTables, ",", ", ")} {
		expectRows(t, input, nil, "a:double b:boolean", `{"a":1,"b":null}`, `{"a":2,"b":true}`)
	}
}

func TestWhatCannotBeReadAsMeantIsRefused(t *testing.T) {
	for input, want := range map[string]string{
		strings.ReplaceAll(twoTables, ",", ";"):                 "with commas",
		"Vat 3\n\n" + twoTables:                                 "line 1: the header has no #datatype",
		strings.ReplaceAll(twoTables, "\n", "\r"):               "carriage return",
		"#datatype measurement,tag,double\nm,site,a\nvat,x,1\n": "influx write",
		"m a=1 1\n# note\rm a=2 2\r":                            "carriage return",
	} {
		if _, err := schema.Decode([]byte(input), schema.Origin{}, nil); !errors.Is(err, schema.ErrMalformed) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", input, err, want)
		}
	}
}

func TestInfluxQLWithSortedKeys(t *testing.T) {
	expectRows(t, `{"results": [{"series": [{"columns": ["a"], "name": "m", "values": [[1.5]]}], "statement_id": 0}]}`, nil, "a:double", `{"a":1.5}`)
}

func TestAnExportOfInfluxInspect(t *testing.T) {
	const export = "# DDL\nCREATE DATABASE plant WITH NAME autogen\n# DML\n# CONTEXT-DATABASE:plant\nm a=1 1741075200000000000\n"
	expectRows(t, export, nil, "time:timestamp measurement:string series:string a:double", `{"time":"2025-03-04T08:00:00Z","measurement":"m","series":"","a":1}`)
}

func TestOtherFormatsAreLeftAlone(t *testing.T) {
	for _, input := range []string{
		`{"results":[{"temp":1}]}`, `{"a":"b c=1"}`, "name,formula\nx,a=1", "Time,Temp (T=5)\n1,2", "sep=;\na;b\n1;2", "a b", "21.5", "",
		"# exported a=1\ntime,x\n1,2", "#datatype of each tag\ntag,type\na,long", `{"results":[{"series":[{"x":1}]}]}`,
	} {
		head, from := []byte(input), schema.Origin{}
		if isFlux(head, from) || isInfluxQL(head, from) || isLineProtocol(head, from) {
			t.Errorf("%q is taken for one of InfluxDB's formats", input)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, name := range []string{"influx_long.csv", "influx_pivot.csv", "influx_error_midstream.csv", "influx_v1.json", "telegraf.lp"} {
		f.Add(sample(f, name))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, format := range []string{"flux", "influxql", "line-protocol"} {
			_, err := schema.Decode(data, schema.Origin{}, &schema.Options{InputFormat: format})
			if err != nil && !errors.Is(err, schema.ErrMalformed) && !errors.Is(err, schema.ErrTooLarge) && !errors.Is(err, schema.ErrUnusable) {
				t.Fatalf("%s: an error of no kind: %v", format, err)
			}
		}
	})
}
