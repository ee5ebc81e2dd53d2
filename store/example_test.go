package store_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

// Rows with the same key replace each other, so a batch is safe to send again.
func Example() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	s, err := store.Open(store.Config{Dir: dir})
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()

	options := &store.Options{Options: schema.Options{Key: []string{"time", "tank"}}}
	for _, body := range []string{
		`[{"time": "2026-07-13T06:00:00Z", "tank": "A", "level": 3}]`,
		`[{"time": "2026-07-13T06:00:00Z", "tank": "A", "level": 3.5}, {"time": "2026-07-13T06:00:00Z", "tank": "B"}]`,
	} {
		rows, err := schema.Decode([]byte(body), schema.Origin{}, &options.Options)
		if err != nil {
			log.Fatal(err)
		}
		result, err := s.Write(context.Background(), store.Write{Name: "tanks.parquet", Source: rows.Source(), Options: options})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(result.RowsInserted, "inserted,", result.RowsReplaced, "replaced")
	}
	// Output:
	// 1 inserted, 0 replaced
	// 1 inserted, 1 replaced
}

// A partitioned dataset is read by its name without the date=... folders.
func ExampleStore_Read() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	s, _ := store.Open(store.Config{Dir: dir})
	defer s.Close()

	ctx, midnight := context.Background(), time.Date(2026, 7, 14, 0, 0, 0, 0, time.UTC)
	rows := schema.FromBatch(&schema.Batch{Len: 2, Columns: []schema.Column{
		{Field: schema.Field{Name: "time", Type: schema.Timestamp}, Ints: []int64{midnight.UnixMicro() - 1, midnight.UnixMicro()}},
		{Field: schema.Field{Name: "level", Type: schema.Double}, Floats: []float64{3.5, 3.25}},
	}})
	result, _ := s.Write(ctx, store.Write{Name: "tanks.parquet", Source: rows.Source(), Options: &store.Options{Partition: []string{"day"}}})
	fmt.Println(result.Files)

	for batch, err := range s.Read(ctx, "tanks.parquet", store.Query{Columns: []string{"level"}, From: midnight}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(batch.Columns[0].Floats)
	}
	// Output:
	// [date=2026-07-13/tanks.parquet date=2026-07-14/tanks.parquet]
	// [3.25]
}
