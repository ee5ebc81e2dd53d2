package store_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"go.uber.org/goleak"

	"github.com/parqflow/parqflow/internal/schema/print"
	"github.com/parqflow/parqflow/internal/testing/testenv"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(childDir); dir != "" {
		os.Exit(runChild(dir))
	}
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("iter.Pull2[...].func1"))
}

// failer is what rapid's T and testing's have in common.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t testing.TB, config store.Config) *store.Store {
	if config.Dir == "" {
		config.Dir = t.TempDir()
	}
	s := must(store.Open(config))
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// request makes a write of "name?options", where the option action is the write's action.
func request(target, body string) (store.Write, error) {
	name, query, _ := strings.Cut(target, "?")
	w := store.Write{Name: name, Template: true, Options: &store.Options{}}
	for option, values := range must(url.ParseQuery(query)) {
		if option == "action" {
			w.Action = map[string]store.Action{"overwrite": store.Overwrite, "create": store.Create}[values[0]]
		} else if err := w.Options.Set(option, values[0]); err != nil {
			return w, err
		}
	}
	rows, err := schema.Decode([]byte(body), schema.Origin{}, &w.Options.Options)
	if err == nil {
		w.Source = rows.Source()
	}
	return w, err
}

func try(s *store.Store, target, body string) (store.Result, error) {
	w, err := request(target, body)
	if err != nil {
		return store.Result{}, err
	}
	return s.Write(context.Background(), w)
}

func post(t failer, s *store.Store, target, body string) store.Result {
	t.Helper()
	result, err := try(s, target, body)
	if err != nil {
		t.Fatalf("%s: %v", target, err)
	}
	return result
}

func counts(r store.Result) string {
	return fmt.Sprintf("%d new, %d replaced, %d same, %d skipped", r.RowsInserted, r.RowsReplaced, r.RowsUnchanged, r.RowsSkipped)
}

func expect[T comparable](t failer, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got:\n%v\nwant:\n%v", got, want)
	}
}

func refused(t failer, err, kind error, words ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got the error %v, want one that is %v", err, kind)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Fatalf("the error %q does not say %q", err, word)
		}
	}
}

// contents is a file as arrow-go reads it.
type contents struct {
	names, types []string
	rows         []map[string]any
	groups       []int64
}

func readWithArrow(path string) (*contents, error) {
	parquet, err := file.OpenParquetFile(path, false)
	if err != nil {
		return nil, err
	}
	defer parquet.Close()
	table, err := must(pqarrow.NewFileReader(parquet, pqarrow.ArrowReadProperties{BatchSize: 1 << 16}, memory.DefaultAllocator)).ReadTable(context.Background())
	if err != nil {
		return nil, err
	}
	defer table.Release()
	c := &contents{rows: make([]map[string]any, table.NumRows())}
	for i := range parquet.NumRowGroups() {
		c.groups = append(c.groups, parquet.RowGroup(i).NumRows())
	}
	for i := range c.rows {
		c.rows[i] = map[string]any{}
	}
	for i, field := range table.Schema().Fields() {
		c.names, c.types = append(c.names, field.Name), append(c.types, field.Type.String())
		row := 0
		for _, values := range table.Column(i).Data().Chunks() {
			for at := range values.Len() {
				if !values.IsNull(at) {
					c.rows[row][field.Name] = valueAt(values, at)
				}
				row++
			}
		}
	}
	return c, nil
}

func valueAt(values arrow.Array, at int) any {
	switch v := values.(type) {
	case *array.String:
		return strings.Clone(v.Value(at))
	case *array.Timestamp:
		return v.Value(at).ToTime(v.DataType().(*arrow.TimestampType).Unit).Format("2006-01-02T15:04:05.999999999")
	}
	return values.GetOneForMarshal(at)
}

func (c *contents) schema() string {
	var parts []string
	for i, name := range c.names {
		parts = append(parts, name+":"+c.types[i])
	}
	return strings.Join(parts, " ")
}

// text has a line for each row, with - for a null.
func (c *contents) text() string {
	var lines []string
	for _, row := range c.rows {
		var cells []string
		for _, name := range c.names {
			if value, ok := row[name]; ok {
				cells = append(cells, fmt.Sprint(value))
			} else {
				cells = append(cells, "-")
			}
		}
		lines = append(lines, strings.Join(cells, " "))
	}
	return strings.Join(lines, "\n")
}

func stored(t failer, s *store.Store, name string) *contents {
	t.Helper()
	c, err := readWithArrow(filepath.Join(s.Dir(), name))
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return c
}

// readAll returns a read as CSV.
func readAll(s *store.Store, name string, q store.Query) (string, error) {
	var text strings.Builder
	out := print.NewWriter(&text, print.CSV)
	for batch, err := range s.Read(context.Background(), name, q) {
		if err == nil {
			err = out.Write(batch)
		}
		if err != nil {
			return "", err
		}
	}
	err := out.Close()
	return strings.TrimSpace(strings.ReplaceAll(text.String(), "\r\n", "\n")), err
}

// visible lists the files that a sync tool would see, and any unfinished ones.
func visible(s *store.Store) string {
	var names []string
	_ = filepath.WalkDir(s.Dir(), func(path string, entry fs.DirEntry, err error) error {
		if name := s.Name(path); err == nil && !entry.IsDir() && (!strings.Contains("/"+name, "/.") || strings.HasSuffix(name, ".part")) {
			names = append(names, name)
		}
		return nil
	})
	return strings.Join(names, " ")
}

func rejectedRows(s *store.Store) string {
	var rows []string
	for r, err := range s.Rejected() {
		rows = append(rows, string(must(r, err).Row)+string(r.Payload))
	}
	return strings.Join(rows, "\n")
}

func python(t testing.TB, dir, script string) string {
	t.Helper()
	command := exec.Command(testenv.Python(t), "-c", script)
	command.Dir = dir
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("python: %v\n%s", err, output)
	}
	return strings.TrimSpace(string(output))
}

func asJSON(v any) string { return string(must(json.Marshal(v))) }
