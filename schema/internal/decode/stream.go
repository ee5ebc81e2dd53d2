package decode

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/internal/textblock"
	"github.com/parqflow/parqflow/schema/internal/rowset"
	"github.com/parqflow/parqflow/schema/internal/tabular"
)

// Input is a file to read in chunks.
type Input struct {
	Reader io.ReaderAt
	Size   int64
	Origin option.Origin
	// Known is the size that the first input had, unpacked, at an earlier write. The rows that it had then are left out.
	Known int64
	// Rows, where set, stands in for decoding Reader. It is called for each pass, and its source must not restart.
	Rows func() rowset.Source

	isBody bool
	// text is all of Reader, where that is in memory and needs no decoding.
	text []byte
}

// Stream is a [rowset.Source] that reads inputs in bounded memory, a little ahead of its caller.
// It restarts at most once, and the first chunk of its last pass brings every column in its final type.
type Stream struct {
	state *streamState
	start func()
	err   error
}

type streamState struct {
	inputs  []Input
	options *option.Options
	chunks  chan chunk
	stopped chan struct{}
	stop    func()
	running sync.WaitGroup
	// read counts the bytes of the present pass.
	read atomic.Int64
}

type chunk struct {
	rows *rowset.Rows
	err  error
}

var errStopped = fmt.Errorf("the stream is closed: %w", context.Canceled)

// Open returns a stream of one input, in any format that [Decode] takes. Errors in the data come from Next.
func Open(r io.ReaderAt, size int64, from option.Origin, o *option.Options) (*Stream, error) {
	return OpenAll([]Input{{Reader: r, Size: size, Origin: from}}, o)
}

// OpenAll returns one stream of several inputs, whose columns get their types from all of them.
// Each input has its own format, character set and decimal mark.
func OpenAll(inputs []Input, o *option.Options) (*Stream, error) {
	for _, input := range inputs {
		if input.Size < 0 {
			return nil, fmt.Errorf("%s: the size of the input must be known", input.Origin.Name)
		}
	}
	options := *o.OrDefaults()
	state := &streamState{inputs: inputs, options: &options, chunks: make(chan chunk, 1), stopped: make(chan struct{})}
	state.stop = sync.OnceFunc(func() { close(state.stopped) })
	s := &Stream{state: state, start: sync.OnceFunc(func() { state.running.Go(state.run) })}
	runtime.AddCleanup(s, func(stop func()) { stop() }, state.stop)
	return s, nil
}

// Next implements [rowset.Source].
func (s *Stream) Next() (*rowset.Rows, error) {
	if s.err != nil {
		return nil, s.err
	}
	s.start()
	var next chunk
	select {
	case next = <-s.state.chunks:
	case <-s.state.stopped:
		next.err = errStopped
	}
	if !errors.Is(next.err, rowset.ErrRestart) {
		s.err = next.err
	}
	return next.rows, next.err
}

// Progress returns how many bytes of the inputs the present pass has read. Any goroutine may call it.
func (s *Stream) Progress() int64 { return s.state.read.Load() }

// Close stops reading, and returns once the inputs are no longer in use. It does not close them.
// Any goroutine may call it.
func (s *Stream) Close() error {
	s.state.stop()
	s.start() // so that a Next in another goroutine cannot start it after the wait
	s.state.running.Wait()
	return nil
}

func (s *streamState) send(rows *rowset.Rows, err error) error {
	select {
	case s.chunks <- chunk{rows, err}:
		return nil
	case <-s.stopped:
		return errStopped
	}
}

func (s *streamState) run() {
	readings := make([]reader, len(s.inputs))
	for i, input := range s.inputs {
		readings[i] = reader{from: input.Origin, options: s.options, chunked: true, isBody: input.isBody}
	}
	planner := &planner{options: s.options, send: s.send}
	if len(s.inputs) > 0 && s.inputs[0].Known > 0 {
		planner.known, readings[0].skipping.gap = s.readKnown(s.inputs[0])
	}
	for {
		err := s.pass(readings, planner)
		if errors.Is(err, tabular.ErrReadAgain) {
			planner.forget()
			continue
		}
		done := false
		if err == nil {
			done, err = planner.endPass()
		}
		if done && err == nil {
			err = io.EOF
		}
		if err != nil {
			_ = s.send(nil, err) // It fails only when nobody is listening.
			return
		}
	}
}

// pass reads every input once. An input that must be read again spoils the pass only if it has given rows.
func (s *streamState) pass(readings []reader, planner *planner) error {
	var spoiled error
	var offset int64
	for i, input := range s.inputs {
		r := &readings[i]
		for {
			s.read.Store(offset)
			gave, err := s.readInput(r, input, planner)
			if err == nil {
				break
			}
			if !errors.Is(err, tabular.ErrReadAgain) {
				return named(input.Origin.Name, err)
			}
			if gave {
				spoiled, planner.doubted = err, true
			}
		}
		offset += input.Size
	}
	return spoiled
}

func (s *streamState) readInput(r *reader, input Input, planner *planner) (gave bool, err error) {
	var tally bodyTally
	r.take = func(rows *rowset.Rows) error {
		if input.isBody {
			if err := tally.add(rows, s.options.Limits.OrDefaults()); err != nil {
				return err
			}
		}
		for i := 0; len(s.inputs) > 1 && i < len(rows.Notes); i++ {
			rows.Notes[i] = input.Origin.Name + ": " + rows.Notes[i]
		}
		gave = true
		return planner.take(rows)
	}
	if input.Rows != nil {
		return true, s.readRows(r, input.Rows())
	}
	r.notes = nil
	if input.text != nil {
		err = r.readText(textblock.InMemory(input.text, s.options.Limits.OrDefaults().Bytes))
	} else {
		err = r.read(&watchedReader{input.Reader, s}, input.Size)
	}
	if err == nil && len(r.notes) > 0 {
		err = r.emit(&rowset.Rows{})
	}
	return gave, err
}

func (s *streamState) readRows(r *reader, source rowset.Source) error {
	for s.check() == nil {
		rows, err := source.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = r.emit(rows.Clone())
		}
		if err != nil {
			return err
		}
	}
	return errStopped
}

// check fails once the stream is closed.
func (s *streamState) check() error {
	select {
	case <-s.stopped:
		return errStopped
	default:
		return nil
	}
}

func named(name string, err error) error {
	if name == "" {
		return err
	}
	return fmt.Errorf("%s: %w", name, err)
}

// watchedReader counts progress, and fails once the stream is closed.
type watchedReader struct {
	io.ReaderAt
	stream *streamState
}

func (w *watchedReader) ReadAt(p []byte, offset int64) (int, error) {
	if err := w.stream.check(); err != nil {
		return 0, err
	}
	n, err := w.ReaderAt.ReadAt(p, offset)
	w.stream.read.Add(int64(n))
	return n, err
}
