package store

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/parqflow/parqflow/internal/disk"
)

const (
	rejectedVersion = 1
	rejectedSuffix  = ".jsonl"
)

// Rejection is a row, or a whole message, that was set aside.
type Rejection struct {
	Version int       `json:"version"`
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	Reason  string    `json:"reason"`
	Field   string    `json:"field,omitempty"`
	Topic   string    `json:"topic,omitempty"`
	// Node is the source of a message that failed before it reached a file.
	Node string `json:"node,omitempty"`
	// Target, Template and Options are those of the write, where there was one.
	Target   string            `json:"target,omitempty"`
	Template bool              `json:"template,omitempty"`
	Options  map[string]string `json:"options,omitempty"`
	// Row is a flat object. A whole message has a Payload instead.
	Row         json.RawMessage `json:"row,omitempty"`
	Payload     []byte          `json:"payload,omitempty"`
	ContentType string          `json:"contentType,omitempty"`
}

// line returns the rejection as it is stored.
func (r Rejection) line() []byte {
	r.Version, r.ID = rejectedVersion, strings.ToLower(rand.Text()[:12])
	if r.Time.IsZero() {
		r.Time = time.Now()
	}
	if r.Time = r.Time.UTC(); len(r.Row) > 0 && !json.Valid(r.Row) {
		r.Row, r.Payload = nil, r.Row
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(r) // all of it is valid
	return text.Bytes()
}

// rejectedLog is a folder with one file of JSON Lines for each day.
type rejectedLog struct {
	fsys disk.FS
	dir  string

	mu sync.Mutex
	// counted remembers how many lines each file had at a size.
	counted map[string]lineCount
}

// SetAside keeps rejections durably. It gives each its ID, and the present time if it has none.
func (s *Store) SetAside(rejections ...Rejection) error {
	var all rejects
	for _, r := range rejections {
		all.lines = append(all.lines, rejectLine{text: r.line()})
	}
	return s.rejected.save(context.Background(), &all)
}

func (l *rejectedLog) lock(ctx context.Context) (unlock func(), err error) {
	return lockFile(ctx, l.fsys, filepath.Join(l.dir, disk.TempDir, "rejected"+lockSuffix))
}

func (l *rejectedLog) save(ctx context.Context, all *rejects) (err error) {
	if len(all.lines)+len(all.spilled) == 0 {
		return nil
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("keeping rejected rows: %w", err)
		}
	}()
	unlock, err := l.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	file, err := l.fsys.OpenFile(filepath.Join(l.dir, time.Now().UTC().Format(time.DateOnly)+rejectedSuffix), os.O_RDWR|os.O_CREATE)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	// A line that a crash cut short must not swallow the next one.
	last, start := []byte{'\n'}, ""
	if _, _ = file.ReadAt(last, max(0, size-1)); last[0] != '\n' {
		start = "\n"
	}
	if _, err := io.Copy(file, io.MultiReader(strings.NewReader(start), all.reader())); err != nil {
		return errors.Join(err, file.Truncate(size))
	}
	if err := file.Sync(); err != nil || size > 0 {
		return err
	}
	return l.fsys.SyncDir(l.dir)
}

func (l *rejectedLog) files() ([]string, error) {
	entries, err := l.fsys.ReadDir(l.dir)
	var paths []string
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), rejectedSuffix) {
			paths = append(paths, filepath.Join(l.dir, entry.Name()))
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return paths, err
}

// lines yields the whole lines of a file from an offset on.
func (l *rejectedLog) lines(path string, from int64) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		file, err := l.fsys.OpenFile(path, os.O_RDONLY)
		if err != nil {
			_ = errors.Is(err, fs.ErrNotExist) || yield(nil, err)
			return
		}
		defer file.Close()
		for in := bufio.NewReader(io.NewSectionReader(file, from, 1<<62)); ; {
			line, err := in.ReadBytes('\n')
			if errors.Is(err, io.EOF) || !yield(line, err) || err != nil {
				return
			}
		}
	}
}

// Rejected yields what is set aside, oldest first.
func (s *Store) Rejected() iter.Seq2[Rejection, error] {
	return func(yield func(Rejection, error) bool) {
		paths, err := s.rejected.files()
		if err != nil {
			yield(Rejection{}, err)
		}
		for _, path := range paths {
			for line, err := range s.rejected.lines(path, 0) {
				var r Rejection
				if err == nil && json.Unmarshal(line, &r) != nil {
					continue // cut short by a crash, before its write was acknowledged
				}
				if !yield(r, err) || err != nil {
					return
				}
			}
		}
	}
}

// RejectedCount counts what is set aside. It reads only what is new since the last call.
func (s *Store) RejectedCount() (count int, err error) {
	l := &s.rejected
	l.mu.Lock()
	defer l.mu.Unlock()
	paths, err := l.files()
	counted := map[string]lineCount{}
	for _, path := range paths {
		info, err := l.fsys.Stat(path)
		if err != nil {
			continue
		}
		known := l.counted[path]
		if known.info == nil || !os.SameFile(known.info, info) || info.Size() < known.bytes {
			known = lineCount{info: info}
		}
		for line, err := range l.lines(path, known.bytes) {
			if err != nil {
				return 0, err
			}
			if known.bytes += int64(len(line)); bytes.HasSuffix(line, []byte("}\n")) {
				known.lines++
			}
		}
		counted[path], count = known, count+known.lines
	}
	l.counted = counted
	return count, err
}

type lineCount struct {
	info  fs.FileInfo
	bytes int64
	lines int
}

// Discard removes rejections for good.
func (s *Store) Discard(ids ...string) error {
	l := &s.rejected
	paths, err := l.files()
	if err != nil || len(paths) == 0 || len(ids) == 0 {
		return err
	}
	unlock, err := l.lock(context.Background())
	if err != nil {
		return err
	}
	defer unlock()
	ids = slices.Sorted(slices.Values(ids))
	for _, path := range paths {
		if err := l.filter(path, ids); err != nil {
			return err
		}
	}
	return nil
}

// filter rewrites a file without the sorted ids.
func (l *rejectedLog) filter(path string, ids []string) error {
	pending, err := disk.Create(l.fsys, path)
	if err != nil {
		return err
	}
	defer pending.Discard()
	out, kept, dropped := bufio.NewWriter(pending), 0, 0
	for line, err := range l.lines(path, 0) {
		if err != nil {
			return err
		}
		var r struct{ ID string }
		_ = json.Unmarshal(line, &r)
		if _, drop := slices.BinarySearch(ids, r.ID); drop {
			dropped++
		} else {
			_, _ = out.Write(line) // Flush reports it
			kept++
		}
	}
	switch err := out.Flush(); {
	case err != nil || dropped == 0:
		return err
	case kept == 0:
		return errors.Join(l.fsys.Remove(path), l.fsys.SyncDir(l.dir))
	}
	return pending.Publish()
}
