package cell

import "slices"

// Survey is what is known of a column across all the chunks of an input.
type Survey struct {
	Seen Kinds
	// examples holds the first value of each class, in the order of their rows.
	examples                     []Example
	numbers, times, words, texts int
	// Complete stops the counting, for when the input is read again.
	Complete bool
}

// Example is one value of a column.
type Example struct {
	class Kinds
	Row   int
	Text  string
}

// The classes that cannot share a column, unless it is text. The first is text itself.
var classes = [...]Kinds{KindsText | 1<<TagNoReadingString, KindsNumber &^ KindsGap, 1 << TagBool, kindsWithZone, KindsTime &^ kindsWithZone}

// Add takes in a chunk of the column. First is the index of its first cell.
func (s *Survey) Add(c *Column, first int) {
	from := len(s.examples)
	for _, class := range classes {
		if c.Seen&class != 0 && !slices.ContainsFunc(s.examples, func(e Example) bool { return e.class == class }) {
			row := c.First(class)
			s.examples = append(s.examples, Example{class, first + row, c.Spelling(row)})
		}
	}
	slices.SortFunc(s.examples[from:], func(a, b Example) int { return a.Row - b.Row })
	s.Seen |= c.Seen
	if !s.Complete {
		s.numbers, s.words = s.numbers+c.Count(KindsFinite), s.words+c.Count(1<<TagWord)
		s.times, s.texts = s.times+c.Count(KindsTime), s.texts+c.Count(1<<TagText)
	}
}

// Clone returns a copy that later chunks do not change.
func (s Survey) Clone() *Survey {
	s.examples = slices.Clone(s.examples)
	return &s
}

// Surveyed returns the survey of the whole input, of which the column may be one chunk that starts at row first.
func (c *Column) Surveyed(first int) *Survey {
	s := c.Details().Survey
	if s == nil {
		s = new(Survey)
		s.Add(c, first)
	}
	return s
}

// HasFaultWords reports whether the column holds readings with decimal fractions, and words among them.
// Whole numbers among words may be ids, and a number among many words is a remark.
func (s *Survey) HasFaultWords() bool {
	const wordsPerNumber = 3
	return s.words > 0 && s.words <= wordsPerNumber*s.numbers && s.Seen&(1<<TagFloat) != 0 && s.Seen.Within(KindsNumber|KindsGap|1<<TagWord|KindsNumberText)
}

// HasStraysAmongTimes reports whether the column holds times, with no more words than those and a few pieces of damaged lines.
func (s *Survey) HasStraysAmongTimes() bool {
	const timesPerPiece = 4
	pieces := s.numbers + s.texts
	return s.words+pieces > 0 && s.words+timesPerPiece*pieces <= s.times && s.Seen.Within(KindsTime|KindsGap|KindsFinite|1<<TagWord|1<<TagText)
}

// Decider returns the value that made a column text, and whether the column also holds values that are not text.
func (s *Survey) Decider() (value Example, mixed bool) {
	if len(s.examples) == 0 {
		return value, false
	}
	at := slices.IndexFunc(s.examples, func(e Example) bool { return e.class == classes[0] })
	if at < 0 {
		at = min(1, len(s.examples)-1)
	}
	return s.examples[at], len(s.examples) > 1
}
