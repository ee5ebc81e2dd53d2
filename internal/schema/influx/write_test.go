package influx

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/influxdata/line-protocol/v2/lineprotocol"
	"pgregory.net/rapid"

	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/schema"
)

var writes WriteParser

func firstPiece(parser *WriteParser, body []byte, precision time.Duration, now time.Time) (*Write, error) {
	for write, err := range parser.Parse(body, precision, now) {
		return write, err
	}
	return &Write{}, nil
}

func TestALargeBodyComesInPiecesThatEndWithAPoint(t *testing.T) {
	const points = streamCells / 2 // of three cells each
	pieces, rows := 0, 0
	var last *Write
	for write, err := range writes.Parse([]byte(strings.Repeat("m a=\"two\nlines\" 1\n", points)+"bad"), 1, arrival) {
		if err != nil {
			t.Fatal(err)
		}
		pieces, rows, last = pieces+1, rows+write.Measurements[0].Rows.Len(), write
	}
	if pieces != 2 || rows != points || last.BadLines != 1 || last.Errors[0].Line != 2*points+1 {
		t.Errorf("%d rows in %d pieces, with the errors %v", rows, pieces, last.Errors)
	}
}

func parsed(t testing.TB, body string, precision time.Duration) *Write {
	t.Helper()
	write, err := firstPiece(&writes, []byte(body), precision, arrival.Add(time.Millisecond))
	if err != nil {
		t.Fatal(err)
	}
	return write
}

func TestWriteSortsPointsByMeasurement(t *testing.T) {
	write := parsed(t, "a\\ 1,y=2,x=1 v=1,w=2 1\r\n  b,series=s,v=tag v=1i,time=2,v=3i\nbad\na\\ 1,x=1,y=2  w=3   2 \n", time.Second)
	got := map[string][]string{}
	for _, m := range write.Measurements {
		got[m.Name] = shown(t, m.Rows, nil)
	}
	want := map[string][]string{
		"a 1": {
			"time:timestamp series:string x:string y:string v:double w:double",
			`{"time":"1970-01-01T00:00:01Z","series":"x=1,y=2","x":"1","y":"2","v":1,"w":2}`,
			`{"time":"1970-01-01T00:00:02Z","series":"x=1,y=2","x":"1","y":"2","v":null,"w":3}`,
		},
		"b": {
			"time:timestamp series:string series_1:string v:string v_1:int64 time_1:double",
			`{"time":"2025-03-04T09:00:00Z","series":"series=s,v=tag","series_1":"s","v":"tag","v_1":3,"time_1":2}`,
		},
	}
	if diff := cmp.Diff(want, got); diff != "" || write.BadLines != 1 {
		t.Errorf("%d bad lines\n%s", write.BadLines, diff)
	}
}

func TestBadLinesAreNamedAndSkipped(t *testing.T) {
	for line, reason := range map[string]string{
		"m": "missing fields", ",t=1 v=1": "missing measurement", "m,t v=1": "missing tag value", "m,t= v=1": "missing tag value",
		"m,=1 v=1": "missing tag key", "m, v=1": "missing tag key", "m,t=1=2 v=1": "invalid tag format", "m,t=1,t=2 v=1": "duplicate tags",
		"m v": "invalid field format", "m v=1,": "invalid field format", "m =1": "invalid field format", "m v=": "missing field value",
		"m v=on": "double quotes", "m v=NaN": "double quotes", "m v=1e999": "invalid number", "m v=0x10": "invalid number", "m v=1.5i": "invalid number",
		"m v=9223372036854775808i": "invalid number", "m v=-1u": "invalid number", "m v=1.2.3": "invalid number", "m v=-": "invalid number",
		`m v="open`: "unbalanced quotes", `m v="a"b`: "unbalanced quotes", "m v=1 1.5": "bad timestamp", "m v=1 1 2": "bad timestamp",
		"m v=1 1741075200000000000": "time outside range",
	} {
		write := parsed(t, "m v=1 1\n"+line+"\nm v=2 2\n", time.Second)
		if write.BadLines != 1 || write.Errors[0].Line != 2 || !strings.Contains(write.Errors[0].Error(), reason) || write.Measurements[0].Rows.Len() != 2 {
			t.Errorf("%q: got %v and %d rows, want %q and 2", line, write.Errors, write.Measurements[0].Rows.Len(), reason)
		}
	}
}

func TestWriteKeepsToLimits(t *testing.T) {
	for _, format := range []string{"m%d v=1\n", "m v%d=1\n"} {
		var body strings.Builder
		for i := range option.DefaultMaxColumns + 1 {
			fmt.Fprintf(&body, format, i)
		}
		if _, err := firstPiece(&writes, []byte(body.String()), 1, arrival); !errors.Is(err, schema.ErrTooLarge) {
			t.Errorf("%q: got %v", format, err)
		}
	}
}

