package table

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/parqflow/parqflow/internal/disk"
	"github.com/parqflow/parqflow/internal/heap"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/merge"
)

// randomChunk has rows whose keys repeat. From the fourth chunk on, a column is wider, and there is one more.
func randomChunk(random *rand.Rand, number, rows int, key func() int64) *schema.Batch {
	value := intColumn("value", schema.Int32, rows, func(int) int64 { return random.Int64N(3) })
	batch := batchOf(intColumn("id", schema.Int64, rows, func(int) int64 { return key() }), value)
	if number >= 3 {
		note := columnar.Nulls(schema.Field{Name: "note", Type: schema.String}, rows)
		for row := range rows / 2 {
			note.Texts[2*row], note.Present[2*row] = fmt.Sprint(random.IntN(2)), 1
		}
		batch.Columns[1].Type = schema.Int64
		batch.Columns = append(batch.Columns, note)
	}
	return batch
}

func TestALongInputGivesWhatOneBatchWouldInAnyMemory(t *testing.T) {
	defer func(limit func() int64, width int) { sortLimit, mergeWidth = limit, width }(sortLimit, mergeWidth)
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		sortLimit = func() int64 { return []int64{0, 40_000, 1 << 30}[seed%3] }
		mergeWidth = 2 + random.IntN(5)
		at := int64(0)
		key := []func() int64{
			func() int64 { return random.Int64N(600) },
			func() int64 { return random.Int64() },
			func() int64 { at++; return at + random.Int64N(5) },
			func() int64 { at--; return at / 2 },
		}[random.IntN(4)]
		tuning := Tuning{defaults.Tuning, 20 + random.IntN(200)}
		whole, streamed := &memoryFile{t: t, key: []string{"id"}, tuning: tuning}, &memoryFile{t: t, key: []string{"id"}, tuning: tuning}
		first := randomChunk(random, 0, 1+random.IntN(300), key)
		if random.IntN(2) == 0 {
			whole.upsert(first)
			streamed.upsert(first)
		}
		want := merge.Rule{Merge: random.IntN(2) == 0, IfAbsent: random.IntN(5) == 0}
		got, d := want, streamed.edit(first.Fields())
		var parts []merge.Part
		for number := range 6 {
			chunk := randomChunk(random, number, 1+random.IntN(300), key)
			parts = append(parts, merge.Part{Batch: chunk, Rule: &want})
			d.SetFields(chunk.Fields())
			check(d.Feed(merge.Part{Batch: chunk, Rule: &got}))
			check(d.SpillFull())
		}
		check(d.Drain())
		atOnce := whole.edit(d.Fields())
		check(atOnce.Upsert(parts))
		streamed.publish(d).expect(whole.publish(atOnce).rows())
		if got.Inserted != want.Inserted || got.Replaced != want.Replaced || got.Unchanged != want.Unchanged {
			t.Fatalf("seed %d: counted %+v, want %+v", seed, got, want)
		}
	}
	if held := heap.Reserve(0); held != 0 {
		t.Errorf("%d bytes are still reserved", held)
	}
}

func TestALongInputIsWrittenOnce(t *testing.T) {
	all := readings(5000)
	for name, shared := range map[string]bool{"alone": false, "beside other bytes": true} {
		target := filepath.Join(t.TempDir(), "a.parquet")
		scratch := &Scratch{Create: func() (*disk.Pending, error) { return disk.Create(disk.OS, target) }}
		d := NewDraft([]string{"time"}, Tuning{defaults.Tuning, 700}, scratch)
		d.SetFields(all.Fields())
		for at := 0; at < all.Len; at += 1000 {
			check(d.Feed(merge.Part{Batch: all.Slice(at, at+1000), Rule: &merge.Rule{}}))
			check(d.SpillFull())
		}
		if shared {
			must(scratch.Append([]byte("rejected rows")))
		}
		spilledTo, out := must(scratch.file.Stat()), must(disk.Create(disk.OS, target))
		version, _, err := d.Write(into(out), nil, nil)
		check(errors.Join(err, out.Publish()))
		scratch.Close()
		if os.SameFile(spilledTo, must(os.Stat(target))) == shared || len(must(os.ReadDir(filepath.Join(filepath.Dir(target), disk.TempDir)))) > 0 {
			t.Errorf("%s: the wrong file was published, or one was left behind", name)
		}
		file := &memoryFile{t: t, tuning: defaults, data: must(os.ReadFile(target)), version: version}
		file.upsert(all.Slice(10, 20)).expect(all)
	}
}

func TestRowsAreSortedOnDiskOnlyPastTheLimit(t *testing.T) {
	defer func(limit func() int64) { sortLimit = limit }(sortLimit)
	for limit, onDisk := range map[int64]bool{10_000: true, 1 << 30: false} {
		sortLimit = func() int64 { return limit }
		random := rand.New(rand.NewPCG(1, 1))
		chunk := randomChunk(random, 0, 1000, random.Int64)
		d := (&memoryFile{t: t, key: []string{"id"}, tuning: defaults}).edit(chunk.Fields())
		check(d.Feed(merge.Part{Batch: chunk, Rule: &merge.Rule{}}))
		if (d.scratch.size > 0) != onDisk {
			t.Errorf("with a limit of %d, the scratch file has %d bytes", limit, d.scratch.size)
		}
		d.scratch.Close()
		if held := heap.Reserve(0); held != 0 {
			t.Errorf("an abandoned draft left %d bytes reserved", held)
		}
	}
}
