package decode_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/schema/internal/bind"
	"github.com/parqflow/parqflow/schema/internal/decode"
	"github.com/parqflow/parqflow/schema/internal/rowset"
	"github.com/parqflow/parqflow/schema/internal/schematest"
)

func TestALateRowRestartsOnce(t *testing.T) {
	early := func(row string) string { return strings.Repeat(row, 300) }
	for name, c := range map[string]struct {
		input, fields string
		restarts      int
	}{
		"no surprise":          {"a,b\n" + early("1.5,x\n") + "2,7\n", "a:double b:string", 0},
		"a fraction":           {"a,b\n" + early("1,2\n") + "1.5,2\n", "a:double b:int64", 1},
		"text, twice over":     {"a,b\n" + early("1,2\n") + "x,2\n" + early("1,2\n") + "1,y\n", "a:string b:string", 1},
		"a first value":        {"a,b\n" + early("1,\n") + "1,true\n", "a:int64 b:boolean", 1},
		"a decimal comma":      {"a\tb\n" + early("1.250\t2\n") + "1\t0,5\n", "a:int64 b:double", 1},
		"the order of a date":  {"a,b\n" + early("01/02/2025 06:00,2\n") + "13/02/2025 06:00,2\n", "a:timestamp(local) b:int64", 0},
		"a new column":         {early(`{"a":1}`) + `{"b":"x"}`, "a:int64 b:string", 1},
		"nanoseconds":          {early(schematest.Times("2025-03-04T08:00:00Z")) + schematest.Times("2025-03-04T08:00:00.000000001Z"), "v:timestamp_nanos", 1},
		"a legacy letter, too": {"a,b\n" + strings.Repeat(strings.Repeat("1", 18)+",2\n", 60_000) + "\xb0,0.5\n", "a:string b:double", 1},
	} {
		t.Run(name, func(t *testing.T) {
			defer schematest.InSmallBlocks(max(256, len(c.input)/20))()
			whole, streamed := &schematest.Dataset{}, &schematest.Dataset{}
			if err := errors.Join(whole.Decode(c.input, option.Origin{}, nil), streamed.Stream(nil, schematest.InputOf(c.input, option.Origin{}))); err != nil {
				t.Fatal(err)
			}
			fields, _, _ := strings.Cut(streamed.String(), "\n")
			if fields != c.fields || streamed.Restarts != c.restarts || streamed.String() != whole.String() {
				t.Fatalf("got %s after %d restarts", fields, streamed.Restarts)
			}
		})
	}
}

func TestTheFirstChunkBindsToEveryColumn(t *testing.T) {
	defer schematest.InSmallBlocks(16)()
	input := schematest.InputOf(strings.Repeat(`{"a":1}`, 20)+`{"a":"x","b":true}`, option.Origin{})
	s, _ := decode.OpenAll([]decode.Input{input}, nil)
	defer func() { _ = s.Close() }()
	for err := error(nil); !errors.Is(err, rowset.ErrRestart); {
		_, err = s.Next()
		if errors.Is(err, io.EOF) {
			t.Fatal("there was no restart")
		}
	}
	first, _ := s.Next()
	d := &schematest.Dataset{}
	if err := d.Add(first, nil); err != nil || d.String() != "a:string b:boolean\n1|-\n1|-" || !strings.Contains(d.Warnings[0], `"x" in row 20`) {
		t.Fatalf("got %v, %q, %v", d, d.Warnings, err)
	}
}

