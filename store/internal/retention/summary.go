package retention

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/schema"
)

// A summary has these columns for each column of numbers, as in TempPV_mean.
const (
	countSuffix = "_count"
	minSuffix   = "_min"
	meanSuffix  = "_mean"
	maxSuffix   = "_max"
)

// The time column's name with these suffixes holds the times of a bucket's first and last row.
const (
	firstSuffix = "_first"
	lastSuffix  = "_last"
)

// Summary gathers the count, least, mean and greatest of each column of numbers, for each series and bucket of time.
type Summary struct {
	bucket time.Duration
	zone   *time.Location
	time   schema.Field
	keyed  bool
	// series tell the series apart. Labels are other text, which is kept where it is the same throughout a bucket.
	series, labels, numbers []schema.Field

	rows  map[string]*summaryRow
	order []*summaryRow
	id    []byte
}

type summaryRow struct {
	start time.Time
	// from and to are the times of its first and last row, in microseconds.
	from, to int64
	// first has the series' values and the labels, in one row. varies marks the labels that have had another value.
	first  *schema.Batch
	varies []bool
	totals []totals
	// overlap is set where some of the rows lie in the span that the stored summary has summed.
	overlap *overlap
}

// overlap sorts a bucket's new rows by the span of those that are summed already.
type overlap struct {
	from, to int64
	stored   []totals
	// outside has the rows before and after the span, which are certainly new.
	outside []totals
	// hasFirst and hasLast say that a new row has the time of the span's first and last.
	hasFirst, hasLast bool
}

type totals struct {
	count         int64
	sum, min, max float64
}

func (t *totals) add(other totals) {
	if other.count == 0 {
		return
	}
	if t.count == 0 {
		*t = other
		return
	}
	*t = totals{t.count + other.count, t.sum + other.sum, min(t.min, other.min), max(t.max, other.max)}
}

// NewSummary starts an empty one. The series are the rest of the key, or without a key the columns of text.
// Buckets of whole days begin at midnight in zone.
func NewSummary(fields []schema.Field, key []string, timeColumn string, bucket time.Duration, zone *time.Location) *Summary {
	s := &Summary{bucket: bucket, zone: zone, keyed: len(key) > 0, rows: map[string]*summaryRow{}}
	for _, field := range fields {
		isText := field.Type == schema.String && !strings.HasSuffix(field.Name, "_text")
		switch {
		case field.Name == timeColumn:
			s.time = schema.Field{Name: field.Name, Type: schema.Timestamp, Local: field.Local}
		case slices.Contains(key, field.Name), len(key) == 0 && isText:
			s.series = append(s.series, field)
		case isText:
			s.labels = append(s.labels, field)
		case isNumber(field):
			s.numbers = append(s.numbers, field)
		}
	}
	return s
}

func isNumber(f schema.Field) bool {
	return !f.Undecided && slices.Contains([]schema.Type{schema.Int32, schema.Int64, schema.Uint64, schema.Float, schema.Double, schema.Boolean}, f.Type)
}

// Fields returns the columns that Add needs.
func (s *Summary) Fields(all []schema.Field) []schema.Field {
	return slices.DeleteFunc(slices.Clone(all), func(f schema.Field) bool {
		return f.Name != s.time.Name && columnar.IndexOf(slices.Concat(s.series, s.labels, s.numbers), f.Name) < 0
	})
}

// Key returns that of the summary's rows.
func (s *Summary) Key() []string {
	key := []string{s.time.Name}
	for _, field := range s.series {
		key = append(key, field.Name)
	}
	return key
}

// Range returns the starts of the first and the last bucket.
func (s *Summary) Range() (first, last time.Time) {
	for _, row := range s.order {
		if first.IsZero() || row.start.Before(first) {
			first = row.start
		}
		if row.start.After(last) {
			last = row.start
		}
	}
	return first, last
}

func (s *Summary) startOf(at time.Time) time.Time {
	offset := 0
	if !s.time.Local {
		_, offset = at.In(s.zone).Zone()
	}
	shift := time.Duration(offset) * time.Second
	wall := time.Unix(0, 0).UTC().Add(at.Add(shift).Sub(time.Unix(0, 0)).Truncate(s.bucket))
	if s.bucket%(24*time.Hour) == 0 && !s.time.Local {
		return time.Date(wall.Year(), wall.Month(), wall.Day(), 0, 0, 0, 0, s.zone)
	}
	return wall.Add(-shift)
}

