package history

import (
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/parqflow/parqflow/internal/order"
	"github.com/parqflow/parqflow/schema"
)

// Write is one operation's part in one file.
type Write struct {
	Receipt *order.Receipt
	Key     []string
	// Merge sets only the cells that are not null, and Partial only the columns that the rows bring.
	Merge, Partial bool
	// IfAbsent sets nothing in a row that is there.
	IfAbsent bool
	// Leftover marks a row that was left out when the others of its position were stored. They win over it.
	Leftover bool
	// Record says that an earlier operation, or this one again, may still come.
	Record bool

	// Proven says that the caller knows the rows to be stored.
	Proven bool

	// Begin sets these.
	late bool
	// unrecorded says that some chunk of it was written while nothing needed a record.
	unrecorded bool
	// Wiped says that a later overwrite has replaced the whole file.
	Wiped bool
	// Stored says that an earlier try of this very write reached the file.
	Stored bool
	// Contested says that nothing tells whether its rows came after the stored ones: those are leftovers of its
	// position, or were written between its messages.
	Contested bool
	// InDoubt says that later operations may have written keys which the history cannot name.
	InDoubt bool
}

// yieldsTo also holds between a write and its leftovers: whichever comes second, as a retry or a replay, undoes nothing.
func (w *Write) yieldsTo(r *record) bool {
	return w.Receipt.YieldsTo(r.receipt.Position) || r.receipt.Position == w.Receipt.Position && w.Leftover != r.is(flagLeftover)
}

func (w *Write) writer() uint64 { return xxhash.Sum64String(w.Receipt.Writer) }

func (w *Write) newRecord(flags byte) *record {
	if w.Leftover {
		flags |= flagLeftover
	}
	if w.Receipt.KeepsPlace {
		flags |= flagKeepsPlace
	}
	return &record{receipt: *w.Receipt, writer: w.writer(), key: w.Key, flags: flags}
}

// Begin finds out what has reached the file ahead of a write.
func (f *File) Begin(w *Write) error {
	receipt := w.Receipt
	if !receipt.KeepsPlace && !receipt.Repeat && !w.Record {
		return nil
	}
	if err := f.readIndex(); err != nil {
		return err
	}
	latest := order.Latest(f.stored(), f.latest)
	w.late = receipt.KeepsPlace && latest.After(receipt.Position) || (w.Leftover || receipt.Repeat) && latest == receipt.Position
	w.late = w.late || w.isRegrouped() && !receipt.First().After(latest)
	w.late = w.late || w.isMixed() && latest.After(receipt.Among.First())
	if !w.late && (!receipt.Repeat || len(w.Key) > 0) {
		return f.loadOwn(w, latest)
	}
	if err := f.load(); err != nil {
		return err
	}
	horizon := f.horizon()
	w.InDoubt = receipt.Retry && (horizon.After(receipt.Position) || w.Leftover && horizon == receipt.Position)
	w.InDoubt = w.InDoubt || !receipt.Among.Retried.IsZero() && horizon.After(receipt.Among.Retried)
	w.Stored = len(w.Key) == 0 && receipt.Repeat && f.records.serials[receipt.Serial]
	w.Contested = f.records.leftovers[receipt.Position]
	for _, r := range f.records.notable {
		if w.yieldsTo(r) {
			w.Wiped = w.Wiped || r.is(flagWiped) || r.is(flagOverwrite) && r.receipt.Position != receipt.Position
			w.InDoubt = w.InDoubt || r.is(flagIncomplete)
		}
	}
	for _, r := range f.records.byKey {
		w.InDoubt = w.InDoubt || w.yieldsTo(r) && !slices.Equal(r.key, w.Key)
	}
	return nil
}

// HasWritten reports whether the same run of the same message has written to a file with no key. Call it after Begin.
func (f *File) HasWritten(receipt *order.Receipt) bool {
	return f.records != nil && slices.ContainsFunc(f.records.byMessage[receipt.Position], func(r *record) bool { return r.receipt.Run == receipt.Run })
}

