package commit

import (
	"errors"
	"strings"

	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/catalog"
	"github.com/parqflow/parqflow/store/internal/operation"
)

// errMoreColumns says that the dataset's columns have changed since some rows were bound to them.
var errMoreColumns = errors.New("the dataset has taken in a file with other columns; try again")

// addUnlistedFiles adds the columns of the files that placeholders have led to, and that were written under another name.
// A listing leaves such files out of the dataset until it writes to them.
func (t *transaction) addUnlistedFiles(op *operation.Operation, portions []*portion) (err error) {
	if len(op.Target.Pieces) == 1 || op.Kind == operation.Create {
		return nil
	}
	for _, p := range portions {
		if t.edits[p.path] != nil {
			continue
		}
		// The edit reports a file that cannot be read.
		if _, forbidden := t.Roots.Guard(p.path, false); forbidden != nil {
			continue
		}
		file, unreadable := t.Catalog.Summarize(p.path)
		if unreadable != nil || file.Notes.Dataset == t.dataset.Pattern() {
			continue
		}
		name := t.Roots.Name(p.path)
		if len(file.Key) > 0 && len(t.Key) == 0 && op.Kind == operation.Upsert {
			return schema.Errorf(schema.ErrUnusable, "%s has the key (%s), which these rows would remove; name a key that holds the columns in the file's name",
				name, strings.Join(file.Key, ","))
		}
		if t.before.Covers(&file.Header) == nil {
			continue
		}
		wider, conflicts := t.WithColumnsOf(name, file)
		before, _ := t.before.WithColumnsOf(name, file)
		for _, conflict := range conflicts {
			if !declares(op.Options, conflict.Column) {
				return conflict.Err()
			}
			for _, fields := range []catalog.Columns{wider.Fields, before.Fields} {
				fields[columnar.IndexOf(fields, conflict.Column)].Declared = true
			}
		}
		t.Fields, t.before.Fields = wider.Fields, before.Fields
		t.Widening, t.before.Widening, err = true, true, errMoreColumns
	}
	return err
}

func declares(o *operation.Options, column string) bool {
	return columnar.IndexOf(o.Types, column) >= 0 || columnar.IndexOf(o.Schema, column) >= 0
}
