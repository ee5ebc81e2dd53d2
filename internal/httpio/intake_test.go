package httpio

import (
	"net/http"
	"testing"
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
	const count, limit = 4, 64 << 20
	results := make(chan error)
	for _, b := range bodiesOf(t, NewIntake(Limits{MaxBody: limit}), count, limit/count) {
		go func() {
			err := b.reserve(limit)
			if err != nil {
				b.release()
			}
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
	if grown != 1 {
		t.Errorf("%d bodies got all the memory", grown)
	}
}
