package inbox

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/parqflow/parqflow/internal/disk"
)

func TestALingeringEntryWaitsOnlyUntilItsTimeAnotherEntryOrTheEnd(t *testing.T) {
	root := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		in := open(t, configFor(disk.OS, root, 1<<20))
		waits := make(chan time.Duration, 2)
		const step = 10 * time.Millisecond
		linger := func(most time.Duration) {
			entry, since := entryOf("poll"), time.Now()
			entry.Linger = most
			must(t, in.Append(t.Context(), entry, false, func(err error) {
				if err == nil {
					waits <- time.Since(since)
				}
			}))
			time.Sleep(step)
		}
		expect := func(want time.Duration) {
			t.Helper()
			if got := <-waits; got != want {
				t.Errorf("it was synced after %v, not %v", got, want)
			}
		}
		linger(time.Hour)
		expect(0) // it follows a pause

		linger(time.Hour)
		linger(time.Hour)
		expect(MaxLinger - step)
		expect(MaxLinger - 2*step)

		linger(time.Hour)
		linger(2 * step)
		expect(3 * step)
		expect(2 * step)

		linger(time.Hour)
		put(t, in, "request")
		expect(step)

		linger(time.Hour)
		in.Settle(time.Hour)
		expect(step)

		linger(time.Hour)
		must(t, in.Close())
		expect(step)
	})
}
