package web_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/store"
)

func TestRejectedRowsAreHandledOneCauseAtATime(t *testing.T) {
	bed := start(t, testbed.Config{})
	for _, file := range []string{"a", "plant/b"} {
		bed.Expect(200, "POST", "/data/"+file+".parquet?key=id", `{"id":1,"v":1.5,"w":1.5}`)
		bed.Expect(422, "POST", "/data/"+file+".parquet", `[{"id":2,"v":"bad"},{"id":3,"v":"worse"},{"id":4,"w":"bad"}]`)
	}
	var causes []store.Cause
	if err := json.Unmarshal(bed.Expect(200, "GET", "/_api/rejected/summary?target=a.parquet", "").Body, &causes); err != nil {
		t.Fatal(err)
	}
	if len(causes) != 2 || causes[0].Field != "v" || causes[0].Count != 2 || causes[1].Count != 1 {
		t.Fatalf("causes: %+v", causes)
	}
	for args, want := range map[string]int{"summary": 4, "list --all": 6, "list --cause w": 2, "list --target plant --cause v": 2} {
		if out := bed.Run(strings.Fields("rejected " + args)...); strings.Count(out, "\n") != want {
			t.Errorf("%s prints\n%s", args, out)
		}
	}
	for _, query := range []string{"cause=", "cuase=v", "all=false", "cause=%zz"} {
		bed.Expect(400, "POST", "/_api/discard?"+query, "")
	}

	expectMention(t, bed.Expect(200, "POST", "/_api/retry?onInvalid=null&cause="+causes[0].ID, ""), `"stored":2,"kept":0`)
	expectMention(t, bed.Run("rejected", "retry", "--cause", "w", "--target", "plant/b.parquet", "--set", "onInvalid=null"), `"stored":1,"kept":0`)
	expectMention(t, bed.Expect(200, "POST", "/_api/discard?target=plant", ""), `"discarded":2`)
	expectMention(t, bed.Expect(200, "GET", "/_api/rejected", ""), causes[1].ID)
	expectMention(t, bed.Run("rejected", "discard", "--all"), `"discarded":1`)
	expectBody(t, bed.Expect(200, "GET", "/_api/rejected/summary", ""), `[]`)
}

func TestEachCauseHasTheKindOfItsRemedy(t *testing.T) {
	bed := start(t, testbed.Config{})
	for name, c := range map[string]struct{ options, rows, kind string }{
		"word":   {"types=v:double", `{"id":1,"v":"off"}`, "word"},
		"nan":    {"", `{"id":1,"v":NaN}`, "word"},
		"half":   {"types=v:int32", `{"id":1,"v":1.5}`, "narrow"},
		"huge":   {"types=v:int32", `{"id":1,"v":9000000000}`, "narrow"},
		"truth":  {"types=v:boolean", `{"id":1,"v":"maybe"}`, "value"},
		"time":   {"types=v:timestamp", `{"id":1,"v":"soon"}`, "spelling"},
		"keyed":  {"key=id", `{"v":1}`, "key"},
		"double": {"key=id", `{"id":1,"v":1},{"id":1,"v":2}`, "displaced"},
	} {
		bed.Expect(200, "POST", "/data/"+name+".parquet?"+c.options, `[{"id":0},`+c.rows+`]`)
		expectMention(t, bed.Expect(200, "GET", "/_api/rejected/causes?search="+name+".parquet", ""), `"kind":"`+c.kind+`"`)
	}
}
