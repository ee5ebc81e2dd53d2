package main

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/parqflow/parqflow/internal/schema/print"
	"github.com/parqflow/parqflow/internal/testing/bench/plant"
	"github.com/parqflow/parqflow/internal/testing/testbed"
	"github.com/parqflow/parqflow/store"
)

func init() { register("shape-get", "read a million rows as JSON", readRows) }

// counter drops what it is given. io.Discard would read in pieces too small to keep up.
type counter int

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}

func readRows(b *bench) error {
	server, err := b.serve(testbed.Config{})
	if err != nil {
		return err
	}
	l, err := b.library(b.home, route{key: plant.Key})
	if err != nil {
		return err
	}
	return b.atEachSize(func(size string, divisor int) error {
		rows, file, byPolars := max(1_000_000/divisor, 1), size+".parquet", b.path("polars", size+".parquet")
		if err := b.seed(file, rows, 100_000); err != nil {
			return err
		}
		if err := b.call(nil, "shapes.copy", byPolars, b.path("data", file)); err != nil {
			return err
		}
		reads := map[string]func(io.Writer) error{
			byHTTP:    func(out io.Writer) error { return get(server, "/data/"+file, out) },
			byCommand: func(out io.Writer) error { return b.run(out, "cat", b.path("data", file)) },
			byLibrary: func(out io.Writer) error { return l.writeJSON(out, file) },
		}
		var entries []contestant
		for _, name := range []string{byHTTP, byCommand, byLibrary} {
			entry := oursBy(name, func(int) error { return readAtLeast(200*rows, reads[name]) })
			if chosen(chosenDoors, name) {
				entries = append(entries, entry)
			}
		}
		return b.race(race{label: size, rounds: 5, target: 2, contestants: append(entries, b.peer("Polars", "shapes.polars_json", byPolars))})
	})
}

func readAtLeast(size int, read func(io.Writer) error) error {
	var got counter
	err := read(&got)
	if err == nil && int(got) < size {
		err = fmt.Errorf("the rows take only %d bytes", got)
	}
	return err
}

func get(server *testbed.Server, path string, out io.Writer) error {
	reply, err := server.Client.Get(server.URL + path)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s: %s", path, reply.Status)
	}
	_, err = io.CopyBuffer(out, reply.Body, make([]byte, 1<<20))
	return err
}

func (l *library) writeJSON(out io.Writer, file string) error {
	writer := print.NewWriter(out, print.JSONArray)
	for batch, err := range l.Read(context.Background(), file, store.Query{}) {
		if err == nil {
			err = writer.Write(batch)
		}
		if err != nil {
			return err
		}
	}
	return writer.Close()
}