func TestSeveralInputsShareTheirTypes(t *testing.T) {
	typed := &columnar.Batch{Len: 1, Columns: []columnar.Column{{Field: columnar.Field{Name: "v", Type: columnar.Int32}, Ints: []int64{4}}, {Field: columnar.Field{Name: "f", Type: columnar.Float}, Floats: []float64{0.5}}}}
	d := &schematest.Dataset{}
	err := d.Stream(schematest.Options(t, "topicColumn=file&types=v:double"),
		schematest.InputOf("v,ok\n1,true\n", option.Origin{Name: "a.csv", Topic: "a"}),
		schematest.InputOf("", option.Origin{Name: "empty.csv"}),
		schematest.InputOf("Title\nv;ok\n2,5;\n1x;\n", option.Origin{Name: "b.csv", Topic: "b"}),
		schematest.InputOf(schematest.Gzipped(schematest.Values("3")), option.Origin{Topic: "c"}),
		decode.Input{Rows: func() rowset.Source { return &oneChunk{rowset.FromBatch(typed)} }, Origin: option.Origin{Topic: "d"}})
	if err != nil || d.String() != "v:double ok:boolean file:string f:float\n1|true|a|-\n2.5|-|b|-\n3|-|c|-\n4|-|d|0.5" {
		t.Fatalf("got %v, %v", d, err)
	}
	if d.Restarts != 0 || d.Rejected[0].Index != 2 || !strings.HasPrefix(d.Warnings[0], "b.csv: ") {
		t.Fatalf("%d restarts, rejected %v, warnings %q", d.Restarts, d.Rejected, d.Warnings)
	}
	if err := d.Stream(nil, schematest.InputOf(schematest.Values("1"), option.Origin{}), schematest.InputOf("{", option.Origin{Name: "bad.json"})); !errors.Is(err, fault.ErrMalformed) || !strings.HasPrefix(err.Error(), "bad.json: ") {
		t.Fatal(err)
	}
}

func TestAStreamRefusesAnEndlessRow(t *testing.T) {
	defer schematest.InSmallBlocks(1 << 10)()
	o := &option.Options{Limits: option.Limits{Bytes: 4 << 10}}
	for input, want := range map[string]error{
		"a,b\n1,2\n3,\"" + strings.Repeat("4,5\n", 1<<20): fault.ErrMalformed,
		`{"a":[` + strings.Repeat("1,", 1<<20):            fault.ErrTooLarge,
	} {
		if err := new(schematest.Dataset).Stream(o, schematest.InputOf(input, option.Origin{})); !errors.Is(err, want) || !strings.Contains(err.Error(), "4096 bytes") {
			t.Errorf("got %v", err)
		}
	}
}

type failingReader struct{ error }

func (r failingReader) ReadAt([]byte, int64) (int, error) { return 0, r.error }

func TestAReadErrorIsNotAboutData(t *testing.T) {
	broken := errors.New("input/output error")
	if err := new(schematest.Dataset).Stream(nil, decode.Input{Reader: failingReader{broken}, Size: 10}); !errors.Is(err, broken) || errors.Is(err, fault.ErrMalformed) {
		t.Fatal(err)
	}
}

func TestCloseStopsAStreamPartWay(t *testing.T) {
	defer schematest.InSmallBlocks(64)()
	input := schematest.InputOf("a,b\n"+strings.Repeat("1,2\n", 1<<20), option.Origin{})
	s, _ := decode.Open(input.Reader, input.Size, option.Origin{}, nil)
	if _, err := s.Next(); err != nil {
		t.Fatal(err)
	}
	_ = s.Close()
	if s.Progress() == 0 || s.Progress() == input.Size {
		t.Fatalf("read %d of %d bytes", s.Progress(), input.Size)
	}
}

func TestPreview(t *testing.T) {
	defer schematest.InSmallBlocks(16)()
	input := schematest.InputOf("v,id,n\n"+strings.Repeat("1,7,1\n", 20)+"1.5,007,2\n2,8,x\n", option.Origin{})
	s, _ := decode.OpenAll([]decode.Input{input}, nil)
	p, err := bind.PreviewOf(t.Context(), s, []columnar.Field{{Name: "n", Type: columnar.Int64}, {Name: "v", Type: columnar.Int64}}, nil)
	if err != nil || p.Rows != 21 || p.RowsSkipped != 1 {
		t.Fatalf("got %+v, %v", p, err)
	}
	if v, id := p.Columns[1], p.Columns[2]; v.Type != "double" || v.Stored != "int64" || id.Type != "string" || *id.TextBecause != "007" {
		t.Fatalf("got %+v", p.Columns)
	}
}

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type oneChunk struct{ rows *rowset.Rows }

func (s *oneChunk) Next() (*rowset.Rows, error) {
	rows := s.rows
	if rows == nil {
		return nil, io.EOF
	}
	s.rows = nil
	return rows, nil
}
