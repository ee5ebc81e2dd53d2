package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"

	"github.com/parqflow/parqflow/internal/bench/plant"
	"github.com/parqflow/parqflow/internal/testbed"
)

// shape is an upsert into a stored file, of a kind that the plant's appends do not cover.
type shape struct {
	key    string
	stored int
	// rows gives the stored rows from..to, and batch what a round sends to a file that began with stored rows.
	rows  func(from, to int) []byte
	batch func(stored, round int) []byte
	// upsert is Polars' way, if not the usual one. DuckDB then stays out.
	upsert string
	// prepare runs before each round, off the clock.
	prepare func(*testbed.Server) error
}

func init() {
	plantRows := func(from, to int) []byte { return plant.Rows{From: from, To: to}.JSON() }
	lookback := func(stored, round int) []byte { return plant.Lookback(stored, round, 500).JSON() }
	following := func(rows func(from, to int) []byte, size int) func(int, int) []byte {
		return func(stored, round int) []byte { return rows(stored+round*size, stored+(round+1)*size) }
	}
	ofPlant := func(stored int, batch func(int, int) []byte) shape {
		return shape{key: plant.Key, stored: stored, rows: plantRows, batch: batch}
	}
	restarted := ofPlant(2_000_000, lookback)
	restarted.prepare = (*testbed.Server).Restart
	for _, s := range []struct {
		name, about string
		shape
	}{
		{"device-first", "a key that starts with the device", shape{key: "section,_time", stored: 1_000_000, rows: plantRows, batch: lookback}},
		{"random-keys", "random integer keys", shape{key: "id", stored: 1_000_000, rows: withID(randomID), batch: following(withID(randomID), 500)}},
		{"uuid-keys", "UUID keys", shape{key: "id", stored: 500_000, rows: withID(uuid), batch: following(withID(uuid), 500)}},
		{"late-rows", "corrections in the middle of a file", ofPlant(1_000_000, lateRows)},
		{"sparse", "500 columns, ten in each row", shape{key: "n", stored: 50_000, rows: sparseRows, batch: following(sparseRows, 500), upsert: "shapes.sparse_upsert"}},
		{"long-strings", "2 KB of text in each row", shape{key: "n", stored: 20_000, rows: textRows, batch: following(textRows, 100)}},
		{"one-row", "one row at a time, into 200,000", ofPlant(200_000, following(plantRows, 1))},
		{"one-row-small", "one row at a time, into 5,000", ofPlant(5_000, following(plantRows, 1))},
		{"after-restart", "the first append after a restart", restarted},
		{"no-change", "a batch that changes nothing", ofPlant(1_000_000, func(stored, _ int) []byte { return plantRows(stored/2, stored/2+500) })},
		{"widen", "a fraction in an integer column of a large file", shape{key: "n", stored: 2_000_000, rows: counterRows, batch: fractionInColumn}},
	} {
		register(s.name, "upsert over HTTP: "+s.about, s.race)
	}
}

func (s shape) race(b *bench) error {
	const rounds = 9
	stored, file, request := b.size(s.stored), b.path("data", "f.parquet"), "f.parquet?key="+s.key
	byPolars, byDuckDB := b.path("polars.parquet"), b.path("duckdb.parquet")
	server, err := b.serve(testbed.Config{})
	for from, step := 0, stored/20+1; from < stored && err == nil; from += step {
		err = server.Append(request, s.rows(from, min(stored, from+step)))
	}
	for _, peerFile := range []string{byPolars, byDuckDB} {
		if err == nil {
			err = b.call(nil, "shapes.copy", peerFile, file)
		}
	}
	if err != nil {
		return err
	}
	batches := make([]payload, rounds)
	for round := range batches {
		batches[round] = s.batch(stored, round)
	}
	batch := func(round int) any { return batches[round] }
	contestants := []contestant{ours(func(round int) error { return server.Append(request, batches[round]) })}
	if s.upsert != "" {
		contestants = append(contestants, b.peer("Polars", s.upsert, byPolars, batch, s.key))
	} else {
		contestants = append(contestants, b.peer("Polars", "common.polars_upsert", byPolars, batch, s.key), b.peer("DuckDB", "common.duckdb_upsert", byDuckDB, batch, s.key))
	}
	if s.prepare != nil {
		contestants = append(contestants, timed("restarting", func(int) error { return s.prepare(server) }).forReference())
		if err := s.prepare(server); err != nil {
			return err
		}
	}
	return b.race(race{rounds: rounds, target: 2, contestants: contestants, check: func() error { return b.call(nil, "common.same_rows", file, byPolars) }})
}

