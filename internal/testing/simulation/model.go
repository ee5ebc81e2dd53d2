package simulation

import (
	"fmt"
	"math"
	"slices"
	"sync"
)

// A moment is a place in the order in which the model saw things happen. It has nothing to do with the clock.
type moment int

const never moment = math.MaxInt

// operation is one attempt to change one dataset. It takes its place at some moment from sent to placed.
type operation struct {
	// removes picks the stored rows that go before rows are added. It may be nil.
	removes func(row) bool
	rows    []row
	// held says that a node may keep its rows, and let them go later and in any order.
	held bool
	// joined says that a node may put its rows into one message with those of others.
	joined bool
	// inContext says that its rows pass through context, where they are parted from their message.
	inContext bool
	// mayFail says that it may be set aside whole, as by a mistake in the flow.
	mayFail bool

	sent, placed moment
	// acknowledged binds the product once all is settled, and published binds it at once.
	acknowledged, published bool
	// A crash before it is settled may double its rows.
	settled, mayDouble bool
	// rerun says that it may have gone through the flows again.
	rerun bool
	// excused are the rows whose effects were lost with a damaged file.
	excused []func(row) bool
}

// rejection is what is known of a row that may be set aside.
type rejection struct {
	ids                        []string
	listed, retried, discarded bool
	// mayReturn says that it was discarded on a disk that could not note so for a replay.
	mayReturn bool
	// unsynced counts the power cuts that may have taken it off the list before it was safe.
	unsynced int
}

// model is what has been sent to the datasets, and what came of it. Its methods are safe from any goroutine.
type model struct {
	mu         sync.Mutex
	now        moment
	operations map[*dataset][]*operation
	rejections map[rowOf]*rejection
	// expiring are the datasets whose first day may go at any time.
	expiring []*dataset
	// retries counts those that are under way.
	retries int
	// readAt is the moment at which the read began that is being checked, or 0.
	readAt moment
}

// rowOf names a row in one dataset, since a fan-out takes it to several.
type rowOf struct {
	dataset *dataset
	number  int
}

func newModel() *model {
	return &model{operations: map[*dataset][]*operation{}, rejections: map[rowOf]*rejection{}}
}

func (m *model) tick() moment {
	m.now++
	return m.now
}

func (m *model) present() moment {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.now
}

// send records an operation just before it is sent.
func (m *model) send(d *dataset, op operation) *operation {
	m.mu.Lock()
	defer m.mu.Unlock()
	op.sent, op.placed = m.tick(), never
	m.operations[d] = append(m.operations[d], &op)
	m.expectAside(d, &op)
	if !d.keyed && op.removes != nil && op.rows == nil {
		m.doubtOverwrites(d)
	}
	return &op
}

// doubtOverwrites is for a delete without a key. An overwrite that it overtakes may miss later rows which it must keep.
// Those may have been deleted or converted, and the overwrite is then set aside.
func (m *model) doubtOverwrites(d *dataset) {
	for _, op := range m.operations[d] {
		if op.removes != nil && op.rows != nil && !op.published && !op.settled {
			op.mayFail = true
			m.expectAside(d, op)
		}
	}
}

// expectAside notes the rows of an operation that may be set aside.
func (m *model) expectAside(d *dataset, op *operation) {
	for _, r := range op.rows {
		if id := (rowOf{d, r.number}); (r.invalid || op.mayFail) && m.rejections[id] == nil {
			m.rejections[id] = &rejection{retried: m.retries > 0}
		}
	}
}

// acknowledge records a good answer. With published, the answer said that the rows are in the files.
func (m *model) acknowledge(ops []*operation, published bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, op := range ops {
		op.acknowledged, op.published = true, published
		if published || !op.held {
			op.placed = m.tick()
		}
	}
}

// each calls visit for every operation so far.
func (m *model) each(visit func(*dataset, *operation)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for d, ops := range m.operations {
		for _, op := range ops {
			visit(d, op)
		}
	}
}

// settle records that nothing is under way: every operation so far has taken its place, or never will.
func (m *model) settle() {
	m.each(func(_ *dataset, op *operation) {
		op.placed, op.settled, op.published = min(op.placed, m.tick()), true, op.acknowledged
	})
}

// crash records that work may have been cut short, and so may be done again.
func (m *model) crash() {
	m.each(func(_ *dataset, op *operation) { op.mayDouble = op.mayDouble || !op.settled })
}

// cutPower records that a rejection which a killed process left unsynced may be gone, and come again under another id.
func (m *model) cutPower() {
	m.crash()
	m.each(func(d *dataset, op *operation) {
		for _, r := range op.rows {
			if aside := m.rejections[rowOf{d, r.number}]; aside != nil && aside.listed && !op.settled && !aside.discarded {
				aside.unsynced++
			}
		}
	})
}

// loseOrder records that a crash on a full disk may have cost a file that was shipped and deleted its place in the order.
// What is replayed for it is then set aside where it differs from the shipped copy.
func (m *model) loseOrder() {
	m.each(func(d *dataset, op *operation) {
		if op.settled || d.shipping != shippedAndDeleted {
			return
		}
		op.mayFail = true
		m.expectAside(d, op)
	})
}

