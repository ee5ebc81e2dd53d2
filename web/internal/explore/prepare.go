package explore

import (
	"context"
	"net/url"
	"time"

	"github.com/parqflow/parqflow/web/internal/selection"
)

const (
	// manyFiles is the size of a dataset from which reading its footers shows in the time of a view.
	manyFiles = 200
	// mostPrepared is about as many footers as the store keeps.
	mostPrepared = 20_000
)

// Prepare reads the footers of the datasets, and the series of the large ones, so that the first question about them is as
// quick as later ones. It returns how many files it has read. What cannot be read is left for a question to report.
func (a *API) Prepare(ctx context.Context) (files int) {
	names, _ := a.Store.Names(".")
	for _, name := range names {
		if files >= mostPrepared || ctx.Err() != nil {
			break
		}
		dataset, err := a.Store.Describe(name)
		if err != nil {
			continue
		}
		files += len(dataset.Files)
		if len(dataset.Files) < manyFiles || files > mostPrepared {
			continue
		}
		if whole, err := selection.Parse(ctx, a.Store, url.Values{"name": {name}}, time.Now()); err == nil {
			_, _ = a.latest(ctx, whole)
		}
	}
	return files
}
