package column

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/format"
	"pgregory.net/rapid"

	"github.com/parqflow/parqflow/internal/parquet/tree"
	"github.com/parqflow/parqflow/internal/parquet/wire"
)

func leafOf(physical format.Type, rep, def byte) *tree.Node {
	return &tree.Node{SchemaElement: wire.SchemaElement{Type: &physical, TypeLength: new(int32(3))}, Rep: rep, Def: def}
}

func drawVector(t *rapid.T, leaf *tree.Node) Vector {
	v := Empty(leaf)
	value := rapid.SliceOfN(rapid.Byte(), leaf.Width(), leaf.Width())
	if *leaf.Type == format.Boolean {
		value = rapid.SliceOfN(rapid.ByteMax(1), 1, 1)
	} else if leaf.Width() == 0 {
		value = rapid.SliceOf(rapid.Byte())
	}
	for range rapid.IntRange(1, 20).Draw(t, "runs") {
		rep, def, data := rapid.ByteMax(leaf.Rep).Draw(t, "rep"), rapid.ByteMax(leaf.Def).Draw(t, "def"), value.Draw(t, "value")
		for range rapid.IntRange(1, 40).Draw(t, "length") {
			v.AddEntry(leaf, rep*byte(min(v.Entries, 1)), def)
			if def == leaf.Def {
				v.Values.Add(data)
			}
		}
	}
	return v
}

func entries(v *Vector) (list []string) {
	next := 0
	for i := range v.Entries {
		entry := fmt.Sprintf("%d %d", v.Rep[min(i, len(v.Rep)):min(i+1, len(v.Rep))], v.Level(i))
		if v.Level(i) == v.MaxDef {
			entry += fmt.Sprintf("%d", v.Value(next))
			next++
		}
		list = append(list, entry)
	}
	return list
}

func drawLeaf(t *rapid.T) *tree.Node {
	def := rapid.ByteMax(9).Draw(t, "maxDef")
	return leafOf(format.Type(rapid.IntRange(0, 7).Draw(t, "type")), rapid.ByteMax(def).Draw(t, "maxRep"), def)
}

func keep(dst, src []byte) ([]byte, error) { return append(dst[:0], src...), nil }

func TestPagesRoundTripInEveryEncoding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		leaf := drawLeaf(t)
		v := drawVector(t, leaf)
		for _, encoding := range encodings {
			if !Supports(encoding, *leaf.Type) || IsDictionary(encoding) {
				continue
			}
			header, body, err := new(Pager).Data(leaf, &v, encoding, rapid.Bool().Draw(t, "v2"), keep)
			if err != nil {
				t.Fatal(err)
			}
			back, err := (&Decoder{Leaf: leaf}).Decode(header, body)
			if err != nil || !slices.Equal(entries(&back), entries(&v)) {
				t.Fatalf("%v: %v\n got %v\nwant %v", encoding, err, entries(&back), entries(&v))
			}
		}
	})
}

func TestCutAndJoinKeepRowsWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := drawVector(t, drawLeaf(t))
		want := entries(&v)
		var parts []Vector
		for v.Entries > 0 {
			rows := rapid.IntRange(1, v.Rows()).Draw(t, "rows")
			parts = append(parts, v.Cut(rows))
			if parts[len(parts)-1].Rows() != rows || len(v.Rep) > 0 && v.Rep[0] != 0 {
				t.Fatalf("a cut of %d rows went wrong", rows)
			}
		}
		if whole := Join(parts, nil); !slices.Equal(entries(&whole), want) {
			t.Fatalf("got %v, want %v", entries(&whole), want)
		}
	})
}

// The example is the specification's own.
func TestRetiredBitPackedLevels(t *testing.T) {
	levels, rest, err := cutLevels([]byte{0b00000101, 0b00111001, 0b01110111, 9}, format.BitPacked, 7, 8)
	if err != nil || !bytes.Equal(levels, []byte{0, 1, 2, 3, 4, 5, 6, 7}) || len(rest) != 1 {
		t.Errorf("%v, %v, %v", levels, rest, err)
	}
}

func TestRunsGiveNoMoreThanIsAskedFor(t *testing.T) {
	billion := []byte{0x80, 0x80, 0x80, 0x80, 0x08, 1}
	if levels, err := decodeLevels(billion, 1, 3); err != nil || !bytes.Equal(levels, []byte{1, 1, 1}) {
		t.Errorf("%v, %v", levels, err)
	}
	if _, err := decodeIndexes(append([]byte{8}, billion...), &Values{Width: 1, Data: []byte{7}}, 3, nil); err == nil {
		t.Error("an index past the dictionary was taken")
	}
	for at := range 8 {
		packed := []byte{8, 3, 0, 0, 0, 0, 0, 0, 0, 0}
		packed[2+at] = 2
		if _, err := decodeIndexes(packed, &Values{Width: 1, Data: []byte{7, 8}}, at+1, nil); err == nil {
			t.Errorf("packed index %d lies past the dictionary, and was taken", at)
		}
	}
	if _, ok := skipDeltas([]byte{0x80, 1, 4, 0xff, 0xff, 0xff, 0xff, 0x07, 0}, 3); ok {
		t.Error("two billion deltas were taken")
	}
}

func TestInt96RoundTrips(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		micros, nanos := rapid.Int64().Draw(t, "micros"), rapid.Int64Range(0, 999).Draw(t, "nanos")
		if m, n := Int96(AppendInt96(nil, micros, nanos)); m != micros || n != nanos {
			t.Fatalf("got %d and %d", m, n)
		}
	})
}
