package file

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/parqflow/parqflow/internal/watch"
)

// A last line without its line end may be half written. These say how long its file must rest for it to count as whole:
// a new file for some quiet times, and one that has been seen to grow for much longer, since a logger's buffer fills slowly.
const (
	newFileSettles  = 5
	growingFileRest = time.Hour
)

// blanks are the bytes that make no row of a line. They include the zero of UTF-16 and the end mark of DOS.
const blanks = " \t\x00\x1a"

// mostMoved bounds the contents that are kept from one scan to the next, in a folder that is never at rest.
const mostMoved = 10_000

// growth follows files of rows as they grow and are renamed, so that each line is reported once, and whole.
type growth struct {
	settle time.Duration
	logf   func(level slog.Level, format string, args ...any)
	// contents has what each file held at its last report, by [watch.Key].
	contents map[string]fingerprint
	// moved has contents that may turn up under another name.
	moved map[fingerprint]location
	// held has the files whose last line waits.
	held map[string]heldFile
}

type location struct{ name, path string }

type heldFile struct {
	version string
	content fingerprint
	rest    time.Duration
}

func newGrowth(settle time.Duration, logf func(slog.Level, string, ...any)) growth {
	return growth{settle, logf, map[string]fingerprint{}, map[fingerprint]location{}, map[string]heldFile{}}
}

// mayHaveMoved notes a file that has changed or is gone.
func (g *growth) mayHaveMoved(name, path string) {
	key := watch.Key(name)
	if content := g.contents[key]; content.size() > 0 {
		g.moved[content] = location{name, path}
	}
	if held, waits := g.held[key]; waits && !held.content.beginsPath(path) {
		delete(g.held, key)
		g.logf(slog.LevelWarn, "%s was removed or replaced while it waited for the end of its last line; unless it was renamed, what waited is not stored", name)
	}
}

// describe fills in what is new in a file. It reports false if that is only a line that may be half written.
// Where such a line follows whole ones, the entry is cut short and gets a version of its own.
func (g *growth) describe(e *watchEntry, path string, quiet time.Duration) (ready bool) {
	name := string(e.Name)
	key := watch.Key(name)
	held := g.held[key]
	if held.version == e.Version && quiet < held.rest {
		return false
	}
	file, _, err := openRegular(path)
	if err != nil {
		return true // whoever reads the file reports a failure
	}
	defer file.Close()
	before := g.contents[key]
	grown := before.begins(file)
	if grown {
		e.Known = before.size()
	}
	e.Known = g.knownFromMoved(name, fromStart(file), e.Known)
	e.Rewritten = before != "" && !grown
	if e.Known < e.Size && !isLineEnd(file, e.Known) {
		if whole := wholeLines(file, e.Known); whole < e.Known {
			g.logf(slog.LevelWarn, "%s: a line that was loaded without its line end has gone on, and is loaded again", name)
			e.Known = whole
		}
	}
	if whole := wholeLines(file, e.Size); whole < e.Size && e.Known < e.Size && held.version != e.Version {
		grows := grown || held.content.begins(file)
		held = heldFile{version: e.Version, content: fingerprintsOf(file, e.Size)[0], rest: newFileSettles * g.settle}
		if grows {
			held.rest = growingFileRest
		}
		if quiet < held.rest {
			g.logf(slog.LevelInfo, "%s ends within a line, which waits for its end or until the file has rested for %v", name, held.rest)
			if !grows || whole <= e.Known {
				g.held[key] = held
				return false
			}
			e.Size, e.Version, e.held = whole, fmt.Sprintf("%d@part", whole), held
		}
	}
	e.Content = fingerprintsOf(file, e.Size)[0]
	if unpacked, err := gzip.NewReader(fromStart(file)); err == nil {
		e.Known = g.knownFromMoved(name, unpacked, unpackedSize(file, e.Known))
	}
	if e.Rewritten && e.Known == 0 {
		g.logf(slog.LevelInfo, "%s no longer begins as it did, so it is loaded like a new file", name)
	}
	return true
}

// unpackedSize returns what the first bytes of a gzip file unpack to.
func unpackedSize(file io.ReaderAt, packedSize int64) (size int64) {
	if unpacked, err := gzip.NewReader(io.NewSectionReader(file, 0, packedSize)); err == nil {
		size, err = io.Copy(io.Discard, unpacked)
		if err != nil {
			return 0 // they were refused, so none of their rows are stored
		}
	}
	return size
}

// knownFromMoved raises known to the size of the longest content that a file begins with, and that its old name no longer has.
func (g *growth) knownFromMoved(name string, file io.Reader, known int64) int64 {
	contents := slices.DeleteFunc(slices.Collect(maps.Keys(g.moved)), func(f fingerprint) bool { return f.size() <= known || g.moved[f].name == name })
	slices.SortFunc(contents, func(a, b fingerprint) int { return cmp.Compare(a.size(), b.size()) })
	sizes := make([]int64, len(contents))
	for i, content := range contents {
		sizes[i] = content.size()
	}
	for i, own := range slices.Backward(fingerprintsRead(file, sizes)) {
		if from := g.moved[own]; own == contents[i] && !own.beginsPath(from.path) {
			g.logf(slog.LevelInfo, "%s was %s, so only its new rows are appended", name, from.name)
			return own.size()
		}
	}
	return known
}

// reported takes note of an entry that is in the inbox.
func (g *growth) reported(e *watchEntry) {
	key := watch.Key(string(e.Name))
	if e.Version != "" && !e.Rewritten {
		delete(g.moved, g.contents[key])
	}
	delete(g.contents, key)
	delete(g.held, key)
	if e.Content != "" {
		g.contents[key] = e.Content
	}
	if e.held.version != "" {
		g.held[key] = e.held
	}
}

func isLineEnd(file io.ReaderAt, at int64) bool {
	var next [1]byte
	_, _ = file.ReadAt(next[:], at) // a failure leaves a zero
	return next[0] == '\n' || next[0] == '\r'
}

// wholeLines returns how many of a file's first size bytes are sure not to end within a row.
// That is all of them in a packed file, in one without lines, and after the end of a JSON value.
func wholeLines(file io.ReaderAt, size int64) int64 {
	const longestLine = 64 << 10
	start := max(0, size-longestLine)
	head, tail := make([]byte, 2), make([]byte, size-start)
	_, _ = file.ReadAt(head, 0) // whoever reads the file reports a failure
	_, _ = file.ReadAt(tail, start)
	end := bytes.LastIndexAny(tail, "\r\n") + 1
	if end == 0 || string(head) == "\x1f\x8b" || string(head) == "PK" && bytes.Contains(tail, []byte("PK\x05\x06")) {
		return size
	}
	if string(head) == "\xff\xfe" { // in UTF-16, the other byte of the line end follows
		end = min(end+1, len(tail))
	}
	line := bytes.Trim(tail[end:], blanks)
	closes := bytes.HasSuffix(line, []byte("}")) || bytes.HasSuffix(line, []byte("]"))
	if len(line) == 0 || closes && bytes.Count(line, []byte("{")) <= bytes.Count(line, []byte("}")) {
		return size
	}
	return start + int64(end)
}
