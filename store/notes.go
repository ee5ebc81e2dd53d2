package store

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"maps"
	"slices"
)

// notes is what the store keeps in a file's footer. Times are Unix nanoseconds.
type notes struct {
	Lineage Lineage `json:"lineage"`
	// Rule and Tentative say how the rows are laid over those of an earlier file of this name.
	Rule      *upsertRule `json:"rule,omitempty"`
	Tentative tentative   `json:"tentative,omitempty"`
	// Dataset is the pattern of the dataset's names, below its root.
	Dataset string `json:"dataset,omitempty"`
	Time    string `json:"time,omitempty"`
	Zone    string `json:"zone,omitempty"`
	// Written makes every footer differ from the last, so that a cached one can be checked by its bytes.
	Written int64 `json:"written"`
	// Direct is when the last write without a receipt arrived, and Overwritten when the last overwrite did.
	Direct      int64 `json:"direct,omitempty"`
	Overwritten int64 `json:"overwritten,omitempty"`
	// Held has the log entries that the file holds, by log.
	Held map[string]entries `json:"held,omitempty"`
}

// notesOf reads a footer's notes. Another writer's file has none.
func notesOf(text []byte) (n notes) {
	_ = json.Unmarshal(text, &n)
	return n
}

// entries is a sorted set.
type entries []Entry

func compareEntries(a, b Entry) int {
	return cmp.Or(cmp.Compare(a.Seq, b.Seq), cmp.Compare(a.Part, b.Part))
}

// MarshalJSON writes runs of consecutive entries as three varints each: the step from the run before, the part, the length.
func (e entries) MarshalJSON() ([]byte, error) {
	var packed []byte
	var previous uint64
	for len(e) > 0 {
		n := 1
		for n < len(e) && e[n] == (Entry{e[0].Seq + uint64(n), e[0].Part}) {
			n++
		}
		for _, number := range []uint64{e[0].Seq - previous, uint64(e[0].Part), uint64(n)} {
			packed = binary.AppendUvarint(packed, number)
		}
		previous, e = e[0].Seq, e[n:]
	}
	return json.Marshal(packed)
}

func (e *entries) UnmarshalJSON(text []byte) error {
	const most = 1 << 22 // far past what is in flight at once; it bounds a damaged footer
	var packed []byte
	err := json.Unmarshal(text, &packed)
	for seq := uint64(0); len(packed) > 0; {
		var run [3]uint64
		for i := range run {
			var size int
			if run[i], size = binary.Uvarint(packed); size <= 0 {
				return err
			}
			packed = packed[size:]
		}
		seq += run[0]
		for i := uint64(0); i < run[2] && len(*e) < most; i++ {
			*e = append(*e, Entry{seq + i, uint32(run[1])})
		}
	}
	return err
}

// holds reports whether the file has all of a write's entries.
func (n *notes) holds(r *Receipt) bool {
	held := n.Held[r.Log]
	for _, entry := range r.Entries {
		if len(held) == 0 || entry.Seq > held[len(held)-1].Seq {
			return false
		}
		if _, found := slices.BinarySearchFunc(held, entry, compareEntries); !found {
			return false
		}
	}
	return len(r.Entries) > 0
}

// outdates reports whether the file has taken a write that arrived after the late one j.
func (n *notes) outdates(j *job) bool {
	held, own := n.Held[j.Receipt.Log], j.Receipt.Entries
	return j.Late && (n.Direct > j.Received.UnixNano() ||
		len(held) > 0 && len(own) > 0 && held[len(held)-1].Seq > slices.MaxFunc(own, compareEntries).Seq)
}

// record notes the jobs that the next version holds.
func (n *notes) record(jobs []*job) {
	added, floors := map[string]entries{}, map[string]uint64{}
	for _, j := range jobs {
		if r := &j.Receipt; len(r.Entries) > 0 {
			added[r.Log], floors[r.Log] = append(added[r.Log], r.Entries...), max(floors[r.Log], r.Floor)
		} else if !j.IfAbsent {
			n.Direct = max(n.Direct, j.Received.UnixNano())
		}
		n.Rule = n.Rule.and(j.Options)
	}
	if len(added) == 0 {
		return
	}
	held := map[string]entries{}
	maps.Copy(held, n.Held)
	for log, more := range added {
		all := slices.DeleteFunc(slices.Concat(held[log], more), func(e Entry) bool { return e.Seq < floors[log] })
		slices.SortFunc(all, compareEntries)
		held[log] = slices.Compact(all)
	}
	n.Held = held
}
