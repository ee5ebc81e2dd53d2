package loaded

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/order"
)

// run gives rows, a letter each, as the load at a position. It starts from the disk, and returns the rows to write.
func run(dir string, position uint64, rows string) (written string, err error) {
	digests := make([]uint64, len(rows))
	for i := range rows {
		digests[i] = uint64(rows[i])
	}
	receipt := order.Receipt{Position: order.Position{Epoch: 1, Count: position}}
	c, err := NewFolder(disk.OS, dir).NewLoad("file").Compare("target", receipt, digests)
	if err != nil {
		return "", err
	}
	for i, repeated := range c.Repeated {
		if !repeated {
			written += rows[i : i+1]
		}
	}
	return written, c.Finish()
}

func TestARowBelongsToTheFirstLoadThatGaveIt(t *testing.T) {
	type step struct {
		position      uint64
		rows, written string
	}
	for name, steps := range map[string][]step{
		"growth":      {{1, "ab", "ab"}, {2, "abca", "ca"}, {3, "dacba", "d"}},
		"replay":      {{1, "a", "a"}, {2, "ab", "b"}, {1, "a", "a"}, {2, "ab", "b"}, {3, "abc", "c"}},
		"late retry":  {{1, "a", "a"}, {3, "abc", "bc"}, {2, "ab", ""}, {4, "abcd", "d"}},
		"coming back": {{1, "a", "a"}, {2, "b", "b"}, {3, "a", "a"}},
	} {
		dir := t.TempDir()
		for _, s := range steps {
			if written, err := run(dir, s.position, s.rows); written != s.written || err != nil {
				t.Errorf("%s: %v wrote %q (%v)", name, s, written, err)
			}
		}
	}
}

func TestAWriteThatIsTriedAgainCountsOnce(t *testing.T) {
	dir := t.TempDir()
	if _, err := run(dir, 1, "a"); err != nil {
		t.Fatal(err)
	}
	load := NewFolder(disk.OS, dir).NewLoad("file")
	receipt := order.Receipt{Position: order.Position{Epoch: 1, Count: 2}, Serial: 7}
	for range 2 {
		if c, err := load.Compare("target", receipt, []uint64{'a'}); err != nil || !c.Repeated[0] {
			t.Fatalf("the row counts as new (%v)", err)
		}
	}
}

func TestADamagedRecordLosesNoRowAndANewerOneIsRefused(t *testing.T) {
	dir := t.TempDir()
	if _, err := run(dir, 1, "a"); err != nil {
		t.Fatal(err)
	}
	records, _ := filepath.Glob(filepath.Join(dir, "file-*"))
	replace := func(data []byte) {
		if err := os.WriteFile(records[0], data, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	newer := appendNumbers([]byte(magic), version+1)
	replace(appendNumbers(newer, 0))
	if written, err := run(dir, 2, "ab"); written != "ab" || err != nil {
		t.Errorf("after damage it wrote %q (%v)", written, err)
	}
	replace(appendNumbers(newer, xxhash.Sum64(newer)))
	if _, err := run(dir, 3, "abc"); err == nil || !strings.Contains(err.Error(), "newer parqflow") {
		t.Errorf("a newer record gave %v", err)
	}
}
