package space

import (
	"encoding/json"
	"time"

	"github.com/parqflow/parqflow/internal/disk"
)

const (
	// MaxDays is the forecast for a disk that lasts ten years or more.
	MaxDays = 3650

	forecastVersion = 1
	day             = 24 * time.Hour
	// window is how long the rates look back, so that they cover a working day and a night.
	window = day
	// reliableAfter gives the first forecast. The rate of a shorter time is too erratic for an alarm.
	reliableAfter = time.Hour
	saveEvery     = 6 * time.Hour
)

// Sample is what takes up a disk at one moment, in bytes.
type Sample struct {
	// Used leaves out the reserve and the inbox, which come and go.
	Used int64
	// Retained is the part of it in datasets that have a retention, and Removed what that has removed in this run.
	Retained, Removed int64
	// Headroom is how much those datasets will still grow before their retention holds them.
	Headroom float64
}

// Forecast follows how fast a disk fills. It counts only the time for which it runs, so a wrong clock cannot mislead it.
// One goroutine uses it at a time.
type Forecast struct {
	FS   disk.FS
	Path string

	growth growth
	last   Sample
	// sampled is when last was taken, and saved when growth was last written.
	sampled, saved time.Time
}

// growth is what has been added over some time. The older part fades as that passes the window.
type growth struct {
	Version  int           `json:"version"`
	Observed time.Duration `json:"observed"`
	Retained float64       `json:"retained"`
	Other    float64       `json:"other"`
}

// Add takes in a sample. The first one takes up the rates of an earlier run.
func (f *Forecast) Add(s Sample) {
	now, g := time.Now(), &f.growth
	last, elapsed, isFirst := f.last, now.Sub(f.sampled), f.sampled.IsZero()
	f.last, f.sampled = s, now
	if isFirst {
		f.saved = now
		if text, err := disk.ReadFile(f.FS, f.Path); err != nil || json.Unmarshal(text, g) != nil || g.Version != forecastVersion {
			*g = growth{Version: forecastVersion}
		}
		return
	}
	wasSettled := f.Reliable()
	// Freeing space once does not make up for later growth, so neither sum goes below zero.
	g.Retained = max(0, g.Retained+float64(s.Retained+s.Removed-last.Retained-last.Removed))
	g.Other = max(0, g.Other+float64(s.Used-s.Retained-last.Used+last.Retained))
	g.Observed += elapsed
	if g.Observed > window {
		kept := float64(window) / float64(g.Observed)
		g.Retained, g.Other, g.Observed = kept*g.Retained, kept*g.Other, window
	}
	if now.Sub(f.saved) >= saveEvery || f.Reliable() != wasSettled {
		f.Save()
	}
}

// Save keeps settled rates for the next run. If that fails, the next run starts without them.
func (f *Forecast) Save() {
	if f.Reliable() {
		text, _ := json.Marshal(f.growth) // plain data always encodes
		_ = disk.WriteFile(f.FS, f.Path, text)
		f.saved = time.Now()
	}
}

// Reliable reports whether the rates cover enough time to raise an alarm by.
func (f *Forecast) Reliable() bool { return f.growth.Observed >= reliableAfter }

// DaysLeft returns how long some bytes last, up to [MaxDays], once that is reliable. Datasets with a retention grow only by their headroom.
func (f *Forecast) DaysLeft(available int64) (days float64, known bool) {
	g, room := f.growth, float64(available)
	if available == 0 {
		return 0, true
	}
	if !f.Reliable() {
		return 0, false
	}
	observed := float64(g.Observed) / float64(day)
	days = room / (g.Other + g.Retained) * observed
	if room > f.last.Headroom {
		days = max(days, (room-f.last.Headroom)/g.Other*observed)
	}
	return min(days, MaxDays), true
}
