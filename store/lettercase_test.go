package store_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/store"
)

// caseBlind finds a name in any letter case and keeps the first spelling, as macOS and Windows do.
type caseBlind struct{ disk.FS }

func (c caseBlind) find(name string) string {
	if filepath.Dir(name) == name {
		return name
	}
	dir, base := c.find(filepath.Dir(name)), filepath.Base(name)
	entries, _ := os.ReadDir(dir)
	if at := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), base) }); at >= 0 {
		base = entries[at].Name()
	}
	return filepath.Join(dir, base)
}

func (c caseBlind) OpenFile(name string, flag int) (disk.File, error) {
	return c.FS.OpenFile(c.find(name), flag)
}
func (c caseBlind) Mkdir(name string) error                    { return c.FS.Mkdir(c.find(name)) }
func (c caseBlind) Rename(from, to string) error               { return c.FS.Rename(c.find(from), c.find(to)) }
func (c caseBlind) Remove(name string) error                   { return c.FS.Remove(c.find(name)) }
func (c caseBlind) Stat(name string) (fs.FileInfo, error)      { return c.FS.Stat(c.find(name)) }
func (c caseBlind) ReadDir(name string) ([]fs.DirEntry, error) { return c.FS.ReadDir(c.find(name)) }
func (c caseBlind) SyncDir(name string) error                  { return c.FS.SyncDir(c.find(name)) }

func TestValuesThatDifferInCaseKeepTheirOwnFilesOnADiskThatIgnoresIt(t *testing.T) {
	for target, names := range map[string][3]string{
		"p.parquet?partition=unit": {"unit=mW/p.parquet", "unit=%4D%57/p.parquet", "unit=%6Dw/p.parquet"},
		"p-{unit}.parquet?":        {"p-mW.parquet", "p-%4D%57.parquet", "p-%6Dw.parquet"},
	} {
		dir := t.TempDir()
		expect := func(rows string, want ...string) {
			t.Helper()
			s := open(t, store.Config{Dir: dir, FS: caseBlind{disk.OS}})
			got := post(t, s, target+"&action=overwrite", rows).Files
			if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
				t.Errorf("%s went to %v, want %v", rows, got, want)
			}
		}
		expect(`{"unit":"mW","v":1}{"unit":"MW","v":2}`, names[0], names[1])
		expect(`{"unit":"mw","v":3}`, names[2])
		expect(`{"unit":"MW","v":4}{"unit":"mW","v":5}`, names[0], names[1])
	}
}
