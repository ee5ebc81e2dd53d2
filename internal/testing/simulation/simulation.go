// Package simulation runs the real runtime, nodes, store and HTTP handler on a simulated disk, network and clock,
// and compares what they store with a model. A seed draws the flows, the workload and the faults.
//
// To add a node, add a line to stages; a source, to sources; an operation or a fault, to steps.
package simulation

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/disk/disktest"
	"github.com/parqflow/parqflow/internal/network"
)

// simulation is one run. Its fields belong to the goroutine that takes the steps, unless they say otherwise.
type simulation struct {
	seed uint64
	dice *rand.Rand
	plan

	model   *model
	machine *machine
	broker  broker
	ports   sync.Map // of the server, by address
	log     *slog.Logger

	// clock is the time at which the next life begins.
	clock time.Time
	// server is the process of this life. Its product is nil if it could not start.
	server  *process
	product *product
	// ending asks for this life to end with a clean stop.
	ending    atomic.Bool
	stepsDone int
	lastRow   int
	damage    *damage
	wasFull   bool
	// copiesOnWrite says that a full disk has refused even writes in place.
	copiesOnWrite bool
	// troubled says that a fault has been in force since all was last settled, so writes may be refused.
	troubled atomic.Bool

	// tasks are the requests and commands that are under way.
	tasks     *sync.WaitGroup
	underWay  atomic.Int32
	deploying atomic.Bool

	mu      sync.Mutex
	history []string
	failure error
}

// run runs one seed in an empty folder. It replaces disk.OS and the network meanwhile, so runs cannot overlap.
// The error tells the first difference from the model, and the history that led to it.
func run(t *testing.T, seed uint64, root string, verbose bool) error {
	fsys, err := disktest.New(root)
	if err != nil {
		return err
	}
	fsys.StampTimes()
	s := &simulation{seed: seed, model: newModel(), log: slog.New(slog.DiscardHandler), clock: time.Date(2026, 7, 13, 12, 0, 0, 0, time.UTC)}
	s.machine = &machine{root: root, disk: fsys, fail: s.fail, dice: rand.New(rand.NewPCG(seed, 1<<32))}
	if verbose {
		s.log = slog.New(slog.NewTextHandler(s, nil))
	}
	realDisk, realDial, realListen := disk.OS, network.Dial, network.Listen
	defer func() { disk.OS, network.Dial, network.Listen = realDisk, realDial, realListen }()
	network.Dial, network.Listen = s.dial, s.listen

	s.reseed()
	s.drawPlan()
	s.fail(errors.Join(disk.MkdirAll(fsys, s.data()), disk.MkdirAll(fsys, s.lake())))
	for finished := false; !finished && s.failed() == nil; {
		s.inBubble(t, func() { finished = s.live() })
	}
	if err := s.failed(); err != nil {
		if verbose && strings.Contains(err.Error(), "set aside") {
			s.history = append(s.history, s.rejectedText())
		}
		return fmt.Errorf("%w\n%s", err, strings.Join(s.history, "\n"))
	}
	return nil
}

// inBubble runs one life of the server on a simulated clock. That clock cannot go back, so each life has its own.
func (s *simulation) inBubble(t *testing.T, life func()) {
	defer func() {
		if deadlock := recover(); deadlock != nil {
			s.fail(differs("stuck goroutines", "%v", deadlock))
		}
	}()
	synctest.Test(t, func(*testing.T) {
		time.Sleep(time.Until(s.clock))
		life()
	})
}

func (s *simulation) data() string { return filepath.Join(s.machine.root, "data") }
func (s *simulation) lake() string { return filepath.Join(s.machine.root, "lake") }

// reseed gives each step dice of its own, so that one which goes another way in a rerun does not change the rest.
func (s *simulation) reseed() {
	s.dice = rand.New(rand.NewPCG(s.seed, uint64(s.stepsDone)))
	s.stepsDone++
}

