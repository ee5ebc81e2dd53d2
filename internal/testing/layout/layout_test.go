// Package layout_test holds the repository to its own rules.
package layout_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/parqflow/parqflow/internal/testing/testenv"
	"github.com/parqflow/parqflow/store"
)

const module = "github.com/parqflow/parqflow/"

func files(t *testing.T, suffix string) (paths []string) {
	err := fs.WalkDir(os.DirFS(testenv.Root()), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == "node_modules" || entry.Name() == "testdata" || path != "." && entry.Name()[0] == '.') {
			return fs.SkipDir
		}
		if strings.HasSuffix(path, suffix) {
			paths = append(paths, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(testenv.Root(path))
	if err != nil {
		t.Error(err)
	}
	return string(text)
}

func TestEveryWriteOptionIsDocumented(t *testing.T) {
	page := read(t, "docs/reference/options.md")
	for _, setting := range new(store.Options).Settings() {
		if !strings.Contains(page, "`"+setting.Name+"`") {
			t.Errorf("docs/reference/options.md lacks %s", setting.Name)
		}
	}
}

func TestLinksBetweenPagesLeadSomewhere(t *testing.T) {
	link, heading := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`), regexp.MustCompile(`(?m)^#+ (.*)`)
	for _, path := range files(t, ".md") {
		for _, match := range link.FindAllStringSubmatch(read(t, path), -1) {
			target := path
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			_, err := os.Stat(testenv.Root(target))
			if err != nil || match[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(read(t, target), -1), func(h []string) bool {
				return regexp.MustCompile(`[^\w-]`).ReplaceAllString(strings.ReplaceAll(strings.ToLower(h[1]), " ", "-"), "") == match[2]
			}) {
				t.Errorf("%s: %s leads nowhere", path, match[0])
			}
		}
	}
}
