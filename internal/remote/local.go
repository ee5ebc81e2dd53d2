package remote

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/parqflow/parqflow/internal/disk"
)

type localReader struct {
	*os.File
	size int64
}

func (r localReader) Size() int64 { return r.size }

func openLocal(path string) (Reader, error) {
	// Checked before opening, since opening a pipe blocks.
	if err := refuseIrregular(path); err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return localReader{file, info.Size()}, nil
}

// refuseIrregular fails for a folder, pipe or device, which can be neither read by range nor renamed over.
func refuseIrregular(path string) error {
	switch info, err := os.Stat(path); {
	case err != nil || info.Mode().IsRegular():
		return nil
	case info.IsDir():
		return fmt.Errorf("%s is a folder; name a file", path)
	default:
		return fmt.Errorf("%s is a pipe or a device; name a file", path)
	}
}

type localWriter struct {
	*disk.Pending
	ctx context.Context
}

func createLocal(ctx context.Context, path string) (Writer, error) {
	if err := refuseIrregular(path); err != nil {
		return nil, err
	}
	// A link keeps pointing at the file, instead of being replaced by it.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	pending, err := disk.Create(disk.OS, path)
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", path, err)
	}
	return localWriter{pending, ctx}, nil
}

func (w localWriter) Commit() error {
	if err := w.ctx.Err(); err != nil {
		return err
	}
	return w.Publish()
}

func (w localWriter) Abort() { w.Discard() }
