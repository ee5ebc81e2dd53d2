package influx

import "testing"

func TestADigestGoesByTheValuesAlone(t *testing.T) {
	at := func(n int64) Value { return Value{Kind: Time, Bits: n} }
	flux := func(start int64, cells ...Value) uint64 {
		table := Table{Flux: true, Columns: []string{"table", "_start", "_time", "_value"}}
		for i := 0; i < len(cells); i += 2 {
			table.Cells = append(table.Cells, Value{Kind: Int, Bits: start}, at(start), cells[i], cells[i+1])
		}
		return table.Digest(false)
	}
	whole := flux(0, at(1), floatValue(1), at(2), floatValue(2))
	if flux(2, at(2), Value{Kind: Int, Bits: 2})+flux(1, at(1), floatValue(1)) != whole {
		t.Error("the digest depends on the slices")
	}
	if flux(0, at(1), floatValue(2), at(2), floatValue(1)) == whole {
		t.Error("two values can change places unnoticed")
	}
	empty := Table{Columns: []string{TimeColumn, "section", "mean"}, Tags: []string{"section"}, Cells: []Value{at(1), textValue("A"), {}}}
	if empty.Digest(true) != 0 {
		t.Error("an empty window counts")
	}
}
