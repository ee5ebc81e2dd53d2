package watch

import (
	"errors"

	"golang.org/x/sys/unix"
)

// isOpenForWriting asks for a read lease, which the kernel refuses while any process has the file open
// for writing. Only the file's owner, or a process with CAP_LEASE, is told; for others it is false.
func isOpenForWriting(path string) bool {
	file, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return errors.Is(err, unix.EWOULDBLOCK)
	}
	defer unix.Close(file) // also ends the lease
	var system unix.Statfs_t
	if unix.Fstatfs(file, &system) != nil {
		return false
	}
	switch uint32(system.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC:
		return false // these refuse a lease whenever their server has not granted one
	}
	_, err = unix.FcntlInt(uintptr(file), unix.F_SETLEASE, unix.F_RDLCK)
	return errors.Is(err, unix.EAGAIN)
}
