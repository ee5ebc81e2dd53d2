package decode

import (
	"bytes"
	"slices"

	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/clock"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/schema/internal/rowset"
)

// Lookahead is how many bytes of rows a stream sees before it gives any out. Smaller inputs never restart.
var Lookahead = 8 << 20

// planner surveys the chunks of a [Stream], and gives them out for as long as they agree with what it promised.
type planner struct {
	options *option.Options
	send    func(*rowset.Rows, error) error
	// known counts the first rows, which are surveyed but not stored.
	known int

	order   []*columnPlan
	columns map[string]*columnPlan
	names   columnar.LooseNames
	// held are the chunks that wait, and heldBytes their size. The newest always waits, for notes that may follow it.
	held      []*rowset.Rows
	heldBytes int
	rows      int // in this pass

	// promised is set once chunks of this pass have gone out, and gave once any have since the start or a restart.
	promised, gave bool
	// doubted silences the rest of the pass, and complete marks a survey of the whole input.
	doubted, complete bool
}

type columnPlan struct {
	name string
	cell.Survey
	// stated is what the column's heading says of its times.
	stated          cell.Extra
	outer, optional bool
	// typed is the field of a column that has only ever come with that one type.
	typed *columnar.Field
	// promise is the survey as it was when the first chunk went out.
	promise *cell.Survey
}

// verdict is all that Bind concludes from a survey.
type verdict struct {
	plain, inTime                                 columnar.Field
	order                                         clock.Order
	fraction, dated, faultWords, straysAmongTimes bool
	// strays are the kinds that may need a column of their own.
	strays cell.Kinds
}

func (p *planner) verdict(c *columnPlan, survey *cell.Survey) verdict {
	seen, hasZone := survey.Seen, p.options.Timezone != nil || c.stated.Zone != nil
	v := verdict{plain: cell.Infer("", seen, false, hasZone), inTime: cell.Infer("", seen, true, hasZone), fraction: seen&cell.KindFraction != 0}
	v.faultWords, v.strays = survey.HasFaultWords(), seen&(1<<cell.TagWord)
	v.straysAmongTimes = survey.HasStraysAmongTimes()
	if p.options.SplitsAll() {
		v.strays = seen &^ cell.KindsNull
	}
	v.dated = seen&cell.KindsDated != 0 && p.options.ParsedTimeFormat().Order == 0 && c.stated.Order == 0
	if v.dated {
		v.order = cell.DateOrder(seen)
	}
	return v
}

func (p *planner) take(rows *rowset.Rows) error {
	rows.First = p.rows
	p.rows += rows.N
	if err := p.survey(rows); err != nil || p.doubted {
		p.held, p.heldBytes = nil, 0
		return err
	}
	if last := len(p.held) - 1; last >= 0 && p.belongTogether(p.held[last], rows) {
		p.heldBytes -= p.held[last].Size()
		rows, p.held = join(p.held[last], rows), p.held[:last]
	}
	p.held, p.heldBytes = append(p.held, rows), p.heldBytes+rows.Size()
	if len(p.held) == 1 || !p.promised && !p.complete && p.heldBytes < Lookahead {
		return nil
	}
	if !p.promised && !p.complete && slices.ContainsFunc(p.order, p.awaitsDateOrder) {
		p.doubted = true
		return nil
	}
	return p.release(len(p.held)-1, true)
}

func (p *planner) awaitsDateOrder(c *columnPlan) bool {
	v := p.verdict(c, &c.Survey)
	return v.dated && v.order == 0 && v.plain.Type != columnar.String
}

func (p *planner) survey(rows *rowset.Rows) error {
	if p.columns == nil {
		p.columns = map[string]*columnPlan{}
	}
	for i := range rows.Columns {
		c := &rows.Columns[i]
		plan := p.columns[c.Name]
		if plan == nil && rows.Headed {
			if name, found := p.names.Match(c.Name); found && rows.Column(name) == nil {
				c.Name, plan = name, p.columns[name]
			}
		}
		if plan == nil {
			p.names.Add(c.Name)
			if limit := p.options.Limits.OrDefaults().Columns; len(p.order) >= limit {
				return fault.TooManyColumns(limit)
			}
			plan = &columnPlan{name: c.Name, stated: cell.Extra{Zone: c.Details().Zone, Order: c.Details().Order}, outer: true, optional: c.Optional}
			if typed := c.Details().Typed; typed != nil {
				plan.typed = new(typed.Field)
			}
			p.columns[c.Name], p.order = plan, append(p.order, plan)
		}
		wasTyped := plan.typed
		plan.add(c, rows.First)
		if p.promised && (plan.promise == nil || plan.typed != wasTyped || p.verdict(plan, plan.promise) != p.verdict(plan, &plan.Survey)) {
			p.doubted = true
			if p.complete {
				return fault.Errorf(fault.ErrUnusable, "the input changed while it was being read; try again once it is complete")
			}
		}
	}
	return nil
}

