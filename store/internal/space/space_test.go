package space

import (
	"math"
	"path/filepath"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/disk/disktest"
)

const mib = 1 << 20

func TestTheInboxGetsHalfOfTheReserveAndADeleteTheRest(t *testing.T) {
	small := &disktest.Small{Size: 32 * mib}
	r := &Reserve{FS: small, Dir: t.TempDir()}
	held := func(want int64) {
		t.Helper()
		if u, err := r.Usage(); err != nil || u.Held != want {
			t.Fatalf("the reserve has %d bytes, want %d (%v)", u.Held, want, err)
		}
	}
	fill := func(name string) {
		free, _ := small.Space()
		if err := disk.WriteFile(small, filepath.Join(r.Dir, name), make([]byte, free)); err != nil {
			t.Fatal(err)
		}
	}
	_ = r.Fill()
	held(2 * mib)
	fill("other")
	if r.GiveToInbox(3 * mib) {
		t.Fatal("an entry that cannot fit was given room")
	}
	for n := 0; r.GiveToInbox(100); n++ {
		fill(strconv.Itoa(n))
	}
	held(mib)

	first, second := r.Lend(), r.Lend()
	first()
	_ = r.Fill()
	held(0)
	if err := r.Check(r.Dir); !disk.IsFull(err) {
		t.Fatalf("rows may take what is lent: %v", err)
	}
	second()
	held(mib)

	_ = small.Remove(filepath.Join(r.Dir, "other"))
	_ = r.Fill()
	held(2 * mib)
}

func TestADiskWithPlentyOfRoomHasNoReserve(t *testing.T) {
	r := &Reserve{FS: &disktest.Small{Size: 4 << 30}, Dir: t.TempDir()}
	if err := r.Fill(); err != nil {
		t.Fatal(err)
	}
	if entries, _ := disk.OS.ReadDir(r.Dir); len(entries) > 0 {
		t.Fatalf("it made %v", entries)
	}
}

func TestForecast(t *testing.T) {
	const available = 2400 * mib
	for name, c := range map[string]struct {
		sample func(hour int64) Sample
		days   float64
	}{
		"steady growth": {func(h int64) Sample { return Sample{Used: h * mib} }, 100},
		"no growth":     {func(int64) Sample { return Sample{Used: mib} }, MaxDays},
		"retention that removes a file a day": {func(h int64) Sample {
			return Sample{Used: h % 24 * mib, Retained: h % 24 * mib, Removed: h / 24 * 24 * mib, Headroom: 24 * mib}
		}, MaxDays},
		"retention that will fit":     {func(h int64) Sample { return Sample{Used: h * mib, Retained: h * mib, Headroom: 2000 * mib} }, MaxDays},
		"retention that will not fit": {func(h int64) Sample { return Sample{Used: h * mib, Retained: h * mib, Headroom: 3000 * mib} }, 100},
		"retention beside growth":     {func(h int64) Sample { return Sample{Used: 11 * h * mib, Retained: 10 * h * mib, Headroom: 1200 * mib} }, 50},
		"space freed once":            {func(h int64) Sample { return Sample{Used: h*mib - min(h, 1)*1e12} }, 100},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "growth")
			synctest.Test(t, func(t *testing.T) {
				f := &Forecast{FS: &disktest.Small{Size: mib}, Path: path}
				if _, known := f.DaysLeft(available); known {
					t.Fatal("there is a forecast without a sample")
				}
				const hours = 200
				f.Add(c.sample(0))
				time.Sleep(time.Minute)
				f.Add(c.sample(0))
				if _, known := f.DaysLeft(available); known {
					t.Fatal("there is a forecast that is too early for an alarm")
				}
				for hour := range int64(hours) {
					f.Add(c.sample(hour))
					time.Sleep(time.Hour)
				}
				restarted := &Forecast{FS: f.FS, Path: path}
				restarted.Add(c.sample(hours))
				for _, f := range []*Forecast{f, restarted} {
					if days, known := f.DaysLeft(available); !known || !f.Reliable() || !(math.Abs(days-c.days) < 1) {
						t.Fatalf("%v days are left, want %v", days, c.days)
					}
				}
			})
		})
	}
}
