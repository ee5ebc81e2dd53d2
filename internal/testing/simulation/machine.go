package simulation

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"

	"github.com/parqflow/parqflow/internal/disk/disktest"
)

var errDead = errors.New("the process is dead")

// machine is a disk and the processes that use it.
type machine struct {
	root string
	// disk is the file system as its owner sees it, with no faults.
	disk *disktest.FS
	// fail reports a broken promise.
	fail func(error)

	mu        sync.Mutex
	dice      *rand.Rand
	processes []*process
	// refuses says which calls fail for now, and how. It may be nil.
	refuses func(disktest.Op) error
	// cut is what the power cut loses, once there has been one.
	cut *disktest.Loss
	// The channel alarm, unless it is nil, is closed after alarmIn more calls.
	alarm   chan struct{}
	alarmIn int
}

// process is a program on the machine. Once it is dead, it changes nothing and its answers reach nobody.
type process struct {
	disk *disktest.FS
	// ctx ends with its death.
	ctx context.Context
	die context.CancelFunc
	// doom may be nil. The machine's mutex guards it.
	doom *doom
}

// doom is a death that lies ahead.
type doom struct {
	// strike happens in place of the call that comes after so many more.
	strike func()
	calls  int
	// afterPublish starts the count only once a data file has been renamed into place.
	afterPublish bool
}

func (p *process) isDead() bool { return p.ctx.Err() != nil }

func (m *machine) spawn() *process {
	p := &process{disk: m.disk.View()}
	p.ctx, p.die = context.WithCancel(context.Background())
	p.disk.Before(func(op disktest.Op) error { return m.call(p, op) })
	m.mu.Lock()
	defer m.mu.Unlock()
	m.processes = append(m.processes, p)
	if m.cut != nil {
		p.die()
	}
	return p
}

// call decides the fate of a call that would change the disk. It also lets other goroutines get ahead now and then.
func (m *machine) call(p *process, op disktest.Op) error {
	m.mu.Lock()
	yields := m.dice.IntN(8) == 0
	m.alarmIn--
	if m.alarm != nil && m.alarmIn < 0 {
		close(m.alarm)
		m.alarm, yields = nil, true
	}
	m.mu.Unlock()
	if yields {
		runtime.Gosched()
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	switch d := p.doom; {
	case d == nil || p.isDead():
	case d.afterPublish:
		d.afterPublish = !isPublished(op.Name)
	case d.calls > 0:
		d.calls--
	default:
		d.strike()
	}
	if p.isDead() {
		return errDead
	}
	if m.refuses != nil {
		if err := m.refuses(op); err != nil {
			return err
		}
	}
	m.watchPublished(op)
	return nil
}

func isPublished(name string) bool {
	return strings.HasSuffix(name, ".parquet") && !strings.Contains(name, "/.")
}

// watchPublished checks that a published file opens at every moment: it only ever appears whole, by a rename.
func (m *machine) watchPublished(op disktest.Op) {
	if !isPublished(op.Name) || op.Kind == "remove" || op.Kind == "sync" {
		return
	}
	if op.Kind != "rename" {
		m.fail(differs("unreadable", "%s was changed in place, by %s", op.Name, op.Kind))
	} else if data, err := os.ReadFile(filepath.Join(m.root, op.From)); err == nil {
		if _, err := openFile(data); err != nil {
			m.fail(differs("unreadable", "%s was published, and does not open: %v", op.Name, err))
		}
	}
}

// afterCalls returns a channel that is closed once the processes have made so many more calls.
func (m *machine) afterCalls(calls int) <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.alarm, m.alarmIn = make(chan struct{}), calls
	return m.alarm
}

// doom sets or, with nil, takes away a process's doom. One with a negative count strikes at once.
func (m *machine) doom(p *process, d *doom) {
	m.mu.Lock()
	defer m.mu.Unlock()
	p.doom = d
	if d != nil && d.calls < 0 && !p.isDead() {
		d.strike()
	}
}

// cutPower is a strike that ends every process.
func (m *machine) cutPower(loss disktest.Loss) {
	m.cut = &loss
	for _, p := range m.processes {
		p.die()
	}
}

func (m *machine) refuse(refuses func(disktest.Op) error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.refuses = refuses
}

// reset forgets the processes, which must have ended, and takes from the disk what a power cut has lost.
func (m *machine) reset() error {
	for _, p := range m.processes {
		p.die()
	}
	cut := m.cut
	m.processes, m.alarm, m.cut = nil, nil, nil
	if cut == nil {
		return nil
	}
	return m.disk.Cut(*cut)
}

// fullDisk fails the calls in the data folder that need space. With inPlace, as on ext4, writes
// to what is allocated already go through: to the inbox's segments, the counter of the order, and an evicted file.
// Without it, an evicted file has the room that it has just given up.
func fullDisk(inPlace bool) func(disktest.Op) error {
	var emptied sync.Map
	return func(op disktest.Op) error {
		if op.Kind == "truncate" && strings.HasSuffix(op.Name, ".evicted") {
			emptied.Store(op.Name, true)
		}
		if _, hasRoom := emptied.Load(op.Name); hasRoom && op.Kind == "write" {
			return nil
		}
		grows := op.Kind == "create" || op.Kind == "write" || op.Kind == "mkdir"
		isSegment := strings.Contains(op.Name, "/inbox/") && strings.HasSuffix(op.Name, ".log")
		allocated := op.Kind == "write" && (isSegment || strings.HasSuffix(op.Name, ".evicted")) || strings.HasSuffix(op.Name, "/order")
		if !grows || !strings.HasPrefix(op.Name, "data/") || inPlace && allocated {
			return nil
		}
		return syscall.ENOSPC
	}
}

// readOnly fails every change in a folder.
func readOnly(folder string) func(disktest.Op) error {
	return func(op disktest.Op) error {
		if !strings.HasPrefix(op.Name, folder+"/") || op.Kind == "sync" || op.Kind == "syncdir" {
			return nil
		}
		return syscall.EACCES
	}
}
