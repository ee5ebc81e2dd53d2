package query_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/parqflow/parqflow/query"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

func ExampleEngine_Read() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	s, _ := store.Open(store.Config{Dir: dir})
	defer s.Close()

	ctx := context.Background()
	rows, _ := schema.Decode([]byte("tank,level\nA,3\nA,4\nB,1\nB,-1"), schema.Origin{}, nil)
	if _, err := s.Write(ctx, store.Write{Name: "tanks.parquet", Source: rows.Source()}); err != nil {
		log.Fatal(err)
	}

	request := query.Request{By: []string{"tank"}}
	_ = request.Set("select", "mean(level)")
	_ = request.Set("where", "level >= 0")
	for batch, err := range query.New(s, query.Limits{}).Read(ctx, "tanks.parquet", request) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(batch.Column("tank").Texts, batch.Column("mean").Floats)
	}
	// Output:
	// [A B] [3.5 1]
}

// In InfluxQL a dataset is a measurement, named without its .parquet.
func ExampleEngine_Flat() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	s, _ := store.Open(store.Config{Dir: dir})
	defer s.Close()

	ctx := context.Background()
	rows, _ := schema.Decode([]byte("time,tank,level\n2026-07-13T06:00:00Z,A,3\n2026-07-13T07:00:00Z,A,4"), schema.Origin{}, nil)
	if _, err := s.Write(ctx, store.Write{Name: "tanks.parquet", Source: rows.Source()}); err != nil {
		log.Fatal(err)
	}

	statements, err := query.Parse("SELECT max(level) FROM tanks WHERE tank = $tank", map[string]any{"tank": "A"})
	if err != nil {
		log.Fatal(err)
	}
	for batch, err := range query.New(s, query.Limits{}).Flat(ctx, statements[0], query.Session{Strict: true}) {
		if err != nil {
			log.Fatal(err)
		}
		for row := range batch.Len {
			fmt.Println(string(batch.AppendJSON(nil, row)))
		}
	}
	// Output: {"time":"2026-07-13T07:00:00Z","max":4}
}
