package disk

import "sync"

// folderSyncs lets goroutines that renamed files into one folder share its syncs.
type folderSyncs struct {
	sync func(dir string) error

	mu sync.Mutex
	// last is, for each folder, the sync that runs or, if one waits for that to end, the one that waits.
	last map[string]*folderSync
}

type folderSync struct {
	started bool
	done    chan struct{}
	err     error
}

// do returns the result of a sync that started after the call did.
func (f *folderSyncs) do(dir string) error {
	f.mu.Lock()
	ahead := f.last[dir]
	if ahead != nil && !ahead.started {
		f.mu.Unlock()
		<-ahead.done
		return ahead.err
	}
	own := &folderSync{done: make(chan struct{})}
	f.last[dir] = own
	f.mu.Unlock()
	if ahead != nil {
		<-ahead.done
	}

	f.mu.Lock()
	own.started = true
	f.mu.Unlock()
	own.err = f.sync(dir)
	close(own.done)

	f.mu.Lock()
	defer f.mu.Unlock()
	if f.last[dir] == own {
		delete(f.last, dir)
	}
	return own.err
}

var osFolderSyncs = folderSyncs{sync: syncDir, last: map[string]*folderSync{}}
