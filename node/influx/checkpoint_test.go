package influx

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/parqflow/parqflow/internal/disk"
)

func FuzzCheckpoint(f *testing.F) {
	f.Add([]byte(`{"version": 1, "job": "5f", "from": "2026-07-01T00:00:00Z", "through": "2026-07-13T06:00:00.5Z"}`))
	f.Add([]byte(`{"version": 1, "through": "2026-07-13T06:00:00Z"}`))
	f.Add([]byte(`{"version": 1, "from": "2026-07-01T00:00:00Z", "through": "9026-07-13T06:00:00Z"}`))
	file := &checkpointFile{fsys: disk.OS, path: filepath.Join(f.TempDir(), "n.json")}
	f.Fuzz(func(t *testing.T, data []byte) {
		must(t, os.WriteFile(file.path, data, 0o600))
		if file.load() == nil && (!isInfluxTime(file.From) || !isInfluxTime(file.Through) || file.Through.Before(file.From)) {
			t.Errorf("it took %+v", file.checkpoint)
		}
	})
}
