package store_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/textblock"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

// keptRows hides a stream's type, so that the store leaves its chunks alone.
type keptRows struct{ schema.Source }

// The store gives the memory of a stream's early chunks to its later ones. Under the race detector it is overwritten too.
func TestReusingTheMemoryOfAStreamChangesNoRow(t *testing.T) {
	defer func(size int) { textblock.Size = size }(textblock.Size)
	textblock.Size = 16 << 10
	const rows, padding = 12_000, 800 // past what a stream reads before it gives any rows
	keys := map[string]func(r *rand.Rand, row int) int{
		"rising":    func(_ *rand.Rand, row int) int { return row },
		"jittering": func(r *rand.Rand, row int) int { return row + r.IntN(40) },
		"scattered": func(r *rand.Rand, row int) int { return r.IntN(rows) },
	}
	for name, key := range keys {
		var text strings.Builder
		text.WriteString("n,site,reading,note\n")
		r := rand.New(rand.NewPCG(1, 2))
		for row := range rows {
			fmt.Fprintf(&text, "%d,site%d,%d.5,%s\n", key(r, row), row/5000, row, strings.Repeat("x", padding*(1-row/11_000)))
		}
		for _, options := range []string{"", "key=n", "key=site,n&partition=site"} {
			var files [2]string
			for i := range files {
				s := open(t, store.Config{})
				w := must(request("a.parquet?compression=snappy&rowGroupRows=700&"+options, "{}"))
				stream := must(schema.Open(strings.NewReader(text.String()), int64(text.Len()), schema.Origin{}, &w.Options.Options))
				w.Source = []schema.Source{stream, keptRows{stream}}[i]
				must(s.Write(t.Context(), w))
				_ = stream.Close()
				files[i] = must(readAll(s, "a.parquet", store.Query{}))
			}
			if files[0] != files[1] || len(files[0]) < rows {
				t.Errorf("%s keys with %q: the rows differ", name, options)
			}
		}
	}
}
