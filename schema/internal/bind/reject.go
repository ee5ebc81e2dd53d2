package bind

import (
	"fmt"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/internal/rejection"
	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/schema/internal/rowset"
)

// problem is an invalid value or, with no reason, a missing part of the key.
type problem struct {
	cell.InvalidCell
	column *cell.Column
	inKey  bool
}

func (b *binder) describe(p problem) Rejected {
	reason := rejection.NoKey
	if p.Reason != "" {
		reason = fault.Quote(p.column.Spelling(p.Row)) + " " + p.Reason
	}
	return Rejected{Index: b.rows.First + p.Row, Field: p.column.Name, Reason: reason}
}

func (b *binder) tooManyInvalid() bool { return len(b.problems) > cell.MostInvalid }

// setAside leaves out the known rows, and deals with the problems of the others as the onInvalid option says.
func (b *binder) setAside() error {
	skipped := make([]bool, b.rows.N)
	for row := range b.rows.Known {
		skipped[row] = true
	}
	b.problems = slices.DeleteFunc(b.problems, func(p problem) bool { return skipped[p.Row] })
	slices.SortStableFunc(b.problems, func(p, q problem) int { return p.Row - q.Row })
	if b.options.OnInvalid == option.FailBatch && len(b.problems) > 0 {
		return fault.Errorf(fault.ErrUnusable, "%s (onInvalid=fail, so nothing was written)", b.describe(b.problems[0]))
	}
	if b.tooManyInvalid() {
		return fault.Errorf(fault.ErrUnusable, "over a million values are invalid, so nothing was written; the first is in %s", b.describe(b.problems[0]))
	}
	rows, nulled := b.selfContained(), 0
	for _, p := range b.problems {
		switch {
		case skipped[p.Row]:
		case b.options.OnInvalid == option.NullCell && !p.inKey:
			nulled++
			if nulled <= fault.MostNamed {
				p.Reason, _, _ = strings.Cut(p.Reason, "; to keep")
				b.Warnings = append(b.Warnings, "stored as null: "+b.describe(p).String())
			}
		default:
			skipped[p.Row] = true
			rejected := b.describe(p)
			rejected.Row = rows.AppendJSON(nil, p.Row)
			b.Rejected = append(b.Rejected, rejected)
			if len(b.Rejected) <= fault.MostNamed {
				b.Warnings = append(b.Warnings, "skipped "+rejected.String())
			}
		}
	}
	if nulled > fault.MostNamed {
		b.Warnings = append(b.Warnings, fault.Plural(nulled-fault.MostNamed, "more invalid value")+" stored as null")
	}
	if len(b.Rejected) > fault.MostNamed {
		b.Warnings = append(b.Warnings, fault.Plural(len(b.Rejected)-fault.MostNamed, "more invalid row")+" skipped")
	}
	if len(b.Rejected) == b.rows.N-b.rows.Known {
		return &AllInvalidError{b.Rejected, b.Warnings}
	}
	if len(b.Rejected)+b.rows.Known > 0 {
		b.keep(skipped)
	}
	return nil
}

// selfContained returns the rows with what only the whole input could settle: times in RFC 3339, and nulls for missing readings.
func (b *binder) selfContained() *rowset.Rows {
	rows := b.rows.Clone()
	for _, c := range b.resolved {
		respelled := c.Editable()
		for row, t := range c.Tags {
			if t.Is(cell.KindsZoned | cell.KindsLocal) {
				respelled.Texts[row] = ""
			}
		}
		if original := rows.Column(c.Name); original != nil {
			*original = respelled
		} else {
			rows.Columns = append(rows.Columns, respelled)
		}
	}
	return rows
}

// keep reduces the batch to the rows that are not skipped.
func (b *binder) keep(skipped []bool) {
	var kept []int32
	for row, skip := range skipped {
		if !skip {
			kept = append(kept, int32(row))
		}
	}
	b.Batch = b.Batch.Take(kept)
	unsure := b.Unsure
	b.Unsure = nil
	for _, row := range unsure {
		if at, found := slices.BinarySearch(kept, row); found {
			b.Unsure = append(b.Unsure, int32(at))
		}
	}
	if b.changed && !b.rows.Surveyed {
		b.forgetSkipped(kept)
	}
}

// forgetSkipped undoes what only the skipped rows did to the dataset's fields: a new column, a first type or a widening.
func (b *binder) forgetSkipped(kept []int32) {
	for i := len(b.Batch.Columns) - 1; i >= 0; i-- {
		column := &b.Batch.Columns[i]
		at, stored := columnar.IndexOf(b.Fields, column.Name), b.find(column.Name)
		incoming := b.rows.Column(column.Name)
		if column.Declared || incoming == nil || incoming.Tags == nil {
			continue
		}
		switch rest := incoming.Take(kept); {
		case stored < 0 && rest.Seen == 1<<cell.TagAbsent && len(b.options.Fields) == 0:
			b.Fields, b.Batch.Columns = slices.Delete(b.Fields, at, at+1), slices.Delete(b.Batch.Columns, i, i+1)
		case rest.Seen.Within(0) && (stored < 0 || b.stored[stored].Undecided):
			b.Fields[at] = columnar.Field{Name: column.Name, Type: columnar.Double, Undecided: true}
			if stored >= 0 {
				b.Fields[at] = b.stored[stored]
			}
			*column = columnar.Nulls(b.Fields[at], len(kept))
		case stored >= 0 && !b.stored[stored].Undecided && b.stored[stored].Type != column.Type:
			if narrow, err := cell.Convert(column, b.stored[stored]); err == nil {
				*column, b.Fields[at] = narrow, narrow.Field
			}
		}
	}
}

// Rejected is a row that was left out because one of its values is invalid.
type Rejected struct {
	// Index counts rows from 0, through all the chunks of an input.
	Index         int
	Field, Reason string
	// Row is the row as a flat JSON object, with the topic and received columns filled in.
	// It can be decoded again, under the options that [option.Options.ForRejected] gives.
	Row []byte
}

func (r Rejected) String() string {
	return fmt.Sprintf("row %d, field %q: %s", r.Index, r.Field, r.Reason)
}

// AllInvalidError is how [Bind] fails when no row is valid. It matches [fault.ErrUnusable].
type AllInvalidError struct {
	Rejected []Rejected
	// Warnings are what a [Bound] would have held.
	Warnings []string
}

func (e *AllInvalidError) Error() string {
	if len(e.Rejected) == 1 {
		return "every row is invalid: " + e.Rejected[0].String()
	}
	return fmt.Sprintf("every row is invalid (%d rows); the first is %s", len(e.Rejected), e.Rejected[0])
}

func (e *AllInvalidError) Unwrap() error { return fault.ErrUnusable }
