package load

import (
	"cmp"
	"errors"
	"hash/maphash"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/parqflow/parqflow/internal/duration"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
	"github.com/parqflow/parqflow/web/internal/explore"
)

const (
	previewRows, previewWarnings = 6, 8
	// maxKeys bounds the memory that finds repeated keys. Later rows are compared with the first so many.
	maxKeys = 500_000
)

// Preview is what some rows would become. Its table has the first few.
type Preview struct {
	*explore.Table
	// Total counts the valid rows, and Skipped those that would be set aside.
	Total   int `json:"total"`
	Skipped int `json:"skipped"`
	// Repeated counts the valid rows that have the key of an earlier one. With Partial there may be more.
	Repeated int      `json:"repeated"`
	Partial  bool     `json:"partial,omitempty"`
	Warnings []string `json:"warnings"`
	// NewColumns are those that an existing target lacks.
	NewColumns []string `json:"newColumns,omitempty"`
	// PastRetention is the target's retention, if some of the rows are older than that.
	PastRetention string `json:"pastRetention,omitempty"`

	oldest, newest time.Time

	keys map[uint64]struct{}
	seed maphash.Seed
}

// PreviewOf types rows as the target would, and writes nothing. It gives options what the target remembers and they lack.
func PreviewOf(files *store.Store, source schema.Source, target string, options *store.Options) (*Preview, error) {
	stored, err := files.Describe(target)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if len(options.Key) == 0 {
		options.Key = stored.Key
	}
	if options.Timezone == nil && stored.Timezone != "" {
		if err := options.Set("timezone", stored.Timezone); err != nil {
			return nil, err
		}
	}
	for {
		p := &Preview{Table: explore.NewTable(time.UTC), Warnings: []string{}, keys: map[uint64]struct{}{}, seed: maphash.MakeSeed()}
		if err := p.read(source, &stored, &options.Options); !errors.Is(err, schema.ErrRestart) {
			p.compareAge(&stored)
			return p, err
		}
	}
}

// read counts all the rows, and keeps the first few with the types that the last ones end up with.
func (p *Preview) read(source schema.Source, stored *store.Dataset, options *schema.Options) error {
	var unusable error
	fields := stored.Fields
	for {
		rows, err := source.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		bound, err := rows.Bind(fields, options)
		if _, allInvalid := errors.AsType[*schema.AllInvalidError](err); allInvalid {
			p.Skipped, unusable = p.Skipped+rows.Len(), cmp.Or(unusable, err)
			continue
		} else if err != nil {
			return err
		}
		fields = bound.Batch.Fields()
		p.Total, p.Skipped = p.Total+bound.Batch.Len, p.Skipped+len(bound.Rejected)
		p.Warnings = append(p.Warnings, bound.Warnings[:min(len(bound.Warnings), previewWarnings-len(p.Warnings))]...)
		p.Add(bound.Batch.Slice(0, min(bound.Batch.Len, previewRows-len(p.Rows))))
		p.countRepeats(bound.Batch, options.Key)
		if times := bound.Batch.Column(stored.TimeColumn); times != nil && stored.Retain != "" {
			p.noteTimes(times)
		}
	}
	if p.Total == 0 {
		return unusable
	}
	for _, field := range fields {
		if len(stored.Fields) > 0 && columnar.IndexOf(stored.Fields, field.Name) < 0 {
			p.NewColumns = append(p.NewColumns, field.Name)
		}
	}
	return nil
}

func (p *Preview) noteTimes(times *schema.Column) {
	for row := range times.Len() {
		at, ok := times.Time(row)
		if !ok || times.IsNull(row) {
			continue
		}
		if p.oldest.IsZero() || at.Before(p.oldest) {
			p.oldest = at
		}
		if at.After(p.newest) {
			p.newest = at
		}
	}
}

// compareAge counts back as retention does: from the newest row, or from now if that is earlier.
func (p *Preview) compareAge(stored *store.Dataset) {
	age, _ := duration.Parse(stored.Retain)
	if age == 0 || p.oldest.IsZero() {
		return
	}
	newest := slices.MaxFunc([]time.Time{p.newest, stored.Total().To}, time.Time.Compare)
	if min(newest.Sub(p.oldest), time.Since(p.oldest)) > age {
		p.PastRetention = stored.Retain
	}
}

func (p *Preview) countRepeats(batch *schema.Batch, key []string) {
	var columns []*schema.Column
	for _, name := range key {
		if column := batch.Column(name); column != nil {
			columns = append(columns, column)
		}
	}
	var text []byte
	for row := 0; row < batch.Len && columns != nil; row++ {
		text = text[:0]
		for _, column := range columns {
			text = append(column.AppendText(text, row), 0)
		}
		hash := maphash.Bytes(p.seed, text)
		switch _, seen := p.keys[hash]; {
		case seen:
			p.Repeated++
		case len(p.keys) < maxKeys:
			p.keys[hash] = struct{}{}
		default:
			p.Partial = true
		}
	}
}
