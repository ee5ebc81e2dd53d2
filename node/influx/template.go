package influx

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// template is an archive query, with $start and $stop still in it.
type template struct {
	text, language string
	// window is the span over which the query aggregates, if it does. A slice that ended inside
	// a window would give a partial aggregate, which would then replace the whole one.
	window time.Duration
	// manyMeasurements says that InfluxQL's rows need their measurement to be told apart.
	manyMeasurements bool
	// inTimeOrder says that a reply comes oldest first, and not one series after another.
	inTimeOrder bool
}

type templatePatterns struct {
	placeholder, start, stop, openStart, closedStop, limit, window, amount, shifted, manySources, reordered *regexp.Regexp
}

var patterns = sync.OnceValue(func() templatePatterns {
	return templatePatterns{
		placeholder: regexp.MustCompile(`'\$(start|stop)'|\$(start|stop)\b`),
		start:       regexp.MustCompile(`\$start\b`),
		stop:        regexp.MustCompile(`\$stop\b`),
		openStart:   regexp.MustCompile(`>\s*'?\$start\b`),
		closedStop:  regexp.MustCompile(`<=\s*'?\$stop\b`),
		limit:       regexp.MustCompile(`(?i)\bs?limit\s+\d|\|>\s*limit\s*\(`),
		window:      regexp.MustCompile(`(?is)(?:group\s+by\b.*?\btime\s*\(|\bevery\s*:|date_bin\w*\s*\(\s*(?:interval\s*)?')\s*((?:\d+\s*[a-zµ]+\s*)+)`),
		amount:      regexp.MustCompile(`(\d+)\s*([a-zµ]+)`),
		shifted:     regexp.MustCompile(`(?i)\btz\s*\(|\btime\s*\(\s*\w+\s*,|\b(offset|location|period)\s*[:=]|date_bin_wallclock`),
		reordered:   regexp.MustCompile(`(?i)\bgroup\s+by\b|\bdesc\b`),
		manySources: regexp.MustCompile(`(?i)\bfrom\s+(/|("[^"]*"|[\w.])+\s*(,|/))|;\s*select\b`),
	}
})

const longestWindow = 10 * 366 * 24 * time.Hour

var windowUnits = map[string]time.Duration{
	"ns": time.Nanosecond, "u": time.Microsecond, "µ": time.Microsecond, "us": time.Microsecond, "µs": time.Microsecond,
	"ms": time.Millisecond, "millisecond": time.Millisecond, "s": time.Second, "second": time.Second,
	"m": time.Minute, "minute": time.Minute, "h": time.Hour, "hour": time.Hour,
	"d": 24 * time.Hour, "day": 24 * time.Hour, "w": 7 * 24 * time.Hour, "week": 7 * 24 * time.Hour,
}

func parseTemplate(text, language string) (template, error) {
	t := template{text: text, language: language}
	match := patterns()
	switch {
	case !match.start.MatchString(text) || !match.stop.MatchString(text):
		return t, errors.New("it must use $start and $stop, as in time >= $start AND time < $stop, or range(start: $start, stop: $stop)")
	case match.openStart.MatchString(text) && !match.closedStop.MatchString(text):
		return t, errors.New("time > $start would miss the points that lie where two slices meet; use time >= $start")
	}
	t.manyMeasurements = language == influxQL && match.manySources.MatchString(text)
	t.inTimeOrder = language == influxQL && !t.manyMeasurements && !match.reordered.MatchString(text)
	for _, found := range match.window.FindAllStringSubmatch(text, -1) {
		window, ok := parseWindow(found[1])
		if !ok || match.shifted.MatchString(text) {
			return t, errors.New("its windows are months, or are shifted or in a time zone, so slices would cut them; aggregate over fixed windows in UTC, or archive the points themselves")
		}
		t.window = max(t.window, window)
	}
	return t, nil
}

func parseWindow(text string) (window time.Duration, ok bool) {
	for _, part := range patterns().amount.FindAllStringSubmatch(strings.ToLower(text), -1) {
		unit, known := windowUnits[part[2]]
		if !known {
			unit, known = windowUnits[strings.TrimSuffix(part[2], "s")]
		}
		count, err := strconv.ParseInt(part[1], 10, 32)
		if !known || err != nil || time.Duration(count) > (longestWindow-window)/unit {
			return 0, false
		}
		window += time.Duration(count) * unit
	}
	return window, window > 0
}

// isLimited reports whether the query may leave out some of a slice's points.
func (t template) isLimited() bool { return patterns().limit.MatchString(t.text) }

// fill returns the query for one slice.
func (t template) fill(start, stop time.Time) string {
	return patterns().placeholder.ReplaceAllStringFunc(t.text, func(placeholder string) string {
		literal := timeText(stop)
		if strings.Contains(placeholder, "start") {
			literal = timeText(start)
		}
		if t.language == flux {
			return literal
		}
		return "'" + literal + "'"
	})
}

// align moves a time back to the start of its window. Windows count from 1970.
func (t template) align(at time.Time) time.Time {
	if t.window == 0 {
		return at
	}
	into := time.Duration(at.UnixNano()) % t.window
	return at.Add(-((into + t.window) % t.window))
}
