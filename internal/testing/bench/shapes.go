package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/parqflow/parqflow/internal/testing/bench/plant"
)

var (
	chosenDoors = flag.String("doors", "http,mqtt,cli,go", "the ways in that the shape-* scenarios take")
	chosenSizes = flag.String("sizes", "small,large", "the sizes that the shape-* scenarios run at; small is a hundredth of large")
)

func chosen(list *string, name string) bool { return slices.Contains(strings.Split(*list, ","), name) }

// shape is an upsert of a kind that the plant's appends do not cover.
type shape struct {
	route
	// stored is the number of rows that each of the files begins with. They are one file unless files says otherwise.
	stored, files int
	// rows gives the stored rows from..to, and batch what a round sends after stored rows.
	rows  func(from, to int) []byte
	batch func(stored, round int) []byte
	// upsert is Polars' way, if not the usual one. DuckDB then stays out.
	upsert string
	// restarts says that each round finds parqflow just started.
	restarts bool
	// closed are the doors that the shape cannot come by.
	closed []string
}

// single makes a shape of one file, with a hundredth of the rows when it is small.
func single(s shape) func(divisor int) shape {
	return func(divisor int) shape {
		sized := s
		sized.stored, sized.files = max(s.stored/divisor, 100), 1
		return sized
	}
}

func init() {
	byTime, byID, byNumber := route{key: plant.Key}, route{key: "id"}, route{key: "n"}
	withRandomID, withUUID := withID(randomID), withID(uuid)
	unchanged := func(stored, _ int) []byte { return plantRows(stored/2, min(stored, stored/2+500)) }
	inKelvin := route{key: plant.Key, function: "for (const row of msg.payload) row.TempK = row.TempPV + 273.15; return msg;"}
	add := func(name, about string, sized func(divisor int) shape) {
		register("shape-"+name, "upsert: "+about, func(b *bench) error {
			return b.atEachSize(func(size string, divisor int) error { return sized(divisor).race(b, size) })
		})
	}
	add("device-first", "a key that starts with the device", single(shape{route: route{key: "section,_time"}, stored: 1_000_000, rows: plantRows, batch: lookback(500)}))
	add("random-keys", "random integer keys", single(shape{route: byID, stored: 1_000_000, rows: withRandomID, batch: following(withRandomID, 500)}))
	add("uuid-keys", "UUID keys", single(shape{route: byID, stored: 500_000, rows: withUUID, batch: following(withUUID, 500)}))
	add("late-rows", "corrections in the middle of a file", single(shape{route: byTime, stored: 1_000_000, rows: plantRows, batch: lateRows}))
	add("sparse", "500 columns, ten in each row", single(shape{route: byNumber, stored: 50_000, rows: sparseRows, batch: following(sparseRows, 500), upsert: "shapes.sparse_upsert"}))
	add("long-strings", "2 KB of text in each row", single(shape{route: byNumber, stored: 20_000, rows: textRows, batch: following(textRows, 100)}))
	add("one-row", "one row at a time", single(shape{route: byTime, stored: 500_000, rows: plantRows, batch: following(plantRows, 1)}))
	add("after-restart", "the first after a restart", single(shape{route: byTime, stored: 2_000_000, rows: plantRows, batch: lookback(500), restarts: true}))
	add("no-change", "a batch that changes nothing", single(shape{route: byTime, stored: 1_000_000, rows: plantRows, batch: unchanged}))
	add("widen", "a fraction in an integer column", single(shape{route: byNumber, stored: 2_000_000, rows: wideRows(counters), batch: fractionInColumn}))
	add("function", "through a function node that changes each row", single(shape{
		route: inKelvin, stored: 500_000, rows: plantRows, batch: lookback(500), upsert: "shapes.scaled_upsert", closed: []string{byCommand, byLibrary},
	}))
	add("many-files", "100 rows into each of 1,000 files, sent apart", func(divisor int) shape {
		// One command writes to one target; shape-many-partitions is its way to many files.
		return shape{route: byTime, stored: 2000, files: max(1000/divisor, 1), rows: plantRows, batch: lookback(100), upsert: "shapes.upsert_each", closed: []string{byCommand}}
	})
	add("many-partitions", "one batch with ten rows for each of 1,000 files", func(divisor int) shape {
		devices := max(1000/divisor, 1)
		rows := deviceRows(devices)
		return shape{route: route{key: "device,n", partition: "device"}, stored: 500 * devices, files: 1, rows: rows, batch: following(rows, 10*devices), upsert: "shapes.upsert_by_device"}
	})
}