// Admitted divides a write's rows by what is to become of them.
type Admitted struct {
	// Whole are written as they are.
	Whole *schema.Batch
	// Again, which may be nil, are written so too. Their keys were last written by another write of the same message.
	Again *schema.Batch
	// Parts are written without the columns that later operations have set.
	Parts []Part
	// Superseded have been replaced by later operations. Stored counts those that the file has already.
	Superseded *schema.Batch
	Stored     int
}

// Part is rows for which later operations have set the same columns.
type Part struct {
	Batch   *schema.Batch
	Columns []string
}

// Admit records a chunk of a write's rows, and says which of them to write.
func (f *File) Admit(w *Write, batch *schema.Batch) Admitted {
	f.latest = order.Latest(f.latest, w.Receipt.Position)
	admitted := Admitted{Whole: batch}
	keyed := len(w.Key) > 0
	checks := keyed && w.late || !keyed && w.Receipt.Repeat
	var digests []uint64
	if checks || w.Record && f.digests <= maxDigests {
		digests = digestsOf(batch, w.Key)
	}
	switch {
	case w.Proven:
		admitted = Admitted{Whole: batch.Slice(0, 0), Stored: batch.Len}
	case checks && keyed:
		var kept []int32
		admitted, kept = f.giveWay(w, batch, digests)
		// A leftover that gives way stays set aside, so nothing may give way to it in turn.
		if w.Leftover && len(kept) < batch.Len {
			batch = batch.Take(kept)
			digests = digestsOf(batch, w.Key)
		}
	case checks:
		admitted = f.skipStored(w, batch, digests)
	}
	admitted.Whole, admitted.Again = f.splitOffAgain(w, admitted.Whole)
	f.record(w, batch, digests)
	return admitted
}

func (f *File) record(w *Write, batch *schema.Batch, digests []uint64) {
	if !w.Record {
		f.unrecorded = f.unrecorded || !w.Receipt.Position.IsZero()
		w.unrecorded = true
		return
	}
	if w.unrecorded || digests == nil {
		w.unrecorded = false
		f.add(w.newRecord(flagIncomplete))
	}
	if digests == nil || (w.IfAbsent || w.InDoubt && w.Leftover) && len(w.Key) > 0 {
		return
	}
	for _, rows := range byColumnsSet(w, batch, digests) {
		r := w.newRecord(0)
		r.columns, r.digests = rows.columns, rows.digests
		f.add(r)
	}
	f.recordRows(w, batch)
}

// rowSet is rows that set the same columns.
type rowSet struct {
	columns []string
	digests []uint64
}

func byColumnsSet(w *Write, batch *schema.Batch, digests []uint64) (sets []rowSet) {
	if len(w.Key) == 0 || !w.Merge && !w.Partial {
		return []rowSet{{nil, digests}}
	}
	found := map[string]int{}
	filled := make([]byte, len(batch.Columns))
	for row, digest := range digests {
		for i := range batch.Columns {
			filled[i] = 1
			if w.Merge && batch.Columns[i].IsNull(row) {
				filled[i] = 0
			}
		}
		at, known := found[string(filled)]
		if !known {
			at, sets = len(sets), append(sets, rowSet{})
			found[string(filled)] = at
			for i := range batch.Columns {
				if filled[i] == 1 {
					sets[at].columns = append(sets[at].columns, batch.Columns[i].Name)
				}
			}
		}
		sets[at].digests = append(sets[at].digests, digest)
	}
	return sets
}

// overtaken is what the operations that win over a row have done to it.
type overtaken struct {
	// columns are those that they have set, unless they have replaced the whole row.
	columns []string
	whole   bool
	// contested says that nothing tells whether the row came before the one that set some of those columns.
	contested bool
}

