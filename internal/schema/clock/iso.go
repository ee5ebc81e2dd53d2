// Package clock reads the ways in which devices, loggers and spreadsheets spell times.
package clock

import (
	"fmt"
	"strings"
	"time"

	"github.com/parqflow/parqflow/internal/textfmt"
)

// Reading is an instant or, where it is not Zoned, a wall-clock time counted as if it were in UTC.
type Reading struct {
	Seconds int64 // since 1970
	Nanos   int32
	Zoned   bool
}

// Of returns the reading of an instant.
func Of(t time.Time) Reading { return Reading{t.Unix(), int32(t.Nanosecond()), true} }

// Time returns the reading in UTC.
func (r Reading) Time() time.Time { return time.Unix(r.Seconds, int64(r.Nanos)).UTC() }

func (r Reading) String() string { return string(r.Append(nil, OtherStyle)) }

// Style is a spelling that [Reading.Append] can reproduce, so that the text need not be kept:
// the number of fraction digits, plus one of the bases below.
type Style uint8

// The bases of a [Style].
const (
	UTCStyle        Style = 0  // 2025-03-04T08:00:00Z
	LocalStyle      Style = 10 // 2025-03-04T08:00:00
	LocalSpaceStyle Style = 20 // 2025-03-04 08:00:00
	// OtherStyle is any other spelling. It is printed as RFC 3339 with 0, 3, 6 or 9 fraction digits.
	OtherStyle Style = 30
)

// ShortestISO is the length of the shortest text that [ParseISO] takes.
const ShortestISO = len("2006-01-02T15:04:05")

const secondsPerDay = 86400

var nanosPerDigit = [...]int32{1e9, 1e8, 1e7, 1e6, 1e5, 1e4, 1e3, 100, 10, 1}

// ParseISO reads an RFC 3339 time. It also takes a space for the T, an offset without a colon, and no zone at all.
func ParseISO(s string) (r Reading, style Style, ok bool) {
	if len(s) < ShortestISO || s[4] != '-' || s[7] != '-' || s[13] != ':' || s[16] != ':' {
		return r, 0, false
	}
	century, year, month, day := pair(s[0], s[1]), pair(s[2], s[3]), pair(s[5], s[6]), pair(s[8], s[9])
	hour, minute, second := pair(s[11], s[12]), pair(s[14], s[15]), pair(s[17], s[18])
	days, exists := civilDays(century*100+year, month, day)
	if century|year|hour|minute|second < 0 || !exists || hour > 23 || minute > 59 || second > 59 {
		return r, 0, false
	}
	r.Seconds = days*secondsPerDay + int64(hour*3600+minute*60+second)
	zone, digits := s[ShortestISO:], 0
	if len(zone) > 1 && zone[0] == '.' {
		r.Nanos, digits = fraction(zone[1:])
		if digits == 0 {
			return r, 0, false
		}
		zone = zone[1+digits:]
	}
	switch separator := s[10]; {
	case separator == 'T' && zone == "Z":
		r.Zoned = true
		return r, UTCStyle + Style(digits), true
	case separator == 'T' && zone == "":
		return r, LocalStyle + Style(digits), true
	case separator == ' ' && zone == "":
		return r, LocalSpaceStyle + Style(digits), true
	case separator != 'T' && separator != 't' && separator != ' ':
		return r, 0, false
	}
	offset, ok := parseOffset(zone)
	return Reading{r.Seconds - int64(offset), r.Nanos, true}, OtherStyle, ok
}

// pair reads two digits, or returns -1.
func pair(a, b byte) int {
	a, b = a-'0', b-'0'
	if a > 9 || b > 9 {
		return -1
	}
	return int(a)*10 + int(b)
}

// fraction reads up to nine digits of a second.
func fraction(s string) (nanos int32, digits int) {
	for digits < len(s) && digits < 9 && s[digits]-'0' <= 9 {
		nanos = nanos*10 + int32(s[digits]-'0')
		digits++
	}
	return nanos * nanosPerDigit[digits], digits
}

var daysInMonth = [...]int{0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

// civilDays counts days from 1970-01-01, several times faster than time.Date.
func civilDays(year, month, day int) (days int64, exists bool) {
	if year < 0 || month < 1 || month > 12 || day < 1 {
		return 0, false
	}
	if day > daysInMonth[month] && (month != 2 || day != 29 || year%4 != 0 || year%100 == 0 && year%400 != 0) {
		return 0, false
	}
	// Years start in March, so that the leap day comes last; the added 400 keep year 0 positive.
	y, m := uint32(year+400), uint32(month)
	if m < 3 {
		y, m = y-1, m+12
	}
	const before1970 = 719468 + 146097
	return int64(y*365+y/4-y/100+y/400+(153*(m-3)+2)/5) + int64(day) - 1 - before1970, true
}

// parseOffset reads Z, UTC, +01, +0100, +01:00 or GMT+1 as seconds east of UTC.
func parseOffset(s string) (seconds int, ok bool) {
	if s == "Z" || s == "z" || s == "UTC" || s == "GMT" {
		return 0, true
	}
	s = strings.TrimPrefix(strings.TrimPrefix(s, "UTC"), "GMT")
	if len(s) < 2 || s[0] != '+' && s[0] != '-' {
		return 0, false
	}
	hours, minutes := -1, 0
	switch {
	case len(s) == 2:
		hours = pair('0', s[1])
	case len(s) == 3:
		hours = pair(s[1], s[2])
	case len(s) == 5 || len(s) == 6 && s[3] == ':':
		hours, minutes = pair(s[1], s[2]), pair(s[len(s)-2], s[len(s)-1])
	}
	seconds = hours*3600 + minutes*60
	if s[0] == '-' {
		seconds = -seconds
	}
	return seconds, hours|minutes >= 0 && hours < 24 && minutes < 60
}

// Zone finds a time zone by its IANA name or its offset.
func Zone(name string) (*time.Location, error) {
	if seconds, ok := parseOffset(name); ok {
		return time.FixedZone(name, seconds), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("%q is not a time zone; give a name such as Europe/Berlin or an offset such as +01:00", name)
	}
	return zone, nil
}

// Append spells the reading.
func (r Reading) Append(dst []byte, style Style) []byte {
	dst = textfmt.AppendTimestamp(dst, r.Seconds, 0)
	digits := int(style % 10)
	if style == OtherStyle {
		for r.Nanos%nanosPerDigit[digits] != 0 {
			digits += 3
		}
	} else if style >= LocalSpaceStyle {
		dst[len(dst)-len("T15:04:05")] = ' '
	}
	if digits > 0 {
		dst = append(dst, '.')
		for _, unit := range nanosPerDigit[1 : digits+1] {
			dst = append(dst, '0'+byte(r.Nanos/unit%10))
		}
	}
	if r.Zoned {
		dst = append(dst, 'Z')
	}
	return dst
}
