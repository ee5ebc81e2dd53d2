package bind

import (
	"strings"

	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/internal/schema/option"
)

// This file deals with values that are not of their column's kind, where that need not cost their row.

// withoutGaps returns a column that will not be text with nulls in place of a table's missing readings.
func (b *binder) withoutGaps(c *cell.Column) *cell.Column {
	if c.Seen&cell.KindsGap == 0 || b.options.KeepWords {
		return c
	}
	row := c.First(cell.KindsGap)
	b.warn("column %q: %s stored as null; the first is %s in row %d", c.Name, fault.Plural(c.Count(cell.KindsGap), "missing reading"), fault.Quote(c.Texts[row]), b.rows.First+row)
	c = c.Without(cell.KindsGap, nil)
	b.resolved = append(b.resolved, c)
	return c
}

// maySplit reports whether some of a column's values may go to the column with a suffix, which the rows must not bring themselves.
func (b *binder) maySplit(c *cell.Column, suffix string) bool {
	return !b.options.Identifies(c.Name) && len(b.options.Schema) == 0 && b.rows.Column(c.Name+suffix) == nil
}

// keepsOnlyNumbers reports whether a new column of mixed values becomes numeric, with the rest beside it.
func (b *binder) keepsOnlyNumbers(c *cell.Column) bool {
	seen := c.Everywhere()
	return seen&cell.KindsFinite != 0 && b.maySplit(c, "_text") && (b.splitsAll || seen&(1<<cell.TagWord) != 0 && c.Surveyed(b.rows.First).HasFaultWords())
}

// divertedKinds returns the kinds of cell that go to NAME_text where they are invalid.
func (b *binder) divertedKinds(c *cell.Column, field columnar.Field, settled bool) (kinds cell.Kinds) {
	switch {
	case field.Type.Storage() == columnar.InTexts:
	case b.splitsAll && !b.rows.Surveyed:
		kinds = ^cell.KindsNull
	case b.splitsAll:
		// The first chunk must bring every column, so the survey has to show that one is needed.
		kinds = ^(cell.KindsNull | cell.KindFraction | ownKinds(field.Type))
	case field.Type == columnar.Double && !field.Declared && (!settled || b.options.OnInvalid == option.SkipRow):
		kinds = 1 << cell.TagWord
	}
	if c.Everywhere()&kinds == 0 {
		return 0
	}
	return kinds
}

func ownKinds(t columnar.Type) cell.Kinds {
	switch {
	case t == columnar.Boolean:
		return 1 << cell.TagBool
	case t == columnar.Date || t.IsTimestamp():
		return cell.KindsTime
	}
	return cell.KindsFinite
}

// divert moves the invalid cells of some kinds to a column of text, and returns the others.
func (b *binder) divert(c *cell.Column, kinds cell.Kinds, invalid []cell.InvalidCell) (left []cell.InvalidCell, text *cell.Column) {
	if len(invalid) == 0 && !b.rows.Surveyed || !b.maySplit(c, "_text") {
		return invalid, nil
	}
	text = &cell.Column{Name: c.Name + "_text", Tags: make([]cell.Tag, b.rows.N), Texts: make([]string, b.rows.N)}
	for _, bad := range invalid {
		if c.Tags[bad.Row].Is(kinds) {
			text.Tags[bad.Row], text.Texts[bad.Row] = cell.TagText, strings.ToValidUTF8(c.Spelling(bad.Row), "\uFFFD")
		} else {
			left = append(left, bad)
		}
	}
	text.Seen = cell.KindsOf(text.Tags)
	text.Extra = &cell.Extra{Survey: &cell.Survey{Seen: 1 << cell.TagText}}
	if row := text.First(1 << cell.TagText); row >= 0 && !b.splitsAll {
		b.warn("column %q: %s among its numbers stored in %q; the first is %s in row %d",
			c.Name, fault.Plural(len(invalid)-len(left), "word"), text.Name, fault.Quote(text.Texts[row]), b.rows.First+row)
	}
	b.resolved = append(b.resolved, c.Without(kinds, func(row int) bool { return text.Tags[row] != cell.TagAbsent }), text)
	return left, text
}

// numbersInText deals with numbers for a stored column of undeclared text. They go to NAME_number under splitValue=*,
// and are otherwise reported, unless they are whole numbers among other text, which may be ids.
func (b *binder) numbersInText(c *cell.Column) (text, numbers *cell.Column) {
	seen := c.Everywhere()
	switch {
	case seen&cell.KindsFinite == 0:
	case b.splitsAll && b.maySplit(c, "_number"):
		numbers = new(*c.Without(^(cell.KindsFinite | cell.KindsNull), nil))
		numbers.Name, numbers.Extra = c.Name+"_number", &cell.Extra{Survey: &cell.Survey{Seen: seen & (cell.KindsFinite | cell.KindFraction)}}
		return c.Without(cell.KindsFinite, nil), numbers
	case c.Seen&cell.KindsFinite != 0 && (seen&(1<<cell.TagFloat) != 0 || seen&cell.KindsText == 0 || !b.rows.Headed):
		b.NumbersAsText = append(b.NumbersAsText, c.Name)
		b.warn("column %q holds text, so numbers are stored in it as text, which does not sort or sum; set types=%[1]s:string if that is meant, or splitValue=* to store them in %[1]s_number", c.Name)
	}
	return c, nil
}
