package watch

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"
)

// folder is a watcher whose scans the test makes itself.
type folder struct {
	watcher
	t       *testing.T
	root    string
	changes []string
	err     error
}

func newFolder(t *testing.T, config Config) *folder {
	f := &folder{t: t, root: t.TempDir()}
	config.Known = map[string]string{}
	config.Resolve = func(name string) (string, error) { return filepath.Join(f.root, name), nil }
	config.Status = func(_ int, err error) { f.err = err }
	config.Report = func(c Change) error {
		text := fmt.Sprint(filepath.ToSlash(c.Name), " ", c.Size)
		if c.Version == "" {
			text = filepath.ToSlash(c.Name) + " gone"
		}
		f.changes = append(f.changes, text)
		return nil
	}
	f.Config = config
	return f
}

func (f *folder) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *folder) write(name, text string) {
	path := filepath.Join(f.root, name)
	f.must(os.MkdirAll(filepath.Dir(path), 0o777))
	f.must(os.WriteFile(path, []byte(text), 0o600))
}

// expect scans after so much time has passed.
func (f *folder) expect(later time.Duration, want ...string) {
	f.t.Helper()
	for key, seen := range f.pending {
		f.pending[key] = observation{seen.version, seen.since.Add(-later)}
	}
	f.changes = nil
	f.scan(f.t.Context())
	if !slices.Equal(f.changes, want) {
		f.t.Fatalf("got %q, want %q (%v)", f.changes, want, f.err)
	}
}

func TestAFileIsReportedOnceItHasBeenQuiet(t *testing.T) {
	f := newFolder(t, Config{Names: []string{"in/"}, Settle: time.Hour})
	f.expect(0)
	f.write("in/a.csv", "1")
	f.expect(0)
	f.write("in/a.csv", "12")
	f.expect(time.Hour)
	f.expect(time.Hour, "in/a.csv 2")
	f.expect(time.Hour)
	f.must(os.Remove(filepath.Join(f.root, "in/a.csv")))
	f.expect(0, "in/a.csv gone")
	f.expect(0)
}

func TestAFileThatIsStillOpenWaits(t *testing.T) {
	if runtime.GOOS != "linux" && runtime.GOOS != "windows" {
		t.Skip("this system does not tell")
	}
	f := newFolder(t, Config{Names: []string{"."}, Settle: time.Hour})
	file, err := os.Create(filepath.Join(f.root, "slow.csv"))
	f.must(err)
	f.expect(0)
	f.expect(time.Hour)
	f.must(file.Close())
	f.expect(0, "slow.csv 0")
}

func TestWhichFilesCountAndInWhatOrder(t *testing.T) {
	f := newFolder(t, Config{Names: []string{"in"}, Recursive: true, Patterns: []string{"*.CSV", "*.part"}})
	for i, name := range []string{"z.csv", "day/b.Csv", "a.csv", "a.txt", ".hidden.csv", "~$lock.csv", "a.csv.part", ".tmp/c.csv"} {
		f.write("in/"+name, "1")
		f.must(os.Chtimes(filepath.Join(f.root, "in", name), time.Time{}, time.Unix(int64(1000+i), 0)))
	}
	f.expect(0, "in/day 0", "in/z.csv 1", "in/day/b.Csv 1", "in/a.csv 1")
}

func TestAFolderThatIsAwayKeepsItsFiles(t *testing.T) {
	f := newFolder(t, Config{Names: []string{"share"}})
	f.write("share/a", "1")
	f.expect(0, "share/a 1")
	f.must(os.Rename(filepath.Join(f.root, "share"), filepath.Join(f.root, "away")))
	f.expect(0)
	if f.err == nil {
		t.Error("the missing folder is not reported")
	}
	f.must(os.Rename(filepath.Join(f.root, "away"), filepath.Join(f.root, "share")))
	f.expect(0)
}

func TestANamedFileIsReportedAtEachChange(t *testing.T) {
	f := newFolder(t, Config{Names: []string{"log.txt"}, Settle: time.Hour})
	f.expect(0)
	f.write("log.txt", "1")
	f.expect(0, "log.txt 1")
	f.write("log.txt", "12")
	f.expect(0, "log.txt 2")
}

func TestNotificationsBringTheScanForward(t *testing.T) {
	f := newFolder(t, Config{Names: []string{"."}})
	defer func(usual time.Duration) { rescanInterval = usual }(rescanInterval)
	rescanInterval = time.Hour
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	f.Status = func(int, error) {
		if len(f.changes) > 0 {
			stop()
		} else {
			f.write("a", "1")
		}
	}
	Run(ctx, f.Config)
	if len(f.changes) == 0 {
		t.Error("the file was not seen before the rescan")
	}
}

func TestKeysHoldAnyName(t *testing.T) {
	for _, name := range []string{"a b%20.csv", "M\xe4rz 100%.csv"} {
		if got := NameOf(Key(name)); got != name {
			t.Errorf("%q came back as %q", name, got)
		}
	}
}
