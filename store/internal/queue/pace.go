package queue

import "time"

const (
	// A commit is followed by a gap, so that files are rewritten at no more than peakRate bytes a second.
	shortestGap = 500 * time.Millisecond
	longestGap  = 55 * time.Second
	peakRate    = 256 << 10
	// Once a stream's commits have written burstBytes, they keep to sustainedRate, as far as longestGap allows.
	burstBytes    = 2 << 20
	sustainedRate = 8 << 10
	// commitOverhead is about what a commit writes beside its files: history, checkpoint and the file system's journal.
	commitOverhead = 128 << 10
	// A stream has ended once it is silent for this long, and for several times its usual pause.
	shortestSilence = time.Second
	silentPauses    = 3
)

// pace decides when a dataset's paced writes are published. Each commit rewrites whole files, which wears flash,
// so a steady stream is published rarely. The first rows of a stream, and its last, are published soon.
type pace struct {
	committed time.Time
	gap       time.Duration
	// paidAt is when the commits so far would be through at sustainedRate.
	paidAt time.Time
	// cost is the time that the last of them takes at that rate.
	cost time.Duration
	// arrived is when the last paced write came, and pause the longest recent time between two.
	arrived time.Time
	pause   time.Duration
}

func timeToWrite(bytes, perSecond int64) time.Duration {
	return time.Duration(bytes*1000/perSecond) * time.Millisecond
}

func (p *pace) noteArrival(now time.Time) {
	if !p.arrived.IsZero() {
		p.pause = max(p.pause, min(now.Sub(p.arrived), longestGap))
	}
	p.arrived = now
}

// noteCommit counts a commit against the sustained rate only if it had paced writes.
func (p *pace) noteCommit(now time.Time, written int64, paced bool) {
	p.committed, p.gap = now, min(max(timeToWrite(written, peakRate), shortestGap), longestGap)
	if paced {
		p.cost = timeToWrite(written+commitOverhead, sustainedRate)
		p.paidAt = now.Add(min(max(p.paidAt.Sub(now), 0)+p.cost, timeToWrite(burstBytes, sustainedRate)))
		p.pause /= 2
	}
}

// earliest is the end of the gap after the last commit.
func (p *pace) earliest() time.Time { return p.committed.Add(p.gap) }

// wait returns how much longer the paced writes in hand should wait.
func (p *pace) wait() time.Duration {
	affordable := time.Until(p.paidAt.Add(p.cost - timeToWrite(burstBytes, sustainedRate)))
	ended := time.Until(p.arrived.Add(max(shortestSilence, silentPauses*p.pause)))
	return max(time.Until(p.earliest()), min(affordable, ended, time.Until(p.committed.Add(longestGap))))
}
