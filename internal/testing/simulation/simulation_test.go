package simulation

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"time"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed to run")
	seedCount = flag.Uint64("seeds", 300, "how many seeds to run; with 1, the history includes the server's log")
	shown     = flag.Int("histories", 3, "how many failures to print with their history")
	having    = flag.String("having", "", "a regular expression; only seeds whose datasets and routes match it run and count")
)

// TestSeeds runs a range of seeds. A seed fixes the flows, the steps and the faults, but not Go's scheduler or the
// random delays, so a failure may need -count to show again.
func TestSeeds(t *testing.T) {
	// One thread makes a rerun take much the same course, and spares waking others at each tick of the clock.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	scratch, err := scratchFolder()
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(scratch)
	failures, kinds := 0, map[string]int{}
	wanted := regexp.MustCompile("(?s)" + *having)
	for done, seed := uint64(0), *firstSeed; done < *seedCount; seed++ {
		if !wanted.MatchString(planOf(seed)) {
			continue
		}
		done++
		if done%1000 == 0 {
			t.Logf("%d have begun, up to seed %d", done, seed)
		}
		err := runInFolder(t, seed, filepath.Join(scratch, "s"))
		if err == nil {
			continue
		}
		found := &difference{"other", err.Error()}
		errors.As(err, &found)
		kinds[found.kind]++
		failures++
		if failures > *shown {
			err = found
		}
		t.Errorf("seed %d (rerun with -seed %[1]d -seeds 1): %v", seed, err)
	}
	t.Logf("%d seeds from %d ran, and %d failed %v", *seedCount, *firstSeed, failures, kinds)
}

// planOf returns the first lines of a seed's history.
func planOf(seed uint64) string {
	s := &simulation{seed: seed}
	s.reseed()
	s.drawPlan()
	return strings.Join(s.history, "\n")
}

func TestSeedsWithRetention(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for seed := range uint64(100) {
		if err := runInFolder(t, firstRetentionSeed+seed, filepath.Join(t.TempDir(), "s")); err != nil {
			t.Errorf("seed %d: %v", firstRetentionSeed+seed, err)
		}
	}
}

// These seeds reach cases that the first few hundred do not.
func TestRareSeeds(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for seed, rule := range map[uint64]string{
		3874:   "a row is not merged into one that a delete has overtaken",
		57636:  "nor into one that is replayed",
		8994:   "a replay does not give way to a retried row that stays set aside",
		10391:  "nor does a rerun",
		53709:  "a delete that spares a held row spares its retry",
		53873:  "a joined write that waited on disk keeps the place of its newest message",
		62727:  "a held row that is deleted takes no newer row along",
		57872:  "a replayed row is not batched with new ones",
		26910:  "a replayed row that is joined with newer ones passes no write between them",
		20342:  "a late overwrite goes ahead where a delete has removed rows that it would keep",
		46300:  "without a key it is set aside",
		115289: "also in a replay",
		7418:   "a file whose deletion on a full disk is cut short leaves its order behind",
		14236:  "a replay that a delete has overtaken merges the cells that it had not yet stored",
		81234:  "a command that began on a full disk comes before the writes that follow its answer",
		101443: "a replay is not in doubt because a retry has begun its file",
		69792:  "a file that is shipped and deleted on a full disk leaves its order behind",
		28994:  "a replayed row keeps the cells that a retried row of its message did not set",
	} {
		if err := runInFolder(t, seed, filepath.Join(t.TempDir(), "s")); err != nil {
			t.Errorf("%s: seed %d: %v", rule, seed, err)
		}
	}
}

func runInFolder(t *testing.T, seed uint64, root string) error {
	// The simulated clock stands still while a goroutine spins or waits for a mutex.
	watchdog := time.AfterFunc(2*time.Minute, func() {
		debug.SetTraceback("all")
		panic(fmt.Sprint("seed ", seed, " hangs"))
	})
	defer watchdog.Stop()
	if err := os.Mkdir(root, 0o777); err != nil {
		return err
	}
	return errors.Join(run(t, seed, root, *seedCount == 1), os.RemoveAll(root))
}
