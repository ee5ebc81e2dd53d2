// Package condition lets the query package, which imports the store, give the store its expression language.
package condition

import (
	"time"

	"github.com/parqflow/parqflow/schema"
)

// Condition is the compiled where of a delete. It is safe for concurrent use.
type Condition interface {
	// Rows returns the indexes of the rows that meet it, in order. A column that the batch lacks is null.
	Rows(*schema.Batch) ([]int32, error)
}

// Compile compiles a condition on a dataset's columns. The time column may be blank.
// It is nil in a program without the query package.
var Compile func(where string, fields []schema.Field, timeColumn string, now time.Time, zone *time.Location) (Condition, error)
