package rowset

import (
	"testing"

	"github.com/parqflow/parqflow/internal/schema/cell"
)

func TestABuilderFlushesWholeChunksAndStartsAfresh(t *testing.T) {
	var chunks []*Rows
	b := NewBuilder(nil)
	b.Flush = func(rows *Rows) error {
		chunks = append(chunks, rows)
		return nil
	}
	b.Column("first").Text("only here")
	for row := range ChunkRows + 1 {
		b.Column("n").Int(int64(row))
		if err := b.EndRow(); err != nil {
			t.Fatal(err)
		}
	}
	rest, err := b.Rows()
	if err != nil || len(chunks) != 1 || chunks[0].N != ChunkRows {
		t.Fatalf("%d chunks, %v", len(chunks), err)
	}
	if got := string(chunks[0].AppendJSON(nil, 0)) + string(rest.AppendJSON(nil, 0)); got != `{"first":"only here","n":0}{"n":65536}` {
		t.Errorf("got %s", got)
	}
}

func TestRowsThatAreCutOffHaveNoSayInTheKinds(t *testing.T) {
	b := NewBuilder(nil)
	b.Column("v").Int(1)
	_ = b.EndRow()
	b.Column("v").Text("Total")
	_ = b.EndRow()
	rows, _ := b.Rows()
	rows.Truncate(1)
	if seen := rows.Column("v").Seen; seen != 1<<cell.TagInt {
		t.Errorf("kinds %b", seen)
	}
}
