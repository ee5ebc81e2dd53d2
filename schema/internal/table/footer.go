package table

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// MostFooterRows is how far from its end a table is searched for a footer.
const MostFooterRows = 100

// Footer is the rows at the end of a table that are no readings.
type Footer struct {
	// Notes are surely none. They are in their order.
	Notes []Row
	// Totals come just before those. They are readings unless one of them holds the sum, or the mean that it claims, of the rows above.
	Totals []Row
}

// Footer finds the footer among a table's last rows, which it is given from the end backwards.
// Stated is the number of rows that a user gave it: negative for none, and 0 where it must be found.
func (l *Layout) Footer(backwards iter.Seq[Row], stated int) (f Footer) {
	if stated < 0 || stated == 0 && (l.body == nil || len(l.body.classes) < 2) {
		return f
	}
	var rows []Row
	readings := 0
	for r := range backwards {
		rows = slices.Insert(rows, 0, r)
		if stated == 0 && l.body.holds(r) && !l.body.hintsAtTotal(r) {
			readings++
		}
		if len(rows) == cmp.Or(stated, MostFooterRows) || readings == 2 {
			break
		}
	}
	if stated > 0 {
		return Footer{Notes: rows}
	}
	if readings == 0 {
		return f
	}
	end := l.endOfReadings(rows)
	start := end
	for start > 1 && l.mayBeTotal(rows[start-1], rows[start-2]) {
		start--
	}
	return Footer{Notes: rows[end:], Totals: rows[start:end]}
}

// endOfReadings returns the index after the last row that is not a note. Rows holds at least one reading.
func (l *Layout) endOfReadings(rows []Row) (end int) {
	apart := false
	for i, r := range rows {
		apart = apart || r.Apart && !l.body.spaced && i > 0
		if !l.isNote(r, apart) {
			end, apart = i+1, apart && !l.body.holds(r)
		}
	}
	return max(end, 1)
}

// isNote reports whether a row near the end is a note or a total. Apart says that an empty row lies between it and the readings.
func (l *Layout) isNote(r Row, apart bool) bool {
	b := l.body
	match, clash := b.compare(r)
	label, index := r.Cell(b.lead), r.Cell(b.index)
	summary := slices.ContainsFunc(r.Cells, func(c Cell) bool { return isSummary(c.Text) })
	switch {
	case r.Broken:
		return false
	case b.holds(r) && b.startsWithValue():
		// A page's foot may start with the time of printing.
		return apart && match == 1 && clash > 0 && strings.Contains(r.Cell(r.width()-1).Text, " ")
	case b.holds(r):
		return apart && (summary || b.index >= 0 && match == 1 && b.values > 1)
	case apart && (b.index >= 0 || match == 0), r.isNote() && !b.noted:
		return true
	case b.index < 0:
		return r.filled() == 1 && match == 0 && len(strings.Fields(label.Text)) > 2
	case !b.startsWithValue() && label.Class != Empty:
		return summary || r.filled() == 1
	case label.Class == Empty && !summary && b.hasLabels(r):
		return false
	case match == 0:
		return r.atLeast(Text) > 0 || label.Class == Empty
	}
	// The row has a value where the readings do, so it is one unless it says otherwise.
	if label.Class == Text {
		return summary || b.index == b.time && b.hintsAtTotal(r)
	}
	return label.Class == Empty && index.Class == Empty && l.regular && summary
}

// hintsAtTotal reports whether a row's label may be that of one which sums up the others. Beside a time, "Total power" is a tag.
func (b *body) hintsAtTotal(r Row) bool {
	label := r.Cell(b.lead).Text
	return isSummary(label) || r.Cell(b.time).Class != Time && (mentions(label, sumWords) || mentions(label, meanWords) || mentions(label, statisticWords))
}

// mayBeTotal reports whether a row lacks its label or its time, has that of a total, or starts again at the table's first time.
func (l *Layout) mayBeTotal(r, before Row) bool {
	b, label := l.body, r.Cell(l.body.lead)
	if label.Class == Empty || l.regular && r.Cell(b.index).Class == Empty || b.hintsAtTotal(r) && label != before.Cell(b.lead) || label.Class == Text && b.startsWithValue() {
		return true
	}
	if strings.HasPrefix(before.Cell(b.lead).Text, label.Text+"-") { // as the year 2026 under the month 2026-12
		return true
	}
	// A few small numbers add up by chance, so those need a second time that shows the row to span the others.
	const many = 5
	spans := b.rows > many || r.Cell(b.time+1).Class == Time && r.Cell(b.time+1) == before.Cell(b.time+1)
	return b.time >= 0 && spans && r.Cell(b.time).Text == l.firstTime && before.Cell(b.time).Text != l.firstTime
}
