package history

import (
	"slices"
	"strings"

	"github.com/parqflow/parqflow/internal/order"
)

// records are the loaded records of a file, indexed so that a replay of n writes does not cost n times n.
type records struct {
	all []*record
	// byDigest lists a record once for each time that it has the digest.
	byDigest  map[uint64][]*record
	byMessage map[order.Position][]*record
	serials   map[uint64]bool
	leftovers map[order.Position]bool
	// notable are the overwrites and the incomplete records, and byKey has the latest record with each key.
	notable []*record
	byKey   map[string]*record
	// overwritten is byDigest for the whole rows that overwrites have removed.
	overwritten map[uint64][]*record
}

func newRecords() *records {
	return &records{
		byDigest: map[uint64][]*record{}, byMessage: map[order.Position][]*record{},
		serials: map[uint64]bool{}, leftovers: map[order.Position]bool{}, byKey: map[string]*record{},
		overwritten: map[uint64][]*record{},
	}
}

// add takes records in the order in which they were applied. An overwrite ends those whose rows it removed.
func (rs *records) add(r *record) {
	if r.is(flagOverwrite) {
		// One whose sender waits may reach the file after later positions. What came before those is gone with them.
		wiped := &record{flags: flagWiped}
		kept := slices.DeleteFunc(rs.all, func(old *record) bool {
			isOwnLeftover := old.is(flagLeftover) && old.receipt.Position == r.receipt.Position
			removed := !r.receipt.YieldsTo(old.receipt.Position) && !isOwnLeftover
			if removed {
				wiped.receipt.Position = order.Latest(wiped.receipt.Position, old.receipt.Position)
				rs.noteOverwritten(old)
			}
			return removed
		})
		if wiped.receipt.Position.After(r.receipt.Position) {
			kept = append(kept, wiped)
		}
		overwritten := rs.overwritten
		*rs = *newRecords()
		rs.overwritten = overwritten
		for _, old := range kept {
			rs.index(old)
		}
	}
	rs.index(r)
}

func (rs *records) noteOverwritten(r *record) {
	if r.namesRows() {
		for _, digest := range r.digests {
			rs.overwritten[digest] = append(rs.overwritten[digest], r)
		}
	}
}

func (rs *records) index(r *record) {
	rs.all = append(rs.all, r)
	if r.is(flagLeftover) {
		rs.leftovers[r.receipt.Position] = true
	}
	if r.is(flagOverwrite | flagWiped | flagIncomplete) {
		rs.notable = append(rs.notable, r)
		return
	}
	for _, digest := range r.digests {
		rs.byDigest[digest] = append(rs.byDigest[digest], r)
	}
	key := strings.Join(r.key, "\x00")
	if latest := rs.byKey[key]; latest == nil || r.receipt.Position.After(latest.receipt.Position) {
		rs.byKey[key] = r
	}
	if len(r.key) == 0 {
		rs.serials[r.receipt.Serial] = true
		for _, message := range r.receipt.Messages {
			rs.byMessage[message] = append(rs.byMessage[message], r)
		}
	}
}

// candidates returns, by digest, at least the records that share one of the messages.
// Many rows may be alike and many may come from one message, so it takes the shorter way.
func (rs *records) candidates(digests []uint64, messages []order.Position) map[uint64][]*record {
	alike, related := 0, 0
	for _, digest := range digests {
		alike += len(rs.byDigest[digest])
	}
	for _, message := range messages {
		related += len(rs.byMessage[message])
	}
	if alike <= related {
		return rs.byDigest
	}
	found, seen := map[uint64][]*record{}, map[*record]bool{}
	for _, message := range messages {
		for _, r := range rs.byMessage[message] {
			if seen[r] {
				continue
			}
			seen[r] = true
			for _, digest := range r.digests {
				found[digest] = append(found[digest], r)
			}
		}
	}
	return found
}