// retry records that the rows which are set aside may be sent again, as may those that come before it has ended.
func (m *model) retry() (ended func()) {
	count := func(change int) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.retries += change
	}
	count(1)
	m.each(func(d *dataset, op *operation) {
		for _, r := range op.rows {
			if aside := m.rejections[rowOf{d, r.number}]; aside != nil {
				aside.retried, op.settled = true, false
			}
		}
	})
	return func() { count(-1) }
}

func (m *model) isRetrying() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.retries > 0
}

// rerun records that a retry may send source messages through the flows again, with all their rows.
// Rows that are joined with others there take the place of the newest, and no history proves that they are stored.
func (m *model) rerun(all bool) {
	m.each(func(_ *dataset, op *operation) {
		if op.mayFail || all {
			op.rerun = true
		}
		if op.rerun && op.joined {
			op.placed, op.settled, op.mayDouble = never, false, true
		}
	})
}

// discard records that a rejection may be deleted from now on.
func (m *model) discard(id string, mayReturn bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range m.rejections {
		if slices.Contains(r.ids, id) {
			r.discarded, r.mayReturn = true, r.mayReturn || mayReturn
		}
	}
}

// expire records that a dataset may have a retention from now on.
func (m *model) expire(d *dataset) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.expiring = append(m.expiring, d)
}

// lose records that a file is gone, with the given rows in it. What was done to them until then no longer binds.
func (m *model) lose(lost *damage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	d, removedSince := lost.dataset, false
	for _, op := range slices.Backward(m.operations[d]) {
		if op.sent > lost.at {
			continue
		}
		// That rows were removed is lost with the file too, and so is what had been done to them.
		removedSince = removedSince || op.removes != nil
		wholeFile := removedSince
		op.excused = append(op.excused, func(r row) bool {
			wasIn := slices.ContainsFunc(lost.rows, func(s storedRow) bool { return d.identity(s.row) == d.identity(r) })
			return wasIn || wholeFile && d.fileOf(r) == lost.name
		})
	}
}

// effect is what an operation does to one cell. The value is the number of the row that fills it, or 0.
type effect struct {
	*operation
	// index orders the effects of one operation.
	index, value int
	// certain says that it has happened by now. Otherwise it may have.
	certain bool
	// retried says that its row was invalid.
	retried bool
}

// overrules reports whether e has happened, and after other.
func (e effect) overrules(other effect) bool {
	// After a crash, a retried row may reach the file ahead of the rest of its batch. The other one is then set aside.
	unordered := e.held || e.mayDouble && other.retried
	return e.certain && (other.placed < e.sent || e.operation == other.operation && !unordered && other.index < e.index)
}

// effects lists all that was done to a column of the row with r's identity, starting from the empty dataset.
func (m *model) effects(d *dataset, r row, column int) []effect {
	effects := []effect{{operation: new(operation), certain: true}}
	for _, op := range m.operations[d] {
		binds := op.published || op.acknowledged && op.placed <= m.readAt
		certain := binds && !slices.ContainsFunc(op.excused, func(excuses func(row) bool) bool { return excuses(r) })
		if op.removes != nil && op.removes(r) {
			effects = append(effects, effect{op, -1, 0, certain && !m.mayBeAside(d, op, d.fileOf(r)), false})
		}
		for i, sent := range op.rows {
			if d.identity(sent) != d.identity(r) || d.merge && sent.cells()[column] == 0 {
				continue
			}
			// A row that was set aside counts once it has left the list, in the place that it had at first.
			if aside := m.rejections[rowOf{d, sent.number}]; !sent.invalid || aside.retried {
				stored := aside == nil || op.settled && !aside.listed && !aside.discarded && !m.mayHaveGivenWay(d, sent)
				effects = append(effects, effect{op, i, sent.cells()[column], certain && stored, sent.invalid})
			}
		}
	}
	return effects
}

// mayHaveGivenWay reports whether a retried row may have been replaced by a later one, which the shipped copy then turned away.
func (m *model) mayHaveGivenWay(d *dataset, r row) bool {
	return d.shipping == shippedAndDeleted && slices.ContainsFunc(m.operations[d], func(op *operation) bool {
		return slices.ContainsFunc(op.rows, func(other row) bool {
			aside := m.rejections[rowOf{d, other.number}]
			return other.number > r.number && d.identity(other) == d.identity(r) && aside != nil && aside.retried && len(aside.ids) > 1
		})
	})
}

// mayBeAside reports whether an operation's part in a file may have been set aside. Only its rows come back with a retry.
func (m *model) mayBeAside(d *dataset, op *operation, file string) bool {
	return op.mayFail && !slices.ContainsFunc(op.rows, func(r row) bool {
		aside := m.rejections[rowOf{d, r.number}]
		return d.fileOf(r) == file && len(aside.ids) == 0 && !aside.retried
	})
}

