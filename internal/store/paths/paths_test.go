package paths_test

import (
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/store/paths"
)

func rootsIn(t testing.TB, others ...string) *paths.Roots {
	roots, err := paths.NewRoots(t.TempDir(), others, false)
	if err != nil {
		t.Fatal(err)
	}
	return roots
}

func TestNamesStayInsideTheAllowedFolders(t *testing.T) {
	allowed, outside := t.TempDir(), t.TempDir()
	roots := rootsIn(t, allowed)
	if err := os.Symlink(outside, filepath.Join(roots.Dir(), "link")); err != nil {
		t.Skip("this system makes no links:", err)
	}
	for name, forbidden := range map[string]bool{
		"a/b.parquet": false, "a/../b.parquet": false, filepath.Join(allowed, "b.parquet"): false,
		"../b.parquet": true, ".parqflow/b.parquet": true, "a/.tmp/b.parquet": true, "link/new/b.parquet": true,
		filepath.Join(outside, "b.parquet"): true,
	} {
		if _, err := roots.Resolve(name); errors.Is(err, paths.ErrForbidden) != forbidden || !forbidden && err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestFilesThatDifferInPartitionsOrPlaceholdersShareADataset(t *testing.T) {
	roots := rootsIn(t)
	for name, want := range map[string]string{
		"p/a.parquet": "p/a.parquet", "p/line=A/date=2026-07-13/a.parquet": "p/a.parquet", "p/{line}/a-{_time:%Y}.parquet": "p/*/a-*.parquet",
	} {
		if target, err := roots.Target(name, true); err != nil || target.Name != want || target.MultiFile != (name != want) {
			t.Errorf("%s: got %+v (%v), want %s", name, target, err, want)
		}
	}
	for file, belongs := range map[string]bool{"p/date=2026-07-13/a.parquet": true, "p/a-0001.parquet": true, "p/b.parquet": false, "p/q/a.parquet": false} {
		if paths.Belongs("p/a.parquet", file) != belongs {
			t.Errorf("%s belongs: %t", file, !belongs)
		}
	}
}

func FuzzEscapedTextIsOneVisiblePart(f *testing.F) {
	for _, text := range []string{"..", "a/b", ".hidden", "100%", "k=v", "Käse\xff"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		escaped := paths.Escape(text)
		if back, err := url.PathUnescape(escaped); err != nil || back != text || paths.IsHidden(escaped) || strings.ContainsAny(escaped, `/\=*`) {
			t.Errorf("%q became %q", text, escaped)
		}
	})
}

func FuzzTargetLiesInTheDataFolder(f *testing.F) {
	roots := rootsIn(f)
	f.Add("p/{t:%Y/%m}/../date=1/{part}.parquet")
	f.Fuzz(func(t *testing.T, name string) {
		if target, err := roots.Target(name, true); err == nil {
			if _, inside := paths.Within(roots.Dir(), target.Lock()); !inside {
				t.Errorf("%q is locked at %s", name, target.Lock())
			}
		}
	})
}
