//go:build unix

package disk

import (
	"errors"
	"os"
	"runtime/debug"

	"golang.org/x/sys/unix"
)

// Mapped returns the file with its first bytes mapped into memory, so that reading just those takes no system call.
// Such a read still sees what other processes have written. Where they cannot be mapped, it returns the file as it is.
func Mapped(file File, size int) File {
	osFile, ok := file.(*os.File)
	if !ok {
		return file
	}
	data, err := unix.Mmap(int(osFile.Fd()), 0, size, unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return file
	}
	return &mappedFile{file, data}
}

type mappedFile struct {
	File
	data []byte
}

// ReadAt gives zeros for the mapped bytes that lie past the end of the file.
func (f *mappedFile) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset != 0 || len(p) > len(f.data) {
		return f.File.ReadAt(p, offset)
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil { // the file is empty, or its disk has failed
			n, err = f.File.ReadAt(p, offset)
		}
	}()
	return copy(p, f.data), nil
}

func (f *mappedFile) Close() error {
	data := f.data
	f.data = nil
	return errors.Join(unix.Munmap(data), f.File.Close())
}
