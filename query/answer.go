package query

import (
	"context"
	"iter"
	"math"
	"slices"

	"github.com/parqflow/parqflow/query/internal/exec"
	"github.com/parqflow/parqflow/query/internal/frame"
	"github.com/parqflow/parqflow/query/internal/plan"
	"github.com/parqflow/parqflow/query/internal/scan"
	"github.com/parqflow/parqflow/schema"
)

// Answer is a request that is ready to be read. It holds no file and no turn, so it may be dropped.
type Answer struct {
	engine *Engine
	plan   *plan.Plan
	// order, offset and limit are those of the whole answer, where the plan does not see to them.
	order         scan.Order
	offset, limit int
	// timed says that results of functions get a column with their time.
	timed bool
}

func newAnswer(e *Engine, r *Request, p *plan.Plan) *Answer {
	a := &Answer{engine: e, plan: p, order: r.order, offset: r.offset, limit: math.MaxInt}
	if r.limit != nil {
		a.limit = *r.limit
	}
	a.timed = p.Table.NoTime == nil && (p.Window.Width > 0 || slices.ContainsFunc(p.Calls, func(c *plan.Call) bool {
		return c.OwnTimes || c.Transforms != nil && c.Transforms[0].Name != "integral"
	}))
	if a.timed && (p.Window.Width > 0 || len(p.By) == 0) {
		a.order = max(a.order, scan.OldestFirst)
	}
	switch {
	case r.latest:
		p.Limit = 1
	case len(p.Calls) == 0:
		p.Offset, a.offset = a.offset, 0
		if r.limit != nil {
			p.Limit = a.limit
		}
	case r.OwnTimes || a.timed && p.Order == scan.NewestFirst:
		p.Order = scan.OldestFirst // so that a rate or a fill is the same in either order
	}
	return a
}

// Fields describes the answer's columns.
func (a *Answer) Fields() []schema.Field {
	return a.rowsOf(&Series{Times: []int64{}, Tags: frame.Empty(frame.Fields(a.plan.By)), Rows: frame.Empty(a.plan.Fields())}).Fields()
}

// Cells is the most values that the answer may stream from the files. It is 0 for one that is worked out first.
func (a *Answer) Cells() int64 {
	p := a.plan
	if len(p.Calls)+len(p.By) > 0 {
		return 0
	}
	var rows int64
	for _, file := range p.Table.Files {
		if first, last := scan.Span(file); first <= p.To && last >= p.From {
			rows += file.Rows
		}
	}
	if p.Limit > 0 {
		rows = min(rows, int64(p.Limit))
	}
	return min(rows, int64(a.limit)) * int64(len(p.Outputs))
}

// OnlyFile returns the name of the file that holds all of the dataset's rows, if one does.
func (a *Answer) OnlyFile() (name string, ok bool) {
	if files := a.plan.Table.Files; len(files) == 1 && files[0].Version != 0 {
		return files[0].Name, true
	}
	return "", false
}

// Rows yields the answer. Every batch has the same fields, and there is at least one. It ends after an error.
func (a *Answer) Rows(ctx context.Context) iter.Seq2[*schema.Batch, error] {
	return stream(ctx, a.engine, func(x *exec.Executor, emit func(*schema.Batch) error) error {
		none := frame.Empty(a.Fields())
		if a.limit == 0 {
			return emit(none)
		}
		if len(a.plan.Calls) > 0 || len(a.plan.By) > 0 || a.offset > 0 {
			return a.gather(x, none, emit)
		}
		empty := true
		err := x.Run([]*plan.Plan{a.plan}, func(s *Series) error {
			empty = false
			return emit(s.Rows)
		})
		if err == nil && empty {
			return emit(none)
		}
		return err
	})
}

// rowsOf puts the time and the groups before the results of functions.
func (a *Answer) rowsOf(s *Series) *schema.Batch {
	if len(a.plan.Calls) == 0 {
		return s.Rows
	}
	shown, time := *s, schema.Field{Name: a.plan.Table.Time.Stored.Name, Type: schema.Timestamp, Local: a.plan.Table.Time.Stored.Local}
	shown.Times = nil
	if a.timed && (a.plan.Table.Time.Stored.Type == schema.TimestampNanos || a.plan.Window.Width%1e3 != 0) {
		shown.Times, time.Type = s.Times, schema.TimestampNanos
	} else if a.timed {
		shown.Times = make([]int64, len(s.Times))
		for i, t := range s.Times {
			shown.Times[i] = t / 1e3
		}
	}
	return withUniqueNames(shown.Flat(time), s)
}

// gather holds all series, to give their rows by time and then by group.
func (a *Answer) gather(x *exec.Executor, all *schema.Batch, emit func(*schema.Batch) error) error {
	var times []int64
	memory := x.Budget.Share()
	err := x.Run([]*plan.Plan{a.plan}, func(s *Series) error {
		rows := a.rowsOf(s)
		frame.Append(all, rows)
		times = append(times, s.Times...)
		return memory.Grow(frame.Size(rows) + 12*rows.Len)
	})
	if err != nil {
		return err
	}
	x.Budget.ReleaseTurn()
	places := slices.Clone(frame.AllRows(all.Len))
	if a.order != scan.Stored {
		places = exec.ByTime(times, a.order)
	} else if a.plan.Descending() {
		slices.Reverse(places)
	}
	places = places[min(a.offset, len(places)):]
	places = places[:min(a.limit, len(places))]
	if len(places) == 0 {
		return emit(all.Slice(0, 0))
	}
	for piece := range slices.Chunk(places, frame.PieceRows(len(all.Columns))) {
		if err := emit(all.Take(piece)); err != nil {
			return err
		}
	}
	return nil
}