func (plan *columnPlan) add(c *cell.Column, first int) {
	typed := c.Details().Typed
	if plan.typed != nil && (typed == nil || !columnar.SameType(*plan.typed, typed.Field)) {
		plan.typed = nil
	}
	if typed != nil {
		// One value speaks for a typed column.
		row := max(0, bytes.IndexByte(typed.Present, 1))
		one := typed.Slice(row, min(row+1, typed.Len()))
		c, first = cell.Of(&one), first+row
		if typed.Type == columnar.TimestampNanos && !c.Seen.Within(0) {
			plan.Seen |= c.Seen & (cell.KindsZoned | cell.KindsLocal) &^ cell.KindsNanos << 1
		}
	}
	plan.Add(c, first)
	if plan.Seen&cell.KindFraction == 0 && c.Seen&(1<<cell.TagFloat) != 0 && (typed != nil || c.HasFraction()) {
		plan.Seen |= cell.KindFraction
	}
	plan.outer = plan.outer && c.Outer
}

// release sends the oldest n chunks. The first of a pass gets every column, so that it binds to the whole schema.
func (p *planner) release(n int, several bool) error {
	for _, rows := range p.held[:n] {
		p.heldBytes -= rows.Size()
		rows.Known = max(0, p.known-rows.First)
		if rows.Known > 0 && rows.Known >= rows.N {
			continue
		}
		if !p.promised {
			p.promise(rows)
		}
		if len(rows.Columns) == 0 && rows.N > 0 && len(p.order) > 0 {
			// Rows need a column to be stored in, even where all of a chunk's are empty.
			rows.Columns = []cell.Column{{Name: p.order[0].name, Tags: make([]cell.Tag, rows.N), Seen: 1 << cell.TagAbsent}}
		}
		for i := range rows.Columns {
			c := &rows.Columns[i]
			plan := p.columns[c.Name]
			if plan.typed != nil {
				continue
			}
			*c = *c.Untyped()
			c.Outer, c.Extra = plan.outer, &cell.Extra{Zone: c.Details().Zone, Order: c.Details().Order, Survey: plan.promise}
		}
		rows.Surveyed, p.gave = several, true
		if err := p.send(rows, nil); err != nil {
			return err
		}
	}
	p.held = slices.Delete(p.held, 0, n)
	return nil
}

func (p *planner) promise(first *rowset.Rows) {
	own := make(map[string]cell.Column, len(first.Columns))
	for _, c := range first.Columns {
		own[c.Name] = c
	}
	first.Columns, p.promised = make([]cell.Column, len(p.order)), true
	for i, plan := range p.order {
		plan.promise = plan.Clone()
		c, present := own[plan.name]
		if !present && plan.typed != nil {
			c = cell.Column{Name: plan.name, Extra: &cell.Extra{Typed: new(columnar.Nulls(*plan.typed, first.N))}}
		} else if !present {
			c = cell.Column{Name: plan.name, Optional: plan.optional, Extra: new(plan.stated)}
		}
		first.Columns[i] = c
	}
}

// endPass sends what is held, or prepares another pass with the whole survey.
func (p *planner) endPass() (done bool, err error) {
	if !p.doubted {
		return true, p.release(len(p.held), p.promised || len(p.held) > 1)
	}
	if p.gave {
		err = p.send(nil, rowset.ErrRestart)
	}
	for _, plan := range p.order {
		plan.Complete = true
	}
	*p = planner{options: p.options, send: p.send, known: p.known, order: p.order, columns: p.columns, names: p.names, complete: true}
	return false, err
}

// forget drops a survey that was made under a wrong guess. The next pass only surveys.
func (p *planner) forget() {
	*p = planner{options: p.options, send: p.send, known: p.known, gave: p.gave, doubted: true}
}
