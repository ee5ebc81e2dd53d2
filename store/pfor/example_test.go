package pfor_test

import (
	"fmt"
	"log"

	"github.com/parqflow/parqflow/store/pfor"
)

func Example() {
	page := pfor.Append(nil, []int32{700, 701, 703, 1_000_000, 702})
	reader, err := pfor.NewReader[int32](page)
	if err != nil {
		log.Fatal(err)
	}
	if err := reader.Skip(2); err != nil {
		log.Fatal(err)
	}
	rest := make([]int32, reader.Len())
	if _, err := reader.Read(rest); err != nil {
		log.Fatal(err)
	}
	fmt.Println(rest)
	// Output: [703 1000000 702]
}
