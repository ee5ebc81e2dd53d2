package schema

import (
	"errors"
	"io"
	"strings"
	"testing"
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
		"nanoseconds":          {early(times("2025-03-04T08:00:00Z")) + times("2025-03-04T08:00:00.000000001Z"), "v:timestamp_nanos", 1},
		"a legacy letter, too": {"a,b\n" + strings.Repeat(strings.Repeat("1", 18)+",2\n", 60_000) + "\xb0,0.5\n", "a:string b:double", 1},
	} {
		t.Run(name, func(t *testing.T) {
			defer inSmallBlocks(max(256, len(c.input)/20))()
			whole, streamed := &dataset{}, &dataset{}
			if err := errors.Join(whole.decode(c.input, Origin{}, nil), streamed.stream(nil, inputOf(c.input, Origin{}))); err != nil {
				t.Fatal(err)
			}
			fields, _, _ := strings.Cut(streamed.String(), "\n")
			if fields != c.fields || streamed.restarts != c.restarts || streamed.String() != whole.String() {
				t.Fatalf("got %s after %d restarts", fields, streamed.restarts)
			}
		})
	}
}

func TestTheFirstChunkBindsToEveryColumn(t *testing.T) {
	defer inSmallBlocks(16)()
	input := inputOf(strings.Repeat(`{"a":1}`, 20)+`{"a":"x","b":true}`, Origin{})
	s, _ := OpenAll([]Input{input}, nil)
	defer func() { _ = s.Close() }()
	for err := error(nil); !errors.Is(err, ErrRestart); {
		if _, err = s.Next(); errors.Is(err, io.EOF) {
			t.Fatal("there was no restart")
		}
	}
	first, _ := s.Next()
	d := &dataset{}
	if err := d.add(first, nil); err != nil || d.String() != "a:string b:boolean\n1|-\n1|-" || !strings.Contains(d.warnings[0], `"x" in row 20`) {
		t.Fatalf("got %v, %q, %v", d, d.warnings, err)
	}
}

func TestSeveralInputsShareTheirTypes(t *testing.T) {
	typed := &Batch{Len: 1, Columns: []Column{{Field: Field{Name: "v", Type: Int32}, Ints: []int64{4}}, {Field: Field{Name: "f", Type: Float}, Floats: []float64{0.5}}}}
	d := &dataset{}
	err := d.stream(options(t, "topicColumn=file"),
		inputOf("v,ok\n1,true\n", Origin{Name: "a.csv", Topic: "a"}),
		inputOf("", Origin{Name: "empty.csv"}),
		inputOf("Title\nv;ok\n2,5;\nNaN;\n", Origin{Name: "b.csv", Topic: "b"}),
		inputOf(gzipped(column("3")), Origin{Topic: "c"}),
		Input{Rows: FromBatch(typed).Source, Origin: Origin{Topic: "d"}})
	if err != nil || d.String() != "v:double ok:boolean file:string f:float\n1|true|a|-\n2.5|-|b|-\n3|-|c|-\n4|-|d|0.5" {
		t.Fatalf("got %v, %v", d, err)
	}
	if d.restarts != 0 || d.rejected[0].Index != 2 || !strings.HasPrefix(d.warnings[0], "b.csv: ") {
		t.Fatalf("%d restarts, rejected %v, warnings %q", d.restarts, d.rejected, d.warnings)
	}
	if err := d.stream(nil, inputOf(column("1"), Origin{}), inputOf("{", Origin{Name: "bad.json"})); !errors.Is(err, ErrMalformed) || !strings.HasPrefix(err.Error(), "bad.json: ") {
		t.Fatal(err)
	}
}

func TestAStreamRefusesAnEndlessRow(t *testing.T) {
	defer inSmallBlocks(1 << 10)()
	o := &Options{Limits: Limits{Bytes: 4 << 10}}
	for input, want := range map[string]error{
		"a,b\n1,2\n3,\"" + strings.Repeat("4,5\n", 1<<20): ErrMalformed,
		`{"a":[` + strings.Repeat("1,", 1<<20):            ErrTooLarge,
	} {
		if err := new(dataset).stream(o, inputOf(input, Origin{})); !errors.Is(err, want) || !strings.Contains(err.Error(), "4096 bytes") {
			t.Errorf("got %v", err)
		}
	}
}

type failingReader struct{ error }

func (r failingReader) ReadAt([]byte, int64) (int, error) { return 0, r.error }

func TestAReadErrorIsNotAboutData(t *testing.T) {
	broken := errors.New("input/output error")
	if err := new(dataset).stream(nil, Input{Reader: failingReader{broken}, Size: 10}); !errors.Is(err, broken) || errors.Is(err, ErrMalformed) {
		t.Fatal(err)
	}
}

func TestCloseStopsAStreamPartWay(t *testing.T) {
	defer inSmallBlocks(64)()
	input := inputOf("a,b\n"+strings.Repeat("1,2\n", 1<<20), Origin{})
	s, _ := Open(input.Reader, input.Size, Origin{}, nil)
	if _, err := s.Next(); err != nil {
		t.Fatal(err)
	}
	if _ = s.Close(); s.Progress() == 0 || s.Progress() == input.Size {
		t.Fatalf("read %d of %d bytes", s.Progress(), input.Size)
	}
}

func TestPreview(t *testing.T) {
	defer inSmallBlocks(16)()
	input := inputOf("v,id,n\n"+strings.Repeat("1,7,1\n", 20)+"1.5,007,2\n2,8,x\n", Origin{})
	s, _ := OpenAll([]Input{input}, nil)
	p, err := PreviewOf(t.Context(), s, []Field{{Name: "n", Type: Int64}, {Name: "v", Type: Int64}}, nil)
	if err != nil || p.Rows != 21 || p.RowsSkipped != 1 {
		t.Fatalf("got %+v, %v", p, err)
	}
	if v, id := p.Columns[1], p.Columns[2]; v.Type != "double" || v.Stored != "int64" || id.Type != "string" || *id.TextBecause != "007" {
		t.Fatalf("got %+v", p.Columns)
	}
}
