package clock

import (
	"math"
	"time"
)

// Instants returns the first and the last instant at which the clocks of a zone show a wall-clock time.
// They differ in the hour that repeats when clocks go back. Exists is false in the hour that is skipped when they go forward.
func Instants(wall int64, zone *time.Location) (first, last int64, exists bool) {
	first, last = wall-offsetAt(wall-secondsPerDay, zone), wall-offsetAt(wall+secondsPerDay, zone)
	if first == last {
		return first, last, true
	}
	firstFits, lastFits := first+offsetAt(first, zone) == wall, last+offsetAt(last, zone) == wall
	if !firstFits {
		first = last
	} else if !lastFits {
		last = first
	}
	return first, last, firstFits || lastFits
}

// Wall returns what the clocks of a zone show at an instant.
func Wall(instant int64, zone *time.Location) int64 { return instant + offsetAt(instant, zone) }

func offsetAt(instant int64, zone *time.Location) int64 {
	_, offset := time.Unix(instant, 0).In(zone).Zone()
	return int64(offset)
}

// Clocks is [Instants] for many times in one zone. It is quick while they stay between the same two changes of the clocks.
type Clocks struct {
	Zone             *time.Location
	from, to, offset int64
}

// Instants is as the function of that name.
func (c *Clocks) Instants(wall int64) (first, last int64, exists bool) {
	if wall > c.from && wall < c.to {
		return wall - c.offset, wall - c.offset, true
	}
	start, end := time.Unix(wall, 0).In(c.Zone).ZoneBounds()
	c.from, c.to, c.offset = start.Unix()+secondsPerDay, end.Unix()-secondsPerDay, offsetAt(wall, c.Zone)
	if end.IsZero() {
		c.to = math.MaxInt64
	}
	return Instants(wall, c.Zone)
}
