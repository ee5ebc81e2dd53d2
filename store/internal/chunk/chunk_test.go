package chunk

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/internal/parquet/column"
	"github.com/parqflow/parqflow/internal/parquet/tree"
	"github.com/parqflow/parqflow/internal/parquet/wire"
	"github.com/parqflow/parqflow/internal/parquet/writer"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/schema"
)

// roundTrip fails unless a column decodes to what was encoded, and returns the description of its first chunk.
func roundTrip(t *testing.T, c schema.Column, tuning writer.Tuning) *wire.ColumnMetaData {
	t.Helper()
	layouts, _, err := NewLayouts([]schema.Field{c.Field})
	if err != nil {
		t.Fatal(err)
	}
	chunks, err := layouts[0].Encode(&c, tuning)
	if err != nil {
		t.Fatal(err)
	}
	var file bytes.Buffer
	sink := writer.NewSink(&file, 0)
	sink.Append([]byte(wire.Magic))
	for i := range chunks {
		chunks[i] = sink.Put(chunks[i], nil)
	}
	_ = sink.Flush()
	back, err := layouts[0].Decode(bytes.NewReader(file.Bytes()), chunks, c.Len(), nil)
	if !slices.Contains(c.Present, 0) {
		c.Present = back.Present
	}
	sameBits := cmp.Comparer(func(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) })
	if diff := cmp.Diff(c, back, sameBits, cmp.Comparer(func(a, b *Foreign) bool { return a == b })); err != nil || diff != "" {
		t.Fatalf("%v with %+v: %v\n%.1000s", c.Type, tuning, err, diff)
	}
	return chunks[0].Meta
}

func randomColumn(random *rand.Rand, kind schema.Type) schema.Column {
	c := columnar.Nulls(schema.Field{Name: "c", Type: kind}, 1+random.IntN(1<<random.IntN(11)))
	shift, nulls := random.IntN(64), random.IntN(3)
	for row := range c.Len() {
		if random.IntN(2) < nulls {
			continue
		}
		n := int64(random.Uint64()) >> shift
		c.Present[row] = 1
		switch {
		case kind == schema.Boolean:
			c.Ints[row] = n & 1
		case kind == schema.Int32 || kind == schema.Date:
			c.Ints[row] = int64(int32(n))
		case kind == schema.Float:
			c.Floats[row] = float64(float32(n) / 8)
		case kind == schema.Double:
			c.Floats[row] = math.Float64frombits(uint64(n))
		case c.Texts != nil:
			c.Texts[row] = fmt.Sprint(n)[1:]
		default:
			c.Ints[row] = n
		}
	}
	return c
}

func TestEveryTypeRoundTripsUnderEveryTuning(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for kind := schema.Type(1); kind < 32; kind++ {
		if _, ours := physical[kind]; !ours {
			continue
		}
		for range 40 {
			roundTrip(t, randomColumn(random, kind), writer.Tuning{
				Codec: format.CompressionCodec(random.IntN(3)), PageVersion: random.IntN(3), Plain: random.IntN(5) == 0,
				PageSize: 500 * random.IntN(2), DictionarySize: 100 * random.IntN(2),
			})
		}
	}
}

func TestEveryTypeIsRecognisedAsItWasLaidOut(t *testing.T) {
	for kind := range physical {
		for _, field := range []schema.Field{{Name: "c", Type: kind}, {Name: "c", Type: kind, Local: kind.IsTimestamp()}} {
			_, root, _ := NewLayouts([]schema.Field{field})
			if layout, err := LayoutOf(root.Children[0]); err != nil || layout.Field != field {
				t.Errorf("%+v became %+v: %v", field, layout, err)
			}
		}
	}
}

func ints(kind schema.Type, rows int, value func(row int) int64) schema.Column {
	c := schema.Column{Field: schema.Field{Name: "c", Type: kind}, Ints: make([]int64, rows)}
	for row := range rows {
		c.Ints[row] = value(row)
	}
	return c
}

