package inbox

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/order"
)

// Version is the version of the files' format. Earlier ones are read too.
const Version = 2

const (
	checkpointFile = "checkpoint"
	stateFile      = "state"
	takenFile      = "taken"

	kindSegment    = "PQFINLOG"
	kindCheckpoint = "PQFINCHK"
	idLength       = 16
	frameOverhead  = len(kindSegment) + 4 + idLength + 4
)

var errDamaged = errors.New("it is damaged")

// frame wraps a body in its kind, the version, the inbox's id and a checksum.
func frame(kind, id string, body []byte) []byte {
	data := le.AppendUint32([]byte(kind), Version)
	data = append(append(data, id...), body...)
	return le.AppendUint32(data, checksum(0, data))
}

func unframe(kind string, data []byte) (id string, body []byte, err error) {
	end := len(data) - 4
	if len(data) < frameOverhead || !bytes.HasPrefix(data, []byte(kind)) || le.Uint32(data[end:]) != checksum(0, data[:end]) {
		return "", nil, errDamaged
	}
	data = data[len(kind):end]
	if version := le.Uint32(data); version > Version {
		return "", nil, fmt.Errorf("it has format version %d, and this parqflow reads up to %d: run the version that wrote it", version, Version)
	}
	return string(data[4 : 4+idLength]), data[4+idLength:], nil
}

// checkpoint says which entries are retired: all below next that are in none of the spans.
type checkpoint struct {
	next  uint64
	spans []span
	state []byte
}

// span is the entries from start up to, and without, end.
type span struct{ start, end uint64 }

func (c *checkpoint) add(seq uint64) {
	if last := len(c.spans) - 1; last >= 0 && c.spans[last].end == seq {
		c.spans[last].end++
	} else {
		c.spans = append(c.spans, span{seq, seq + 1})
	}
}

func (c *checkpoint) lists(seq uint64) bool {
	_, found := slices.BinarySearchFunc(c.spans, seq, func(s span, seq uint64) int {
		switch {
		case s.end <= seq:
			return -1
		case s.start > seq:
			return 1
		}
		return 0
	})
	return found
}

func (c *checkpoint) retired(seq uint64) bool { return seq < c.next && !c.lists(seq) }

func (c *checkpoint) encode() []byte {
	body := binary.AppendUvarint(nil, c.next)
	body = binary.AppendUvarint(body, uint64(len(c.spans)))
	var previous uint64
	for _, s := range c.spans {
		body = binary.AppendUvarint(binary.AppendUvarint(body, s.start-previous), s.end-s.start)
		previous = s.end
	}
	return append(body, c.state...)
}

func decodeCheckpoint(body []byte) (c checkpoint, err error) {
	reader := bytes.NewBuffer(body)
	number := func() (n uint64) {
		if err == nil {
			n, err = binary.ReadUvarint(reader)
		}
		return n
	}
	c.next = number()
	var previous uint64
	for count := number(); count > 0 && err == nil; count-- {
		start := previous + number()
		previous = start + number()
		c.spans = append(c.spans, span{start, previous})
	}
	if err != nil {
		return checkpoint{}, errDamaged
	}
	c.state = reader.Bytes()
	return c, nil
}

// snapshot lists the unretired entries, but for those in retiring, which is sorted.
func (in *Inbox) snapshot(retiring []uint64) *checkpoint {
	c := &checkpoint{next: in.synced}
	for _, s := range in.segments {
		for seq := range s.unretired() {
			if _, found := slices.BinarySearch(retiring, seq); !found {
				c.add(seq)
			}
		}
	}
	return c
}

func (in *Inbox) save(name string, c *checkpoint) error {
	data := frame(kindCheckpoint, in.id, c.encode())
	err := in.withSpace(int64(len(data)), func() error { return disk.WriteFile(in.FS, filepath.Join(in.Dir, name), data) })
	if err != nil {
		return fmt.Errorf("the inbox's %s file cannot be written: %w", name, err)
	}
	return nil
}

// Checkpoint makes retirements durable, and removes the segments that hold only retired entries.
func (in *Inbox) Checkpoint() error {
	in.saving.Lock()
	defer in.saving.Unlock()
	in.mu.Lock()
	if in.stopped || !in.changed {
		in.mu.Unlock()
		return nil
	}
	in.changed = false
	c, floor, next := in.snapshot(nil), in.oldestUnretired(), in.next
	spent := slices.DeleteFunc(slices.Clone(in.segments), func(s *segment) bool { return s.active || s.count > 0 })
	in.mu.Unlock()

	err := in.save(checkpointFile, c)
	if err == nil {
		in.raiseFloor(floor, next)
	}
	// On a full disk it is the removal that makes room for the next checkpoint.
	err = errors.Join(err, in.remove(spent))
	if err != nil {
		in.mu.Lock()
		in.changed = true
		in.mu.Unlock()
	}
	return err
}

// oldestUnretired returns a position at or before those of the unretired entries, or zero if there is none.
func (in *Inbox) oldestUnretired() (oldest order.Position) {
	for _, s := range in.segments {
		if s.count > 0 {
			oldest = order.Earliest(oldest, s.oldest)
		}
	}
	return oldest
}

// raiseFloor follows a checkpoint, which was taken when the oldest entry was at floor and the next Seq was next.
func (in *Inbox) raiseFloor(floor order.Position, next uint64) {
	in.mu.Lock()
	defer in.mu.Unlock()
	floor = order.Earliest(floor, in.oldestUnretired())
	if !floor.IsZero() || in.next == next && in.synced == next {
		in.floor = floor
	}
}

func (in *Inbox) remove(spent []*segment) error {
	for _, s := range spent {
		if err := in.FS.Remove(in.segmentPath(s.first)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		in.mu.Lock()
		in.segments = slices.DeleteFunc(in.segments, func(other *segment) bool { return other == s })
		in.makeRoom()
		in.mu.Unlock()
	}
	return nil
}

// State returns what SaveState saved last, in this run or an earlier one.
func (in *Inbox) State() []byte {
	in.saving.Lock()
	defer in.saving.Unlock()
	return in.state
}

// SaveState saves state and retires entries as one step: after a crash both have happened, or neither.
// It sorts retiring.
func (in *Inbox) SaveState(state []byte, retiring []uint64) error {
	in.saving.Lock()
	defer in.saving.Unlock()
	if in.stopped {
		return ErrClosed
	}
	if !bytes.Equal(state, in.state) {
		slices.Sort(retiring)
		in.mu.Lock()
		c := in.snapshot(retiring)
		in.mu.Unlock()
		c.state = state
		if err := in.save(stateFile, c); err != nil {
			return err
		}
		in.state = state
	}
	in.Retire(retiring...)
	return nil
}

// Taken returns what SaveTaken saved last in an earlier run, or nil.
func (in *Inbox) Taken() []byte { return in.taken }

// SaveTaken saves the counts of what was taken from context, which may be ahead of the state.
func (in *Inbox) SaveTaken(counts []byte) error {
	in.saving.Lock()
	defer in.saving.Unlock()
	if in.stopped {
		return ErrClosed
	}
	return in.save(takenFile, &checkpoint{state: counts})
}
