package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/parqflow/parqflow/internal/bench/plant"
	"github.com/parqflow/parqflow/internal/testbed"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

const plantFile = "vat.parquet?key=" + plant.Key

func init() {
	register("bulk", "a million rows from four clients into hourly files; Polars only writes each batch to a file", bulk)
	register("many-files", "upsert 100 rows into each of 1,000 files at once", manyFiles)
	register("get", "GET a million rows as JSON", getRows)
	register("function", "upsert 500 rows through a function node that changes each", throughFunction)
	register("doors", "upsert 500 rows into 1,000,000 by the command line and by the Go API", otherDoors)
	register("small-appends", "size and query time of a file that took 10,000 appends, against one written at once", smallAppends)
	register("append-20m", "memory to upsert into a file of 20,000,000 rows", hugeFile)
}

func inParallel(clients, count int, work func(n int) error) error {
	var group errgroup.Group
	group.SetLimit(clients)
	for n := range count {
		group.Go(func() error { return work(n) })
	}
	return group.Wait()
}

func bulk(b *bench) error {
	const size = 5000
	bodies := make([][]byte, b.size(1_000_000)/size+1)
	server, err := b.serve(testbed.Config{})
	for n := 0; n < len(bodies) && err == nil; n++ {
		bodies[n] = plant.Rows{From: n * size, To: (n + 1) * size}.JSON()
		_, err = b.write(fmt.Sprintf("%d.json", n), bodies[n])
	}
	if err != nil {
		return err
	}
	return b.race(race{rounds: 5, target: 1.5, contestants: []contestant{
		ours(func(round int) error {
			return inParallel(4, len(bodies), func(n int) error {
				return server.Append(fmt.Sprintf("%d/%s&partition=hour", round, plantFile), bodies[n])
			})
		}),
		b.peer("Polars", "shapes.write_each", func(round int) any { return b.path(fmt.Sprint("polars", round)) }, b.home, len(bodies)),
	}, check: func() error {
		return b.call(nil, "common.same_rows", b.path("data", "0", "**", "*.parquet"), b.path("polars0", "*.parquet"))
	}})
}

func manyFiles(b *bench) error {
	files := b.size(1000)
	server, err := b.serve(testbed.Config{})
	if err != nil {
		return err
	}
	toAll := func(body []byte) error {
		return inParallel(32, files, func(n int) error { return server.Append(fmt.Sprintf("%d.parquet?key=%s", n, plant.Key), body) })
	}
	if err := toAll(plant.Rows{To: 2000}.JSON()); err != nil {
		return err
	}
	if err := b.call(nil, "shapes.copy_folder", b.path("polars"), b.path("data")); err != nil {
		return err
	}
	batch := func(round int) any { return payload(plant.Lookback(2000, round, 100).JSON()) }
	return b.race(race{rounds: 5, target: 2, contestants: []contestant{
		ours(func(round int) error { return toAll(batch(round).(payload)) }),
		b.peer("Polars", "shapes.upsert_each", b.path("polars"), files, batch, plant.Key),
	}, check: func() error {
		return b.call(nil, "common.same_rows", b.path("data", "*.parquet"), b.path("polars", "*.parquet"))
	}})
}

func getRows(b *bench) error {
	server, err := b.serve(testbed.Config{})
	if err == nil {
		err = loadPlant(b, server, plantFile, b.size(1_000_000), b.path("polars.parquet"))
	}
	if err != nil {
		return err
	}
	return b.race(race{rounds: 5, target: 2, contestants: []contestant{
		ours(func(int) error {
			reply, err := http.Get(server.URL + "/data/vat.parquet")
			if err != nil {
				return err
			}
			defer reply.Body.Close()
			// io.Discard would read in pieces too small to keep up.
			size, err := io.CopyBuffer(struct{ io.Writer }{io.Discard}, reply.Body, make([]byte, 1<<20))
			if err == nil && size < int64(200*b.size(1_000_000)) {
				err = fmt.Errorf("the reply has only %d bytes", size)
			}
			return err
		}),
		b.peer("Polars", "shapes.polars_json", b.path("polars.parquet")),
	}})
}

const scalingFlow = `[
	{"id":"in","type":"http in","method":"post","url":"/data/vat.parquet","wires":[["scale"]]},
	{"id":"scale","type":"function","func":"for (const row of msg.payload) row.TempK = row.TempPV + 273.15; return msg;","wires":[["file"]]},
	{"id":"file","type":"parquet file","filename":"vat.parquet","key":"_time,section","wires":[["answer"]]},
	{"id":"answer","type":"change","rules":[{"t":"set","p":"payload","pt":"msg","to":"result","tot":"msg"}],"wires":[["out"]]},
	{"id":"out","type":"http response"}]`

