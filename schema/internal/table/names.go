package table

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// coverage is the share of the body's columns for which a row has text.
func (b *body) coverage(r Row) float64 {
	covered, columns := 0, 0
	for i, class := range b.classes {
		if class != Empty {
			columns++
			covered += int(min(r.Cell(i).Class/Text, 1))
		}
	}
	return float64(covered) / float64(columns)
}

// mayName reports whether a row is wide enough to hold the names, and has something else where the body has a value.
func (b *body) mayName(r Row) bool {
	_, clash := b.compare(r)
	if isComment(r.Cell(r.lead()).Text) && (r.values() > 0 || r.width() < len(b.classes) || r.width() > len(b.classes)+1) {
		return false
	}
	return clash > 0 && b.coverage(r) > 0.5 && (!b.startsWithValue() || !r.Cell(b.lead).Class.isValue())
}

var timeName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)time|date|zeit|datum|stamp|tijd|heure|fecha|hor[ao]`)
})

// namesTime reports whether a row has a word for the time above the body's index.
func (b *body) namesTime(r Row) bool {
	return r.Cell(b.index).Class == Text && timeName().MatchString(r.Cell(b.index).Text)
}

// score says how well a row tells the body's columns apart. It is about 1 where each has a name of its own.
func (b *body) score(r Row) (score float64) {
	seen, columns := map[string]bool{}, 0
	for i := range b.fields {
		if b.class(i) == Empty && r.Cell(i).Class == Empty || i == b.index {
			continue
		}
		columns++
		switch c := r.Cell(i); {
		case c.Class < Text || seen[c.Text]:
		case c.Class.isValue():
			score += 0.2
		case c.Text[0]-'0' <= 9:
			score += 0.5
		default:
			score++
		}
		seen[r.Cell(i).Text] = true
	}
	score /= float64(max(columns, 1))
	switch match, _ := b.compare(r); {
	case b.index >= 0 && b.isUnits(r):
		score /= 4
	case match > 0 && !b.isLabelled(r):
		score /= 8 // It may be a reading with a word in it.
	}
	if r.isNote() {
		score *= 0.9
	}
	if r.Cell(b.index).Class == Text {
		score += 0.05
	}
	if b.namesTime(r) {
		score += 0.2
	}
	if r.width() > b.fields {
		score -= 0.02
	} else if r.width() > len(b.classes) {
		score += 0.02
	}
	return score
}

// namesAbove returns the index of the line with the names, given that of the body's first row, or -1.
// It looks at the block of wide lines that is nearest to the body.
func (b *body) namesAbove(rows []Row, start int) int {
	var best []int
	top, found, sure, pastValues := math.Inf(-1), false, false, false
	for i := start - 1; i >= 0; i-- {
		r := rows[i]
		candidate := b.mayName(r)
		holdsValues := r.values() > 0 && b.index >= 0
		if found && (rows[i+1].Apart && !b.spaced || !candidate && b.index >= 0 && r.values() == 0) || holdsValues && (sure && !b.isLabelled(r) || !found && r.width() > b.fields) {
			break
		}
		pastValues = pastValues || found && holdsValues
		if !candidate {
			continue
		}
		score := b.score(r)
		if score > top+1e-9 {
			best, top = []int{i}, score
		} else if score > top-1e-9 && !pastValues {
			best = append(best, i)
		}
		if r.values() == 0 && !b.isUnits(r) {
			found, sure = true, sure || score >= 0.75 || b.namesTime(r)
		}
	}
	switch {
	case found && b.index >= 0 && (len(best) > 3 || len(b.classes) <= 2):
		return best[0] // The others are a list of settings.
	case len(best) > 0:
		return best[len(best)-1]
	case start > 0 && rows[start-1].values() == 0 && !rows[start-1].isNote() && len(rows[start-1].Cells) > 1:
		return start - 1
	}
	return -1
}

// namesOfText returns the index of the names in a table with hardly any values: the first line that is as full as its last rows.
func namesOfText(rows []Row) int {
	usual := func(measure func(Row) int) int {
		var sizes []int
		for _, r := range rows[len(rows)/2:] {
			sizes = append(sizes, measure(r))
		}
		slices.Sort(sizes)
		return sizes[(len(sizes)-1)/2]
	}
	width, filled := usual(Row.width), usual(Row.filled)
	at := slices.IndexFunc(rows, func(r Row) bool { return r.width() >= width && 2*r.filled() > filled && r.values() == 0 && !r.isNote() })
	if at == len(rows)-1 && at > 0 && rows[at-1].filled() > 1 {
		return at - 1 // The reader will report the row that is too wide.
	}
	return max(at, 0)
}

func distinct(cells []Cell) int {
	seen := map[string]bool{"": true}
	for _, c := range cells {
		seen[c.Text] = true
	}
	return len(seen) - 1
}

// otherHalf returns the index of a line that holds the other half of the names, or -1. That is a line which tells equal names
// apart, the upper of two that has nothing above the first column, or one of two that are grouped. From and to bound the heading.
func (b *body) otherHalf(rows []Row, at, from, to int) int {
	names := rows[at]
	mayJoin := func(i int) bool {
		r := rows[i]
		return r.values() == 0 && !b.isUnits(r) && !r.isNote() && r.width() <= len(names.Cells) && distinct(r.Cells) > 1 && (i > at || r.Cell(b.lead).Class == Empty || b.mayName(r))
	}
	if at+1 < to && b.areGrouped(names, rows[at+1]) {
		return at + 1
	}
	if at > from && b.areGrouped(rows[at-1], names) {
		return at - 1
	}
	startsBlank := func(upper, lower Row) bool {
		return upper.Cell(b.lead).Class == Empty && lower.Cell(b.lead).Class == Text && b.mayName(upper) && b.mayName(lower)
	}
	if at > from && !rows[at].Apart && mayJoin(at-1) && startsBlank(rows[at-1], names) {
		return at - 1
	}
	if distinct(names.Cells) == names.filled() {
		if at+1 < to && mayJoin(at+1) && startsBlank(names, rows[at+1]) {
			return at + 1
		}
		return -1
	}
	for i := at - 1; i >= max(from, at-4) && !rows[i+1].Apart; i-- {
		if mayJoin(i) && distinct(joined(rows[i], names)) > distinct(names.Cells)+blanksFilled(rows[i], names) {
			return i
		}
	}
	if at+1 < to && mayJoin(at+1) && distinct(joined(names, rows[at+1])) > distinct(names.Cells)+blanksFilled(rows[at+1], names) {
		return at + 1
	}
	return -1
}

// areGrouped reports whether two lines are a heading with merged cells: each names columns that the other leaves blank,
// and together they name all.
func (b *body) areGrouped(upper, lower Row) bool {
	for i, class := range b.classes {
		if class != Empty && upper.Cell(i).Class == Empty && lower.Cell(i).Class == Empty {
			return false
		}
	}
	return !lower.Apart && upper.values()+lower.values() == 0 && !upper.isNote() && !b.isUnits(lower) && upper.filled() > 1 && interlock(upper, lower)
}

func interlock(upper, lower Row) bool {
	return blanksFilled(upper, lower) > 0 && blanksFilled(lower, upper) > 0
}

// blanksFilled counts the columns in which only other has text.
func blanksFilled(other, names Row) (n int) {
	for i, c := range other.Cells {
		if c.Class != Empty && names.Cell(i).Class == Empty {
			n++
		}
	}
	return n
}

// joined puts the upper line's text before the lower's. Where the upper has few, or the two interlock,
// each that has a name below it stands for the columns up to the next.
func joined(upper, lower Row) []Cell {
	cells, spans, group := make([]Cell, max(len(upper.Cells), len(lower.Cells))), 2*upper.filled() <= lower.filled() || interlock(upper, lower), ""
	for i := range cells {
		if text := upper.Cell(i).Text; text != "" || !spans || lower.Cell(i).Class == Empty || lower.Cell(i-1).Class == Empty {
			group = text
		}
		cells[i] = CellOf(group + " " + lower.Cell(i).Text)
		if group == lower.Cell(i).Text {
			cells[i] = lower.Cell(i)
		}
	}
	return cells
}

// uniqueNames makes column names of a header: each on one line and unique. One that is blank becomes column_N.
func uniqueNames(header []Cell) []string {
	names := make([]string, len(header))
	given, taken := map[string]bool{}, map[string]int{}
	for i, c := range header {
		names[i] = c.Text
		if strings.ContainsAny(c.Text, "\r\n") {
			names[i] = strings.Join(strings.Fields(c.Text), " ")
		}
		given[names[i]] = true
	}
	for i, own := range names {
		base := cmp.Or(own, Unnamed(i))
		name := base
		for taken[name] > 0 || name != own && given[name] {
			taken[base] = max(taken[base], 1) + 1
			name = base + "_" + strconv.Itoa(taken[base])
		}
		names[i], taken[name] = name, max(taken[name], 1)
	}
	return names
}

// Unnamed is the name of the column at index i where the header gives none.
func Unnamed(i int) string { return "column_" + strconv.Itoa(i+1) }
