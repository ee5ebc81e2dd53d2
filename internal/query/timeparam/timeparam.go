// Package timeparam reads the times and zones in the parameters of a read or a delete.
package timeparam

import (
	"strings"
	"time"

	"github.com/influxdata/influxql"

	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

// Parse reads a bound on time: a time in any spelling that a column takes, now, today, yesterday, or one of
// those words with a duration added or taken off, as in today+6h. A duration alone, such as -7d, counts from now.
// Zone is that of the days, and of a time that states none.
func Parse(text string, now time.Time, zone *time.Location) (time.Time, error) {
	year, month, day := now.In(zone).Date()
	relative := strings.ToLower(strings.TrimRight(text, " "))
	origin := now
	for word, at := range map[string]time.Time{
		"now": now, "today": time.Date(year, month, day, 0, 0, 0, 0, zone), "yesterday": time.Date(year, month, day-1, 0, 0, 0, 0, zone),
	} {
		if rest, found := strings.CutPrefix(relative, word); found {
			origin, relative = at, strings.TrimPrefix(rest, "()")
		}
	}
	if relative == "" {
		return origin, nil
	}
	// A URL turns a plus sign into a space.
	if distance, err := influxql.ParseDuration(strings.TrimLeft(relative, " +-")); err == nil && strings.ContainsRune(" +-", rune(relative[0])) {
		if strings.Contains(relative, "-") {
			distance = -distance
		}
		return origin.Add(distance), nil
	}
	if strings.Contains(text, "T") {
		text = withPlus(text)
	}
	at, err := schema.ParseTime(text, &schema.Options{Timezone: zone})
	if err != nil {
		return at, schema.Errorf(schema.ErrMalformed, "%v, or as -7d, today or now", err)
	}
	return at, nil
}

// ParseZone reads a zone's name or an offset. Empty text gives nil.
func ParseZone(text string) (*time.Location, error) {
	var options store.Options
	err := options.Set("timezone", withPlus(text))
	return options.Timezone, err
}

// withPlus restores the sign of an offset such as +02:00, which a URL turns into a space unless it is escaped.
func withPlus(text string) string { return strings.Replace(text, " ", "+", 1) }
