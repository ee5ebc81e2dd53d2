// Package queuelevel tells what a node has taken out of context, by comparing that before and after the node ran.
package queuelevel

import "github.com/parqflow/parqflow/flow/value"

// maxDepth is how far below a context a queue is found.
const maxDepth = 3

// changing is a [value.Lazy] that must stay as it is in context. Outline gives its length if it is an array,
// and else its members, which are nil if there are too many.
type changing interface {
	Outline() (length int, members *value.Object)
}

// Levels say how full the values of some contexts are.
type Levels struct {
	// Items has the length of each array that is not empty, by its path.
	Items Level
	// Flags has 1 for each other value that counts as true. It is nil if they are not measured.
	Flags Level
}

// Level has a number above zero for each of some paths.
type Level map[string]int

// New returns levels that have nothing yet.
func New(withFlags bool) Levels {
	l := Levels{Items: Level{}}
	if withFlags {
		l.Flags = Level{}
	}
	return l
}

// Measure adds the values of one context.
func (l Levels) Measure(key string, values *value.Object) { l.measure(key, values, maxDepth) }

func (l Levels) measure(parent string, values *value.Object, depth int) {
	for i, name := range values.Keys() {
		length, members, set := outline(values, i)
		flagged := set && l.Flags != nil
		if length == 0 && members == nil && !flagged {
			continue
		}
		path := parent + "\x00" + name
		switch {
		case length > 0:
			l.Items[path] = length
		case flagged:
			l.Flags[path] = 1
		}
		if members != nil && depth > 1 {
			l.measure(path, members, depth-1)
		}
	}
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

// Drop returns by how much the paths that are lower in after have fallen, in all.
func (l Level) Drop(after Level) (drop int64) {
	for path, before := range l {
		drop += int64(max(before-after[path], 0))
	}
	return drop
}
