package testbed

import (
	"os"

	"golang.org/x/sys/unix"
)

// shutDownFileSystem stops the file system that holds folder, flushing neither its data nor its journal.
func shutDownFileSystem(folder string) error {
	const shutdown, noLogFlush = 0x8004587d, 2 // EXT4_IOC_SHUTDOWN, EXT4_GOING_FLAGS_NOLOGFLUSH
	dir, err := os.Open(folder)
	if err != nil {
		return err
	}
	defer dir.Close()
	return unix.IoctlSetPointerInt(int(dir.Fd()), shutdown, noLogFlush)
}
