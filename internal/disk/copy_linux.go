package disk

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// copyInKernel copies up to size bytes, and returns how many. That is 0 if it cannot.
func copyInKernel(dst File, src io.ReaderAt, offset, size int64) int64 {
	to, isFile := dst.(*os.File)
	from, fromFile := src.(*os.File)
	if !isFile || !fromFile {
		return 0
	}
	n, _ := unix.CopyFileRange(int(from.Fd()), &offset, int(to.Fd()), nil, int(size), 0)
	return int64(max(n, 0))
}

// startWriteback is only a hint: Sync still waits for the data and reports any failure.
func startWriteback(file *os.File) {
	_ = unix.SyncFileRange(int(file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE)
}
