// Package exec runs plans.
package exec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/query/internal/budget"
	"github.com/parqflow/parqflow/query/internal/expr"
	"github.com/parqflow/parqflow/query/internal/frame"
	"github.com/parqflow/parqflow/query/internal/group"
	"github.com/parqflow/parqflow/query/internal/index"
	"github.com/parqflow/parqflow/query/internal/plan"
	"github.com/parqflow/parqflow/query/internal/scan"
	"github.com/parqflow/parqflow/schema"
)

// Series is some rows of one series of an answer.
type Series struct {
	Name string
	// Tags has one row, with a column for each name that the statement groups by. It may be nil where there are none.
	Tags *schema.Batch
	// Times are in nanoseconds, and TimeName heads them. They are nil for rows that have none, as those of SHOW.
	Times    []int64
	TimeName string
	Rows     *schema.Batch
	// Continued marks rows that follow those of the value before.
	Continued bool
}

// Executor runs the plans of one query.
type Executor struct {
	Budget *budget.Budget
	Index  *index.Index
}

// Run gives the series of each plan in turn, and ends with the first error of emit.
func (e *Executor) Run(plans []*plan.Plan, emit func(*Series) error) error {
	for i, p := range plans {
		r := e.start(p, p.From, p.To, emit)
		r.earliest, r.latest = r.span(p.Reach())
		r.last = i == len(plans)-1
		if err := r.run(); err != nil {
			return err
		}
	}
	return nil
}

// run is one plan at work.
type run struct {
	*Executor
	*plan.Plan
	// from and to are the plan's, narrowed to those of the statement around it.
	from, to int64
	// earliest and latest bound the stored rows that may be read.
	earliest, latest int64
	groups           *group.Set
	// seen marks the groups that have rows.
	seen []bool
	// memory is what the run holds until it ends, and groupMemory that of its groups.
	memory, groupMemory *budget.Share
	// shares are released when the run ends.
	shares []*budget.Share
	emit   func(*Series) error
	// pieceRows is how many rows are given at a time. The more there is to work out for each, the fewer.
	pieceRows int
	// last says that no plan will run after this one.
	last bool
}

func (e *Executor) start(p *plan.Plan, from, to int64, emit func(*Series) error) *run {
	size := 0
	for _, output := range p.Outputs {
		size += expr.Size(output.Expr)
	}
	return &run{
		Executor: e, Plan: p, from: max(from, p.From), to: min(to, p.To), groups: group.NewSet(p.By),
		memory: e.Budget.Share(), groupMemory: e.Budget.Share(), emit: emit, pieceRows: frame.PieceRows(max(size, len(p.Columns)+len(p.Calls))),
	}
}

func (r *run) run() error {
	defer func() {
		for _, share := range append(r.shares, r.memory, r.groupMemory) {
			share.Release()
		}
	}()
	switch {
	case len(r.Calls) > 0:
		return r.calls()
	case r.Order == scan.Stored:
		return r.storedRows()
	case len(r.By) == 0:
		return r.sortedRows()
	}
	return r.groupedRows()
}

// scan describes a visit to the rows that meet the plan's condition.
func (r *run) scan(from, to int64, order scan.Order) *scan.Scan {
	s := &scan.Scan{Budget: r.Budget, Files: r.Table.Files, Time: r.Table.Time, From: max(from, r.earliest), To: min(to, r.latest), Filter: r.Filter, Order: order}
	if r.Subqueries != nil {
		// A subquery keeps to the range itself, and its first bucket may start before that.
		s.Stream, s.Sorted = r.subqueries(from, to, order)
		s.From, s.To = frame.MinTime, frame.MaxTime
	}
	return s
}

// number returns the numbers of groups that have rows.
func (r *run) number(distinct *schema.Batch) ([]int32, error) {
	numbers := r.groups.Add(distinct)
	r.seen = append(r.seen, make([]bool, r.groups.Len()-len(r.seen))...)
	for _, number := range numbers {
		r.seen[number] = true
	}
	return numbers, cmp.Or(r.Budget.Series(r.groups.Len()), r.groupMemory.Set(r.groups.Size()))
}

// answerGroups lists the groups of the answer in order, once all rows have been read.
func (r *run) answerGroups(hasRows func(group int32) bool) []int32 {
	if r.last {
		r.Budget.ReleaseTurn()
	}
	numbers := slices.DeleteFunc(r.groups.Sorted(), func(number int32) bool { return int(number) >= len(r.seen) || !r.seen[number] || !hasRows(number) })
	numbers = numbers[min(r.SeriesOffset, len(numbers)):]
	if r.SeriesLimit > 0 {
		numbers = numbers[:min(r.SeriesLimit, len(numbers))]
	}
	if r.Descending() {
		slices.Reverse(numbers)
	}
	return numbers
}

// send works out the outputs of n rows of a group, and gives them.
func (r *run) send(number int32, times []int64, inputs []schema.Column, n int, continued bool) error {
	s := &Series{Name: r.Table.Name, Times: times, TimeName: r.TimeName, Continued: continued}
	if len(r.By) > 0 {
		s.Tags = r.groups.Values.Slice(int(number), int(number)+1)
	}
	s.Rows = &schema.Batch{Len: n, Columns: make([]schema.Column, len(r.Outputs))}
	for i, output := range r.Outputs {
		s.Rows.Columns[i] = expr.Evaluate(output.Expr, inputs, n, output.Field)
		if output.IsTag && r.Table.LineProtocol {
			nullEmptyText(&s.Rows.Columns[i])
		}
	}
	if err := r.emit(s); err != nil {
		return err
	}
	return r.Budget.Check()
}

// nullEmptyText shows a tag that a point lacks as null. An archive stores it as empty text, which no tag can be.
func nullEmptyText(c *schema.Column) {
	if !slices.Contains(c.Texts, "") {
		return
	}
	present := make([]byte, len(c.Texts))
	for row, text := range c.Texts {
		if text != "" && !c.IsNull(row) {
			present[row] = 1
		}
	}
	c.Present = present
}

// Key spells the series' tags as line protocol does.
func (s *Series) Key() string { return TagKey(s.Tags, 0) }

var escapeTag = strings.NewReplacer(",", `\,`, " ", `\ `, "=", `\=`)

// TagKey spells a row of tags, which may be nil, as line protocol does. Empty ones are left out.
func TagKey(tags *schema.Batch, row int) string {
	var pairs []string
	for i := 0; tags != nil && i < len(tags.Columns); i++ {
		if tag := &tags.Columns[i]; tag.Texts[row] != "" {
			pairs = append(pairs, escapeTag.Replace(tag.Name)+"="+escapeTag.Replace(tag.Texts[row]))
		}
	}
	return strings.Join(pairs, ",")
}
