package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/parqflow/parqflow/cmd/internal/toolbox"
	"github.com/parqflow/parqflow/internal/heap"
	"github.com/parqflow/parqflow/internal/remote"
	"github.com/parqflow/parqflow/store"
)

// datasetArgument is what the commands that change a whole dataset share.
type datasetArgument struct {
	Dataset string `arg:"" help:"The local file or dataset, named as for append."`
	DryRun  bool   `help:"Change nothing; print what would change."`
}

// openDataset is a dataset by its name in the store of its folder.
type openDataset struct {
	*store.Store
	folder, name string
	progress     func(done, files int)
}

// change runs work on the dataset, shows its progress, and prints its result.
func (a *datasetArgument) change(ctx context.Context, console *Console, label string, work func(context.Context, *openDataset) (any, error)) (err error) {
	if remote.IsRemote(a.Dataset) {
		return fmt.Errorf("%s is not local; name the dataset that is shipped there, and its copies follow", a.Dataset)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	heap.Manage(ctx)
	d := &openDataset{}
	d.folder, d.name, err = splitTarget(a.Dataset)
	if err != nil {
		return err
	}
	_, notPlain := os.Stat(a.Dataset)
	d.Store, err = store.Open(store.Config{Dir: d.folder, Unconfined: true, OnlyData: notPlain != nil})
	if err != nil {
		return err
	}
	defer func() { _ = d.Close() }()
	requestPublish(ctx, d.StateDir())
	status, shown := toolbox.NewStatus(console.Err), 0
	d.progress = func(done, files int) {
		if shown == 0 {
			status.Start(label, int64(files))
		}
		status.Advance(int64(max(done-shown, 0)))
		shown = max(shown, done)
	}
	result, err := work(ctx, d)
	status.Clear()
	if errors.Is(err, fs.ErrNotExist) && d.folder != "" {
		return fmt.Errorf("in %s: %w; give its path from the current folder, such as data/plant/vat.parquet", d.folder, err)
	}
	if err != nil {
		return err
	}
	return printResult(console.Out, result, false)
}

// expire applies a dataset's retention, unless a server does that. The command's own work is done, so a failure is a warning.
func expire(ctx context.Context, s *store.Store, name string, console *Console) {
	removed, err := s.Expire(ctx, name)
	for _, file := range removed {
		_, _ = fmt.Fprintf(console.Err, "retention removed %s\n", file)
	}
	if err != nil {
		toolbox.NewStatus(console.Err).Warn(fmt.Sprintf("old files cannot be removed: %v", err))
	}
}

// fromFolder turns names in the store of a folder into paths as the user would type them.
func fromFolder(folder string, files []string) {
	for i, file := range files {
		if !filepath.IsAbs(file) {
			files[i] = filepath.ToSlash(folder) + file
		}
	}
}

func printResult(w io.Writer, result any, indented bool) error {
	out := json.NewEncoder(w)
	out.SetEscapeHTML(false)
	if indented {
		out.SetIndent("", "  ")
	}
	return out.Encode(result)
}
