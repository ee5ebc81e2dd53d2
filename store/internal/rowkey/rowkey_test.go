package rowkey

import (
	"bytes"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parqflow/parqflow/schema"
)

func TestNumbersSortByValueWhateverTheirType(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(near uint64) ([]byte, *big.Float) {
		n, value := near+random.Uint64N(5), new(big.Float).SetPrec(80)
		c := &schema.Column{Field: schema.Field{Type: schema.Int64}, Ints: []int64{int64(n)}}
		switch value.SetInt64(int64(n)); random.IntN(3) {
		case 0:
			c.Type = schema.Uint64
			value.SetUint64(n)
		case 1:
			c.Type, c.Ints, c.Floats = schema.Double, nil, []float64{float64(int64(n))}
			value.SetFloat64(c.Floats[0])
		}
		return Append(nil, []*schema.Column{c}, 0), value
	}
	for range 50_000 {
		near := uint64(random.Int64()>>random.IntN(64)) * uint64(1-2*random.IntN(2))
		a, x := draw(near)
		b, y := draw(near)
		if bytes.Compare(a, b) != x.Cmp(y) {
			t.Fatalf("the keys of %.0f and %.0f are out of order", x, y)
		}
	}
}

func TestOrderIsAStableSort(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for rows := range 300 {
		c := &schema.Column{Field: schema.Field{Type: schema.Int64}}
		var want []int32
		for row := range rows {
			c.Ints, want = append(c.Ints, int64(row*(rows%3-1)/4+random.IntN(rows%20+1))), append(want, int32(row))
		}
		got := Of([]*schema.Column{c}, rows).Order()
		if got == nil {
			got = slices.Clone(want)
		}
		slices.SortStableFunc(want, func(a, b int32) int { return int(c.Ints[a] - c.Ints[b]) })
		if !slices.Equal(got, want) {
			t.Fatalf("%v: got the order %v", c.Ints, got)
		}
	}
}
