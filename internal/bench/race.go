package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// contestant is one way to do a race's work.
type contestant struct {
	name string
	run  func(round int) (time.Duration, error)
	// aside marks one that is shown but not competed with, such as a floor.
	aside bool
}

// timed is a contestant that runs in this process.
func timed(name string, work func(round int) error) contestant {
	return contestant{name: name, run: func(round int) (time.Duration, error) {
		start := time.Now()
		err := work(round)
		return time.Since(start), err
	}}
}

// ours is parqflow's entry, which comes first in a race.
func ours(work func(round int) error) contestant { return timed("parqflow", work) }

// forReference keeps a contestant out of the ratio.
func (c contestant) forReference() contestant {
	c.aside = true
	return c
}

// race is the same work done by parqflow and by its peers.
type race struct {
	label  string // needed when a scenario has several lines in the table
	rounds int
	// target is how many times faster than the fastest peer parqflow must be. Zero sets none.
	target      float64
	contestants []contestant
	// check runs after the last round. If it finds a result wrong, no ratio is reported.
	check func() error
}

// medians runs the contestants in turns, so that drift in the machine's speed hits all alike.
func medians(rounds int, contestants ...contestant) ([]time.Duration, error) {
	times := make([][]time.Duration, len(contestants))
	for round := range rounds {
		for i, c := range contestants {
			took, err := c.run(round)
			if err != nil {
				return nil, fmt.Errorf("%s, round %d: %w", c.name, round, err)
			}
			times[i] = append(times[i], took)
		}
	}
	middle := make([]time.Duration, len(contestants))
	for i := range times {
		middle[i] = slices.Sorted(slices.Values(times[i]))[rounds/2]
	}
	return middle, nil
}

// race reports how many times faster the first contestant is than the fastest of the others.
func (b *bench) race(r race) error {
	times, err := medians(r.rounds, r.contestants...)
	if err == nil && r.check != nil {
		err = r.check()
	}
	if err != nil {
		return err
	}
	var peers []time.Duration
	var details []string
	for i, c := range r.contestants {
		details = append(details, fmt.Sprintf("%s %s ms", c.name, number(milliseconds(times[i]))))
		if i > 0 && !c.aside {
			peers = append(peers, times[i])
		}
	}
	ratio := float64(slices.Min(peers)) / float64(times[0])
	b.report(figure{label: r.label, value: ratio, unit: "x", atLeast: r.target, detail: strings.Join(details, ", ")})
	return nil
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }
