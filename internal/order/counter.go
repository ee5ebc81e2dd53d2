package order

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/parqflow/parqflow/internal/disk"
)

// The counter's file has two slots, which take turns, so a torn write leaves the epoch before it.
// A slot is slotMark, the epoch, and a CRC-32 of both.
const (
	// FileName is that of the counter in its folder.
	FileName = "order"
	slotMark = "PQFORD01"
	slotSize = len(slotMark) + 8 + 4
)

// unownedCount is where a process counts from when it cannot save an epoch of its own.
// That is past all that the epoch's owner has given out.
const unownedCount = 1 << 62

// Counter gives out positions. Each is after all that any process had taken from the same folder before.
//
// A process counts within an epoch of its own, and saves a new one whenever another process has taken a later one.
type Counter struct {
	fsys  disk.FS
	dir   string
	floor atomic.Pointer[func() Position]

	// busy is a lock that may be held while waiting for another process.
	busy  chan struct{}
	file  disk.File
	slots [2 * slotSize]byte
	// saved is the epoch that parsed holds.
	parsed [2 * slotSize]byte
	saved  uint64

	mu   sync.Mutex
	last Position
}

// NewCounter returns the counter of a state folder. It touches nothing until it is used.
func NewCounter(fsys disk.FS, dir string) *Counter {
	return &Counter{fsys: fsys, dir: dir, busy: make(chan struct{}, 1)}
}

func (c *Counter) lock()   { c.busy <- struct{}{} }
func (c *Counter) unlock() { <-c.busy }

// Next returns a new position, and makes the counter's file if there is none.
func (c *Counter) Next() Position {
	c.Refresh()
	return c.Take()
}

// Refresh moves the counter past all positions that other processes have taken. It may wait for them.
func (c *Counter) Refresh() {
	c.lock()
	defer c.unlock()
	if last := c.latest(); c.read() <= last.Epoch && !last.IsZero() && last.Count < unownedCount {
		return
	}
	epoch, err := c.claimEpoch()
	start := Position{Epoch: epoch}
	if err != nil {
		start.Count = unownedCount + uint64(max(0, time.Now().UnixMicro()))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last = Latest(c.last, start)
}

// Announce makes other processes count past positions that were taken while no epoch could be saved.
// Call it before a write takes effect: the disk may have room again by then.
func (c *Counter) Announce() {
	if c.latest().Count >= unownedCount {
		c.Refresh()
	}
}

// Take is Next for an operation that had arrived by the last Refresh. It never waits.
func (c *Counter) Take() Position {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last.Count++
	return c.last
}

func (c *Counter) latest() Position {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.last
}

// InUse reports whether any process has taken a position. Until then nothing can be out of order.
func (c *Counter) InUse() bool {
	c.lock()
	defer c.unlock()
	return !c.latest().IsZero() || c.read() > 0
}

// read returns the saved epoch, or 0.
func (c *Counter) read() (epoch uint64) {
	if c.file == nil {
		file, err := c.fsys.OpenFile(filepath.Join(c.dir, FileName), os.O_RDONLY)
		if err != nil {
			return 0
		}
		c.file = disk.Mapped(file, len(c.slots))
	}
	n, _ := c.file.ReadAt(c.slots[:], 0)
	clear(c.slots[n:])
	if c.slots == c.parsed {
		return c.saved
	}
	for data := c.slots[:n]; len(data) >= slotSize; data = data[slotSize:] {
		if crc32.ChecksumIEEE(data[:slotSize-4]) == binary.LittleEndian.Uint32(data[slotSize-4:]) {
			epoch = max(epoch, binary.LittleEndian.Uint64(data[len(slotMark):]))
		}
	}
	c.parsed, c.saved = c.slots, epoch
	return epoch
}

// claimEpoch saves the next epoch and returns it. With an error it returns the present one.
func (c *Counter) claimEpoch() (uint64, error) {
	unlock, err := disk.Lock(context.Background(), c.fsys, disk.LockOf(filepath.Join(c.dir, FileName)))
	epoch := c.read()
	isNew := epoch == 0
	if isNew {
		// A counter that replaces a lost one should start past it. The clock is only a hint for that.
		epoch = max(c.latest().Epoch, uint64(max(1, time.Now().UnixMilli())))
	}
	if err != nil {
		return epoch, err
	}
	defer unlock()
	if err := c.save(epoch+1, isNew); err != nil {
		return max(epoch, c.read()), err
	}
	return epoch + 1, nil
}

// save writes in place, which takes no room on a full disk once the file has both slots.
func (c *Counter) save(epoch uint64, isNew bool) error {
	file, err := c.fsys.OpenFile(filepath.Join(c.dir, FileName), os.O_RDWR|os.O_CREATE)
	if err != nil {
		return err
	}
	slot := binary.LittleEndian.AppendUint64([]byte(slotMark), epoch)
	slot = binary.LittleEndian.AppendUint32(slot, crc32.ChecksumIEEE(slot))
	if isNew {
		_, err = file.WriteAt(append(slot, slot...), 0)
	} else {
		_, err = file.WriteAt(slot, int64(epoch%2)*int64(slotSize))
	}
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil || !isNew {
		return err
	}
	return c.fsys.SyncDir(c.dir)
}

// SetFloor names the function that returns the oldest position that may still be replayed, or zero for none.
// The process that runs the flows sets it.
func (c *Counter) SetFloor(floor func() Position) { c.floor.Store(&floor) }

// Floor returns what the function of SetFloor does. Known is false in a process that has set none.
func (c *Counter) Floor() (floor Position, known bool) {
	if get := c.floor.Load(); get != nil {
		return (*get)(), true
	}
	return Position{}, false
}

// Close releases the counter's file.
func (c *Counter) Close() {
	c.lock()
	defer c.unlock()
	if c.file != nil {
		_ = c.file.Close() // it was only read
		c.file = nil
	}
}
