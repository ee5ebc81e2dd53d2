// Package bind settles the types of incoming rows against a dataset's, and sets invalid rows aside.
package bind

import (
	"fmt"
	"slices"
	"strings"

	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/clock"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/schema/internal/rowset"
)

// Bound is incoming rows with their types settled against a dataset's.
type Bound struct {
	// Fields are the stored fields in their order, widened or declared anew where needed, and then the new ones.
	// It is the very slice that Bind was given when nothing changed.
	Fields []columnar.Field
	// Batch holds the valid rows, typed as in Fields. It has only the columns that the rows bring,
	// or, with a schema option, exactly those that it lists.
	Batch    *columnar.Batch
	Rejected []Rejected
	Warnings []string
	// Unsure lists the rows of Batch whose local time comes twice when the clocks go back, where nothing said which is meant.
	Unsure []int32
	// Deciders gives, for each column that inference has just made text, the value that decided it.
	Deciders map[string]string
	// NumbersAsText names the stored columns of undeclared text that these rows bring numbers for.
	NumbersAsText []string
}

// binder is the state of one call of Bind.
type binder struct {
	Bound
	rows    *rowset.Rows
	options *option.Options
	format  clock.Format
	// splitsAll is set by splitValue=*.
	splitsAll bool
	stored    []columnar.Field
	// byName indexes stored, once a search by position has missed often enough to pay for it.
	byName       map[string]int
	next, misses int
	problems     []problem
	// resolved holds the columns whose meaning took the whole input to settle, and which a rejected row could not repeat.
	resolved []*cell.Column
	// changed is set once Fields is a copy.
	changed bool
}

// Bind settles the rows' types against the stored fields, and changes neither. With no valid row it fails with an [*AllInvalidError].
func Bind(r *rowset.Rows, stored []columnar.Field, o *option.Options) (*Bound, error) {
	for i := range r.Columns {
		if typed := r.Columns[i].Details().Typed; typed != nil && !typed.Holds(r.N) {
			return nil, fault.Errorf(fault.ErrUnusable, "column %q of the batch needs one value for each of its %d rows, in the one slice for type %s", typed.Name, r.N, typed.Type)
		}
	}
	o = o.OrDefaults()
	b := binder{rows: r.With(option.Origin{}, o), options: o, stored: stored, splitsAll: o.SplitsAll()}
	if err := b.bindColumns(); err != nil {
		return nil, err
	}
	if len(b.problems) > 0 || r.Known > 0 {
		if err := b.setAside(); err != nil {
			return nil, err
		}
	}
	b.pin()
	return new(b.Bound), nil // a copy, so that the binder needs no heap
}

// bindColumns converts every column, leaving invalid values as nulls that problems lists.
func (b *binder) bindColumns() (err error) {
	r, stored, o := b.rows, b.stored, b.options
	b.Fields, b.Batch, b.Warnings = stored, new(columnar.Batch), slices.Clip(r.Notes)
	b.format, err = clock.NewFormat(o.TimeFormat)
	if err != nil {
		return fault.Errorf(fault.ErrUnusable, "timeFormat: %w", err)
	}
	b.format.Zone = o.Timezone
	b.matchNames()
	chosen := b.choose()
	if absent, limit := len(o.Schema)-len(r.Columns), o.Limits.OrDefaults().EmptyCells; absent > 0 && !r.Surveyed && r.N > limit/absent {
		return fault.TooManyEmptyCells(r.N, len(chosen), limit)
	}
	*b.Batch = columnar.Batch{Len: r.N, Columns: make([]columnar.Column, 0, len(chosen))}
	for i := range chosen {
		if err := b.bindColumn(&chosen[i]); err != nil || b.tooManyInvalid() {
			return err
		}
	}
	b.declareAbsent()
	b.checkCase()
	b.checkColumnwise()
	if limit := o.Limits.OrDefaults().Columns; len(b.Fields) > max(limit, len(stored)) {
		return fault.TooManyColumns(limit)
	}
	if r.N == 0 {
		return nil
	}
	return b.checkNames()
}

const mostWarnings = 50

func (b *binder) warn(format string, args ...any) {
	if len(b.Warnings) < mostWarnings {
		b.Warnings = append(b.Warnings, fmt.Sprintf(format, args...))
	}
}

// find returns the index of a stored field, or -1. Rows mostly bring their columns in the stored order.
func (b *binder) find(name string) (at int) {
	switch {
	case b.next < len(b.stored) && b.stored[b.next].Name == name:
		at = b.next
	case b.misses < 16:
		b.misses++
		at = columnar.IndexOf(b.stored, name)
	default:
		if b.byName == nil {
			b.byName = make(map[string]int, len(b.stored))
			for i := range b.stored {
				b.byName[b.stored[i].Name] = i + 1
			}
		}
		at = b.byName[name] - 1
	}
	if at >= 0 {
		b.next = at + 1
	}
	return at
}

// setField records a column's field at its stored index, or as new.
func (b *binder) setField(at int, field columnar.Field) {
	if at >= 0 && columnar.SameFlags(b.Fields[at], field) {
		return
	}
	if !b.changed {
		b.Fields, b.changed = slices.Clone(b.Fields), true
	}
	if at >= 0 {
		b.Fields[at] = field
	} else {
		b.Fields = append(b.Fields, field)
	}
}

// declareAbsent applies the types option to stored columns that the rows do not bring.
func (b *binder) declareAbsent() {
	for _, declared := range b.options.Types {
		if b.Batch.Column(declared.Name) != nil || b.rows.Column(declared.Name) != nil {
			continue
		}
		if at := b.find(declared.Name); at >= 0 {
			field, _ := b.settledField(declared.Name, at)
			b.setField(at, field)
		} else if b.rows.N > 0 && (b.rows.Topic == "" || slices.ContainsFunc(b.Fields, func(f columnar.Field) bool { return strings.EqualFold(f.Name, declared.Name) })) {
			// Messages often bring only some of a stream's fields, so for them only a likely typo is worth a warning.
			b.warn("%v", columnar.UnknownColumn("types:", declared.Name, b.Fields))
		}
	}
}

// pin marks the fields that now hold a value which rules out widening.
func (b *binder) pin() {
	for i := range b.Batch.Columns {
		if c := &b.Batch.Columns[i]; !c.Pinned && c.Pins() {
			c.Pinned = true
			b.setField(columnar.IndexOf(b.Fields, c.Name), c.Field)
		}
	}
}
