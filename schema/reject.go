package schema

import (
	"slices"
	"strings"
)

// problem is an invalid value or, with no reason, a missing part of the key.
type problem struct {
	invalidCell
	column *cells
	inKey  bool
}

func (b *binder) describe(p problem) Rejected {
	reason := "it is part of the key and has no value"
	if p.reason != "" {
		reason = quote(p.column.spelling(p.row)) + " " + p.reason
	}
	return Rejected{Index: b.rows.first + p.row, Field: p.column.name, Reason: reason}
}

// namedProblems is how many invalid rows get a warning of their own.
const namedProblems = 20

// mostProblems bounds the invalid values of one body, each of which takes some hundred bytes to report.
// It is above what a chunk of a stream can hold.
const mostProblems = 1<<20 + DefaultMaxColumns

func (b *binder) overwhelmed() bool { return len(b.problems) > mostProblems }

// setAside deals with the problems as the onInvalid option says.
func (b *binder) setAside() error {
	slices.SortStableFunc(b.problems, func(p, q problem) int { return p.row - q.row })
	if b.options.OnInvalid == FailBatch {
		return Errorf(ErrUnusable, "%s (onInvalid=fail, so nothing was written)", b.describe(b.problems[0]))
	}
	if b.overwhelmed() {
		return Errorf(ErrUnusable, "over a million values are invalid, so nothing was written; the first is in %s", b.describe(b.problems[0]))
	}
	skipped := make([]bool, b.rows.n)
	rows, nulled := b.selfContained(), 0
	for _, p := range b.problems {
		switch {
		case skipped[p.row]:
		case b.options.OnInvalid == NullCell && !p.inKey:
			if nulled++; nulled <= namedProblems {
				p.reason, _, _ = strings.Cut(p.reason, "; to keep")
				b.Warnings = append(b.Warnings, "stored as null: "+b.describe(p).String())
			}
		default:
			skipped[p.row] = true
			rejected := b.describe(p)
			rejected.Row = rows.appendJSON(nil, p.row)
			if b.Rejected = append(b.Rejected, rejected); len(b.Rejected) <= namedProblems {
				b.Warnings = append(b.Warnings, "skipped "+rejected.String())
			}
		}
	}
	if nulled > namedProblems {
		b.Warnings = append(b.Warnings, plural(nulled-namedProblems, "more invalid value")+" stored as null")
	}
	if len(b.Rejected) > namedProblems {
		b.Warnings = append(b.Warnings, plural(len(b.Rejected)-namedProblems, "more invalid row")+" skipped")
	}
	switch len(b.Rejected) {
	case 0:
		return nil
	case b.rows.n:
		return &AllInvalidError{b.Rejected, b.Warnings}
	}
	b.keep(skipped)
	return nil
}

// selfContained returns the rows with the times that only the whole input could settle spelled in RFC 3339.
func (b *binder) selfContained() *Rows {
	rows := b.rows.clone()
	for _, c := range b.resolved {
		respelled := c.editable()
		for row, t := range c.tags {
			if t.is(kindsZoned | kindsLocal) {
				respelled.texts[row] = ""
			}
		}
		if original := rows.column(c.name); original != nil {
			*original = respelled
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
	b.Batch = b.batch.Take(kept)
	unsure := b.Unsure
	b.Unsure = nil
	for _, row := range unsure {
		if at, found := slices.BinarySearch(kept, row); found {
			b.Unsure = append(b.Unsure, int32(at))
		}
	}
	if b.changed && !b.rows.surveyed {
		b.forgetSkipped(kept)
	}
}

// forgetSkipped undoes what only the skipped rows did to the dataset's fields: a new column, a first type or a widening.
func (b *binder) forgetSkipped(kept []int32) {
	for i := len(b.Batch.Columns) - 1; i >= 0; i-- {
		column := &b.Batch.Columns[i]
		at, stored := IndexOf(b.Fields, column.Name), b.find(column.Name)
		incoming := b.rows.column(column.Name)
		if column.Declared || incoming == nil || incoming.tags == nil {
			continue
		}
		switch rest := incoming.take(kept); {
		case stored < 0 && rest.seen == 1<<tagAbsent && len(b.options.Fields) == 0:
			b.Fields, b.Batch.Columns = slices.Delete(b.Fields, at, at+1), slices.Delete(b.Batch.Columns, i, i+1)
		case rest.seen.within(0) && (stored < 0 || b.stored[stored].Undecided):
			*column = Nulls(Field{Name: column.Name, Type: Double, Undecided: true}, len(kept))
			b.Fields[at] = column.Field
		case stored >= 0 && !b.stored[stored].Undecided && b.stored[stored].Type != column.Type:
			if narrow, err := Convert(column, b.stored[stored]); err == nil {
				*column, b.Fields[at] = narrow, narrow.Field
			}
		}
	}
}
