package testbed

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// LoopDisk is an ext4 file system in a file. It needs root on Linux.
type LoopDisk struct {
	// Folder is where it is mounted.
	Folder string
	image  string
}

// NewLoopDisk makes a disk of 2 GiB, and mounts it at a new folder.
func NewLoopDisk(folder string) (*LoopDisk, error) {
	d := &LoopDisk{Folder: folder, image: folder + ".img"}
	err := errors.Join(os.Mkdir(folder, 0o777), os.WriteFile(d.image, nil, 0o666), os.Truncate(d.image, 2<<30))
	if err == nil {
		// Left to do that lazily, the kernel would write to the disk by itself.
		_, err = output("mkfs.ext4", "-q", "-E", "lazy_itable_init=0,lazy_journal_init=0", d.image)
	}
	if err == nil {
		err = d.mount()
	}
	return d, err
}

// mount turns off the flush with which ext4 covers for a program that renames without syncing.
func (d *LoopDisk) mount() error {
	_, err := output("mount", "-o", "loop,noauto_da_alloc", d.image, d.Folder)
	return err
}

// Unmount fails while a program has a file open.
func (d *LoopDisk) Unmount() error {
	_, err := output("umount", d.Folder)
	return err
}

// CutPower drops all that has not been synced, and mounts the disk again.
func (d *LoopDisk) CutPower() error {
	if err := shutDownFileSystem(d.Folder); err != nil {
		return fmt.Errorf("shutting the file system down: %w", err)
	}
	if err := d.Unmount(); err != nil {
		return err
	}
	return d.mount()
}

// Written syncs the file system, and returns the bytes that its block device has taken, journal included.
func (d *LoopDisk) Written() (int64, error) {
	const sectorsWritten, sectorSize = 6, 512
	if _, err := output("sync", "--file-system", d.Folder); err != nil {
		return 0, err
	}
	device, err := output("findmnt", "--noheadings", "--output", "SOURCE", d.Folder)
	if err != nil {
		return 0, err
	}
	stat, err := os.ReadFile(filepath.Join("/sys/block", filepath.Base(device), "stat"))
	if err != nil {
		return 0, err
	}
	sectors, err := strconv.ParseInt(strings.Fields(string(stat))[sectorsWritten], 10, 64)
	return sectors * sectorSize, err
}

func output(name string, args ...string) (string, error) {
	out, err := exec.Command(name, args...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", name, err, out)
	}
	return strings.TrimSpace(string(out)), nil
}