// live runs the server from its start until it stops or dies, and reports whether the run is over.
func (s *simulation) live() (finished bool) {
	s.tasks = new(sync.WaitGroup)
	s.ending.Store(false)
	s.server = s.machine.spawn()
	disk.OS = s.server.disk // for what the upload node writes
	last := s.stepsDone > s.length
	s.reseed()
	if last {
		s.mend()
	} else {
		s.beforeStart()
	}
	s.start()
	for s.running() && s.stepsDone <= s.length {
		s.reseed()
		if s.seed >= firstRetentionSeed && s.oneIn(3) {
			s.retain()
		}
		s.step()
		s.pause()
	}
	if s.running() && s.wait(time.Second) { // a doom gets time to strike
		s.finish()
	}
	finished = s.running()
	s.end()
	s.check()
	return finished
}

func (s *simulation) running() bool {
	return !s.server.isDead() && !s.ending.Load() && s.failed() == nil
}

func (s *simulation) start() {
	s.note("start at %s", time.Now().UTC().Format(time.DateTime))
	var err error
	s.product, err = serve(s.server.disk, s.data(), s.encodeFlows(s.lake()), s.inboxLimit, s.log)
	switch {
	case err == nil:
		s.background(func() { s.product.sweep(s.server.ctx) })
	case s.server.isDead() || s.troubled.Load():
		s.note("it cannot start: %v", err)
		s.server.die()
	default:
		s.fail(differs("no start", "%v", err))
	}
}

// end stops the server, or clears away a dead one, and waits for all that is under way.
func (s *simulation) end() {
	s.ending.Store(true)
	for s.deploying.Load() {
		time.Sleep(100 * time.Millisecond)
	}
	if s.product != nil && !s.server.isDead() {
		s.note("stop")
		if err := s.product.stop(); err != nil && !s.troubled.Load() && !s.server.isDead() {
			s.fail(differs("refused", "stopping: %v", err))
		}
	} else if s.product != nil {
		s.product.abort()
	}
	if s.server.isDead() || s.troubled.Load() {
		s.model.crash()
	}
	s.tasks.Wait()
	if s.machine.cut != nil {
		s.model.cutPower()
	}
	if s.server.isDead() && s.wasFull && s.troubled.Load() && (s.machine.cut != nil || s.copiesOnWrite) {
		s.model.loseOrder()
	}
	s.server.die()
	time.Sleep(time.Second) // for the peers to hang up
	s.fail(s.machine.reset())
	s.clock = time.Now()
	s.jumpClock()
}

// background runs a task beside the steps that follow.
func (s *simulation) background(task func()) {
	s.underWay.Add(1)
	s.tasks.Go(func() {
		defer s.underWay.Add(-1)
		task()
	})
}

// wait lets time pass, and reports whether the server still runs.
func (s *simulation) wait(d time.Duration) bool { return s.waitFor(nil, d) }

func (s *simulation) waitFor(event <-chan struct{}, limit time.Duration) bool {
	select {
	case <-event:
	case <-time.After(limit):
		synctest.Wait()
	case <-s.server.ctx.Done():
	}
	return s.running()
}

// until waits for a condition, and reports whether it came in time and the server still runs.
func (s *simulation) until(limit time.Duration, condition func() bool) bool {
	for deadline := time.Now().Add(limit); s.wait(300 * time.Millisecond); {
		if met := condition(); met || time.Now().After(deadline) {
			return met
		}
	}
	return false
}

// settle waits until all that was sent is through and the server has noted so on disk. Then it checks everything.
func (s *simulation) settle() (settled bool) {
	idle := func() bool { return s.underWay.Load() == 0 && s.broker.idle() && s.product.idle() }
	if s.faulty() || s.anyRoute(holdsUntilFull) && !s.until(time.Second, idle) {
		return false
	}
	// Rows that wait in context are in no backlog, and may go on to wait in the nodes behind it.
	settled = s.until(30*time.Second, idle) && (!s.anyRoute(holdsInContext) || s.wait(2*time.Second) && s.until(30*time.Second, idle))
	if !settled && s.running() {
		s.fail(differs("stalled", "messages are still under way after 30 s without a fault"))
	}
	if !settled || !s.wait(1500*time.Millisecond) {
		return false
	}
	s.note("all is settled")
	s.model.settle()
	s.troubled.Store(false)
	s.check()
	return s.running()
}

