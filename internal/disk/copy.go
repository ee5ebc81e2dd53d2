package disk

import (
	"io"
)

// CopyRange appends size bytes of src, from offset, to the pending file, inside the kernel where it can.
func (p *Pending) CopyRange(src io.ReaderAt, offset, size int64) error {
	for size > 0 {
		n := copyInKernel(p.File, src, offset, min(size, writebackStep))
		if n == 0 {
			// Whatever stopped the kernel shows here.
			_, err := io.CopyN(p, io.NewSectionReader(src, offset, size), size)
			return err
		}
		if n >= writebackStep/4 {
			p.StartWriteback()
		}
		offset, size = offset+n, size-n
	}
	return nil
}
