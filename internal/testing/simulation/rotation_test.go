package simulation

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parqflow/parqflow/internal/disk/disktest"
)

var rotationSeeds = flag.Int("rotation-seeds", 3, "how many seeds each flow of a rotated log gets")

// logger writes numbered lines to in/log.csv, and rotates and packs its files as logrotate would.
type logger struct {
	*gateway
	dice           *rand.Rand
	lines, rotated int
}

func (l *logger) step() {
	switch l.dice.IntN(6) {
	case 0:
		l.rotate()
	case 1:
		l.pack()
	default:
		l.write()
	}
}

func (l *logger) write() {
	var text strings.Builder
	for range 1 + l.dice.IntN(3) {
		l.lines++
		fmt.Fprintf(&text, "%d,%d\n", l.lines, l.lines)
	}
	l.grow("log.csv", text.String())
}

func (l *logger) lastRotated() string { return fmt.Sprintf("in/log.%d.csv", l.rotated) }

func (l *logger) rotate() {
	l.rotated++
	l.check(l.disk.Rename(l.path("in/log.csv"), l.path(l.lastRotated())))
	l.write()
}

func (l *logger) pack() {
	plain, err := os.ReadFile(l.path(l.lastRotated()))
	if err != nil {
		return // there is none, or it is packed
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	must(packer.Write(plain))
	l.check(packer.Close())
	l.overwriteFile(l.lastRotated()+".gz", packed.String())
	l.check(errors.Join(l.disk.Remove(l.path(l.lastRotated())), l.disk.SyncDir(l.path("in"))))
}

// crash kills the server or cuts the power, within a few calls to the disk or else after a pause.
func (l *logger) crash(pause time.Duration) {
	strike := func() { l.server.die() }
	if loss := l.dice.IntN(2 * len(disktest.Losses)); loss < len(disktest.Losses) {
		strike = func() { l.cutPower(disktest.Losses[loss]) }
	}
	l.doom(l.server, &doom{strike: strike, calls: l.dice.IntN(40)})
	time.Sleep(pause)
	l.doom(l.server, &doom{strike: strike, calls: -1})
	l.kill()
}

// run takes its steps both beside the server and while that is down.
func (l *logger) run() {
	l.write()
	for range 16 {
		synctest.Wait() // a step takes no time, so the server never sees half of one
		l.step()
		pause := time.Duration(l.dice.IntN(12_000)) * time.Millisecond
		if l.dice.IntN(2) == 0 {
			time.Sleep(pause)
			continue
		}
		l.crash(pause)
		l.step()
		l.start()
	}
	time.Sleep(2 * time.Minute)
}

func TestRotatedLogIsStoredOnceThroughCrashes(t *testing.T) {
	all := map[string][]byte{"direct without newRows": watchingWith(nil, []node{file()})}
	for name, way := range waysOfRows {
		all[name] = watching(via(way, file()))
	}
	all["stamped"] = watching(via(waysOfRows["stamped"], file("key", "id"))) // a replay gives other stamps, so only a key tells its rows
	for name, flows := range all {
		for seed := range *rotationSeeds {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				watchScenario(t, flows, func(g *gateway) {
					l := &logger{gateway: g, dice: rand.New(rand.NewPCG(uint64(seed), uint64(len(name))))}
					l.run()
					want := make([]string, l.lines)
					for i := range want {
						want[i] = strconv.Itoa(i + 1)
					}
					g.holdsInAnyOrder("out.parquet", "id", strings.Join(want, " "))
					expect(g.t, "rejected", strings.Join(g.rejected(), " "), "")
				})
			})
		}
	}
}
