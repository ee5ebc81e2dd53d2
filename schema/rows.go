package schema

import (
	"context"
	"io"

	"github.com/parqflow/parqflow/schema/internal/bind"
	"github.com/parqflow/parqflow/schema/internal/rowset"
)

// Rows are decoded columns whose types are not yet settled: [Rows.Bind] settles them against a dataset's.
// Rows never change, and share no memory with the input that they were decoded from.
type Rows struct{ set *rowset.Rows }

func rowsOf(set *rowset.Rows, err error) (*Rows, error) {
	if err != nil {
		return nil, err
	}
	return &Rows{set}, nil
}

// FromBatch presents typed columns as incoming rows, sharing their memory. A new column keeps its type.
// [Rows.Bind] refuses a column that lacks a value for each row in the slice that its type uses.
func FromBatch(b *Batch) *Rows { return &Rows{rowset.FromBatch(b)} }

// Len is the number of rows.
func (r *Rows) Len() int { return r.set.N }

// Notes says what the reader guessed or left out. [Rows.Bind] repeats them among its warnings.
func (r *Rows) Notes() []string { return r.set.Notes }

// Size is about the number of bytes that the rows hold.
func (r *Rows) Size() int { return r.set.Size() }

// Release lets later rows reuse the memory of these. Neither they nor a batch that was bound from them may be used again.
func (r *Rows) Release() { r.set.Release() }

// With returns the rows after the options that act before types are settled, such as nullValues and topicColumn.
// Rows from a [Builder] or [FromBatch] need it only to be given an origin, since [Rows.Bind] otherwise does it.
func (r *Rows) With(from Origin, o *Options) *Rows { return &Rows{r.set.With(from, o)} }

// Renamed returns the rows with each column under the name that a function returns, less those for which that is false.
// The options of a later [Rows.With] act on them again.
func (r *Rows) Renamed(name func(string) (string, bool)) *Rows { return &Rows{r.set.Renamed(name)} }

type (
	// Bound is incoming rows with their types settled: the dataset's Fields as they must become,
	// the Batch of valid rows, the Rejected ones, and Warnings.
	Bound = bind.Bound
	// Rejected is a row that was left out: its Index, the Field and Reason, and the Row as a flat JSON object.
	Rejected = bind.Rejected
	// Preview is what writing a source would come to.
	Preview = bind.Preview
)

// Bind settles the rows' types against the stored fields, which are nil for a new dataset. It changes neither,
// and may be called again. The batch shares memory with r where the types already fit.
//
// Where a field comes back with another type, the store converts the stored values to it.
// When no row is valid the error is an [*AllInvalidError].
func (r *Rows) Bind(stored []Field, o *Options) (*Bound, error) { return bind.Bind(r.set, stored, o) }

// PreviewOf binds all of a source against the stored fields, and keeps none of its rows.
// When no row is valid the error is an [*AllInvalidError].
func PreviewOf(ctx context.Context, source Source, stored []Field, o *Options) (*Preview, error) {
	return bind.PreviewOf(ctx, setSource{source}, stored, o)
}

// Source gives rows in chunks of bounded size.
type Source interface {
	// Next returns the next chunk, or io.EOF after the last. It may also return [ErrRestart].
	Next() (*Rows, error)
}

// Source returns a source whose one chunk is r.
func (r *Rows) Source() Source { return &oneChunk{r} }

type oneChunk struct{ rows *Rows }

func (s *oneChunk) Next() (*Rows, error) {
	rows := s.rows
	if rows == nil {
		return nil, io.EOF
	}
	s.rows = nil
	return rows, nil
}

// setSource gives a source's rows to the internal packages.
type setSource struct{ source Source }

func (s setSource) Next() (*rowset.Rows, error) {
	rows, err := s.source.Next()
	if err != nil {
		return nil, err
	}
	return rows.set, nil
}
