package disk_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/parqflow/parqflow/internal/disk"
)

func TestMappedFileFollowsItsWritersAndOutlivesBeingEmptied(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	file, err := disk.OS.OpenFile(path, os.O_RDWR|os.O_CREATE)
	if err != nil {
		t.Fatal(err)
	}
	mapped := disk.Mapped(file, 3)
	defer mapped.Close()
	for _, want := range []string{"", "one", "two", "", "new"} {
		if err := os.WriteFile(path, []byte(want), 0o666); err != nil {
			t.Fatal(err)
		}
		got := make([]byte, 3)
		if n, _ := mapped.ReadAt(got, 0); string(got[:n]) != want {
			t.Errorf("it reads %q, not %q", got[:n], want)
		}
	}
}
