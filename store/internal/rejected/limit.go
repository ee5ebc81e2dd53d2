package rejected

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"sort"

	"github.com/parqflow/parqflow/internal/disk"
)

const (
	// defaultShare is the part of the disk that a log may take: one in so many bytes.
	defaultShare = 5
	limitFile    = "limit.json"
	// countedCauses bounds the causes whose losses are counted one by one.
	countedCauses = 200
)

// limitState is the content of the limit file.
type limitState struct {
	Version int `json:"version"`
	// Bytes is the last limit that was given, so that a process with none drops no row which that one allows.
	Bytes   int64   `json:"bytes,omitempty"`
	Dropped []Cause `json:"dropped,omitempty"`
}

func (l *Log) readLimit() (state limitState) {
	text, _ := disk.ReadFile(l.FS, filepath.Join(l.Dir, limitFile)) // most logs have none
	_ = json.Unmarshal(text, &state)
	return state
}

func (l *Log) writeLimit(state limitState) error {
	path := filepath.Join(l.Dir, limitFile)
	if state.Bytes == 0 && len(state.Dropped) == 0 {
		return errors.Join(l.FS.Remove(path), l.FS.SyncDir(l.Dir))
	}
	state.Version = version
	return disk.WriteFile(l.FS, path, lineOf(state))
}

func (l *Log) dropped() causes {
	all := causes{}
	for _, c := range l.readLimit().Dropped {
		all.add(c)
	}
	return all
}

// Dropped counts the rejections that were lost to the limit, until their causes are discarded.
func (l *Log) Dropped() (count int) {
	for _, c := range l.readLimit().Dropped {
		count += c.Dropped
	}
	return count
}

// limit returns the bytes that the segments may take.
func (l *Log) limit() int64 {
	state := l.readLimit()
	if l.Limit > 0 {
		if state.Bytes != l.Limit {
			state.Bytes = l.Limit
			_ = l.writeLimit(state) // the next save tries again
		}
		return l.Limit
	}
	_, total, err := disk.Space(l.FS, l.Dir)
	if err != nil || total == 0 {
		return math.MaxInt64
	}
	return max(total/defaultShare, state.Bytes)
}

// segments returns the files that count towards the limit, and their size. Plain files lose no row.
func (l *Log) segments() (paths []string, size int64) {
	paths, _ = l.files() // then nothing is dropped
	paths = slices.DeleteFunc(paths, isPlain)
	for _, path := range paths {
		size += l.sizeOf(path)
	}
	return paths, size
}

// keepWithinLimit drops rows if the log is past its limit even when packed. It then frees a tenth more, to be seldom needed.
func (l *Log) keepWithinLimit() error {
	limit := l.limit()
	paths, size := l.segments()
	if size <= limit {
		return nil
	}
	// Room that removed lines or small blocks take is given back first.
	for i, path := range paths {
		if i == len(paths)-1 || l.hasRemovedLines(path) {
			if err := l.compact(path); err != nil {
				return err
			}
		}
	}
	// Sizes are estimates, and source messages go only with their last row, so one round may free too little.
	for {
		_, size = l.segments()
		if size <= limit {
			return nil
		}
		dropped, err := l.dropOldest(size - limit + limit/10)
		if err != nil || dropped == 0 {
			return err
		}
	}
}

func (l *Log) hasRemovedLines(path string) (found bool) {
	_ = l.withSegment(path, func(s *segment) error { // what cannot be read cannot be packed
		found = slices.ContainsFunc(s.blocks, func(b block) bool { return slices.Contains(b.marks, markRemoved) })
		return nil
	})
	return found
}

// dropOldest frees about so many bytes. Rows are counted before they go, so none is lost uncounted.
func (l *Log) dropOldest(excess int64) (count int, err error) {
	owed, err := l.excessByCause(excess)
	if err != nil {
		return 0, err
	}
	dropped, lost := l.dropped(), causes{}
	var current *block
	var rowSizes map[string]float64
	plan, err := l.plan(func(s *segment, b *block, r *Rejection) bool {
		if isPlain(s.path) || owed[r.Cause] <= 0 {
			return false
		}
		if b != current {
			current, rowSizes = b, b.rowSizes()
		}
		owed[r.Cause] -= rowSizes[r.Cause]
		c := r.cause
		one := Cause{ID: c.ID, Kind: c.Kind, Field: c.Field, Target: c.Target, Node: c.Node, Dropped: 1}
		dropped.add(one)
		lost.add(one)
		return true
	})
	if err != nil || plan.count == 0 {
		return 0, err
	}
	state := l.readLimit()
	state.Dropped = withFewCauses(dropped)
	if err := l.writeLimit(state); err != nil {
		return 0, err
	}
	if worst := lost.sorted()[0]; l.Logger != nil {
		l.Logger.Error("rejected rows have outgrown their share of the disk, so the oldest are dropped for good; "+
			"retry or discard the rest, or raise serve --rejected-limit",
			"dropped", plan.count, "reason", worst.Kind, "column", worst.Field, "target", cmp.Or(worst.Target, worst.Node))
	}
	return plan.count, l.carryOut(plan)
}

// excessByCause shares out the bytes to free: the largest cause is cut to the size of the next, then both, and so on.
func (l *Log) excessByCause(excess int64) (map[string]float64, error) {
	files, err := l.sums()
	sizes := map[string]int64{}
	var total int64
	for path, file := range files {
		for id, c := range file.causes {
			if !isPlain(path) {
				sizes[id] += c.Bytes
				total += c.Bytes
			}
		}
	}
	all := slices.Collect(maps.Values(sizes))
	level := sort.Search(int(min(total, math.MaxInt)), func(level int) bool {
		var freed int64
		for _, size := range all {
			freed += max(0, size-int64(level)-1)
		}
		return freed < excess
	})
	owed := map[string]float64{}
	for id, size := range sizes {
		owed[id] = float64(size - int64(level))
	}
	return owed, err
}

// withFewCauses counts the rarest causes as one.
func withFewCauses(dropped causes) []Cause {
	others := causeKey{kind: "other causes"}.cause()
	others.Dropped = dropped[others.ID].Dropped
	delete(dropped, others.ID)
	sorted := dropped.sorted()
	most := min(len(sorted), countedCauses)
	for _, c := range sorted[most:] {
		others.Dropped += c.Dropped
	}
	if others.Dropped == 0 {
		return sorted
	}
	return append(sorted[:most], others)
}

// ForgetDropped ends the count of the chosen causes' losses.
func (l *Log) ForgetDropped(chosen Selection) error {
	if l.Dropped() == 0 {
		return nil
	}
	unlock, err := l.lock(context.Background())
	if err != nil {
		return err
	}
	defer unlock()
	return l.forgetDropped(l.Resolve(chosen))
}

func (l *Log) forgetDropped(chosen Selection) error {
	state := l.readLimit()
	before := len(state.Dropped)
	state.Dropped = slices.DeleteFunc(state.Dropped, func(c Cause) bool { return chosen.hasCause(&c) })
	if len(state.Dropped) == before {
		return nil
	}
	if err := l.writeLimit(state); !disk.IsFull(err) {
		return err
	}
	return nil
}
