// Package schema turns incoming data into typed columns: decoding, inference and coercion. It touches no files.
package schema
