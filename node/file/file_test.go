package file

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/flowtest"
	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/internal/flow/proppath"
	"github.com/parqflow/parqflow/node/internal/prop"
	"github.com/parqflow/parqflow/store"
)

// dataFolder is a store for the nodes that use plain files.
type dataFolder struct {
	*store.Store
	t *testing.T
}

func newDataFolder(t *testing.T) dataFolder {
	s, err := store.Open(store.Config{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return dataFolder{s, t}
}

func (d dataFolder) start(properties string) *flowtest.Flow {
	return flowtest.Start(d.t, `[{"id": "in", "type": "test in", "wires": [["n"]]},
		{"id": "n", `+properties+`, "wires": [["out"]]}, {"id": "out", "type": "test out"}]`, d.Store)
}

func (d dataFolder) put(name, text string) {
	d.t.Helper()
	path := filepath.Join(d.Dir(), name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		d.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		d.t.Fatal(err)
	}
}

func (d dataFolder) text(name string) string {
	data, _ := os.ReadFile(filepath.Join(d.Dir(), name))
	return strings.ReplaceAll(string(data), "\r", "")
}

func TestFileAppendsInOrder(t *testing.T) {
	d := newDataFolder(t)
	f := d.start(`"type": "file", "appendNewline": true`)
	want := map[string]string{}
	var tickets []*flow.Ticket
	for i := range 300 {
		name := fmt.Sprint(i/100%2, ".log")
		want[name] += fmt.Sprintln(i)
		tickets = append(tickets, f.Emit("in", value.NewObject("filename", name, "payload", i)))
	}
	for i, ticket := range tickets {
		if err := f.Wait(ticket); err != nil || f.Next("out").Payload() != int64(i) {
			t.Fatalf("message %d: %v", i, err)
		}
	}
	for name, text := range want {
		if got := d.text(name); got != text {
			t.Errorf("%s has %q", name, got)
		}
	}
}

func TestFileNodesStayInTheDataFolder(t *testing.T) {
	d, outside := newDataFolder(t), t.TempDir()
	secret := filepath.Join(outside, "secret")
	if err := os.WriteFile(secret, []byte("kept"), 0o600); err != nil {
		t.Fatal(err)
	}
	d.put(".parqflow/token", "kept")
	names := []string{secret, filepath.Join("..", filepath.Base(outside), "secret"), ".parqflow/token"}
	if os.Symlink(outside, filepath.Join(d.Dir(), "link")) == nil {
		names = append(names, "link/secret")
	}
	for _, properties := range []string{
		`"type": "file"`, `"type": "file", "overwriteFile": true`, `"type": "file", "overwriteFile": "delete"`, `"type": "file in", "sendError": false`,
	} {
		f := d.start(properties)
		for _, name := range names {
			if err := f.Send("in", value.NewObject("filename", name, "payload", "x")); err == nil {
				t.Errorf("%s reached %s", properties, name)
			}
		}
	}
	if data, _ := os.ReadFile(secret); string(data) != "kept" || d.text(".parqflow/token") != "kept" {
		t.Error("a file outside was changed")
	}
}

func TestFileFailuresSayWhatToDo(t *testing.T) {
	d := newDataFolder(t)
	d.put("folder/a", "")
	for _, c := range []struct{ properties, want string }{
		{`"type": "file"`, "there is no filename"},
		{`"type": "file", "filename": "new/a"`, `new/a: its folder does not exist; make it, or turn on "createDir"`},
		{`"type": "file", "filename": "a", "encoding": "cp1252"`, "cannot be written as cp1252"},
		{`"type": "file", "filename": "folder", "overwriteFile": "delete"`, "it is a folder"},
		{`"type": "file in", "filename": "folder", "sendError": false`, "not a plain file"},
	} {
		if err := d.start(c.properties).Send("in", `{"payload": "温"}`); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v", c.properties, err)
		}
	}
}

func TestFileInSplitsLargeFiles(t *testing.T) {
	d := newDataFolder(t)
	text := strings.Repeat("line of 20 °C\n", 2*streamPiece/15) + "end"
	d.put("big.txt", text)
	for format, separator := range map[string]string{"lines": "\n", "stream": ""} {
		f := d.start(`"type": "file in", "filename": "big.txt", "format": "` + format + `"`)
		if err := f.Send("in", `{}`); err != nil {
			t.Fatal(err)
		}
		var pieces []string
		var count any
		for _, m := range f.Take("out") {
			pieces = append(pieces, string(prop.Bytes(m.Payload())))
			count, _ = proppath.MustParse("parts.count").Get(m.Object)
		}
		if strings.Join(pieces, separator) != text || count != int64(len(pieces)) {
			t.Errorf("%s: %d pieces, counted as %v", format, len(pieces), count)
		}
	}
}

func TestFileInRowsAreObjectsToOtherNodes(t *testing.T) {
	d := newDataFolder(t)
	d.put("a.csv", "tag;value\n007;1,5\n")
	f := d.start(`"type": "file in", "filename": "a.csv", "format": "rows"`)
	f.Emit("in", `{}`)
	f.Expect("out", `{"payload": [{"tag": "007", "value": 1.5}]}`)
}
