package httpio

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"
)

func bodiesOf(t *testing.T, intake *Intake, count int, each int64) []*body {
	bodies := make([]*body, count)
	for i := range bodies {
		bodies[i] = &body{intake: intake, ctx: t.Context()}
		if err := bodies[i].reserve(each); err != nil {
			t.Fatal(err)
		}
	}
	return bodies
}

func TestAReadingGetsInWhileUploadsHoldAllMemory(t *testing.T) {
	intake := NewIntake(Limits{MaxBody: 64 << 20})
	bodiesOf(t, intake, 1, 64<<20)
	bodiesOf(t, intake, 8, smallBody)
	bodiesOf(t, intake, 1, 300)
}

func TestBodiesThatAllGrowDoNotWaitForEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		growTogether(t, 4, 16<<20, 64<<20)
		growTogether(t, 128, 64<<10, smallBody)
	})
}

// growTogether fills a pool with bodies that then all want more.
func growTogether(t *testing.T, count int, held, wanted int64) {
	start := time.Now()
	results := make(chan error)
	for _, b := range bodiesOf(t, NewIntake(Limits{MaxBody: 64 << 20}), count, held) {
		go func() {
			err := b.reserve(wanted)
			b.release()
			results <- err
		}()
	}
	grown := 0
	for range count {
		if err := <-results; err == nil {
			grown++
		} else if Status(err) != http.StatusServiceUnavailable {
			t.Error(err)
		}
	}
	if grown == 0 || time.Since(start) > 0 {
		t.Errorf("%d of %d bodies grew, after %v", grown, count, time.Since(start))
	}
}
