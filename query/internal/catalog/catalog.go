// Package catalog shows datasets as InfluxQL sees them: a folder is a database, and a file's name a measurement.
package catalog

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/influxdata/influxql"

	"github.com/parqflow/parqflow/internal/query/pinned"
	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

const (
	// DefaultPolicy is the retention policy of the datasets in a database's own folder. Any other is a folder below it.
	DefaultPolicy = "autogen"
	extension     = ".parquet"
)

// Catalog finds the datasets of a store. It is safe for concurrent use.
type Catalog struct {
	Store   *store.Store
	samples sampleCache
}

// Span has all the times that a query may read. A zero end is no bound.
type Span struct{ From, To time.Time }

// Dataset describes a file or a dataset by its name in the store.
func (c *Catalog) Dataset(ctx context.Context, name string, span Span) (*Table, error) {
	if snapshot := pinned.Snapshot(ctx, name); snapshot != nil {
		return tableOf(snapshot, &c.samples), nil
	}
	snapshot, err := c.Store.Snapshot(ctx, name, span.From, span.To)
	if err != nil {
		return nil, err
	}
	return tableOf(snapshot, &c.samples), nil
}

// Namespace is where a statement looks for the measurements that name no database or policy of their own.
type Namespace struct{ Database, Policy string }

// Tables describes the measurements that a source names, in order. It is no error that there are none.
func (c *Catalog) Tables(ctx context.Context, place Namespace, source *influxql.Measurement, span Span) ([]*Table, error) {
	place = Namespace{cmp.Or(source.Database, place.Database), cmp.Or(source.RetentionPolicy, place.Policy)}
	if usual := place.usualName(source); usual != "" {
		// What is wrong with the name or the dataset shows again below.
		if tables, _ := c.tables(ctx, span, usual); len(tables) > 0 {
			return tables, nil
		}
	}
	folder, err := c.folder(place)
	if err != nil {
		return nil, err
	}
	if source.Regex == nil {
		// This spares a listing.
		if tables, err := c.tables(ctx, span, path.Join(folder, paths.Escape(source.Name)+extension)); len(tables) > 0 || err != nil {
			return tables, err
		}
	}
	datasets, err := c.datasetsIn(folder)
	if err != nil {
		return nil, err
	}
	return c.tables(ctx, span, slices.DeleteFunc(datasets, func(dataset string) bool { return !Names(source, measurementOf(dataset)) })...)
}

// usualName is the dataset that line protocol writes a measurement to, or empty. Finding it there spares a look at its folders.
func (p Namespace) usualName(source *influxql.Measurement) string {
	if source.Regex != nil || !fs.ValidPath(p.Database) || p.Policy != "" && p.Policy != DefaultPolicy {
		return ""
	}
	return path.Join(escapeFolders(p.Database), paths.Escape(source.Name)+extension)
}

func escapeFolders(name string) string {
	parts := strings.Split(name, "/")
	for i, part := range parts {
		parts[i] = paths.Escape(part)
	}
	return path.Join(parts...)
}

// Names reports whether a source stands for a measurement.
func Names(source *influxql.Measurement, measurement string) bool {
	if source.Regex != nil {
		return source.Regex.Val.MatchString(measurement)
	}
	return source.Name == measurement
}

func (c *Catalog) tables(ctx context.Context, span Span, datasets ...string) (tables []*Table, err error) {
	for _, dataset := range datasets {
		table, err := c.Dataset(ctx, dataset, span)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		table.Name, tables = measurementOf(dataset), append(tables, table)
	}
	return tables, nil
}

// Measurements lists those of a database in order.
func (c *Catalog) Measurements(place Namespace) ([]string, error) {
	folder, err := c.folder(place)
	if err != nil {
		return nil, err
	}
	names, err := c.datasetsIn(folder)
	for i, dataset := range names {
		names[i] = measurementOf(dataset)
	}
	return slices.Compact(names), err
}

// Databases lists the folders that hold datasets, in order.
func (c *Catalog) Databases() ([]string, error) {
	names, err := c.Store.Names(".")
	for i, dataset := range names {
		names[i] = unescape(path.Dir(dataset))
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "." }), err
}

// Policies lists the retention policies of a database, the default first.
func (c *Catalog) Policies(database string) ([]string, error) {
	folder, err := c.folder(Namespace{Database: database})
	if err != nil {
		return nil, err
	}
	datasets, err := c.Store.Names(folder)
	policies := []string{DefaultPolicy}
	for _, dataset := range datasets {
		if parent := path.Dir(dataset); parent != folder && path.Dir(parent) == folder && !slices.Contains(policies, unescape(path.Base(parent))) {
			policies = append(policies, unescape(path.Base(parent)))
		}
	}
	return policies, err
}

// datasetsIn lists a folder's own datasets, in the order of their measurements.
func (c *Catalog) datasetsIn(folder string) ([]string, error) {
	datasets, err := c.Store.Names(folder)
	datasets = slices.DeleteFunc(datasets, func(dataset string) bool { return path.Dir(dataset) != folder })
	slices.SortFunc(datasets, func(a, b string) int { return cmp.Compare(measurementOf(a), measurementOf(b)) })
	return datasets, err
}

func (c *Catalog) folder(place Namespace) (string, error) {
	folder, found := c.below(".", place.Database)
	if !found {
		return "", schema.Errorf(fs.ErrNotExist, "database not found: %s", place.Database)
	}
	if place.Policy == DefaultPolicy || place.Policy == "" {
		return folder, nil
	}
	folder, found = c.below(folder, place.Policy)
	if !found {
		return "", schema.Errorf(fs.ErrNotExist, "retention policy not found: %s", place.Policy)
	}
	return folder, nil
}

// below finds a folder by its name, which line protocol stores escaped and other writers as it is. It never leaves the parent.
func (c *Catalog) below(parent, name string) (folder string, found bool) {
	if name == "" {
		return parent, true
	}
	for _, spelling := range []string{escapeFolders(name), name} {
		folder = path.Join(parent, spelling)
		if fs.ValidPath(spelling) && c.exists(folder) {
			return folder, true
		}
	}
	return "", false
}

func (c *Catalog) exists(folder string) bool {
	if resolved, err := c.Store.Resolve(folder); err != nil {
		return false
	} else if info, err := os.Stat(resolved); err == nil {
		return info.IsDir()
	}
	// A folder may be a pattern, or hold only rows that wait to be published.
	datasets, _ := c.Store.Names(folder)
	return len(datasets) > 0
}

func measurementOf(dataset string) string {
	return unescape(strings.TrimSuffix(path.Base(dataset), extension))
}

func unescape(name string) string {
	if plain, err := url.PathUnescape(name); err == nil {
		return plain
	}
	return name
}
