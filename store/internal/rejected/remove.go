package rejected

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/order"
)

const (
	// removedBytes bounds the file of removed places. Its oldest go first.
	removedBytes = 1 << 20
	// removedPlaces is more than that file holds.
	removedPlaces = 1 << 14
)

// Removal says which rejections go.
type Removal struct {
	// Done are gone for good.
	Done map[string]bool
	// Rerun have been run through the flows again, in these runs. One that its run has set aside again stays.
	Rerun map[string]order.Position
}

// Remove removes rejections, and the source messages that only they named. It returns the ids that stay of Rerun.
func (l *Log) Remove(removal Removal) (stay []string, err error) {
	if len(removal.Done)+len(removal.Rerun) == 0 || l.IsEmpty() {
		return nil, nil
	}
	unlock, err := l.lock(context.Background())
	if err != nil {
		return nil, err
	}
	defer unlock()
	_, err = l.remove(func(r *Rejection) (goes, forGood bool) {
		run, rerun := removal.Rerun[r.ID]
		if rerun && l.repeats[r.ID].run == run {
			stay = append(stay, r.ID)
			return false, false
		}
		return rerun || removal.Done[r.ID], !rerun
	}, func() error { return nil })
	return stay, err
}

// Discard removes the chosen rejections for good, and returns their number.
// It needs no free room. Where whole causes are chosen, the count of their losses ends too.
func (l *Log) Discard(chosen Selection) (count int, err error) {
	chosen = l.Resolve(chosen)
	cut := cutoffOf(chosen)
	if l.IsEmpty() && l.Dropped() == 0 {
		return 0, cut.err()
	}
	unlock, err := l.lock(context.Background())
	if err != nil {
		return 0, err
	}
	defer unlock()
	count, err = l.remove(func(r *Rejection) (goes, forGood bool) { return cut.chooses(r), true }, cut.err)
	if err == nil && chosen.IDs == nil {
		err = l.forgetDropped(chosen)
	}
	return count, err
}

// remove asks decide about each rejection, oldest first, and then changes nothing if confirm fails.
func (l *Log) remove(decide func(*Rejection) (goes, forGood bool), confirm func() error) (count int, err error) {
	var floor order.Position
	if l.Floor != nil {
		floor = l.Floor()
	}
	mayReplay := func(p *Place) bool { return !floor.IsZero() && !floor.After(p.Position) }
	var done []kept
	plan, err := l.plan(func(_ *segment, _ *block, r *Rejection) bool {
		goes, forGood := decide(r)
		if goes && forGood && (mayReplay(&r.Place) || r.Origin != "") {
			done = append(done[max(0, len(done)-removedPlaces):], keptOf(r))
		}
		return goes
	})
	if err := cmp.Or(err, confirm()); err != nil {
		return 0, err
	}
	var places []byte
	for _, k := range done {
		// A replay may bring it again, and so may the rerun of another rejection from the same messages.
		if mayReplay(&k.Place) || plan.neededOrigins[k.Origin] {
			places = append(places, lineOf(k)...)
		}
	}
	l.noteRemoved(places)
	return plan.count, l.carryOut(plan)
}

// noteRemoved may fail on a full disk. A replay then sets the rows aside once more, which loses nothing.
func (l *Log) noteRemoved(places []byte) {
	if len(places) == 0 {
		return
	}
	path := filepath.Join(l.Dir, removedFile)
	text := append(l.readRemoved(), places...)
	if len(text) > removedBytes {
		_, text, _ = bytes.Cut(text[len(text)-removedBytes:], []byte("\n"))
	}
	_ = disk.WriteFile(l.FS, path, Compress(text))
}

// plan is what a removal will leave of each file.
type plan struct {
	files []filePlan
	// count is of the rejections that go.
	count         int
	neededOrigins map[string]bool
}

type filePlan struct {
	path string
	// marks are the next ones of each block.
	marks   [][]byte
	origins []storedOrigin
	changed bool
}

type storedOrigin struct {
	id   string
	mark *byte
}

// plan asks of each rejection, oldest first, whether it goes.
func (l *Log) plan(goes func(*segment, *block, *Rejection) bool) (*plan, error) {
	p := &plan{neededOrigins: map[string]bool{}}
	var lines parser
	return p, l.eachSegment(func(s *segment) error {
		f := filePlan{path: s.path}
		for i := range s.blocks {
			s.blocks[i].marks = slices.Clone(s.blocks[i].marks) // so that the plan does not hold the file's content
			f.marks = append(f.marks, s.blocks[i].marks)
		}
		err := s.eachLine(nil, func(b *block, index int, line []byte) error {
			r, ok := lines.parse(line)
			r.cause = b.causeAt(index)
			if !ok || r.cause == nil {
				f.origins = append(f.origins, storedOrigin{originIDOf(line), &b.marks[index]})
				return nil
			}
			r.Cause = r.cause.ID
			if goes(s, b, &r) {
				b.marks[index], f.changed = markRemoved, true
				p.count++
			} else if r.Origin != "" {
				p.neededOrigins[r.Origin] = true
			}
			return nil
		})
		p.files = append(p.files, f)
		return err
	})
}

// carryOut removes the lines of a plan. A file that finds no room for its copy is tried again once the others have shrunk.
func (l *Log) carryOut(p *plan) error {
	l.origins = nil
	defer l.forgetSums()
	l.removeUnfinished()
	var marked []string
	for _, f := range p.files {
		for _, origin := range f.origins {
			if !p.neededOrigins[origin.id] {
				*origin.mark, f.changed = markRemoved, true
			}
		}
		var err error
		switch {
		case !slices.ContainsFunc(f.marks, func(marks []byte) bool { return bytes.Count(marks, []byte{markRemoved}) < len(marks) }):
			err = errors.Join(l.FS.Remove(f.path), l.FS.SyncDir(l.Dir))
		case f.changed:
			var inPlace bool
			inPlace, err = l.shrink(f)
			if inPlace {
				marked = append(marked, f.path)
			}
		}
		if err != nil {
			return err
		}
	}
	for _, path := range marked {
		_ = l.compact(path) // the lines are removed either way
	}
	return nil
}

// shrink writes a file anew without its removed lines, or on a full disk marks them in place.
func (l *Log) shrink(f filePlan) (inPlace bool, err error) {
	err = l.rewrite(f.path, func(s *segment) (*disk.Pending, error) {
		for i := range min(len(s.blocks), len(f.marks)) {
			copy(s.blocks[i].marks, f.marks[i])
		}
		pending, err := l.pack(s)
		if disk.IsFull(err) {
			inPlace = true
			return nil, l.writeMarks(s)
		}
		return pending, err
	})
	return inPlace, err
}

// removeUnfinished clears the copies that crashes left. Only the holder of the lock makes any.
func (l *Log) removeUnfinished() {
	dir := filepath.Join(l.Dir, disk.TempDir)
	entries, _ := l.FS.ReadDir(dir)
	for _, entry := range entries {
		if _, unfinished := disk.TargetOf(entry.Name()); unfinished {
			_ = l.FS.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
