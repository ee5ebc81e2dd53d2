package commit

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/store/internal/catalog"
	"github.com/parqflow/parqflow/store/internal/operation"
	"github.com/parqflow/parqflow/store/internal/table"
)

// Preview is a dataset as a commit would leave it. It is worked out in memory, by the commit's own steps.
type Preview struct {
	catalog.Manifest
	Files []PreviewFile
}

// PreviewFile is the next version of one file.
type PreviewFile struct {
	Path string
	// Base describes the published file that it builds on, and is nil where there is none.
	Base fs.FileInfo
	*table.Preview
}

// Preview returns what a commit would make of some operations, and writes nothing. It leaves out those for a file that
// cannot be read. It returns nil if they need more than one commit, or cannot be applied in memory.
func (c *Committer) Preview(dataset *paths.Dataset, ops []*operation.Operation) *Preview {
	if ops[0].Streams || ops[0].Kind != operation.Upsert || slices.ContainsFunc(ops[1:], func(op *operation.Operation) bool { return !ops[0].SharesCommit(op) }) {
		return nil
	}
	for len(ops) > 0 {
		preview, err := c.newTransaction(context.Background(), dataset, "", ops).preview()
		failure, ofFile := errors.AsType[*operation.FileError](err)
		if !ofFile || len(failure.Ops) == 0 || !errors.Is(err, catalog.ErrDamaged) {
			return preview
		}
		failed := make(map[*operation.Operation]bool, len(failure.Ops))
		for _, op := range failure.Ops {
			failed[op] = true
		}
		ops = slices.DeleteFunc(ops, func(op *operation.Operation) bool { return failed[op] })
	}
	return nil
}

func (t *transaction) preview() (*Preview, error) {
	t.scratch.KeepInMemory()
	defer t.close()
	log, err := t.ChangesOf(t.dataset)
	if err != nil {
		return nil, err
	}
	if deleteLiesBetween(log.Changes, t.ops) {
		return nil, errDeleteBetween
	}
	t.changes, t.lastChange = log.Changes, log.Changes.Last()
	if err := t.begin(false); err != nil {
		return nil, err
	}
	for _, op := range t.ops {
		if err := t.take(op); err != nil {
			return nil, err
		}
	}
	preview := &Preview{}
	for _, e := range t.sortedEdits() {
		err := t.each([]*edit{e}, func(e *edit) error {
			if err := t.merge(e); err != nil || e.draft == nil || !e.draft.Changed() {
				return err
			}
			rows, err := e.draft.Preview()
			preview.Files = append(preview.Files, PreviewFile{e.path, e.info, rows})
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	preview.Manifest = t.Manifest
	return preview, nil
}

// Holds reports whether the published files are still those that a preview builds on.
func (c *Committer) Holds(preview *Preview) bool {
	return preview != nil && !slices.ContainsFunc(preview.Files, func(file PreviewFile) bool {
		now, _ := c.FS.Stat(file.Path)
		return !catalog.SameFile(file.Base, now)
	})
}
