package table

import (
	"sync"
	"sync/atomic"

	"github.com/parqflow/parqflow/internal/arena"
	"github.com/parqflow/parqflow/internal/cores"
	"github.com/parqflow/parqflow/store/internal/chunk"
	"github.com/parqflow/parqflow/store/internal/columns"
)

// task is a chunk to encode.
type task struct {
	source *columnChunk
	layout *chunk.Layout
	done   chan struct{}
	// encoded has the pages, still in memory, and the values too where keep asks for them.
	keep    bool
	encoded *columnChunk
	err     error
	// pages holds the pages.
	pages arena.Arena
}

// tasksAhead bounds the encoded chunks that wait in memory for their turn.
const tasksAhead = 64

// encoding runs tasks in order on all cores, while the caller copies and writes what comes before them.
type encoding struct {
	draft *Draft
	// want selects the chunks to encode. Only the groups in keep hold on to their decoded values.
	want    func(c *columnChunk, column int) bool
	keep    map[*group]bool
	tasks   []*task
	next    atomic.Int32
	taken   int
	room    chan struct{}
	workers sync.WaitGroup
}

// startEncoding needs the draft's layouts to be up to date. The caller must stop what it returns.
func (d *Draft) startEncoding(groups []*group, want func(c *columnChunk, column int) bool, keep map[*group]bool) *encoding {
	e := &encoding{draft: d, want: want, keep: keep, room: make(chan struct{}, 2*tasksAhead)}
	for _, g := range groups {
		for i, layout := range d.layouts {
			if c := g.column(i); want(c, i) {
				e.tasks = append(e.tasks, &task{source: c, layout: layout, keep: keep[g], done: make(chan struct{})})
			}
		}
	}
	for range tasksAhead {
		e.room <- struct{}{}
	}
	// The caller is the last worker: it joins in whenever it would have to wait.
	for range min(len(e.tasks), max(1, cores.Count()-1)) {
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
	var memory *arena.Arena
	if !t.keep {
		memory = new(arena.Arena)
		defer memory.Free()
	}
	values, err := e.draft.withArena(memory).load(t.source, t.layout.Field)
	t.encoded, t.err = (&columnChunk{rows: t.source.rows, layout: t.layout}), err
	if err != nil {
		return true
	}
	tuning := e.draft.tuning.Tuning
	tuning.Memory = &t.pages
	t.encoded.leaves, t.err = t.layout.Encode(&values, tuning)
	if t.keep {
		t.encoded.values = &values
	}
	if t.keep && t.source.values != nil {
		// These may be a slice of something large.
		t.encoded.values = new(columns.Empty(values.Field, values.Len(), nil))
		t.encoded.values.Append(&values)
	}
	return true
}

// take returns the result of the next task in order, whose pages last until the next call. It calls idle before it waits.
func (e *encoding) take(idle func()) (*columnChunk, error) {
	e.freePages()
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
			idle()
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

func (e *encoding) freePages() {
	if e.taken > 0 {
		e.tasks[e.taken-1].pages.Free()
	}
}

func (e *encoding) stop() {
	e.freePages()
	e.next.Store(int32(len(e.tasks)))
	close(e.room)
	e.workers.Wait()
}
