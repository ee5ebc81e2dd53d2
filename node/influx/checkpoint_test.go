package influx

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/parqflow/parqflow/internal/disk"
)

func TestACheckpointOfVersion1IsRead(t *testing.T) {
	file := &checkpointFile{fsys: disk.OS, path: filepath.Join(t.TempDir(), "n.json")}
	must(t, os.WriteFile(file.path, []byte(`{"version": 1, "job": "5f", "from": "2026-07-01T00:00:00Z", "through": "2026-07-13T06:00:00.5Z"}`), 0o600))
	must(t, file.load())
	if file.Job != "5f" || timeText(file.From) != "2026-07-01T00:00:00Z" || timeText(file.Through) != "2026-07-13T06:00:00.5Z" {
		t.Errorf("got %+v", file.checkpoint)
	}
}

func TestAnInboxEntryOfVersion1IsRead(t *testing.T) {
	data, err := os.ReadFile(filepath.Join("testdata", "batch-v1.bin"))
	must(t, err)
	b, err := unpackBatch(data)
	must(t, err)
	got := timeText(b.start) + " " + timeText(b.stop) + " " + string(payload{result: b.rows}.AppendJSON(nil))
	if got != `1970-01-01T00:00:01Z 1970-01-01T00:00:02Z [{"time":"1970-01-01T00:00:01Z","a":1.5,"b":2,"c":"x","d":true,"e":null}]` {
		t.Errorf("got %s", got)
	}
}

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