func jsonArray(from, to int, object func(dst []byte, row int) []byte) []byte {
	text := []byte{'['}
	for row := from; row < to; row++ {
		text = append(object(text, row), ',')
	}
	text[len(text)-1] = ']'
	return text
}

func seeded(row int) *rand.Rand { return rand.New(rand.NewPCG(uint64(row), 1)) }

func randomID(r *rand.Rand) string { return fmt.Sprint(r.Int64()) }

func uuid(r *rand.Rand) string {
	return fmt.Sprintf(`"%08x-%04x-4%03x-a%03x-%012x"`, r.Uint32(), r.IntN(1<<16), r.IntN(1<<12), r.IntN(1<<12), r.Int64N(1<<48))
}

// withID gives each of the plant's rows an id.
func withID(id func(*rand.Rand) string) func(from, to int) []byte {
	return func(from, to int) []byte {
		return jsonArray(from, to, func(dst []byte, row int) []byte {
			return fmt.Appendf(dst, `{"id":%s,%s`, id(seeded(row)), bytes.TrimSpace(plant.Rows{From: row, To: row + 1}.JSONLines())[1:])
		})
	}
}

// lateRows corrects 250 rows somewhere in the file, and adds 250 of another section among them.
func lateRows(stored, round int) []byte {
	from := seeded(round).IntN(max(1, stored-250))
	rows := plant.Rows{From: from, To: from + 250, Seed: 1}.JSON()
	return fmt.Appendf(nil, "%s,%s", rows[:len(rows)-1], bytes.ReplaceAll(rows[1:], []byte("vat-"), []byte("tank-")))
}

func sparseRows(from, to int) []byte {
	return jsonArray(from, to, func(dst []byte, row int) []byte {
		r := seeded(row)
		dst = fmt.Appendf(dst, `{"n":%d`, row)
		for tag, first := 0, r.IntN(50)*10; tag < 10; tag++ {
			dst = fmt.Appendf(dst, `,"tag%03d":%.2f`, first+tag, 20+r.NormFloat64())
		}
		return append(dst, '}')
	})
}

func textRows(from, to int) []byte {
	words := []string{"pump", "valve", "alarm", "cleared", "pressure", "above", "limit", "operator", "batch", "started", "line", "stopped"}
	return jsonArray(from, to, func(dst []byte, row int) []byte {
		r := seeded(row)
		dst = fmt.Appendf(dst, `{"n":%d,"log":"`, row)
		for range 200 {
			dst = fmt.Appendf(dst, "%s %d ", words[r.IntN(len(words))], r.IntN(1000))
		}
		return append(dst, `"}`...)
	})
}

const counters = 9

func counterRows(from, to int) []byte {
	return jsonArray(from, to, func(dst []byte, row int) []byte {
		r := seeded(row)
		dst = fmt.Appendf(dst, `{"n":%d`, row)
		for column := range counters {
			dst = fmt.Appendf(dst, `,"c%d":%d`, column, r.IntN(1000))
		}
		return append(dst, '}')
	})
}

// fractionInColumn widens another column in each round.
func fractionInColumn(stored, round int) []byte {
	return fmt.Appendf(nil, `[{"n":%d,"c%d":0.5}]`, stored+round, round%counters)
}
