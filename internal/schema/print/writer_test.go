package print

import (
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/schema"
)

func TestWriter(t *testing.T) {
	text := func(name string, kind schema.Type, values ...string) schema.Column {
		return schema.Column{Field: schema.Field{Name: name, Type: kind}, Texts: values}
	}
	batch := &schema.Batch{Len: 2, Columns: []schema.Column{
		{Field: schema.Field{Name: "t", Type: schema.TimestampMillis}, Ints: []int64{-1, 0}, Present: []byte{1, 0}},
		{Field: schema.Field{Name: "x", Type: schema.Double}, Floats: []float64{0.1, math.NaN()}},
		text("=s", schema.String, "=1,\"\n", ""), text("j", schema.JSON, "{\n\"a\": 1}", "oops"), text("b", schema.Binary, "\xff", ""),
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
		{TSV, Writer{Columns: []string{"x", "b"}}, 1, "x\tb\n0.1\t/w==\nNaN\t\n"},
	} {
		var out strings.Builder
		w := NewWriter(&out, c.layout)
		w.Columns, w.GuardFormulas = c.writer.Columns, c.writer.GuardFormulas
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
	batch := &schema.Batch{Len: rows, Columns: []schema.Column{{Field: schema.Field{Name: "n", Type: schema.Int64}}, {Field: schema.Field{Name: "v", Type: schema.Double}}}}
	for row := range rows {
		batch.Columns[0].Ints, batch.Columns[1].Floats = append(batch.Columns[0].Ints, int64(row/3)), append(batch.Columns[1].Floats, float64(row)/4)
	}
	var got strings.Builder
	var want []string
	w := NewWriter(&got, JSONArray)
	for _, part := range []*schema.Batch{batch.Slice(0, 0), batch, batch.Slice(0, 2), batch} {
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

func lines(rows ...string) string { return strings.Join(rows, "\n") + "\n" }

func TestOnlyWhatCouldRunIsGuarded(t *testing.T) {
	w := &Writer{GuardFormulas: true}
	for text, guarded := range map[string]bool{
		"-": false, "---": false, "-5 °C": false, "-1.5e3": false, "+3 dB": false, "a=b": false,
		"=1": true, "-1+1": true, "-A1": true, "+cmd|' /C calc'!A0": true, "-5 SUM(A1)": true, "@x": true, "\t=1": true, "-1\n": true,
	} {
		if got := w.guarded(text); (got != text) != guarded {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestManyRowsPrintAsEachDoesAlone(t *testing.T) {
	const rows = 20_000
	r := rand.New(rand.NewPCG(1, 2))
	batch := &schema.Batch{Len: rows}
	for _, name := range []string{"x", "a name that is longer than the stride of a copy"} {
		c := columnar.Nulls(schema.Field{Name: name, Type: schema.Double}, rows)
		for row := range rows {
			if r.IntN(9) > 0 {
				c.Floats[row], c.Present[row] = []float64{float64(r.IntN(1e7)-5e6) / math.Pow10(r.IntN(5)), r.NormFloat64(), 0, math.Inf(1)}[r.IntN(4)], 1
			}
		}
		batch.Columns = append(batch.Columns, c)
	}
	for _, layout := range []Layout{JSONArray, JSONLines, CSV} {
		var together, alone strings.Builder
		all, each := NewWriter(&together, layout), NewWriter(&alone, layout)
		err := all.Write(batch)
		for row := range rows {
			err = errors.Join(err, each.Write(batch.Slice(row, row+1)))
		}
		if err := errors.Join(err, all.Close(), each.Close()); err != nil || together.String() != alone.String() {
			t.Errorf("%s differs, with the error %v", layout, err)
		}
	}
}
