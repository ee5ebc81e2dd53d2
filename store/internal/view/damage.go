package view

import (
	"slices"
	"time"

	"github.com/parqflow/parqflow/internal/store/block"
	"github.com/parqflow/parqflow/internal/store/paths"
)

// inferDamagedTimes gives each damaged file the times that its partition folders stand for.
// The readable files show whether the folders follow the rows' time, and in that zone.
func inferDamagedTimes(files []*block.File, zoneName string) {
	if !slices.ContainsFunc(files, func(f *block.File) bool { return f.Damage != nil }) {
		return
	}
	zone, err := time.LoadLocation(zoneName)
	if err != nil {
		zone = time.UTC
	}
	for _, margin := range []time.Duration{0, paths.WidestOffset} {
		misfiled := slices.ContainsFunc(files, func(f *block.File) bool {
			first, last, ok := paths.Period(f.Name, zone)
			return ok && !f.First.IsZero() && (f.First.Before(first.Add(-margin)) || f.Last.After(last.Add(margin)))
		})
		if misfiled {
			continue
		}
		for i, f := range files {
			if first, last, ok := paths.Period(f.Name, zone); ok && f.Damage != nil {
				files[i] = &block.File{Name: f.Name, Damage: f.Damage, Open: f.Open, First: first.Add(-margin), Last: last.Add(margin)}
			}
		}
		return
	}
}
