package httpio

import (
	"fmt"
	"testing"
)

func TestPatterns(t *testing.T) {
	for _, c := range []struct{ pattern, path, want string }{
		{"/in", "/in", "[]"},
		{"in", "/IN/", "[]"},
		{"/in/", "/in", "[]"},
		{"/in", "/inn", "no"},
		{"/", "/", "[]"},
		{"/a.b", "/axb", "no"},
		{"/data/*", "/data/plant/vat%201.parquet", "[plant/vat%201.parquet]"},
		{"/data/*", "/data", "no"},
		{"/tank/:id", "/tank/T1/", "[T1]"},
		{"/tank/:id", "/tank/T1/x", "no"},
		{"/tank/:id?", "/tank", "[]"},
		{`/tank/:id(\d+)`, "/tank/12", "[12]"},
		{`/tank/:id(\d+)`, "/tank/T1", "no"},
		{"/:site/:name.:format", "/north/vat.csv", "[north vat csv]"},
		{"/:site/*/last", "/north/a/b/last", "[north a/b]"},
	} {
		pattern, err := ParsePattern(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		got := "no"
		if parameters, ok := pattern.Match(c.path); ok {
			got = fmt.Sprint(parameters)
		}
		if got != c.want {
			t.Errorf("%s on %s: got %s, want %s", c.pattern, c.path, got, c.want)
		}
	}
}

func FuzzPattern(f *testing.F) {
	f.Add(`/:a(\d+)?/*.:b`, "/1/x/y.z")
	f.Add("/:a([)", "/")
	f.Fuzz(func(t *testing.T, text, path string) {
		if pattern, err := ParsePattern(text); err == nil {
			if parameters, ok := pattern.Match(path); ok && len(parameters) != len(pattern.Names) {
				t.Errorf("%d parameters for the names %q", len(parameters), pattern.Names)
			}
		}
	})
}
