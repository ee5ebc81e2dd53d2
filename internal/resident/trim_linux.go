package resident

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

func trim() {
	program, _ := os.Executable()
	mappings, _ := os.ReadFile("/proc/self/smaps") // without /proc there is nothing to go by
	for _, span := range untouchedCopies(string(mappings), program) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, span[0], span[1]-span[0], unix.MADV_DONTNEED)
	}
}

// untouchedCopies finds the mappings that are read-only and identical to the program's file.
// One with anonymous pages was relocated or has a debugger's breakpoints, and dropping those would break the program.
func untouchedCopies(smaps, program string) (spans [][2]uintptr) {
	var span [2]uintptr
	for line := range strings.Lines(smaps) {
		switch fields := strings.Fields(line); {
		case len(fields) < 2:
		case !strings.HasSuffix(fields[0], ":"):
			span = [2]uintptr{}
			if !strings.Contains(fields[1], "w") && program != "" && strings.HasSuffix(line, " "+program+"\n") {
				_, _ = fmt.Sscanf(fields[0], "%x-%x", &span[0], &span[1])
			}
		case fields[0] == "Anonymous:" && fields[1] == "0" && span[1] > span[0]:
			spans = append(spans, span)
		}
	}
	return spans
}
