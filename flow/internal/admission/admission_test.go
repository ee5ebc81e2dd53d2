package admission

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func running(limit int64) *Control {
	c := New(limit)
	c.Pause(Deploy, false)
	return c
}

func TestEnterWaitsFor(t *testing.T) {
	for name, block := range map[string]func(*Control) (after uint64, unblock func()){
		"room":      func(c *Control) (uint64, func()) { c.Charge(150); return 0, func() { c.Leave(150) } },
		"the inbox": func(c *Control) (uint64, func()) { c.SetFed(4); return 5, func() { c.SetFed(5) } },
		"each pause": func(c *Control) (uint64, func()) {
			c.Pause(Deploy|ContextSave, true)
			c.Pause(Deploy, false)
			return 0, func() { c.Pause(ContextSave, false) }
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			c, start := running(100), time.Now()
			after, unblock := block(c)
			time.AfterFunc(time.Minute, unblock)
			if err := c.Enter(t.Context(), 10, after, true); err != nil || time.Since(start) != time.Minute {
				t.Errorf("%s: entered after %v with %v", name, time.Since(start), err)
			}
			if count, used := c.Load(); count != 1 || used != 10 {
				t.Errorf("%s: %d messages take %d bytes", name, count, used)
			}
		})
	}
}

func TestAFullInboxLeavesRoomForSourcesThatWait(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	c := running(100)
	c.Charge(100)
	if len(c.FlushRequests()) != 1 {
		t.Error("no flush was asked for")
	}
	if err := c.Enter(ended, 1, 0, false); !errors.Is(err, ErrTimeout) {
		t.Errorf("the inbox got %v", err)
	}
	if err := c.Enter(ended, 1, 0, true); err != nil {
		t.Errorf("the source got %v", err)
	}
	c.Close()
	if err := c.Enter(ended, 1, 0, true); !errors.Is(err, ErrClosed) {
		t.Errorf("after Close it got %v", err)
	}
}
