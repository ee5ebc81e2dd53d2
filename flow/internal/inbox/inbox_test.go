package inbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/disk/disktest"
	"github.com/parqflow/parqflow/internal/order"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var arrived = time.Unix(1_800_000_000, 123456789)

func configFor(fsys disk.FS, root string, limit int64) Config {
	return Config{FS: fsys, Dir: filepath.Join(root, "inbox"), Limit: limit, Log: slog.New(slog.DiscardHandler)}
}

func open(t testing.TB, config Config) *Inbox {
	t.Helper()
	in, err := Open(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(in.Abort)
	return in
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var positions atomic.Uint64

func entryOf(text string) Entry {
	return Entry{Source: "node", Received: arrived, Position: order.Position{Epoch: 1, Count: positions.Add(1)}, Data: []byte(text)}
}

// put appends one entry as a commit of its own, and returns its Seq.
func put(t testing.TB, in *Inbox, text string) uint64 {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	synced := make(chan error, 1)
	must(t, in.Append(ctx, entryOf(text), false, func(err error) { synced <- err }))
	must(t, <-synced)
	return in.Acknowledged()
}

func readTo(t testing.TB, r *Reader, last uint64) (all []Entry) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	for r.through < last {
		entries, _, err := r.Read(ctx)
		must(t, err)
		all = append(all, entries...)
	}
	return all
}

func readAll(t testing.TB, in *Inbox) []Entry {
	t.Helper()
	r := in.NewReader()
	defer r.Close()
	return readTo(t, r, in.Acknowledged())
}

func texts(entries []Entry) string {
	var all []string
	for _, e := range entries {
		all = append(all, string(e.Data))
	}
	return strings.Join(all, " ")
}

func segmentFiles(t testing.TB, config Config) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(config.Dir, "*"+segmentSuffix))
	must(t, err)
	return files
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestReplayKeepsOrderTimeAndSource(t *testing.T) {
	config := configFor(disk.OS, t.TempDir(), 0)
	in := open(t, config)
	large := strings.Repeat("x", MaxCopied+1)
	put(t, in, "a")
	retired := put(t, in, "b")
	put(t, in, large)
	last := put(t, in, "c")
	in.Retire(retired)
	must(t, in.Close())

	again := open(t, config)
	reader := again.NewReader()
	defer reader.Close()
	fresh := put(t, again, "d")
	entries := readTo(t, reader, fresh)
	if texts(entries) != "a "+large+" c d" || fresh <= last || again.ID() != in.ID() {
		t.Fatalf("got %d entries, seq %d after %d, id %s after %s", len(entries), fresh, last, again.ID(), in.ID())
	}
	for _, e := range entries {
		if !e.Received.Equal(arrived) || e.Source != "node" || e.Replay != (e.Seq != fresh) {
			t.Errorf("entry %d: received %v, source %q, replay %v", e.Seq, e.Received, e.Source, e.Replay)
		}
	}
}

func TestAppendsShareSyncsAndAreAnsweredInOrder(t *testing.T) {
	root := t.TempDir()
	fsys, err := disktest.New(root)
	must(t, err)
	in := open(t, configFor(fsys, root, 0))
	var syncs atomic.Int32
	queued := make(chan struct{})
	fsys.Before(func(op disktest.Op) error {
		if op.Kind == "sync" {
			<-queued
			syncs.Add(1)
		}
		return nil
	})
	var order []int
	var done sync.WaitGroup
	for i := range 1000 {
		done.Add(1)
		must(t, in.Append(t.Context(), entryOf("x"), false, func(error) { order = append(order, i); done.Done() }))
	}
	close(queued)
	done.Wait()
	if syncs.Load() > 2 || !slices.IsSorted(order) {
		t.Fatalf("%d syncs, in order: %v", syncs.Load(), slices.IsSorted(order))
	}
}

