package expr

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/influxdata/influxql"

	"github.com/parqflow/parqflow/query/internal/point"
	"github.com/parqflow/parqflow/schema"
)

func drawArithmetic(r *rand.Rand, depth int) string {
	if depth == 0 || r.IntN(4) == 0 {
		return []string{`"0"`, `"1"`, `"2"`, "0", "3", "2.5", "0.0"}[r.IntN(7)]
	}
	return fmt.Sprintf("(%s %c %s)", drawArithmetic(r, depth-1), "+-*/+-*/%"[r.IntN(9)], drawArithmetic(r, depth-1))
}

func TestColumnsAtATimeGiveWhatRowsDo(t *testing.T) {
	const rows = 60
	r := rand.New(rand.NewPCG(1, 0))
	floats := []point.Value{{}, point.Float(0), point.Float(2.5), point.Float(-1e308), point.Float(math.NaN()), point.Float(math.Inf(1))}
	ints := []point.Value{{}, point.Int(0), point.Int(3), point.Int(math.MaxInt64)}
	inputs := []schema.Column{{Field: schema.Field{Type: schema.Double}}, {Field: schema.Field{Type: schema.Double}}, {Field: schema.Field{Type: schema.Int64}}}
	for range rows {
		for i, values := range [][]point.Value{floats, floats[1:], ints} {
			values[r.IntN(len(values))].AppendTo(&inputs[i])
		}
	}
	compared := 0
	for n := range 2000 {
		text, field := drawArithmetic(r, 3), schema.Field{Type: schema.Double}
		if n%2 == 0 {
			text, field.Type = text+[]string{"=", "!=", "<", "<=", ">", ">="}[r.IntN(6)]+drawArithmetic(r, 1), schema.Boolean
		}
		e := influxql.MustParseExpr(text)
		got, ok := evaluateFloats(e, inputs, rows, field)
		if !ok {
			continue
		}
		compared++
		want := evaluateRows(e, inputs, rows, field)
		for row := range rows {
			if a, b := point.ValueAt(&got, row), point.ValueAt(&want, row); a != b {
				t.Fatalf("%s, row %d: got %v, want %v", text, row, a, b)
			}
		}
	}
	if compared < 500 {
		t.Errorf("only %d expressions were worked out by columns", compared)
	}
}
