package tabular

import (
	"cmp"
	"slices"

	"github.com/parqflow/parqflow/internal/schema/fault"
	"github.com/parqflow/parqflow/schema/internal/table"
	"github.com/parqflow/parqflow/schema/internal/workbook"
)

// sheetFacts is what bears on a sheet's rows but is known only at its end. A sheet that has any is read twice.
type sheetFacts struct {
	// merges are the ranges that span rows.
	merges []workbook.Merge
	// zeros and others say which results the doubtful formulas have. With others, the zeros were calculated too.
	zeros, others bool
}

func (f *sheetFacts) merge(m workbook.Merge) {
	if m.LastRow > m.FirstRow {
		f.merges = append(f.merges, m)
	}
}

// changeRows reports whether a reading without the facts may be wrong. The table is nil if it is not found yet.
func (f *sheetFacts) changeRows(t *reading) bool {
	return f.zeros && f.others || slices.ContainsFunc(f.merges, func(m workbook.Merge) bool { return t == nil || m.LastRow >= t.DataRow })
}

// learn keeps a sheet's facts for the next reading, with its merges in the order of their first cells.
func (r *Reader) learn(sheet string, facts *sheetFacts) {
	if r.sheets == nil {
		r.sheets = map[string]*sheetFacts{}
	}
	slices.SortFunc(facts.merges, compareMerges)
	r.sheets[sheet] = new(*facts)
}

func compareMerges(a, b workbook.Merge) int {
	return cmp.Or(cmp.Compare(a.FirstRow, b.FirstRow), cmp.Compare(a.Column, b.Column))
}

// belowMergedHeading returns the row after a heading whose cells are merged into what would pass for data, or 0.
func (s *sheetReader) belowMergedHeading() int {
	if s.known == nil {
		return 0
	}
	layout, err := table.Find(s.sample.Rows, s.reader.Options.HeaderRow, 0)
	if err != nil || len(layout.Header) == 0 {
		return 0
	}
	for _, m := range s.known.merges {
		// A longer range is a label beside the table.
		if m.FirstRow == layout.Header[0].Number && m.LastRow == m.FirstRow+1 && m.LastRow >= layout.DataRow && s.hasOnlyText(m.LastRow) {
			return m.LastRow + 1
		}
	}
	return 0
}

func (s *sheetReader) hasOnlyText(number int) bool {
	at := slices.IndexFunc(s.held, func(row sheetRow) bool { return row.number == number })
	return at >= 0 && !slices.ContainsFunc(s.held[at].cells, func(c workbook.Cell) bool { return c.Kind != workbook.Text })
}

// dropPlaceholders takes the zeros of a sheet whose formulas have no other result for what they are: no result.
func (s *sheetReader) dropPlaceholders(cells []workbook.Cell) {
	for i, c := range cells {
		switch {
		case !c.Doubtful:
		case c.Text != "0":
			s.found.others = true
		case s.known == nil || !s.known.others:
			s.found.zeros = true
			cells[i].Kind, cells[i].Text = workbook.Uncalculated, "="
		}
	}
}

type spanningCell struct {
	workbook.Cell
	lastRow int
}

// withMerged returns a row's cells, and then those that are merged into it from the rows above.
func (s *sheetReader) withMerged(row sheetRow) []workbook.Cell {
	if s.known == nil {
		return row.cells
	}
	cells := slices.Clip(row.cells)
	s.spanning = slices.DeleteFunc(s.spanning, func(c spanningCell) bool { return c.lastRow < row.number })
	for _, above := range s.spanning {
		if _, own := slices.BinarySearchFunc(row.cells, above.Column, func(c workbook.Cell, column int) int { return c.Column - column }); !own {
			s.merged.Add(fault.Tally{N: 1, Row: row.number, Text: s.cells[above.Column].Name})
			cells = append(cells, above.Cell)
		}
	}
	for _, c := range row.cells {
		at, starts := slices.BinarySearchFunc(s.known.merges, workbook.Merge{Column: c.Column, FirstRow: row.number}, compareMerges)
		if starts {
			// Ranges do not overlap, and where they claim to, the lower one counts.
			s.spanning = slices.DeleteFunc(s.spanning, func(above spanningCell) bool { return above.Column == c.Column })
			s.spanning = append(s.spanning, spanningCell{c, s.known.merges[at].LastRow})
		}
	}
	return cells
}
