package toolbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/parquet-go/parquet-go/format"

	"github.com/parqflow/parqflow/internal/parquet/reader"
	"github.com/parqflow/parqflow/internal/remote"
	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/schema"
	"github.com/parqflow/parqflow/store"
)

// mergeRows merges through the store, which adds and widens columns and keeps the last row for each key.
func (c *Merge) mergeRows(ctx context.Context, t *target, s *sourceSummary, status *Status) error {
	work, err := newScratch(c.URI)
	if err != nil {
		return err
	}
	defer work.remove()
	rows := &sourceRows{ctx: ctx, access: &c.Access, status: status}
	defer rows.close()
	for _, location := range c.Source {
		source, err := c.plaintext(ctx, location, filepath.Join(work.dir, fmt.Sprint("source", len(rows.left))))
		if err != nil {
			return err
		}
		rows.left = append(rows.left, source)
	}
	types, err := rows.widenedFields()
	if err != nil {
		return err
	}
	codec := t.storage.Codec
	if len(s.schema.Storage) > 0 {
		codec = cmp.Or(codec, s.schema.Storage[0].Codec)
	}
	options := &schema.Options{Key: c.Key, Types: types, OnInvalid: schema.FailBatch}
	return work.publishRows(ctx, t, c.URI, rows, options, cmp.Or(codec, new(format.Snappy)), status)
}

// plainSource is a file that the store can read, and its name for messages.
type plainSource struct{ location, name string }

// plaintext returns a source as it is or, if it is encrypted, as a copy at the path spare.
func (c *Merge) plaintext(ctx context.Context, location, spare string) (source plainSource, err error) {
	err = c.With(ctx, location, func(file *reader.File) error {
		source = plainSource{location, file.Name}
		if !file.IsEncrypted() {
			return nil
		}
		source.location = spare
		return (&target{access: &c.Access}).rewrite(ctx, spare, file, NewStatus(io.Discard))
	})
	return source, err
}

// sourceRows gives the rows of one file after another, with one file open at a time.
type sourceRows struct {
	ctx    context.Context
	access *Access
	status *Status
	left   []plainSource

	// These belong to the first source that is left, once it is open.
	file remote.Reader
	rows schema.Source
}

// widenedFields returns the columns whose type differs among the sources, each in the type that holds them all.
func (s *sourceRows) widenedFields() (widened []schema.Field, err error) {
	widest, differs := map[string]schema.Field{}, map[string]bool{}
	for _, source := range s.left {
		file, err := s.open(source)
		s.close()
		if err != nil {
			return nil, err
		}
		for _, field := range file.Fields {
			field.Declared = false // a declaration binds only its own file
			have, seen := widest[field.Name]
			if seen {
				differs[field.Name] = differs[field.Name] || !have.Undecided && !field.Undecided && have.Type != field.Type
				field, _ = columnar.Widen(have, field)
			}
			widest[field.Name] = field
		}
	}
	for name, field := range widest {
		// Types that no other holds widen to text. Those are left to the store, which refuses the values that do not fit.
		if differs[name] && field.Type != schema.String {
			widened = append(widened, schema.Field{Name: name, Type: field.Type})
		}
	}
	return widened, nil
}

func (s *sourceRows) Next() (*schema.Rows, error) {
	for ; len(s.left) > 0; s.left = s.left[1:] {
		if s.file == nil {
			file, err := s.open(s.left[0])
			if err != nil {
				return nil, err
			}
			s.rows = file.Source(0)
		}
		rows, err := s.rows.Next()
		if err == nil {
			s.status.Advance(int64(rows.Len()))
			return rows, nil
		}
		s.close()
		if !errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("%s: %w", s.left[0].name, err)
		}
	}
	return nil, io.EOF
}

func (s *sourceRows) open(source plainSource) (*store.File, error) {
	opened, _, err := s.access.open(s.ctx, source.location)
	if err != nil {
		return nil, err
	}
	s.file = opened
	file, err := store.OpenFile(opened, opened.Size())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source.name, err)
	}
	return file, nil
}

func (s *sourceRows) close() {
	if s.file != nil {
		_ = s.file.Close() // it was only read
		s.file = nil
	}
}