// atEachSize gives run what to divide a large run's amounts by.
func (b *bench) atEachSize(run func(size string, divisor int) error) (err error) {
	if chosen(chosenSizes, "small") {
		err = run("small", 100*b.shrink)
	}
	if err == nil && chosen(chosenSizes, "large") {
		err = run("large", b.shrink)
	}
	return err
}

func (s shape) fileNames() []string {
	names := make([]string, s.files)
	for n := range names {
		names[n] = fmt.Sprint(n, ".parquet")
	}
	return names
}

// race gives each door and each peer a copy of the same files, in a folder of its name.
func (s shape) race(b *bench, size string) error {
	rounds := 9
	if s.partition != "" || s.files > 1 {
		rounds = 3
	}
	seed, batches := b.path(size, "seed"), make([]payload, rounds)
	for round := range batches {
		batches[round] = s.batch(s.stored, round)
	}
	if err := s.store(b, seed); err != nil {
		return err
	}
	entries, err := s.entries(b, seed, batches)
	if err != nil {
		return err
	}
	peers, err := s.peers(b, seed, batches)
	if err != nil {
		return err
	}
	return b.race(race{label: size, rounds: rounds, target: 2, contestants: append(entries, peers...), check: func() (err error) {
		for i := 0; i < len(entries) && err == nil; i++ {
			err = b.call(nil, "common.same_rows", b.path(size, entries[i].name, "data", "**", "*.parquet"), b.path(size, "Polars", "**", "*.parquet"))
		}
		return err
	}})
}

func (s shape) store(b *bench, home string) error {
	l, err := b.library(home, s.route)
	if err != nil {
		return err
	}
	if err := load(l, s.fileNames(), s.rows, s.stored, max(s.stored/10, 2000)); err != nil {
		return err
	}
	return l.Close()
}

func (s shape) entries(b *bench, seed string, batches []payload) (entries []contestant, err error) {
	files := s.fileNames()
	for _, name := range []string{byHTTP, byMQTT, byCommand, byLibrary} {
		if !chosen(chosenDoors, name) || slices.Contains(s.closed, name) {
			continue
		}
		home := filepath.Join(seed, "..", name)
		if err := os.CopyFS(home, os.DirFS(seed)); err != nil {
			return nil, err
		}
		d, err := doors[name](b, home, s.route)
		if err != nil {
			return nil, err
		}
		entry := oursBy(name, func(round int) error { return d.upsert(files, batches[round]) })
		if s.restarts {
			entry = entry.after(d.restart)
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// after runs prepare before each round, off the clock.
func (c contestant) after(prepare func() error) contestant {
	run := c.run
	c.run = func(round int) (time.Duration, error) {
		if err := prepare(); err != nil {
			return 0, err
		}
		return run(round)
	}
	return c
}

func (s shape) peers(b *bench, seed string, batches []payload) (peers []contestant, err error) {
	ways := [][2]string{{"Polars", "common.polars_upsert"}, {"DuckDB", "common.duckdb_upsert"}}
	if s.upsert != "" {
		ways = [][2]string{{"Polars", s.upsert}}
	}
	for _, way := range ways {
		folder := filepath.Join(seed, "..", way[0])
		if err := b.call(nil, "shapes.copy_folder", folder, filepath.Join(seed, "data")); err != nil {
			return nil, err
		}
		peers = append(peers, b.peer(way[0], way[1], filepath.Join(folder, s.fileNames()[0]), func(round int) any { return batches[round] }, s.key))
	}
	return peers, nil
}
