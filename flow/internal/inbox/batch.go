package inbox

import "io"

// batch is the records of one commit, and who waits for them.
type batch struct {
	data    []byte
	waiters []waiter
	size    int64 // with the tails
}

type waiter struct {
	seq            uint64
	end            int    // of its record in data
	tail           []byte // the end of a large record, which is not copied into data
	retry, adopted bool
	synced         func(error)
}

func (b *batch) add(e Entry, w waiter) {
	var flags byte
	if w.adopted {
		flags = flagAdopted
	}
	b.data = appendHead(b.data, e, flags)
	if len(e.Data) > MaxCopied {
		w.tail = e.Data
	} else {
		b.data = append(b.data, e.Data...)
	}
	w.seq = e.Seq
	b.close(w)
}

// close ends the record that data now ends with.
func (b *batch) close(w waiter) {
	w.end = len(b.data)
	b.waiters = append(b.waiters, w)
	b.size += b.record(len(b.waiters) - 1).length()
}

func (b *batch) record(i int) record {
	if i == 0 {
		return b.data[:b.waiters[0].end]
	}
	return b.data[b.waiters[i-1].end:b.waiters[i].end]
}

func (b *batch) copyFrom(from *batch, i int) {
	b.data = append(b.data, from.record(i)...)
	b.close(from.waiters[i])
}

// writeAt seals the records for the segment that begins with first, and writes them.
func (b *batch) writeAt(file io.WriterAt, offset int64, first uint64) error {
	b.data[atFlags] |= flagLeader
	out := io.NewOffsetWriter(file, offset)
	written := 0
	for i, w := range b.waiters {
		b.record(i).seal(first, w.tail)
		if w.tail == nil && w.end < len(b.data) {
			continue
		}
		_, err := out.Write(b.data[written:w.end])
		written = w.end
		if err == nil && w.tail != nil {
			_, err = out.Write(w.tail)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *batch) reset() {
	clear(b.waiters)
	b.data, b.waiters, b.size = b.data[:0], b.waiters[:0], 0
}
