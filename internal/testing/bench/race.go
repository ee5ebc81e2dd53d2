package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// contestant is one way to do a race's work.
type contestant struct {
	name string
	run  func(round int) (time.Duration, error)
	// aside marks one that is shown but not competed with, such as a floor.
	aside bool
	// own marks parqflow. Each of its entries gets a line in the table.
	own bool
}

// timed is a contestant that runs in this process.
func timed(name string, work func(round int) error) contestant {
	return contestant{name: name, run: func(round int) (time.Duration, error) {
		start := time.Now()
		err := work(round)
		return time.Since(start), err
	}}
}

// ours is parqflow's entry.
func ours(work func(round int) error) contestant { return oursBy("parqflow", work) }

// oursBy is one of several entries of parqflow's.
func oursBy(name string, work func(round int) error) contestant {
	c := timed(name, work)
	c.own = true
	return c
}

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
		middle[i] = median(times[i])
	}
	return middle, nil
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

// race reports how many times faster each of parqflow's entries is than the fastest peer.
func (b *bench) race(r race) error {
	times, err := medians(r.rounds, r.contestants...)
	if err == nil && r.check != nil {
		err = r.check()
	}
	if err != nil {
		return err
	}
	var peers []time.Duration
	var others string
	for i, c := range r.contestants {
		if !c.own {
			others += ", " + spent(c.name, times[i])
		}
		if !c.own && !c.aside {
			peers = append(peers, times[i])
		}
	}
	for i, c := range r.contestants {
		if !c.own {
			continue
		}
		f := figure{label: r.label, unit: "x", atLeast: r.target, detail: spent("parqflow", times[i]) + others}
		f.value = float64(slices.Min(peers)) / float64(times[i])
		if c.name != "parqflow" {
			f.label += ", " + c.name
		}
		b.report(f)
	}
	return nil
}

func spent(name string, d time.Duration) string { return name + " " + number(milliseconds(d)) + " ms" }

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }
