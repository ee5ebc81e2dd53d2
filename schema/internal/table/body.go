package table

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Sample collects a table's first rows.
type Sample struct {
	Rows []Row
	// run weighs the latest rows that hold values.
	run   int
	cells int
}

// Add takes the next row, and reports whether [Find] needs more.
func (s *Sample) Add(r Row) (more bool) {
	const longRun, mostRows, mostCells = 600, 2000, 1 << 20
	s.Rows, s.cells = append(s.Rows, r), s.cells+len(r.Cells)
	switch shape := shapeOf(r); {
	case shape.firstValue < 0 || r.isNote():
		s.run = 0
	case shape.width == 0:
		s.run += 5
	default: // It may be a setting.
		s.run++
	}
	return s.run < longRun && len(s.Rows) < mostRows && s.cells < mostCells
}

// IsProse reports whether the rows are only lines of text, as on a cover sheet.
func (s *Sample) IsProse() bool {
	return !slices.ContainsFunc(s.Rows, func(r Row) bool { return r.filled() > 1 || r.values() > 0 })
}

// shape is what the rows of one body have in common. Those that start with a value may be of any width.
type shape struct {
	lead, firstValue, width int
	class                   Class
}

func shapeOf(r Row) shape {
	s := shape{lead: r.lead(), firstValue: slices.IndexFunc(r.Cells, func(c Cell) bool { return c.Class.isValue() })}
	s.class = r.Cell(s.firstValue).Class
	if s.lead != s.firstValue && s.class != Time {
		s.width = r.width()
	}
	return s
}

// typicalRows returns the rows of the commonest shape. Rows that start with a value or hold a time count for more,
// since a list of settings may be longer than a short table.
func typicalRows(rows []Row) (typical []Row) {
	groups, weights, heaviest := map[shape][]Row{}, map[shape]int{}, 0
	for _, r := range rows {
		s, weight := shapeOf(r), 100
		switch {
		case s.firstValue < 0:
			continue
		case r.isNote():
			weight = 1
		case s.lead == s.firstValue && groups[s] != nil && r.filled() > 1:
			weight = 3000
		case s.class == Time && r.values() > 1 && (s.lead == s.firstValue || groups[s] != nil):
			weight = 400
		}
		groups[s], weights[s] = append(groups[s], r), weights[s]+weight
		if weights[s] >= heaviest {
			typical, heaviest = groups[s], weights[s]
		}
	}
	return typical
}

// body describes the rows of readings.
type body struct {
	// classes holds each column's commonest class.
	classes []Class
	// lead is the first column that is not empty, and time the first of times, or -1.
	lead, time int
	// index is the column that marks a row as a reading, or -1: its time, or else the number that it starts with.
	index int
	// values counts the columns of values, fields all of them, and rows the typical rows.
	values, fields, rows int
	// spaced marks a body with empty rows inside it (not just before its last), and noted one whose rows start as notes do.
	spaced, noted bool
}

func bodyOf(typical []Row) *body {
	b := &body{lead: typical[0].lead(), index: -1, rows: len(typical), noted: typical[0].isNote()}
	var counts [][Boolean + 1]int
	for n, r := range typical {
		counts = append(counts, make([][Boolean + 1]int, max(0, r.width()-len(counts)))...)
		for i := range r.width() {
			counts[i][r.Cells[i].Class]++
		}
		b.fields, b.spaced = max(b.fields, len(r.Cells)), b.spaced || r.Apart && n > 0 && n < max(len(typical)-1, 2)
	}
	for _, count := range counts {
		class := Empty
		for c := Text; c <= Boolean; c++ {
			if count[c] > 0 && (class == Empty || count[c] >= count[class]) {
				class = c
			}
		}
		if class == Empty && count[Gap] > 0 {
			class = Gap
		}
		if class.isValue() {
			b.values++
		}
		b.classes = append(b.classes, class)
	}
	b.time = slices.Index(b.classes, Time)
	switch {
	case b.time >= 0 && (b.values > 1 || b.time == b.lead && len(b.classes) > b.lead+1):
		b.index = b.time
	case b.values > 1 && b.startsWithValue():
		b.index = b.lead
	}
	return b
}

func (b *body) class(column int) Class {
	if column < len(b.classes) {
		return b.classes[column]
	}
	return Empty
}

