package table

import (
	"io"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/parqflow/parqflow/store/internal/chunk"
)

// Output is a file that is being appended to.
type Output interface {
	io.Writer
	// CopyRange appends a range of another file.
	CopyRange(src io.ReaderAt, offset, size int64) error
}

// sink appends to an output, gathering small writes and neighbouring ranges.
type sink struct {
	out Output
	// offset counts what is waiting as written.
	offset int64
	buffer []byte
	// The range that is waiting to be copied.
	from        io.ReaderAt
	start, size int64
}

const sinkBuffer = 256 << 10

func (s *sink) write(data []byte) error {
	if s.size > 0 || len(s.buffer) >= sinkBuffer {
		if err := s.flush(); err != nil {
			return err
		}
	}
	s.buffer, s.offset = append(s.buffer, data...), s.offset+int64(len(data))
	return nil
}

func (s *sink) copy(from io.ReaderAt, start, size int64) error {
	if s.size == 0 || from != s.from || start != s.start+s.size {
		if err := s.flush(); err != nil {
			return err
		}
		s.from, s.start = from, start
	}
	s.size, s.offset = s.size+size, s.offset+size
	return nil
}

func (s *sink) flush() (err error) {
	if s.size > 0 {
		err = s.out.CopyRange(s.from, s.start, s.size)
	} else if len(s.buffer) > 0 {
		_, err = s.out.Write(s.buffer)
	}
	s.buffer, s.size = s.buffer[:0], 0
	return err
}

// put appends a cell's chunks, and returns them as they then lie.
func (s *sink) put(chunks []chunk.Chunk, from io.ReaderAt) (placed []chunk.Chunk, err error) {
	placed = chunks
	if chunks[0].Start() != s.offset || chunks[0].Data != nil {
		placed = make([]chunk.Chunk, len(chunks))
	}
	for i, c := range chunks {
		if &placed[0] != &chunks[0] {
			placed[i] = c.At(s.offset)
		}
		if c.Data != nil {
			err = s.write(c.Data)
		} else {
			err = s.copy(from, c.Start(), c.Meta.CompressedSize)
		}
		if err != nil {
			return nil, err
		}
	}
	return placed, nil
}

// task is a cell to encode.
type task struct {
	cell   *cell
	layout *chunk.Layout
	done   chan struct{}
	// encoded has the chunks, still in memory, and the values where keep asks for them.
	keep    bool
	encoded *cell
	err     error
}

// tasksAhead bounds the encoded cells that wait in memory for their turn.
const tasksAhead = 64

// encoding runs tasks in order on all cores, while the caller copies and writes what comes before them.
type encoding struct {
	draft   *Draft
	tasks   []*task
	next    atomic.Int32
	taken   int
	room    chan struct{}
	workers sync.WaitGroup
}

func (d *Draft) startEncoding(tasks []*task) *encoding {
	e := &encoding{draft: d, tasks: tasks, room: make(chan struct{}, 2*tasksAhead)}
	for range tasksAhead {
		e.room <- struct{}{}
	}
	// The caller is the last worker: it joins in whenever it would have to wait.
	for range min(len(tasks), max(1, runtime.GOMAXPROCS(0)-1)) {
		e.workers.Go(func() {
			for range e.room {
				if !e.work() {
					return
				}
			}
		})
	}
	return e
}

// work runs the next task, and reports whether there was one.
func (e *encoding) work() bool {
	i := int(e.next.Add(1)) - 1
	if i >= len(e.tasks) {
		return false
	}
	t := e.tasks[i]
	defer close(t.done)
	values, err := e.draft.load(t.cell, t.layout.Field)
	if t.encoded, t.err = (&cell{rows: t.cell.rows, layout: t.layout}), err; err != nil {
		return true
	}
	if t.encoded.chunks, t.err = t.layout.Encode(&values, e.draft.tuning.Tuning); t.keep {
		kept := emptyColumn(values.Field, values.Len()) // a copy, since values may be a slice of something large
		kept.Append(&values)
		t.encoded.values = &kept
	}
	return true
}

// take returns the result of the next task in order. It calls idle before it waits.
func (e *encoding) take(idle func() error) (*cell, error) {
	t := e.tasks[e.taken]
	e.taken++
	for waited := false; ; waited = true {
		select {
		case <-t.done:
			e.room <- struct{}{}
			return t.encoded, t.err
		default:
		}
		if !waited {
			if err := idle(); err != nil {
				return nil, err
			}
			continue
		}
		select {
		case <-t.done:
		case <-e.room:
			if !e.work() {
				<-t.done
				e.room <- struct{}{}
			}
		}
	}
}

func (e *encoding) stop() {
	e.next.Store(int32(len(e.tasks)))
	close(e.room)
	e.workers.Wait()
}