func TestTheEncodingFollowsTheValues(t *testing.T) {
	const rows, second = 20_000, 1_000_000
	random := rand.New(rand.NewPCG(2, 2))
	for name, c := range map[string]struct {
		column schema.Column
		want   format.Encoding
	}{
		"steady times":          {ints(schema.Timestamp, rows, func(row int) int64 { return int64(row/8) * second }), format.DeltaBinaryPacked},
		"long series of times":  {ints(schema.Timestamp, rows, func(row int) int64 { return int64(row%5000) * second }), format.DeltaBinaryPacked},
		"short series of times": {ints(schema.Timestamp, rows, func(row int) int64 { return int64(row%100) * 60 * second }), format.Plain},
		"a counter":             {ints(schema.Int64, rows, func(row int) int64 { return int64(3 * row) }), format.DeltaBinaryPacked},
		"random ids":            {ints(schema.Int64, rows, func(int) int64 { return random.Int64() }), format.Plain},
		"a long cycle":          {ints(schema.Int64, rows, func(row int) int64 { return int64(row % 7001) }), format.RLEDictionary},
		"noise, then stuck":     {ints(schema.Int64, rows, func(row int) int64 { return int64(min(row, 3000)) }), format.RLEDictionary},
	} {
		if got := roundTrip(t, c.column, writer.Tuning{Codec: format.Gzip}).Encodings[1]; got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestStatisticsNeverMislead(t *testing.T) {
	floats := func(values ...float64) *wire.Statistics {
		return roundTrip(t, schema.Column{Field: schema.Field{Name: "c", Type: schema.Double}, Floats: values}, writer.Tuning{}).Statistics
	}
	if s := floats(1, math.NaN(), 2, 3); s.Min != nil || s.Max != nil {
		t.Errorf("bounds beside a NaN: %v", s)
	}
	if s := floats(0, 5, 2, 2); !math.Signbit(column.Float(s.Min)) || column.Float(s.Max) != 5 {
		t.Errorf("the least of 0 and 5 is -0: %v", s)
	}
	unsigned := roundTrip(t, ints(schema.Uint64, 4, func(row int) int64 { return int64(row) - 2 }), writer.Tuning{}).Statistics
	if column.Uint(unsigned.Min) != 0 || column.Uint(unsigned.Max) != math.MaxUint64 {
		t.Errorf("unsigned bounds: %v", unsigned)
	}
	long := schema.Column{Field: schema.Field{Name: "c", Type: schema.String}, Texts: []string{"a", string(bytes.Repeat([]byte("z"), 65)), ""}, Present: []byte{1, 1, 0}}
	if s := roundTrip(t, long, writer.Tuning{}).Statistics; s.Max != nil || *s.NullCount != 1 {
		t.Errorf("long text: %v", s)
	}
}

func TestARequiredListKeepsItsRowsAndTakesNulls(t *testing.T) {
	element := &tree.Node{SchemaElement: wire.SchemaElement{Name: "element", Type: new(format.Int32), Repetition: new(format.Required)}}
	root := tree.Group("schema", format.Required, tree.NewList("codes", format.Required, element))
	if err := root.Resolve(); err != nil {
		t.Fatal(err)
	}
	layout, err := LayoutOf(root.Children[0])
	if err != nil {
		t.Fatal(err)
	}
	v := column.Empty(element)
	for _, entry := range [][3]byte{{0, 1, 7}, {1, 1, 8}, {0, 0, 0}, {0, 1, 9}} {
		v.AddEntry(element, entry[0], entry[1])
		if entry[1] == 1 {
			v.Values.Add([]byte{entry[2], 0, 0, 0})
		}
	}
	c := layout.Column([]column.Vector{v}, 3, nil)
	var printed []byte
	for _, stored := range c.Texts {
		printed = c.Codec.AppendJSON(printed, stored)
	}
	if string(printed) != "[7,8][][9]" {
		t.Errorf("got %s", printed)
	}
	c.Append(new(columnar.Nulls(c.Field, 1)))
	roundTrip(t, c, writer.Tuning{PageSize: 4})
}
