package inbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/heap"
)

const readAhead = 128 << 10

// Reader reads the unretired entries in order, from disk, so a backlog takes no memory.
// An inbox has one reader at a time.
type Reader struct {
	// AwaitRoom, where it is set, is called before a large entry is read into memory.
	AwaitRoom func(size int64) error

	in       *Inbox
	firstNew uint64 // the first Seq that is not a replay
	through  uint64

	first  uint64 // of the segment that it is in
	offset int64
	file   disk.File
	buffer []byte
	source string
	// These are reused by each Read.
	found   []record
	entries []Entry
}

// NewReader returns a reader that starts with the oldest unretired entry.
func (in *Inbox) NewReader() *Reader {
	in.mu.Lock()
	defer in.mu.Unlock()
	return &Reader{in: in, firstNew: in.next}
}

// Read waits until there is progress. It returns the next entries, perhaps none, and a Seq up to which
// it has now returned all. The next call overwrites the slice, but not the entries' data.
// After an error it may be called again.
func (r *Reader) Read(ctx context.Context) (entries []Entry, through uint64, err error) {
	clear(r.entries)
	for {
		acknowledged := r.in.Acknowledged()
		if s, size := r.advance(); s != nil {
			entries, err = r.readFrom(s, size)
			return entries, r.through, err
		}
		if acknowledged > r.through {
			r.through = acknowledged
			return nil, r.through, nil
		}
		select {
		case <-r.in.readable:
		case <-ctx.Done():
			return nil, r.through, ctx.Err()
		}
	}
}

// advance moves to the first segment that has something unread, and returns it with its synced size.
func (r *Reader) advance() (*segment, int64) {
	r.in.mu.Lock()
	defer r.in.mu.Unlock()
	i, _ := slices.BinarySearchFunc(r.in.segments, r.first, (*segment).compare)
	for _, s := range r.in.segments[i:] {
		if s.first != r.first {
			r.Close()
			r.first, r.offset = s.first, int64(frameOverhead)
		}
		if s.count == 0 {
			r.offset = max(r.offset, s.size)
		}
		if r.offset < s.size {
			return s, s.size
		}
		if !s.active {
			r.Close()
		}
	}
	return nil, 0
}

func (r *Reader) readFrom(s *segment, size int64) ([]Entry, error) {
	records, err := r.records(size)
	if errors.Is(err, fs.ErrNotExist) {
		r.offset = size
	} else if err != nil {
		return nil, err
	}
	records = r.deliverable(s, records, size)
	r.entries = slices.Grow(r.entries[:0], len(records))[:len(records)]
	entries := r.entries
	for i, rec := range records {
		if len(rec) <= readAhead {
			rec = bytes.Clone(rec)
		}
		entries[i] = rec.entry(r.source)
		entries[i].Replay, r.source = rec.seq() < r.firstNew, entries[i].Source
	}
	return entries, nil
}

// deliverable keeps the records that are to be delivered. It retires the entries that should have been among
// them, which were damaged since they were written, or they would pin the inbox.
func (r *Reader) deliverable(s *segment, records []record, size int64) []record {
	lost := 0
	r.in.mu.Lock()
	passTo := func(seq uint64) {
		for missed := max(r.through+1, s.first); missed < seq; missed++ {
			if s.has(missed) {
				s.clear(missed)
				r.in.changed = true
				lost++
			}
		}
	}
	records = slices.DeleteFunc(records, func(rec record) bool {
		seq := rec.seq()
		if seq <= r.through || !s.has(seq) {
			return true
		}
		passTo(seq)
		r.through = seq
		return rec.is(flagAdopted) && seq >= r.firstNew
	})
	if r.offset >= size && size == s.size {
		passTo(s.first + uint64(len(s.live))*64)
	}
	r.in.mu.Unlock()
	if lost > 0 {
		r.in.noteDamage(fmt.Sprintf("%s was damaged or removed while in use: %d messages cannot be read", r.in.segmentPath(s.first), lost))
	}
	return records
}

// records returns the next records, which lie in r.buffer unless one is larger than that.
func (r *Reader) records(size int64) ([]record, error) {
	data, err := r.load(min(readAhead, size-r.offset))
	if err != nil {
		return nil, err
	}
	records := r.found[:0]
	for rec := recordAt(data, r.first); rec != nil; rec = recordAt(data, r.first) {
		records, data = append(records, rec), data[len(rec):]
		r.offset += int64(len(rec))
	}
	if len(records) > 0 {
		r.found = records
		return records, nil
	}
	if len(data) >= recordHeader {
		data, err = r.load(min(record(data).length(), size-r.offset))
		if err != nil {
			return nil, err
		}
		if large := recordAt(data, r.first); large != nil {
			r.offset += int64(len(large))
			return []record{large}, nil
		}
	}
	// This is a gap.
	data, err = r.load(size - r.offset)
	if err != nil {
		return nil, err
	}
	rec, skipped := nextRecord(data, r.first)
	if rec == nil {
		r.offset = size
		return nil, nil
	}
	r.offset += int64(skipped + len(rec))
	return []record{rec}, nil
}

func (r *Reader) load(length int64) (data []byte, err error) {
	if r.file == nil {
		r.file, err = r.in.FS.OpenFile(r.in.segmentPath(r.first), os.O_RDONLY)
		if err != nil {
			return nil, err
		}
	}
	if length > readAhead {
		if r.AwaitRoom != nil {
			if err := r.AwaitRoom(length); err != nil {
				return nil, err
			}
		}
		heap.MakeRoom(length)
		data = make([]byte, length)
	} else {
		r.buffer = slices.Grow(r.buffer[:0], int(length))
		data = r.buffer[:length]
	}
	n, err := r.file.ReadAt(data, r.offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("the inbox cannot be read: %w", err)
	}
	return data[:n], nil
}

// Close releases the reader's file.
func (r *Reader) Close() {
	if r.file != nil {
		_ = r.file.Close()
		r.file = nil
	}
}
