package simulation

import (
	"bytes"
	"errors"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/disk/disktest"
)

// beforeStart draws what happens while the server is down: the clock jumps, a command runs, or the start is doomed.
func (s *simulation) beforeStart() {
	if s.lastRow == 0 {
		return
	}
	if s.oneIn(4) {
		s.appendByCommand()
		s.tasks.Wait()
	}
	if s.oneIn(5) {
		pick(s, s.kill, s.cutPower)()
	}
}

// jumpClock draws the time at which the next life begins. A bubble's clock starts in 2000, as a gateway's may in 1970.
func (s *simulation) jumpClock() {
	const year = 365 * 24 * time.Hour
	if s.oneIn(3) {
		s.clock = s.clock.Add(pick(s, -30*year, -time.Hour, -3*time.Second, time.Hour, year))
	}
}

// doomServer has the server die at once, at any call to the disk, or between a commit and the inbox's note of it.
func (s *simulation) doomServer(strike func()) {
	d := pick(s, doom{calls: -1}, doom{calls: s.dice.IntN(8)}, doom{calls: s.dice.IntN(40)},
		doom{calls: s.dice.IntN(4), afterPublish: true}, doom{calls: s.dice.IntN(16), afterPublish: true})
	d.strike = strike
	s.machine.doom(s.server, &d)
}

func (s *simulation) kill() {
	s.doomServer(func() {
		s.note("KILL")
		s.server.die()
	})
}

func (s *simulation) cutPower() {
	loss := pick(s, disktest.Losses...)
	s.doomServer(func() {
		s.note("POWER CUT, which %s", [...]string{"loses all that was not synced", "loses data", "tears data"}[loss])
		s.machine.cutPower(loss)
	})
}

func (s *simulation) faulty() bool { return s.machine.refuses != nil || s.damage != nil }

// mend ends the faults that are in force.
func (s *simulation) mend() {
	if s.machine.refuses != nil {
		s.blockOrMendDisk()
	}
	if s.damage != nil {
		s.damageOrMendFile()
	}
}

func (s *simulation) blockOrMendDisk() {
	s.troubled.Store(true)
	switch {
	case s.machine.refuses != nil:
		s.note("the disk works again")
		s.machine.refuse(nil)
	case s.oneIn(3):
		folder := path.Dir(pick(s, pick(s, s.datasets...).files()...))
		s.note("READ-ONLY %s", folder)
		s.machine.refuse(readOnly("data/" + folder))
	default:
		inPlace := !s.oneIn(3)
		s.note("DISK FULL, with writes in place: %t", inPlace)
		s.wasFull, s.copiesOnWrite = true, s.copiesOnWrite || !inPlace
		s.machine.refuse(fullDisk(inPlace))
	}
}

// damage is a published file that has lost its end.
type damage struct {
	dataset *dataset
	name    string
	at      moment
	// whole and rows are what it held before.
	whole []byte
	rows  []storedRow
}

func (d *damage) remains() []byte { return d.whole[:len(d.whole)-10] }

func (s *simulation) damageOrMendFile() {
	s.wait(time.Microsecond) // no commit is under way after that
	if s.damage != nil {
		s.fail(s.mendFile())
	} else if s.running() {
		s.fail(s.damageFile())
	}
}

func (s *simulation) damageFile() (err error) {
	d := pick(s, s.datasets...)
	hit := &damage{dataset: d, name: pick(s, d.files()...), at: s.model.present()}
	file := filepath.Join(s.data(), hit.name)
	hit.whole, err = os.ReadFile(file)
	if err != nil {
		return nil // there is no such file yet
	}
	hit.rows, err = decodeFile(hit.whole)
	if err != nil {
		return differs("unreadable", "%s: %v", hit.name, err)
	}
	s.note("DAMAGE %s", hit.name)
	s.damage = hit
	s.troubled.Store(true)
	return disk.WriteFile(s.machine.disk, file, hit.remains())
}

// mendFile restores the damaged file or removes it, unless the product has replaced it.
func (s *simulation) mendFile() error {
	hit, file := s.damage, filepath.Join(s.data(), s.damage.name)
	s.damage = nil
	if now, _ := os.ReadFile(file); !bytes.Equal(now, hit.remains()) {
		s.note("%s is no longer the damaged file", hit.name)
		s.model.lose(hit)
		return nil
	}
	if s.oneIn(2) {
		s.note("%s is restored", hit.name)
		return disk.WriteFile(s.machine.disk, file, hit.whole)
	}
	s.note("%s is removed", hit.name)
	s.model.lose(hit)
	return errors.Join(s.machine.disk.Remove(file), s.machine.disk.SyncDir(filepath.Dir(file)))
}
