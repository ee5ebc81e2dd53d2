package client

import "sync"

// maxBacklog is how many bytes of messages may wait for the handler before reading stops.
// Until then the broker's answers, which come between the messages, are still read.
const maxBacklog = 8 << 20

// backlog holds the messages that were read and wait for the handler.
type backlog struct {
	mu      sync.Mutex
	changed *sync.Cond
	waiting []*Delivery
	bytes   int
	closed  bool
}

func newBacklog() *backlog {
	b := new(backlog)
	b.changed = sync.NewCond(&b.mu)
	return b
}

func (d *Delivery) size() int {
	const overhead = 512
	return overhead + len(d.Topic) + len(d.Payload)
}

func (b *backlog) add(d *Delivery) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return
	}
	b.waiting = append(b.waiting, d)
	b.bytes += d.size()
	b.changed.Broadcast()
}

func (b *backlog) waitForRoom() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.bytes > maxBacklog && !b.closed {
		b.changed.Wait()
	}
}

func (b *backlog) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	b.changed.Broadcast()
}

// next waits for the oldest message. It returns nil once the backlog is closed and empty.
func (b *backlog) next() *Delivery {
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(b.waiting) == 0 {
		if b.closed {
			return nil
		}
		b.changed.Wait()
	}
	d := b.waiting[0]
	b.waiting[0], b.waiting = nil, b.waiting[1:]
	b.bytes -= d.size()
	b.changed.Broadcast()
	return d
}
