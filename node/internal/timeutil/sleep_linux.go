package timeutil

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// NewSleep returns [Sleep] for one goroutine that sleeps many times a second. It holds a file descriptor until ctx ends.
//
// It waits on a timer of the kernel. On an idle machine Go's own timers are up to a millisecond late,
// and the runtime wakes every few microseconds meanwhile.
func NewSleep(ctx context.Context) func(time.Duration) bool {
	plain := func(d time.Duration) bool { return Sleep(ctx, d) }
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return plain
	}
	file := os.NewFile(uintptr(fd), "timer")
	context.AfterFunc(ctx, func() { _ = file.Close() })
	timer, err := file.SyscallConn()
	if err != nil {
		return plain
	}
	return func(d time.Duration) bool {
		due := time.Now().Add(d)
		_ = timer.Read(func(fd uintptr) (over bool) {
			left := time.Until(due)
			return left <= 0 || unix.TimerfdSettime(int(fd), 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(left))}, nil) != nil
		})
		if left := time.Until(due); left > 0 { // ctx has ended, or the timer has failed
			return plain(left)
		}
		return ctx.Err() == nil
	}
}
