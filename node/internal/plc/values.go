package plc

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/parqflow/parqflow/flow/value"
	"github.com/parqflow/parqflow/node/internal/timeutil"
)

// Decimal returns the number that a device means by f: 72.4, where a plain conversion gives 72.40000153.
func Decimal(f float32) float64 {
	if wide := float64(f); wide == math.Trunc(wide) && math.Abs(wide) < 1<<24 {
		return wide
	}
	var buffer [32]byte
	meant, _ := strconv.ParseFloat(string(strconv.AppendFloat(buffer[:0], float64(f), 'e', -1, 32)), 64)
	return meant
}

// Whole returns the whole number that f is, but for the error of arithmetic: 0.29 times 100 is 29.
func Whole(f float64) (whole float64, ok bool) {
	whole = math.Round(f)
	return whole, math.Abs(f-whole) < 1e-6
}

// Interval reads a property that is a length of time.
func Interval(property, text string, least time.Duration) (time.Duration, error) {
	interval, err := time.ParseDuration(text)
	if err != nil || interval < least {
		return 0, fmt.Errorf("property %q: %q is not a length of time such as 100ms, 1s or 5m, of at least %s", property, text, least)
	}
	return interval, nil
}

// Duration returns so many of the contrib nodes' units: ms, s, m or h.
func Duration(count float64, unit string) time.Duration {
	return timeutil.Scale(count, map[string]time.Duration{"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour}[unit])
}

// Switch reads true, false or a number as on or off. It refuses other text, such as "off", which Node-RED takes for on.
func Switch(v any) (on, ok bool) {
	text := value.Text(v)
	on = text == "true" || text == "1" || value.IsNumber(v) && value.Truthy(v)
	return on, on || text == "false" || text == "0"
}
