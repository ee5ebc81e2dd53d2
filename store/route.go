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

// nullFolder is Hive's name for the partition of rows with no value.
const nullFolder = "__HIVE_DEFAULT_PARTITION__"

// periods are the partitions by time, each as its folders' names and formats.
var periods = map[string][][2]string{
	"month": {{"month", "%Y-%m"}},
	"day":   {{"date", "%Y-%m-%d"}},
	"hour":  {{"date", "%Y-%m-%d"}, {"hour", "%H"}},
}

// router chooses each row's file.
type router struct {
	job    *job
	fields []schema.Field
	pieces []piece
	zone   *time.Location
	// byClock says that some piece depends on the time of arrival.
	byClock bool
	// last spares most rows the work of spelling a path: they fall where the row before them did.
	last struct {
		values []routeValue
		path   string
	}
}

// routeValue is what a piece takes from a row, coarsened to what its format can show.
type routeValue struct {
	number int64
	text   string
	null   bool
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
		switch isColumn := indexOf(fields, p.name) >= 0; {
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
	return r, nil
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
		if at := indexOf(fields, name); at >= 0 && (fields[at].Type == schema.Date || fields[at].Type == schema.String && strings.Contains(strings.ToLower(name), "time")) {
			return at, nil
		}
	}
	return at, err
}

func indexOf(fields []schema.Field, name string) int {
	return slices.IndexFunc(fields, func(f schema.Field) bool { return f.Name == name })
}

// route divides a batch among its files. Rows that have no file go to refuse.
func (r *router) route(batch *schema.Batch, maxFiles int, refuse func(row int, field, reason string)) ([]*share, error) {
	columns := make([]*schema.Column, len(r.pieces))
	for i, p := range r.pieces {
		if p.name != "" {
			columns[i] = batch.Column(p.name)
		}
	}
	var paths []string
	var rows map[string][]int32
	from, current := 0, ""
	endRun := func(to int) {
		if current != "" && rows[current] == nil {
			paths = append(paths, current)
		}
		for ; current != "" && from < to; from++ {
			rows[current] = append(rows[current], int32(from))
		}
		from = to
	}
	for row := 0; row < batch.Len; row++ {
		path := r.pathOf(columns, row, refuse)
		if row > 0 && path != current {
			if rows == nil {
				rows = map[string][]int32{}
			}
			if endRun(row); len(paths) > maxFiles {
				return nil, tooManyFiles(maxFiles)
			}
		}
		if current = path; path != "" {
			row = r.endOfRun(columns, row, batch.Len) - 1
		}
	}
	if rows == nil && current != "" {
		return []*share{{path: current, batch: batch}}, nil
	}
	if endRun(batch.Len); len(paths) > maxFiles {
		return nil, tooManyFiles(maxFiles)
	}
	shares := make([]*share, len(paths))
	for i, path := range paths {
		if own := rows[path]; int(own[len(own)-1]-own[0]) == len(own)-1 {
			shares[i] = &share{path: path, batch: batch.Slice(int(own[0]), int(own[0])+len(own))}
		} else {
			shares[i] = &share{path: path, batch: batch.Take(own)}
		}
	}
	return shares, nil
}

// endOfRun returns the first row, up to end, that may not fall in the same file as the one at from.
func (r *router) endOfRun(columns []*schema.Column, from, end int) int {
	for i, c := range columns {
		if c == nil {
			continue
		}
		row, span := from+1, r.pieces[i].span(c)
		switch {
		case c.Present != nil || c.Floats != nil:
		case c.Texts != nil:
			for row < end && c.Texts[row] == c.Texts[from] {
				row++
			}
		default:
			for start := floor(c.Ints[from], span); row < end && uint64(c.Ints[row]-start) < uint64(span); {
				row++
			}
		}
		end = row
	}
	return end
}

// span is how many consecutive values of a column the piece spells alike: a minute, for a time without its seconds.
func (p *piece) span(c *schema.Column) int64 {
	if c.Type.IsTimestamp() && p.byMinute {
		return 60 * c.Type.TicksPerSecond()
	}
	return 1
}

func floor(n, step int64) int64 { return n - (n%step+step)%step }

func tooManyFiles(limit int) error {
	return schema.Errorf(schema.ErrTooLarge, "the rows fall in more than %d files; choose a coarser partition, or raise --max-files", limit)
}

// pathOf returns a row's file, or "" if it has none.
func (r *router) pathOf(columns []*schema.Column, row int, refuse func(row int, field, reason string)) string {
	if r.last.values == nil {
		r.last.values = make([]routeValue, len(r.pieces))
	}
	for i, c := range columns {
		if r.pieces[i].name == "" {
			continue
		}
		if value := valueOf(c, row, &r.pieces[i]); value != r.last.values[i] {
			r.last.values[i], r.last.path = value, ""
		}
	}
	if r.last.path != "" {
		return r.last.path
	}
	var path strings.Builder
	for i, p := range r.pieces {
		text, problem := r.spell(p, columns[i], row, strings.HasSuffix(path.String(), "="))
		if problem != "" {
			refuse(row, p.name, problem)
			return ""
		}
		path.WriteString(text)
	}
	r.last.path = path.String()
	return r.last.path
}

func valueOf(c *schema.Column, row int, p *piece) routeValue {
	switch {
	case c == nil || c.IsNull(row):
		return routeValue{null: true}
	case c.Texts != nil:
		return routeValue{text: c.Texts[row]}
	case c.Floats != nil:
		return routeValue{text: string(c.AppendText(nil, row))}
	}
	return routeValue{number: floor(c.Ints[row], p.span(c))}
}

func showsNoSeconds(format string) bool {
	for i := 0; i < len(format)-1; i++ {
		if format[i] == '%' {
			switch format[i+1] {
			case 'Y', 'y', 'm', 'd', 'j', 'H', 'M':
			default:
				return false
			}
		}
	}
	return true
}

func (r *router) spell(p piece, c *schema.Column, row int, inHiveFolder bool) (text, problem string) {
	const longest = 150
	switch {
	case p.name == "":
		return p.text, ""
	case c == nil || c.IsNull(row):
		if inHiveFolder && p.format == "" {
			return nullFolder, ""
		}
		return "", "it is missing, and it chooses the row's file"
	case p.format != "":
		at, ok := c.Time(row)
		if !ok {
			return "", fmt.Sprintf("%q is not a time, and it chooses the row's file", c.AppendText(nil, row))
		}
		if !c.Local && c.Type != schema.Date {
			at = at.In(r.zone)
		}
		text = strftime.Format(p.format, at)
	default:
		text = string(c.AppendText(nil, row))
	}
	if text = Escape(text); text == "" && inHiveFolder {
		return nullFolder, ""
	}
	if text == "" || len(text) > longest {
		return "", fmt.Sprintf("it goes into the file's name, so it must have 1 to %d bytes", longest)
	}
	return text, ""
}
