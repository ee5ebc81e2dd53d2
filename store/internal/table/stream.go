package table

import (
	"bytes"
	"slices"
	"sort"
	"unsafe"

	"github.com/parqflow/parqflow/schema"
)

// runGroupRows is the size of a run's groups. Merging keeps one group of each run in memory.
const runGroupRows = 2048

// run is one chunk of a long input, sorted and parked in the scratch file.
type run struct {
	groups []*group
	rule   *Rule
	// head is what is left of the group that is being merged.
	head *incoming
}

// Feed takes one chunk of a long input; [Draft.Drain] follows the last. Chunks that come in key order
// are merged at once. Scattered ones would each rewrite the whole table, so they wait as sorted runs.
func (d *Draft) Feed(part Part) error {
	d.streaming = true
	in, err := d.gather([]Part{part})
	if err != nil || in.len() == 0 {
		return err
	}
	if len(d.runs) == 0 && (len(d.key) == 0 || d.reach(d.route(in)) <= 2*in.len()+2*fullRows) {
		return d.upsert(in)
	}
	parked := &Draft{sources: d.sources, spill: d.spill, tuning: d.tuning, fields: d.fields, key: d.key}
	parked.tuning.Codec = QuickCodec
	for from, step := 0, min(runGroupRows, shapeFor(in, 0).full/32+1); from < in.len(); from += step {
		parked.groups = append(parked.groups, d.newGroup(in.columns, from, min(in.len(), from+step)))
	}
	err = parked.Spill()
	d.runs = append(d.runs, &run{groups: parked.groups, rule: part.Rule})
	return err
}

// Drain merges the waiting runs in, as one ascending sequence of batches.
func (d *Draft) Drain() error {
	var parts []Part
	for bytes := 0; len(d.runs) > 0; {
		next, err := d.nextOfRuns()
		if err != nil {
			return err
		}
		for _, part := range next {
			for i := range part.Batch.Columns {
				bytes += part.Batch.Columns[i].Size() + int(unsafe.Sizeof(schema.Column{}))
			}
		}
		if parts = append(parts, next...); bytes < heldBytes/3 && len(d.runs) > 0 {
			continue
		}
		if err := d.Upsert(parts); err != nil {
			return err
		}
		if err := d.SpillFull(); err != nil {
			return err
		}
		parts, bytes = nil, 0
	}
	return nil
}

// nextOfRuns takes from every run, oldest first, the rows up to the lowest key that ends a head.
// A key that a run repeats across its groups is taken from the later runs only once that run is past it.
func (d *Draft) nextOfRuns() ([]Part, error) {
	var bound []byte
	lowest := 0
	for i, r := range d.runs {
		if r.head == nil {
			columns, err := d.loadAll(r.groups[0], d.fields)
			if err != nil {
				return nil, err
			}
			r.head = &incoming{columns: columns, rules: make([]*Rule, r.groups[0].rows)}
			d.sort(r.head)
		}
		if last := r.groups[0].last; bound == nil || bytes.Compare(last, bound) < 0 {
			bound, lowest = last, i
		}
	}
	var parts []Part
	for i, r := range d.runs {
		n := sort.Search(r.head.len(), func(row int) bool {
			order := bytes.Compare(r.head.keys.At(row), bound)
			return order > 0 || order == 0 && i > lowest
		})
		if n == 0 {
			continue
		}
		parts = append(parts, Part{r.taken(n), r.rule})
		if r.head = r.head.slice(n, r.head.len()); r.head.len() == 0 {
			r.head, r.groups = nil, r.groups[1:]
		}
	}
	d.runs = slices.DeleteFunc(d.runs, func(r *run) bool { return len(r.groups) == 0 })
	return parts, nil
}

// taken returns the first n rows of the head, with only the columns that the writer brought.
func (r *run) taken(n int) *schema.Batch {
	batch := &schema.Batch{Len: n}
	for i := range r.head.columns {
		if !r.rule.Partial || i < len(r.rule.brings) && r.rule.brings[i] {
			batch.Columns = append(batch.Columns, r.head.columns[i].Slice(0, n))
		}
	}
	return batch
}