func (b *body) startsWithValue() bool { return b.class(b.lead).isValue() }

// compare counts the columns of values in which a row has such a value, and those in which it has something else.
func (b *body) compare(r Row) (match, clash int) {
	for i, c := range r.Cells {
		switch want := b.class(i); {
		case !want.isValue() || c.Class < Text:
		case c.Class == want:
			match++
		default:
			clash++
		}
	}
	return match, clash
}

// isLabelled reports whether a row is as wide as the readings at most, and has text in place of their time.
func (b *body) isLabelled(r Row) bool {
	return b.index >= 0 && b.index == b.time && r.Cell(b.index).Class == Text && r.width() <= b.fields
}

// hasLabels reports whether a row has text in a column of text.
func (b *body) hasLabels(r Row) bool {
	for i, c := range r.Cells {
		if c.Class == Text && b.class(i) == Text {
			return true
		}
	}
	return false
}

// holds reports whether a row is beyond doubt one of the body's.
func (b *body) holds(r Row) bool {
	match, clash := b.compare(r)
	switch {
	case match == 0 || r.isNote() && !b.noted:
		return false
	case b.index < 0:
		return clash == 0
	}
	return r.Cell(b.index).Class == b.classes[b.index] && (!b.startsWithValue() || r.Cell(b.lead).Class == b.classes[b.lead])
}

// isHeading reports whether a row between the names and the readings says more about the columns.
func (b *body) isHeading(r, names Row) bool {
	match, clash := b.compare(r)
	switch {
	case r.Broken || b.holds(r):
		return false
	case b.isUnits(r), isComment(r.Cell(r.lead()).Text) && !b.noted, clash > 1 && b.areGrouped(names, r):
		return true
	case b.index < 0:
		return false
	case match == 0:
		return r.width() <= max(b.fields, names.width()) && (2*clash > b.values || clash > 0 && r.lead() > b.index || b.startsWithValue() && r.Cell(b.lead).Class == Text)
	}
	index := r.Cell(b.index)
	// Serial numbers, heights and the like have a label, or nothing, in place of a time.
	return b.index == b.time && b.startsWithValue() && !strings.ContainsAny(index.Text, "0123456789") && index.Class != Gap &&
		!r.Cell(b.lead).Class.isValue() && (index.Class == Text || b.isSerials(r))
}

// isSerials reports whether a row's numbers are all long and whole.
func (b *body) isSerials(r Row) bool {
	return !slices.ContainsFunc(r.Cells, func(c Cell) bool {
		return c.Class.isValue() && (len(c.Text) < 5 || strings.Trim(c.Text, "0123456789") != "")
	})
}

var unitPattern = sync.OnceValue(func() *regexp.Regexp {
	const unit = `[°º] ?[CFK]?|(?i:deg(?:rees?)? ?[CFK]?|volts?|amps?|watts?|rpm|psi[ag]?|pp[mb]|ntu|mph|gpm|cfm|units?|sec|min|hours?|counts?|celsius|fahrenheit|percent|inhg|mmhg)` +
		`|% ?(?:RH|rF)?|RH|pH|dB[Am]?|lx|[CFKhdt]|ft|in|lbs?|gal|[kMmµμuchn]?(?:m|g|s|l|L|V|A|W|Wh|VA|var|Hz|Pa|barg?|N|Nm|J|S|mol|Ω|[Oo]hm)`
	const power = `(?:` + unit + `)(?:\^?-[123]|\^?[23]|[²³])?`
	return regexp.MustCompile(`^(?:\[.*\]|\(.*\)|(?:1/)?` + power + `(?:[/ ·*]` + power + `)*|(?i:(?:yy|dd|mm|hh)[ymdhs/.:\- T]+)|UTC)$`)
})

// isUnits reports whether a row has no values, and either only dashes or mostly units over the columns of values.
// Over a column of text, A is more likely a name than amperes.
func (b *body) isUnits(r Row) bool {
	units, unsure, others := 0, 0, 0
	for i, c := range r.Cells {
		switch {
		case c.Class.isValue():
			return false
		case strings.Trim(c.Text, "-=") == "":
		case b.class(i) == Text || b.index < 0 && !b.class(i).isValue():
			unsure++
		case unitPattern().MatchString(c.Text):
			units++
		default:
			others++
		}
	}
	return units > 0 && units >= others || unsure+others == 0
}
