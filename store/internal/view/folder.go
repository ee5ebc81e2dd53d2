package view

import (
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/internal/store/block"
	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/schema"
)

// trustFor is how long a partition outside a query's times is taken to be as it was, and any file not to have been changed in place.
const trustFor = 30 * time.Second

// folderKey has the dataset's last delete or alteration, after which nothing that was known is trusted.
type folderKey struct {
	dataset, path string
	lastChange    order.Position
}

func (k folderKey) at(path string) folderKey {
	k.path = path
	return k
}

// folder is some of a dataset's files: those below one of its top partition folders, or the others.
type folder struct {
	members []member
	// dirs show when a file is added, removed or replaced. contents show when one is changed in place, as no commit does.
	dirs, contents stamps
	// samples are files that between them have all the columns, and the newest settings.
	samples []member
	// first and last bound the times that its name could stand for in any zone. They are zero if it spells none.
	first, last time.Time
	checked     atomic.Int64

	// checking is held while the disk is asked. The last check that passed began after listing number heldFor was asked for.
	checking sync.Mutex
	heldFor  uint64

	mu sync.Mutex
	// files show the members by timeColumn, and misfiled says that some lie outside the folder's times.
	files      []*block.File
	timeColumn string
	misfiled   bool
}

func newFolder(members []member) *folder {
	f := &folder{members: members}
	for _, m := range members {
		if m.damage != nil {
			f.dirs.add(m.path, nil)
			continue
		}
		f.contents.add(m.path, m.summary.Info)
		f.samples = withSample(f.samples, m)
	}
	f.checked.Store(time.Now().UnixNano())
	return f
}

// withSample adds a file, unless an earlier one has the same columns and settings. Of those it keeps the first and the newest.
func withSample(samples []member, m member) []member {
	s := m.summary
	alike := func(other member) bool {
		o := other.summary
		return sameFields(s.Fields, o.Fields) && slices.Equal(s.Key, o.Key) && slices.Equal(s.Vacant, o.Vacant) && s.Notes.Time == o.Notes.Time && s.Notes.Zone == o.Notes.Zone
	}
	first := slices.IndexFunc(samples, alike)
	if first < 0 {
		return append(samples, m)
	}
	second := slices.IndexFunc(samples[first+1:], alike)
	if second < 0 {
		return append(samples, m)
	}
	if newest := &samples[first+1+second]; s.Notes.Written > newest.summary.Notes.Written {
		*newest = m
	}
	return samples
}

// sameFields is quick for the files that share their list, as the catalog lets most do.
func sameFields(a, b []schema.Field) bool {
	return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0] || slices.Equal(a, b))
}

// outside reports whether the folder is known to hold no row of a span.
func (f *folder) outside(span Span) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return (f.files != nil || len(f.members) == 0) && !f.misfiled && !f.first.IsZero() &&
		(!span.From.IsZero() && f.last.Before(span.From) || !span.To.IsZero() && f.first.After(span.To))
}

// current returns what is known of a folder, unless that may be out of date in a way that matters to listing number asked.
func (v *Views) current(key folderKey, span Span, asked uint64) *folder {
	v.mu.Lock()
	f := v.folders[key]
	v.mu.Unlock()
	if f != nil && (f.isTrusted() && f.outside(span) || v.holds(f, asked)) {
		return f
	}
	return nil
}

func (f *folder) isTrusted() bool { return time.Now().UnixNano()-f.checked.Load() < int64(trustFor) }

// holds reports whether a folder is unchanged. A check serves all the listings that were asked for before it began.
func (v *Views) holds(f *folder, asked uint64) bool {
	f.checking.Lock()
	defer f.checking.Unlock()
	if f.heldFor >= asked {
		return true
	}
	newest, now, trusted := v.asked.Load(), time.Now(), f.isTrusted()
	if !f.dirs.hold(v.Catalog.FS) || !trusted && !f.contents.hold(v.Catalog.FS) {
		return false
	}
	if !trusted {
		f.checked.Store(now.UnixNano())
	}
	f.heldFor = newest
	return true
}

func (v *Views) keep(key folderKey, f *folder, dirs *stamps) *folder {
	f.dirs.all, f.dirs.recent = dirs.all, f.dirs.recent || f.contents.recent || dirs.recent
	if first, last, ok := paths.Period(filepath.Base(key.path), time.UTC); ok {
		f.first, f.last = first.Add(-paths.WidestOffset), last.Add(paths.WidestOffset)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if old := v.folders[key]; old != nil {
		v.kept -= len(old.members) + 1
	}
	v.makeRoom(len(f.members) + 1)
	v.folders[key] = f
	return f
}

func (v *Views) filesOf(f *folder, timeColumn string) []*block.File {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.files != nil && f.timeColumn == timeColumn {
		return f.files
	}
	f.files, f.timeColumn, f.misfiled = make([]*block.File, len(f.members)), timeColumn, false
	for i, m := range f.members {
		file := v.file(m, timeColumn)
		f.files[i], f.misfiled = file, f.misfiled || file.First.Before(f.first) || file.Last.After(f.last)
	}
	return f.files
}
