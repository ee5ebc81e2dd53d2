// Package pinned lets the queries of one request share a snapshot. They then agree on the rows, and the files are listed once.
package pinned

import (
	"context"

	"github.com/parqflow/parqflow/internal/store/block"
)

type key struct{ name string }

// With returns a context in which queries of a file or a dataset read the snapshot.
// That must cover all times, and have been taken after the request arrived.
func With(ctx context.Context, name string, snapshot *block.Snapshot) context.Context {
	return context.WithValue(ctx, key{name}, snapshot)
}

// Snapshot returns what [With] gave for a name, or nil.
func Snapshot(ctx context.Context, name string) *block.Snapshot {
	snapshot, _ := ctx.Value(key{name}).(*block.Snapshot)
	return snapshot
}
