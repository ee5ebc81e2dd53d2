package store

import (
	"context"
	"fmt"
	"iter"
	"math"
	"time"

	"github.com/parqflow/parqflow/internal/arena"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/store/block"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/view"
)

// Query chooses rows and columns. The zero value chooses all.
type Query struct {
	Columns []string
	// From and To bound the rows' time. To is exclusive.
	From, To time.Time
	// Offset and Limit count the rows in that range. A Limit of 0 is none.
	Offset, Limit int64
	// Published leaves out the rows of paced writes that are in no file yet.
	Published bool
}

// Read yields the rows of a file or a dataset, file by file in the order of their names. Every batch has the same
// fields, and there is at least one. Files and row groups outside the time range are not read, so they may be damaged.
// It ends after an error. The query package has conditions and aggregates.
func (s *Store) Read(ctx context.Context, name string, q Query) iter.Seq2[*schema.Batch, error] {
	return func(yield func(*schema.Batch, error) bool) {
		r := &reading{Query: q, yield: yield}
		snapshot, err := s.consistentSnapshot(ctx, name, view.Span{From: q.From, To: q.To}, !q.Published)
		if err == nil {
			err = r.choose(snapshot)
		}
		for i := 0; err == nil && i < len(snapshot.Files) && r.Limit > 0; i++ {
			err = r.file(ctx, snapshot.Files[i])
		}
		if err != nil {
			yield(nil, err)
		} else if !r.yielded {
			none := &schema.Batch{}
			for _, field := range r.fields {
				none.Columns = append(none.Columns, schema.Column{Field: field})
			}
			yield(none, nil)
		}
	}
}

// reading is one call of Read. Its Offset and Limit count down.
type reading struct {
	Query
	fields []schema.Field
	// time is nil unless there is a range.
	time    *schema.Field
	yield   func(*schema.Batch, error) bool
	yielded bool
}

func (r *reading) choose(snapshot *block.Snapshot) error {
	if r.Limit <= 0 {
		r.Limit = math.MaxInt64
	}
	if len(r.Columns) == 0 {
		r.fields = snapshot.Fields
	}
	for _, column := range r.Columns {
		at := columnar.IndexOf(snapshot.Fields, column)
		if at < 0 {
			return fmt.Errorf("%s: %w", snapshot.Name, columnar.UnknownColumn("the", column, snapshot.Fields))
		}
		r.fields = append(r.fields, snapshot.Fields[at])
	}
	if r.From.IsZero() && r.To.IsZero() {
		return nil
	}
	if snapshot.NoTime != nil {
		return fmt.Errorf("%s: %w", snapshot.Name, snapshot.NoTime)
	}
	r.time = &snapshot.Fields[columnar.IndexOf(snapshot.Fields, snapshot.TimeColumn)]
	return nil
}

func (r *reading) overlaps(first, last time.Time) bool {
	return (r.From.IsZero() || !last.Before(r.From)) && (r.To.IsZero() || first.Before(r.To))
}

func (r *reading) file(ctx context.Context, file *block.File) error {
	if !file.First.IsZero() && !r.overlaps(file.First, file.Last) {
		return nil
	}
	blocks, release, err := file.Open()
	if err != nil {
		return err
	}
	defer release()
	for i := 0; err == nil && i < len(blocks) && r.Limit > 0; i++ {
		err = ctx.Err()
		if err == nil {
			err = r.block(blocks[i])
		}
	}
	return err
}

func (r *reading) block(b block.Block) error {
	var memory arena.Arena
	defer memory.Free()
	rows, err := r.inRange(b, &memory)
	skipped := min(r.Offset, int64(len(rows)))
	rows = rows[skipped:][:min(r.Limit, int64(len(rows))-skipped)]
	r.Offset, r.Limit = r.Offset-skipped, r.Limit-int64(len(rows))
	if err != nil || len(rows) == 0 {
		return err
	}
	batch := &schema.Batch{Len: len(rows)}
	for _, field := range r.fields {
		v, err := b.Read(field, &memory)
		if err != nil {
			return err
		}
		batch.Columns = append(batch.Columns, v.Take(rows, nil))
	}
	r.yielded = true
	if !r.yield(batch, nil) {
		r.Limit = 0
	}
	return nil
}

func (r *reading) inRange(b block.Block, memory *arena.Arena) (rows []int32, err error) {
	var times block.Vector
	if r.time != nil {
		if bounds := b.Stats(*r.time).Bounds; bounds.Type.IsTimestamp() {
			first, _ := bounds.Time(0)
			if last, _ := bounds.Time(1); !r.overlaps(first, last) {
				return nil, nil
			}
		}
		times, err = b.Read(*r.time, memory)
		if err != nil {
			return nil, err
		}
	}
	rows = arena.Numbers[int32](memory, b.Len())[:0]
	for row := range int32(b.Len()) {
		if r.time != nil {
			if at, ok := times.Values.Time(times.At(row)); !ok || !r.overlaps(at, at) {
				continue
			}
		}
		rows = append(rows, row)
	}
	return rows, nil
}
