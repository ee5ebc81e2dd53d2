// Package remote reads and writes files by location: a local path, or a URL of an object store, HDFS or a web server.
package remote

import (
	"context"
	"fmt"
	"io"
)

// Options says how to reach a location. Embed it in a kong command for the flags. The zero value is the default.
type Options struct {
	Anonymous              bool              `help:"(S3, GCS, and Azure only) object is publicly accessible."`
	HTTPExtraHeaders       map[string]string `name:"http-extra-headers" mapsep:"," help:"(HTTP URI only) extra HTTP headers, as key1=value1,key2=value2."`
	HTTPIgnoreTLSError     bool              `name:"http-ignore-tls-error" help:"(HTTP and S3 URI) ignore TLS error."`
	HTTPMultipleConnection bool              `name:"http-multiple-connection" help:"(HTTP URI only) use multiple HTTP connections."`
	ObjectVersion          string            `help:"(S3, GCS, and Azure only) version of the object to read."`
}

// Reader reads ranges of one version of a file. ReadAt is safe for concurrent use.
type Reader interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// Writer writes the next version of a file. Nobody sees any of it before Commit.
type Writer interface {
	io.Writer
	// Commit replaces the file, durably and at once.
	Commit() error
	// Abort drops what was written, unless it was committed. Defer it after Create.
	Abort()
}

// Open opens a location for reading. ctx governs the reads too.
// The error for a missing file matches fs.ErrNotExist.
func Open(ctx context.Context, location string, options Options) (Reader, error) {
	at, err := Parse(location)
	if err != nil {
		return nil, err
	}
	if !at.IsLocal() {
		return nil, fmt.Errorf("%s: only local files can be read", at)
	}
	return openLocal(at.Path)
}

// Create starts the next version of the file at a location. Once ctx has ended, Commit fails.
func Create(ctx context.Context, location string, options Options) (Writer, error) {
	at, err := Parse(location)
	if err != nil {
		return nil, err
	}
	if !at.IsLocal() {
		return nil, fmt.Errorf("%s: only local files can be written", at)
	}
	return createLocal(ctx, at.Path)
}