func TestEmptyCellsAreCountedOverAllMeasurements(t *testing.T) {
	const body = "a x=1\na y=1\nb x=1\nb y=1\n"
	for limit, want := range map[int]error{4: nil, 3: schema.ErrTooLarge} {
		parser := WriteParser{Limits: schema.Limits{EmptyCells: limit}}
		if _, err := firstPiece(&parser, []byte(body), 1, arrival); !errors.Is(err, want) {
			t.Errorf("a limit of %d: got %v", limit, err)
		}
	}
}

func TestOneWriteLeavesNothingToTheNext(t *testing.T) {
	first := parsed(t, `m,t=a v="x" 0`, 1)
	second := parsed(t, "m w=2 0", 1)
	got := append(shown(t, first.Measurements[0].Rows, nil)[1:], shown(t, second.Measurements[0].Rows, nil)[1:]...)
	want := []string{`{"time":"1970-01-01T00:00:00Z","series":"t=a","t":"a","v":"x"}`, `{"time":"1970-01-01T00:00:00Z","series":"","w":2}`}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestReadsWhatInfluxDataEncodes(t *testing.T) {
	name := rapid.StringMatching(`[ab][a ,="é]{0,2}`)
	field := rapid.OneOf(
		rapid.Map(rapid.Float64(), floatValue), rapid.Map(rapid.Bool(), boolValue),
		rapid.Map(rapid.StringMatching(`[a \\",=]{0,5}`), textValue),
		rapid.Map(rapid.Int64(), func(n int64) Value { return Value{Kind: Int, Bits: n} }),
		rapid.Map(rapid.Int64(), func(n int64) Value { return Value{Kind: Uint, Bits: n} }))
	rapid.Check(t, func(t *rapid.T) {
		var encoder lineprotocol.Encoder
		var want []map[string]Value
		for range rapid.IntRange(1, 12).Draw(t, "points") {
			measurement, at := name.Draw(t, "measurement"), rapid.Int64Range(-1e18, 4e18).Draw(t, "time")
			point := map[string]Value{TimeColumn: {Kind: Time, Bits: at}, MeasurementColumn: textValue(measurement)}
			encoder.StartLine(measurement)
			tags := rapid.MapOfN(name, name, 0, 2).Draw(t, "tags")
			for _, key := range slices.Sorted(maps.Keys(tags)) {
				encoder.AddTag("t"+key, tags[key])
				point["t"+key] = textValue(tags[key])
			}
			for _, key := range rapid.SliceOfN(name, 1, 4).Draw(t, "fields") {
				point[key] = field.Draw(t, "value")
				encoder.AddField(key, encodable(point[key]))
			}
			encoder.EndLine(time.Unix(0, at))
			want = append(want, point)
		}
		parser := lineParser{precision: 1, file: true, rest: encoder.Bytes()}
		for _, point := range want {
			s, err := parser.next()
			if err != nil {
				t.Fatal(err, encoder.Err())
			}
			got := map[string]Value{}
			for i, column := range s.table.Columns {
				got[column] = s.table.Cells[i]
			}
			delete(got, SeriesColumn)
			if diff := cmp.Diff(point, got); diff != "" {
				t.Fatalf("%s\n%s", encoder.Bytes(), diff)
			}
		}
	})
}

func encodable(v Value) lineprotocol.Value {
	return lineprotocol.MustNewValue(map[Kind]any{Bool: v.Bits != 0, Int: v.Bits, Uint: uint64(v.Bits), Float: v.Float(), Text: v.Text}[v.Kind])
}

func TestShortDecimalsAreExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`-?[0-9]{1,17}(\.[0-9]{0,17})?`).Draw(t, "number")
		want, _ := strconv.ParseFloat(text, 64)
		if got, err := parseFloat([]byte(text)); err != nil || math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("got %v, %v", got, err)
		}
	})
}

func BenchmarkParseWrite(b *testing.B) {
	var body []byte
	for i := range 5000 {
		body = fmt.Appendf(body, "vat,section=vat-0%d TempPV=72.31,TempSP=72.5,AgitRpmPV=120.4,PressurePV=1.812,FlowPV=35.07,LevelPV=55.1,pH=6.52,"+
			"MotorAmps=14.03,BatchCount=%di,ValveOpen=true,state=\"heat\" %d\n", i%8, i, 1783900800000000000+int64(i/8)*1e9)
	}
	b.SetBytes(int64(len(body)))
	for b.Loop() {
		if _, err := firstPiece(&writes, body, 1, arrival); err != nil {
			b.Fatal(err)
		}
	}
}

func FuzzWrite(f *testing.F) {
	f.Add(sample(f, "telegraf.lp"))
	f.Add([]byte("m a=1,a=\"x\" 1\nm,a=b a=t\nn time=1i 2\nm a=\n"))
	var parser WriteParser
	f.Fuzz(func(t *testing.T, body []byte) {
		write, err := firstPiece(&parser, body, time.Nanosecond, arrival)
		if err != nil {
			return
		}
		points := write.BadLines
		for _, m := range write.Measurements {
			points += m.Rows.Len()
		}
		if lines := strings.Count(string(body), "\n") + 1; points > lines {
			t.Errorf("%d points in %d lines", points, lines)
		}
	})
}
