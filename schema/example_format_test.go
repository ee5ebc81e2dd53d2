package schema_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"strings"

	"github.com/parqflow/parqflow/schema"
)

// A weighbridge prints lines such as "WB 2026-07-13T06:00:00Z truck-7 18250".
func init() {
	schema.RegisterFormat(schema.Format{
		Name:  "weighbridge",
		Sniff: func(head []byte, _ schema.Origin) bool { return bytes.HasPrefix(head, []byte("WB ")) },
		Read:  readWeighbridge,
	})
}

func readWeighbridge(r io.Reader, _ schema.Origin, o *schema.Options, b *schema.Builder) error {
	when, truck, weight := b.Column("time"), b.Column("truck"), b.Column("kg")
	lines := bufio.NewScanner(r)
	for lines.Scan() {
		var stamp, name string
		var kg int64
		if _, err := fmt.Sscanf(lines.Text(), "WB %s %s %d", &stamp, &name, &kg); err != nil {
			return schema.Errorf(schema.ErrMalformed, "line %d is not WB TIME TRUCK KG", b.Len()+1)
		}
		t, err := schema.ParseTime(stamp, o)
		if err != nil {
			return schema.Errorf(schema.ErrMalformed, "line %d: %w", b.Len()+1, err)
		}
		when.Time(t)
		truck.Text(name)
		weight.Int(kg)
		if err := b.EndRow(); err != nil {
			return err
		}
	}
	return lines.Err()
}

// Every source and command then takes the format. Decode reads a body whole, and Open reads a file in chunks.
func ExampleRegisterFormat() {
	_, err := schema.Decode([]byte("WB yesterday"), schema.Origin{}, nil)
	fmt.Println(errors.Is(err, schema.ErrMalformed), err)

	file := strings.NewReader("WB 2026-07-13T06:00:00Z truck-7 18250\n")
	stream, err := schema.Open(file, file.Size(), schema.Origin{Name: "monday.txt"}, nil)
	if err != nil {
		log.Fatal(err)
	}
	defer stream.Close()
	rows, err := stream.Next() // a store.Write takes the stream as its Source, and reads all chunks
	if err != nil {
		log.Fatal(err)
	}
	bound, err := rows.Bind(nil, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(bound.Batch.AppendJSON(nil, 0)))
	// Output:
	// true line 1 is not WB TIME TRUCK KG
	// {"time":"2026-07-13T06:00:00Z","truck":"truck-7","kg":18250}
}
