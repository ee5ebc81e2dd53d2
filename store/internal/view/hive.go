package view

import (
	"net/url"
	"path"
	"strings"

	"github.com/parqflow/parqflow/internal/store/block"
	"github.com/parqflow/parqflow/internal/store/paths"
)

// FoldersOf reads the name=value folders in a file's name, other than those of a partition by time and those for a null.
func FoldersOf(file string) (folders []block.Folder) {
	for folder := range strings.SplitSeq(path.Dir(file), "/") {
		name, value, _ := strings.Cut(folder, "=")
		if paths.IsHive(folder) && !paths.IsPeriod(name) && value != paths.NullFolder {
			folders = append(folders, block.Folder{Name: unescape(name), Value: unescape(value)})
		}
	}
	return folders
}

// unescape undoes [paths.Escape]. Text that was written without escapes stays as it is.
func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}
