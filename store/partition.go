package store

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"

	"github.com/parqflow/parqflow/schema"
)

// This file turns a write's name and its partition option into a router.

// periods are the partitions by time, each as its folders' names and formats.
var periods = map[string][][2]string{
	"month": {{"month", "%Y-%m"}},
	"day":   {{"date", "%Y-%m-%d"}},
	"hour":  {{"date", "%Y-%m-%d"}, {"hour", "%H"}},
}

// routerFor reuses the last job's router where that routes alike, as in a stream of single rows.
func (c *commit) routerFor(j *job, fields []schema.Field) (r *router, err error) {
	if r = c.router; r == nil || r.byClock || r.job.target != j.target || r.job.Options != j.Options || !slices.Equal(r.fields, fields) {
		r, err = c.newRouter(j, fields)
		c.router = r
	}
	return r, err
}

// newRouter lays the partition's folders into the target's path.
func (c *commit) newRouter(j *job, fields []schema.Field) (*router, error) {
	o := j.Options
	r := &router{job: j, fields: fields, pieces: slices.Clone(j.target.path), zone: cmp.Or(o.Timezone, time.UTC)}
	folders, err := c.partitionFolders(j, fields)
	if err != nil {
		return nil, err
	}
	r.insertAboveFile(folders)
	for i, p := range r.pieces {
		r.pieces[i].byMinute = p.format != "" && showsNoSeconds(p.format)
		switch isColumn := schema.IndexOf(fields, p.name) >= 0; {
		case p.name == "":
		case p.name == "now" && (p.format != "" || !isColumn):
			r.byClock = true
			r.pieces[i] = piece{text: Escape(strftime.Format(cmp.Or(p.format, "%Y%m%d-%H%M%S"), j.Received.In(r.zone)))}
		case !isColumn && p.name == "copy":
			r.pieces[i] = piece{text: fmt.Sprintf("%02d", o.Copy)}
		case !isColumn && p.name == "part" && j.Action == Create:
			r.pieces[i] = piece{text: partMark}
		case !isColumn && p.name == "part":
			r.pieces[i] = piece{text: numbered(partMark, 0)}
		case !isColumn:
			return nil, schema.UnknownColumn("partition or placeholder", p.name, fields)
		case len(c.Key) > 0 && !slices.Contains(c.Key, p.name):
			return nil, schema.Errorf(schema.ErrUnusable, "column %q chooses the file, so the key (%s) must hold it; otherwise one key could be stored in two files",
				p.name, strings.Join(c.Key, ","))
		}
	}
	if len(c.Key) > 0 && j.Action != Create && slices.ContainsFunc(r.pieces, func(p piece) bool { return p.format != "" }) {
		r.zone, err = c.folderZone(j)
	}
	return r, err
}

// folderZone keeps to the zone of the dataset's files, since in another a key could fall in a second file.
func (c *commit) folderZone(j *job) (*time.Location, error) {
	own, stored := cmp.Or(j.Options.Timezone, time.UTC), &Options{}
	if c.Zone == "" || c.Zone == own.String() || stored.Set("timezone", c.Zone) != nil {
		c.Zone = own.String()
		return own, nil
	}
	if j.Options.Timezone != nil {
		if paths, err := c.s.members(c.place); err != nil || len(paths) == 0 && len(c.edits) == 0 {
			c.Zone = own.String()
			return own, err
		}
		j.warn("the dataset's files are divided by the time in %s, and so are these rows", c.Zone)
	}
	return stored.Timezone, nil
}

func (c *commit) partitionFolders(j *job, fields []schema.Field) (folders []piece, err error) {
	var names []string
	for _, by := range j.Options.Partition {
		period, isPeriod := periods[by]
		if !isPeriod {
			folders = append(folders, piece{text: Escape(by) + "="}, piece{name: by}, piece{text: string(filepath.Separator)})
			continue
		}
		at, err := timeField(fields, cmp.Or(j.Options.TimeColumn, c.Time), c.Key)
		if err != nil {
			return nil, fmt.Errorf("partition=%s: %w", by, err)
		}
		for _, folder := range period {
			if name := c.folderName(j, folder[0], fields); !slices.Contains(names, name) {
				names = append(names, name)
				folders = append(folders, piece{text: name + "="}, piece{name: fields[at].Name, format: folder[1]}, piece{text: string(filepath.Separator)})
			}
		}
	}
	return folders, nil
}

// folderName avoids a column's name, which readers would let the folder hide. A name in use stays, or a key could be stored twice.
func (c *commit) folderName(j *job, name string, fields []schema.Field) string {
	hides := slices.ContainsFunc(fields, func(f schema.Field) bool { return strings.EqualFold(f.Name, name) })
	switch {
	case slices.Contains(c.Folders, name):
		if hides {
			j.warn("the folders %s=... hide the column of that name from most readers; read it with hive_partitioning=false", name)
		}
	case hides, slices.Contains(c.Folders, name+"_part"):
		return name + "_part"
	}
	return name
}

func (r *router) insertAboveFile(folders []piece) {
	for i := len(r.pieces) - 1; i >= 0 && len(folders) > 0; i-- {
		if dir, file := filepath.Split(r.pieces[i].text); dir != "" {
			r.pieces = slices.Concat(r.pieces[:i], []piece{{text: dir}}, folders, []piece{{text: file}}, r.pieces[i+1:])
			return
		}
	}
}

// timeField finds the row's time. The Node-RED node stored times as text, so text in the key will do where no column is a timestamp.
func timeField(fields []schema.Field, named string, key []string) (int, error) {
	at, err := schema.TimeField(fields, &schema.Options{TimeColumn: named, Key: key})
	if err == nil || named != "" {
		return at, err
	}
	for _, name := range key {
		if at := schema.IndexOf(fields, name); at >= 0 && (fields[at].Type == schema.Date || fields[at].Type == schema.String && strings.Contains(strings.ToLower(name), "time")) {
			return at, nil
		}
	}
	return at, err
}
