package loaded

import (
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/internal/order"
)

// Load is one run of a watched file through the flows. It is attached to the file's message, and safe from any goroutine.
type Load struct {
	folder *Folder
	file   FileID

	mu sync.Mutex
	// reached has the ids of the nodes that come after a reader of the file's rows.
	reached map[string]bool
	targets map[string]*tally
	// overwritten has the targets that have lost the rows of earlier loads to this one.
	overwritten sync.Map
	// unfinished has the comparisons by their write's serial, since a write that is tried again must not count twice.
	unfinished map[uint64]*Comparison
}

// tally is what one load has given one target so far.
type tally struct {
	record *record
	older  int
	// counts tells equal rows apart by how many came before.
	counts     map[uint64]uint64
	hasRepeats bool
}

// NewLoad returns the value to attach to a file's message.
func (f *Folder) NewLoad(file FileID) *Load {
	return &Load{folder: f, file: file, reached: map[string]bool{}, targets: map[string]*tally{}, unfinished: map[uint64]*Comparison{}}
}

// MarkRead says that a node sends on the rows of the file that m stands for. Other branches only hear of its change.
func MarkRead(m *flow.Msg, reader *flow.Node) {
	if l, ok := m.Attachment().(*Load); ok {
		l.mu.Lock()
		defer l.mu.Unlock()
		reader.Reaches(func(n *flow.Node) bool {
			l.reached[n.ID()] = true
			return false
		})
	}
}

// Of returns the load whose rows m brings to a node, or nil.
func Of(m *flow.Msg, n *flow.Node) *Load {
	l, ok := m.Attachment().(*Load)
	if !ok {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.reached[n.ID()] {
		return nil
	}
	return l
}

// MarkOverwritten says that the load replaces a target, which then needs all that it gives.
func (l *Load) MarkOverwritten(target string) { l.overwritten.Store(target, true) }

// HasOverwritten reports whether [Load.MarkOverwritten] has named a target.
func (l *Load) HasOverwritten(target string) bool {
	_, marked := l.overwritten.Load(target)
	return marked
}

// Comparison sets the rows of one write against those of the file's other loads.
type Comparison struct {
	// Repeated says for each row whether another load has it.
	Repeated []bool
	// Older counts the rows that the target has from earlier loads.
	Older int
	// AllChanged says that the load has repeated none of those so far, so its rows may be the old ones in another form.
	AllChanged bool

	load           *Load
	record         *record
	serial, change uint64
}

// Compare takes the digests of a write's rows. It may read from the disk.
func (l *Load) Compare(target string, receipt order.Receipt, digests []uint64) (*Comparison, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if c := l.unfinished[receipt.Serial]; c != nil {
		return c, nil
	}
	t := l.targets[target]
	if t == nil {
		r, err := l.folder.record(l.file, target)
		if err != nil {
			return nil, err
		}
		t = &tally{record: r, older: r.begin(receipt.Position), counts: map[uint64]uint64{}}
		l.targets[target] = t
	}
	rows := make([]uint64, len(digests))
	var pair [16]byte
	for i, digest := range digests {
		rows[i] = xxhash.Sum64(appendNumbers(pair[:0], digest, t.counts[digest]))
		t.counts[digest]++
	}
	c := &Comparison{Older: t.older, load: l, record: t.record, serial: receipt.Serial}
	c.Repeated, c.change = t.record.give(receipt.Position, rows)
	t.hasRepeats = t.hasRepeats || slices.Contains(c.Repeated, true)
	c.AllChanged = t.older > 0 && !t.hasRepeats
	l.unfinished[c.serial] = c
	return c, nil
}

// Finish saves what the write has given. Call it when the write will not be tried again, and before its message is done.
func (c *Comparison) Finish() error {
	if err := c.record.save(c.change); err != nil {
		return err
	}
	c.load.mu.Lock()
	defer c.load.mu.Unlock()
	delete(c.load.unfinished, c.serial)
	return nil
}
