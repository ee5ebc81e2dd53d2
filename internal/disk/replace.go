package disk

import (
	"io/fs"
	"os"
	"path/filepath"
)

// Replace atomically writes a file that a person also edits. It keeps the file's mode, and a link that leads to it.
// A new file gets the given mode. The data is never on disk under a wider one.
func Replace(path string, data []byte, mode fs.FileMode) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	pending, err := Create(OS, path)
	if err != nil {
		return err
	}
	defer pending.Discard()
	if file, ok := pending.File.(*os.File); ok {
		_ = file.Chmod(mode) // FAT, common on memory cards, has no modes
	}
	if _, err := pending.Write(data); err != nil {
		return err
	}
	return pending.Publish()
}
