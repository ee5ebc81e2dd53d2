package jsonrows

// InBatchesOf sets how many rows are read a column at a time.
func InBatchesOf(rows int) (restore func()) {
	before := batchRows
	batchRows = rows
	return func() { batchRows = before }
}
