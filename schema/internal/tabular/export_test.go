package tabular

// InBatchesOf sets how many lines are read a column at a time.
func InBatchesOf(lines int) (restore func()) {
	before := batchLines
	batchLines = lines
	return func() { batchLines = before }
}
