package scan

import (
	"container/heap"
	"math"

	"github.com/parqflow/parqflow/internal/store/block"
	"github.com/parqflow/parqflow/query/internal/filter"
	"github.com/parqflow/parqflow/query/internal/frame"
)

// visit is a block whose turn has come.
type visit struct {
	frame *frame.Frame
	// next is a lower bound on the times of the rows in all later blocks.
	next int64
	file *openFile
}

func (v *visit) end() {
	v.frame.Free()
	if v.file != nil {
		v.file.leave()
	}
}

// openFile is closed when the last of its blocks has been used or passed over.
type openFile struct {
	users   int
	release func()
}

func (o *openFile) leave() {
	o.users--
	if o.users == 0 {
		o.release()
	}
}

// entry is a block that waits for its turn, or a file that is not open yet.
type entry struct {
	file *block.File
	// from is a time that none of its rows precedes.
	from int64
	// storedOrder has the index of the file, and that of the block in it.
	storedOrder [2]int
	// frame is nil for a file.
	frame *frame.Frame
	open  *openFile
}

// queue is a heap of entries.
type queue struct {
	entries []*entry
	order   Order
}

func (q *queue) Len() int      { return len(q.entries) }
func (q *queue) Swap(i, j int) { q.entries[i], q.entries[j] = q.entries[j], q.entries[i] }
func (q *queue) Push(e any)    { q.entries = append(q.entries, e.(*entry)) }

func (q *queue) Pop() any {
	last := q.entries[len(q.entries)-1]
	q.entries = q.entries[:len(q.entries)-1]
	return last
}

func (q *queue) Less(i, j int) bool {
	a, b := q.entries[i], q.entries[j]
	if q.order != Stored && a.from != b.from {
		return q.order.Precedes(a.from, b.from)
	}
	if (a.frame == nil) != (b.frame == nil) {
		return a.frame != nil // finish the open files first
	}
	storedFirst := a.storedOrder[0] < b.storedOrder[0] || a.storedOrder[0] == b.storedOrder[0] && a.storedOrder[1] < b.storedOrder[1]
	return storedFirst != (q.order == NewestFirst)
}

// edge is the one of two times that the scan's order meets first.
func (s *Scan) edge(first, last int64) int64 {
	if s.Order == NewestFirst {
		return last
	}
	return first
}

// End is a time that no row follows in the scan's order.
func (s *Scan) End() int64 { return s.edge(math.MaxInt64, math.MinInt64) }

// Span returns the first and the last time of a file's rows, or the ends of time if they are not known.
func Span(file *block.File) (first, last int64) {
	if file.First.IsZero() {
		return math.MinInt64, math.MaxInt64
	}
	return frame.Nanos(file.First), frame.Nanos(file.Last)
}

// Overlaps reports whether a file may have rows of the scan's time.
func (s *Scan) Overlaps(file *block.File) bool {
	first, last := Span(file)
	return first <= s.To && last >= s.From
}

// queued returns a queue of the files that overlap the scan's time.
func (s *Scan) queued() *queue {
	q := &queue{order: s.Order}
	for i, file := range s.Files {
		if s.Overlaps(file) {
			q.entries = append(q.entries, &entry{file: file, from: s.edge(Span(file)), storedOrder: [2]int{i}})
		}
	}
	heap.Init(q)
	return q
}

// Visited lists the files that the scan may open, in that order.
func (s *Scan) Visited() (files []*block.File) {
	for q := s.queued(); q.Len() > 0; {
		files = append(files, heap.Pop(q).(*entry).file)
	}
	return files
}

// stored visits the blocks of the files, opening each when its first block may be due.
func (s *Scan) stored(chosen filter.Filter, start func(visit) error) (err error) {
	q := s.queued()
	for q.Len() > 0 && err == nil {
		err = s.advance(q, chosen, start)
	}
	for _, e := range q.entries {
		if e.open != nil {
			e.open.leave()
		}
	}
	return err
}

func (s *Scan) advance(q *queue, chosen filter.Filter, start func(visit) error) error {
	e := heap.Pop(q).(*entry)
	if e.open != nil {
		defer e.open.leave()
	}
	needless, err := false, s.Budget.Check()
	if err == nil && s.Needless != nil {
		needless, err = s.Needless(e.file, e.from)
	}
	switch {
	case err != nil || needless:
		return err
	case e.frame == nil:
		return s.open(q, e, chosen)
	}
	e.open.users++
	e.frame.File = e.file
	v := visit{frame: e.frame, next: s.End(), file: e.open}
	if q.Len() > 0 {
		v.next = q.entries[0].from
	}
	return start(v)
}

// open queues the blocks of a file that statistics do not rule out.
func (s *Scan) open(q *queue, e *entry, chosen filter.Filter) error {
	blocks, release, err := e.file.Open()
	if err != nil {
		return err
	}
	open := &openFile{users: 1, release: release}
	defer open.leave()
	for i, b := range blocks {
		f := s.frameOf(b, chosen)
		if f == nil {
			continue
		}
		queued := &entry{file: e.file, from: e.from, storedOrder: [2]int{e.storedOrder[0], i}, frame: f, open: open}
		if bounds := f.Stats(s.Time).Bounds.Ints; len(bounds) == 2 {
			queued.from = s.edge(bounds[0], bounds[1])
		}
		open.users++
		heap.Push(q, queued)
	}
	return nil
}

// frameOf leaves out the pages at a block's ends that statistics rule out. It returns nil if they rule out all.
func (s *Scan) frameOf(b block.Block, chosen filter.Filter) *frame.Frame {
	f := frame.New(b)
	if filter.Excludes(chosen, f) {
		return nil
	}
	paged, ok := b.(block.Paged)
	if !ok || s.Order == Stored && filter.Passes(chosen, f) {
		return f
	}
	b = paged.Narrow(func(part block.Block) bool { return !filter.Excludes(chosen, frame.New(part)) })
	if b == nil {
		return nil
	}
	return frame.New(b)
}

func (s *Scan) streamed(_ filter.Filter, start func(visit) error) error {
	for batch, err := range s.Stream {
		if err != nil {
			return err
		}
		v := visit{frame: frame.New(block.Of(batch)), next: s.edge(math.MinInt64, math.MaxInt64)}
		if s.Sorted && batch.Len > 0 {
			v.next = batch.Column(s.Time.Stored.Name).Ints[batch.Len-1]
		}
		if err := start(v); err != nil {
			return err
		}
	}
	return nil
}
