package inbox

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/disk/disktest"
	"github.com/parqflow/parqflow/internal/order"
)

const (
	crashLimit = 4 << 10
	// A missing sync shows within this many cuts.
	cutsAfterSkip = 30
)

// promises are what the inbox has told its user so far.
type promises struct {
	id    string
	floor order.Position
	// retired is a Seq up to which a checkpoint has retired every entry.
	retired uint64
	owed    map[uint64]string // acknowledged and not given up
	state   int               // the last that was saved
	// retiredWith gives the state whose saving retires an entry.
	retiredWith map[uint64]int
}

// crashRun uses an inbox in every way, and cuts the power before each call to the disk.
type crashRun struct {
	t    *testing.T
	fsys *disktest.FS
	skip int // the sync that is left out, from 1

	mu       sync.Mutex
	promises promises
	syncs    []disktest.Op
	previous disktest.Op
	cuts     []powerCut
}

// powerCut is what one cut left, and what had been promised by then.
type powerCut struct {
	when, dir string
	promises
}

func runWithCrashes(t *testing.T, skip int) *crashRun {
	root := t.TempDir()
	fsys, err := disktest.New(root)
	must(t, err)
	r := &crashRun{t: t, fsys: fsys, skip: skip, promises: promises{owed: map[uint64]string{}, retiredWith: map[uint64]int{}}}
	fsys.Before(r.before)
	for range 2 {
		r.session(open(t, configFor(fsys, root, crashLimit)))
	}
	_ = r.before(disktest.Op{})
	return r
}

func (r *crashRun) promise(change func(*promises)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.promises)
}

func (r *crashRun) session(in *Inbox) {
	r.promise(func(p *promises) { p.id = in.ID() })
	for _, e := range readAll(r.t, in) {
		r.retire(in, e.Seq)
	}
	var seqs []uint64
	for i := range 5 {
		text := fmt.Sprint(i, strings.Repeat("x", 200))
		seq := put(r.t, in, text)
		seqs = append(seqs, seq)
		r.promise(func(p *promises) { p.owed[seq] = text })
	}
	r.retire(in, seqs[0])
	must(r.t, in.Checkpoint())
	r.promise(func(p *promises) { p.floor, p.retired = floorOf(in), seqs[0] })

	var state int
	r.promise(func(p *promises) {
		state = p.state + 1
		p.retiredWith[seqs[1]] = state
	})
	must(r.t, in.SaveState(fmt.Append(nil, state), seqs[1:2]))
	r.promise(func(p *promises) { p.state, p.floor = state, floorOf(in) })

	r.retire(in, seqs[2])
	r.retire(in, seqs[3])
	must(r.t, in.Close())
	r.promise(func(p *promises) { p.floor, p.retired = floorOf(in), seqs[3] })
}

func (r *crashRun) retire(in *Inbox, seq uint64) {
	r.promise(func(p *promises) { delete(p.owed, seq) })
	in.Retire(seq)
}

func (r *crashRun) before(op disktest.Op) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, loss := range disktest.Losses {
		if r.skip == 0 || len(r.syncs) >= r.skip && len(r.cuts) < cutsAfterSkip {
			cut := powerCut{fmt.Sprintf("power cut %d before %v", loss, op), r.t.TempDir(), r.promises}
			cut.owed, cut.retiredWith = maps.Clone(cut.owed), maps.Clone(cut.retiredWith)
			if err := r.fsys.Crash(cut.dir, loss); err != nil {
				return err
			}
			r.cuts = append(r.cuts, cut)
		}
	}
	// A crash may take the folder of unfinished files, so its sync is the one that nothing rests on.
	afterTempDir := r.previous.Kind == "mkdir" && filepath.Base(r.previous.Name) == disk.TempDir
	r.previous = op
	if strings.HasPrefix(op.Kind, "sync") && !op.Idle && !afterTempDir {
		r.syncs = append(r.syncs, op)
		if len(r.syncs) == r.skip {
			return disktest.ErrSkip
		}
	}
	return nil
}

// broken returns the first promise that a cut has broken.
func (r *crashRun) broken() error {
	for _, cut := range r.cuts {
		in, err := Open(configFor(disk.OS, cut.dir, crashLimit))
		if err == nil {
			err = cut.keptBy(r.t, in)
			in.Abort()
		}
		if err != nil {
			return fmt.Errorf("%s: %w", cut.when, err)
		}
	}
	return nil
}

func (p *promises) keptBy(t *testing.T, in *Inbox) error {
	var state int
	_, _ = fmt.Sscan(string(in.State()), &state)
	switch damage := in.Stats().Damage; {
	case len(damage) > 0:
		return fmt.Errorf("a power cut was taken for damage: %v", damage)
	case p.id != "" && in.ID() != p.id:
		return fmt.Errorf("the id is %s, not %s", in.ID(), p.id)
	case state < p.state:
		return fmt.Errorf("state %d came back after %d was saved", state, p.state)
	}
	found := map[uint64]string{}
	for _, e := range readAll(t, in) {
		found[e.Seq] = string(e.Data)
		if p.floor.After(e.Position) || e.Seq <= p.retired {
			return fmt.Errorf("entry %d is replayed although the floor was %v", e.Seq, p.floor)
		}
	}
	for _, seq := range slices.Sorted(maps.Keys(p.owed)) {
		want := p.owed[seq]
		if with := p.retiredWith[seq]; with != 0 && with <= state {
			want = ""
		}
		if found[seq] != want {
			return fmt.Errorf("with state %d, entry %d is %.10q, not %.10q", state, seq, found[seq], want)
		}
	}
	return nil
}

func TestPowerCutAtEveryOperation(t *testing.T) {
	whole := runWithCrashes(t, 0)
	must(t, whole.broken())
	if len(whole.syncs) < 20 {
		t.Fatalf("only %d syncs were seen", len(whole.syncs))
	}
	for i, op := range whole.syncs {
		if runWithCrashes(t, i+1).broken() == nil {
			t.Errorf("nothing was lost without sync %d (%v)", i+1, op)
		}
	}
}

func TestAReplayedEntryOutlastsAPowerCut(t *testing.T) {
	root, afterCut := t.TempDir(), t.TempDir()
	fsys, err := disktest.New(root)
	must(t, err)
	killed := fsys.View()
	in := open(t, configFor(killed, root, crashLimit))
	put(t, in, "a")
	killed.Before(func(op disktest.Op) error {
		if op.Kind == "sync" {
			return disktest.ErrSkip
		}
		return nil
	})
	put(t, in, "b")
	in.Abort()

	replayed := texts(readAll(t, open(t, configFor(fsys, root, crashLimit))))
	must(t, fsys.Crash(afterCut, disktest.LoseAll))
	if left := texts(readAll(t, open(t, configFor(disk.OS, afterCut, crashLimit)))); left != replayed {
		t.Errorf("%q was replayed, and %q is left", replayed, left)
	}
}

// floorOf turns the floor of an inbox that has nothing to replay into the position of its next entry.
func floorOf(in *Inbox) order.Position {
	return order.Earliest(in.Floor(), order.Position{Epoch: 1, Count: positions.Load() + 1})
}
