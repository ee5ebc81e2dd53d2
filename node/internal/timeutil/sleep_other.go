//go:build !linux

package timeutil

import (
	"context"
	"time"
)

// NewSleep returns [Sleep] for one goroutine that sleeps many times a second.
func NewSleep(ctx context.Context) func(time.Duration) bool {
	return func(d time.Duration) bool { return Sleep(ctx, d) }
}
