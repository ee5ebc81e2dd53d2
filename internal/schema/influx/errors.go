package influx

import "github.com/parqflow/parqflow/schema"

func malformed(format string, args ...any) error {
	return schema.Errorf(schema.ErrMalformed, format, args...)
}

// reportedError is an error that InfluxDB sent in place of the rest of a reply. It matches schema.ErrMalformed.
type reportedError struct{ message string }

func (e *reportedError) Error() string { return "InfluxDB reported: " + e.message }
func (e *reportedError) Unwrap() error { return schema.ErrMalformed }

var errCut = malformed("the reply from InfluxDB was cut short")
