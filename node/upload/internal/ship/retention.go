package ship

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/node/upload/internal/ledger"
)

// Retention says when shipped files are deleted. The zero value keeps them all.
type Retention struct {
	// None deletes each file as soon as it is shipped.
	None bool
	// Age deletes the files that were shipped so long ago, by the ledger's clock.
	Age time.Duration
	// Bytes deletes the files with the oldest rows while the shipper's files, shipped or not, take more than this.
	Bytes int64
}

// expired returns the shipped files that retention no longer keeps.
func (s *Shipper) expired() (expired []*file) {
	rule := s.Retention
	if rule == (Retention{}) {
		return nil
	}
	files, excess := slices.Collect(maps.Values(s.watcher.files)), -rule.Bytes
	for _, f := range files {
		excess += f.size
	}
	if rule.Bytes > 0 && excess > 0 {
		s.sortOldestFirst(files)
	}
	for _, f := range files {
		shipped := f.waiting.IsZero()
		tooOld := shipped && (rule.None || rule.Age > 0 && s.ledger.Uptime()-f.shippedAt >= rule.Age)
		if !tooOld && (rule.Bytes == 0 || excess <= 0) {
			continue
		}
		// A file that will go once it is shipped counts as gone, or newer rows would go in its place.
		if f.problem == nil {
			excess -= f.size
		}
		if shipped && !time.Now().Before(f.resume) && !slices.ContainsFunc(s.Others(), func(other *Shipper) bool { return other.awaits(f.name, f.stamp) }) {
			expired = append(expired, f)
		}
	}
	return expired
}

// sortOldestFirst orders files by their last row's time. Those without one keep their place in the order of shipping.
func (s *Shipper) sortOldestFirst(files []*file) {
	slices.SortFunc(files, func(a, b *file) int {
		return cmp.Or(cmp.Compare(a.shippedAt, b.shippedAt), cmp.Compare(a.name, b.name))
	})
	timed := slices.DeleteFunc(slices.Clone(files), func(f *file) bool { return s.lastRowTime(f).IsZero() })
	slices.SortStableFunc(timed, func(a, b *file) int { return a.lastRow.Compare(*b.lastRow) })
	for i, f := range files {
		if !f.lastRow.IsZero() {
			files[i], timed = timed[0], timed[1:]
		}
	}
}

// lastRowTime is zero for a file with no time column, or one that cannot be read.
func (s *Shipper) lastRowTime(f *file) time.Time {
	if f.lastRow == nil {
		f.lastRow = new(time.Time)
		described, _ := s.Store.Describe(f.name)
		for _, info := range described.Files {
			if info.Name == f.name {
				*f.lastRow = info.To
			}
		}
	}
	return *f.lastRow
}

// Awaits reports whether a file has yet to be shipped as it is now. Any goroutine may ask, also before and after Run.
func (s *Shipper) Awaits(name string) bool {
	info, err := os.Stat(s.watcher.path(name))
	return err != nil || s.awaits(name, ledger.StampOf(info))
}

// awaits reports whether this shipper has yet to ship a version of a file.
func (s *Shipper) awaits(name, stamp string) bool {
	if r, known := s.ledger.File(name); known {
		return r.Shipped == nil || r.Shipped.Stamp != stamp
	}
	return slices.ContainsFunc(s.ledger.AllDatasets(), func(set string) bool { return paths.Belongs(set, name) })
}