func columnsOf(batch *schema.Batch, fields []schema.Field) *schema.Batch {
	chosen := &schema.Batch{Len: batch.Len}
	for _, field := range fields {
		column := batch.Column(field.Name)
		if column == nil {
			column = new(columnar.Nulls(field, batch.Len))
		}
		chosen.Columns = append(chosen.Columns, *column)
	}
	return chosen
}

// find returns the summary's row for a row of text, which has the series' columns and then the labels.
func (s *Summary) find(start time.Time, text *schema.Batch, row int, create bool) *summaryRow {
	s.id = binary.AppendVarint(s.id[:0], start.UnixMicro())
	for i := range s.series {
		if !text.Columns[i].IsNull(row) {
			s.id = text.Columns[i].AppendText(s.id, row)
		}
		s.id = binary.BigEndian.AppendUint32(s.id, uint32(len(s.id)))
	}
	found := s.rows[string(s.id)]
	if found == nil && create {
		found = &summaryRow{start, math.MaxInt64, math.MinInt64, text.Take([]int32{int32(row)}), make([]bool, len(s.labels)), make([]totals, len(s.numbers)), nil}
		for _, column := range found.first.Columns {
			for i := range column.Texts {
				column.Texts[i] = strings.Clone(column.Texts[i]) // so that it keeps no page in memory
			}
		}
		s.rows[string(s.id)], s.order = found, append(s.order, found)
	}
	for i := 0; found != nil && i < len(s.labels); i++ {
		own, first := &text.Columns[len(s.series)+i], &found.first.Columns[len(s.series)+i]
		found.varies[i] = found.varies[i] || own.IsNull(row) != first.IsNull(0) || !own.IsNull(row) && own.Texts[row] != first.Texts[0]
	}
	return found
}

// each calls use for the rows of the dataset that have a time, with that and their bucket.
func (s *Summary) each(batch *schema.Batch, use func(row int, at int64, into *summaryRow)) {
	times, text := batch.Column(s.time.Name), columnsOf(batch, slices.Concat(s.series, s.labels))
	for row := range batch.Len {
		if at, isTime := times.Time(row); isTime && !times.IsNull(row) {
			use(row, at.UnixMicro(), s.find(s.startOf(at), text, row, true))
		}
	}
}

func addRow(into []totals, numbers *schema.Batch, row int) {
	for i := range numbers.Columns {
		if value, ok := numberAt(&numbers.Columns[i], row); ok {
			into[i].add(totals{1, value, value, value})
		}
	}
}

// Add takes in rows of the dataset.
func (s *Summary) Add(batch *schema.Batch) {
	numbers := columnsOf(batch, s.numbers)
	s.each(batch, func(row int, at int64, into *summaryRow) {
		into.from, into.to = min(into.from, at), max(into.to, at)
		addRow(into.totals, numbers, row)
	})
}

func numberAt(c *schema.Column, row int) (float64, bool) {
	if c == nil || c.IsNull(row) || c.Texts != nil {
		return 0, false
	}
	return c.Float(row), !math.IsNaN(c.Float(row))
}

// AddStored takes in the stored summary's rows for the buckets that this one has too, so that it can replace them.
// Afterwards, if [Summary.Overlaps], the dataset's rows must all go through AddAgain and then Uncounted.
func (s *Summary) AddStored(batch *schema.Batch) {
	times, text := batch.Column(s.time.Name), columnsOf(batch, slices.Concat(s.series, s.labels))
	for row := 0; times != nil && row < batch.Len; row++ {
		at, _ := times.Time(row)
		into := s.find(at, text, row, false)
		if into == nil {
			continue
		}
		stored := s.storedTotals(batch, row)
		from, hasFrom := microsAt(batch.Column(s.time.Name+firstSuffix), row)
		to, hasTo := microsAt(batch.Column(s.time.Name+lastSuffix), row)
		if hasFrom && hasTo {
			if s.keyed && from <= into.to && into.from <= to {
				into.overlap = &overlap{from: from, to: to, stored: stored, outside: make([]totals, len(stored))}
			}
			into.from, into.to = min(into.from, from), max(into.to, to)
		}
		for i := 0; into.overlap == nil && i < len(stored); i++ {
			into.totals[i].add(stored[i])
		}
	}
}

func (s *Summary) storedTotals(batch *schema.Batch, row int) (stored []totals) {
	for _, field := range s.numbers {
		value := func(suffix string) float64 {
			number, _ := numberAt(batch.Column(field.Name+suffix), row)
			return number
		}
		count := value(countSuffix)
		stored = append(stored, totals{int64(count), count * value(meanSuffix), value(minSuffix), value(maxSuffix)})
	}
	return stored
}

