package inbox

import (
	"errors"
	"os"
	"syscall"

	"github.com/parqflow/parqflow/internal/disk"
)

// syncData syncs a file's content and size but not its times, which would cost a journal commit.
func syncData(file disk.File) error {
	osFile, ok := file.(*os.File)
	if !ok {
		return file.Sync()
	}
	for {
		if err := syscall.Fdatasync(int(osFile.Fd())); !errors.Is(err, syscall.EINTR) {
			return os.NewSyscallError("fdatasync", err)
		}
	}
}
