package history

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/order"
)

// A log is logMark, a frame with the name of its data file, and then a frame for each commit.
// A frame is the length of its body, a CRC-32 of that, and the body. docs/contributing/storage.md has the rest.
const (
	logMark     = "PQFHIS01"
	logSuffix   = ".log"
	frameHeader = 8
)

// frame locates one commit in a log.
type frame struct {
	start, end int64
	// id is what the file's footer has as its history after the commit, and previous what it had before.
	// They are the same for a commit that changed no row, and so wrote no footer.
	id, previous uint64
	// before and latest are the latest position that the file had taken before the commit, and after it.
	before, latest order.Position
}

// index is what is known of a log without reading its records. It never changes.
type index struct {
	name string
	// size is that of the log, and end where its last whole frame ends.
	size, end int64
	frames    []frame
}

func appendFrame(dst, body []byte) []byte {
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(body)))
	dst = binary.LittleEndian.AppendUint32(dst, crc32.ChecksumIEEE(body))
	return append(dst, body...)
}

// bodyAt returns the body of the frame at the start of data, or nil if it is torn.
func bodyAt(data []byte) []byte {
	if len(data) < frameHeader {
		return nil
	}
	size := uint64(binary.LittleEndian.Uint32(data))
	if size == 0 || size > uint64(len(data)-frameHeader) {
		return nil
	}
	body := data[frameHeader:][:size]
	if crc32.ChecksumIEEE(body) != binary.LittleEndian.Uint32(data[4:]) {
		return nil
	}
	return body
}

func headerOf(name string) []byte { return appendFrame([]byte(logMark), []byte(name)) }

// parseIndex stops at the first frame that is not whole.
func parseIndex(data []byte) *index {
	ix := &index{size: int64(len(data))}
	rest, marked := bytes.CutPrefix(data, []byte(logMark))
	name := bodyAt(rest)
	if !marked || name == nil {
		return ix
	}
	ix.name, ix.end = string(name), int64(len(logMark)+frameHeader+len(name))
	for body := bodyAt(data[ix.end:]); body != nil; body = bodyAt(data[ix.end:]) {
		f, _ := decodeCommit(body)
		f.start, f.end = ix.end, ix.end+frameHeader+int64(len(body))
		ix.frames, ix.end = append(ix.frames, f), f.end
	}
	return ix
}

// decodeCommit reads the start of a commit's body, and returns a decoder for its records.
func decodeCommit(body []byte) (frame, *decoder) {
	d := &decoder{data: body}
	return frame{id: d.word(), previous: d.word(), before: d.position(), latest: d.position()}, d
}

func encodeCommit(f frame, records []*record) []byte {
	var e encoder
	e.word(f.id)
	e.word(f.previous)
	e.position(f.before)
	e.position(f.latest)
	for _, r := range records {
		e.record(r)
	}
	return appendFrame(nil, e.data)
}

// chain returns the commits that led to a footer, oldest first. It leaves out those that a crash kept from the file.
func (ix *index) chain(head uint64) (frames []frame) {
	for _, f := range slices.Backward(ix.frames) {
		if f.id == head {
			frames, head = append(frames, f), f.previous
		}
	}
	slices.Reverse(frames)
	return frames
}

// readRecords returns the records of some frames, in order.
func readRecords(fsys disk.FS, path string, frames []frame) (records []*record, err error) {
	if len(frames) == 0 {
		return nil, nil
	}
	file, err := fsys.OpenFile(path, os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrChanged
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	for _, f := range frames {
		data := make([]byte, f.end-f.start)
		if n, _ := file.ReadAt(data, f.start); bodyAt(data[:n]) == nil {
			return nil, ErrChanged
		}
		_, d := decodeCommit(data[frameHeader:])
		for len(d.data) > 0 {
			records = append(records, d.record())
		}
		if d.err != nil {
			return nil, d.err
		}
	}
	return records, nil
}

// appendTo adds a commit to the log that ix describes, durably, and returns the log's new index.
func (ix *index) appendTo(fsys disk.FS, path, name string, f frame, commit []byte) (*index, error) {
	data := commit
	if ix.end == 0 {
		if err := disk.MkdirAll(fsys, filepath.Dir(path)); err != nil {
			return nil, err
		}
		data = append(headerOf(name), commit...)
	}
	file, err := fsys.OpenFile(path, os.O_RDWR|os.O_CREATE)
	if err != nil {
		return nil, err
	}
	end := ix.end + int64(len(data))
	_, err = file.WriteAt(data, ix.end)
	if err == nil && ix.size > end {
		err = file.Truncate(end)
	}
	if err == nil {
		err = file.Sync()
	}
	// The log's name may not be durable even where it is there, if the commit that made it failed.
	if err == nil && !slices.ContainsFunc(ix.frames, func(other frame) bool { return other.id == f.previous }) {
		err = fsys.SyncDir(filepath.Dir(path))
	}
	if err != nil {
		return nil, errors.Join(err, file.Truncate(ix.end), file.Close())
	}
	f.start, f.end = end-int64(len(commit)), end
	return &index{name, end, end, append(slices.Clip(ix.frames), f)}, file.Close()
}

// dropFirst writes the log anew without its first n frames.
func (ix *index) dropFirst(fsys disk.FS, path string, n int) (*index, error) {
	pending, err := disk.Create(fsys, path)
	if err != nil {
		return nil, err
	}
	defer pending.Discard()
	header, from := headerOf(ix.name), ix.frames[n-1].end
	if _, err := pending.Write(header); err != nil {
		return nil, err
	}
	if err := ix.copyFrames(fsys, path, from, pending); err != nil {
		return nil, err
	}
	dropped, frames := from-int64(len(header)), slices.Clone(ix.frames[n:])
	for i := range frames {
		frames[i].start -= dropped
		frames[i].end -= dropped
	}
	return &index{ix.name, ix.end - dropped, ix.end - dropped, frames}, pending.Publish()
}

// copyFrames appends the log's frames from an offset on, without holding them in memory.
func (ix *index) copyFrames(fsys disk.FS, path string, from int64, to *disk.Pending) error {
	if info, err := fsys.Stat(path); err != nil || info.Size() != ix.size {
		return errors.Join(err, ErrChanged)
	}
	file, err := fsys.OpenFile(path, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer file.Close()
	return to.CopyRange(file, from, ix.end-from)
}
