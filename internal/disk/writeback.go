package disk

import (
	"io"
	"os"

	"golang.org/x/sync/errgroup"
)

const (
	// writebackStep is how much is written before the disk is told to start on it, so that the two work side by side.
	writebackStep = 1 << 20
	// earlySyncStep is the least that is written between two syncs of an unfinished file.
	earlySyncStep = 4 << 20
)

// writeback is how far the disk has been sent after a pending file.
type writeback struct {
	// unsent counts the bytes since the last start, and synced is the size at the last early sync.
	unsent, synced int64
	// syncs runs one early sync at a time. It keeps the first failure, which the system does not report again.
	syncs errgroup.Group
}

func newWriteback() *writeback {
	w := new(writeback)
	w.syncs.SetLimit(1)
	return w
}

// Write appends to the file. What may never be published is better written to p.File, which leaves it in memory.
func (p *Pending) Write(data []byte) (int, error) {
	n, err := p.File.Write(data)
	p.writeback.unsent += int64(n)
	if p.writeback.unsent >= writebackStep {
		p.StartWriteback()
	}
	return n, err
}

// StartWriteback lets the disk begin on what has been written, so that Seal has less to wait for.
// A large file is also synced meanwhile, since a drive may keep all of it in its cache until then.
func (p *Pending) StartWriteback() {
	file, ok := p.File.(*os.File)
	if !ok {
		return
	}
	w := p.writeback
	w.unsent = 0
	startWriteback(file)
	size, err := file.Seek(0, io.SeekCurrent)
	if err == nil && size-w.synced >= earlySyncStep && w.syncs.TryGo(file.Sync) {
		w.synced = size
	}
}
