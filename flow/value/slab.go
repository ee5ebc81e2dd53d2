package value

import "slices"

// maxSlab bounds how many neighbours a row that lives on can keep in memory.
const maxSlab = 64

// Slab makes many objects with few allocations. The zero Slab is ready to use.
type Slab struct {
	made    int
	objects []Object
	values  []any
}

// Object is ObjectOf for an object whose values the caller then writes into the slice that it gets.
func (s *Slab) Object(keys []string) (*Object, []any) {
	s.made++
	ahead := min(1+s.made/8, maxSlab) // a small document wastes nothing
	if len(s.objects) == 0 {
		s.objects = make([]Object, ahead)
	}
	if len(s.values) < len(keys) {
		s.values = make([]any, max(len(keys), min(len(keys), indexFrom)*ahead))
	}
	o := &s.objects[0]
	o.keys, o.values = slices.Clip(keys), s.values[:len(keys):len(keys)]
	s.objects, s.values = s.objects[1:], s.values[len(keys):]
	if len(keys) >= indexFrom {
		o.reindex()
	}
	return o, o.values
}
