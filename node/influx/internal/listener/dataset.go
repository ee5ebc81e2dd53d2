package listener

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/influx"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

// write is the points of one measurement on their way to its dataset.
type write struct {
	influx.Measurement
	name     string
	points   int
	received time.Time

	options *store.Options
	// stored are the dataset's columns.
	stored []schema.Field
	// refused has the points that the dataset's key cannot tell from those of another series.
	refused []store.Rejection

	result store.Result
	err    error
}

// datasets writes points to datasets, whoever began them. It is safe for concurrent use.
type datasets struct {
	store *store.Store
	// options are those of a dataset that the listener begins.
	options *store.Options
	// turn is held from the search for colliding series until the points are stored.
	turn chan struct{}
}

// fit lays out each write's rows as its dataset's are. The caller calls release once the writes are done.
func (d *datasets) fit(ctx context.Context, writes []*write) (release func()) {
	release = func() {}
	hasTurn := false
	for _, w := range writes {
		batch, err := d.adapt(w)
		if batch != nil && len(w.unkeyedTags()) > 0 {
			if !hasTurn {
				d.turn <- struct{}{}
				release, hasTurn = func() { <-d.turn }, true
			}
			batch, err = d.refuseCollisions(ctx, w, batch)
		}
		if batch != nil {
			w.Rows = schema.FromBatch(batch)
		}
		if err == nil && w.hasNumberForText() {
			w.options = w.options.Clone()
			err = w.options.Set("splitValue", "*")
		}
		w.Rows, w.err = w.Rows.With(schema.Origin{Received: w.received}, &w.options.Options), err
	}
	return release
}

