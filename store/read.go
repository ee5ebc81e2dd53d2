package store

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/table"
)

// Query chooses rows and columns. The zero value chooses all.
type Query struct {
	Columns []string
	// From and To bound the rows' time. To is exclusive.
	From, To time.Time
	// Offset and Limit count the rows in that range. A Limit of 0 is none.
	Offset, Limit int64
	// Published leaves paced writes waiting, where otherwise they are published first.
	Published bool
}

// reading is one call of Read.
type reading struct {
	Query
	s *Store
	// fields are the columns to read: the chosen ones, and after them the time if that is needed too.
	fields []schema.Field
	chosen int
	time   int
}

// Read yields the rows of a file or a dataset, file by file in the order of their names. Every batch has the same
// fields, and there is at least one. Files and row groups outside the time range are not read. It ends after an error.
func (s *Store) Read(ctx context.Context, name string, q Query) iter.Seq2[*schema.Batch, error] {
	return func(yield func(*schema.Batch, error) bool) {
		if !q.Published {
			s.publishWaiting(ctx, name)
		}
		r, paths, err := s.plan(name, q)
		if err != nil {
			yield(nil, err)
			return
		}
		empty := true
		for _, path := range paths {
			for batch, err := range r.file(ctx, path) {
				if empty = false; !yield(batch, err) || err != nil || r.Limit == 0 {
					return
				}
			}
		}
		if empty {
			none := &schema.Batch{}
			for _, field := range r.fields[:r.chosen] {
				none.Columns = append(none.Columns, schema.Column{Field: field})
			}
			yield(none, nil)
		}
	}
}

// publishWaiting waits for the writes that were submitted before a read.
func (s *Store) publishWaiting(ctx context.Context, name string) {
	path, _, err := s.locate(name)
	if err != nil {
		return
	}
	var waiting []*place
	s.mu.Lock()
	for _, w := range s.writers {
		if len(w.queue)+len(w.committing) > 0 && w.failure == nil {
			waiting = append(waiting, w.place)
		}
	}
	s.mu.Unlock()
	for _, p := range waiting {
		if name := s.Name(path); p.name == name || Belongs(p.name, name) {
			s.await(ctx, &target{place: p})
		}
	}
}

func (s *Store) plan(name string, q Query) (*reading, []string, error) {
	p, m, paths, err := s.find(name)
	if err != nil {
		return nil, nil, err
	}
	for _, path := range paths {
		if _, err := s.summarize(path); err != nil && (len(paths) == 1 || !errors.Is(err, fs.ErrNotExist)) {
			return nil, nil, err
		}
	}
	s.survey(p, m, paths)
	r := &reading{Query: q, s: s, fields: m.Fields, time: -1}
	if r.Limit <= 0 {
		r.Limit = math.MaxInt64
	}
	if len(q.Columns) > 0 {
		r.fields = nil
		for _, column := range q.Columns {
			at := schema.IndexOf(m.Fields, column)
			if at < 0 {
				return nil, nil, p.explain(schema.UnknownColumn("the", column, m.Fields))
			}
			r.fields = append(r.fields, m.Fields[at])
		}
	}
	if r.chosen = len(r.fields); q.From.IsZero() && q.To.IsZero() {
		return r, paths, nil
	}
	at, err := timeField(m.Fields, m.Time, m.Key)
	if err != nil {
		return nil, nil, p.explain(err)
	}
	if r.time = schema.IndexOf(r.fields, m.Fields[at].Name); r.time < 0 {
		r.time, r.fields = len(r.fields), append(r.fields, m.Fields[at])
	}
	return r, paths, nil
}

func (r *reading) overlaps(first, last time.Time) bool {
	return (r.From.IsZero() || !last.Before(r.From)) && (r.To.IsZero() || first.Before(r.To))
}

// passes reports whether a file has none of the rows, without opening it.
func (r *reading) passes(path string) bool {
	file, err := r.s.summarize(path)
	switch {
	case err != nil:
		return errors.Is(err, fs.ErrNotExist)
	case r.time >= 0:
		span, known := file.spans[r.fields[r.time].Name]
		return known && !r.overlaps(span[0], span[1])
	case r.Offset >= file.Rows:
		r.Offset -= file.Rows
		return true
	}
	return false
}

func (r *reading) file(ctx context.Context, path string) iter.Seq2[*schema.Batch, error] {
	return func(yield func(*schema.Batch, error) bool) {
		if r.passes(path) {
			return
		}
		h, err := r.s.openHandle(path)
		if err != nil {
			_ = errors.Is(err, fs.ErrNotExist) || yield(nil, err)
			return
		}
		defer h.Close()
		file, err := r.s.openTable(path, h)
		if err != nil {
			yield(nil, err)
			return
		}
		scan := table.Scan{Fields: r.fields}
		if r.time >= 0 {
			scan.Time, scan.Wants = r.fields[r.time].Name, r.overlaps
		} else {
			scan.Skip, scan.Limit, r.Offset = r.Offset, r.Limit, 0
		}
		for batch, err := range file.Read(ctx, scan) {
			if err == nil {
				if batch = r.trim(batch); batch.Len == 0 {
					continue
				}
			}
			if !yield(batch, asDamage(err)) {
				return
			}
		}
	}
}

// trim applies the time range, the offset and the limit.
func (r *reading) trim(batch *schema.Batch) *schema.Batch {
	if r.time >= 0 {
		times := &batch.Columns[r.time]
		batch = &schema.Batch{Len: batch.Len, Columns: batch.Columns[:r.chosen]}
		if !r.holdsAll(times) {
			var rows []int32
			for row := range batch.Len {
				if at, ok := times.Time(row); ok && r.overlaps(at, at) {
					rows = append(rows, int32(row))
				}
			}
			batch = batch.Take(rows)
		}
	}
	from := min(r.Offset, int64(batch.Len))
	rows := min(r.Limit, int64(batch.Len)-from)
	r.Offset, r.Limit = r.Offset-from, r.Limit-rows
	return batch.Slice(int(from), int(from+rows))
}

func (r *reading) holdsAll(times *schema.Column) bool {
	if times.Present != nil || len(times.Ints) == 0 {
		return false
	}
	ends := schema.Column{Field: times.Field, Ints: []int64{slices.Min(times.Ints), slices.Max(times.Ints)}}
	first, ok := ends.Time(0)
	last, _ := ends.Time(1)
	return ok && r.overlaps(first, first) && r.overlaps(last, last)
}
