package reader

import (
	"github.com/parqflow/parqflow/internal/parquet/column"
	"github.com/parqflow/parqflow/internal/parquet/wire"
)

// Storage says how each column is stored in the first row group. Finding the encodings costs a read for each column.
func (f *File) Storage(encodings bool) ([]column.Storage, error) {
	all := make([]column.Storage, len(f.Root.Leaves))
	if len(f.Groups) == 0 {
		return all, nil
	}
	group, err := f.Group(0)
	if err != nil {
		return nil, err
	}
	work := parallel()
	for i, c := range group.Chunks {
		if c.Meta != nil {
			work.Go(func() error { return c.describe(&all[i], encodings && c.locked == nil && wire.Or(c.FilePath) == "") })
		}
	}
	return all, work.Wait()
}

func (c *Chunk) describe(s *column.Storage, encoding bool) error {
	size, err := c.BloomSize()
	s.Codec, s.Bloom, s.OmitStats = &c.Meta.Codec, int(size), c.Meta.Statistics == nil
	if size == 0 && wire.Or(c.Meta.BloomFilterOffset) > 0 {
		s.Bloom = column.BloomAuto
	}
	if err != nil || !encoding {
		return err
	}
	pages, err := c.Pages()
	for more := true; more && err == nil; {
		more, err = pages.Next()
		if _, used, isData := pages.Header.Data(); isData {
			s.Encoding = &used
			break
		}
	}
	return err
}
