package schema

import (
	"math"
	"strings"
	"testing"
)

func TestWriter(t *testing.T) {
	text := func(name string, kind Type, values ...string) Column {
		return Column{Field: Field{Name: name, Type: kind}, Texts: values}
	}
	batch := &Batch{Len: 2, Columns: []Column{
		{Field: Field{Name: "t", Type: TimestampMillis}, Ints: []int64{-1, 0}, Present: []byte{1, 0}},
		{Field: Field{Name: "x", Type: Double}, Floats: []float64{0.1, math.NaN()}},
		text("=s", String, "=1,\"\n", ""), text("j", JSON, "{\n\"a\": 1}", "oops"), text("b", Binary, "\xff", ""),
	}}
	const first, second = `{"t":"1969-12-31T23:59:59.999Z","x":0.1,"=s":"=1,\"\n","j":{"a":1},"b":"/w=="}`, `{"t":null,"x":"NaN","=s":"","j":"oops","b":""}`
	for _, c := range []struct {
		layout  Layout
		writer  Writer
		batches int
		want    string
	}{
		{JSONArray, Writer{}, 0, "[]\n"},
		{JSONArray, Writer{}, 2, "[" + strings.Join([]string{first, second, first, second}, ",") + "]\n"},
		{JSONLines, Writer{}, 1, lines(first, second)},
		{CSV, Writer{}, 1, lines("t,x,=s,j,b", "1969-12-31T23:59:59.999Z,0.1,\"=1,\"\"\n\",\"{\n\"\"a\"\": 1}\",/w==", `,NaN,"",oops,`)},
		{CSV, Writer{Columns: []string{"a", "b"}}, 0, "a,b\n"},
		{CSV, Writer{Columns: []string{"=s", "gone"}, GuardFormulas: true}, 1, lines("'=s,gone", "\"'=1,\"\"\n\",", `"",`)},
		{TSV, Writer{Columns: []string{"x", "b"}, NoHeader: true}, 1, "0.1\t/w==\nNaN\t\n"},
	} {
		var out strings.Builder
		w := NewWriter(&out, c.layout)
		w.Columns, w.NoHeader, w.GuardFormulas = c.writer.Columns, c.writer.NoHeader, c.writer.GuardFormulas
		for range c.batches {
			if err := w.Write(batch); err != nil {
				t.Fatal(err)
			}
		}
		if err := w.Close(); err != nil || out.String() != c.want {
			t.Errorf("got %q, %v\nwant %q", out.String(), err, c.want)
		}
	}
	if got := string(batch.AppendJSON(nil, 0)); got != first {
		t.Errorf("got %s", got)
	}
}

func TestALargeBatchIsPrintedInOrder(t *testing.T) {
	const rows = 50_000
	batch := &Batch{Len: rows, Columns: []Column{{Field: Field{Name: "n", Type: Int64}}, {Field: Field{Name: "v", Type: Double}}}}
	for row := range rows {
		batch.Columns[0].Ints, batch.Columns[1].Floats = append(batch.Columns[0].Ints, int64(row/3)), append(batch.Columns[1].Floats, float64(row)/4)
	}
	var got strings.Builder
	var want []string
	w := NewWriter(&got, JSONArray)
	for _, part := range []*Batch{batch.Slice(0, 0), batch, batch.Slice(0, 2), batch} {
		if err := w.Write(part); err != nil {
			t.Fatal(err)
		}
		for row := range part.Len {
			want = append(want, string(part.AppendJSON(nil, row)))
		}
	}
	if err := w.Close(); err != nil || got.String() != "["+strings.Join(want, ",")+"]\n" {
		t.Errorf("the text differs from that of the rows one by one (%v)", err)
	}
}
