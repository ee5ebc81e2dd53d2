package chart

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/parqflow/parqflow/schema"
)

// Line is the lowest and the highest reading of each slice of time.
type Line struct {
	slices map[int64][2]reading
}

type reading struct {
	at     time.Time
	number float64
	text   string
}

// add passes over values that have no place on an axis. A nil line takes nothing.
func (l *Line) add(slice int64, at time.Time, values *schema.Column, row int) {
	if l == nil || values.IsNull(row) {
		return
	}
	r := reading{at, values.Float(row), string(values.AppendText(nil, row))}
	if math.IsNaN(r.number) || math.IsInf(r.number, 0) {
		return
	}
	if l.slices == nil {
		l.slices = map[int64][2]reading{}
	}
	extremes, seen := l.slices[slice]
	if !seen || r.number < extremes[0].number {
		extremes[0] = r
	}
	if !seen || r.number > extremes[1].number {
		extremes[1] = r
	}
	l.slices[slice] = extremes
}

// Points is a line in order of time. A time is Times milliseconds and Nanos nanoseconds since 1970.
// Values are text, which keeps every digit in a browser.
type Points struct {
	Times  []int64  `json:"times"`
	Nanos  []int    `json:"nanos"`
	Values []string `json:"values"`
}

// Points returns the readings that were kept.
func (l Line) Points() Points {
	var readings []reading
	for _, slice := range slices.Sorted(maps.Keys(l.slices)) {
		pair := l.slices[slice]
		slices.SortFunc(pair[:], func(a, b reading) int { return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.number, b.number)) })
		readings = append(readings, slices.Compact(pair[:])...)
	}
	p := Points{make([]int64, len(readings)), make([]int, len(readings)), make([]string, len(readings))}
	for i, r := range readings {
		p.Times[i], p.Nanos[i], p.Values[i] = r.at.UnixMilli(), r.at.Nanosecond()%1e6, r.text
	}
	return p
}

// MarshalJSON gives the line's Points.
func (l Line) MarshalJSON() ([]byte, error) { return json.Marshal(l.Points()) }
