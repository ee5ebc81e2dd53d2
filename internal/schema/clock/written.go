package clock

import (
	"strconv"
	"strings"
	"time"
)

// Written is a date, with or without a time of day, as people write it.
// Where it can be read only one way, whatever the custom, both readings are the same.
type Written struct {
	DayFirst, MonthFirst     Reading
	IsDayFirst, IsMonthFirst bool // whether each reading exists
	Dotted, HasTime          bool
	// Abbreviation is a zone such as EDT. The readings are then wall-clock times, to which [OffsetOf] must be applied.
	Abbreviation string
}

// ParseWritten reads spellings such as 04.03.2025 09:00, 3/4/25 9:00:00 AM, 2025/03/04 09:00, 4-Mar-2025 and 20250304T090000Z.
func ParseWritten(s string) (w Written, ok bool) {
	const shortest, longest = len("1/2/06"), 64
	if len(s) < shortest || len(s) > longest || !MayStartDate(s) {
		return w, false
	}
	t := tokens(expandBasic(s))
	t.skipWeekday()
	first, mark, second := t.datePart(), t.mark(), t.datePart()
	if first == "" || second == "" || mark == "" {
		return w, false
	}
	firstMonth, secondMonth := monthNamed(first), monthNamed(second)
	if again := t.mark(); again != mark && firstMonth+secondMonth == 0 {
		return w, false
	}
	third := t.digits()
	t.skip(".")
	w.HasTime, w.Dotted = t != "", mark[0] == '.'
	if at := strings.LastIndexByte(string(t), ' '); at > 0 && t[len(t)-1] > '9' && isAbbreviation(string(t[at+1:])) {
		t, w.Abbreviation = t[:at], string(t[at+1:])
	}
	clock, ok := t.timeOfDay()
	if clock.Zoned {
		w.Abbreviation = "" // In "+0200 CEST" it only names the offset.
	}
	// 1.2.10 is a version.
	if !w.HasTime && w.Dotted && len(first) < 4 && len(third) < 4 && (len(first) < 2 || len(second) < 2) {
		return w, false
	}
	if !ok {
		return w, false
	}
	switch {
	case firstMonth > 0:
		w.DayFirst, w.IsDayFirst = clock.on(third, firstMonth, second)
	case mark == " " && secondMonth == 0:
		return w, false
	case len(first) == 4:
		w.DayFirst, w.IsDayFirst = clock.on(first, max(secondMonth, small(second)), third)
	case secondMonth > 0:
		w.DayFirst, w.IsDayFirst = clock.on(third, secondMonth, first)
	default:
		w.DayFirst, w.IsDayFirst = clock.on(third, small(second), first)
		w.MonthFirst, w.IsMonthFirst = clock.on(third, small(first), second)
		return w, w.IsDayFirst || w.IsMonthFirst
	}
	w.MonthFirst, w.IsMonthFirst = w.DayFirst, w.IsDayFirst
	return w, w.IsDayFirst
}

// MayStartDate is false for most text that [ParseWritten] refuses, and for none that it takes. The text has at least three bytes.
func MayStartDate(s string) bool {
	return s[0]-'0' <= 9 || nameStarts[startOf(s)]
}

// startOf hashes the first three bytes of a word, whatever their letter case.
func startOf(s string) uint8 {
	return uint8((uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | 0x202020) * 0x9e3779b1 >> 24)
}

// nameStarts marks the starts of the names of months and weekdays.
var nameStarts = func() (starts [256]bool) {
	for n := range 12 {
		starts[startOf(time.Month(n+1).String())], starts[startOf(time.Weekday(n%7).String())] = true, true
	}
	return starts
}()

// YearFirst returns the day that a date such as 25/03/04 is if it starts with its year.
func YearFirst(s string) (Reading, bool) {
	t := tokens(s)
	year, _, month, _, day := t.digits(), t.mark(), t.digits(), t.mark(), t.digits()
	return Reading{}.on(year, small(month), day)
}

// Certain reports whether the order of day and month makes no difference.
func (w Written) Certain() bool { return w.IsDayFirst && w.IsMonthFirst && w.DayFirst == w.MonthFirst }

// IsTimeOfDay reports whether text is such as 9:00 or 09:00:00 PM.
func IsTimeOfDay(text string) bool {
	if len(text) > 32 || strings.IndexByte(text, ':') < 0 {
		return false
	}
	t := tokens(" " + text)
	_, ok := t.timeOfDay()
	return ok
}

// expandBasic puts the marks into ISO 8601's basic form, 20250304T090000.
func expandBasic(s string) string {
	if len(s) < 15 || s[8] != 'T' || strings.Trim(s[:8], "0123456789") != "" {
		return s
	}
	return s[:4] + "-" + s[4:6] + "-" + s[6:11] + ":" + s[11:13] + ":" + s[13:]
}

