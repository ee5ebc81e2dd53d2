package mqtt

import (
	"time"

	"github.com/parqflow/parqflow/flow"
)

const (
	// syncAllowance is the time before a sender's window would fill at which the sync starts.
	syncAllowance = 10 * time.Millisecond
	// tcpDelay is how long a sender's TCP may hold a message back until the last is confirmed, with some to spare.
	tcpDelay = 100 * time.Millisecond
	// gapsInMean is about how many of the latest gaps count.
	gapsInMean = 32
	// firstProbeAfter is how many messages show a sender's gap, and widestProbe as many as are worth sharing a sync.
	firstProbeAfter = 8
	widestProbe     = 1024
	// mostWithheld bounds the synced messages that a probe leaves unacknowledged, and that a crash would double.
	mostWithheld = 32
	// Probes come every probeEvery, and ever more rarely while they find nothing new.
	probeEvery  = 5 * time.Second
	rarestProbe = 5 * time.Minute
)

// window learns how many messages a sender goes on to send without an acknowledgement. So many may share a sync
// without slowing it. MQTT does not tell, so now and then a probe withholds the acknowledgements for as long as
// the sender keeps sending. One that waits for each loses a few of its gaps by a probe, and nothing otherwise.
type window struct {
	// size is what the last probe found, or less if the sender has since been seen to wait.
	size int
	// gap is the recent mean of the time between messages.
	gap     time.Duration
	arrived time.Time
	count   int
	// slowLingers is the user's word that a sender too slow for a probe loses nothing by a late acknowledgement.
	slowLingers bool

	// probeBegan is zero unless a probe is under way.
	probeBegan, probeEnded time.Time
	probePause             time.Duration
}

func (w *window) probing() bool { return !w.probeBegan.IsZero() }

// silence is the time without a message after which the sender is taken to wait. One that may be waiting for each
// acknowledgement is given few of its gaps. Any other is given less than would fill a broker's queue.
func (w *window) silence(unacked int) time.Duration {
	gaps := time.Duration(250)
	if unacked <= 1 {
		gaps = 10
	}
	return max(3*w.gap, min(gaps*w.gap, tcpDelay), time.Millisecond)
}

// arrive notes a message, which is the last of some unacknowledged ones, and returns how long its sync may wait.
func (w *window) arrive(now time.Time, unacked int) (linger time.Duration) {
	w.count = min(w.count+1, gapsInMean)
	if w.count > 1 {
		w.gap += (min(now.Sub(w.arrived), flow.MaxLinger) - w.gap) / time.Duration(w.count-1)
	}
	w.arrived = now
	switch {
	case w.probing():
	case 2*w.gap >= flow.MaxLinger: // no probe could show that so slow a sender does not wait
		w.size = 0
		if w.slowLingers {
			return flow.MaxLinger
		}
	case w.count >= firstProbeAfter && now.Sub(w.probeEnded) >= w.probePause:
		w.probeBegan = now
	}
	// The sync is meant to start with the message that nearly fills the window. The time is for a sender that stops short.
	if untilFull := time.Duration(w.size-unacked) * w.gap; untilFull > syncAllowance {
		linger = untilFull * 3 / 2
	}
	// A probe holds the sync back too, since a crash doubles a message that is synced and not acknowledged.
	if w.probing() && w.probeLeft(now, unacked) > 0 {
		linger = flow.MaxLinger
	}
	return linger
}

// probeLeft returns how much longer the probe lasts if no message comes. At zero, it has ended the probe.
func (w *window) probeLeft(now time.Time, unacked int) time.Duration {
	left := min(w.arrived.Add(w.silence(unacked)).Sub(now), w.probeBegan.Add(flow.MaxLinger).Sub(now))
	if left > 0 && unacked < widestProbe {
		return left
	}
	w.endProbe(now, unacked)
	return 0
}

func (w *window) endProbe(now time.Time, unacked int) {
	w.probePause = min(4*w.probePause, rarestProbe)
	if unacked > w.size*5/4 || unacked < w.size*3/4 {
		w.probePause = probeEvery
	}
	w.size, w.probeBegan, w.probeEnded = unacked, time.Time{}, now
}

// noteAcknowledging is told when the first of some unacknowledged messages is synced.
// A sender that is well inside its window may have begun to wait, the more so if it has fallen silent.
func (w *window) noteAcknowledging(unacked int) {
	if unacked > w.size*3/4 {
		return
	}
	w.probePause = probeEvery
	if time.Since(w.arrived) > w.silence(unacked) {
		w.size = unacked
	}
}
