package inbox

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/order"
)

// startGap is how far Seq jumps at a start, past the numbers of a commit that a crash tore.
const startGap = 1 << 20

// Open opens an inbox or makes one. It keeps all that can be read: a torn tail is passed over in
// silence, and other damage is reported in the log and in [Stats].
func Open(config Config) (*Inbox, error) {
	config.Limit = cmp.Or(config.Limit, DefaultLimit)
	in := &Inbox{
		Config: config, segmentSize: min(maxSegmentSize, config.Limit/8),
		work: make(chan struct{}, 1), readable: make(chan struct{}, 1), finished: make(chan struct{}),
	}
	r := recovery{Inbox: in}
	if err := r.run(); err != nil {
		return nil, err
	}
	in.next += startGap
	in.synced = in.next
	in.changed = len(in.segments) > 0
	if in.id == "" {
		var id [idLength / 2]byte
		_, _ = rand.Read(id[:]) // it never fails
		in.id = hex.EncodeToString(id[:])
		if err := in.save(checkpointFile, in.snapshot(nil)); err != nil {
			return nil, err
		}
	}
	go (&writer{Inbox: in}).run()
	return in, nil
}

type recovery struct {
	*Inbox
	checkpoints [2]checkpoint
}

func (r *recovery) run() error {
	var taken checkpoint
	into := []*checkpoint{&r.checkpoints[0], &r.checkpoints[1], &taken}
	for i, name := range []string{checkpointFile, stateFile, takenFile} {
		if err := r.loadCheckpoint(name, into[i]); err != nil {
			return fmt.Errorf("%s: %w", filepath.Join(r.Dir, name), err)
		}
	}
	r.state, r.taken = r.checkpoints[1].state, taken.state
	r.removeUnfinished()

	files, err := r.FS.ReadDir(r.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, file := range files {
		first, err := strconv.ParseUint(strings.TrimSuffix(file.Name(), segmentSuffix), 16, 63)
		if err == nil && filepath.Base(r.segmentPath(first)) == file.Name() {
			r.segments = append(r.segments, &segment{first: first})
		}
	}
	for i, s := range r.segments {
		if err := r.loadSegment(s, r.segments[i+1:]); err != nil {
			return fmt.Errorf("%s: %w", r.segmentPath(s.first), err)
		}
	}
	return nil
}

// removeUnfinished clears away the checkpoints that crashes have cut short.
func (r *recovery) removeUnfinished() {
	dir := filepath.Join(r.Dir, disk.TempDir)
	files, _ := r.FS.ReadDir(dir)
	for _, file := range files {
		_ = r.FS.Remove(filepath.Join(dir, file.Name()))
	}
}

func (r *recovery) loadCheckpoint(name string, c *checkpoint) error {
	data, err := disk.ReadFile(r.FS, filepath.Join(r.Dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	id, body, err := unframe(kindCheckpoint, data)
	if err == nil {
		*c, err = decodeCheckpoint(body)
	}
	if errors.Is(err, errDamaged) {
		r.report(name, 0, data)
		return r.FS.Remove(filepath.Join(r.Dir, name))
	}
	r.id, r.next = cmp.Or(r.id, id), max(r.next, c.next)
	return err
}

// gap is a stretch of a segment that holds no record.
type gap struct{ start, end int }

func (r *recovery) loadSegment(s *segment, later []*segment) error {
	data, err := disk.ReadFile(r.FS, r.segmentPath(s.first))
	if err != nil {
		return err
	}
	s.allocated = int64(len(data))
	id, _, err := unframe(kindSegment, data[:min(len(data), frameOverhead)])
	if err != nil && !errors.Is(err, errDamaged) {
		return err
	}
	r.id = cmp.Or(r.id, id)

	// A power cut can leave any part of the last commit. A gap is damage only once it is known to have been synced.
	var gaps []gap
	reportGaps := func() {
		for _, g := range gaps {
			r.report(filepath.Base(r.segmentPath(s.first)), int64(g.start), data[g.start:g.end])
		}
		gaps = nil
	}
	expected := s.first
	for offset := frameOverhead; offset < len(data); {
		record, skipped := nextRecord(data[offset:], s.first)
		if skipped > 0 && (record != nil || len(bytes.Trim(data[offset:], "\x00")) > 0) {
			gaps = append(gaps, gap{offset, offset + skipped})
			if r.checkpoints[0].lists(expected) {
				reportGaps()
			}
		}
		if record == nil {
			break
		}
		if record.is(flagLeader) {
			reportGaps()
		}
		offset += skipped + len(record)
		s.size, expected = int64(offset), record.seq()+1
		r.admit(s, record.seq(), record.position())
	}
	if len(later) > 0 && later[0].first-expected < startGap {
		reportGaps()
	}
	r.next = max(r.next, expected)
	if len(later) == 0 && r.Acknowledged() >= s.first {
		_ = r.syncSegment(s) // a disk that takes no writes must not keep the server from starting
	}
	return nil
}

// syncSegment syncs the commit that a killed process may have left unsynced. A power cut must not take an entry that has been replayed.
func (r *recovery) syncSegment(s *segment) error {
	file, err := r.FS.OpenFile(r.segmentPath(s.first), os.O_RDWR)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func (r *recovery) admit(s *segment, seq uint64, position order.Position) {
	s.written++
	if seq > r.Acknowledged() && !r.checkpoints[0].retired(seq) && !r.checkpoints[1].retired(seq) {
		s.set(seq, position)
		r.floor = order.Earliest(r.floor, position)
		r.acknowledged.Store(seq)
	}
}

// report logs damage and keeps a copy of the bytes, since the file that holds them will be removed.
func (in *Inbox) report(file string, offset int64, data []byte) {
	text := fmt.Sprintf("%s is damaged: %d bytes at offset %d cannot be read", filepath.Join(in.Dir, file), len(data), offset)
	saved := filepath.Join(in.Dir, "damaged", fmt.Sprintf("%s.%d", file, offset))
	if disk.WriteFile(in.FS, saved, data) == nil {
		text += "; they are kept in " + saved
	}
	in.noteDamage(text)
}

func (in *Inbox) noteDamage(text string) {
	in.Log.Error(text)
	in.mu.Lock()
	defer in.mu.Unlock()
	in.damage = append(in.damage[max(0, len(in.damage)-99):], text)
}
