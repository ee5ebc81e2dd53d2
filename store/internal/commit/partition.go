package commit

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"

	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store/internal/catalog"
	"github.com/parqflow/parqflow/store/internal/operation"
)

// This file turns a write's name and its partition option into a router.

// periods are the partitions by time, each as its folders' names and formats.
var periods = map[string][][2]string{
	"month": {{"month", "%Y-%m"}},
	"day":   {{"date", "%Y-%m-%d"}},
	"hour":  {{"date", "%Y-%m-%d"}, {"hour", "%H"}},
}

// routerFor reuses the last op's router where that routes alike, as in a stream of single rows.
func (t *transaction) routerFor(op *operation.Operation, fields []schema.Field) (r *router, err error) {
	r = t.router
	if r == nil || r.byClock || r.op.Target != op.Target || r.op.Options != op.Options || !slices.Equal(r.fields, fields) {
		r, err = t.newRouter(op, fields)
		t.router = r
	}
	return r, err
}

// newRouter lays the partition's folders into the target's path.
func (t *transaction) newRouter(op *operation.Operation, fields []schema.Field) (*router, error) {
	o := op.Options
	r := &router{op: op, fields: fields, zone: cmp.Or(o.Timezone, time.UTC)}
	for _, p := range op.Target.Pieces {
		r.pieces = append(r.pieces, piece{p, p.Format != "" && showsNoSeconds(p.Format)})
	}
	folders, err := t.partitionFolders(op, fields)
	if err != nil {
		return nil, err
	}
	r.insertAboveFile(folders)
	for i, p := range r.pieces {
		switch isColumn := columnar.IndexOf(fields, p.Name) >= 0; {
		case p.Name == "":
		case p.Name == "now" && (p.Format != "" || !isColumn):
			if len(t.Key) > 0 && op.Kind == operation.Upsert {
				return nil, operation.ErrKeyAndClock
			}
			r.byClock = true
			r.pieces[i] = textPiece(paths.Escape(strftime.Format(cmp.Or(p.Format, "%Y%m%d-%H%M%S"), op.Received.In(r.zone))))
		case !isColumn && p.Name == "copy":
			r.pieces[i] = textPiece(fmt.Sprintf("%02d", o.Copy))
		case !isColumn && p.Name == "part" && op.Kind == operation.Create:
			r.pieces[i] = textPiece(paths.PartMark)
		case !isColumn && p.Name == "part":
			r.pieces[i] = textPiece(paths.Numbered(paths.PartMark, 0))
		case !isColumn:
			return nil, columnar.UnknownColumn("partition or placeholder", p.Name, fields)
		case len(t.Key) > 0 && !slices.Contains(t.Key, p.Name):
			return nil, schema.Errorf(schema.ErrUnusable, "column %q chooses the file, so the key (%s) must hold it; otherwise one key could be stored in two files",
				p.Name, strings.Join(t.Key, ","))
		}
	}
	r.listings = t.caseListingsFor(r.pieces)
	if op.Kind != operation.Create && slices.ContainsFunc(r.pieces, func(p piece) bool { return p.Format != "" }) {
		r.zone, err = t.folderZone(op)
	}
	return r, err
}

// folderZone keeps to the zone of the dataset's files, since in another a key could fall in a second file.
func (t *transaction) folderZone(op *operation.Operation) (*time.Location, error) {
	own, stored := cmp.Or(op.Options.Timezone, time.UTC), &operation.Options{}
	if t.Zone == "" || t.Zone == own.String() || stored.Set("timezone", t.Zone) != nil {
		t.Zone = own.String()
		return own, nil
	}
	if op.Options.Timezone != nil {
		if files, err := t.Catalog.MembersAndEvicted(t.dataset); err != nil || len(files) == 0 && len(t.edits) == 0 {
			t.Zone = own.String()
			return own, err
		}
		op.Warn("the dataset's files are divided by the time in %s, and so are these rows", t.Zone)
	}
	return stored.Timezone, nil
}

func (t *transaction) partitionFolders(op *operation.Operation, fields []schema.Field) (folders []piece, err error) {
	var names []string
	for _, by := range op.Options.Partition {
		period, isPeriod := periods[by]
		if !isPeriod {
			folders = append(folders, textPiece(paths.Escape(by)+"="), columnPiece(by, ""), textPiece(string(filepath.Separator)))
			continue
		}
		at, err := t.dividingTime(op, fields)
		if err != nil {
			return nil, fmt.Errorf("partition=%s: %w", by, err)
		}
		for _, folder := range period {
			if name := t.folderName(op, folder[0], fields); !slices.Contains(names, name) {
				names = append(names, name)
				folders = append(folders, textPiece(name+"="), columnPiece(fields[at].Name, folder[1]), textPiece(string(filepath.Separator)))
			}
		}
	}
	return folders, nil
}

// dividedByTime reports whether the dataset has files that are divided by its time column.
func (t *transaction) dividedByTime() bool {
	return len(t.before.Fields) > 0 && slices.ContainsFunc(t.Folders, func(name string) bool {
		name = strings.TrimSuffix(name, "_part")
		return name == "date" || name == "month"
	})
}

// dividingTime keeps to the column that divides the dataset's files, since by another a key could fall in a second file.
func (t *transaction) dividingTime(op *operation.Operation, fields []schema.Field) (int, error) {
	name := cmp.Or(op.Options.TimeColumn, t.Time)
	if at, err := catalog.TimeField(t.before.Fields, t.before.Time, t.before.Key); err == nil && t.dividedByTime() {
		stored := t.before.Fields[at].Name
		if name != "" && name != stored {
			op.Warn("the dataset's files are divided by the time in %q, and so are these rows", stored)
		}
		name = stored
	}
	at, err := catalog.TimeField(fields, name, t.Key)
	if err == nil {
		t.Time = fields[at].Name
	}
	return at, err
}

// folderName avoids a column's name, which readers would let the folder hide. A name in use stays, or a key could be stored twice.
func (t *transaction) folderName(op *operation.Operation, name string, fields []schema.Field) string {
	hides := slices.ContainsFunc(fields, func(f schema.Field) bool { return strings.EqualFold(f.Name, name) })
	switch {
	case slices.Contains(t.Folders, name):
		if hides {
			op.Warn("the folders %s=... hide the column of that name from most readers; read it with hive_partitioning=false", name)
		}
	case hides, slices.Contains(t.Folders, name+"_part"):
		return name + "_part"
	}
	return name
}

func (r *router) insertAboveFile(folders []piece) {
	for i := len(r.pieces) - 1; i >= 0 && len(folders) > 0; i-- {
		if dir, file := filepath.Split(r.pieces[i].Text); dir != "" {
			r.pieces = slices.Concat(r.pieces[:i], []piece{textPiece(dir)}, folders, []piece{textPiece(file)}, r.pieces[i+1:])
			return
		}
	}
}
