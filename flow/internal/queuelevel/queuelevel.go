// Package queuelevel tells what a node has taken out of context, by comparing that before and after the node ran.
package queuelevel

import (
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/parqflow/parqflow/flow/value"
)

// maxDepth is how far below a context a queue is found.
const maxDepth = 3

// changing is a [value.Lazy] that must stay as it is in context. Outline gives its length if it is an array,
// and else its members, which are nil if there are too many.
type changing interface {
	Outline() (length int, members *value.Object)
}

// Levels say how full the queues of some contexts are. A queue's name is its context's key, its kind, and a digest of its path.
type Levels struct {
	// WithFlags makes a queue of one item of each value that counts as true and is no array.
	WithFlags bool

	contexts []string
	filled   map[queue]int
}

type queue struct {
	context, kind, path string
}

// The kinds of queue.
const (
	array = "/array/"
	flag  = "/flag/"
)

// maxNames bounds the names of one kind in a context, whatever keys a flow makes up.
const maxNames = 1 << 12

func (q queue) name() string {
	return q.context + q.kind + strconv.FormatUint(xxhash.Sum64String(q.path)%maxNames, 16)
}

// Measure adds the values of one context.
func (l *Levels) Measure(key string, values *value.Object) {
	l.contexts = append(l.contexts, key)
	l.measure(key, "", values, maxDepth)
}

func (l *Levels) measure(context, parent string, values *value.Object, depth int) {
	for i, name := range values.Keys() {
		length, members, set := outline(values, i)
		switch {
		case length > 0:
			l.fill(queue{context, array, parent + name}, length)
		case set && l.WithFlags:
			l.fill(queue{context, flag, parent + name}, 1)
		}
		if members != nil && depth > 1 {
			l.measure(context, parent+name+".", members, depth-1)
		}
	}
}

func (l *Levels) fill(q queue, level int) {
	if l.filled == nil {
		l.filled = map[queue]int{}
	}
	l.filled[q] = level
}

// outline describes the member of values at an index. Set is false for an array.
func outline(values *value.Object, i int) (length int, members *value.Object, set bool) {
	switch v := values.At(i).(type) {
	case changing:
		length, members = v.Outline()
		return length, members, members != nil
	case value.Lazy:
		values.Get(values.Keys()[i]) // which parses it once and for all
		return outline(values, i)
	case []any:
		return len(v), nil, false
	case *value.Object:
		return 0, v, true
	default:
		return 0, nil, value.Truthy(v)
	}
}

// IsEmpty reports whether no queue holds anything.
func (l *Levels) IsEmpty() bool { return len(l.filled) == 0 }

// FindsEmpty reports whether the queue with a name was looked for, and holds nothing.
func (l *Levels) FindsEmpty(name string) bool {
	for q := range l.filled {
		if q.name() == name {
			return false
		}
	}
	return slices.ContainsFunc(l.contexts, func(key string) bool {
		return strings.HasPrefix(name, key+array) || l.WithFlags && strings.HasPrefix(name, key+flag)
	})
}

// Drops returns, by name, how far the queues have fallen that are lower in after.
func (l *Levels) Drops(after *Levels) map[string]int64 {
	drops := map[string]int64{}
	for q, before := range l.filled {
		if drop := before - after.filled[q]; drop > 0 {
			drops[q.name()] += int64(drop)
		}
	}
	return drops
}
