package clock

import (
	"regexp"
	"strings"
	"sync"
	"time"
)

// minutesEast has the zone abbreviations that mean one offset wherever they are in use.
var minutesEast = map[string]int{
	"WET": 0, "WEST": 60, "CET": 60, "CEST": 120, "MET": 60, "MEST": 120, "MEZ": 60, "MESZ": 120, "EET": 120, "EEST": 180, "MSK": 180,
	"WAT": 60, "CAT": 120, "SAST": 120, "EAT": 180, "PKT": 300, "WIB": 420, "WITA": 480, "WIT": 540, "HKT": 480, "SGT": 480, "JST": 540, "KST": 540,
	"AWST": 480, "ACST": 570, "ACDT": 630, "AEST": 600, "AEDT": 660, "NZST": 720, "NZDT": 780,
	"NST": -210, "NDT": -150, "BRT": -180, "EST": -300, "EDT": -240, "MST": -420, "MDT": -360, "PST": -480, "PDT": -420, "AKST": -540, "AKDT": -480, "HST": -600,
}

// isAbbreviation also knows those that stand for several zones, as CST does in Chicago, Havana and Shanghai.
func isAbbreviation(text string) bool {
	_, settled := minutesEast[text]
	return settled || len(text) == 3 && strings.Contains("CST CDT IST IDT BST AST ADT GST SST", text) && !strings.Contains(text, " ")
}

// OffsetOf returns the seconds east of UTC that an abbreviation stands for around a time:
// what it means in zone, which may be nil, or else the one thing that it means anywhere.
func OffsetOf(abbreviation string, around int64, zone *time.Location) (seconds int, ok bool) {
	const season = 91 * secondsPerDay
	for _, away := range [...]int64{0, -season, season, 2 * season} {
		if zone == nil {
			break
		}
		if name, offset := time.Unix(around+away, 0).In(zone).Zone(); name == abbreviation {
			return offset, true
		}
	}
	minutes, ok := minutesEast[abbreviation]
	return 60 * minutes, ok
}

var zoneInHeading = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b((?:GMT|UTC) ?(?:[+-]\d\d?(?::?\d\d)?)?)(?:[)\]]|$)|[(\[ _]([A-Z]{3,4})(?:[)\]]|$)`)
})

// ZoneIn returns the zone that a heading such as "Date Time, GMT-07:00" or "Time (PDT)" states, or nil.
// An abbreviation is one offset all year, which zone may settle.
func ZoneIn(heading string, zone *time.Location) *time.Location {
	if !strings.ContainsAny(heading, "TZK") {
		return nil
	}
	for _, match := range zoneInHeading().FindAllStringSubmatch(heading, -1) {
		name := strings.ReplaceAll(match[1]+match[2], " ", "")
		seconds, ok := parseOffset(name)
		if !ok {
			seconds, ok = OffsetOf(name, time.Now().Unix(), zone)
		}
		if ok {
			return time.FixedZone(name, seconds)
		}
	}
	return nil
}