func TestFullInboxWaitsForRetirement(t *testing.T) {
	config := configFor(disk.OS, t.TempDir(), 8<<10)
	in := open(t, config)
	var seqs []uint64
	before := positions.Load()
	for in.Err() == nil {
		seqs = append(seqs, put(t, in, strings.Repeat("x", 1000)))
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := in.Append(ctx, entryOf("more"), false, nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("append to a full inbox: %v", err)
	}
	// The oldest entry keeps only its own segment.
	in.Retire(seqs[1:]...)
	must(t, in.Checkpoint())
	put(t, in, "more")
	if files := segmentFiles(t, config); len(files) != 2 || in.Floor().Count <= before || in.Floor() != readAll(t, in)[0].Position || in.Err() != nil {
		t.Fatalf("segments %v, floor %v, error %v", files, in.Floor(), in.Err())
	}
}

func TestCommitUnderWayCountsTowardsTheLimit(t *testing.T) {
	root := t.TempDir()
	fsys, err := disktest.New(root)
	must(t, err)
	in := open(t, configFor(fsys, root, 8<<10))
	writing, resume := make(chan struct{}), make(chan struct{})
	defer close(resume)
	stall := sync.OnceFunc(func() {
		close(writing)
		<-resume
	})
	fsys.Before(func(disktest.Op) error {
		stall()
		return nil
	})
	must(t, in.Append(t.Context(), entryOf(strings.Repeat("x", 8<<10)), false, func(error) {}))
	<-writing
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := in.Append(ctx, entryOf("more"), false, func(error) {}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("append to a full inbox: %v", err)
	}
}

func TestOnlyLaterReadersSeeAdoptedEntries(t *testing.T) {
	in := open(t, configFor(disk.OS, t.TempDir(), 0))
	reader := in.NewReader()
	defer reader.Close()
	adopted := entryOf("adopted")
	_, err := in.Adopt(adopted, func(error) {})
	must(t, err)
	if got := texts(readTo(t, reader, put(t, in, "plain"))); got != "plain" {
		t.Fatalf("the live reader got %q", got)
	}
	if entries := readAll(t, in); texts(entries) != "adopted plain" || entries[0].Position != adopted.Position {
		t.Fatalf("a new reader got %+v", entries)
	}
}

func TestFullDiskFailsTheImpatientAndKeepsThePatient(t *testing.T) {
	for _, failing := range []string{"create", "write", "sync", "syncdir"} {
		t.Run(failing, func(t *testing.T) {
			t.Parallel()
			root := t.TempDir()
			fsys, err := disktest.New(root)
			must(t, err)
			in := open(t, configFor(fsys, root, 0))
			fsys.Before(func(op disktest.Op) error {
				if op.Kind == failing {
					return syscall.ENOSPC
				}
				return nil
			})
			large := strings.Repeat("x", MaxCopied+1)
			patient, impatient := make(chan error, 2), make(chan error, 1)
			must(t, in.Append(t.Context(), entryOf(large), true, func(err error) { patient <- err }))
			must(t, in.Append(t.Context(), entryOf("refused"), false, func(err error) { impatient <- err }))
			must(t, in.Append(t.Context(), entryOf("second"), true, func(err error) { patient <- err }))
			if err := <-impatient; !errors.Is(err, syscall.ENOSPC) || in.Err() == nil {
				t.Fatalf("append: %v; health: %v", err, in.Err())
			}
			fsys.Before(nil)
			must(t, errors.Join(<-patient, <-patient, in.Err()))
			in.Abort()
			again := open(t, configFor(disk.OS, root, 0))
			if got := texts(readAll(t, again)); got != large+" second" || len(again.Stats().Damage) > 0 {
				t.Fatalf("got %.20q, damage %v", got, again.Stats().Damage)
			}
		})
	}
}

func TestHealthReturnsWithoutTraffic(t *testing.T) {
	root := t.TempDir()
	fsys, err := disktest.New(root)
	must(t, err)
	in := open(t, configFor(fsys, root, 0))
	fsys.Before(func(disktest.Op) error { return syscall.ENOSPC })
	must(t, in.Append(t.Context(), entryOf("x"), false, func(error) {}))
	eventually(t, "the inbox fails", func() bool { return in.Err() != nil })
	fsys.Before(nil)
	eventually(t, "the inbox is healthy", func() bool { return in.Err() == nil })
}

func TestRandomUseEqualsModel(t *testing.T) {
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 1))
		config := configFor(disk.OS, t.TempDir(), 1<<20)
		in := open(t, config)
		var live []uint64
		model := map[uint64]string{}
		for step := range 120 {
			switch choice := random.IntN(10); {
			case choice < 5:
				text := fmt.Sprint(step, strings.Repeat("y", random.IntN(9000)))
				seq := put(t, in, text)
				live, model[seq] = append(live, seq), text
			case choice < 9 && len(live) > 0:
				i := random.IntN(len(live))
				in.Retire(live[i])
				live = slices.Delete(live, i, i+1)
			default:
				must(t, in.Close())
				in = open(t, config)
			}
			same := func(e Entry, seq uint64) bool { return e.Seq == seq && bytes.Equal(e.Data, []byte(model[seq])) }
			if entries := readAll(t, in); !slices.EqualFunc(entries, live, same) || len(in.Stats().Damage) > 0 {
				t.Fatalf("seed %d, step %d: %d entries, want %d; damage %v", seed, step, len(entries), len(live), in.Stats().Damage)
			}
		}
	}
}

func TestHeadIsReadBackBeforeData(t *testing.T) {
	for _, data := range []string{"small", strings.Repeat("x", MaxCopied+1)} {
		in := open(t, configFor(disk.OS, t.TempDir(), 0))
		must(t, in.Append(t.Context(), Entry{Head: []byte("head "), Data: []byte(data)}, false, func(error) {}))
		reader := in.NewReader()
		entries, _, err := reader.Read(t.Context())
		reader.Close()
		if err != nil || len(entries) != 1 || string(entries[0].Data) != "head "+data {
			t.Errorf("%d bytes came back wrong: %v", len(data), err)
		}
	}
}
