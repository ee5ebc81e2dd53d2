package view

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/store/internal/catalog"
)

// watchedFS calls afterStat before a Stat returns.
type watchedFS struct {
	disk.FS
	afterStat func()
}

func (w *watchedFS) Stat(name string) (fs.FileInfo, error) {
	defer w.afterStat()
	return w.FS.Stat(name)
}

// oldFolder returns views that know one folder, which has not changed for a day.
func oldFolder(t *testing.T) (v *Views, fsys *watchedFS, f *folder, dir string) {
	dir, yesterday := t.TempDir(), time.Now().Add(-24*time.Hour)
	if err := os.Chtimes(dir, yesterday, yesterday); err != nil {
		t.Fatal(err)
	}
	fsys, f = &watchedFS{FS: disk.OS}, newFolder(nil)
	f.dirs.stat(disk.OS, dir)
	return &Views{Catalog: &catalog.Catalog{FS: fsys}}, fsys, f, dir
}

func TestListingsThatWaitTogetherShareACheck(t *testing.T) {
	v, fsys, f, _ := oldFolder(t)
	stats := 0
	fsys.afterStat = func() { stats++ }
	first, second := v.asked.Add(1), v.asked.Add(1)
	if !v.holds(f, first) || !v.holds(f, second) || stats != 1 {
		t.Errorf("two listings took %d checks", stats)
	}
	if !v.holds(f, v.asked.Add(1)) || stats != 2 {
		t.Error("a later listing took no check of its own")
	}
}

func TestACheckDoesNotServeAListingThatCameDuringIt(t *testing.T) {
	v, fsys, f, dir := oldFolder(t)
	var later uint64
	fsys.afterStat = func() {
		fsys.afterStat = func() {}
		if err := os.WriteFile(filepath.Join(dir, "new.parquet"), nil, 0o666); err != nil {
			t.Error(err)
		}
		later = v.asked.Add(1)
	}
	if !v.holds(f, v.asked.Add(1)) {
		t.Fatal("the folder had not changed when it was checked")
	}
	if v.holds(f, later) {
		t.Error("a listing missed a file that was there before it")
	}
}
