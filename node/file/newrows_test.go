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
	objects := &objectReading{options: new(schema.Options), refuse: func(err error) { t.Error(err) }, warn: func(note string) { t.Log(note) }}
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

func TestADamagedLineRefusesNoLaterRow(t *testing.T) {
	utf16 := func(text string) string { return strings.Join(strings.Split(text, ""), "\x00") + "\x00" }
	const csv, json, want = "8,8.5\n9,9.5\n", `{"n":8,"v":8.5}` + "\n" + `{"n":9,"v":9.5}` + "\n", `[{"n":8,"v":8.5},{"n":9,"v":9.5}]`
	for _, c := range []struct{ name, known, added string }{
		{"joined.csv", "n,v\n1,1.5\n2,2.3,3.5\n", csv},
		{"several.csv", "Logger 7\r\n\r\nn,v\r\n1,1.5\r\n2,2.3,3.5\r\n4,4.5\r\n\x00\x00\x005,5.5\r\n6,6.5\r\n", csv},
		{"zeros.csv", "n,v\n1,1.5\n2,\x00\x00\x003,3.5\n4,4.5\n", csv},
		{"quote.csv", "n,v\n1,1.5\n\"2,2.5\n", csv},
		{"long.csv", "n,v\n" + strings.Repeat("1,1.5\n", 400_000) + "2,2.3,3.5\n" + strings.Repeat("4,4.5\n", 400_000), csv},
		{"wide.csv", "\xff\xfe" + utf16("n,v\n1,1.5\n2,2.3,3.5\n4,4.5\n"), utf16(csv)},
		{"joined.jsonl", `{"n":1,"v":1.5}` + "\n" + `{"n":2,{"n":3,"v":3.5}` + "\n", json},
		{"cut.jsonl", `{"n":1,"v":1.5}` + "\n" + `{"n":2,` + "\n" + `{"n":3,"v":3.5}` + "\n", json},
		{"last.jsonl", `{"n":1,"v":1.5}` + "\n" + `{"n":2,` + "\n", json},
	} {
		if got := string(grownFile(t, c.name, c.known, c.added).AppendJSON(nil)); got != want {
			t.Errorf("%s: got %.200s", c.name, got)
		}
	}
	if got := string(grownFile(t, "a.lp", "m v=1.5 1\nm v=m v=2.5 2\n", "\x00\x00m v=9.5 9\n").AppendJSON(nil)); strings.Count(got, `"v":`) != 1 || !strings.Contains(got, `:"m"`) || !strings.Contains(got, `"v":9.5`) {
		t.Errorf("line protocol: got %s", got)
	}
	if got := string(grownFile(t, "a.csv", "n,v\n1,a\n2,\"b\n", "c\"\n").AppendJSON(nil)); !strings.Contains(got, `{"n":2,"v":"b\nc"}`) {
		t.Errorf("a row of two lines: got %s", got)
	}
	if _, err := grownFile(t, "a.csv", "n,v\n1,1.5\n2,2.3,3.5\n4,4.5\n", "5,5.6,6.5\n").addedValue(); err == nil || !strings.Contains(err.Error(), "line 5 ") {
		t.Errorf("a new damaged line: got %v", err)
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
