package merge

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/schema"
)

var (
	fields = []schema.Field{{Name: "id", Type: schema.Int64}, {Name: "a", Type: schema.Int64}, {Name: "b", Type: schema.Int64}}
	key    = []string{"id"}
)

// row is an id and two values, with 0 for a null.
type row [3]int64

func batchOf(rows []row, width int) *schema.Batch {
	batch := &schema.Batch{Len: len(rows)}
	for i, field := range fields[:width] {
		c := columnar.Nulls(field, len(rows))
		for at, r := range rows {
			c.Ints[at], c.Present[at] = r[i], byte(min(r[i], 1))
		}
		batch.Columns = append(batch.Columns, c)
	}
	return batch
}

func rowsOf(all []schema.Column) []row {
	rows := make([]row, all[0].Len())
	for i, c := range all {
		for at := range rows {
			if !c.IsNull(at) {
				rows[at][i] = c.Ints[at]
			}
		}
	}
	return rows
}

func randomRows(random *rand.Rand, n int) (rows []row) {
	for range n {
		rows = append(rows, row{1 + random.Int64N(60), random.Int64N(3), random.Int64N(3)})
	}
	return rows
}

// model applies one row at a time, and counts in the rule.
type model map[int64]row

func (m model) apply(r row, rule *Rule) (withheld int) {
	old, found := m[r[0]]
	for i := range r {
		if rule.Merge && r[i] == 0 || rule.Partial && i == 2 {
			r[i] = old[i]
		}
	}
	switch {
	case !found:
		rule.Inserted++
	case r == old:
		rule.Unchanged++
	case rule.IfAbsent:
		return 1
	default:
		rule.Replaced++
	}
	m[r[0]] = r
	return 0
}

func (m model) rows() []row {
	return slices.SortedFunc(maps.Values(m), func(a, b row) int { return int(a[0] - b[0]) })
}

func TestMergingEqualsApplyingOneRowAtATime(t *testing.T) {
	for seed := range uint64(500) {
		random, want := rand.New(rand.NewPCG(seed, 1)), model{}
		for _, r := range randomRows(random, 1+random.IntN(40)) {
			want[r[0]] = r
		}
		stored := batchOf(want.rows(), 3)
		var parts []Part
		var counts []Rule
		for range 1 + random.IntN(3) {
			rule := Rule{Merge: random.IntN(3) == 0, Partial: random.IntN(3) == 0, IfAbsent: random.IntN(4) == 0}
			rows, width, counted := randomRows(random, 1+random.IntN(50)), 3, rule
			if rule.Partial {
				width = 2
			}
			for _, r := range rows {
				counted.Withheld = append(counted.Withheld, make([]*schema.Batch, want.apply(r, &counted))...)
			}
			parts, counts = append(parts, Part{batchOf(rows, width), &rule}), append(counts, counted)
		}
		in, err := Gather(fields, key, parts)
		if err != nil {
			t.Fatal(err)
		}
		in.Sort()
		m, merged := Match([]*schema.Column{&stored.Columns[0]}, stored.Len, in, nil), make([]schema.Column, len(fields))
		for i := range merged {
			merged[i], _ = m.Apply(i, &stored.Columns[i], nil)
		}
		m.Count()
		if got := rowsOf(merged); !slices.Equal(got, want.rows()) || m.Len != len(got) {
			t.Fatalf("seed %d: got %v, want %v", seed, got, want.rows())
		}
		for i, part := range parts {
			tally := func(r *Rule) [4]int { return [4]int{r.Inserted, r.Replaced, r.Unchanged, len(r.Withheld)} }
			if tally(part.Rule) != tally(&counts[i]) {
				t.Fatalf("seed %d: part %d counted %v, want %v", seed, i, tally(part.Rule), tally(&counts[i]))
			}
		}
	}
}

func TestASorterKeepsTheRowsOfAKeyTogetherAndInOrder(t *testing.T) {
	for seed := range uint64(100) {
		random, rule := rand.New(rand.NewPCG(seed, 2)), &Rule{}
		var sorter Sorter
		var got, want []row
		for range 1 + random.IntN(5) {
			rows := randomRows(random, 1+random.IntN(100))
			in, err := Gather(fields, key, []Part{{batchOf(rows, 3), rule}})
			if err != nil {
				t.Fatal(err)
			}
			sorter.Add(in)
			want = append(want, rows...)
		}
		slices.SortStableFunc(want, func(a, b row) int { return int(a[0] - b[0]) })
		keysPerBatch := 1 + random.IntN(20)
		err := sorter.Drain(fields, key, rule, keysPerBatch, func(in *Rows) error {
			got = append(got, rowsOf(in.Columns)...)
			if last := len(got) == len(want); !last && (want[len(got)][0] == got[len(got)-1][0] || in.Distinct()[0].Len() != keysPerBatch) {
				t.Fatalf("seed %d: a batch ends after %d rows", seed, len(got))
			}
			return nil
		})
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("seed %d: got %v and %v, want %v", seed, got, err, want)
		}
	}
}
