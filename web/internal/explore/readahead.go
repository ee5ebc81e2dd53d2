package explore

import (
	"context"
	"io/fs"
	"net/url"
	"os"
	"time"

	"github.com/parqflow/parqflow/internal/memlimit"
	"github.com/parqflow/parqflow/internal/store/paths"
	"github.com/parqflow/parqflow/web/internal/selection"
)

// manyFiles is the size of a dataset from which reading its series shows in the time of a view.
const manyFiles = 200

// mostReadAhead is about as many footers as the store keeps, or as take a twentieth of the memory.
func mostReadAhead() int {
	const keptFooters, bytesPerFile = 20_000, 5 << 10
	return min(keptFooters, memlimit.PerMessage()/5/bytesPerFile)
}

// ReadAhead reads the footers of all datasets, and the series of the large ones, so that the first question is as quick as
// later ones. It returns how many files it has read, which is none if there are too many to keep.
// What cannot be read is left for a question to report.
func (a *API) ReadAhead(ctx context.Context) (files int) {
	if !hasAtMost(os.DirFS(a.Store.Dir()), mostReadAhead()) {
		return 0
	}
	names, _ := a.Store.Names(".")
	for _, name := range names {
		if ctx.Err() != nil {
			break
		}
		dataset, _ := a.Store.Describe(name)
		files += len(dataset.Files)
		if len(dataset.Files) < manyFiles {
			continue
		}
		if whole, err := selection.Parse(ctx, a.Store, url.Values{"name": {name}}, time.Now()); err == nil {
			_, _ = a.latest(ctx, whole)
		}
	}
	return files
}

// hasAtMost counts the files in and below a folder, but for those in hidden folders.
func hasAtMost(folder fs.FS, files int) bool {
	_ = fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case files < 0:
			return fs.SkipAll
		case err != nil || name == ".":
		case !entry.IsDir():
			files--
		case paths.IsHidden(entry.Name()):
			return fs.SkipDir
		}
		return nil
	})
	return files >= 0
}