// laterColumns returns what the operations that win over w have set in the row with a key.
// The order within one position is not recorded, so a retried row and the rest of its write contest the cells that
// both set. The retried row then gives way whole, and the other keeps its own cells.
// Any other row of the position may not have been written at all.
func (f *File) laterColumns(w *Write, digest uint64, since order.Position, sets func(column string) bool) (o overtaken) {
	for _, r := range slices.Backward(f.records.byDigest[digest]) {
		if w.straddles(r, since) && slices.Equal(r.key, w.Key) {
			w.Contested = true
			return overtaken{whole: true}
		}
		if !w.yieldsTo(r) || !slices.Equal(r.key, w.Key) {
			continue
		}
		besideRetry := r.receipt.Position == w.Receipt.Position && (w.Receipt.Retry || !w.Leftover)
		o.contested = o.contested || besideRetry && slices.ContainsFunc(r.columns, sets)
		if r.columns == nil || o.contested && w.Leftover {
			return overtaken{whole: true}
		}
		o.columns = append(o.columns, r.columns...)
	}
	slices.Sort(o.columns)
	o.columns = slices.Compact(o.columns)
	return o
}

// divide sorts rows by what later operations have set in them: nothing, all, or some columns.
// A contested row is among both of the last two.
func (f *File) divide(w *Write, batch *schema.Batch, digests []uint64, places []order.Position) (untouched, replaced []int32, parts []Part) {
	var partRows [][]int32
	found := map[string]int{}
	for row, digest := range digests {
		var since order.Position
		if places != nil {
			since = places[row]
		}
		later := f.laterColumns(w, digest, since, func(name string) bool { return w.sets(batch, row, name) })
		if later.whole || later.contested {
			replaced = append(replaced, int32(row))
		}
		switch columns := later.columns; {
		case later.whole:
		case len(columns) == 0:
			untouched = append(untouched, int32(row))
		default:
			joined := strings.Join(columns, "\x00")
			if _, known := found[joined]; !known {
				found[joined] = len(parts)
				parts, partRows = append(parts, Part{Columns: columns}), append(partRows, nil)
			}
			partRows[found[joined]] = append(partRows[found[joined]], int32(row))
		}
	}
	for i, rows := range partRows {
		parts[i].Batch = batch.Take(rows)
	}
	return untouched, replaced, parts
}

// giveWay also returns the places of the rows that are not superseded.
func (f *File) giveWay(w *Write, batch *schema.Batch, digests []uint64) (admitted Admitted, kept []int32) {
	untouched, replaced, parts := f.divide(w, batch, digests, f.earliestPlaces(w, batch))
	if len(untouched) == batch.Len {
		return Admitted{Whole: batch}, untouched
	}
	for row := range int32(batch.Len) {
		if _, found := slices.BinarySearch(replaced, row); !found {
			kept = append(kept, row)
		}
	}
	return Admitted{Whole: batch.Take(untouched), Parts: parts, Superseded: batch.Take(replaced)}, kept
}

// skipStored leaves out a row if an earlier run of the same messages stored it more often than this run has so far.
func (f *File) skipStored(w *Write, batch *schema.Batch, digests []uint64) Admitted {
	writer, seen := w.writer(), map[uint64]int{}
	candidates := f.records.candidates(digests, w.Receipt.Messages)
	var missing []int32
	for row, digest := range digests {
		own, byRun := seen[digest], map[order.Position]int{}
		for _, r := range candidates[digest] {
			switch shared := sharedMessages(&r.receipt, w.Receipt); {
			case r.writer != writer || shared == 0:
			case r.receipt.Run == w.Receipt.Run:
				own++
			case shared == len(r.receipt.Messages):
				// A row of a write that also had other messages might be one of theirs, and proves nothing.
				byRun[r.receipt.Run]++
			}
		}
		stored := 0
		for _, count := range byRun {
			stored = max(stored, count)
		}
		seen[digest]++
		if own >= stored {
			missing = append(missing, int32(row))
		}
	}
	if len(missing) == batch.Len {
		return Admitted{Whole: batch}
	}
	return Admitted{Whole: batch.Take(missing), Stored: batch.Len - len(missing)}
}

func sharedMessages(a, b *order.Receipt) (count int) {
	for _, message := range a.Messages {
		if _, found := slices.BinarySearchFunc(b.Messages, message, order.Position.Compare); found {
			count++
		}
	}
	return count
}
