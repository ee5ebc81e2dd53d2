package file

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/schema"
)

// grownFile returns the payload for a file that had the known text at an earlier report.
func grownFile(t *testing.T, name, known, added string) *fileRows {
	path, text := filepath.Join(t.TempDir(), name), known+added
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	content := fingerprintsOf(strings.NewReader(text), int64(len(text)))[0]
	objects := &objectReading{options: new(schema.Options), refuse: func(err error) { t.Error(err) }}
	return &fileRows{path: path, name: name, report: report{content, int64(len(known))}, onlyNew: true, objects: objects}
}

func TestNewRowsAreReadAsInTheWholeFile(t *testing.T) {
	for _, c := range []struct{ name, known, added string }{
		{"plain.csv", "n,v\n1,1.5\n", "2,2\n3,\n"},
		{"text.csv", "n,v\n1,off\n", "2,2\n3,007\n"},
		{"dates.csv", "t;v\n25/10/2026 01:45;1,5\n", "01/11/2026 01:00;1.250\n02/11/2026 01:00;2\n"},
		{"titles.csv", "Logger 7\n\ntime,temp,flow\n,°C,l/s\n2026-05-01 00:00,1.5,2\n", "2026-05-01 00:01,2,3\n2026-05-01 00:02,3,4\n"},
		{"lines.jsonl", "{\"a\":1,\"b\":{\"c\":1.5}}\n", "{\"a\":2,\"b\":{\"c\":2}}\n{\"a\":3}\n"},
		{"long.csv", "n,v\n" + strings.Repeat("1,1\n", 400_000), "2,2\n3,off\n"},
	} {
		rows := grownFile(t, c.name, c.known, c.added)
		got := string(rows.AppendJSON(nil))
		rows.objects = nil
		whole, _ := rows.Value().([]any)
		if want := string(value.AppendJSON(nil, whole[max(0, len(whole)-2):])); got != want {
			t.Errorf("%s: got %.200s, want %s", c.name, got, want)
		}
	}
}

func TestNewRowsOfALargeFileBecomeObjects(t *testing.T) {
	known := "n,note\n" + strings.Repeat("1,"+strings.Repeat("x", 1021)+"\n", maxRowsInMemory>>10)
	if got := string(grownFile(t, "a.csv", known, "2,y\n").AppendJSON(nil)); got != `[{"n":2,"note":"y"}]` {
		t.Errorf("got %.200s", got)
	}
}

func TestCheckReportsAGrowingFileThatIsStoredAgain(t *testing.T) {
	for _, c := range []struct{ source, reader, next, want string }{
		{"watch", `"format": "rows"`, `"code"`, `whole; set "newRows": true`},
		{"watch", `"format": "utf8"`, `"code"`, "set the format rows"},
		{"watch", `"format": "utf8", "newRows": true`, `"append"`, "set the format rows"},
		{"watch", `"format": "rows", "newRows": true`, `"code", "overwrite"`, "its own file in node"},
		{"watch", `"format": "rows", "newRows": true`, `"code"`, ""},
		{"watch", `"format": "rows", "newRows": false`, `"code"`, ""},
		{"watch", `"format": "utf8", "newRows": false`, `"code"`, ""},
		{"watch", `"format": "rows"`, `"append", "overwrite"`, ""},
		{"watch", `"format": "utf8"`, `"overwrite"`, ""},
		{"inject", `"format": "rows"`, `"code"`, ""},
	} {
		found := flow.Check(fmt.Appendf(nil, `[{"id": "in", "type": %q, "files": "in/", "wires": [["read"]]},
			{"id": "read", "type": "file in", "filename": "in/a.csv", %s, "wires": [[%s]]},
			{"id": "code", "type": "function", "func": "return msg", "wires": [["append"]]},
			{"id": "append", "type": "parquet file", "filename": "a.parquet"},
			{"id": "overwrite", "type": "parquet file", "filename": "b.parquet", "action": "overwrite"}]`, c.source, c.reader, c.next)).Findings
		reported := len(found) == 1 && found[0].Severity == flow.SeverityRisk && strings.Contains(found[0].Message, c.want)
		if c.want == "" && len(found) > 0 || c.want != "" && !reported {
			t.Errorf("%v: %v", c, found)
		}
	}
}
