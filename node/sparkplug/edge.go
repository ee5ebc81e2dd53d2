package sparkplug

import (
	"encoding/json"
	"hash/crc32"
	"maps"
	"strings"
	"time"

	"github.com/parqflow/parqflow/flow"
	"github.com/parqflow/parqflow/flow/value"
)

// birth is what a sender declared about its metrics.
type birth struct {
	Names map[uint64]string   `json:"names"` // by alias
	Types map[string]dataType `json:"types"` // by name
}

func newBirth() *birth { return &birth{map[uint64]string{}, map[string]dataType{}} }

// edge is how far the messages of one edge node and its devices have been read.
type edge struct {
	Seq    *uint64 `json:"seq"`    // of the last message, if it is known
	Digest uint32  `json:"digest"` // of that message
	BdSeq  *uint64 `json:"bdSeq"`  // of the last birth; it numbers the node's MQTT sessions
	// Recent holds, by device and name, each metric's samples in the last payload that had any.
	Recent map[string]map[string][]sample `json:"recent"`
	// Declared has, by device, what the last birth declared. It outlasts a death or a gap.
	Declared map[string]declaration `json:"declared,omitempty"`
}

// declaration is a digest of a birth's aliases and types, and the arrival of the first birth in a row that had it.
type declaration struct {
	Digest uint32    `json:"digest"`
	Since  time.Time `json:"since"`
}

// declare notes a sender's birth.
func (e *edge) declare(device string, b *birth, at time.Time) {
	text, _ := json.Marshal(b) // numbers and strings always encode, with the keys in order
	if digest := crc32.ChecksumIEEE(text); e.Declared[device].Digest != digest {
		e.Declared[device] = declaration{digest, at}
	}
}

// declaredAt reports whether a sender has declared the same in all its births since a time.
func (e *edge) declaredAt(device string, at time.Time) bool {
	last, known := e.Declared[device]
	return known && !last.Since.After(at)
}

// sample is a reading's time and a digest of its value.
type sample [2]uint64

// begin starts the sequence anew with a node's birth.
func (e *edge) begin(p payload) { e.Seq, e.Digest, e.BdSeq = p.seq, p.digest, p.bdSeq() }

// diesWith reports whether a death is that of the current session. A broker may deliver an older one late.
func (e *edge) diesWith(p payload) bool {
	dead := p.bdSeq()
	return dead == nil || e.BdSeq == nil || *dead == *e.BdSeq
}

// advance counts a message, and reports false if it is neither the next one nor the last one again.
func (e *edge) advance(p payload) (expected uint8, ok bool) {
	if p.seq == nil {
		return 0, true
	}
	ok = e.Seq == nil
	if !ok {
		expected = uint8(*e.Seq + 1)
		ok = uint8(*p.seq) == expected || *p.seq == *e.Seq && p.digest == e.Digest
	}
	e.Seq, e.Digest = p.seq, p.digest
	return expected, ok
}

// numberRepeats numbers, from 0, the readings that a metric has for one time. A reading that the metric's
// last payload held too keeps its number, so that a key with the number stores it once.
func (e *edge) numberRepeats(from topic, rows []row) {
	type moment struct {
		name string
		time uint64
	}
	type known struct {
		moment
		digest uint64
	}
	recent, latest := e.Recent[from.device], map[string][]sample{}
	numbers, counts := map[known][]int{}, map[moment]int{}
	current := map[moment]bool{}
	for _, r := range rows {
		current[moment{r.name, r.time}] = true
	}
	note := func(name string, s sample) (number int) {
		at := moment{name, s[0]}
		latest[name] = append(latest[name], s)
		counts[at]++
		return counts[at] - 1
	}
	for i := range rows {
		r := &rows[i]
		if latest[r.name] == nil {
			for _, s := range recent[r.name] {
				if earlier := (known{moment{r.name, s[0]}, s[1]}); current[earlier.moment] {
					numbers[earlier] = append(numbers[earlier], note(r.name, s))
				}
			}
		}
		if same := (known{moment{r.name, r.time}, r.digest}); len(numbers[same]) > 0 {
			r.repeat, numbers[same] = numbers[same][0], numbers[same][1:]
		} else {
			r.repeat = note(r.name, sample{r.time, r.digest})
		}
	}
	if recent == nil || from.isBirth() || len(recent) > maxMetrics {
		e.Recent[from.device] = latest
	} else {
		maps.Copy(recent, latest)
	}
}

// Value implements [value.Lazy], so that an edge is encoded only when context is saved.
func (e *edge) Value() any { return value.Raw(e.AppendJSON(nil)).Value() }

// AppendJSON implements [value.Lazy].
func (e *edge) AppendJSON(dst []byte) []byte {
	text, _ := json.Marshal(e) // numbers and strings always encode
	return append(dst, text...)
}

// edgeStore keeps edges and births in the node's context: an edge under GROUP/NODE, and a birth under
// GROUP/NODE/DEVICE. Context is saved with the messages that changed it, so a replay finds it as they did.
type edgeStore struct {
	node   *flow.Node
	births map[string]*birth // parsed, by key
}

func newEdgeStore(n *flow.Node) *edgeStore { return &edgeStore{n, map[string]*birth{}} }

func (s *edgeStore) context() *flow.Context { return s.node.Context(flow.ScopeNode) }

// change returns the edge that a message came from, for changing.
func (s *edgeStore) change(from topic) *edge {
	values, key := s.context().Write(), from.edge()
	saved, _ := values.Peek(key)
	e, parsed := saved.(*edge)
	if !parsed {
		e = &edge{Recent: map[string]map[string][]sample{}, Declared: map[string]declaration{}}
		_ = json.Unmarshal(value.AppendJSON(nil, saved), e) // what is missing or unreadable is unknown
		values.Set(key, e)
	}
	return e
}

// birth returns the sender's last birth, or an empty one.
func (s *edgeStore) birth(from topic) *birth {
	key := from.sender()
	if known := s.births[key]; known != nil {
		return known
	}
	saved, ok := s.context().Read().Peek(key)
	known := newBirth()
	if !ok || json.Unmarshal(value.AppendJSON(nil, saved), known) != nil {
		return newBirth()
	}
	s.births[key] = known
	return known
}

func (s *edgeStore) setBirth(from topic, declared *birth) {
	text, _ := json.Marshal(declared) // numbers and strings always encode
	s.context().Write().Set(from.sender(), value.Raw(text))
	s.births[from.sender()] = declared
}

// senders returns the edge node and those of its devices that have a birth.
func (s *edgeStore) senders(from topic) (senders []topic) {
	for _, key := range s.context().Read().Keys() {
		if device, ours := strings.CutPrefix(key, from.edge()+"/"); ours {
			from.device = device
			senders = append(senders, from)
		}
	}
	return senders
}

// forgetBirths drops the births of an edge node and its devices.
func (s *edgeStore) forgetBirths(from topic) {
	for _, sender := range s.senders(from) {
		s.context().Write().Delete(sender.sender())
		delete(s.births, sender.sender())
	}
}

// forgetAliases drops only their aliases. Metrics that come with their names can still be read.
func (s *edgeStore) forgetAliases(from topic) {
	for _, sender := range s.senders(from) {
		if declared := s.birth(sender); len(declared.Names) > 0 {
			clear(declared.Names)
			s.setBirth(sender, declared)
		}
	}
}