func throughFunction(b *bench) error {
	stored, file, byPolars := b.size(200_000), b.path("data", "vat.parquet"), b.path("polars.parquet")
	server, err := b.serve(testbed.Config{Flow: scalingFlow})
	if err == nil {
		err = loadPlant(b, server, "vat.parquet", stored)
	}
	if err == nil {
		err = b.call(nil, "shapes.copy", byPolars, file)
	}
	if err != nil {
		return err
	}
	batches := lookbacks(stored, 21)
	return b.race(race{rounds: len(batches), target: 2, contestants: []contestant{
		ours(func(round int) error { return server.Append("vat.parquet", batches[round]) }),
		b.peer("Polars", "shapes.scaled_upsert", byPolars, func(round int) any { return batches[round] }, plant.Key),
	}, check: func() error { return b.call(nil, "common.same_rows", file, byPolars) }})
}

// library is a store in this process, with the plant's key.
type library struct{ *store.Store }

func (b *bench) library() (library, error) {
	s, err := store.Open(store.Config{Dir: b.path("data")})
	if err == nil {
		b.cleanup(func() { _ = s.Close() })
	}
	return library{s}, err
}

func (l library) append(name string, body []byte) error {
	options := &store.Options{Options: schema.Options{Key: []string{"_time", "section"}}}
	rows, err := schema.Decode(body, schema.Origin{}, &options.Options)
	if err == nil {
		_, err = l.Write(context.Background(), store.Write{Name: name, Source: rows.Source(), Options: options})
	}
	return err
}

// load stores the plant's first rows in batches of a size.
func (l library) load(name string, rows, size int) (err error) {
	for from := 0; from < rows && err == nil; from += size {
		err = l.append(name, plant.Rows{From: from, To: min(rows, from+size)}.JSON())
	}
	return err
}

func otherDoors(b *bench) error {
	stored, file, byPolars := b.size(1_000_000), b.path("data", "vat.parquet"), b.path("polars.parquet")
	l, err := b.library()
	if err == nil {
		err = l.load("vat.parquet", stored, 100_000)
	}
	if err == nil {
		err = b.call(nil, "shapes.copy", byPolars, file)
	}
	const rounds = 11
	batches := lookbacks(stored, 2*rounds)
	for n := 0; n < rounds && err == nil; n++ {
		_, err = b.write(fmt.Sprintf("%d.json", n), batches[n])
	}
	doors := []func(round int) error{
		func(round int) error { return b.run(nil, "append", file, fmt.Sprintf("%d.json", round)) },
		func(round int) error { return l.append("vat.parquet", batches[rounds+round]) },
	}
	for i, label := range []string{"command line", "Go API"} {
		if err == nil {
			err = b.race(race{label: label, rounds: rounds, target: 2, contestants: []contestant{
				ours(doors[i]),
				b.peer("Polars", "common.polars_upsert", byPolars, func(round int) any { return batches[i*rounds+round] }, plant.Key),
			}, check: func() error { return b.call(nil, "common.same_rows", file, byPolars) }})
		}
	}
	return err
}

func smallAppends(b *bench) error {
	l, err := b.library()
	if err != nil {
		return err
	}
	for _, size := range []int{1, 20} {
		rows, many, once := size*b.size(10_000), fmt.Sprint(size, "-many.parquet"), fmt.Sprint(size, "-once.parquet")
		if err := l.load(many, rows, size); err != nil {
			return err
		}
		if err := l.load(once, rows, rows); err != nil {
			return err
		}
		many, once = b.path("data", many), b.path("data", once)
		times, err := medians(101, b.peer("many", "shapes.query", many), b.peer("once", "shapes.query", once))
		if err != nil {
			return err
		}
		label := fmt.Sprintf("%d-row appends, ", size)
		b.report(figure{label: label + "size", value: fileSize(many) / fileSize(once), unit: "x", atMost: 1.1, detail: fmt.Sprintf("%.0f bytes against %.0f", fileSize(many), fileSize(once))})
		b.report(figure{label: label + "query", value: float64(times[0]) / float64(times[1]), unit: "x", atMost: 1.2,
			detail: fmt.Sprintf("%s ms against %s", number(milliseconds(times[0])), number(milliseconds(times[1])))})
	}
	return nil
}

func fileSize(path string) float64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return float64(info.Size())
}

func hugeFile(b *bench) error {
	stored := b.size(20_000_000)
	l, err := b.library()
	if err == nil {
		err = l.load("vat.parquet", stored, 200_000)
	}
	if err != nil {
		return err
	}
	server, err := b.serve(testbed.Config{})
	if err != nil {
		return err
	}
	// The last batch has a row in every row group, so the whole file is merged.
	scattered := jsonArray(0, 1000, func(dst []byte, n int) []byte {
		return append(dst, plant.Rows{From: n * (stored / 1000), To: n*(stored/1000) + 1, Seed: 7}.JSONLines()...)
	})
	for _, body := range append(lookbacks(stored, 5), lateRows(stored, 0), scattered) {
		if err := server.Append(plantFile, body); err != nil {
			return err
		}
	}
	b.report(figure{value: server.PeakMB(), unit: "MB", atMost: 150, detail: fmt.Sprintf("a file of %.0f MB", fileSize(b.path("data", "vat.parquet"))/1e6)})
	return nil
}
