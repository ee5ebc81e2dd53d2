package timeutil

import (
	"context"
	"testing"
	"time"
)

func TestSleepIsNeverShort(t *testing.T) {
	sleep := NewSleep(t.Context())
	for _, d := range []time.Duration{-time.Second, 0, time.Nanosecond, 300 * time.Microsecond, 5 * time.Millisecond, time.Microsecond} {
		began := time.Now()
		if whole := sleep(d); !whole || time.Since(began) < d {
			t.Errorf("a sleep of %v returned %v after %v", d, whole, time.Since(began))
		}
	}
}

func TestSleepEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	sleep := NewSleep(ctx)
	time.AfterFunc(time.Millisecond, cancel)
	if sleep(time.Hour) {
		t.Error("a sleep that was cut short reported that it was whole")
	}
	if sleep(time.Hour) {
		t.Error("a sleep that began after the end reported that it was whole")
	}
}
