// Package cores says how many goroutines can compute at once.
package cores

import (
	"os"
	"runtime"
	"sync/atomic"
)

var spare atomic.Int32

// Count is the number of cores that the program may use. Work is divided by it.
func Count() int { return max(runtime.GOMAXPROCS(0)-int(spare.Load()), 1) }

// AddSpareThread lets one more thread run Go code than there are cores, unless GOMAXPROCS is set.
// A thread keeps its turn through a system call of up to 20 ms, so each sync would leave a core idle while work waits.
// Only commands call it: a library leaves the scheduler to its program.
func AddSpareThread() {
	if os.Getenv("GOMAXPROCS") == "" && spare.CompareAndSwap(0, 1) {
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 1)
	}
}
