package clock

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Guessing returns the format for a column of numbers whose unit nobody stated, given its first few. The format then
// reads them as digits such as 2026051422 if most are those, and takes only the epoch times that are plausible.
func (f Format) Guessing(numbers []string) Format {
	f.now = Now()
	if f.IsNumeric() {
		return f
	}
	spelled := 0
	for _, text := range numbers {
		epoch, isEpoch := Format{}.Number(text)
		if _, ok := spelledDate(text); ok && (!isEpoch || !isRecent(epoch.Seconds, f.now)) {
			spelled++
		}
	}
	f.spelled = 2*spelled > len(numbers)
	return f
}

const (
	// SecondsPerYear is the length of a leap year.
	SecondsPerYear = 366 * secondsPerDay
	// RecentFrom is the first second of 2000.
	RecentFrom = 946684800

	year1900, year1980, year2027, year2200 = -2208988800, 315532800, 1798761600, 7258118400
)

// Now is the present second. A gateway's own clock may not be set, so it is never before 2027.
func Now() int64 { return max(time.Now().Unix(), year2027) }

// isRecent reports whether a second lies between the year 2000 and a year from now.
func isRecent(second, now int64) bool { return second >= RecentFrom && second < now+SecondsPerYear }

// spelledDate reads digits that give a year, month and day, and perhaps the hour, minute, second and millisecond.
func spelledDate(text string) (Reading, bool) {
	const full = "20060102150405000"
	if !slices.Contains([]int{8, 10, 12, 14, 17}, len(text)) || text < "18" || text > "21" {
		return Reading{}, false
	}
	text += strings.Repeat("0", len(full)-len(text))
	w, ok := ParseWritten(text[:8] + "T" + text[8:14] + "." + text[14:])
	return w.DayFirst, ok
}

// Number reads a plain decimal number as a time. Without a stated unit, the unit is the one that puts it between 1973 and 2286.
func (f Format) Number(text string) (Reading, bool) {
	wholeText, fractionText, _ := strings.Cut(text, ".")
	whole, err := strconv.ParseInt(wholeText, 10, 64)
	switch {
	case err != nil || strings.Trim(fractionText, "0123456789") != "":
		return Reading{}, false
	case f.spelled:
		return spelledDate(text)
	case f.serialsPerDay != 0:
		serial, _ := strconv.ParseFloat(text, 64)
		return Serial(serial/f.serialsPerDay, false)
	case f.unit != 0:
		r, ok := f.epoch(whole, wholeText, fractionText)
		if f.origin != 0 {
			// Counts from 1601 or the year 1 are so large that any other kind of number lands centuries away. 0 means no time.
			ok = ok && (whole == 0 || r.Seconds >= year1900 && r.Seconds < year2200)
		} else if r.Seconds < SecondsPerYear && f.now != 0 {
			// A time in 1970 that is recent in another unit shows that the stated unit is wrong.
			other, _ := Format{}.Number(text)
			ok = ok && !isRecent(other.Seconds, f.now)
		}
		return r, ok
	}
	f.unit = guessUnit(whole)
	if f.unit == 0 {
		return Reading{}, false
	}
	r, ok := f.epoch(whole, wholeText, fractionText)
	if f.now == 0 || isRecent(r.Seconds, f.now) {
		return r, ok
	}
	if r, _ := fileTime.epoch(whole, wholeText, ""); isRecent(r.Seconds, f.now) {
		return r, true
	}
	return r, f.isPlausible(r.Seconds, text)
}

// isPlausible reports whether an epoch time that is not recent is still more likely that than a count of another kind.
func (f Format) isPlausible(second int64, text string) bool {
	if second >= RecentFrom {
		// A clock that was never set may give the last second of 32 bits.
		return second < f.now+10*SecondsPerYear || second == math.MaxInt32 || second > math.MaxUint32-31*secondsPerDay && second <= math.MaxUint32+1
	}
	_, spellsShortYear := spelledDate("20" + text)
	return second >= year1980 && f.unit >= 1e6 && !spellsShortYear
}

func (f Format) epoch(whole int64, wholeText, fractionText string) (Reading, bool) {
	billionths, _ := fraction(fractionText)
	part := int64(billionths) * f.unit / 1e9
	// A double has 17 digits, so what it holds of a present-day time past the microsecond is noise.
	if len(wholeText) >= 10 && len(wholeText)+len(fractionText) <= 17 && f.unit > 1e3 {
		part = (part + 500) / 1e3 * 1e3
	}
	if wholeText[0] == '-' {
		part = -part
	}
	perSecond := 1e9 / f.unit
	seconds := whole/perSecond + f.origin
	r := Of(time.Unix(seconds, whole%perSecond*f.unit+part))
	r.Zoned = f.origin != dotnetTicks.origin
	return r, seconds >= firstSecond && seconds <= lastSecond
}

func guessUnit(n int64) int64 {
	for unit := int64(1e9); unit > 0; unit, n = unit/1000, n/1000 {
		if n >= 1e8 && n < 1e10 {
			return unit
		}
	}
	return 0
}

// Serial reads a spreadsheet's count of days, to the millisecond.
func Serial(days float64, from1904 bool) (Reading, bool) {
	const daysTo1970, daysTo1904, lastDay = 25569, 1462, 2958466
	switch {
	case !(days >= 0 && days < lastDay):
		return Reading{}, false
	case from1904:
		days += daysTo1904
	case days < 60:
		days++ // The 1900 system counts a 29 February 1900, which never was.
	}
	r := Of(time.UnixMilli(int64(math.Round(days*secondsPerDay*1000)) - daysTo1970*secondsPerDay*1000))
	r.Zoned = false
	return r, true
}
