// Package watch finds the files in a folder that are new or changed, once they are complete.
//
// Only scans decide what has changed. The system's notifications just bring the next scan forward,
// since they overflow, and network shares send none.
package watch

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/fsnotify/fsnotify"
)

const (
	shortestPause = 50 * time.Millisecond
	// partVersion is that of a file of which a part may have been reported. No file has it.
	partVersion = "part"
)

// rescanInterval is a variable so that a test can rule rescans out.
var rescanInterval = 5 * time.Second

// Config says what to watch.
type Config struct {
	// Names are files and folders. A folder whose name ends in a slash is created.
	Names []string
	// Resolve gives the real path of a name, or refuses it.
	Resolve   func(name string) (string, error)
	Recursive bool
	// Patterns choose the files of a folder by name, in any letter case.
	Patterns []string
	// Settle is how long a file in a folder must stay the same. Unless it is 0, no program may have it open for writing.
	Settle time.Duration
	// Known has the version that was last reported for each [Key]. Run takes it over.
	Known map[string]string
	// Report is given each change. After an error it gets the change again at the next scan.
	Report func(Change) error
	// Outdated, if set, is told before the reports of each scan of every known name that has changed or is gone.
	Outdated func(name string)
	// Status is told after each scan how many files are not complete yet, and what failed.
	Status func(waiting int, err error)
}

// ErrUnfinished is how Report says that a file is not complete yet. It is reported again, and holds up no other.
var ErrUnfinished = errors.New("the file is still being written")

// Change is a file or folder that is new, changed or gone.
type Change struct {
	// Name starts with one of the configured names.
	Name string
	// Version stands for the size and time of change. It is empty for a removal.
	Version string
	Size    int64
	IsDir   bool
	// Quiet is how long it has been seen in this version.
	Quiet time.Duration
}

// Key is a name in a form that JSON can hold, also where it is not UTF-8.
func Key(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	return "\x00" + url.PathEscape(name)
}

// NameOf undoes [Key].
func NameOf(key string) string {
	if escaped, ok := strings.CutPrefix(key, "\x00"); ok {
		key, _ = url.PathUnescape(escaped)
	}
	return key
}

type watcher struct {
	Config
	// notifier is nil where the system has none to spare.
	notifier *fsnotify.Watcher
	// pending holds the changes that are not complete yet, with when each was first seen as it now is.
	pending map[string]observation
}

type observation struct {
	version string
	since   time.Time
}

// NewNotifier may be replaced by a test whose clock cannot wait for the system. If it fails, only the rescans find changes.
var NewNotifier = fsnotify.NewWatcher

// Run watches until ctx ends.
func Run(ctx context.Context, config Config) {
	w := watcher{Config: config}
	var events <-chan fsnotify.Event
	var overflows <-chan error
	if notifier, err := NewNotifier(); err == nil {
		defer notifier.Close()
		w.notifier, events, overflows = notifier, notifier.Events, notifier.Errors
	}
	timer := time.NewTimer(0)
	defer timer.Stop()
	for due, rest := time.Now(), shortestPause; ; {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
			began := time.Now()
			pause := w.scan(ctx)
			// However busy or large the folder is, scanning takes only a small share of the time.
			rest = min(max(shortestPause, 10*time.Since(began)), rescanInterval)
			due = time.Now().Add(max(pause, rest))
			timer.Reset(time.Until(due))
			continue
		case <-events:
		case <-overflows:
		}
		if time.Until(due) > rest {
			due = time.Now().Add(rest)
			timer.Reset(rest)
		}
	}
}

// scan reports what is complete, oldest first, and returns when the next scan is due.
func (w *watcher) scan(ctx context.Context) (pause time.Duration) {
	found, err := w.list()
	now, pending := time.Now(), map[string]observation{}
	pause = rescanInterval
	var changes []entry
	for key, e := range found {
		if w.Known[key] == e.Version {
			continue
		}
		seen := w.pending[key]
		if seen.version != e.Version {
			seen = observation{e.Version, now}
		}
		pending[key], e.Quiet = seen, now.Sub(seen.since)
		if wait := w.wait(e, e.Quiet); wait > 0 {
			pause = min(pause, wait)
		} else {
			changes = append(changes, e)
		}
	}
	slices.SortFunc(changes, entry.compare)
	// A folder that cannot be read, as on a share that is away, has not lost its files.
	if err == nil {
		for _, key := range slices.Sorted(maps.Keys(w.Known)) {
			if _, there := found[key]; !there {
				changes = append(changes, entry{Change: Change{Name: NameOf(key)}})
			}
		}
	}
	w.pending = pending
	for key, version := range w.Known {
		if w.Outdated != nil && found[key].Version != version {
			w.Outdated(NameOf(key))
		}
	}
	unfinished, failure := w.report(changes)
	if unfinished && w.Settle > 0 {
		pause = min(pause, w.Settle)
	}
	err = errors.Join(err, failure)
	if ctx.Err() == nil {
		w.Status(len(pending), err)
	}
	return pause
}

// wait is how much longer a file that has been quiet for so long must be left alone.
func (w *watcher) wait(e entry, quiet time.Duration) time.Duration {
	switch {
	case e.named || e.IsDir || w.Settle == 0:
		return 0
	case quiet < w.Settle:
		return w.Settle - quiet
	case isOpenForWriting(e.path):
		return min(w.Settle, time.Second)
	}
	return 0
}

func (w *watcher) report(changes []entry) (unfinished bool, err error) {
	for _, e := range changes {
		switch err := w.Report(e.Change); {
		case errors.Is(err, ErrUnfinished):
			unfinished = true
			w.Known[Key(e.Name)] = partVersion
			continue
		case err != nil:
			return unfinished, err
		}
		delete(w.pending, Key(e.Name))
		if e.Version == "" {
			delete(w.Known, Key(e.Name))
		} else {
			w.Known[Key(e.Name)] = e.Version
		}
	}
	return unfinished, nil
}
