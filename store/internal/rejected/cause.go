package rejected

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
)

// Cause sums up the rejections that have the same error, but for the particulars of their rows.
type Cause struct {
	// ID is the same in every store and release for the same Kind, Field, Target and Node.
	ID    string `json:"cause"`
	Count int    `json:"count"`
	// Kind is the reason, with "…" for each value and N for each number.
	Kind   string `json:"reason"`
	Field  string `json:"field,omitempty"`
	Target string `json:"target,omitempty"`
	// Node is set for messages that failed before they had a target.
	Node string `json:"node,omitempty"`
	// Bytes estimates their part of the disk.
	Bytes  int64     `json:"bytes"`
	Oldest time.Time `json:"oldest,omitzero"`
	Newest time.Time `json:"newest,omitzero"`
	// Dropped counts those that were lost to keep within the limit.
	Dropped int `json:"dropped,omitempty"`
}

// causeKey is what the rejections of a cause have in common.
type causeKey struct{ kind, field, target, node string }

func keyOf(r *Rejection) causeKey {
	key := causeKey{kind: kindOf(r.Reason), field: r.Field, target: r.Target}
	if r.Target == "" {
		key.node = r.Node
	}
	return key
}

func (k causeKey) cause() Cause {
	id := xxhash.Sum64(fmt.Appendf(nil, "%q%q%q%q", k.kind, k.field, k.target, k.node))
	return Cause{ID: fmt.Sprintf("%012x", id>>16), Kind: k.kind, Field: k.field, Target: k.target, Node: k.node}
}

// kindOf takes the quoted values and the numbers out of a reason. The names of columns stay.
func kindOf(reason string) string {
	const longest = 300
	var kind strings.Builder
	for before := byte(' '); reason != "" && kind.Len() < longest; {
		size, text := 1, reason[:1]
		switch c := reason[0]; {
		case isWordByte(before):
		case c == '"' || c == '\'':
			if quoted, err := strconv.QuotedPrefix(reason); err == nil {
				size, text = len(quoted), quoted
				if !strings.HasSuffix(kind.String(), "column ") && !strings.HasSuffix(kind.String(), "field ") {
					size, text = len(reason)-len(strings.TrimPrefix(reason[size:], "...")), `"…"`
				}
			}
		case isDigit(c) || c == '-' && len(reason) > 1 && isDigit(reason[1]):
			size, text = numberLength(reason), "N"
		}
		kind.WriteString(text)
		before, reason = reason[size-1], reason[size:]
	}
	return strings.ToValidUTF8(kind.String(), "")
}

// numberLength measures the number, time or address that text starts with.
func numberLength(text string) int {
	size := 1
	for size < len(text) && (isWordByte(text[size]) || strings.IndexByte(".:+-", text[size]) >= 0) {
		size++
	}
	return len(strings.TrimRight(text[:size], ".:+-"))
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool { return isDigit(c) || c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z' }

// add takes in more of the same cause.
func (c *Cause) add(more Cause) {
	c.Count, c.Bytes, c.Dropped = c.Count+more.Count, c.Bytes+more.Bytes, c.Dropped+more.Dropped
	if c.Oldest.IsZero() || !more.Oldest.IsZero() && more.Oldest.Before(c.Oldest) {
		c.Oldest = more.Oldest
	}
	if more.Newest.After(c.Newest) {
		c.Newest = more.Newest
	}
}

// causes has sums by their ids.
type causes map[string]Cause

func (all causes) add(more Cause) {
	if known, found := all[more.ID]; found {
		known.add(more)
		more = known
	}
	all[more.ID] = more
}

// sorted puts those with the most rows first.
func (all causes) sorted() []Cause {
	return slices.SortedFunc(maps.Values(all), func(a, b Cause) int {
		return cmp.Or(b.Count+b.Dropped-a.Count-a.Dropped, strings.Compare(a.ID, b.ID))
	})
}

// Selection chooses the rejections that meet all of its conditions. With none it chooses all.
type Selection struct {
	// IDs is nil for any.
	IDs []string
	// Target is that of their writes, or a folder that it lies in.
	Target string
	// Cause is the ID, the Kind or the Field of a [Cause].
	Cause string
	// Through, if set, is the ID of the last to choose, so that those saved since someone looked are left alone.
	// It must meet the other conditions. Select and Discard fail if it is gone; nothing else heeds it.
	Through string
}

func (s Selection) hasCause(c *Cause) bool {
	rest, isUnder := strings.CutPrefix(c.Target, s.Target)
	return (s.Target == "" || isUnder && (rest == "" || rest[0] == '/')) &&
		(s.Cause == "" || s.Cause == c.ID || s.Cause == c.Kind || s.Cause == c.Field)
}

// Matcher returns the test for rejections that a [Log] has yielded.
func (s Selection) Matcher() func(*Rejection) bool {
	ids := make(map[string]bool, len(s.IDs))
	for _, id := range s.IDs {
		ids[id] = true
	}
	return func(r *Rejection) bool { return (s.IDs == nil || ids[r.ID]) && s.hasCause(r.cause) }
}

// Resolve spells a selection's target as rejections do. The methods that take a selection do so themselves.
func (l *Log) Resolve(chosen Selection) Selection {
	if chosen.Target != "" && l.TargetName != nil {
		chosen.Target = l.TargetName(chosen.Target)
	}
	return chosen
}
