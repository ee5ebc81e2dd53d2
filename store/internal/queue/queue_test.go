package queue_test

import (
	"errors"
	"fmt"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/store/internal/operation"
	"github.com/parqflow/parqflow/store/internal/queue"
)

// rig is a queue whose committer only notes what it is given. Dataset "a" fails while failure is set.
type rig struct {
	*queue.Queue
	t *testing.T
	// duration is how long a commit takes.
	duration time.Duration
	// size is what a commit writes.
	size int64

	mu      sync.Mutex
	failure error
	commits [][]uint64
	told    map[uint64]error
}

func withRig(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, size: 1000, told: map[uint64]error{}}
		r.Queue = queue.New(r)
		defer r.Close()
		test(r)
	})
}

func (r *rig) Run(dataset *paths.Dataset, ops []*operation.Operation) int64 {
	time.Sleep(r.duration)
	r.mu.Lock()
	defer r.mu.Unlock()
	var counts []uint64
	for _, op := range ops {
		op.Err, op.Result.RowsWritten, counts = nil, 1, append(counts, op.Receipt.Position.Count)
		if dataset.Name == "a" {
			op.Err = r.failure
		}
	}
	if ops[0].Err != nil {
		return 0
	}
	r.commits = append(r.commits, counts)
	return r.size
}

func (r *rig) Recovered(*paths.Dataset, error) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.failure == nil
}

func (r *rig) fail(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failure = err
}

var (
	awaited    = operation.Operation{}
	paced      = operation.Operation{Paced: true, Receipt: order.Receipt{KeepsPlace: true}}
	deferrable = operation.Operation{Paced: true, Deferrable: true, Receipt: order.Receipt{KeepsPlace: true}}
)

func (r *rig) add(dataset string, count uint64, op operation.Operation) {
	op.Target = &paths.Target{Dataset: &paths.Dataset{Name: dataset}}
	op.Receipt.Place(order.Position{Epoch: 1, Count: count})
	err := r.Add(&queue.Job{Operation: op, Done: func(_ operation.Result, err error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.told[count] = err
	}})
	if err != nil {
		r.t.Fatal(err)
	}
	synctest.Wait()
}

// after lets time pass, and checks the commits so far, the floor and the number of failing datasets.
func (r *rig) after(d time.Duration, commits string, floor uint64, failures int) {
	r.t.Helper()
	time.Sleep(d)
	synctest.Wait()
	if fmt.Sprint(r.commits) != commits || r.Floor().Count != floor || len(r.Failures()) != failures {
		r.t.Errorf("got %v, floor %v and %v; want %s, floor %d and %d failures", r.commits, r.Floor(), r.Failures(), commits, floor, failures)
	}
}

func TestPacedWritesWaitForEachOtherUntilSomeoneWaits(t *testing.T) {
	withRig(t, func(r *rig) {
		r.add("a", 1, paced)
		r.add("a", 2, paced)
		r.after(0, "[]", 1, 0)
		r.after(time.Second, "[[1 2]]", 0, 0)
		r.add("a", 3, paced)
		r.add("a", 4, awaited)
		r.after(0, "[[1 2] [3 4]]", 0, 0)
	})
}

func TestStreamIsPublishedRarelyButItsStartAndEndSoon(t *testing.T) {
	withRig(t, func(r *rig) {
		var count uint64
		stream := func(length, gap time.Duration) (commits int) {
			before := r.Stats().Commits
			for range length / gap {
				count++
				r.add("a", count, paced)
				time.Sleep(gap)
				if oldest := r.Floor().Count; oldest != 0 && time.Duration(count-oldest)*gap > 56*time.Second {
					t.Fatalf("write %d of %d still waits", oldest, count)
				}
			}
			return int(r.Stats().Commits - before)
		}
		r.size = 1000
		if commits := stream(5*time.Second, 100*time.Millisecond); commits < 9 {
			t.Errorf("the start has %d commits", commits)
		}
		r.size = 2 << 20
		for _, gap := range []time.Duration{100 * time.Millisecond, 3 * time.Second} {
			if commits := stream(5*time.Minute, gap); commits > 7 {
				t.Errorf("five minutes with a write every %v have %d commits", gap, commits)
			}
		}
		stream(5*time.Minute, 100*time.Millisecond)
		time.Sleep(9 * time.Second)
		if waiting := r.Stats().QueuedWrites; waiting > 0 {
			t.Errorf("%d writes wait after the end", waiting)
		}
	})
}

func TestFailedWriteStaysAheadAndHoldsTheFloor(t *testing.T) {
	withRig(t, func(r *rig) {
		r.fail(syscall.ENOSPC)
		r.add("a", 1, deferrable)
		r.after(time.Minute, "[]", 1, 1)
		r.add("a", 2, paced)
		r.add("a", 3, awaited)
		r.add("b", 4, awaited)
		r.after(0, "[[4]]", 1, 1)
		if len(r.told) != 2 || !errors.Is(r.told[3], syscall.ENOSPC) {
			r.t.Errorf("only those who wait should be told: %v", r.told)
		}
		r.fail(nil)
		r.after(time.Minute, "[[4] [1 2]]", 0, 0)
	})
}

func TestFailedWriteStaysAheadOfOneThatCameDuringItsCommit(t *testing.T) {
	withRig(t, func(r *rig) {
		r.fail(syscall.ENOSPC)
		r.duration = time.Second
		r.add("a", 1, paced)
		time.Sleep(500 * time.Millisecond)
		r.add("a", 2, paced)
		r.after(time.Second, "[]", 1, 1)
		r.fail(nil)
		r.after(time.Minute, "[[1 2]]", 0, 0)
	})
}

func TestWriteThatCanWaitOnDiskIsHandedBackAndItsDatasetStillFails(t *testing.T) {
	withRig(t, func(r *rig) {
		r.fail(syscall.EACCES)
		r.add("a", 1, deferrable)
		r.after(10*time.Second, "[]", 1, 1)
		r.after(time.Minute, "[]", 0, 1)
		if !errors.Is(r.told[1], queue.ErrDeferred) {
			r.t.Errorf("got %v", r.told[1])
		}
		r.fail(nil)
		r.after(time.Minute, "[]", 0, 0)
	})
}

func TestCloseTellsEveryWriteItsFate(t *testing.T) {
	withRig(t, func(r *rig) {
		r.fail(syscall.ENOSPC)
		r.add("a", 1, paced)
		r.add("b", 2, paced)
		r.Close()
		if len(r.told) != 2 || r.told[1] == nil || r.told[2] != nil {
			r.t.Errorf("got %v", r.told)
		}
		if err := r.Add(&queue.Job{}); !errors.Is(err, queue.ErrBusy) {
			r.t.Errorf("a closed queue says %v", err)
		}
	})
}
