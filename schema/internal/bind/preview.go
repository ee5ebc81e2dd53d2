package bind

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/parqflow/parqflow/internal/schema/columnar"
	"github.com/parqflow/parqflow/internal/schema/option"
	"github.com/parqflow/parqflow/schema/internal/rowset"
)

// Preview is what writing a source would come to.
type Preview struct {
	// Rows counts the valid rows.
	Rows        int             `json:"rows"`
	RowsSkipped int             `json:"rowsSkipped"`
	Columns     []PreviewColumn `json:"columns"`
	Warnings    []string        `json:"warnings"`
}

// PreviewColumn is one column of the dataset as it would be.
type PreviewColumn struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Local and Undecided are as in [columnar.Field].
	Local     bool `json:"local,omitempty"`
	Undecided bool `json:"undecided,omitempty"`
	// Stored is the type that the dataset has for the column now, if it has the column.
	Stored string `json:"stored,omitempty"`
	// TextBecause is the value for which inference makes the column text.
	TextBecause *string `json:"textBecause,omitempty"`
}

// PreviewOf binds all of a source against the stored fields, and keeps none of its rows.
// When no row is valid the error is an [*AllInvalidError].
func PreviewOf(ctx context.Context, source rowset.Source, stored []columnar.Field, o *option.Options) (*Preview, error) {
	p := &previewer{fields: stored}
	for ctx.Err() == nil {
		rows, err := source.Next()
		switch {
		case errors.Is(err, rowset.ErrRestart):
			p = &previewer{fields: stored}
			continue
		case errors.Is(err, io.EOF):
			return p.finish(stored)
		case err == nil:
			err = p.add(rows, o)
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, ctx.Err()
}

type previewer struct {
	Preview
	fields   []columnar.Field
	deciders map[string]string
	invalid  *AllInvalidError
}

func (p *previewer) add(rows *rowset.Rows, o *option.Options) error {
	bound, err := Bind(rows, p.fields, o)
	if invalid, ok := errors.AsType[*AllInvalidError](err); ok {
		p.invalid, bound = invalid, &Bound{Fields: p.fields, Batch: &columnar.Batch{}, Rejected: invalid.Rejected, Warnings: invalid.Warnings}
	} else if err != nil {
		return err
	}
	p.fields, p.Rows, p.RowsSkipped = bound.Fields, p.Rows+bound.Batch.Len, p.RowsSkipped+len(bound.Rejected)
	for name, value := range bound.Deciders {
		if p.deciders == nil {
			p.deciders = map[string]string{}
		}
		p.deciders[name] = value
	}
	for _, warning := range bound.Warnings {
		if len(p.Warnings) < mostWarnings && !slices.Contains(p.Warnings, warning) {
			p.Warnings = append(p.Warnings, warning)
		}
	}
	return nil
}

func (p *previewer) finish(stored []columnar.Field) (*Preview, error) {
	if p.Rows == 0 && p.invalid != nil {
		return nil, p.invalid
	}
	p.Columns, p.Warnings = make([]PreviewColumn, len(p.fields)), append([]string{}, p.Warnings...)
	for i, field := range p.fields {
		p.Columns[i] = PreviewColumn{Name: field.Name, Type: field.Type.String(), Local: field.Local, Undecided: field.Undecided}
		if i < len(stored) {
			p.Columns[i].Stored = stored[i].Type.String()
		}
		if value, decided := p.deciders[field.Name]; decided {
			p.Columns[i].TextBecause = &value
		}
	}
	return &p.Preview, nil
}
