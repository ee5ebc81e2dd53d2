package clock

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/ncruces/go-strftime"
)

// Order says whether a date such as 03/04/2025 starts with its day or its month.
type Order uint8

// The orders. The zero Order leaves it to the column's values.
const (
	DayFirst Order = iota + 1
	MonthFirst
)

// OrderIn returns the order that a heading such as "Date (MM/DD/YYYY)" states, or 0.
func OrderIn(heading string) Order {
	switch letters := withoutDateMarks.Replace(strings.ToLower(heading)); {
	case strings.Contains(letters, "ddmmyy"):
		return DayFirst
	case strings.Contains(letters, "mmddyy") && !strings.Contains(letters, "yymmdd"):
		return MonthFirst
	}
	return 0
}

var withoutDateMarks = strings.NewReplacer("/", "", ".", "", "-", "")

// Format is a parsed timeFormat option. The zero Format guesses.
type Format struct {
	Order Order
	// Pattern is in the notation of strftime.
	Pattern string
	// name is the option's text, where that is no pattern.
	name string
	// unit is the nanoseconds in 1 of an epoch number, and serialsPerDay the scale of a spreadsheet's day count.
	unit          int64
	serialsPerDay float64
	// origin is the second, counted from 1970, at which an epoch number is 0.
	origin int64
	// fractionMark stood between the seconds and their fraction in the pattern.
	fractionMark string
	// Zone settles the abbreviations that stand for several zones.
	Zone *time.Location
	// now and spelled are set by [Format.Guessing].
	now     int64
	spelled bool
}

// Windows counts tenths of a microsecond from 1601, and .NET from the year 1.
var fileTime, dotnetTicks = Format{unit: 100, origin: -11644473600}, Format{unit: 100, origin: firstSecond}

// The first second of the year 1, and the last of 9999.
const firstSecond, lastSecond = -62135596800, 253402300799

var namedFormats = map[string]Format{
	"dmy": {Order: DayFirst}, "mdy": {Order: MonthFirst},
	"epoch_s": {unit: 1e9}, "epoch_ms": {unit: 1e6}, "epoch_us": {unit: 1e3}, "epoch_ns": {unit: 1},
	"excel": {serialsPerDay: 1}, "excel_1e6": {serialsPerDay: 1e6},
	"filetime": fileTime, "dotnet_ticks": dotnetTicks,
}

// FormatNames lists the formats that are not patterns.
func FormatNames() []string { return slices.Sorted(maps.Keys(namedFormats)) }

// Go's parser takes a fraction of any length after the seconds and a point, so the pattern need not state one.
var fractionInPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%S([ .,:_]?)%\.?[fLN]`) })

// NewFormat reads a timeFormat option.
func NewFormat(text string) (Format, error) {
	if text == "%s" {
		text = "epoch_s"
	}
	if f, named := namedFormats[strings.ToLower(text)]; named || text == "" {
		f.name = text
		return f, nil
	}
	f := Format{Pattern: text}
	if match := fractionInPattern().FindStringSubmatch(text); match != nil {
		f.Pattern, f.fractionMark = strings.Replace(text, match[0], "%S", 1), match[1]
	}
	sample := time.Date(2025, 3, 14, 0, 0, 0, 0, time.UTC)
	if back, err := strftime.Parse(f.Pattern, strftime.Format(f.Pattern, sample)); err != nil || !back.Equal(sample) {
		return Format{}, fmt.Errorf("%q is neither a pattern with a year, month and day, such as %%d/%%m/%%Y %%H:%%M:%%S, nor one of %s", text, strings.Join(FormatNames(), ", "))
	}
	if day, month := strings.Index(text, "%d"), strings.Index(text, "%m"); day >= 0 && month >= 0 {
		f.Order = DayFirst
		if month < day {
			f.Order = MonthFirst
		}
	}
	return f, nil
}

// IsNumeric reports whether the format says how to read numbers.
func (f Format) IsNumeric() bool { return f.unit != 0 || f.serialsPerDay != 0 }

// Spelling returns the option's text where that says how times are spelled: a pattern, or the unit of numbers.
func (f Format) Spelling() string {
	if f.IsNumeric() {
		return f.name
	}
	return f.Pattern
}

// Match reads text by the format's pattern.
func (f Format) Match(text string) (Reading, bool) {
	if f.Pattern == "" {
		return Reading{}, false
	}
	t, err := strftime.Parse(f.Pattern, text)
	for at := len(text); err != nil && f.fractionMark != ""; {
		at = strings.LastIndex(text[:at], f.fractionMark)
		if at < 0 {
			break
		}
		t, err = strftime.Parse(f.Pattern, text[:at]+"."+text[at+1:])
	}
	r, ok := Of(t), err == nil
	r.Zoned = strings.Contains(f.Pattern, "z") || strings.Contains(f.Pattern, "Z")
	// Go gives an abbreviation the offset 0, or the one that it has in the machine's own zone.
	if name, assumed := t.Zone(); ok && strings.Contains(f.Pattern, "%Z") && !strings.Contains(f.Pattern, "z") && name != "UTC" && name != "GMT" {
		offset, known := OffsetOf(name, r.Seconds, f.Zone)
		r.Seconds, ok = r.Seconds+int64(assumed-offset), known
	}
	return r, ok
}

// WithMillis returns the spelling of a time, which ends in whole seconds, with some milliseconds added.
// Ok is false where the format expects a part of another kind after that time.
func (f Format) WithMillis(text, millis string) (joined string, ok bool) {
	if len(millis) > 3 || millis == "" || strings.Trim(millis, "0123456789") != "" {
		return "", false
	}
	end := len(text)
	if first := strings.IndexByte(text, ':'); first >= 0 && len(text) >= first+len(":04:05") && text[first+3] == ':' {
		end = first + len(":04:05")
	} else if f.fractionMark == "" && !f.isEpochSeconds(text) {
		return "", false
	}
	return text[:end] + "." + "000"[len(millis):] + millis + text[end:], true
}

// isEpochSeconds reports whether text is a whole number of seconds since 1970, and not digits that spell a recent hour.
func (f Format) isEpochSeconds(text string) bool {
	n, err := strconv.ParseInt(text, 10, 64)
	return err == nil && (f.unit == 1e9 || f.Spelling() == "" && isRecent(n, Now()))
}
