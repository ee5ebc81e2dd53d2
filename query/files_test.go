package query_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/query/pinned"
	"github.com/parqflow/parqflow/query"
	"github.com/parqflow/parqflow/store"
)

// countingFS counts the Parquet files that are opened and closed.
type countingFS struct {
	disk.FS
	opened, closed atomic.Int64
}

type countedFile struct {
	disk.File
	closed *atomic.Int64
}

func (c *countingFS) OpenFile(name string, flag int) (disk.File, error) {
	file, err := c.FS.OpenFile(name, flag)
	if err != nil || filepath.Ext(name) != ".parquet" {
		return file, err
	}
	c.opened.Add(1)
	return countedFile{file, &c.closed}, nil
}

func (f countedFile) Close() error {
	f.closed.Add(1)
	return f.File.Close()
}

const hourlyFiles = 100

// hourly writes small files in which series a has n = the hour. Series b ends in hour 3, and c has no n after hour 50.
// The reader shares only the folder with the writer.
func hourly(t *testing.T) (reader, writer bed, fsys *countingFS) {
	writer, fsys = open(t, query.Limits{}), &countingFS{FS: disk.OS}
	var rows strings.Builder
	rows.WriteString("t,id,n\n")
	for hour := range hourlyFiles {
		at := time.Date(2026, 7, 1, hour, 0, 0, 0, time.UTC).Format(time.RFC3339)
		fmt.Fprintf(&rows, "%s,a,%d\n", at, hour)
		if hour <= 3 {
			fmt.Fprintf(&rows, "%s,b,%d\n", at, hour)
		}
		if hour <= 50 {
			fmt.Fprintf(&rows, "%s,c,%d\n", at, hour)
		} else {
			fmt.Fprintf(&rows, "%s,c,\n", at)
		}
	}
	writer.write("m.parquet?key=t,id&partition=hour", rows.String())
	_ = filepath.WalkDir(writer.Store().Dir(), func(path string, _ fs.DirEntry, _ error) error { return os.Chtimes(path, epoch, epoch) })
	s, err := store.Open(store.Config{Dir: writer.Store().Dir(), FS: fsys})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = s.Close()
		if left := fsys.opened.Load() - fsys.closed.Load(); left != 0 {
			t.Errorf("%d files were left open", left)
		}
	})
	return bed{t, query.New(s, query.Limits{})}, writer, fsys
}

func hourlyFile(b bed, hour int) string {
	return filepath.Join(b.Store().Dir(), fmt.Sprintf("date=2026-07-%02d", 1+hour/24), fmt.Sprintf("hour=%02d", hour%24), "m.parquet")
}

const latestOfEach = "m.parquet?latest=true&by=id&columns=id,n&order=asc"

func TestSeriesThatWereReadAheadFollowTheirFiles(t *testing.T) {
	b, writer, _ := hourly(t)
	const last, ids = "m.parquet?select=last(n)&by=id", "SHOW TAG VALUES FROM m WITH KEY = id"
	b.expect(last, "t,id,last 2026-07-05T03:00:00Z,a,99 2026-07-01T03:00:00Z,b,3 2026-07-03T02:00:00Z,c,50")
	b.expect(latestOfEach, "id,n b,3 c, a,99", ids, "key,value id,a id,b id,c")
	writer.write("m.parquet?partition=hour", "t,id,n\n2026-07-02T05:30:00Z,d,7")
	if err := os.Remove(hourlyFile(b, 3)); err != nil {
		t.Fatal(err)
	}
	b.expect(latestOfEach, "id,n b,2 d,7 c, a,99", ids, "key,value id,a id,b id,c id,d")
}

func TestRequestsThatComeTogetherReadEachFooterOnce(t *testing.T) {
	b, _, fsys := hourly(t)
	var requests sync.WaitGroup
	for range 3 {
		requests.Go(func() { b.expect("SHOW MEASUREMENTS", "name m") })
		requests.Go(func() { b.expect("m.parquet?select=count(n)&from=2027-01-01", "count") })
	}
	requests.Wait()
	if opened := fsys.opened.Load(); opened != hourlyFiles {
		t.Errorf("%d files were opened %d times", hourlyFiles, opened)
	}
}

func TestOneOfManySmallFilesFailsOnlyItsOwnTime(t *testing.T) {
	for name, damage := range map[string]func(data []byte){
		"pages":  func(data []byte) { clear(data[4:100]) },
		"footer": func(data []byte) { clear(data[len(data)-4:]) },
	} {
		t.Run(name, func(t *testing.T) {
			b, _, _ := hourly(t)
			b.expect("m.parquet?select=sum(n)&by=id", "id,sum a,4950 b,6 c,1275")
			data, _ := os.ReadFile(hourlyFile(b, 40))
			damage(data)
			if err := os.WriteFile(hourlyFile(b, 40), data, 0o666); err != nil {
				t.Fatal(err)
			}
			b.refuses(store.ErrDamaged, "m.parquet?select=max(n)&by=id", "date=2026-07-02/hour=16")
			b.expect("m.parquet?select=sum(n)&by=id&from=2026-07-03", "id,sum a,3822 c,147", latestOfEach+"&from=2026-07-03", "id,n c, a,99")
		})
	}
}

func TestAPinnedSnapshotServesOnlyItsOwnNameAndContext(t *testing.T) {
	b, writer, _ := hourly(t)
	snapshot, err := b.Store().Snapshot(t.Context(), "m.parquet", time.Time{}, time.Time{})
	if err != nil {
		t.Fatal(err)
	}
	writer.write("m.parquet?partition=hour", "t,id,n\n2026-08-01T00:00:00Z,a,100")
	writer.write("other.parquet", "n\n7")
	var request query.Request
	_ = request.Set("select", "sum(n)")
	for name, want := range map[string]string{"m.parquet": "sum 6231", "other.parquet": "sum 7"} {
		if got, err := text(b.Read(pinned.With(t.Context(), "m.parquet", snapshot), name, request)); got != want || err != nil {
			t.Errorf("%s: got %s %v, want %s", name, got, err, want)
		}
	}
	b.expect("m.parquet?select=sum(n)", "sum 6331")
}
