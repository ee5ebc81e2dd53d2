package cli

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/parqflow/parqflow/cmd/internal/toolbox"
	"github.com/parqflow/parqflow/internal/parquet/reader"
	"github.com/parqflow/parqflow/internal/store/paths"
)

// filesArgument is the argument of the commands that read any number of Parquet files.
type filesArgument struct {
	URI []string `arg:"" help:"Files, datasets, folders or globs to read."`
}

// files lists the files that the arguments name, in their order. Those of one argument are sorted by path.
func (a *filesArgument) files() (files []string, err error) {
	for _, name := range a.URI {
		found, err := parquetFiles(name)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	return files, nil
}

// each opens the files in turn and calls do on each.
func (a *filesArgument) each(ctx context.Context, input *toolbox.Input, do func(*reader.File) error) error {
	files, err := a.files()
	if err != nil {
		return err
	}
	return eachFile(ctx, input, files, do)
}

func eachFile(ctx context.Context, input *toolbox.Input, files []string, do func(*reader.File) error) error {
	for _, name := range files {
		if err := input.With(ctx, name, do); err != nil {
			return err
		}
	}
	return nil
}

// placeholder matches {column} in a dataset's name, and not a glob's {this,that}.
var placeholder = regexp.MustCompile(`\{[^{},]+\}`)

// parquetFiles expands a local folder, dataset or glob. Any other name stays, so that opening it reports what is wrong.
func parquetFiles(name string) ([]string, error) {
	info, err := os.Stat(name)
	switch {
	case strings.Contains(name, "://"), err == nil && !info.IsDir():
		return []string{name}, nil
	case err == nil:
		files, err := filesBelow(name)
		if err == nil && len(files) == 0 {
			err = fmt.Errorf("the folder %s holds no .parquet file", name)
		}
		return files, err
	}
	if strings.ContainsAny(placeholder.ReplaceAllString(name, ""), "*?[{") {
		return globFiles(name)
	}
	files, err := datasetFiles(name)
	if err == nil && len(files) == 0 {
		return []string{name}, nil
	}
	return files, err
}

// filesBelow lists the Parquet files under a folder, but for hidden ones, which are the store's own.
func filesBelow(folder string) ([]string, error) {
	files, err := doublestar.Glob(os.DirFS(folder), "**/*.parquet", doublestar.WithFilesOnly(), doublestar.WithNoHidden(), doublestar.WithFailOnIOErrors())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", folder, err)
	}
	for i, file := range files {
		files[i] = filepath.Join(folder, file)
	}
	slices.Sort(files)
	return files, nil
}

// datasetFiles lists the partitions of a dataset, which is named as in a write. Without placeholders in its name, only
// folders of the form NAME=VALUE are searched.
func datasetFiles(name string) (files []string, err error) {
	if !strings.HasSuffix(name, ".parquet") {
		name += ".parquet"
	}
	fixed, _, templated := strings.Cut(name, "{")
	root, dataset := filepath.Dir(fixed), placeholder.ReplaceAllString(filepath.ToSlash(filepath.Clean(name)), "*")
	if _, err := os.Stat(root); err != nil {
		return nil, nil
	}
	err = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch file := filepath.Join(root, path); {
		case err != nil || path == ".":
			return err
		case entry.IsDir() && (entry.Name()[0] == '.' || !templated && !strings.Contains(entry.Name(), "=")):
			return fs.SkipDir
		case !entry.IsDir() && paths.Belongs(dataset, filepath.ToSlash(file)):
			files = append(files, file)
		}
		return nil
	})
	slices.Sort(files)
	return files, err
}

// globFiles lists the files that match a pattern, and those in the folders that match it.
func globFiles(pattern string) (files []string, err error) {
	matches, err := doublestar.FilepathGlob(pattern, doublestar.WithNoHidden(), doublestar.WithFailOnIOErrors())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pattern, err)
	}
	for _, match := range matches {
		found := []string{match}
		if info, err := os.Stat(match); err == nil && info.IsDir() {
			found, err = filesBelow(match)
			if err != nil {
				return nil, err
			}
		}
		files = append(files, found...)
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("no file matches %s", pattern)
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}