// adapt sets a write's options. It returns the rows in the dataset's columns, or nil if they are so already.
func (d *datasets) adapt(w *write) (*schema.Batch, error) {
	w.options = d.options
	layout, err := d.store.Layout(w.name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(layout.Fields) == 0 {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	w.stored = layout.Fields
	hasOurKey := slices.Equal(layout.Key, d.options.Key)
	if !hasOurKey || !slices.Equal(layout.Partition, d.options.Partition) {
		w.options = d.options.Clone()
		w.options.Key, w.options.TimeColumn = layout.Key, cmp.Or(layout.TimeColumn, influx.TimeColumn)
		w.options.Merge = len(layout.Key) > 0
		if len(layout.Partition) == 0 { // one file has no partition to remove
			w.options.Retain, w.options.RetainSize, w.options.Downsample = "", "", ""
		}
		err = errors.Join(w.options.Set("timezone", ""), w.options.Set("partition", strings.Join(layout.Partition, ",")))
	}
	if hasOurKey || err != nil {
		return nil, err
	}
	bound, err := w.Rows.Bind(nil, &schema.Options{OnInvalid: schema.FailBatch, Limits: d.options.Limits})
	if err != nil {
		return nil, err
	}
	return w.relabel(bound.Batch), nil
}

// relabel gives the time the dataset's name for it, and fills in the key: a tag that a series lacks is empty text.
func (w *write) relabel(points *schema.Batch) *schema.Batch {
	batch, timeColumn := &schema.Batch{Len: points.Len}, w.options.TimeColumn
	for _, column := range points.Columns {
		switch column.Name {
		case influx.TimeColumn:
			column.Name = timeColumn
		case timeColumn:
			column.Name += "_1"
		case influx.SeriesColumn:
			if columnar.IndexOf(w.stored, column.Name) < 0 {
				continue
			}
		}
		if column.Type == schema.String && slices.Contains(w.options.Key, column.Name) {
			column = withEmptyNulls(column)
		}
		batch.Columns = append(batch.Columns, column)
	}
	for _, field := range w.stored {
		text, isMeasurement := "", field.Name == influx.MeasurementColumn || field.Name == influx.FluxMeasurement
		if isMeasurement {
			text = w.Name
		}
		if field.Type == schema.String && batch.Column(field.Name) == nil && (isMeasurement || slices.Contains(w.options.Key, field.Name)) {
			batch.Columns = append(batch.Columns, schema.Column{Field: schema.Field{Name: field.Name, Type: schema.String}, Texts: slices.Repeat([]string{text}, batch.Len)})
		}
	}
	return batch
}

func withEmptyNulls(column schema.Column) schema.Column {
	texts := make([]string, column.Len())
	for row := range texts {
		if !column.IsNull(row) {
			texts[row] = column.Texts[row]
		}
	}
	return schema.Column{Field: column.Field, Texts: texts}
}

// hasNumberForText reports whether a number would be stored as text, unless it gets a column of its own.
func (w *write) hasNumberForText() bool {
	for _, field := range w.stored {
		if _, isNumber := w.Numbers[field.Name]; isNumber && field.Type == schema.String {
			return true
		}
	}
	for name, afterText := range w.Numbers {
		if afterText && columnar.IndexOf(w.stored, name) < 0 {
			return true
		}
	}
	return false
}

// unkeyedTags returns the tags in which points may differ though they share a key.
func (w *write) unkeyedTags() []string {
	key := w.options.Key
	if len(key) == 0 || slices.Contains(key, influx.SeriesColumn) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(w.Tags), func(tag string) bool { return slices.Contains(key, tag) })
}

// refuseCollisions leaves out the points whose key another series has, in the dataset or earlier in the batch.
func (d *datasets) refuseCollisions(ctx context.Context, w *write, batch *schema.Batch) (*schema.Batch, error) {
	key, tags := w.options.Key, w.unkeyedTags()
	owners := map[string]string{}
	for row := batch.Len - 1; row >= 0; row-- {
		owners[spell(batch, key, row)] = spell(batch, tags, row)
	}
	query := store.Query{Columns: slices.DeleteFunc(slices.Concat(key, tags), func(name string) bool { return columnar.IndexOf(w.stored, name) < 0 })}
	if times := batch.Column(w.options.TimeColumn); slices.Contains(key, times.Name) {
		span := schema.Column{Field: times.Field, Ints: []int64{slices.Min(times.Ints), slices.Max(times.Ints) + 1}}
		query.From, _ = span.Time(0)
		query.To, _ = span.Time(1)
	}
	for stored, err := range d.store.Read(ctx, w.name, query) {
		if err != nil {
			return nil, err
		}
		for row := range stored.Len {
			if id := spell(stored, key, row); owners[id] != "" {
				owners[id] = spell(stored, tags, row)
			}
		}
	}
	reason := fmt.Sprintf("the key of %s (%s) lacks %s, so this point would replace one of another series", w.name, strings.Join(key, ","), strings.Join(tags, ", "))
	var kept []int32
	for row := range batch.Len {
		if owners[spell(batch, key, row)] == spell(batch, tags, row) {
			kept = append(kept, int32(row))
		} else {
			w.refused = append(w.refused, store.Rejection{Time: w.received, Reason: reason, Target: w.name, Options: w.options.Spelled(), Row: batch.AppendJSON(nil, row)})
		}
	}
	return batch.Take(kept), nil
}

// spell returns text that is never empty, and the same for the same values in any types. A null counts as empty text.
func spell(batch *schema.Batch, columns []string, row int) string {
	var text []byte
	for _, name := range columns {
		switch column := batch.Column(name); {
		case column == nil || column.IsNull(row):
		case column.Type.IsTimestamp():
			at, _ := column.Time(row)
			text = at.UTC().AppendFormat(text, time.RFC3339Nano)
		default:
			text = column.AppendText(text, row)
		}
		text = append(text, '\n')
	}
	return string(text)
}

// submit stores a write, and calls done once it has its result.
func (d *datasets) submit(w *write, done func()) {
	if w.err == nil && len(w.refused) > 0 {
		w.err = d.store.SetAside(w.refused...)
	}
	if w.err != nil || w.Rows.Len() == 0 {
		done()
		return
	}
	d.store.Submit(store.Write{Name: w.name, Source: w.Rows.Source(), Options: w.options, Received: w.received}, func(result store.Result, err error) {
		w.result, w.err = result, err
		done()
	})
}

// check sets the error that storing the rows would give for an invalid one, and returns the columns that it would leave.
func (w *write) check() []schema.Field {
	if w.err != nil || w.Rows.Len() == 0 {
		return w.stored
	}
	strict := w.options.Options
	strict.OnInvalid = schema.FailBatch
	bound, err := w.Rows.Bind(w.stored, &strict)
	if err != nil {
		w.err = err
		return w.stored
	}
	return bound.Fields
}
