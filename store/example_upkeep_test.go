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

// Rows are deleted, a column is renamed, and a row that was set aside is stored after all.
func Example_upkeep() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	s, _ := store.Open(store.Config{Dir: dir})
	defer s.Close()
	ctx := context.Background()

	options := &store.Options{}
	_ = options.Set("types", "level:double")
	rows, _ := schema.Decode([]byte(`[
		{"time": "2026-07-13T06:00:00Z", "tank": "A", "level": 3},
		{"time": "2026-07-14T06:00:00Z", "tank": "A", "level": 4},
		{"time": "2026-07-14T06:00:00Z", "tank": "B", "level": "broken"}]`), schema.Origin{}, &options.Options)
	if _, err := s.Write(ctx, store.Write{Name: "tanks.parquet", Action: store.Append, Source: rows.Source(), Options: options}); err != nil {
		log.Fatal(err)
	}

	for rejection, err := range s.Rejected() {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(rejection.Reason)
	}
	retried, err := s.Retry(ctx, store.Retry{Options: map[string]string{"onInvalid": "null"}})
	if err != nil {
		log.Fatal(err)
	}
	deleted, err := s.Delete(ctx, store.Delete{Name: "tanks.parquet", To: time.Date(2026, 7, 14, 0, 0, 0, 0, time.UTC)})
	if err != nil {
		log.Fatal(err)
	}
	altered, err := s.Alter(ctx, store.Alter{Name: "tanks.parquet", Rename: map[string]string{"level": "metres"}})
	if err != nil {
		log.Fatal(err)
	}
	dataset, err := s.Describe("tanks.parquet")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(retried.Stored, "retried,", deleted.RowsDeleted, "deleted,", dataset.Total().Rows, "left")
	fmt.Println(altered.Columns)
	// Output:
	// "broken" is not a number
	// 1 retried, 1 deleted, 2 left
	// [time:timestamp tank:string metres:double]
}
