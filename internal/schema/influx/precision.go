package influx

import (
	"fmt"
	"time"
)

var precisions = map[string]time.Duration{
	"": time.Nanosecond, "n": time.Nanosecond, "ns": time.Nanosecond, "nanosecond": time.Nanosecond,
	"u": time.Microsecond, "us": time.Microsecond, "microsecond": time.Microsecond,
	"ms": time.Millisecond, "millisecond": time.Millisecond,
	"s": time.Second, "second": time.Second, "m": time.Minute, "h": time.Hour,
}

// ParsePrecision returns the unit of times that a precision names, as any version of InfluxDB spells it.
func ParsePrecision(name string) (time.Duration, error) {
	unit, ok := precisions[name]
	if !ok {
		return 0, fmt.Errorf("invalid precision %.40q (use ns, us, ms, s, m or h)", name)
	}
	return unit, nil
}