// finish ends the faults, and has everything stored and shipped.
func (s *simulation) finish() {
	s.machine.doom(s.server, nil)
	s.mend()
	s.drain()
	if s.running() && s.setsAside() && s.oneIn(2) {
		s.mistaken = false
		s.deployNow()
		s.retry()
		s.drain()
	}
	for _, d := range s.datasets {
		if d.shipping != notShipped && s.running() {
			s.finishShipping(d)
		}
	}
}

// drain settles all, and deploys if that is the only way to have the nodes let go.
func (s *simulation) drain() {
	for tries := 0; !s.settle() && s.running(); tries++ {
		if tries == 10 {
			s.fail(differs("stalled", "deploys do not release what the nodes hold"))
		}
		s.deployNow()
	}
}

// finishShipping checks the shipped copy. An upload node learns of a dataset from a write, and looks for the files that
// other processes wrote at its start and then once a minute.
func (s *simulation) finishShipping(d *dataset) {
	if s.wasFull {
		s.deployNow() // the node saves what it could not only at its next look
	}
	s.post(d.appendRoute(s.routes), []row{s.newRow(s.keys)}, false)
	s.tasks.Wait()
	s.deployNow()
	if s.wasFull && s.wait(2*time.Second) {
		s.clearRefusedObjects(d)
	}
	var err error
	s.until(10*time.Second, func() bool {
		s.listRejected()
		if _, files, _ := readDataset(s.data(), d); files > 0 && d.shipping == shippedAndDeleted {
			err = differs("stalled", "%s was not shipped and deleted", d.name)
		} else {
			err = s.checkDataset(s.lake(), d)
		}
		return err == nil
	})
	s.fail(err)
}

// clearRefusedObjects does what an upload node's status asks for. On a full disk the node cannot note which
// objects are its own, so after a crash it refuses to let an overwrite replace them.
func (s *simulation) clearRefusedObjects(d *dataset) {
	for range d.files() {
		_, problems := s.product.request(http.MethodGet, "/_api/problems", nil)
		for _, name := range d.files() {
			if object := filepath.Join(s.lake(), name); strings.Contains(problems, filepath.ToSlash(object)+" was left as it is") {
				s.note("the object %s is moved away", name)
				s.fail(s.machine.disk.Remove(object))
				s.deployNow()
				s.wait(2 * time.Second)
			}
		}
	}
}

// check compares the files with the model. Nothing may be writing meanwhile.
func (s *simulation) check() {
	s.listRejected()
	for _, d := range s.datasets {
		switch {
		case s.damage != nil && s.damage.dataset == d:
		case d.shipping != shippedAndDeleted:
			s.fail(s.checkDataset(s.data(), d))
		default:
			// While some rows are here and some are shipped, neither place has the dataset.
			_, files, err := readDataset(s.data(), d)
			s.fail(err)
			if files == 0 {
				s.fail(s.checkDataset(s.lake(), d))
			}
		}
	}
}

func (s *simulation) checkDataset(dir string, d *dataset) error {
	rows, _, err := readDataset(dir, d)
	if err != nil {
		return err
	}
	return s.model.checkRows(d, rows, 0)
}

// note adds a line to the history. It is safe from any goroutine.
func (s *simulation) note(format string, args ...any) {
	line := fmt.Sprintf(format, args...)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure == nil {
		s.history = append(s.history, time.Now().UTC().Format("04:05.000 ")+line)
	}
}

// Write adds a line of the server's log to the history.
func (s *simulation) Write(line []byte) (int, error) {
	_, text, _ := strings.Cut(strings.TrimSpace(string(line)), " ")
	s.note("    log: %s", text)
	return len(line), nil
}

// fail keeps the first error, which ends the run. It is safe from any goroutine.
func (s *simulation) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = cmp.Or(s.failure, err)
}

func (s *simulation) failed() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failure
}

// scratchFolder makes a folder in memory where the system offers that.
func scratchFolder() (string, error) {
	dir, err := os.MkdirTemp("/dev/shm", "sim")
	if err != nil {
		return os.MkdirTemp("", "sim")
	}
	return dir, nil
}
