package schema_test

import (
	"errors"
	"testing"

	"github.com/parqflow/parqflow/schema"
)

func TestBatchWhoseColumnsDoNotFitItIsRefused(t *testing.T) {
	level := schema.Field{Name: "level", Type: schema.Double}
	for name, column := range map[string]schema.Column{
		"the wrong slice": {Field: level, Ints: []int64{1, 2}},
		"too few values":  {Field: level, Floats: []float64{1}},
		"too many values": {Field: level, Floats: []float64{1, 2, 3}},
		"too few marks":   {Field: level, Floats: []float64{1, 2}, Present: []byte{1}},
	} {
		rows := schema.FromBatch(&schema.Batch{Len: 2, Columns: []schema.Column{column}})
		if _, err := rows.Bind(nil, nil); !errors.Is(err, schema.ErrUnusable) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
