package store

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/parqflow/parqflow/internal/disk"
)

// place is where a dataset lies. Files that differ only in their name=value folders or placeholders share one.
type place struct {
	// root is the folder above the first part that varies.
	root string
	// parts are the rest of the path without its name=value folders, with * for each placeholder.
	parts []string
	// name is how users and other packages name the dataset.
	name string
}

// isHive reports whether a folder is of the form name=value.
func isHive(folder string) bool { return strings.Index(folder, "=") > 0 }

func isPattern(part string) bool { return strings.Contains(part, "*") }

// placeOf finds the dataset of an absolute path inside root. The path may have * for placeholders.
func (s *Store) placeOf(root, pattern string) *place {
	inside, _ := within(root, pattern)
	parts := split(inside)
	p := &place{root: root}
	for len(parts) > 1 && !isHive(parts[0]) && !isPattern(parts[0]) {
		p.root, parts = filepath.Join(p.root, parts[0]), parts[1:]
	}
	p.parts = withoutHive(parts)
	p.name = s.Name(p.plain())
	return p
}

func withoutHive(parts []string) []string {
	last := len(parts) - 1
	return append(slices.DeleteFunc(slices.Clone(parts[:last]), isHive), parts[last])
}

// plain is the dataset's path with no name=value folder.
func (p *place) plain() string { return filepath.Join(p.root, filepath.Join(p.parts...)) }

var ownName = strings.NewReplacer("/", "%2F", "*", "%2A")

// own returns the path of one of the dataset's hidden files.
func (p *place) own(suffix string) string {
	base := ownName.Replace(strings.Join(p.parts, "/"))
	return filepath.Join(p.root, disk.TempDir, base[max(0, len(base)-longestPart):]+suffix)
}

// matcher returns an expression for one part. A file's name may also carry the number that [Create] gives it.
func matcher(part string, isFile bool) *regexp.Regexp {
	quote := func(text string) string { return strings.ReplaceAll(regexp.QuoteMeta(text), `\*`, ".*") }
	expression := quote(part)
	if extension := path.Ext(part); isFile {
		expression = quote(strings.TrimSuffix(part, extension)) + `(-\d{4,})?` + quote(extension)
	}
	return regexp.MustCompile("^" + strings.ToValidUTF8(expression, ".") + "$")
}

// Belongs reports whether a file's name has the form of the names in a dataset. Both are as [Store.Name] gives them.
func Belongs(dataset, file string) bool {
	wanted, parts := withoutHive(split(dataset)), withoutHive(split(file))
	if len(wanted) != len(parts) {
		return false
	}
	for i, part := range parts {
		if part != wanted[i] && !matcher(wanted[i], i == len(parts)-1).MatchString(part) {
			return false
		}
	}
	return true
}

// members lists the dataset's files in the order in which a glob gives them.
func (s *Store) members(p *place) ([]string, error) {
	matchers := make([]*regexp.Regexp, len(p.parts))
	for i, part := range p.parts {
		matchers[i] = matcher(part, i == len(p.parts)-1)
	}
	var paths []string
	if err := s.gather(&paths, p, p.root, matchers, true); err != nil {
		return nil, err
	}
	slices.Sort(paths)
	return paths, nil
}

// gather adds the files under dir that match. A name that only fits a pattern might be anybody's, so its footer must agree.
func (s *Store) gather(paths *[]string, p *place, dir string, matchers []*regexp.Regexp, exact bool) error {
	entries, err := s.config.FS.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	wanted := p.parts[len(p.parts)-len(matchers)]
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		if entry.Type()&fs.ModeSymlink != 0 {
			if _, err := s.guard(path, false); err != nil {
				continue
			}
		}
		switch matches := matchers[0].MatchString(name); {
		case isHidden(name) && name != wanted:
		case entry.IsDir() && isHive(name):
			err = s.gather(paths, p, path, matchers, exact)
		case matches && len(matchers) > 1:
			err = s.gather(paths, p, path, matchers[1:], exact && name == wanted)
		case matches && !entry.IsDir() && (exact && name == wanted || s.claims(path, p)):
			*paths = append(*paths, path)
		}
		if err != nil {
			return err
		}
	}
	return err
}

func (s *Store) claims(path string, p *place) bool {
	summary, err := s.summarize(path)
	return err == nil && summary.notes.Dataset == strings.Join(p.parts, "/")
}
