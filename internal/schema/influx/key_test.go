package influx

import (
	"fmt"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/schema"
)

// fitted passes SQL replies, as the parts of one, through a guard, and returns the last one's rows or the first error.
func fitted(t *testing.T, key string, series bool, replies ...string) string {
	shape, o := Shape{Series: series, Guard: &KeyGuard{}}, &schema.Options{Key: strings.Split(key, ",")}
	var got string
	for _, reply := range replies {
		table, err := NewSQLReader(strings.NewReader(strings.ReplaceAll(reply, "@", `"time":"1970-01-01T00:00:0`))).Next()
		if err != nil {
			t.Fatal(err)
		}
		table.InferTags(func(column string) bool { return column == "note" })
		result := &Result{}
		result.Add(table)
		rows, err := result.Rows(shape, o)
		if err == nil {
			_, err = rows.Bind(nil, o)
		}
		if err != nil {
			return err.Error()
		}
		got = fmt.Sprint(shown(t, rows, o)[1:])
	}
	return strings.ReplaceAll(got, `"`, "")
}

func TestKeysAreGuarded(t *testing.T) {
	const north, south, none = `{@1","a":"x","site":"N"}`, `{@1","a":"x","site":"S"}`, `{@1","a":"x"}`
	for name, c := range map[string]struct {
		key     string
		series  bool
		replies []string
		want    string
	}{
		"two series with one key":     {"time,a", false, []string{north + south}, "lacks site"},
		"in two parts of a reply":     {"time,a", false, []string{north, south}, "lacks site"},
		"one of them without the tag": {"time,a", false, []string{none, south}, "lacks site"},
		"the same part again":         {"time,a", false, []string{north, north}, "site:N"},
		"series that never meet":      {"time,a", false, []string{north + `{@2","a":"x","site":"S"}`}, "site:S"},
		"a tag that some rows lack":   {"time,a,site", false, []string{north + none}, "a:x,site:}]"},
		"a tag that came later":       {"time,a,site", false, []string{none}, "a:x,site:}]"},
		"a tag in the wrong case":     {"time,a,Site", false, []string{north}, `did you mean "site"`},
		"no tag that there is":        {"time,b", false, []string{none}, `"b"`},
		"the wrong time":              {"_time,a", false, []string{none}, `"_time"`},
		"series leaves out fields":    {"time,series", true, []string{`{@1","z":"a b","note":"n","series":"s","a":"=,"}`}, `series:a=\\=\\,,series=s,z=a\\ b,z:a b,note:n,series_1:s`},
		"series tells all apart":      {"time,series", true, []string{north + south + none}, "series:a=x,a:x,site:null"},
	} {
		if got := fitted(t, c.key, c.series, c.replies...); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