// Overlaps reports whether some rows with a key may have been summed before, as when an export is loaded again.
func (s *Summary) Overlaps() bool {
	return slices.ContainsFunc(s.order, func(row *summaryRow) bool { return row.overlap != nil })
}

// AddAgain takes in the rows of Add once more, now that it is known which spans are summed already.
func (s *Summary) AddAgain(batch *schema.Batch) {
	numbers := columnsOf(batch, s.numbers)
	s.each(batch, func(row int, at int64, into *summaryRow) {
		switch o := into.overlap; {
		case o == nil:
		case at < o.from || at > o.to:
			addRow(o.outside, numbers, row)
		default:
			o.hasFirst, o.hasLast = o.hasFirst || at == o.from, o.hasLast || at == o.to
		}
	})
}

// Uncounted returns the rows that may be repeats and may be new. They lie within a summed span, in a run that shares
// neither of its ends, and have a number that was summed there.
func (s *Summary) Uncounted(batch *schema.Batch) (rows []int) {
	numbers := columnsOf(batch, s.numbers)
	s.each(batch, func(row int, at int64, into *summaryRow) {
		o := into.overlap
		if o == nil || o.hasFirst || o.hasLast || at < o.from || at > o.to {
			return
		}
		for i := range o.stored {
			if _, ok := numberAt(&numbers.Columns[i], row); ok && o.stored[i].count > 0 {
				rows = append(rows, row)
				return
			}
		}
	})
	return rows
}

// total gives a column's figures. New rows that repeat all of a summed span take its place, and otherwise only those outside it count.
func (r *summaryRow) total(column int) totals {
	all, o := r.totals[column], r.overlap
	if o == nil {
		return all
	}
	stored, outside := o.stored[column], o.outside[column]
	if stored.count == 0 || o.hasFirst && o.hasLast && all.count-outside.count >= stored.count {
		return all
	}
	stored.add(outside)
	return stored
}

func microsAt(c *schema.Column, row int) (int64, bool) {
	if c == nil || c.IsNull(row) {
		return 0, false
	}
	at, isTime := c.Time(row)
	return at.UnixMicro(), isTime
}

// Batch returns the summary's rows. A series of a dataset without a key has "" for text that is missing.
func (s *Summary) Batch() *schema.Batch {
	n := len(s.order)
	batch := &schema.Batch{Len: n, Columns: []schema.Column{s.timeColumn("", func(row *summaryRow) int64 { return row.start.UnixMicro() })}}
	for i, field := range slices.Concat(s.series, s.labels) {
		column := columnar.Nulls(field, 0)
		for _, row := range s.order {
			if label := i - len(s.series); label >= 0 && row.varies[label] {
				column.Append(new(columnar.Nulls(field, 1)))
			} else if label < 0 && row.first.Columns[i].IsNull(0) {
				column.Append(&schema.Column{Field: field, Texts: []string{""}})
			} else {
				column.Append(&row.first.Columns[i])
			}
		}
		batch.Columns = append(batch.Columns, column)
	}
	for i, field := range s.numbers {
		count := schema.Column{Field: schema.Field{Name: field.Name + countSuffix, Type: schema.Int64}, Ints: make([]int64, n)}
		statistic := func(suffix string) schema.Column {
			return columnar.Nulls(schema.Field{Name: field.Name + suffix, Type: schema.Double}, n)
		}
		least, mean, greatest := statistic(minSuffix), statistic(meanSuffix), statistic(maxSuffix)
		for at, row := range s.order {
			if t := row.total(i); t.count > 0 {
				count.Ints[at], least.Floats[at], mean.Floats[at], greatest.Floats[at] = t.count, t.min, t.sum/float64(t.count), t.max
				least.Present[at], mean.Present[at], greatest.Present[at] = 1, 1, 1
			}
		}
		batch.Columns = append(batch.Columns, count, least, mean, greatest)
	}
	batch.Columns = append(batch.Columns,
		s.timeColumn(firstSuffix, func(row *summaryRow) int64 { return row.from }),
		s.timeColumn(lastSuffix, func(row *summaryRow) int64 { return row.to }))
	return batch
}

func (s *Summary) timeColumn(suffix string, micros func(*summaryRow) int64) schema.Column {
	column := schema.Column{Field: s.time, Ints: make([]int64, len(s.order))}
	column.Name += suffix
	for i, row := range s.order {
		column.Ints[i] = micros(row)
	}
	return column
}
