package download

import (
	"errors"
	"testing"

	"github.com/parqflow/parqflow/schema"
)

func FuzzParameters(f *testing.F) {
	for name, text := range map[string]string{
		"limit": "-1", "offset": "5", "columns": `a,"b,c"`, "from": "2026-07-13T08:00:00 02:00", "to": "2026-07-13", "format": "CSV", "key": "",
	} {
		f.Add(name, text)
	}
	f.Fuzz(func(t *testing.T, name, text string) {
		var q Request
		err := q.Set(name, text)
		_, known := formats[q.Format]
		if err != nil && !errors.Is(err, schema.ErrMalformed) || err == nil && (q.Query.Limit < 0 || q.Query.Offset < 0 || q.Format != "" && !known) {
			t.Errorf("got %+v, %v", q, err)
		}
	})
}
