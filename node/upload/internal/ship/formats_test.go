package ship

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/parqflow/parqflow/internal/order"
)

// The late file has the key id. Its row 1 came from a retained message, and its row 2 from a live one.
func TestIfAbsentRowsOfVersion1StillYield(t *testing.T) {
	to := t.TempDir()
	g := newGateway(t, to, keepNone).start()
	g.ship("vat.parquet?key=id", `[{"id": 1, "v": "shipped"}, {"id": 2, "v": "shipped"}]`)
	g.stop()
	if err := os.WriteFile(g.path("vat.parquet"), must(os.ReadFile(filepath.Join("testdata", "late-v1.parquet"))), 0o666); err != nil {
		t.Fatal(err)
	}
	g.start().drain()
	expectRows(t, to+"/vat.parquet", "{id:1,v:shipped} {id:2,v:late}")
}

func TestATombstoneOfVersion1IsRead(t *testing.T) {
	for tombstone, want := range map[string]string{
		`{"version":1,"notes":{"held":{"inbox/":"BwAB"}}}`: "{id:3} {id:3}", // it held entry 7
		`{"version":1,"key":["id"],"notes":{}}`:            "{id:2} {id:3}",
	} {
		g := newGateway(t, t.TempDir(), keepNone).start()
		g.ship("vat.parquet", `{"id": 1}`)
		g.stop()
		if err := os.WriteFile(g.path(".parqflow/evicted/3b8b24d253f392554b67e9ab.json"), []byte(tombstone), 0o666); err != nil {
			t.Fatal(err)
		}
		g.write("vat.parquet", `{"id": 2}`, logged(order.Position{Count: 7}, true))
		g.write("vat.parquet", `[{"id": 3}, {"id": 3}]`)
		expectRows(t, g.path("vat.parquet"), want)
	}
}
