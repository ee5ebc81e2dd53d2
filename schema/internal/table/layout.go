package table

import (
	"errors"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// ErrNoNames means that no line above the body holds names.
var ErrNoNames = errors.New("no line holds names")

// Layout is where a table's parts are.
type Layout struct {
	// Given is the names as they were written, which may be blank or repeated. It is nil where there are none.
	Given []Cell
	// Above, Header and Below are the rows before the names, those with them, and those between them and the data.
	Above, Header, Below []Row
	// DataRow is the number of the first row that may hold data.
	DataRow int

	// body is nil in a table of text.
	body *body
	// firstTime is the text of the first reading's time.
	firstTime string
	// regular marks a body whose every row has its index.
	regular bool
	// heading holds the rows that come again where files were joined.
	heading []Row
	// doubtful has a bit for the first two bytes of each label that may make a row no data. See [startOf].
	doubtful [32]uint32
}

// Find lays out a table from its first rows. HeaderRow and dataRow are row numbers that a user chose, or 0.
// A headerRow must be that of the first row, or be negative where there are no names.
func Find(rows []Row, headerRow, dataRow int) (*Layout, error) {
	l := &Layout{}
	from := 0
	for from < len(rows) && (rows[from].Number < dataRow || rows[from].Number == headerRow) {
		from++
	}
	names, start := l.findBody(rows, from, headerRow == 0 && dataRow == 0)
	switch {
	case headerRow != 0:
		names = max(min(headerRow, 0), -1)
	case l.body == nil:
		names = namesOfText(rows)
	case names < 0:
		return nil, ErrNoNames
	}
	data := max(names+1, from)
	for dataRow == 0 && data < start && l.isHeading(rows, data, names) {
		data++
	}
	l.DataRow = max(dataRow, 1)
	if data > 0 {
		l.DataRow = max(dataRow, rows[data-1].Number+1)
	}
	l.Above, l.Below = rows[:max(names, 0)], rows[names+1:data]
	if names >= 0 {
		l.takeNames(rows, names, data, headerRow == 0)
	}
	if dataRow != 0 {
		l.Below = nil
	}
	const mostRepeated = 40
	l.heading = rows[max(0, data-mostRepeated):data]
	l.findDoubtful()
	return l, nil
}

// findBody returns the index of the names and of the first row that is surely a reading. In a table of text it leaves the body nil.
func (l *Layout) findBody(rows []Row, from int, mayPassInfo bool) (names, start int) {
	typical := typicalRows(rows[from:])
	if typical == nil {
		return -1, from
	}
	b := bodyOf(typical)
	last := len(rows) - 1
	for !b.holds(rows[last]) && last > from {
		last--
	}
	wide := 0
	for _, r := range rows[last+1:] {
		wide += min(r.filled()/2, 1)
	}
	start = from + slices.IndexFunc(rows[from:], b.holds)
	if start < from || b.index < 0 && wide > max(len(typical), 1) {
		return -1, from
	}
	names = b.namesAbove(rows, start)
	for mayPassInfo {
		laterNames, later := b.nextTable(rows, names, start)
		mayPassInfo = later > 0
		if mayPassInfo {
			names, start = laterNames, later
		}
	}
	l.body, l.firstTime = b, rows[start].Cell(b.time).Text
	l.regular = b.index >= 0 && !slices.ContainsFunc(rows[start:last], func(r Row) bool {
		match, _ := b.compare(r)
		return match > 0 && r.Cell(b.index).Class == Empty
	})
	return names, start
}

// nextTable finds the real table where the rows at start only look like its readings, as a short block of settings may.
// Later is 0 where they are readings.
func (b *body) nextTable(rows []Row, names, start int) (laterNames, later int) {
	const longestInfo = 30
	end := start
	for end < len(rows) && b.holds(rows[end]) && (end == start || !rows[end].Apart || b.spaced) {
		end++
	}
	next := slices.IndexFunc(rows[end:min(len(rows), end+longestInfo)], b.holds)
	if next <= 0 || end-start > longestInfo || b.index >= 0 && end-start > 1 && (names >= 0 || end-start > 3) {
		return 0, 0
	}
	later = end + next
	laterNames = end + b.namesAbove(rows[end:], next)
	if laterNames < end || rows[laterNames].values() > 0 || b.score(rows[laterNames]) < 0.75 {
		return 0, 0
	}
	if names < 0 {
		return laterNames, later
	}
	was, now := rows[names], rows[laterNames]
	if was.Cell(b.lead).Text != now.Cell(b.lead).Text && (now.Apart && !rows[later].Apart || was.isNote() || rows[start].isNote() || now.width() != was.width() && now.width() == len(b.classes)) {
		return laterNames, later
	}
	return 0, 0
}

// isHeading reports whether a row below the names is still not data. Without names, that is any row unlike the readings.
func (l *Layout) isHeading(rows []Row, at, names int) bool {
	r := rows[at]
	if names >= 0 {
		return l.body.isHeading(r, rows[names])
	}
	match, _ := l.body.compare(r)
	return l.body.isHeading(r, Row{}) || !r.Broken && l.body.index >= 0 && (match == 0 || r.isNote() || r.width() > l.body.fields)
}

// takeNames sets the header from the line at an index, and from a second where the names span two. The data starts at index to.
func (l *Layout) takeNames(rows []Row, at, to int, mayJoin bool) {
	l.Header, l.Given = rows[at:at+1], rows[at].Cells
	if l.body == nil {
		return
	}
	if rows[at].Cells[0].Text == "#" && rows[at].width() == len(l.body.classes)+1 && len(rows[at].Cells) > len(rows[len(rows)-1].Cells) {
		l.Given = l.Given[1:] // The mark of a comment, set off from the names by a space.
		return
	}
	other := -1
	if mayJoin {
		other = l.body.otherHalf(rows, at, 0, to)
	}
	if other >= 0 {
		upper, lower := rows[min(at, other)], rows[max(at, other)]
		isOther := func(r Row) bool { return r.Number == rows[other].Number }
		l.Header, l.Given = []Row{upper, lower}, joined(upper, lower)
		l.Above, l.Below = slices.DeleteFunc(slices.Clone(l.Above), isOther), slices.DeleteFunc(slices.Clone(l.Below), isOther)
	}
}

// Names returns a unique name for each column. Without a header there are as many as the widest of rows has.
func (l *Layout) Names(rows []Row, chosen []string) []string {
	if l.Given != nil {
		return uniqueNames(l.Given)
	}
	width := len(chosen)
	for _, r := range rows {
		if r.Number >= l.DataRow {
			width = max(width, len(r.Cells))
		}
	}
	cells := make([]Cell, width)
	for i, name := range chosen {
		cells[i].Text = name
	}
	return uniqueNames(cells)
}

// HoldsUnits reports whether a row of Below holds units.
func (l *Layout) HoldsUnits(r Row) bool { return l.body != nil && l.body.isUnits(r) }

// Verdict says what a row in the midst of the data is.
type Verdict uint8

// The verdicts. Only Data and PossibleTotal are stored.
const (
	Data Verdict = iota
	PossibleTotal
	Total
	Note
	HeadingAgain
	OtherHeader
)

// Judge tells what a row after DataRow is from its first cell that is not empty, that cell's column, and whether it stands alone.
// It asks for the whole row only where that may repeat the heading.
func (l *Layout) Judge(first string, column int, alone bool, whole func() Row) Verdict {
	indexed := l.isIndexed()
	if indexed && column == l.body.lead && first[0]-'0' <= 9 {
		return Data
	}
	verdict := Data
	for i := range l.heading {
		switch r := &l.heading[i]; {
		case len(l.Given) < 2 || column >= len(r.Cells) || r.Cells[column].Text != first || r.lead() != column:
		case sameCells(*r, whole()):
			return HeadingAgain
		case indexed && r.Number == l.Header[len(l.Header)-1].Number && column == l.body.lead:
			verdict = OtherHeader
		case indexed && column == l.body.lead && verdict == Data:
			verdict = HeadingAgain
		}
	}
	switch isLabel := l.body != nil && column <= l.body.lead; {
	case verdict != Data:
		return verdict
	case isLabel && isSummary(first) && indexed:
		return Total
	case isLabel && isSummary(first):
		return PossibleTotal
	case len(first) > 2 && first[0] == '$' && first[len(first)-1] == '$' && isLabel, // as loggers mark their own starts and stops
		isLabel && !l.body.noted && len(l.Given) > 1 && (isComment(first) || first == "#") && (alone || indexed && classOf(first) == Text && strings.Contains(first, " ")),
		isLabel && alone && indexed && l.body.time == l.body.lead && classOf(first) == Text:
		return Note
	}
	return Data
}

func (l *Layout) isIndexed() bool {
	return l.body != nil && l.body.index >= 0 && l.body.startsWithValue()
}

// OpensData reports whether the start of a line shows that Judge would find it to be data. That is the quick way for
// rows that start with a name.
func (l *Layout) OpensData(line string) bool {
	line = strings.TrimPrefix(line, `"`)
	if len(line) < 2 || line[0]|0x20-'a' >= 26 || line[1] >= utf8.RuneSelf {
		return false
	}
	first, second := startOf(line)
	return l.doubtful[first]&second == 0
}

// startOf returns an index for the first byte of a label and a bit for its second, whatever their letter case.
// A label of one byte may be followed by any.
func startOf(label string) (first byte, second uint32) {
	if len(label) == 1 {
		return label[0] % 32, math.MaxUint32
	}
	return label[0] % 32, 1 << (label[1] % 32)
}

func (l *Layout) findDoubtful() {
	labels := slices.Clone(summaryWords)
	for _, r := range l.heading {
		if label := r.Cell(0).Text; label != "" {
			labels = append(labels, label)
		}
	}
	for _, label := range labels {
		first, second := startOf(label)
		l.doubtful[first] |= second
	}
	for first := 0; l.isIndexed() && first < len(l.doubtful); first++ {
		l.doubtful[first] = math.MaxUint32
	}
}

func sameCells(a, b Row) bool {
	return slices.EqualFunc(a.Cells[:a.width()], b.Cells[:b.width()], func(x, y Cell) bool { return strings.EqualFold(x.Text, y.Text) })
}
