//go:build unix

package cli

import (
	"os"

	"golang.org/x/sys/unix"
)

// isAppendedTo reports whether a file was opened as by >>.
func isAppendedTo(file *os.File) bool {
	flags, err := unix.FcntlInt(file.Fd(), unix.F_GETFL, 0)
	return err == nil && flags&unix.O_APPEND != 0
}
