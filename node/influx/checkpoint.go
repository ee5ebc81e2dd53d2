package influx

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"time"

	"github.com/parqflow/parqflow/internal/disk"
)

const checkpointVersion = 1

// checkpoint is what an archive node remembers.
type checkpoint struct {
	Version int `json:"version"`
	// Job is a digest of what is being archived.
	Job string `json:"job"`
	// From is where archiving began. Nothing before it is asked for.
	From time.Time `json:"from"`
	// Through is where the next run starts: all before it is stored, and was read a full lookback after its time.
	Through time.Time `json:"through"`
	// Points has, by the date on which a period begins, how many points it had between From and Through when it was read.
	Points map[string]int64 `json:"points,omitempty"`
	// Sums has, for each period that was read to its end, a digest of the sums that its fields had before it was read.
	Sums map[string]string `json:"sums,omitempty"`
	// Digests has, for the same points as Points, the digest of all their values as they were read.
	Digests map[string]uint64 `json:"digests,omitempty"`
}

func newCheckpoint() checkpoint {
	return checkpoint{Points: map[string]int64{}, Sums: map[string]string{}, Digests: map[string]uint64{}}
}

func (c *checkpoint) isSound() bool {
	return c.Points != nil && c.Sums != nil && c.Digests != nil && isInfluxTime(c.From) && isInfluxTime(c.Through) && !c.Through.Before(c.From)
}

// periodName is the key of a period in Points.
func periodName(start time.Time) string { return start.UTC().Format(time.DateOnly) }

// isInfluxTime reports whether nanoseconds since 1970 can hold a time.
func isInfluxTime(t time.Time) bool { return time.Unix(0, t.UnixNano()).Equal(t) }

// checkpointFile is a checkpoint and its place on disk.
type checkpointFile struct {
	checkpoint
	fsys disk.FS
	path string
}

// load reads the checkpoint, which stays zero if there is none.
func (f *checkpointFile) load() error {
	f.checkpoint = newCheckpoint()
	data, err := disk.ReadFile(f.fsys, f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if json.Unmarshal(data, &f.checkpoint) != nil || f.Version != checkpointVersion || !f.isSound() {
		return fmt.Errorf(`the checkpoint %s is damaged or from a newer parqflow; set "from" and delete the file to archive again from there`, f.path)
	}
	return nil
}

func (f *checkpointFile) save() error {
	f.Version = checkpointVersion
	maps.DeleteFunc(f.Points, func(_ string, points int64) bool { return points == 0 })
	maps.DeleteFunc(f.Sums, func(_, digest string) bool { return digest == "" })
	maps.DeleteFunc(f.Digests, func(_ string, digest uint64) bool { return digest == 0 })
	data, err := json.MarshalIndent(f.checkpoint, "", "  ")
	if err == nil {
		err = disk.WriteFile(f.fsys, f.path, append(data, '\n'))
	}
	if err != nil {
		return fmt.Errorf("saving the checkpoint: %w", err)
	}
	return nil
}
