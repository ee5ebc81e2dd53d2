package store

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/parqflow/parqflow/store/internal/space"
)

const (
	// The disk is low with less than a tenth or lowBytes left, whichever is less, or with less than lowDays.
	lowBytes = 1e9
	lowDays  = 7
	// lowMargin keeps a disk at the limit from going back and forth.
	lowMargin = 1.2
	// firstSample is the time between a run's first samples. It doubles up to expiryEvery.
	firstSample = 10 * time.Second
)

// Disk is the disk that holds a store's state folder.
type Disk struct {
	// Free is the bytes that rows may still take. It leaves out the reserve for the inbox and for deleting.
	Free  int64 `json:"free"`
	Total int64 `json:"total"`
	// DaysLeft is how long Free lasts at the present rate, allowing for retention. 3650 stands for that or more.
	// It is nil until the rate is known, which takes an hour after [Store.Sweep].
	DaysLeft *float64 `json:"daysLeft"`
	// Low says that someone should make room soon.
	Low bool `json:"low"`
}

// String describes the disk for an operator.
func (d Disk) String() string {
	text := fmt.Sprintf("the disk has %s free of %s", humanize.IBytes(uint64(d.Free)), humanize.IBytes(uint64(d.Total)))
	if d.Low {
		text = "disk space is low: " + text
	}
	switch {
	case d.DaysLeft == nil:
		return text + "; the days left are not known yet"
	case *d.DaysLeft >= space.MaxDays:
		return text + "; over ten years are left at the present rate"
	}
	return fmt.Sprintf("%s; %v days are left at the present rate", text, *d.DaysLeft)
}

// Disk measures the disk now.
func (s *Store) Disk() (Disk, error) { return s.disk.measure() }

// MakeInboxRoom frees some of the reserve for a write of the inbox that found the disk full. It reports whether there was any.
func (s *Store) MakeInboxRoom(bytes int64) bool { return s.disk.reserve.GiveToInbox(bytes) }

// diskMonitor keeps the reserve filled and the forecast up to date.
type diskMonitor struct {
	store   *Store
	reserve *space.Reserve

	mu       sync.Mutex
	forecast space.Forecast
	low      bool
}

func newDiskMonitor(s *Store) *diskMonitor {
	return &diskMonitor{
		store: s, reserve: &space.Reserve{FS: s.fsys, Dir: s.state.Dir},
		forecast: space.Forecast{FS: s.fsys, Path: filepath.Join(s.state.Dir, "growth")},
	}
}

func (m *diskMonitor) measure() (Disk, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	usage, err := m.reserve.Usage()
	if err != nil {
		return Disk{}, err
	}
	d, margin := Disk{Free: usage.Available(), Total: usage.Total}, 1.0
	if m.low {
		margin = lowMargin
	}
	d.Low = float64(d.Free) < margin*min(float64(d.Total)/10, lowBytes)
	if days, known := m.forecast.DaysLeft(d.Free); known {
		d.DaysLeft = new(math.Round(10*days) / 10)
		d.Low = d.Low || days < margin*lowDays
	}
	if d.Low && !m.low {
		m.store.log.Warn(d.String())
	}
	m.low = d.Low
	return d, nil
}

func (m *diskMonitor) run(ctx context.Context) {
	before := int64(math.MaxInt64)
	for next, gap := time.Now(), firstSample; ctx.Err() == nil; {
		_ = m.reserve.Fill()  // on a full disk it takes what it can
		_, err := m.measure() // it also logs a disk that has become low
		if !time.Now().Before(next) && err == nil {
			m.sample(before)
			next, gap = time.Now().Add(gap), min(2*gap, expiryEvery)
		}
		if time.Until(next) <= 2*waitingEvery {
			before = m.used()
		}
		select {
		case <-time.After(waitingEvery):
		case <-ctx.Done():
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.forecast.Save()
}

// used returns the bytes that are in use, but for the reserve and the inbox.
func (m *diskMonitor) used() int64 {
	usage, _ := m.reserve.Usage() // measure has just shown that this works
	return usage.Total - usage.Free - usage.Held - m.store.state.InboxBytes(m.store.fsys)
}

// sample takes the lesser of what is used now and was a moment before, so that a commit's copy of a file is not taken for growth.
func (m *diskMonitor) sample(before int64) {
	sample := m.store.retention.sample()
	sample.Used = min(before, m.used())
	m.mu.Lock()
	defer m.mu.Unlock()
	m.forecast.Add(sample)
}
