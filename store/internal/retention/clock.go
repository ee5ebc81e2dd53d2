package retention

import (
	"encoding/json"
	"time"

	"github.com/parqflow/parqflow/internal/disk"
)

const (
	clockVersion = 1
	// A clock that has jumped ahead by more than maxJump is believed once it has run for as long.
	maxJump   = 30 * 24 * time.Hour
	saveEvery = 6 * time.Hour
)

// earliestSet is the earliest plausible time. A clock that shows less has not been set.
var earliestSet = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)

// Clock is the time by which files expire. Rows may be stamped by the machine's own clock, so when that jumps far ahead,
// they cannot show that it is wrong. This one then goes on from where it was. One goroutine uses it at a time.
type Clock struct {
	FS   disk.FS
	Path string
	// Wall defaults to [time.Now].
	Wall func() time.Time

	state clockState
	// read is when the clock was last read, and saved when its state last was.
	read, saved time.Time
}

type clockState struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	// Ahead is how long the machine has run with its clock far ahead of Time.
	Ahead time.Duration `json:"ahead,omitempty"`
}

// Now returns the time to go by, and whether the machine's clock is far ahead of it.
func (c *Clock) Now() (now time.Time, doubted bool) {
	running, wall := time.Now(), time.Now().Round(0)
	if c.Wall != nil {
		wall = c.Wall()
	}
	if c.read.IsZero() {
		c.read = running
		if text, err := disk.ReadFile(c.FS, c.Path); err != nil || json.Unmarshal(text, &c.state) != nil {
			c.state = clockState{}
		}
	}
	elapsed, s := running.Sub(c.read), &c.state
	c.read = running
	if !s.Time.IsZero() {
		s.Time = s.Time.Add(elapsed)
	}
	now = wall
	switch {
	case wall.Before(earliestSet):
	case s.Time.IsZero() || wall.Sub(s.Time) <= maxJump || s.Ahead >= maxJump:
		s.Time, s.Ahead = wall, 0
	default:
		now, doubted, s.Ahead = s.Time, true, s.Ahead+elapsed
	}
	if !s.Time.IsZero() && (c.saved.IsZero() || running.Sub(c.saved) >= saveEvery) {
		s.Version = clockVersion
		text, _ := json.Marshal(s) // plain data always encodes
		if disk.WriteFile(c.FS, c.Path, text) == nil {
			c.saved = running
		}
	}
	return now, doubted
}