// on puts a time of day on a date.
func (r Reading) on(yearText string, month int, day string) (Reading, bool) {
	year, _ := strconv.Atoi(yearText)
	switch {
	case len(yearText) == 2 && year < 69:
		year += 2000
	case len(yearText) == 2:
		year += 1900
	case len(yearText) != 4:
		return r, false
	}
	days, exists := civilDays(year, month, small(day))
	r.Seconds += days * secondsPerDay
	return r, exists
}

// small reads a number of one or two digits, or returns -1.
func small(s string) int {
	switch len(s) {
	case 1:
		return pair('0', s[0])
	case 2:
		return pair(s[0], s[1])
	}
	return -1
}

func monthNamed(s string) int {
	for month := time.January; month <= time.December && len(s) >= 3 && s[0] > '9'; month++ {
		if abbreviates(s, month.String()) {
			return int(month)
		}
	}
	return 0
}

func abbreviates(s, name string) bool {
	return len(s) >= 3 && len(s) <= len(name) && strings.EqualFold(s, name[:len(s)])
}

// tokens is the text that is still to be read.
type tokens string

// class is a set of characters.
type class uint8

const (
	digit class = 1 << iota
	letter
	dateMark
	timeMark
	beforeTime
	space
)

var classOf = func() (of [256]class) {
	for c, members := range map[class]string{
		digit: "0123456789", letter: "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ",
		dateMark: "./-, ", timeMark: ":.", beforeTime: "Tt ,_-", space: " \u00a0\u202f",
	} {
		for _, member := range []byte(members) {
			of[member] |= c
		}
	}
	return of
}()

func (t *tokens) take(c class) string {
	s, n := string(*t), 0
	for n < len(s) && classOf[s[n]]&c != 0 {
		n++
	}
	*t = tokens(s[n:])
	return s[:n]
}

func (t *tokens) digits() string  { return t.take(digit) }
func (t *tokens) letters() string { return t.take(letter) }
func (t *tokens) mark() string    { return t.take(dateMark) }

func (t *tokens) skip(prefix string) bool {
	found := len(*t) >= len(prefix) && (*t)[0]|0x20 == prefix[0]|0x20 && strings.EqualFold(string((*t)[:len(prefix)]), prefix)
	if found {
		*t = (*t)[len(prefix):]
	}
	return found
}

func (t *tokens) datePart() string {
	if part := t.digits(); part != "" {
		return part
	}
	return t.letters()
}

func (t *tokens) skipWeekday() {
	rest := *t
	word := rest.letters()
	for day := time.Sunday; day <= time.Saturday && word != ""; day++ {
		if abbreviates(word, day.String()) {
			rest.mark()
			*t = rest
		}
	}
}

// timeOfDay reads all that follows a date. Nothing at all is midnight, and 24:00 is the end of the day.
func (t *tokens) timeOfDay() (r Reading, ok bool) {
	if *t == "" {
		return r, true
	}
	if t.take(beforeTime) == "" {
		return r, false
	}
	hour, mark, minute, second := small(t.digits()), t.take(timeMark), small(t.digits()), 0
	if len(mark) != 1 {
		return r, false
	}
	if t.skip(mark) {
		second = small(t.digits())
		if t.skip(".") || t.skip(",") || t.skipsToMillis() {
			digits := t.digits()
			r.Nanos, _ = fraction(digits)
			if digits == "" || strings.Trim(digits[min(len(digits), 9):], "0") != "" {
				return r, false
			}
		}
	}
	hour = t.meridiem(hour)
	if hour|minute|second < 0 || hour > 24 || minute > 59 || second > 59 || hour == 24 && minute+second+int(r.Nanos) > 0 {
		return r, false
	}
	r.Seconds = int64(hour*3600 + minute*60 + second)
	t.take(space)
	if *t == "" {
		return r, true
	}
	offset, ok := parseOffset(strings.TrimSuffix(string(*t), " UTC"))
	return Reading{r.Seconds - int64(offset), r.Nanos, true}, ok
}

// skipsToMillis passes the colon that some instruments put before three digits of a second.
func (t *tokens) skipsToMillis() bool {
	rest := *t
	return rest.skip(":") && len(rest.digits()) == 3 && t.skip(":")
}

// meridiem applies an AM or PM to the hour, and returns -1 where they do not go together.
func (t *tokens) meridiem(hour int) int {
	t.take(space)
	if *t == "" {
		return hour
	}
	afternoon := t.skip("pm") || t.skip("p.m.")
	switch {
	case !afternoon && !t.skip("am") && !t.skip("a.m."):
		return hour
	case hour < 0 || hour > 12:
		return -1
	case afternoon:
		return hour%12 + 12
	}
	return hour % 12
}
