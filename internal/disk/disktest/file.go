package disktest

import (
	"bytes"
	"io"
	"os"
	"time"

	"github.com/parqflow/parqflow/internal/disk"
)

// file mirrors its writes into its node.
type file struct {
	disk.File
	fsys *FS
	node *node
	name string
}

func (f *file) Write(p []byte) (n int, err error) {
	err = f.fsys.do(Op{Kind: "write", Name: f.name}, func() error {
		n, err = f.File.Write(p)
		if err != nil {
			return err
		}
		end, err := f.File.Seek(0, io.SeekCurrent)
		f.node.put(p, int(end)-n)
		return err
	})
	return n, err
}

func (f *file) WriteAt(p []byte, offset int64) (n int, err error) {
	err = f.fsys.do(Op{Kind: "write", Name: f.name}, func() error {
		n, err = f.File.WriteAt(p, offset)
		f.node.put(p[:n], int(offset))
		return err
	})
	return n, err
}

func (f *file) Truncate(size int64) error {
	return f.fsys.do(Op{Kind: "truncate", Name: f.name}, func() error {
		f.node.put(nil, int(size))
		f.node.data = f.node.data[:size]
		return f.File.Truncate(size)
	})
}

// Sync skips the real call: tests read what is durable from Crash, and run faster without it.
func (f *file) Sync() error {
	f.fsys.mu.Lock()
	idle := bytes.HasPrefix(f.node.syncedData, f.node.data)
	f.fsys.mu.Unlock()
	return f.fsys.do(Op{Kind: "sync", Name: f.name, Idle: idle}, func() error {
		f.node.syncedData = append(f.node.syncedData[:0], f.node.data...)
		f.fsys.date(f.name)
		return nil
	})
}

func (t *tree) date(name string) {
	if !t.stamping {
		return
	}
	now := time.Now()
	if ahead := t.stamp.Sub(now); ahead >= 0 && ahead < time.Millisecond {
		now = t.stamp.Add(time.Nanosecond)
	}
	t.stamp = now
	_ = os.Chtimes(name, now, now) // it may have been renamed or removed
}

func (n *node) put(p []byte, offset int) {
	n.data = append(n.data, make([]byte, max(0, offset+len(p)-len(n.data)))...)
	copy(n.data[offset:], p)
}
