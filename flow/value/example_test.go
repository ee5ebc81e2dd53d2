package value_test

import (
	"fmt"
	"log"

	"github.com/parqflow/parqflow/flow/value"
)

// A payload often arrives as unparsed text. Member and Kind look into it without parsing it, and Get parses it.
func Example() {
	raw, err := value.NewRaw([]byte(`{"tank": "A", "levels": [3, "3.5"], "note": ""}`))
	if err != nil {
		log.Fatal(err)
	}
	msg := value.NewObject("topic", "plant/tanks", "payload", raw)
	unparsed, _ := msg.Peek("payload")
	tank, _ := value.Member(unparsed, "tank")
	fmt.Println(msg.Text("topic"), value.Kind(unparsed), value.String(tank))

	payload, _ := msg.Get("payload")
	row := value.AsObject(payload)
	before := row.Clone()
	sum := 0.0
	for _, level := range row.List("levels") {
		sum += value.Float(level)
	}
	row.Set("sum", value.FromFloat(sum))
	row.Delete("levels")
	for key, v := range row.All() {
		fmt.Println(key, string(value.AppendJSON(nil, v)), value.Truthy(v))
	}
	fmt.Println(row.Has("levels"), before.Keys(), value.Equal(before, value.Resolve(raw)))
	// Output:
	// plant/tanks object A
	// tank "A" true
	// note "" false
	// sum 6.5 true
	// false [tank levels note] true
}
