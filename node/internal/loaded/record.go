package loaded

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/order"
)

const (
	magic   = "PQFLOADS"
	version = 1
	// savePause lets the many writes of a file that was split share a save.
	savePause = 250 * time.Millisecond
)

// span is the first and the last of the loads that gave a row, each as the position of its message.
type span struct{ first, last order.Position }

// record has the rows that the latest loads of one file gave one target.
type record struct {
	fsys disk.FS
	path string

	mu     sync.Mutex
	rows   map[uint64]span
	latest order.Position
	// changes counts the changes to rows.
	changes uint64

	// saving guards the rest.
	saving  sync.Mutex
	saved   uint64
	savedAt time.Time
}

// begin forgets the rows that the load before a new one did not give, so that a result which comes back is written again.
// It returns how many rows are older than the load.
func (r *record) begin(load order.Position) (older int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if load.After(r.latest) {
		maps.DeleteFunc(r.rows, func(_ uint64, s span) bool { return s.last != r.latest })
		r.latest = load
	}
	for _, s := range r.rows {
		if load.After(s.first) {
			older++
		}
	}
	return older
}

// give notes the rows of a load, and reports which belong to another. The record holds them once that change is saved.
func (r *record) give(load order.Position, rows []uint64) (repeated []bool, change uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	repeated = make([]bool, len(rows))
	for i, row := range rows {
		s, known := r.rows[row]
		if !known {
			s.first = load
		}
		s.last = order.Latest(s.last, load)
		r.rows[row], repeated[i] = s, s.first != load
	}
	r.changes++
	return repeated, r.changes
}

// save returns once a change is on disk.
func (r *record) save(change uint64) error {
	r.saving.Lock()
	defer r.saving.Unlock()
	if r.saved >= change {
		return nil
	}
	time.Sleep(time.Until(r.savedAt.Add(savePause)))
	data, changes := r.encode()
	if err := disk.WriteFile(r.fsys, r.path, data); err != nil {
		return err
	}
	r.saved, r.savedAt = changes, time.Now()
	return nil
}

// encode writes the magic and the version, then each span with its count and rows, and last a digest of all that.
// The numbers take eight bytes each.
func (r *record) encode() (data []byte, changes uint64) {
	bySpan := map[span][]uint64{}
	r.mu.Lock()
	for row, s := range r.rows {
		bySpan[s] = append(bySpan[s], row)
	}
	changes = r.changes
	r.mu.Unlock()

	data = appendNumbers([]byte(magic), version)
	for s, rows := range bySpan {
		data = appendNumbers(data, s.first.Epoch, s.first.Count, s.last.Epoch, s.last.Count, uint64(len(rows)))
		data = appendNumbers(data, rows...)
	}
	return appendNumbers(data, xxhash.Sum64(data)), changes
}

func appendNumbers(dst []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		dst = binary.LittleEndian.AppendUint64(dst, n)
	}
	return dst
}

// readRecord returns an empty record for a file that is missing or damaged.
func readRecord(fsys disk.FS, path string) (*record, error) {
	r := &record{fsys: fsys, path: path, rows: map[uint64]span{}}
	data, err := disk.ReadFile(fsys, path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	body, isRecord := bytes.CutPrefix(data, []byte(magic))
	n := make([]uint64, len(body)/8)
	for i := range n {
		n[i] = binary.LittleEndian.Uint64(body[8*i:])
	}
	if !isRecord || len(n) < 2 || n[len(n)-1] != xxhash.Sum64(data[:len(data)-8]) {
		return r, nil
	}
	if n[0] != version {
		return nil, fmt.Errorf("%s was written by a newer parqflow; use that one", path)
	}
	const spanHead = 5
	for n = n[1 : len(n)-1]; len(n) >= spanHead && n[4] <= uint64(len(n)-spanHead); n = n[spanHead+n[4]:] {
		s := span{order.Position{Epoch: n[0], Count: n[1]}, order.Position{Epoch: n[2], Count: n[3]}}
		for _, row := range n[spanHead:][:n[4]] {
			r.rows[row] = s
		}
		r.latest = order.Latest(r.latest, s.last)
	}
	return r, nil
}
