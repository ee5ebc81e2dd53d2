package mirror

import (
	"slices"

	"github.com/parqflow/parqflow/internal/schema/cell"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/schema"
)

// widened returns an object's fields in types that hold the dataset's values too. It narrows only
// to a declared type, since another writer may have widened the object.
func widened(object, dataset []schema.Field) []schema.Field {
	fields := slices.Clone(object)
	for i, own := range fields {
		at := columnar.IndexOf(dataset, own.Name)
		if at < 0 || dataset[at].Undecided {
			continue
		}
		if wider, ok := columnar.Widen(dataset[at], own); ok && (own.Undecided || !columnar.SameType(wider, own)) {
			fields[i] = wider
		}
	}
	return fields
}

func needsWidening(object, dataset []schema.Field) bool {
	return !slices.Equal(widened(object, dataset), object)
}

// converted gives some of a stored file's columns in other types.
type converted struct {
	source   schema.Source
	from, to []schema.Field
}

func (c *converted) batch() (*schema.Batch, error) {
	rows, err := c.source.Next()
	if err != nil {
		return nil, err
	}
	bound, err := rows.Bind(c.from, &schema.Options{OnInvalid: schema.FailBatch})
	if err != nil {
		return nil, err
	}
	batch := &schema.Batch{Len: bound.Batch.Len, Columns: make([]schema.Column, len(c.to))}
	for i, field := range c.to {
		column := bound.Batch.Column(field.Name)
		if column == nil {
			column = new(columnar.Nulls(field, batch.Len))
		}
		batch.Columns[i], err = cell.Convert(column, field)
		if err != nil {
			return nil, err
		}
	}
	return batch, nil
}

func (c *converted) Next() (*schema.Rows, error) {
	batch, err := c.batch()
	if err != nil {
		return nil, err
	}
	return schema.FromBatch(batch), nil
}
