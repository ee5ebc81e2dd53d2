package influx

import "github.com/parqflow/parqflow/schema"

func malformed(format string, args ...any) error {
	return schema.Errorf(schema.ErrMalformed, format, args...)
}

// ReportedError is an error that InfluxDB sent in place of the rest of a reply. It matches schema.ErrMalformed.
type ReportedError struct{ Message string }

func (e *ReportedError) Error() string { return "InfluxDB reported: " + e.Message }
func (e *ReportedError) Unwrap() error { return schema.ErrMalformed }

var errCut = malformed("the reply from InfluxDB was cut short")
