package rejected

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"github.com/klauspost/compress/gzip"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/order"
)

// Log is a folder of segments, which hold rejections in the order in which they were saved.
// It is safe for concurrent use, by processes too.
type Log struct {
	FS  disk.FS
	Dir string
	// Bounded lets the log drop rows to stay within Limit bytes, or with no Limit within a share of the disk.
	Bounded bool
	Limit   int64
	// Logger, where it is set, is told of the rows that are dropped.
	Logger *slog.Logger
	// TargetName, where it is set, spells the target of a [Selection] as rejections do. It may be given an absolute path.
	TargetName func(string) string
	// Floor, where it is set, returns the oldest position that may be replayed, or zero. No replay sets a removed rejection aside again.
	Floor func() order.Position

	// These are guarded by the folder's lock.
	repeats repeats
	// origins has the ids of those that were saved lately.
	origins map[string]bool

	summing sync.Mutex
	summed  map[string]fileSums
}

// Entry is what one write sets aside.
type Entry struct {
	Receipt *order.Receipt
	// Origin may be nil.
	Origin order.Origin
	// Lines are from [Rejection.Line].
	Lines iter.Seq2[[]byte, error]
}

// Lines presents lines in memory for an [Entry].
func Lines(lines ...[]byte) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for _, line := range lines {
			if !yield(line, nil) {
				return
			}
		}
	}
}

// CompressedLines presents the results of [Compress] for an [Entry].
func CompressedLines(packed io.Reader) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		text, err := gzip.NewReader(packed)
		if err != nil {
			yield(nil, err)
			return
		}
		linesOf(text)(yield)
	}
}

func (l *Log) lock(ctx context.Context) (unlock func(), err error) {
	return disk.Lock(ctx, l.FS, disk.LockOf(filepath.Join(l.Dir, "rejected")))
}

// Save keeps entries durably, but for the lines that an earlier try of the same write has kept.
func (l *Log) Save(ctx context.Context, entries []Entry) error {
	if len(entries) == 0 {
		return nil
	}
	unlock, err := l.lock(ctx)
	if err == nil {
		defer unlock()
		err = l.append(entries)
	}
	if err != nil {
		return fmt.Errorf("keeping rejected rows: %w", err)
	}
	return nil
}

func (l *Log) append(entries []Entry) error {
	entries, repeated, err := l.withoutRepeats(entries)
	if err == nil && repeated {
		err = l.syncAll()
	}
	if err != nil || len(entries) == 0 {
		return err
	}
	out, err := l.newAppender()
	if err != nil {
		return err
	}
	if err := out.finish(l.write(out, entries)); err != nil {
		l.origins = nil
		return err
	}
	if l.Bounded {
		_ = l.keepWithinLimit() // the entries are safe, and the next save tries again
	}
	return nil
}

// syncAll makes the lines durable that a process has written which was killed before it synced them.
func (l *Log) syncAll() error {
	files, err := l.files()
	if err != nil {
		return err
	}
	for _, path := range files {
		file, err := l.FS.OpenFile(path, os.O_RDWR)
		if err != nil {
			return err
		}
		if err := errors.Join(file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	return l.FS.SyncDir(l.Dir)
}

func (l *Log) write(out *appender, entries []Entry) error {
	const remembered = 1024
	var next builder
	for _, entry := range entries {
		if id := originID(entry.Receipt); entry.Origin != nil && !l.origins[id] {
			if l.origins == nil || len(l.origins) >= remembered {
				l.origins = map[string]bool{}
			}
			l.origins[id] = true
			if messages := entry.Origin.Encode(); messages != nil {
				next.add(originLine(id, messages))
			}
		}
		for line, err := range entry.Lines {
			if err != nil {
				return err
			}
			next.add(line)
			if !next.isFull() {
				continue
			}
			if err := out.write(next.encode()); err != nil {
				return err
			}
		}
	}
	return out.write(next.encode())
}
