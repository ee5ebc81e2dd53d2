package flow

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/parqflow/parqflow/flow/internal/flowfile"
	"github.com/parqflow/parqflow/internal/disk"
)

const (
	// saveDebounce lets an editor finish writing.
	saveDebounce = 150 * time.Millisecond
	// rescanEvery covers what sends no events: network shares, links and a full event queue.
	rescanEvery = 2 * time.Second
)

// Follow deploys [Options.File] each time that it is saved, until ctx ends. A file that is refused is
// logged, and the old flows keep running.
func (rt *Runtime) Follow(ctx context.Context) { rt.deployer.follow(ctx) }

func (d *deployer) follow(ctx context.Context) {
	var events <-chan fsnotify.Event
	var failures <-chan error
	if watcher, err := fsnotify.NewWatcher(); err == nil {
		defer watcher.Close()
		// Editors save by renaming a new file into place, which only the folder sees.
		if watcher.Add(filepath.Dir(d.rt.options.File)) == nil {
			events, failures = watcher.Events, watcher.Errors
		}
	}
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case event := <-events:
			if filepath.Base(event.Name) == filepath.Base(d.rt.options.File) {
				timer.Reset(saveDebounce)
			}
		case <-failures:
		case <-timer.C:
			d.mu.Lock()
			d.reload()
			d.mu.Unlock()
			timer.Reset(rescanEvery)
		case <-ctx.Done():
			return
		}
	}
}

// reload deploys the file if it has changed since it was last looked at. The caller holds d.mu.
func (d *deployer) reload() {
	flows, err := os.ReadFile(d.rt.options.File)
	if err != nil {
		return
	}
	before := d.fileRev
	d.fileRev = flowfile.Revision(flows)
	if d.fileRev == before || d.fileRev == d.rt.Report().Rev {
		return
	}
	if _, err := d.replace(flows, func() error { return nil }); err != nil && !errors.Is(err, ErrStopped) {
		d.rt.log.Error(fmt.Sprintf("%s was not deployed, and the old flows keep running: %v", d.rt.options.File, err))
	}
}

// saveFile replaces the flow file atomically. It may hold secrets, so it keeps its mode or is private.
func (d *deployer) saveFile(flows []byte) error {
	path := d.rt.options.File
	if path == "" {
		return nil
	}
	if err := disk.Replace(path, flows, 0o600); err != nil {
		return fmt.Errorf("the flows were not deployed, because %s cannot be saved: %w", path, err)
	}
	d.fileRev = flowfile.Revision(flows)
	return nil
}
