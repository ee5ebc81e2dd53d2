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
		linger := func() {
			entry, since := entryOf("poll"), time.Now()
			entry.Linger = time.Minute
			must(t, in.Append(t.Context(), entry, false, func(err error) {
				if err == nil {
					waits <- time.Since(since)
				}
			}))
			time.Sleep(time.Second)
		}
		expect := func(want time.Duration) {
			t.Helper()
			if got := <-waits; got != want {
				t.Errorf("it was synced after %v, not %v", got, want)
			}
		}
		linger()
		linger()
		expect(time.Minute)
		expect(time.Minute - time.Second)

		linger()
		put(t, in, "request")
		expect(time.Second)

		linger()
		must(t, in.Close())
		expect(time.Second)
	})
}
