package schema_test

import (
	"fmt"
	"log"

	"github.com/parqflow/parqflow/schema"
)

func ExampleDecode() {
	rows, err := schema.Decode([]byte(`[{"tank": "A", "level": 3.5}, {"tank": "B", "level": "n/a"}]`), schema.Origin{}, nil)
	if err != nil {
		log.Fatal(err)
	}
	stored := []schema.Field{{Name: "level", Type: schema.Int64}}
	bound, err := rows.Bind(stored, nil)
	if err != nil {
		log.Fatal(err)
	}
	for _, field := range bound.Fields {
		fmt.Println(field.Name, field.Type)
	}
	fmt.Println(string(bound.Batch.AppendJSON(nil, 0)))
	fmt.Println(bound.Rejected[0])
	// Output:
	// level double
	// tank string
	// {"tank":"A","level":3.5}
	// row 1, field "level": "n/a" is not a number
}

func ExampleBuilder() {
	b := schema.NewBuilder(nil)
	tank, level := b.Column("tank"), b.Column("level")
	for i, name := range []string{"A", "B"} {
		tank.Text(name)
		level.Float(float64(i))
		if err := b.EndRow(); err != nil {
			log.Fatal(err)
		}
	}
	rows, err := b.Rows()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(rows.Len())
	// Output: 2
}
