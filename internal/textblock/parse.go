package textblock

import (
	"errors"
	"io"
	"sync"

	"github.com/parqflow/parqflow/internal/cores"
	"github.com/parqflow/parqflow/internal/delimited"
)

// Block is whole rows.
type Block struct {
	Text string
	// Number counts the blocks from 0. Line is the number of the first line, and Lines how many end in the block.
	Number, Line, Lines int
	Last                bool
}

// LineAt returns the number of the line that holds a position of the text.
func (b *Block) LineAt(at int) int { return b.Line + delimited.Lines(b.Text[:at]) }

// Parser reads one block after another. What it holds of a block lasts until its next.
type Parser interface{ Parse(Block) }

// Parse reads the rest of text, which starts at a line, with one parser for each of several cores. It passes the parsers
// to take in the order of their blocks. It returns the line that it reached, where an [ErrLongRow] starts.
func Parse[P Parser](text *Reader, line int, cut func(string) int, newParser func() P, take func(P) error) (int, error) {
	type worker struct {
		parser  P
		buffer  []byte
		running sync.WaitGroup
	}
	const mostWorkers = 4
	workers := make([]worker, min(cores.Count(), mostWorkers))
	defer func() {
		for i := range workers {
			workers[i].running.Wait()
		}
	}()
	var stopped error
	for started, taken := 0, 0; stopped == nil || taken < started; {
		if stopped != nil || started-taken == len(workers) {
			w := &workers[taken%len(workers)]
			w.running.Wait()
			if err := take(w.parser); err != nil {
				return line, err
			}
			taken++
			continue
		}
		w, block := &workers[started%len(workers)], Block{Number: started, Line: line}
		block.Text, stopped = text.Next(&w.buffer, cut)
		if stopped != nil {
			continue
		}
		if started < len(workers) {
			w.parser = newParser()
		}
		block.Lines, block.Last = delimited.Lines(block.Text), text.Done()
		w.running.Go(func() { w.parser.Parse(block) })
		started, line = started+1, line+block.Lines
	}
	if errors.Is(stopped, io.EOF) {
		return line, nil
	}
	return line, stopped
}