// possible lists the values that a cell may have: those of the effects that nothing overrules.
func possible(effects []effect) (values []int) {
	for _, e := range effects {
		if !slices.ContainsFunc(effects, func(later effect) bool { return later.overrules(e) }) {
			values = append(values, e.value)
		}
	}
	return values
}

// checkRows compares what a dataset holds with the rule: it equals its acknowledged operations, applied in order.
// Files may lag behind, but a read that began at readAt has all that had taken its place by then.
func (m *model) checkRows(d *dataset, stored []storedRow, readAt moment) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.readAt = readAt
	byIdentity := map[int][]storedRow{}
	for _, s := range stored {
		byIdentity[d.identity(s.row)] = append(byIdentity[d.identity(s.row)], s)
	}
	checked := map[int]bool{}
	for _, op := range m.operations[d] {
		for _, r := range op.rows {
			if id := d.identity(r); !checked[id] {
				checked[id] = true
				if err := m.checkRow(d, r, byIdentity[id]); err != nil {
					return err
				}
			}
		}
	}
	for _, s := range stored {
		if !checked[d.identity(s.row)] {
			return differs("invented", "%s holds row %v, which nobody sent", d.name, s.row)
		}
	}
	return nil
}

// checkRow checks the stored rows that have r's identity.
func (m *model) checkRow(d *dataset, r row, stored []storedRow) error {
	var cells [columns]int
	if len(stored) > 0 {
		cells = stored[0].cells
	}
	for column, got := range cells {
		switch want := possible(m.effects(d, r, column)); {
		case slices.Contains(want, got), r.part() == 0 && slices.Contains(m.expiring, d):
		case len(stored) == 0:
			return differs("lost", "%s lacks %s; it should be from row %v", d.name, d.describe(r), want)
		default:
			return differs("out of order", "%s has column %s of %s from row %d; it should be from %v (0 is none)",
				d.name, columnNames[column], d.describe(r), got, want)
		}
	}
	sendings := m.sendings(d, r.number)
	mayDouble := slices.ContainsFunc(sendings, func(op *operation) bool { return op.mayDouble })
	if len(stored) > 1 && (d.keyed || len(stored) > len(sendings) && !mayDouble) {
		return differs("doubled", "%s holds %s %d times", d.name, d.describe(r), len(stored))
	}
	return nil
}

// sendings lists the operations that carried a row. There are several when a broker delivers it again.
func (m *model) sendings(d *dataset, number int) (ops []*operation) {
	for _, op := range m.operations[d] {
		if slices.ContainsFunc(op.rows, func(r row) bool { return r.number == number }) {
			ops = append(ops, op)
		}
	}
	return ops
}

// checkRejected takes the present list of rejections, and checks that each invalid row is set aside exactly once.
// A valid row may be listed too, where another took its place; checkRows sees to it that the right one is stored.
func (m *model) checkRejected(list []rejectedRow) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, aside := range m.rejections {
		aside.listed = false
	}
	listings := map[rowOf]int{}
	for _, r := range list {
		if aside := m.rejections[r.rowOf]; aside != nil {
			aside.listed = true
			if !slices.Contains(aside.ids, r.id) {
				aside.ids = append(aside.ids, r.id)
			}
			listings[r.rowOf]++
			if err := m.checkOnce(r.rowOf, listings[r.rowOf]); err != nil {
				return err
			}
		}
	}
	for d, ops := range m.operations {
		for _, op := range ops {
			for _, r := range op.rows {
				if aside := m.rejections[rowOf{d, r.number}]; op.published && r.invalid && !aside.listed && !aside.retried && !aside.discarded {
					return differs("not set aside", "the invalid row %d of %s is not among the rejected rows", r.number, d.name)
				}
			}
		}
	}
	return nil
}

// checkOnce checks that a row which the list has so many times was not set aside more often than it was sent.
func (m *model) checkOnce(r rowOf, listings int) error {
	sendings, aside := m.sendings(r.dataset, r.number), m.rejections[r]
	// Nothing tells a row that comes again out of context, or in another join, from a new one with the same values.
	if slices.ContainsFunc(sendings, func(op *operation) bool { return op.mayFail || op.rerun && op.joined || op.inContext && op.mayDouble }) {
		return nil
	}
	times := max(listings, len(aside.ids)-aside.unsynced)
	if aside.mayReturn {
		times = listings
	}
	// A retry may learn only later that the row still does not fit: behind a node that holds it, or in the shipped copy.
	if aside.retried && (sendings[0].rerun || r.dataset.shipping == shippedAndDeleted) {
		times = listings
		if sendings[0].mayDouble {
			return nil // a crash may have come between the retry and the removal
		}
	}
	if times > len(sendings) {
		return differs("set aside twice", "row %d of %s was set aside %d times", r.number, r.dataset.name, times)
	}
	return nil
}

// difference is a way in which the product departs from the model.
type difference struct{ kind, detail string }

func differs(kind, format string, args ...any) error {
	return &difference{kind, fmt.Sprintf(format, args...)}
}

func (d *difference) Error() string { return d.kind + ": " + d.detail }
